"""Finds where a sequence is longer than the table of positions that a model holds for it."""

from __future__ import annotations

from collections.abc import Mapping

from tfprof_logger.interpreter.nodes import Node
from tfprof_logger.interpreter.tally import Missing
from tfprof_logger.ir.dimensions import Origin
from tfprof_logger.ir.tensors import Tensor
from tfprof_logger.tables.phases import DECLARATIONS

_SAME_VALUES = frozenset(
    "Identity ReadVariableOp Cast Reshape ExpandDims Squeeze Tile BroadcastTo StridedSlice Slice".split()  # noqa: SIM905
)
_LOOKUPS = ("Gather", "GatherV2", "ResourceGather")
_SUMS = ("Add", "AddV2")


def past_position_tables(nodes: list[Node], missing: Mapping[Node, Missing]) -> dict[Node, Missing]:
    """A gap for each op that needs more positions than its table has. The model cannot run at that length."""
    found = {}
    for node in nodes:
        if node.type in _LOOKUPS and node.counted and node.outputs and node not in missing:
            sizes = _looked_up(node)
        elif node in missing and missing[node].origin == Origin("invalid", node.name):
            sizes = _sliced(node) if node.type == "Slice" else _added(node) if node.type in _SUMS else None
        else:
            continue
        if sizes and sizes[0] > sizes[1]:
            cause = f"the input needs {sizes[0]:,} positions, and the model's table has {sizes[1]:,}"
            found[node] = Missing(Origin("invalid", node.name), cause, False, "Use a shorter input.")
    return found


def _first_source(node: Node) -> Node:
    while node.type in _SAME_VALUES and node.sources:
        node = node.sources[0][0]
    return node


def _is_table(node: Node) -> bool:
    node = _first_source(node)
    return node.type in (*DECLARATIONS, "Const") or bool(node.kind == "input" and node.outputs[0].contents)


def _number(tensor: Tensor) -> int | None:
    return tensor.value[0] if tensor.value and len(tensor.value) == 1 and type(tensor.value[0]) is int else None


def _keeps_size(node: Node) -> bool:
    return node.inputs[0].size == node.outputs[0].size


def _looked_up(gather: Node) -> tuple[int, int] | None:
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
        elif indices.type not in _SAME_VALUES or ("Slice" in indices.type and not _keeps_size(indices)):
            return None
        indices = indices.sources[0][0]
    if indices.type != "Range" or not indices.outputs or not isinstance(dims, tuple) or not dims:
        return None
    start, limit, step = map(_number, indices.inputs)
    if start is None or limit is None or start >= limit or step != 1 or not isinstance(dims[0], int):
        return None
    return (limit + offset, dims[0]) if _is_table(gather.sources[0][0]) else None


def _sliced(node: Node) -> tuple[int, int] | None:
    if len(node.inputs) != 3 or not _is_table(node.sources[0][0]) or not isinstance(node.inputs[0].dims, tuple):
        return None
    sizes = zip(node.inputs[2].value or (), node.inputs[0].dims, strict=False)
    return next(((a, b) for a, b in sizes if isinstance(a, int) and isinstance(b, int) and a > b), None)


def _added(node: Node) -> tuple[int, int] | None:
    """The lengths of a sequence and of the table that is added to it, which a slice may have cut to its own."""
    tables = [at for at, (source, _) in enumerate(node.sources) if _is_table(source)]
    if len(node.inputs) != 2 or len(tables) != 1:
        return None
    table, sequence = node.inputs[tables[0]].dims, node.inputs[1 - tables[0]].dims
    if not (isinstance(table, tuple) and isinstance(sequence, tuple) and len(table) > 1 and len(sequence) > 2):
        return None
    needed, held = sequence[-2], table[-2]
    return (needed, held) if isinstance(needed, int) and isinstance(held, int) and table[-1] == sequence[-1] else None
