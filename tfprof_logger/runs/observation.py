"""Reads off a run what the graph leaves open: shapes that depend on data, branches and trip counts.

Step stats describe the optimised graph. A lowered loop's ops ran as "while/body/_1/MatMul", a
node may have gained the suffix "_0", and the ops of a call that was not inlined have bare names.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from typing import Any

from tfprof_logger.interpreter.nodes import CONTAINERS, KINDS, Arm, Branch, Loop, Node, Region
from tfprof_logger.interpreter.tally import Count, Missing, Tally
from tfprof_logger.ir.tensors import Mismatch, Tensor, same_dims
from .step_stats import Run, kernel_type, output_shapes

_INSERTED = re.compile(r"/_\d+(?=/|$)")
_SUFFIX = re.compile(r"_0(?=/|$)")
_UNTELLING = ("Const", "ControlTrigger")  # These may run where their region does not.
# Nodes that lowering makes under a container's name, which run as often as the container would.
_LOWERED = {"loop": ("/enter",), "branch": ("/output", "/switch_pred", "/branch_index", "/merge")}


class RunNames:
    """Finds the kernels that ran under a node's `run_name`."""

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


class Observation:
    def __init__(self, run: Run, looked_into: set[str]) -> None:
        self.run, self._looked_into = run, looked_into
        self.nodes: list[Node] = []  # All that are linked, to tell which run names are ambiguous.
        self._shapes: dict[Node, dict[int, tuple[int, ...]]] = {}
        self._times: dict[Region, int | None] = {}

    @cached_property
    def _names(self) -> RunNames:
        return RunNames(self.run.records)

    @cached_property
    def _claims(self) -> Counter[str]:
        return Counter(node.run_name for node in self.nodes if node.counted and node.proto is not None)

    @cached_property
    def _transposes(self) -> bool:
        return any("LayoutOptimizer" in name for name in self.run.records)

    def kernels_named(self, run_name: str) -> int:
        """How often a call, loop or branch of that name ran as a kernel of its own."""
        records = (record for name in self._names.find(run_name) for record in self.run.records[name])
        return sum(KINDS.get(kernel_type(record)) in CONTAINERS for record in records)

    def _records(self, node: Node) -> list[Any]:
        if not node.counted:
            return []
        names = self._names.find(node.run_name, in_function=node.container is not None)
        self._looked_into.update(names)
        records = [record for name in names for record in self.run.records[name]]
        if node.container or self._claims[node.run_name] > 1:
            records = [record for record in records if kernel_type(record) != "_Arg"]
        return records

    def worked(self, node: Node) -> bool:
        """The optimiser may leave a NoOp in place of an op whose result nothing reads."""
        return any(kernel_type(record) != "NoOp" for record in self._records(node))

    def shapes(self, node: Node) -> dict[int, tuple[int, ...]]:
        """The shapes that a node's outputs had every time that anything of its name ran."""
        if node not in self._shapes:
            records = self._records(node) if node.proto is not None else []
            if self._claims[node.run_name] > 1:  # The namesake that has the records may be the other one.
                records = [record for record in records if kernel_type(record) == node.type]
                records = records if len(records) >= self._namesakes(node) else []
            first, *others = [output_shapes(record) for record in records] or [{}]
            self._shapes[node] = {
                slot: shape for slot, shape in first.items() if all(other.get(slot) == shape for other in others)
            }
        return self._shapes[node]

    def _namesakes(self, node: Node) -> int:
        return sum(other.counted and (other.run_name, other.type) == (node.run_name, node.type) for other in self.nodes)

    def completed(self, node: Node, outputs: list[Tensor]) -> list[Tensor]:
        """The outputs with unknown dimensions filled in. An image may have run in another layout."""
        outputs = list(outputs)
        starts_here = all(isinstance(tensor.size, int) for tensor in node.inputs)
        for slot, shape in self.shapes(node).items():
            if slot < len(outputs) and (len(shape) < 4 or starts_here or not self._transposes):
                with suppress(Mismatch):
                    tensor = outputs[slot]
                    outputs[slot] = Tensor(tensor.dtype, same_dims(tensor.dims, shape), tensor.value, tensor.contents)
        return outputs

    def _executions(self, node: Node, *suffixes: str) -> int:
        if not node.counted or self._claims[node.run_name] > 1:
            return 0
        names = [
            name
            for suffix in suffixes
            for name in self._names.find(node.run_name + suffix, bool(node.function or suffix))
        ]
        return max((len(self.run.records[name]) for name in names), default=0)

    def _seen(self, region: Region) -> int:
        """The most often that any member ran. Others may have been fused, folded or hoisted."""
        members = (node for node in region.members if node.proto is not None and node.type not in _UNTELLING)
        return max((self._executions(node, "", *_LOWERED.get(node.kind, ())) for node in members), default=0)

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

    def _switch_records(self, node: Node) -> list[list[Any]]:
        if not node.counted or self._claims[node.run_name] > 1:
            return []
        if node.kind == "op":
            return [self._records(node)]
        lowered = [name for suffix in _LOWERED["branch"] for name in self._names.find(node.run_name + suffix)]
        names = self._switches.get(lowered[0].rsplit("/", 2)[0], []) if lowered else []
        self._looked_into.update(names)
        return [self.run.records[name] for name in names]

    def _observe_branch(self, branch: Branch) -> None:
        """A switch's records say which output it took. Without any, each arm's own ops tell."""
        switches = (records for node in branch.nodes for records in self._switch_records(node))
        taken = Counter(output.slot for record in max(switches, key=len, default=[]) for output in record.output)
        counts = [taken[arm.side] if taken else self._seen(arm) for arm in branch.arms]
        unexplained = (self.times(branch.region) or 0) - sum(counts)
        if not taken and unexplained > 0 and counts.count(0) == 1:  # An arm that only passes tensors on is silent.
            counts[counts.index(0)] = unexplained
        self._times.update(zip(branch.arms, counts if any(counts) else [None] * len(counts), strict=True))

    def arms_taken(self, branch: Branch) -> list[Arm]:
        return [arm for arm in branch.arms if self.times(arm)]

    def entries_and_trips(self, node: Node) -> tuple[int, int] | None:
        """How often a loop was entered and how many trips it made in all, or None if the run does not show it."""
        loop: Loop = node.loop
        for block, suffix in ((loop.condition, "/LoopCond"), (loop.body, "/next_iteration")):
            if block not in self._times:
                lowered = self._executions(node, suffix) if node.proto is not None else 0
                self._times[block] = max(lowered, self._seen(block)) or None
        checks, trips = self._times[loop.condition] or 0, self._times[loop.body] or 0
        return (checks - trips, trips) if checks > trips else None

    def rescale(self, tally: Tally, decided: set[Region]) -> None:
        """The walk takes each arm that ran, and an open-ended loop, once. This sets how often they really ran."""
        ratios: dict[Region | None, tuple[int, int] | None] = {None: None}

        def ratio(region: Region | None) -> tuple[int, int] | None:
            if region not in ratios and region:
                outer = ratio(region.parent)
                walked = max((tally.counts[node].runs for node in region.members if node in tally.counts), default=0)
                times = self.times(region) if outer or region in decided else None
                ratios[region] = (times, walked) if times and walked else outer
            return ratios[region]

        for node, (times, walked) in [(node, r) for node in tally.counts if (r := ratio(node.region))]:
            count = tally.counts[node]
            if times != walked and count.varies:
                missing = Missing(
                    None, "its cost differs from trip to trip, and the run does not say on which it ran", count.macs > 0
                )
                tally.counts[node] = Count(count.runs * times // walked, 0, 0, count.outputs, missing)
            else:
                scaled = (total * times // walked for total in count[:3])
                tally.counts[node] = Count(next(scaled), next(scaled), next(scaled), *count[3:])
