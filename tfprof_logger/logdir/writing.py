"""Writes all that goes beside a `tfprof_log`."""

from __future__ import annotations

import gzip
import os
import re
import time
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

from google.protobuf.message import DecodeError

from tfprof_logger.digests import digest
from tfprof_logger.errors import ProfileError, warn
from tfprof_logger.schemas.profile_pb2 import SavedProfile
from tfprof_logger.storage.atomic import write_atomically
from tfprof_logger.storage.local_files import Folder
from tfprof_logger.storage.paths import LOG
from . import events
from . import names as layout
from .names import State

_EVENT_FILE = re.compile(r"events\.out\.tfevents\.[0-9]+\.tfprof")
_TRACE_FILE = "tfprof.xplane.pb"
_XPROF_CACHE = re.compile(r"tfprof\.|ALL_HOSTS\.|cache_version\.txt$|\.cached_tools\.json$")
# Ends each file that we put beside the user's. It is field 2046 of a protocol buffer, which every reader skips.
_SIGNATURE = b"\xf2\x7f\x0dtfprof-logger"
_STRUCTURE = ("name", "type", "inputs", "parent", "node", "run_name", "stack")


class Contents(NamedTuple):
    """The files' bytes."""

    log: bytes
    profile: bytes
    graph: bytes
    drawn: bytes  # The graph for the Graphs tab.
    graph_key: str  # The same for graphs that TensorBoard need not get twice.
    run_meta: bytes | None
    trace: bytes | None


def write_log_directory(folder: Folder, contents: Contents, step: int | None) -> None:
    """A reader finds the earlier profile or this one, at any moment and wherever the writing stops."""
    state = State.from_bytes(_own_content(folder, layout.STATE, rb'\{"log"'))
    if folder.has(layout.INNER_PROFILE) and not _is_signed(folder, layout.INNER_PROFILE):
        raise _in_the_way(folder / layout.INNER_PROFILE)
    if step is not None:
        _own_content(folder, f"{layout.STEPS}/{step}", layout.STEP_HEADER)
    theirs = _files_of_others(folder, state)
    log = digest(contents.log)
    state = state._replace(pending=(*state.pending, log), time_ns=time.time_ns())
    _write(folder, layout.STATE, state.to_bytes())
    profile = layout.INNER_PROFILE if layout.PROFILE in theirs or folder.has(layout.INNER_PROFILE) else layout.PROFILE
    files = {layout.GRAPH: contents.graph, layout.RUN_META: contents.run_meta, profile: contents.profile}
    for name, data in files.items():
        if data and name not in theirs:
            _write(folder, name, data + _SIGNATURE)
        elif name not in theirs and folder.has(name):
            folder.files.remove(folder / name)
    _write(folder, LOG, contents.log)
    if step is not None:
        _keep_step(folder, contents.profile, step)
    label = "latest" if step is None else f"step_{step}"
    _replace_trace(folder, contents.trace, label)
    state = _append_events(folder, state, contents, label, stepped=step is not None)
    _write(folder, layout.STATE, state._replace(log=log, pending=(), signed=True).to_bytes())
    for name in theirs:
        if files.get(name):
            warn(
                f"{folder / name} is left as it is: tfprof-logger did not write it. To get ours, move it and log again."
            )


def _files_of_others(folder: Folder, state: State) -> list[str]:
    """Those that have the names of ours. Release 0.1 wrote a graph, a profile and, if that has times, step stats."""
    names = [layout.GRAPH, layout.RUN_META, layout.PROFILE]
    if state.log and not state.signed:
        names = [layout.RUN_META]
        with suppress(DecodeError):
            if (
                folder.has(layout.PROFILE)
                and SavedProfile.FromString(folder.read(layout.PROFILE)).timings.kernel.indices
            ):
                names = []
    return [name for name in names if folder.has(name) and not _is_signed(folder, name)]


def _is_signed(folder: Folder, name: str) -> bool:
    """Whether a file is one of ours, or has just been removed."""
    try:
        with folder.files.GFile(folder / name, "rb") as file:
            file.seek(-len(_SIGNATURE), os.SEEK_END)
            return bool(file.read() == _SIGNATURE)
    except Exception:  # noqa: BLE001 (it is too short or no file, and each file system has its own errors)
        return not folder.has(name)


def _own_content(folder: Folder, name: str, start: bytes) -> bytes:
    """What a file in our own folder holds. One that does not begin as ours do is refused, unless a crash emptied it."""
    data = folder.read(name) if folder.has(name) else b""
    if data.strip(b"\0") and not re.match(start, data):
        raise _in_the_way(folder / name)
    return data


def _in_the_way(path: str) -> ProfileError:
    return ProfileError(f"{path} is in the way, and tfprof-logger did not write it. Move it, or log elsewhere.")


def _write(folder: Folder, name: str, data: bytes) -> None:
    write_atomically(folder / name, data, folder.files)


def _keep_step(folder: Folder, profile: bytes, step: int) -> None:
    """A step's file is a line of digests, then its timings. Laid end to end, the parts are a saved profile.

    The counts are one part and the graph with its stacks is another, so steps share those that they can.
    """
    counts = SavedProfile.FromString(profile)
    timings = SavedProfile(timings=counts.timings)
    structure = SavedProfile(frames=counts.frames, stacks=counts.stacks)
    structure.ops.CopyFrom(counts.ops)
    for field in counts.ops.DESCRIPTOR.fields_by_name:
        (counts if field in _STRUCTURE else structure).ops.ClearField(field)
    for name in ("timings", "frames", "stacks"):
        counts.ClearField(name)
    parts = {digest(data): data for data in (counts.SerializeToString(), structure.SerializeToString())}
    for key, data in parts.items():
        if not folder.has(f"{layout.PARTS}/{key}"):
            _write(folder, f"{layout.PARTS}/{key}", gzip.compress(data, 1))
    data = " ".join(parts).encode() + b"\n" + gzip.compress(timings.SerializeToString(), 1)
    _write(folder, f"{layout.STEPS}/{step}", data)


def _replace_trace(folder: Folder, trace: bytes | None, label: str) -> None:
    """The Profile tab caches what it read from a folder, so each trace gets a new one."""
    earlier = [name for name in folder.names(layout.TRACES) if name.partition("-")[2] == label]
    # One that has no trace yet is another writer's.
    earlier = [name for name in earlier if folder.has(f"{layout.TRACES}/{name}/{_TRACE_FILE}")]
    if trace:
        _write(folder, f"{layout.TRACES}/{datetime.now():%Y_%m_%d_%H_%M_%S_%f}-{label}/{_TRACE_FILE}", trace)
    for name in earlier:
        if all(map(_XPROF_CACHE.match, folder.names(f"{layout.TRACES}/{name}"))):
            folder.files.rmtree(folder / f"{layout.TRACES}/{name}")
        else:
            folder.files.remove(folder / f"{layout.TRACES}/{name}/{_TRACE_FILE}")


def _append_events(folder: Folder, state: State, contents: Contents, tag: str, stepped: bool) -> State:
    """One file grows, because TensorBoard holds each open. One that is not as we left it may end in half a record."""
    records = []
    name = f"{layout.OURS}/{state.events}"
    intact = _EVENT_FILE.fullmatch(state.events) and folder.has(name)
    if not intact or folder.files.stat(folder / name).length != state.size:
        state = state._replace(events=f"events.out.tfevents.{time.time_ns()}.tfprof", size=0, graphs=())
        records.append(events.first_record())
    key = contents.graph_key
    if key not in (state.graphs if stepped else state.graphs[-1:]):
        state = state._replace(graphs=(*state.graphs, key))
        records.append(events.graph_record(contents.drawn))
    if contents.run_meta:
        records.append(events.run_record(tag, contents.run_meta))
    if records:
        folder.files.makedirs(folder / layout.OURS)
        with folder.files.GFile(folder / f"{layout.OURS}/{state.events}", "ab") as file:
            file.write(b"".join(records))
    return state._replace(size=state.size + sum(map(len, records)))
