"""The layer table, and each layer's inputs and outputs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ..records.tables import PlainShape, TensorInfo
from .breakdown import Breakdown, Grouping, metric_of
from .dataflow import SHAPE_ONLY
from .figures import COLUMNS
from .index import Index
from .layout import OTHER, Path
from .options import ViewOptions
from .sheet import DATA_ONLY, Column, Row, Sheet, about, percentage
from .trees import Selected, detail_columns, details, filter_notes, share_column, shown_figures

Edge = tuple[int, int]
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


class Layers:
    """The layers in execution order. With `depth`, those that are nested deeper count as the one around them."""

    def __init__(self, index: Index, depth: int | None = None) -> None:
        self._index, layout = index, index.layout
        items = [*layout.ops, *layout.variables, (*layout.root, OTHER)]
        if depth is not None:
            ends = {path: max(depth, 1) + (len(layout.root) if path[:1] == layout.root else 0) for path in set(items)}
            items = [path[: ends[path]] for path in items]
        ops, active = index.tables.ops, index.active
        starts: dict[Path, tuple[int, int]] = {}  # A layer starts with its first sum on data, if it has one.
        for row, (op, path) in enumerate(zip(ops, items, strict=False)):
            start = 2 - (active[row] and bool(op.inputs)) - (active[row] and bool(op.flops or op.status == "gap")), row
            if path not in starts or start < starts[path]:
                starts[path] = start
        self.paths = sorted(
            dict.fromkeys(items), key=lambda path: (path[-1] == OTHER, starts.get(path, (0, len(ops)))[1])
        )
        numbers = {path: number for number, path in enumerate(self.paths)}
        self.grouping = Grouping(list(map(layout.name, self.paths)), [numbers[path] for path in items])
        self.types = self._types()
        self.inputs, self.outputs = self._boundaries(items, numbers)

    def _types(self) -> list[str]:
        index, main = self._index, dict[int, tuple[tuple[int, ...], str]]()
        users = {rows[0] for rows in index.users if rows}
        for row, (op, node) in enumerate(zip(index.tables.ops, self.grouping.homes, strict=False)):
            if op.flops or op.status == "gap" or index.active[row] or row in users or node not in main:
                cost = op.macs, op.flops, op.status == "gap"
                rank = not index.names.backward[row], *cost, row in users, index.active[row], bool(op.inputs)
                if node not in main or rank > main[node][0]:
                    main[node] = rank, op.type
        classes = index.layout.classes
        return [
            "" if path[-1] == OTHER else classes.get(path) or (main[node][1] if node in main else "(unused)")
            for node, path in enumerate(self.paths)
        ]

    def _boundaries(self, items: Sequence[Path], numbers: Mapping[Path, int]) -> tuple[list[list[Edge]], ...]:
        """The activations that enter and leave each layer, with those inside it, in the forward pass."""
        index, tables = self._index, self._index.tables
        active, backward, weighted = index.active, index.names.backward, set(index.layout.variables)
        inputs, outputs = ([dict[Edge, None]() for _ in self.paths] for _ in range(2))

        def cross(edge: Edge, source: Path, target: Path) -> None:
            for path, other, found in ((target, source, inputs), (source, target, outputs)):
                for end in range(len(path), 0, -1):
                    if path[:end] == other[:end]:
                        break
                    if path[:end] in numbers and path[end - 1] != OTHER:
                        found[numbers[path[:end]]][edge] = None

        for row, op in enumerate(tables.ops):
            for edge in () if backward[row] else op.inputs:
                source = edge[0]
                if not tables.ops[source].inputs:
                    if active[source]:  # The model's input is outside every layer, whatever its scope.
                        cross(edge, (), items[row])
                elif items[source] != items[row] and not backward[source]:
                    is_lookup = items[source] in weighted and "Gather" in tables.ops[source].type
                    if active[source] or tables.ops[source].flops or is_lookup:
                        cross(edge, items[row] if op.type in SHAPE_ONLY else items[source], items[row])
        for edge in tables.outputs:
            if not backward[edge[0]]:
                cross(edge, items[edge[0]], ())

        def ranked(edges: Mapping[Edge, None]) -> list[Edge]:
            return sorted(edges, key=lambda edge: (not active[edge[0]], self.tensor(edge).dtype in ("bool", "variant")))

        return list(map(ranked, inputs)), list(map(ranked, outputs))

    def tensor(self, edge: Edge) -> TensorInfo:
        return self._index.tables.ops[edge[0]].outputs[edge[1]]


def layer_rows(
    index: Index, options: ViewOptions, selected: Selected, keys: Sequence[str]
) -> tuple[Layers, dict[int, Row], dict[str, Any]]:
    """The rows by layer, and the fields of their sheet."""
    layers = index.layers if options.max_depth is None else Layers(index, options.max_depth)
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
