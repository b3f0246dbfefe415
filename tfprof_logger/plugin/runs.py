"""Finds the logs under TensorBoard's log directories."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Iterator
from typing import Any

from tfprof_logger.digests import digest
from tfprof_logger.errors import ProfileError
from tfprof_logger.logdir import names as layout
from tfprof_logger.redaction import shown_path, without_home
from tfprof_logger.storage.local_files import Folder, LocalFiles
from tfprof_logger.storage.paths import LOG


class _Confined(LocalFiles):
    """Refuses a link that leads out of the log directory."""

    def __init__(self, root: str) -> None:
        self._root = os.path.join(os.path.realpath(root), "")

    def _inside(self, path: str) -> str:
        if not (real := os.path.realpath(path)).startswith(self._root):
            raise ProfileError(f"{path} links to a place outside the log directory, so it is not read.")
        return real

    def GFile(self, path: str, mode: str) -> Any:  # type: ignore[override]  # noqa: N802
        if not os.path.isfile(real := self._inside(path)):  # Opening a pipe would never return.
            raise ProfileError(f"{path} is missing, or is not a file.")
        return open(real, mode)

    def listdir(self, path: str) -> list[str]:  # type: ignore[override]
        return os.listdir(self._inside(path))


def roots_of(context: Any) -> list[tuple[str | None, Folder]]:
    """Each log directory, with the name that `--logdir_spec` gives it."""
    names: dict[str, str | None] = {os.path.expanduser(context.logdir): None} if context.logdir else {}
    if not names and (spec := getattr(context.flags, "logdir_spec", "")):
        from tensorboard.backend.event_processing.data_ingester import _parse_event_files_spec

        names = _parse_event_files_spec(spec)
        if len(names) > 1:
            names = {path: name or without_home(shown_path(path)) for path, name in names.items()}
    return [(name, Folder(path, _files_for(path))) for path, name in names.items()]


def _files_for(path: str) -> Any:
    if "://" not in path:
        return _Confined(path)
    from tensorboard.compat import tf  # TensorFlow if it is installed, else TensorBoard's stand-in.

    return tf.io.gfile


def runs_in(roots: list[tuple[str | None, Folder]]) -> Iterator[tuple[str, Folder]]:
    for prefix, root in roots:
        for path, folders, files in root.files.walk(root.path):
            if LOG in files:
                inner = path[len(root.path) :].replace(os.sep, "/").strip("/")
                yield posixpath.join(prefix or "", inner).rstrip("/") or ".", root._replace(path=path)
            if os.path.basename(path) == layout.OURS and os.path.basename(layout.STATE) in files:
                folders.clear()  # Our own folder, which may hold thousands of steps.


def version_of(folder: Folder, step: int | None) -> str:
    """Changes whenever the profile does."""
    names = (LOG, layout.PROFILE, layout.INNER_PROFILE) if step is None else (f"{layout.STEPS}/{step}",)
    found = [folder.files.stat(folder / name) for name in names if folder.has(name)]
    # Not every remote file system tells the time of a change.
    state = folder.read(layout.STATE) if step is None and folder.has(layout.STATE) else b""
    return digest(state + repr([(each.length, getattr(each, "mtime_nsec", 0)) for each in found]).encode())
