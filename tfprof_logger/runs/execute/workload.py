"""A model as plain data that a session can run, in this process or another."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple


class Step(NamedTuple):
    """The arguments of one `Session.run`."""

    fetches: Sequence[str]  # Tensors and ops.
    feeds: Mapping[str, Any]


class Workload(NamedTuple):
    """A graph and how to run it. It has its own copy of all state, so a run changes nothing of the user's."""

    graph: bytes  # A GraphDef.
    setup: Sequence[Step]  # These fill the variables and tables.
    step: Step
    prefix: str = ""  # What the names of the model's kernels start with.
