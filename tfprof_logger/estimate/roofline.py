"""The roofline model: the bytes that each layer must move, and the least time that a machine needs for it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from tfprof_logger.errors import ProfileError
from tfprof_logger.tables.dataflow import READS_PART, SHAPE_ONLY, shares_buffer
from tfprof_logger.tables.rows import OpRow, Peaks, Tables


class Traffic(NamedTuple):
    bytes: int = 0
    complete: bool = True


def peaks_of(given: Any) -> Peaks:
    """From a pair of FLOP/s and bytes/s."""
    try:
        flops, moved = map(float, given[:2] if isinstance(given, Peaks) else given)
        peaks = Peaks(flops, moved, getattr(given, "measured", False))
    except (TypeError, ValueError):
        peaks = Peaks(0, 0)
    if not all(0 < rate < math.inf for rate in peaks[:2]):
        raise ProfileError(
            f"peaks must be the FLOP/s and the bytes/s, both over 0, such as (2e12, 1e11), not {given!r}."
        )
    return peaks


def least_ns(flops: int, moved: int, peaks: Peaks) -> float:
    return 1e9 * max(flops / peaks.flops_per_second, moved / peaks.bytes_per_second)


def layer_traffic(tables: Tables, layers: Sequence[int]) -> dict[int, Traffic]:
    """Each tensor that enters or leaves a layer counts once, weights too. What stays inside it may stay in cache."""
    ops = tables.ops
    stored = {variable.op: variable.tensor.bytes for variable in tables.variables}
    origins: dict[int, tuple[int, int]] = {}  # Where the data of an op that copies nothing comes from.
    crossings: dict[tuple[int, tuple[int, int]], int | None] = {}

    def size(edge: tuple[int, int]) -> int | None:
        whole = stored[edge[0]] if edge[0] in stored else ops[edge[0]].outputs[edge[1]].bytes
        return whole and whole * (ops[edge[0]].runs if _is_computed(ops[edge[0]]) else 1)

    def leaves(edge: tuple[int, int]) -> None:
        if _is_computed(ops[edge[0]]):
            crossings[layers[edge[0]], edge] = size(edge)

    for row, op in enumerate(ops):
        if shares_buffer(op.type) and op.inputs:
            origins[row] = origins.get(op.inputs[0][0], op.inputs[0])
        elif op.type not in SHAPE_ONLY and op.type != "IdentityN":
            for edge in op.inputs:
                edge = origins.get(edge[0], edge)
                if layers[edge[0]] != layers[row] or not _is_computed(ops[edge[0]]):
                    leaves(edge)
                    read, key = size(edge), (layers[row], edge)
                    if read and op.type in READS_PART and op.outputs and (part := op.outputs[0].bytes) is not None:
                        read = min(read, part * op.runs + (crossings.get(key) or 0))
                    crossings[key] = read
    for edge in tables.outputs:
        leaves(origins.get(edge[0], edge))
    traffic: dict[int, Traffic] = {}
    for (layer, _), moved in crossings.items():
        so_far = traffic.get(layer, Traffic())
        traffic[layer] = Traffic(so_far.bytes + (moved or 0), so_far.complete and moved is not None)
    return traffic


def _is_computed(op: OpRow) -> bool:
    return bool(op.inputs)
