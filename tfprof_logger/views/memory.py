"""An estimate of memory: the weights, each layer's outputs, and the tensors that are alive as each op runs."""

from __future__ import annotations

from tfprof_logger.estimate.liveness import Liveness, liveness
from tfprof_logger.tables.index import Index
from .layers import layer_rows
from .options import ViewOptions
from .sheet import Column, Row, Sheet, about, percentage
from .trees import Selected

METHOD = (
    "This is an estimate. Ops run one at a time in the order listed, and a tensor lives from the op that makes it to "
    "the last that reads it. Reshapes share their input's memory. Fusion, outputs written over inputs, "
    "kernels' scratch space and the allocator's overhead are not modelled."
)
_TENSORS_LISTED = 10


def memory_sheet(index: Index, options: ViewOptions, selected: Selected = None) -> Sheet:
    found = liveness(index.tables)
    layers, by_layer, fields = layer_rows(index, options, selected, ())
    peak = found.live_bytes[found.peak] if found.live_bytes else 0
    inexact = [] if found.exact else ["live_bytes", "backward_live_bytes"]
    most: dict[tuple[int, bool], int] = {}
    for row, live in enumerate(found.live_bytes):
        if index.active[row]:
            key = layers.grouping.homes[row], index.names.backward[row]
            most[key] = max(most.get(key, 0), live)
    rows = []
    for node, (values, bounds, _, _, marked) in by_layer.items():
        sizes = [tensor.bytes for tensor in values["outputs"]]
        forward, backward = most.get((node, False)), most.get((node, True))
        figures = {
            "output_bytes": sum(filter(None, sizes)),
            "live_bytes": forward,
            "backward_live_bytes": backward,
            "share": percentage(max(forward or 0, backward or 0), peak),
        }
        rows.append(Row({**values, **figures}, [*bounds, *inexact, *["output_bytes"] * (None in sizes)], marked=marked))

    def footer(row: Row, members: list[Row]) -> Row:
        values = {
            "memory_bytes": row.values["memory_bytes"],
            "output_bytes": sum(m.values["output_bytes"] for m in members),
        }
        return Row(values, [*row.bounds, *["output_bytes"] * any("output_bytes" in m.bounds for m in members)])

    total = footer(fields["total"], rows)
    columns = [
        Column("name", "Layer", "path"),
        Column("layer_type", "Type", priority=3),
        Column("output_shape", "Output", "shape", 3),
        Column("memory_bytes", "Weights", "bytes"),
        Column("output_bytes", "Outputs", "bytes"),
        Column("live_bytes", "Live", "bytes"),
        Column("backward_live_bytes", "Live, backward", "bytes", 1),
        Column("share", "Of peak", "share"),
    ]
    at = index.names.short[found.peak] if found.live_bytes else None
    bound, weights_bound = "" if found.exact else ">=", ">=" * ("memory_bytes" in total.bounds)
    headline = (
        f"Estimated peak: {bound}{peak:,} bytes of activations, while {at} runs, "
        f"beside {weights_bound}{total.values['memory_bytes']:,} bytes of weights."
    )
    return about(
        index,
        "memory",
        columns,
        rows,
        total=total,
        subtotal=fields["subtotal"] and footer(fields["subtotal"], [row for row in rows if row.marked]),
        notes=[*[headline] * bool(at), METHOD, *fields["notes"]],
        facts={"estimate": True, "peak_bytes": peak, "peak_op": at, "peak_complete": found.exact},
        appendices=[_peak_sheet(index, found, peak)] if peak else [],
        metric="memory_bytes",
    )


def _peak_sheet(index: Index, found: Liveness, peak: int) -> Sheet:
    ops = index.tables.ops
    alive = sorted((b for b in found.buffers if b.first <= found.peak <= b.last), key=lambda buffer: -buffer.bytes)
    rows = [
        Row(
            {
                "name": f"{index.names.short[row]}:{slot}",
                "tensor": [ops[row].outputs[slot]],
                "until": index.names.short[last],
                "bytes": size,
                "share": percentage(size, peak),
            }
        )
        for (row, slot), size, _, last in alive[:_TENSORS_LISTED]
    ]
    if rest := sum(buffer.bytes for buffer in alive[_TENSORS_LISTED:]):
        rows.append(Row({"name": f"({len(alive) - len(rows):,} more)", "bytes": rest, "share": percentage(rest, peak)}))
    columns = [
        Column("name", "Tensor"),
        Column("tensor", "Type", "tensors", 2),
        Column("until", "Last read by", priority=3),
        Column("bytes", "Size", "bytes"),
        Column("share", "Of peak", "share"),
    ]
    total = Row({"bytes": peak}, [] if found.exact else ["bytes"], label="Peak")
    return Sheet("peak_tensors", "Alive at the peak", columns, rows, total)
