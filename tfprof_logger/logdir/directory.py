"""Writes and reads a log directory as a whole. Wherever a write stops, a reader finds the old profile or the new."""

import os
import time
from typing import NamedTuple

from tfprof_logger.digests import digest
from tfprof_logger.errors import warn
from tfprof_logger.storage import files as storage
from tfprof_logger.storage.folders import Folder, folder_to_read
from tfprof_logger.storage.paths import LOG
from tfprof_logger.tables.rows import Tables
from tfprof_logger.tables.saved_profile import from_bytes
from .bare_log import log_tables
from .names import GRAPH, INNER_PROFILE, PROFILE, RUN_META, STATE
from .op_log import parsed_log
from .state import SIGNATURE, read_state, state_before_writing, users_files
from .steps import read_step, steps_of, write_step


class LogFiles(NamedTuple):
    """The bytes that one call writes."""

    log: bytes
    profile: bytes
    graph: bytes
    drawn: bytes  # The graph for the Graphs tab.
    graph_key: str  # The same for graphs that TensorBoard need not get twice.
    run_meta: bytes | None
    trace: bytes | None


def write_log_directory(folder: Folder, files: LogFiles, step: int | None) -> None:
    from .events import append_events  # Reading needs neither, and both are slow to import.
    from .xspace import replace_trace

    state, log = state_before_writing(folder, step), digest(files.log)
    theirs = users_files(folder, state)
    state = state._replace(pending=(*state.pending, log), time_ns=time.time_ns())
    folder.write(STATE, state.to_bytes())
    profile = INNER_PROFILE if PROFILE in theirs or folder.has(INNER_PROFILE) else PROFILE
    signed = {GRAPH: files.graph, RUN_META: files.run_meta, profile: files.profile}
    for name, data in signed.items():
        if data and name not in theirs:
            folder.write(name, data + SIGNATURE)
        elif name not in theirs and folder.has(name):
            folder.remove(name)
    folder.write(LOG, files.log)
    if step is not None:
        write_step(folder, files.profile, step)
    label = "latest" if step is None else f"step_{step}"
    replace_trace(folder, files.trace, label)
    state = append_events(folder, state, files.drawn, files.graph_key, files.run_meta, label, step is not None)
    folder.write(STATE, state._replace(log=log, pending=(), signed=True).to_bytes())
    for name in filter(signed.get, theirs):
        warn(f"{folder / name} is left as it is: tfprof-logger did not write it. To get ours, move it and log again.")


def read_folder(folder: Folder, step: int | None = None) -> Tables:
    """A step's profile, else the one that we wrote with the log, else what the log alone tells."""
    if step is not None:
        return read_step(folder, step)
    state, earlier = read_state(folder), None
    while state != earlier:  # A writer names its log in the state before it writes it.
        log = folder.read(LOG)
        if digest(log) in (state.log, *state.pending):
            if name := next(filter(folder.has, (INNER_PROFILE, PROFILE)), None):
                return from_bytes(folder.read(name), folder / name)
            break
        state, earlier = read_state(folder), state
    return log_tables(parsed_log(log, folder / LOG), LOG)


def read_log(path: str, step: int | None = None) -> Tables:
    return read_folder(_folder_of(path), step)


def is_log(path: str) -> bool:
    """Whether this is a `tfprof_log` or the folder that holds one."""
    with storage.reading(path):
        return "?" not in path.partition("://")[2] and storage.is_file(_folder_of(path) / LOG)


def may_have_steps(path: str) -> bool:
    """Whether this is a log directory that keeps steps, or one on a web server, which need not list them."""
    return is_log(path) and (storage.is_web(path) or bool(steps_of(folder_to_read(path))))


def _folder_of(path: str) -> Folder:
    is_file = os.path.basename(path) == LOG and not os.path.isdir(path)
    return folder_to_read(os.path.dirname(path) if is_file else path)
