"""The layer table, and each layer's inputs and outputs."""

from collections.abc import Sequence
from typing import NamedTuple

from tfprof_logger.ir.tensors import PlainShape
from tfprof_logger.tables.index import Index
from tfprof_logger.tables.layer_paths import OTHER
from tfprof_logger.tables.layers import Layers
from .breakdown import Breakdown, metric_of
from .figures import COLUMNS, share_column
from .model_notes import about
from .options import ViewOptions
from .sheet import DATA_ONLY, Column, Row, Sheet, count_text, percentage
from .trees import Selected, detail_columns, details, filter_notes, shown_figures

_NAMES = {"params": "parameters", "weight_bytes": "memory_bytes"}  # As `LayerProfile` calls them.
_DERIVED = ("execution_time_ms", "runtime_memory_mb", "param_percentage", "flops_percentage")
_LAYER = Column("name", "Layer", "path")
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


class LayerTable(NamedTuple):
    layers: Layers
    rows: dict[int, Row]  # By node of `layers.grouping`.
    total: Row
    subtotal: Row | None
    notes: list[str]


def layer_table(index: Index, options: ViewOptions, selected: Selected = None, keys: Sequence[str] = ()) -> LayerTable:
    """The rows that the views by layer start from. They hold the usual figures, and those in `keys`."""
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
    notes = filter_notes(breakdown, options, list(rows.values()))
    return LayerTable(layers, rows, named(total), subtotal and named(subtotal), notes)


def layers_sheet(index: Index, options: ViewOptions, selected: Selected = None) -> Sheet:
    priorities = shown_figures(index, options, {"params": 1, "weight_bytes": 5, "macs": 3, "flops": 1})
    _, rows, total, subtotal, notes = layer_table(index, options, selected, list(priorities))
    columns = [
        _LAYER,
        _TYPE,
        Column("input_shape", "Input", "shape", 4),
        Column("output_shape", "Output", "shape", 2),
        *detail_columns(options),
        *(COLUMNS[key]._replace(key=_NAMES.get(key, key), priority=rank) for key, rank in priorities.items()),
        share_column(metric := metric_of(options)),
    ]
    if not options.select:
        columns += [Column(key, key, "number", DATA_ONLY) for key in _DERIVED]
    sheet = about(index, "layers", columns, list(rows.values()), total=total, subtotal=subtotal)
    return sheet._replace(notes=[*_summary(index), *notes], metric=_NAMES.get(metric, metric))


def _summary(index: Index) -> list[str]:
    """Two notes with the model's totals in full, since a narrow table may drop or shorten their columns."""
    tables = index.tables
    params, trainable = (count_text(n, tables.params_complete) for n in (tables.params, tables.trainable_params))
    return [
        f"{count_text(tables.flops, tables.complete)} FLOPs, {count_text(tables.macs, tables.macs_complete)} MACs",
        f"{params} params" + (f" ({trainable} trainable)" if tables.trainable_params != tables.params else ""),
    ]


def io_sheet(index: Index, options: ViewOptions, selected: Selected = None) -> Sheet:
    table = layer_table(index, options, selected)
    columns = [_LAYER, _TYPE, Column("inputs", "Inputs", "tensors"), Column("outputs", "Outputs", "tensors")]
    columns += [COLUMNS["flops"]] if table.subtotal else []
    listed = [row for row in table.rows.values() if row.values["name"] != OTHER]
    return about(index, "io", columns, listed, notes=table.notes, subtotal=table.subtotal)


def layer_profiles(index: Index) -> list[LayerProfile]:
    return [
        LayerProfile._make([*map(row.values.get, LayerProfile._fields[:-1]), "flops" not in row.bounds])
        for row in layer_table(index, ViewOptions()).rows.values()
    ]
