"""An estimate of memory: the weights, each layer's outputs, and the tensors that are alive as each op runs."""

from tfprof_logger.estimate.liveness import Liveness, liveness
from tfprof_logger.tables.index import Index
from .layers import layer_table
from .model_notes import about
from .options import ViewOptions
from .sheet import Column, Row, Sheet, count_text, percentage
from .trees import Selected

_METHOD = (
    "This is an estimate. Ops run one at a time in the order listed, and a tensor lives from the op that makes it to "
    "the last that reads it. Reshapes share their input's memory. Fusion, outputs written over inputs, "
    "kernels' scratch space and the allocator's overhead are not modelled."
)
_TENSORS_LISTED = 10


def memory_sheet(index: Index, options: ViewOptions, selected: Selected = None) -> Sheet:
    found = liveness(index.tables)
    table = layer_table(index, options, selected)
    peak = found.live_bytes[found.peak] if found.live_bytes else 0
    inexact = [] if found.exact else ["live_bytes", "backward_live_bytes"]
    most: dict[tuple[int, bool], int] = {}
    for row, size in enumerate(found.live_bytes):
        if index.active[row]:
            key = table.layers.grouping.homes[row], index.names.backward[row]
            most[key] = max(most.get(key, 0), size)
    rows = []
    for node, layer in table.rows.items():
        sizes = [tensor.bytes for tensor in layer.values["outputs"]]
        forward, backward = most.get((node, False)), most.get((node, True))
        figures = {
            "output_bytes": sum(filter(None, sizes)),
            "live_bytes": forward,
            "backward_live_bytes": backward,
            "share": percentage(max(forward or 0, backward or 0), peak),
        }
        bounds = [*layer.bounds, *inexact, *(["output_bytes"] if None in sizes else [])]
        rows.append(layer._replace(values={**layer.values, **figures}, bounds=bounds))
    total = _footer(table.total, rows)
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
    live = count_text(peak, found.exact)
    weights = count_text(total.values["memory_bytes"], "memory_bytes" not in total.bounds)
    headline = f"Estimated peak: {live} bytes of activations, while {at} runs, beside {weights} bytes of weights."
    return about(
        index,
        "memory",
        columns,
        rows,
        total=total,
        subtotal=table.subtotal and _footer(table.subtotal, [row for row in rows if row.marked]),
        notes=[*([headline] if at else []), _METHOD, *table.notes],
        facts={"estimate": True, "peak_bytes": peak, "peak_op": at, "peak_complete": found.exact},
        appendices=[_peak_sheet(index, found, peak)] if peak else [],
        metric="memory_bytes",
    )


def _footer(sums: Row, members: list[Row]) -> Row:
    """The weights in `sums`, beside the outputs of the layers that it adds up."""
    outputs = sum(row.values["output_bytes"] for row in members)
    unsized = ["output_bytes"] if any("output_bytes" in row.bounds for row in members) else []
    return Row({"memory_bytes": sums.values["memory_bytes"], "output_bytes": outputs}, [*sums.bounds, *unsized])


def _peak_sheet(index: Index, found: Liveness, peak: int) -> Sheet:
    ops, names = index.tables.ops, index.names.short
    alive = sorted((b for b in found.buffers if b.first <= found.peak <= b.last), key=lambda buffer: -buffer.bytes)
    rows = []
    for (row, slot), size, _, last in alive[:_TENSORS_LISTED]:
        values = {"name": f"{names[row]}:{slot}", "tensor": [ops[row].outputs[slot]], "until": names[last]}
        rows.append(Row({**values, "bytes": size, "share": percentage(size, peak)}))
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
