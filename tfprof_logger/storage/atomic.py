"""Writes a file whole or not at all."""

from __future__ import annotations

import os
import shutil
from contextlib import suppress
from typing import Any

from .local_files import LocalFiles


def write_atomically(path: str, data: bytes, file_system: Any = None) -> None:
    """Creates the folder. An earlier file gives its mode, and survives a failure. `file_system` may be gfile."""
    files: Any = file_system or LocalFiles
    folder = os.path.dirname(path)
    temporary = os.path.join(folder, f".tmp-{os.urandom(8).hex()}")
    try:
        files.makedirs(folder)
        with files.GFile(temporary, "wb") as file:
            if files is LocalFiles:  # Before the data goes in, for the earlier file may be private.
                with suppress(OSError):
                    shutil.copymode(path, temporary)
            file.write(data)
        files.rename(temporary, path, overwrite=True)
    except BaseException:
        with suppress(Exception):
            files.remove(temporary)
        raise
