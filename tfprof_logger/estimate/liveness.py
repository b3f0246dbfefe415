"""Finds the tensors that are alive as each op runs."""

from itertools import accumulate
from typing import NamedTuple

from tfprof_logger.ir.tensors import bytes_of
from tfprof_logger.ir.traits import Traits
from tfprof_logger.tables.phases import is_feed
from tfprof_logger.tables.rows import Edge, OpRow, Tables

_HELD_BY_THE_MODEL: Traits = frozenset(["constant", "declares", "reads_state"])
_LIST_WRITES: Traits = frozenset(["stores_item", "stores_all"])


class Buffer(NamedTuple):
    edge: Edge
    bytes: int
    first: int  # The rows between which it is alive, both included.
    last: int


class Liveness(NamedTuple):
    buffers: list[Buffer]
    live_bytes: list[int]  # While each op runs.
    peak: int  # The row with the most, or -1 if there are no ops.
    exact: bool  # False if a tensor that is read has no known size, or grows from trip to trip.


def _loop_ends(ops: tuple[OpRow, ...]) -> tuple[list[int], list[int]]:
    """Each op's innermost loop, and the last row under each op."""
    loops: list[int] = []
    for op in ops:
        loops.append(op.parent if op.parent < 0 or "loop" in ops[op.parent].traits else loops[op.parent])
    ends = list(range(len(ops)))
    for row in reversed(range(len(ops))):
        if ops[row].parent >= 0:
            ends[ops[row].parent] = max(ends[ops[row].parent], ends[row])
    return loops, ends


def liveness(tables: Tables) -> Liveness:
    ops, (loops, ends) = tables.ops, _loop_ends(tables.ops)
    owners: dict[Edge, Edge] = {}  # For a tensor that is a view of another.
    last: dict[Edge, int] = {}
    for row, op in enumerate(ops):
        for edge in op.inputs:
            edge, until, loop = owners.get(edge, edge), row, loops[row]
            while loop > edge[0]:  # What a loop reads from outside must outlast every trip.
                until, loop = ends[loop], loops[loop]
            if last.get(edge, -1) < until:
                last[edge] = until
        if op.inputs and ("aliases" in op.traits or ("stacks" in op.traits and len(op.inputs) == 1)):
            shared = owners.get(op.inputs[0], op.inputs[0])
            owners.update(((row, slot), shared) for slot in range(len(op.outputs) if "switch" in op.traits else 1))
    last.update((owners.get(edge, edge), len(ops) - 1) for edge in tables.outputs)

    is_complete = tables.complete  # If not, a loop may run for longer than its rows say.
    buffers, changes, exact = [], [0] * (len(ops) + 1), True
    for row, op in enumerate(ops):
        for slot, tensor in enumerate(op.outputs if op.runs and _HELD_BY_THE_MODEL.isdisjoint(op.traits) else ()):
            if (edge := (row, slot)) in owners:
                continue
            is_list = not _LIST_WRITES.isdisjoint(op.traits)
            size = _list_bytes(ops, op, loops[row]) if is_list else tensor.bytes
            exact &= (size is not None or edge not in last) and (is_complete or not is_list)
            exact &= op.runs == 1 or op.output_bytes <= op.runs * bytes_of(op.outputs)  # Later trips are larger.
            if size:
                buffers.append(Buffer(edge, size, 0 if is_feed(op) else row, max(last.get(edge, row), row)))
                changes[buffers[-1].first] += size
                changes[buffers[-1].last + 1] -= size
    live = list(accumulate(changes[:-1]))
    return Liveness(buffers, live, live.index(max(live)) if live else -1, exact)


def _list_bytes(ops: tuple[OpRow, ...], write: OpRow, loop: int) -> int | None:
    """The size of a list, which holds an element from each trip of the loop that fills it."""
    is_whole = "stores_all" in write.traits
    if not (operands := write.inputs[:1] if is_whole else write.inputs[1:3]):
        return None
    source, slot = operands[-1]
    size = ops[source].outputs[slot].bytes
    trips = 1 if is_whole else write.runs // max(ops[loop].runs if loop >= 0 else 1, 1)
    return None if size is None else size * trips
