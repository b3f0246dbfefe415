"""Turns a walk's tally into the rows of the op table, and into the figures of an op log."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Sized
from functools import cache, cached_property
from typing import Any, NamedTuple

from tfprof_logger.ir.graph import FREE, NO_RULE, Op, Ref
from tfprof_logger.ir.operands import CONTROL
from tfprof_logger.ir.program import Stack
from tfprof_logger.ir.tensors import Tensor, TensorInfo, info_of
from tfprof_logger.tables.phases import Phase, phases_of
from tfprof_logger.tables.rows import Edge, OpRow
from .tally import Tally


class _Described(dict[tuple[object, ...], tuple[TensorInfo, ...]]):
    """The outputs of rows, by their types and shapes laid end to end. Equal ones are one object."""

    def __missing__(self, key: tuple[Any, ...]) -> tuple[TensorInfo, ...]:
        self[key] = tuple(map(info_of, map(Tensor, key[::2], key[1::2])))
        return self[key]


class OpTable:
    """The rows of the counted ops. Making it sets each one's `row`."""

    def __init__(self, ops: list[Op], tally: Tally, stack_of: Callable[[str, str], Stack] | None) -> None:
        self._counts = counts = tally.counts
        shown = [op for op in ops if op.counted and not op.is_glue and op in counts]
        for row, op in enumerate(shown):
            op.row = row
        stacks = [stack_of(op.function.name, op.own_name) for op in shown] if stack_of else [()] * len(shown)
        self.stacks = list({id(stack): stack for stack in stacks if stack}.values())
        self.rows = tuple(self._rows(shown, stacks))

    def _rows(self, shown: list[Op], stacks: Sequence[Stack]) -> Iterator[OpRow]:
        counts, edges, described = self._counts, self.edges, _Described()
        stack_numbers = {id(stack): number for number, stack in enumerate(self.stacks)}
        for op, stack in zip(shown, stacks, strict=True):
            runs, flops, macs, read_bytes, output_bytes, outputs, missing, bytes_complete, _ = counts[op]
            key: list[object] = []
            for tensor in outputs:
                key += tensor.dtype, tensor.dims
            is_priced = op.rule.cost is not FREE and op.rule is not NO_RULE
            yield OpRow(
                op.name,
                op.type,
                flops,
                macs,
                runs,
                "gap" if missing else "counted" if flops or is_priced else "free",
                edges(op.sources) if op.sources else (),
                described[tuple(key)],
                op.container.row if op.container else -1,
                op.function.names[op.place],
                op.run_name,
                stack_numbers.get(id(stack), -1),
                op.traits,
                read_bytes,
                output_bytes,
                bytes_complete,
            )

    @cached_property
    def _phases(self) -> list[Phase]:
        return phases_of(self.rows)

    def phase_of(self, op: Op) -> Phase:
        return self._phases[op.row] if op.row >= 0 else "forward"

    def edges(self, refs: Iterable[Ref]) -> tuple[Edge, ...]:
        """Row numbers and slots, seen through glue."""
        edges = []
        for op, slot in refs:
            while op.is_glue and (source := self._behind(op)):
                op, slot = source
            if op.row >= 0 and CONTROL < slot < len(self._counts[op].outputs):
                edges.append((op.row, slot))
        return tuple(edges)

    def _behind(self, glue: Op) -> Ref | None:
        """The tensor whose value some glue holds, if the walk reached one."""
        if glue.kind == "exit":
            carried = glue.sources[0][0]
            return carried.next if carried.next[0] in self._counts else (carried, 0)
        return next((source for source in reversed(glue.sources) if source[0] in self._counts), None)


class LoggedOp(NamedTuple):
    """A top-level op as tfprof must see it."""

    flops: int = 0  # Of one execution.
    counted: bool = False
    incomplete: bool = False


def logged_ops(tally: Tally, records: Mapping[str, Sized] | None) -> dict[str, LoggedOp]:
    """Each top-level op by name. A call, loop or branch has its body's total.

    `records` has an item for each execution of each op in a run, by which tfprof will multiply the FLOPs.
    """
    inside: dict[Op, tuple[int, bool]] = {}
    for op, count in tally.counts.items():
        if (outer := op.container) and (count.flops or count.missing):
            while outer.container:
                outer = outer.container
            if op.counted == outer.counted:
                flops, incomplete = inside.get(outer, (0, False))
                inside[outer] = flops + count.flops, incomplete or bool(count.missing)
    logged, logged_op = {}, cache(LoggedOp)
    for op, count in tally.counts.items():
        if op.container is None and not op.is_glue:
            flops, incomplete = inside.get(op, (count.flops, False))
            if flops and (repeats := len(records.get(op.name, ())) if records and op.counted else count.runs) > 1:
                flops = (flops + repeats // 2) // repeats
            logged[op.name] = logged_op(flops, op.counted, incomplete or count.missing is not None)
    return logged
