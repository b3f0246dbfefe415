"""Reads off a run what the graph leaves open: shapes that depend on data, branches and trip counts.

Step stats describe the optimised graph. A lowered loop's ops ran as "while/body/_1/MatMul", a
op may have gained the suffix "_0", and the ops of a call that was not inlined have bare names.
"""

import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from typing import Any

from tfprof_logger.interpreter.observation import foreign_run
from tfprof_logger.ir.graph import Arm, Branch, Loop, Op, Region
from tfprof_logger.ir.tensors import Mismatch, Tensor, product, same_dims
from .step_stats import CONTAINER_TYPES, Run, kernel_type, output_shapes

_INSERTED = re.compile(r"/_\d+(?=/|$)")
_SUFFIX = re.compile(r"_0(?=/|$)")
_UNTELLING = ("constant", "trigger")  # These may run where their region does not.
# Nodes that lowering makes under a container's name, which run as often as the container would.
_LOWERED = {"loop": ("/enter",), "branch": ("/output", "/switch_pred", "/branch_index", "/merge")}


class RunNames:
    """Finds the kernels that ran under an op's `run_name`."""

    def __init__(self, names: Iterable[str]) -> None:
        self._plain: dict[str, list[str]] = {}
        self._suffixed: dict[str, list[str]] = {}
        for name in names:
            self._plain.setdefault(_INSERTED.sub("", name) if "/_" in name else name, []).append(name)
        for name in self._plain:
            if "_0" in name:
                self._suffixed.setdefault(_SUFFIX.sub("", name), []).append(name)

    def find(self, run_name: str, in_function: bool = True) -> list[str]:
        if run_name not in self._plain and in_function:
            candidates = self._suffixed.get(_SUFFIX.sub("", run_name), [])
            parts = run_name.split("/")
            gained = [
                name
                for name in candidates
                if all(ran in (part, part + "_0") for ran, part in zip(name.split("/"), parts, strict=True))
            ]
            run_name = gained[0] if len(gained) == 1 else run_name
        return self._plain.get(run_name, [])


class StepStatsObservation:
    """The interpreter's `Observation`, from step stats."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.looked_into: set[str] = set()  # The kernels whose records were read.
        self.ops: list[Op] = []  # All that are linked, to tell which run names are ambiguous.
        self._shapes: dict[tuple[str, str, bool], dict[int, tuple[int, ...]]] = {}
        self._containers: dict[str, int] = {}
        self._times: dict[Region, int | None] = {}

    @cached_property
    def _names(self) -> RunNames:
        return RunNames(self.run.records)

    @cached_property
    def _claims(self) -> Counter[str]:
        """How many ops have each run name."""
        return Counter(op.run_name for op in self.ops if op.counted and not op.is_glue)

    @cached_property
    def _transposes(self) -> bool:
        return any("LayoutOptimizer" in name for name in self.run.records)

    def kernels_named(self, run_name: str) -> int:
        """How often a call, loop or branch of that name ran as a kernel of its own."""
        if run_name not in self._containers:
            records = (record for name in self._names.find(run_name) for record in self.run.records[name])
            self._containers[run_name] = sum(kernel_type(record) in CONTAINER_TYPES for record in records)
        return self._containers[run_name]

    def _records(self, op: Op) -> list[Any]:
        if not op.counted:
            return []
        names = self._names.find(op.run_name, in_function=op.container is not None)
        self.looked_into.update(names)
        records = [record for name in names for record in self.run.records[name]]
        if op.container or self._claims[op.run_name] > 1:
            records = [record for record in records if kernel_type(record) != "_Arg"]
        return records

    def worked(self, op: Op) -> bool:
        """Whether an op ran as a real kernel. The optimiser may leave a NoOp in place of one that nothing reads."""
        return any(kernel_type(record) != "NoOp" for record in self._records(op))

    def shapes(self, op: Op) -> dict[int, tuple[int, ...]]:
        """The shapes that an op's outputs had every time that anything of its name ran."""
        if op.is_glue or not op.counted:
            return {}
        if (key := (op.run_name, op.type, op.container is None)) not in self._shapes:
            records = self._records(op)
            if self._claims[op.run_name] > 1:  # The namesake that has the records may be the other one.
                records = [record for record in records if kernel_type(record) == op.type]
                records = records if len(records) >= self._namesakes[op.run_name, op.type] else []
            first, *others = [output_shapes(record) for record in records] or [{}]
            self._shapes[key] = {
                slot: shape for slot, shape in first.items() if all(other.get(slot) == shape for other in others)
            }
        return self._shapes[key]

    @cached_property
    def _namesakes(self) -> Counter[tuple[str, str]]:
        return Counter((op.run_name, op.type) for op in self.ops if op.counted)

    def completed(self, op: Op, outputs: list[Tensor]) -> list[Tensor]:
        """The outputs with unknown dimensions filled in. An image may have run in another layout."""
        outputs = list(outputs)
        starts_here = all(isinstance(tensor.size, int) for tensor in op.inputs)
        for slot, shape in self.shapes(op).items():
            if slot < len(outputs) and (len(shape) < 4 or starts_here or not self._transposes):
                with suppress(Mismatch):
                    tensor = outputs[slot]
                    outputs[slot] = Tensor(tensor.dtype, same_dims(tensor.dims, shape), tensor.value, tensor.contents)
        return outputs

    def _executions(self, op: Op, *suffixes: str) -> int:
        if not op.counted or self._claims[op.run_name] > 1:
            return 0
        names = [
            name for suffix in suffixes for name in self._names.find(op.run_name + suffix, bool(op.container or suffix))
        ]
        return max((len(self.run.records[name]) for name in names), default=0)

    def _seen(self, region: Region) -> int:
        """How often a region ran, going by its busiest member. Others may have been fused, folded or hoisted."""
        members = (op for op in region.members if not op.is_glue and op.traits.isdisjoint(_UNTELLING))
        return max((self._executions(op, "", *_LOWERED.get(op.kind, ())) for op in members), default=0)

    def times(self, region: Region) -> int | None:
        """How often a region ran, or None if the run does not show it."""
        if region not in self._times:
            if isinstance(region, Arm):
                self._observe_branch(region.branch)
            else:
                self._times[region] = (self._seen(region) or None) if region.parent else 1
        return self._times[region]

    @cached_property
    def _switches(self) -> dict[str, list[str]]:
        """The switches that lowering made of each If or Case, by the name that it ran under."""
        owners: dict[str, list[str]] = {}
        for name, records in self.run.records.items():
            if "/_" in name and "Switch" in kernel_type(records[0]):
                for slash in re.finditer(r"/(?!(then|else|branch\d+)/_)", name):
                    owners.setdefault(name[: slash.start()], []).append(name)
        return owners

    def _switch_records(self, op: Op) -> list[list[Any]]:
        if not op.counted or self._claims[op.run_name] > 1:
            return []
        if op.kind == "op":
            return [self._records(op)]
        lowered = [name for suffix in _LOWERED["branch"] for name in self._names.find(op.run_name + suffix)]
        names = self._switches.get(lowered[0].rsplit("/", 2)[0], []) if lowered else []
        self.looked_into.update(names)
        return [self.run.records[name] for name in names]

    def _observe_branch(self, branch: Branch) -> None:
        """Notes how often each arm ran: from the outputs that a switch took, or else from the arm's own ops."""
        switches = (records for op in branch.ops for records in self._switch_records(op))
        taken = Counter(output.slot for record in max(switches, key=len, default=[]) for output in record.output)
        counts = [taken[arm.side] if taken else self._seen(arm) for arm in branch.arms]
        unexplained = (self.times(branch.region) or 0) - sum(counts)
        if not taken and unexplained > 0 and counts.count(0) == 1:  # An arm that only passes tensors on is silent.
            counts[counts.index(0)] = unexplained
        self._times.update(zip(branch.arms, counts if any(counts) else [None] * len(counts), strict=True))

    def entries_and_trips(self, op: Op) -> tuple[int, int] | None:
        """How often a loop was entered and how many trips it made in all, or None if the run does not show it."""
        loop: Loop = op.loop
        for block, suffix in ((loop.condition, "/LoopCond"), (loop.body, "/next_iteration")):
            if block not in self._times:
                lowered = self._executions(op, suffix) if not op.is_glue else 0
                self._times[block] = max(lowered, self._seen(block)) or None
        checks, trips = self._times[loop.condition] or 0, self._times[loop.body] or 0
        return (checks - trips, trips) if checks > trips else None

    def check_products(self, products: Iterable[Op]) -> None:
        """Refuses the run of another graph with the same names. A product's size survives the runtime's rewrites."""
        for op in (op for op in products if op.container is None):
            records, ran, ours = self.run.records.get(op.name, ()), self.shapes(op).get(0), op.outputs[0]
            is_comparable = len(records) == 1 and op.type in kernel_type(records[0]) and isinstance(ours.size, int)
            if ran and is_comparable and product(ran) != ours.size:
                raise foreign_run(f"'{op.name}' yielded {list(ran)}, but here it yields {list(ours.shape)}")
