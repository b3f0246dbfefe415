"""The names in a log directory and its log, for those who write one and those who read it."""

from __future__ import annotations

import json
from typing import NamedTuple

GRAPH = "tfprof_graph.pb"
RUN_META = "tfprof_run_meta.pb"
PROFILE = "profile.tfprof"
# TensorBoard follows one event file and shows one graph for each folder, so ours are not beside the user's.
OURS = "tfprof"
STATE = f"{OURS}/state.json"
INNER_PROFILE = f"{OURS}/latest"  # In use once the user has a file named as PROFILE.
STEPS = f"{OURS}/steps"
PARTS = f"{OURS}/parts"
TRACES = f"{OURS}/plugins/profile"

STEP_HEADER = rb"[0-9a-f]+ [0-9a-f]+"  # The first line of a step's file: the digests of its parts.


class State(NamedTuple):
    """What the last call left behind."""

    log: str = ""  # The digest of its tfprof_log. If that differs, something else has written the log since.
    events: str = ""  # The event file that is being appended to.
    size: int = 0  # That file's length after the last whole record.
    graphs: tuple[str, ...] = ()  # The digests of the graphs in it, in order.
    pending: tuple[str, ...] = ()  # The digests of logs that a call began to write, and may have written.
    time_ns: int = 0  # When that call began, so that a reader can tell that the state has changed.
    signed: bool = False  # Whether all the files that we put beside the user's are signed. Release 0.1 signed none.

    def to_bytes(self) -> bytes:
        return json.dumps(self._asdict()).encode()

    @classmethod
    def from_bytes(cls, data: bytes) -> State:
        """A damaged state is as good as none."""
        try:
            given = json.loads(data)
            pending, time_ns = tuple(map(str, given.get("pending", ()))), int(given.get("time_ns", 0))
            graphs = tuple(map(str, given["graphs"]))
            signed = bool(given.get("signed"))
            return cls(str(given["log"]), str(given["events"]), int(given["size"]), graphs, pending, time_ns, signed)
        except (AttributeError, ValueError, KeyError, TypeError):
            return cls()
