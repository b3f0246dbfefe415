"""What the edges of the op table say: which tensors are activations, and which ops use each variable."""

from collections.abc import Sequence

from tfprof_logger.ir.traits import HANDS_ON, Traits
from .phases import is_feed
from .rows import OpRow, Tables

HANDS_WEIGHTS_ON: Traits = HANDS_ON | {"converts"}  # Mixed precision casts each weight as it is read.


def activations(tables: Tables) -> list[bool]:
    """For each op, whether it yields data that stems from the model's input, and not only from its shape."""
    ops, weights = tables.ops, {variable.op for variable in tables.variables}
    active = [is_feed(op) for op in ops]
    if not any(active):  # A graph made to be measured often starts from a constant or from noise.
        active = [
            not op.traits.isdisjoint(("constant", "generates"))
            and row not in weights
            and any(_is_data(*tensor) for tensor in op.outputs)
            for row, op in enumerate(ops)
        ]
    for row, op in enumerate(ops):
        if "reads_shape" not in op.traits:
            for source, _ in op.inputs:
                if active[source]:
                    active[row] = True
                    break
    return active


def _is_data(dtype: str, shape: object) -> bool:
    return shape != () and not dtype.startswith("int")


def variable_users(tables: Tables) -> list[list[int]]:
    """For each variable, the rows that use it, in order, seen through the ops that only pass it on."""
    holds = {variable.op: number for number, variable in enumerate(tables.variables) if variable.op >= 0}
    users: list[list[int]] = [[] for _ in tables.variables]
    for row, op in enumerate(tables.ops if holds else ()):
        for place, (source, _) in enumerate(op.inputs):
            if source in holds and HANDS_WEIGHTS_ON.isdisjoint(op.traits):
                users[holds[source]].append(row)
            elif source in holds and not place:
                holds.setdefault(row, holds[source])
    return users


def first_consumers(ops: Sequence[OpRow]) -> list[int]:
    """For each op, the first later one that reads it, or -1. One that reads only its shape is the last resort."""
    consumers = [-1] * len(ops)
    for row, op in enumerate(ops):
        for source, _ in op.inputs:
            if source < row and (consumers[source] < 0 or "reads_shape" in ops[consumers[source]].traits):
                consumers[source] = row
    return consumers
