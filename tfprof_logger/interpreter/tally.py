"""The costs that a walk adds up."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from tfprof_logger.ir.caveats import Missing
from tfprof_logger.ir.dimensions import Origin
from tfprof_logger.ir.graph import Branch, Op
from tfprof_logger.ir.tensors import Tensor, bytes_of, bytes_read


class Count(NamedTuple):
    """What one op costs over all its runs."""

    runs: int
    flops: int
    macs: int
    read_bytes: int
    output_bytes: int
    outputs: list[Tensor]  # Those of the first run.
    missing: Missing | None
    bytes_complete: bool  # Whether `output_bytes` is exact, and not a lower bound.
    varies: bool = False  # Whether some runs have more FLOPs than others.

    def scaled(self, times: int, walked: int = 1) -> Count:
        """The count if the op ran `times` for each `walked` runs. No times stands for an unknown number."""
        runs, flops, macs, read, written, outputs, missing, is_complete, varies = self
        is_complete &= not written or (times > 0 and (walked == 1 or written == runs * bytes_of(outputs)))
        sums = [total * times // walked for total in (runs, flops, macs, read, written)]
        return Count._make([*sums, outputs, missing, is_complete, varies])

    def plus(self, later: Count) -> Count:
        return Count(
            self.runs + later.runs,
            self.flops + later.flops,
            self.macs + later.macs,
            self.read_bytes + later.read_bytes,
            self.output_bytes + later.output_bytes,
            self.outputs,
            self.missing or later.missing,
            self.bytes_complete and later.bytes_complete,
            self.varies or later.varies or self.flops * later.runs != later.flops * self.runs,
        )


def one_run(op: Op, flops: int = 0, macs: int = 0, missing: Missing | None = None) -> Count:
    """The count of the run that has just set the op's inputs and outputs."""
    written, is_complete = 0, True
    for tensor in op.outputs:
        if tensor.bytes is None:
            is_complete = False
        else:
            written += tensor.bytes
    read = bytes_read(op.traits, op.inputs, written) if op.inputs else 0
    return Count(1, flops, macs, read, written, op.outputs, missing, is_complete)


class Choice(NamedTuple):
    """The side that was counted of a branch whose predicate is unknown."""

    side: int
    origin: Origin


class Tally:
    """The counts of the ops that a walk has passed, and the sides that it chose."""

    def __init__(self) -> None:
        self.counts: dict[Op, Count] = {}
        self.choices: dict[Branch, Choice] = {}

    def add(self, other: Tally, times: int = 1) -> None:
        counts = self.counts
        for op, new in other.counts.items():
            if times != 1:
                new = new.scaled(times)
            counts[op] = counts[op].plus(new) if op in counts else new
        self.choices.update(other.choices)

    def mark(self, gaps: Mapping[Op, Missing]) -> None:
        """Adds gaps that only show across several ops."""
        for op, missing in gaps.items():
            if op in self.counts:
                self.counts[op] = self.counts[op]._replace(missing=missing)

    def flops(self) -> int:
        return sum(count.flops for op, count in self.counts.items() if op.counted)

    def macs(self) -> int:
        return sum(count.macs for op, count in self.counts.items() if op.counted)

    def missing(self) -> dict[Op, Missing]:
        return {op: count.missing for op, count in self.counts.items() if count.missing and op.counted}

    def unsized(self) -> set[Op]:
        return {op for op, count in self.counts.items() if not count.bytes_complete}

    def doubts(self) -> set[Op | Branch]:
        """The gaps and choices that stand between this tally and a certain one."""
        return {*self.missing(), *self.choices}
