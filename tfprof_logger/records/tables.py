"""The result of an analysis. Every total, view and file is a projection of these flat tables."""

from __future__ import annotations

import math
from collections.abc import Mapping
from types import MappingProxyType
from typing import Literal, NamedTuple, cast

from . import dtypes

PlainShape = tuple[int | None, ...] | None  # None for an unknown dimension or rank.


class TensorInfo(NamedTuple):
    dtype: str
    shape: PlainShape

    @property
    def size(self) -> int | None:
        if self.shape is None or None in self.shape:
            return None
        return math.prod(cast("tuple[int, ...]", self.shape))

    @property
    def bytes(self) -> int | None:
        size = self.size
        return None if size is None else size * dtypes.BYTES.get(self.dtype, 0)


class Frame(NamedTuple):
    file: str
    line: int
    function: str
    text: str


Stack = tuple[Frame, ...]  # Outermost frame first.


class OpRow(NamedTuple):
    """One op at one call site. Rows are in execution order, producers before their consumers.

    A call, loop or branch has a row with no cost and no tensors, ahead of the rows of its body.
    Edges go straight through it, and a loop's back edges are left out.
    """

    name: str  # The whole path, such as "PartitionedCall/while/body/while/MatMul".
    type: str
    flops: int  # Over all runs. A lower bound if the status is "gap".
    macs: int
    runs: int
    status: Literal["counted", "free", "gap"]
    inputs: tuple[tuple[int, int], ...]  # Each is the producer's row number and output slot.
    outputs: tuple[TensorInfo, ...]  # In a loop whose shapes change, those of the first trip.
    parent: int  # The row of the call, loop or branch that holds this op, or -1.
    node: str  # The name within its own function or graph.
    run_name: str  # The name in step stats, less the "/_12" parts that the runtime inserts.
    stack: int  # An index into `Tables.stacks`, or -1.


class VariableRow(NamedTuple):
    name: str
    tensor: TensorInfo
    trainable: bool
    parameter: bool = True  # False for optimiser slots, counters and random state.
    op: int = -1  # The row that yields the variable or its handle, if the graph has one.
    unpacked: int = 0  # How many weights it holds, if several are packed into each element.

    @property
    def size(self) -> int | None:
        """The number of weights, or None if it is unknown."""
        return self.unpacked or self.tensor.size


class Gap(NamedTuple):
    """Work or weights that could not be counted."""

    op: str
    type: str
    cause: str
    remedy: str
    hides_macs: bool
    hides_params: bool = False
    hides_flops: bool = True

    def __str__(self) -> str:
        return f"{self.op} ({self.type}): {self.cause}. {self.remedy}"


class Assumption(NamedTuple):
    """A stated choice that leaves the count complete."""

    kind: Literal["batch", "branch", "example", "step", "parameters", "file"]
    name: str
    message: str

    def __str__(self) -> str:
        return self.message


class Timing(NamedTuple):
    """One execution of one kernel."""

    kernel: str
    kernel_type: str
    ops: tuple[int, ...]  # The rows that it ran: several if fused, none if it cannot be placed.
    device: str
    accelerator: bool
    variant: str
    step: int
    start_ns: int
    duration_ns: int
    own_ns: int  # The duration less what overlapping kernels are charged with. These add up.
    requested_bytes: int
    peak_bytes: int
    residual_bytes: int
    output_bytes: int


class Measurement(NamedTuple):
    """The whole runs of one variant, which is one way of executing the model."""

    variant: str
    latencies_ns: tuple[int, ...]  # Runs without tracing.
    elapsed_ns: int  # All that measuring took, with loading and warm-up.
    settings: Mapping[str, str]  # As the process that ran the model found them, such as "threads".
    note: str = ""  # Why there are no timings, or fewer runs than were asked for.


class Peaks(NamedTuple):
    """The most that a machine can do: the roof of a roofline."""

    flops_per_second: float
    bytes_per_second: float
    measured: bool = False


class Tables(NamedTuple):
    name: str
    signature: str | None
    inputs: Mapping[str, TensorInfo]
    outputs: tuple[tuple[int, int], ...]  # Edges, as in `OpRow.inputs`.
    ops: tuple[OpRow, ...]
    variables: tuple[VariableRow, ...]
    stacks: tuple[Stack, ...]
    gaps: tuple[Gap, ...]
    assumptions: tuple[Assumption, ...]
    layer_types: Mapping[str, str]  # Keras class by layer path, where the source tells.
    timings: tuple[Timing, ...] = ()
    measurements: tuple[Measurement, ...] = ()  # Empty for a `run_meta`, whose timings are step 0 of "default".
    statistic: str = "median"  # How views sum up the steps unless told otherwise: "median", "min" or "mean".
    peaks: Peaks | None = None
    tags: Mapping[str, tuple[str, ...]] = MappingProxyType({})  # Further tags by op name, from a caller's op log.

    @property
    def flops(self) -> int:
        return sum(op.flops for op in self.ops)

    @property
    def macs(self) -> int:
        return sum(op.macs for op in self.ops)

    @property
    def params(self) -> int:
        return sum(v.size or 0 for v in self.variables if v.parameter)

    @property
    def trainable_params(self) -> int:
        return sum(v.size or 0 for v in self.variables if v.parameter and v.trainable)

    @property
    def complete(self) -> bool:
        return not any(gap.hides_flops for gap in self.gaps)

    @property
    def macs_complete(self) -> bool:
        return not any(gap.hides_macs for gap in self.gaps)

    @property
    def params_complete(self) -> bool:
        is_sized = all(v.size is not None for v in self.variables if v.parameter)
        return is_sized and not any(gap.hides_params for gap in self.gaps)
