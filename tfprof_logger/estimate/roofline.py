"""The roofline model: the bytes that each layer must move, and the least time that a machine needs for it."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from tfprof_logger.errors import ProfileError
from tfprof_logger.ir.tensors import bytes_of
from tfprof_logger.tables.rows import Edge, OpRow, Peaks, Tables


class Traffic(NamedTuple):
    bytes: int = 0
    complete: bool = True


def peaks_of(given: Any) -> Peaks:
    """Checks a pair of FLOP/s and bytes/s that a user gave."""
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
    """The bytes that each layer moves: once for each tensor that enters or leaves it, weights too.

    What stays inside a layer may stay in cache.
    """
    ops = tables.ops
    stored = {variable.op: variable.tensor.bytes for variable in tables.variables}
    origins: dict[int, Edge] = {}  # Where the data of an op that copies nothing comes from.
    crossings: dict[tuple[int, Edge], int | None] = {}

    def size(edge: Edge) -> int | None:
        op = ops[edge[0]]
        first = stored[edge[0]] if edge[0] in stored else op.outputs[edge[1]].bytes
        if first is None or not _is_computed(op):
            return first
        return op.output_bytes * first // whole if (whole := bytes_of(op.outputs)) else op.output_bytes

    def leaves(edge: Edge) -> None:
        if _is_computed(ops[edge[0]]):
            crossings[layers[edge[0]], edge] = size(edge)

    for row, op in enumerate(ops):
        if "aliases" in op.traits and op.inputs:
            origins[row] = origins.get(op.inputs[0][0], op.inputs[0])
        elif op.traits.isdisjoint(("reads_shape", "passes_all_on")):
            for edge in op.inputs:
                edge = origins.get(edge[0], edge)
                if layers[edge[0]] != layers[row] or not _is_computed(ops[edge[0]]):
                    leaves(edge)
                    read, key = size(edge), (layers[row], edge)
                    if read and "reads_part" in op.traits and op.bytes_complete:
                        read = min(read, op.read_bytes + (crossings.get(key) or 0))
                    crossings[key] = read
    for edge in tables.outputs:
        leaves(origins.get(edge[0], edge))
    traffic: dict[int, Traffic] = {}
    for (layer, (source, _)), moved in crossings.items():
        so_far = traffic.get(layer, Traffic())
        is_exact = moved is not None and ops[source].bytes_complete
        traffic[layer] = Traffic(so_far.bytes + (moved or 0), so_far.complete and is_exact)
    return traffic


def _is_computed(op: OpRow) -> bool:
    return bool(op.inputs)
