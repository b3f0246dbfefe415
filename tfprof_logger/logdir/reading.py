"""Reads a log directory: the profile that we wrote, a kept step, or a `tfprof_log` alone."""

from __future__ import annotations

import gzip
import os
import re
import zlib
from io import BytesIO

from tfprof_logger.digests import digest
from tfprof_logger.errors import ProfileError, listing
from tfprof_logger.storage import files as storage
from tfprof_logger.storage.local_files import Folder
from tfprof_logger.storage.paths import LOG
from tfprof_logger.tables.rows import Tables
from tfprof_logger.tables.saved_profile import from_bytes
from . import names as layout
from .names import State
from .op_log_reader import log_tables, parsed_log

_LARGEST_PART = 2**30  # Bytes, unpacked. A million ops take a tenth of it.


def is_log(path: str) -> bool:
    """Whether this is a `tfprof_log` or the folder that holds one."""
    with storage.reading(path):
        return "?" not in path.partition("://")[2] and storage.is_file(_folder_of(path) / LOG)


def read_log(path: str, step: int | None = None) -> Tables:
    return read_folder(_folder_of(path), step)


def steps_of(folder: Folder) -> list[int]:
    return sorted(int(name) for name in folder.names(layout.STEPS) if re.fullmatch("0|[1-9][0-9]*", name))


def read_folder(folder: Folder, step: int | None = None) -> Tables:
    if step is not None:
        return _step(folder, step)
    state, earlier = _state(folder), None
    while state != earlier:  # A writer names its log in the state before it writes it.
        log = folder.read(LOG)
        if digest(log) in (state.log, *state.pending):
            if name := next(filter(folder.has, (layout.INNER_PROFILE, layout.PROFILE)), None):
                return from_bytes(folder.read(name), folder / name)
            break
        state, earlier = _state(folder), state
    return log_tables(parsed_log(log, folder / LOG), LOG)


def _state(folder: Folder) -> State:
    return State.from_bytes(folder.read(layout.STATE)) if folder.has(layout.STATE) else State()


def _folder_of(path: str) -> Folder:
    is_file = os.path.basename(path) == LOG and not os.path.isdir(path)
    return storage.folder_at(os.path.dirname(path) if is_file else path)


def _step(folder: Folder, step: int) -> Tables:
    name = f"{layout.STEPS}/{step}"
    if not folder.has(name):
        raise ProfileError(f"{folder.path} has no step {step}. Its steps are: {listing(map(str, steps_of(folder)))}.")
    line, _, timings = folder.read(name).partition(b"\n")
    try:
        if not re.fullmatch(layout.STEP_HEADER, line):
            raise EOFError
        parts = [folder.read(f"{layout.PARTS}/{key}") for key in line.decode().split()]
        data = b"".join(gzip.GzipFile(fileobj=BytesIO(part)).read(_LARGEST_PART) for part in [*parts, timings])
    except (EOFError, OSError, zlib.error) as error:
        raise ProfileError(f"{folder / name} is damaged, or a file in {layout.PARTS} that it needs is.") from error
    return from_bytes(data, folder / name)
