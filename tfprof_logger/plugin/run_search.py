"""Finds the logs under TensorBoard's log directories."""

import os
import posixpath
from collections.abc import Iterator

from tensorboard.compat import tf  # TensorFlow if it is installed, else TensorBoard's stand-in. It loads on first use.
from tensorboard.plugins.base_plugin import TBContext

from tfprof_logger.digests import digest
from tfprof_logger.logdir.names import INNER_PROFILE, OURS, PROFILE, STATE, STEPS
from tfprof_logger.redaction import shown_path, without_home
from tfprof_logger.storage.folders import Folder, log_folder
from tfprof_logger.storage.paths import LOG


def roots_of(context: TBContext) -> list[tuple[str | None, Folder]]:
    """Each log directory, with the name that `--logdir_spec` gives it."""
    names: dict[str, str | None] = {os.path.expanduser(context.logdir): None} if context.logdir else {}
    if not names and (spec := getattr(context.flags, "logdir_spec", "")):
        from tensorboard.backend.event_processing.data_ingester import _parse_event_files_spec

        names = _parse_event_files_spec(spec)
        if len(names) > 1:
            names = {path: name or without_home(shown_path(path)) for path, name in names.items()}
    return [(name, log_folder(path, lambda: tf, confined=True)) for path, name in names.items()]


def runs_in(roots: list[tuple[str | None, Folder]]) -> Iterator[tuple[str, Folder]]:
    """Each folder that holds a log, with the name that TensorBoard would give it as a run."""
    for prefix, root in roots:
        for path, folders, files in root.walk():
            if LOG in files:
                inner = path[len(root.path) :].replace(os.sep, "/").strip("/")
                yield posixpath.join(prefix or "", inner).rstrip("/") or ".", root._replace(path=path)
            if os.path.basename(path) == OURS and os.path.basename(STATE) in files:
                folders.clear()  # Our own folder, which may hold thousands of steps.


def version_of(folder: Folder, step: int | None) -> str:
    """A digest that changes whenever the profile does."""
    names = (LOG, PROFILE, INNER_PROFILE) if step is None else (f"{STEPS}/{step}",)
    found = [folder.size_and_time(name) for name in names if folder.has(name)]
    # Not every remote file system tells the time of a change.
    state = folder.read(STATE) if step is None and folder.has(STATE) else b""
    return digest(state + repr(found).encode())
