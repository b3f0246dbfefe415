"""The costs that a walk adds up."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from tfprof_logger.ir.dimensions import Origin
from tfprof_logger.ir.tensors import Tensor
from .nodes import Branch, Node


class Missing(NamedTuple):
    """Why a node's cost is unknown: a number that came from `origin`, or else `reason`."""

    origin: Origin | None
    reason: str
    hides_macs: bool
    remedy: str = ""  # Where the origin does not tell it.


class Count(NamedTuple):
    runs: int
    flops: int
    macs: int
    outputs: list[Tensor]
    missing: Missing | None = None
    varies: bool = False  # Whether some runs cost more than others.


class Choice(NamedTuple):
    """The side that was counted of a branch whose predicate is unknown."""

    side: int
    origin: Origin


class Tally:
    def __init__(self) -> None:
        self.counts: dict[Node, Count] = {}
        self.choices: dict[Branch, Choice] = {}

    def add(self, other: Tally, times: int = 1) -> None:
        counts = self.counts
        for node, new in other.counts.items():
            if times != 1:
                new = Count(new.runs * times, new.flops * times, new.macs * times, *new[3:])
            if old := counts.get(node):
                varies = old.varies or new.varies or old.flops * new.runs != new.flops * old.runs
                totals = old.runs + new.runs, old.flops + new.flops, old.macs + new.macs
                new = Count(*totals, old.outputs, old.missing or new.missing, varies)
            counts[node] = new
        self.choices.update(other.choices)

    def mark(self, gaps: Mapping[Node, Missing]) -> None:
        """Adds gaps that only show across several nodes."""
        for node, missing in gaps.items():
            if node in self.counts:
                self.counts[node] = self.counts[node]._replace(missing=missing)

    def flops(self) -> int:
        return sum(count.flops for node, count in self.counts.items() if node.counted)

    def macs(self) -> int:
        return sum(count.macs for node, count in self.counts.items() if node.counted)

    def missing(self) -> dict[Node, Missing]:
        return {node: count.missing for node, count in self.counts.items() if count.missing and node.counted}

    def doubts(self) -> set[Node | Branch]:
        """The gaps and choices that stand between this tally and a certain one."""
        return {*self.missing(), *self.choices}
