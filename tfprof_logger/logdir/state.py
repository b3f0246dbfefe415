"""Keeps track of what we wrote in a log directory, so that readers can trust it and writers spare the user's files."""

from __future__ import annotations

import json
import re
from contextlib import suppress
from typing import NamedTuple

from google.protobuf.message import DecodeError

from tfprof_logger.errors import ProfileError
from tfprof_logger.schemas.profile_pb2 import SavedProfile
from tfprof_logger.storage.folders import Folder
from .names import GRAPH, INNER_PROFILE, PROFILE, RUN_META, STATE, STEPS
from .steps import STEP_HEADER

# Ends each file that we put beside the user's. It is field 2046 of a protocol buffer, which every reader skips.
SIGNATURE = b"\xf2\x7f\x0dtfprof-logger"
_STATE_START = rb'\{"log"'


class LogState(NamedTuple):
    """What the last write left behind, as kept in STATE."""

    log: str = ""  # The digest of the last tfprof_log that we wrote. A log with another digest is not ours.
    events: str = ""  # The event file that is being appended to.
    size: int = 0  # That file's length after the last whole record.
    graphs: tuple[str, ...] = ()  # The digests of the graphs in it, in order.
    pending: tuple[str, ...] = ()  # The digests of logs that a call began to write, and may have written.
    time_ns: int = 0  # When that call began, so that a reader can tell that the state has changed.
    signed: bool = False  # Whether all the files that we put beside the user's are signed. Release 0.1 signed none.

    def to_bytes(self) -> bytes:
        return json.dumps(self._asdict()).encode()

    @classmethod
    def from_bytes(cls, data: bytes) -> LogState:
        """Parses the file. A damaged one gives the empty state."""
        try:
            given = json.loads(data)
            pending, time_ns = tuple(map(str, given.get("pending", ()))), int(given.get("time_ns", 0))
            graphs = tuple(map(str, given["graphs"]))
            signed = bool(given.get("signed"))
            return cls(str(given["log"]), str(given["events"]), int(given["size"]), graphs, pending, time_ns, signed)
        except (AttributeError, ValueError, KeyError, TypeError):
            return cls()


def read_state(folder: Folder) -> LogState:
    return LogState.from_bytes(folder.read(STATE)) if folder.has(STATE) else LogState()


def state_before_writing(folder: Folder, step: int | None) -> LogState:
    """Reads the state, and refuses a write that would replace a file of the user's in our own folder."""
    state = LogState.from_bytes(_own_content(folder, STATE, _STATE_START))
    if _is_unsigned(folder, INNER_PROFILE):
        raise _in_the_way(folder / INNER_PROFILE)
    if step is not None:
        _own_content(folder, f"{STEPS}/{step}", STEP_HEADER)
    return state


def _own_content(folder: Folder, name: str, start: bytes) -> bytes:
    """What a file in our own folder holds. One that does not begin as ours do is refused, unless a crash emptied it."""
    data = folder.read(name) if folder.has(name) else b""
    if data.strip(b"\0") and not re.match(start, data):
        raise _in_the_way(folder / name)
    return data


def _in_the_way(path: str) -> ProfileError:
    return ProfileError(f"{path} is in the way, and tfprof-logger did not write it. Move it, or log elsewhere.")


def users_files(folder: Folder, state: LogState) -> list[str]:
    """The user's files beside the log that have the names of ours."""
    names = [GRAPH, RUN_META, PROFILE]
    if state.log and not state.signed:  # Release 0.1 wrote a graph, a profile and, if that has times, step stats.
        names = [RUN_META]
        with suppress(DecodeError):
            if folder.has(PROFILE) and SavedProfile.FromString(folder.read(PROFILE)).timings.kernel.indices:
                names = []
    return [name for name in names if _is_unsigned(folder, name)]


def _is_unsigned(folder: Folder, name: str) -> bool:
    try:
        return folder.has(name) and folder.read(name, last=len(SIGNATURE)) != SIGNATURE
    except Exception:  # noqa: BLE001 (it is too short, no file or just removed, and each file system has its own errors)
        return folder.has(name)
