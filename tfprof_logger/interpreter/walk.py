"""Interprets a block of nodes on shapes, taking the side of each branch that its predicate picks."""

from __future__ import annotations

from collections.abc import Mapping
from functools import reduce
from typing import Any

from tfprof_logger.errors import ProfileError
from tfprof_logger.ir import dtypes
from tfprof_logger.ir.dimensions import Origin, Unknown
from tfprof_logger.ir.tensors import Tensor, join
from tfprof_logger.runs.observation import Observation
from .evaluation import Evaluator
from .loops import MOST_STEPPED_OPS, LoopRun
from .nodes import Arm, Block, Branch, Node, Ref, Region
from .tally import Choice, Count, Tally


class Walk:
    def __init__(
        self, evaluator: Evaluator, observation: Observation | None, trips: Mapping[Node, int], stepping: bool
    ) -> None:
        self._evaluate = evaluator.evaluate
        self.observation, self.trips = observation, trips
        self.stepping = stepping  # Whether every trip of every loop must be walked.
        self.stepped = 0  # Ops evaluated inside loops.
        self.decided_by_run: set[Region] = set()

    def block(self, block: Block) -> Tally:
        if block.parent:
            self.stepped += len(block.schedule)
            if self.stepped > 2 * MOST_STEPPED_OPS:
                raise ProfileError(f"The loops are nested too deeply to count in {2 * MOST_STEPPED_OPS:,} steps.")
        whole = Tally()
        branches = _Branches(self, block, whole)
        evaluate = self._evaluate
        for node in block.schedule:
            tally = whole if node.region is block else branches.tally_of(node.region)
            if tally is None:
                continue
            kind = node.kind
            if kind == "op" or kind == "exit":
                tally.counts[node] = evaluate(node)
                continue
            if kind == "merge":
                node.outputs = _merged(node, [branches.may_run(arm) for arm in node.arms])
            tally.counts[node] = Count(1, 0, 0, node.outputs)
            if kind == "loop":
                LoopRun(self, node, tally).run()
        branches.settle()
        return whole

    @staticmethod
    def fact(ref: Ref) -> Tensor:
        node, slot = ref
        if slot < len(node.outputs):
            return node.outputs[slot]
        return Tensor(dtypes.INVALID, Unknown(Origin("invalid", node.name)))

    def scalar(self, ref: Ref) -> Any:
        """A predicate's or branch index's value, which may be unknown."""
        tensor = self.fact(ref)
        if tensor.value is not None and len(tensor.value) == 1:
            return tensor.value[0]
        return Unknown(Origin("data", ref[0].name))


def _merged(node: Node, live: list[bool]) -> list[Tensor]:
    facts = [Walk.fact(source) for source, runs in zip(node.sources, live, strict=True) if runs]
    origin = Origin("branch", node.name)
    merged = reduce(lambda a, b: join(a, b, origin), facts) if facts else Tensor(dtypes.INVALID, Unknown(origin))
    return [merged, Tensor(dtypes.INT32, (), (live.index(True),) if len(facts) == 1 else None)]


class _Branches:
    """The branches met in one walk of a block. An undecided one is walked on all sides, then settled."""

    def __init__(self, walk: Walk, block: Block, whole: Tally) -> None:
        self._walk, self._block = walk, block
        self._tallies: dict[Region, Tally | None] = {block: whole}
        self._undecided: list[tuple[Branch, Origin, Tally]] = []

    def may_run(self, region: Region) -> bool:
        return region.block is not self._block or self.tally_of(region) is not None

    def tally_of(self, region: Region) -> Tally | None:
        """Where the region's costs go, or None if it does not run."""
        outward = []
        while region not in self._tallies and isinstance(region, Arm):
            outward.append(region)
            region = region.parent
        for arm in reversed(outward):
            self._decide(arm.branch)
            region = arm
        return self._tallies[region]

    def _decide(self, branch: Branch) -> None:
        outer = self._tallies[branch.region]
        self._tallies.update(dict.fromkeys(branch.arms))
        if outer is None:
            return
        value = self._walk.scalar(branch.predicate)
        if not isinstance(value, Unknown):
            self._tallies[branch.arms[int(value) if value in range(len(branch.arms)) else -1]] = outer
        elif self._walk.observation and (taken := self._walk.observation.arms_taken(branch)):
            self._tallies.update(dict.fromkeys(taken, outer))
            self._walk.decided_by_run.update(taken)
        else:
            self._tallies.update({arm: Tally() for arm in branch.arms})
            self._undecided.append((branch, value.origin, outer))

    def settle(self) -> None:
        """Counts the costlier side. A gap on another side stays, because that side may be the costlier."""
        for branch, origin, outer in reversed(self._undecided):
            sides = [self._tallies[arm] or Tally() for arm in branch.arms]
            costs = [side.flops() for side in sides]
            chosen = max(range(len(sides)), key=lambda side: (costs[side], side))
            outer.add(sides[chosen])
            for side in sides:
                if side is not sides[chosen] and side.missing():
                    outer.add(side, times=0)
            if costs[chosen]:
                outer.choices[branch] = Choice(chosen, origin)
