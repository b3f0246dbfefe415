"""The result of an analysis. Every total, view and file is a projection of these flat tables."""

from collections import Counter
from collections.abc import Mapping
from types import MappingProxyType
from typing import Literal, NamedTuple

from tfprof_logger.ir.caveats import Assumption, Gap
from tfprof_logger.ir.program import Stack, VariableRow
from tfprof_logger.ir.tensors import TensorInfo
from tfprof_logger.ir.traits import MOVES_NOTHING, NO_TRAITS, Traits

# The tags of an op log, which views can filter by.
TRAINABLE_TAG = "_trainable_variables"
COUNTED_TAG = "_counted"
GAP_TAG = "_gap"

Edge = tuple[int, int]  # A tensor: the row of the op that yields it, and the output slot.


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
    inputs: tuple[Edge, ...]
    outputs: tuple[TensorInfo, ...]  # In a loop whose shapes change, those of the first trip.
    parent: int  # The row of the call, loop or branch that holds this op, or -1.
    node: str  # The name within its own function or graph.
    run_name: str  # The name in step stats, less the "/_12" parts that the runtime inserts.
    stack: int  # An index into `Tables.stacks`, or -1.
    traits: Traits = NO_TRAITS
    read_bytes: int = 0  # Over all runs, as is the next.
    output_bytes: int = 0
    bytes_complete: bool = True  # If not, `output_bytes` is a lower bound.

    @property
    def moved_bytes(self) -> int:
        """The bytes that it reads and writes. An op that makes a constant or a view of its input moves none."""
        return self.read_bytes + self.output_bytes if self.inputs and MOVES_NOTHING.isdisjoint(self.traits) else 0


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
    cancelled: bool = False


class Peaks(NamedTuple):
    """The most that a machine can do: the roof of a roofline."""

    flops_per_second: float
    bytes_per_second: float
    measured: bool = False


class Tables(NamedTuple):
    name: str
    signature: str | None
    inputs: Mapping[str, TensorInfo]
    outputs: tuple[Edge, ...]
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
    def macs_by_dtype(self) -> dict[str, int]:
        """The MACs by the type of what is multiplied, which is an op's first operand that is no size or index."""
        macs = Counter[str]()
        for op in self.ops:
            if op.macs:
                types = [self.ops[row].outputs[slot].dtype for row, slot in op.inputs] or ["unknown"]
                macs[next((dtype for dtype in types if dtype not in ("int32", "int64")), types[0])] += op.macs
        return dict(macs.most_common())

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
