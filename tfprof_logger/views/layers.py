"""The layer table, and each layer's inputs and outputs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from tfprof_logger.ir.tensors import PlainShape
from tfprof_logger.tables.index import Index
from tfprof_logger.tables.layer_paths import OTHER
from tfprof_logger.tables.layers import Layers
from .breakdown import Breakdown, metric_of
from .figures import COLUMNS
from .options import ViewOptions
from .sheet import DATA_ONLY, Column, Row, Sheet, about, percentage
from .trees import Selected, detail_columns, details, filter_notes, share_column, shown_figures

_NAMES = {"params": "parameters", "weight_bytes": "memory_bytes"}  # As `LayerProfile` calls them.
_TYPE = Column("layer_type", "Type", priority=2, enough=22)


class LayerProfile(NamedTuple):
    """One layer's own cost. That of the layers inside it is in their rows, so all rows add up to the totals."""

    name: str
    layer_type: str  # The Keras class if it is known, else the type of the costliest op.
    input_shape: PlainShape
    output_shape: PlainShape
    parameters: int
    memory_bytes: int  # Of its parameters.
    flops: int
    macs: int
    execution_time_ms: float | None
    runtime_memory_mb: float | None  # What its kernels allocated in a step, in units of 2**20 bytes.
    param_percentage: float
    flops_percentage: float
    complete: bool = True  # If not, `flops` is a lower bound.


def layer_rows(
    index: Index, options: ViewOptions, selected: Selected, keys: Sequence[str]
) -> tuple[Layers, dict[int, Row], dict[str, Any]]:
    """The rows by layer, and the fields of their sheet."""
    layers = index.layers if options.max_depth is None else index.layers_to(options.max_depth)
    measured = ["time_ns", "requested_bytes"] if index.tables.timings else []
    keys = ["flops", "macs", "params", "weight_bytes", *measured, *keys]
    breakdown = Breakdown(index.tables, layers.grouping, options._replace(all_rows=True), keys, selected)
    total, texts = breakdown.total(), details(index, options, layers.grouping.homes)

    def named(row: Row) -> Row:
        values = {_NAMES.get(key, key): value for key, value in row.values.items()}
        values["param_percentage"] = percentage(row.values["params"], total.values["params"])
        values["flops_percentage"] = percentage(row.values["flops"], total.values["flops"])
        if measured:
            values["execution_time_ms"] = values["time_ns"] / 1e6
            values["runtime_memory_mb"] = values["requested_bytes"] / 2**20
        return Row(values, [_NAMES.get(key, key) for key in row.bounds], marked=row.marked)

    rows = {}
    for (node,), _, _, values, bounds, marked in breakdown.entries():
        if layers.inputs[node] or layers.outputs[node] or bounds or any(values[key] for key in keys):
            values |= {key: by_node.get(node) for key, by_node in texts.items()}
            values |= {"name": layers.grouping.names[node], "layer_type": layers.types[node]}
            for side, edges in (("input", layers.inputs[node]), ("output", layers.outputs[node])):
                values[f"{side}s"] = tensors = list(map(layers.tensor, edges))
                values[f"{side}_shape"] = tensors[0].shape if tensors else None
            rows[node] = named(Row(values, bounds, marked=marked))
    subtotal = breakdown.subtotal()
    fields = {
        "total": named(total),
        "subtotal": subtotal and named(subtotal),
        "notes": filter_notes(breakdown, options, list(rows.values())),
        "metric": _NAMES.get(breakdown.metric, breakdown.metric),
    }
    return layers, rows, fields


def layers_sheet(index: Index, options: ViewOptions, selected: Selected = None) -> Sheet:
    priorities = shown_figures(index, options, {"params": 1, "weight_bytes": 5, "macs": 3, "flops": 1})
    _, rows, fields = layer_rows(index, options, selected, list(priorities))
    columns = [
        Column("name", "Layer", "path"),
        _TYPE,
        Column("input_shape", "Input", "shape", 4),
        Column("output_shape", "Output", "shape", 2),
        *detail_columns(options),
        *(COLUMNS[key]._replace(key=_NAMES.get(key, key), priority=rank) for key, rank in priorities.items()),
        share_column(metric_of(options)),
    ]
    if not options.select:
        columns += [Column(key, key, "number", DATA_ONLY) for key in LayerProfile._fields[8:12]]
    fields["notes"][:0] = _summary(index)
    return about(index, "layers", columns, list(rows.values()), **fields)


def _summary(index: Index) -> list[str]:
    """The model's totals in full, whichever columns fit."""
    tables = index.tables
    exact = tables.complete, tables.macs_complete, tables.params_complete
    flops, macs, params = ("" if is_exact else ">=" for is_exact in exact)
    trainable = f" ({params}{tables.trainable_params:,} trainable)" * (tables.trainable_params != tables.params)
    return [
        f"{flops}{tables.flops:,} FLOPs, {macs}{tables.macs:,} MACs",
        f"{params}{tables.params:,} params{trainable}",
    ]


def io_sheet(index: Index, options: ViewOptions, selected: Selected = None) -> Sheet:
    _, rows, fields = layer_rows(index, options, selected, ())
    columns = [
        Column("name", "Layer", "path"),
        _TYPE,
        Column("inputs", "Inputs", "tensors"),
        Column("outputs", "Outputs", "tensors"),
    ]
    columns += [COLUMNS["flops"]] if fields["subtotal"] else []
    listed = [row for row in rows.values() if row.values["name"] != OTHER]
    return about(index, "io", columns, listed, notes=fields["notes"], subtotal=fields["subtotal"])


def layer_profiles(index: Index) -> list[LayerProfile]:
    _, rows, _ = layer_rows(index, ViewOptions(), None, ())
    return [
        LayerProfile._make([*map(row.values.get, LayerProfile._fields[:-1]), "flops" not in row.bounds])
        for row in rows.values()
    ]
