"""Writes a result to the file that the user named, unless that would destroy a part of a model."""

import os
import re

from tfprof_logger.errors import ProfileError
from .diagnosis import is_saved_profile
from .folders import Folder
from .paths import MODEL_FILE, SAVED_MODEL_FILES, is_remote
from .text import decoded

_OPEN_STREAM = re.compile(r"/dev/std\w+|/(dev|proc/\w+)/fd/\d+")
_IN_SAVED_MODEL = re.compile(r"(.*[\\/])(assets|variables)[\\/]")
_PSTATS = re.compile(rb"[{\xfb][()\xa8\xa9]")
_CONTROL_CHARACTER = re.compile(r"[\0-\x08]")
_HEAD_BYTES = 8192


def writable_path(path: str | os.PathLike[str]) -> str:
    """The local path of an output. It is refused if there is a file which no output of ours could have left."""
    path = os.path.expanduser(path)
    if is_remote(path):
        raise ProfileError(f"{path} is a URL. Write to a local file, and copy that.")
    if os.path.isfile(path) and not _OPEN_STREAM.fullmatch(path) and _may_belong_to_a_model(os.path.realpath(path)):
        raise ProfileError(f"The output would overwrite {path}, which looks like a model's. Name another file.")
    return path


def _may_belong_to_a_model(file: str) -> bool:
    if (part := _IN_SAVED_MODEL.match(file)) and any(os.path.exists(part[1] + name) for name in SAVED_MODEL_FILES):
        return True
    with open(file, "rb") as stream:
        head = stream.read(_HEAD_BYTES)
    is_pprof = head.startswith(b"\x1f\x8b") and not file.lower().endswith((".tar.gz", ".tgz"))
    if not head or is_saved_profile(head) or is_pprof or _PSTATS.match(head):
        return False
    is_binary = _CONTROL_CHARACTER.search(decoded(head, "replace"))
    return bool(is_binary or MODEL_FILE.search(file) or os.path.basename(file) == "checkpoint")


def write_file(path: str | os.PathLike[str], content: str | bytes) -> None:
    """Replaces a file whole, or appends to a pipe or device."""
    path = writable_path(path)
    data = content.encode(errors="backslashreplace") if isinstance(content, str) else content
    try:
        if _OPEN_STREAM.fullmatch(path) or (os.path.exists(path) and not os.path.isfile(path)):
            with open(path, "ab") as file:  # Also the file that a stream such as /dev/stderr is redirected to.
                file.write(data)
        else:
            folder, name = os.path.split(os.path.realpath(path))
            Folder(folder).write(name, data)
    except OSError as error:
        raise ProfileError(f"{path} cannot be written: {error.strerror}.") from error
