"""Finds where a sequence is longer than the table of positions that a model holds for it."""

from collections.abc import Mapping

from tfprof_logger.ir.caveats import Missing
from tfprof_logger.ir.dimensions import Origin
from tfprof_logger.ir.graph import Op
from tfprof_logger.ir.tensors import Tensor
from tfprof_logger.ir.traits import HANDS_ON, Traits

_SAME_VALUES: Traits = HANDS_ON | {"converts", "rearranges"}
_REPEATS_OR_CUTS = ("Tile", "BroadcastTo", "StridedSlice", "Slice")
_LOOKUPS = ("Gather", "GatherV2", "ResourceGather")
_SUMS = ("Add", "AddV2")


def past_position_tables(ops: list[Op], missing: Mapping[Op, Missing]) -> dict[Op, Missing]:
    """A gap for each op that needs more positions than its table has. The model cannot run at that length."""
    found = {}
    for op in ops:
        if op.type in _LOOKUPS and op.counted and op.outputs and op not in missing:
            sizes = _looked_up(op)
        elif op in missing and missing[op].origin == Origin("invalid", op.name):
            sizes = _sliced(op) if op.type == "Slice" else _added(op) if op.type in _SUMS else None
        else:
            continue
        if sizes and sizes[0] > sizes[1]:
            cause = f"the input needs {sizes[0]:,} positions, and the model's table has {sizes[1]:,}"
            found[op] = Missing(Origin("invalid", op.name), cause, False, "Use a shorter input.")
    return found


def _keeps_values(op: Op) -> bool:
    return not _SAME_VALUES.isdisjoint(op.traits) or op.type in _REPEATS_OR_CUTS


def _first_source(op: Op) -> Op:
    while _keeps_values(op) and op.sources:
        op = op.sources[0][0]
    return op


def _is_table(op: Op) -> bool:
    op = _first_source(op)
    return not op.traits.isdisjoint(("declares", "constant")) or bool(op.kind == "input" and op.outputs[0].contents)


def _number(tensor: Tensor) -> int | None:
    return tensor.value[0] if tensor.value and len(tensor.value) == 1 and type(tensor.value[0]) is int else None


def _keeps_size(op: Op) -> bool:
    return op.inputs[0].size == op.outputs[0].size


def _looked_up(gather: Op) -> tuple[int, int] | None:
    """The positions that a lookup by a range needs, and those that its table has."""
    if len(gather.sources) < 2 or (gather.type == "GatherV2" and _number(gather.inputs[-1]) != 0):
        return None
    table, indices, offset = gather.inputs[0], gather.sources[1][0], 0
    dims = ((table.contents and table.contents.element) or table).dims
    while indices.sources and indices.outputs and indices.type != "Range":
        if indices.type in _SUMS and (added := _number(indices.inputs[-1])) is not None:
            offset += added
        elif indices.type == "SelectV2" and indices.sources[0][0].type == "Less":  # Keras wraps negative indices.
            indices = indices.sources[-1][0]
            continue
        elif not _keeps_values(indices) or ("Slice" in indices.type and not _keeps_size(indices)):
            return None
        indices = indices.sources[0][0]
    if indices.type != "Range" or not indices.outputs or not isinstance(dims, tuple) or not dims:
        return None
    start, limit, step = map(_number, indices.inputs)
    if start is None or limit is None or start >= limit or step != 1 or not isinstance(dims[0], int):
        return None
    return (limit + offset, dims[0]) if _is_table(gather.sources[0][0]) else None


def _sliced(op: Op) -> tuple[int, int] | None:
    """The length that a slice asks of a table, and the shorter one that the table has."""
    if len(op.inputs) != 3 or not _is_table(op.sources[0][0]) or not isinstance(op.inputs[0].dims, tuple):
        return None
    sizes = zip(op.inputs[2].value or (), op.inputs[0].dims, strict=False)
    return next(((a, b) for a, b in sizes if isinstance(a, int) and isinstance(b, int) and a > b), None)


def _added(op: Op) -> tuple[int, int] | None:
    """The lengths of a sequence and of the table that is added to it, which a slice may have cut to its own."""
    tables = [at for at, (source, _) in enumerate(op.sources) if _is_table(source)]
    if len(op.inputs) != 2 or len(tables) != 1:
        return None
    table, sequence = op.inputs[tables[0]].dims, op.inputs[1 - tables[0]].dims
    if not (isinstance(table, tuple) and isinstance(sequence, tuple) and len(table) > 1 and len(sequence) > 2):
        return None
    needed, held = sequence[-2], table[-2]
    return (needed, held) if isinstance(needed, int) and isinstance(held, int) and table[-1] == sequence[-1] else None
