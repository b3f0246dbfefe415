"""Interprets a block of ops on shapes, taking the side of each branch that its predicate picks."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce

from tfprof_logger.errors import ProfileError
from tfprof_logger.ir import dtypes
from tfprof_logger.ir.dimensions import Number, Origin, Unknown
from tfprof_logger.ir.graph import Arm, Block, Branch, Op, Ref, Region
from tfprof_logger.ir.tensors import Tensor, join
from .evaluation import Evaluator, tensor_at
from .observation import Observation
from .tally import Choice, Tally, one_run

MOST_STEPPED_OPS = 1_000_000


class Walk:
    """One pass over a program. `count_loop` counts an entry into a loop, and calls back for its blocks."""

    def __init__(
        self,
        evaluator: Evaluator,
        observation: Observation | None,
        count_loop: Callable[[Walk, Op, Tally], None],
    ) -> None:
        self._evaluate, self._count_loop, self.observation = evaluator.evaluate, count_loop, observation
        self.stepped = 0  # Ops evaluated inside loops.
        self.decided_by_run: set[Region] = set()

    def block(self, block: Block) -> Tally:
        """Evaluates a block's ops once, and returns their costs."""
        if block.parent:
            self.stepped += len(block.schedule)
            if self.stepped > 2 * MOST_STEPPED_OPS:
                raise ProfileError(f"The loops are nested too deeply to count in {2 * MOST_STEPPED_OPS:,} steps.")
        whole = Tally()
        branches = _Branches(self, block, whole)
        evaluate = self._evaluate
        for op in block.schedule:
            tally = whole if op.region is block else branches.tally_of(op.region)
            if tally is None:
                continue
            kind = op.kind
            if kind == "op" or kind == "exit":
                tally.counts[op] = evaluate(op)
                continue
            if kind == "merge":
                op.outputs = _merged(op, [branches.may_run(arm) for arm in op.arms])
            elif kind == "branch":
                op.inputs = [tensor_at(op.sources[0])]
            tally.counts[op] = one_run(op)
            if kind == "loop":
                self._count_loop(self, op, tally)
        branches.settle()
        return whole

    def scalar(self, ref: Ref) -> Number:
        """A predicate's or branch index's value, which may be unknown."""
        tensor = tensor_at(ref)
        if tensor.value is not None and len(tensor.value) == 1:
            return tensor.value[0]
        return Unknown(Origin("data", ref[0].name))


def _merged(op: Op, live: list[bool]) -> list[Tensor]:
    """The outputs of a merge: what holds whichever of the `live` sources ran, and that source's index."""
    tensors = [tensor_at(source) for source, runs in zip(op.sources, live, strict=True) if runs]
    origin = Origin("branch", op.name)
    merged = reduce(lambda a, b: join(a, b, origin), tensors) if tensors else Tensor(dtypes.INVALID, Unknown(origin))
    return [merged, Tensor(dtypes.INT32, (), (live.index(True),) if len(tensors) == 1 else None)]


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
        elif (run := self._walk.observation) and (taken := [arm for arm in branch.arms if run.times(arm)]):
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
