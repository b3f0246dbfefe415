"""An estimate of memory: the weights, each layer's outputs, and the tensors that are alive as each op runs."""

from __future__ import annotations

from itertools import accumulate
from typing import NamedTuple

from ..records.phases import is_feed
from ..records.tables import OpRow, Tables
from .dataflow import shares_buffer
from .index import Index
from .layers import Edge, layer_rows
from .options import ViewOptions
from .sheet import Column, Row, Sheet, about, percentage
from .trees import Selected

METHOD = (
    "This is an estimate. Ops run one at a time in the order listed, and a tensor lives from the op that makes it to "
    "the last that reads it. Reshapes share their input's memory. Fusion, outputs written over inputs, "
    "kernels' scratch space and the allocator's overhead are not modelled."
)
_HELD_BY_THE_MODEL = frozenset({"Const", "Variable", "VariableV2", "ReadVariableOp"})
_LIST_WRITES = {"TensorListSetItem": 2, "TensorListPushBack": 1, "TensorListFromTensor": 0, "TensorArrayWriteV3": 2}
_TENSORS_LISTED = 10


class Buffer(NamedTuple):
    edge: Edge
    bytes: int
    first: int  # The rows between which it is alive, both included.
    last: int


class Liveness(NamedTuple):
    buffers: list[Buffer]
    live_bytes: list[int]  # While each op runs.
    peak: int  # The row with the most, or -1 if there are no ops.
    exact: bool  # False if a tensor that is read has no known size.


def _loop_ends(ops: tuple[OpRow, ...]) -> tuple[list[int], list[int]]:
    """Each op's innermost loop, and the last row under each op."""
    loops: list[int] = []
    for op in ops:
        loops.append(op.parent if op.parent < 0 or ops[op.parent].type.endswith("While") else loops[op.parent])
    ends = list(range(len(ops)))
    for row in reversed(range(len(ops))):
        if ops[row].parent >= 0:
            ends[ops[row].parent] = max(ends[ops[row].parent], ends[row])
    return loops, ends


def liveness(tables: Tables) -> Liveness:
    ops, (loops, ends) = tables.ops, _loop_ends(tables.ops)
    owners: dict[Edge, Edge] = {}  # For a tensor that is a view of another.
    last: dict[Edge, int] = {}
    for row, op in enumerate(ops):
        for edge in op.inputs:
            edge, until, loop = owners.get(edge, edge), row, loops[row]
            while loop > edge[0]:  # What a loop reads from outside must outlast every trip.
                until, loop = ends[loop], loops[loop]
            if last.get(edge, -1) < until:
                last[edge] = until
        if op.inputs and (shares_buffer(op.type) or (op.type == "Pack" and len(op.inputs) == 1)):
            shared = owners.get(op.inputs[0], op.inputs[0])
            owners.update(((row, slot), shared) for slot in range(len(op.outputs) if "Switch" in op.type else 1))
    last.update((owners.get(edge, edge), len(ops) - 1) for edge in tables.outputs)

    is_complete = tables.complete  # If not, a loop may run for longer than its rows say.
    buffers, changes, exact = [], [0] * (len(ops) + 1), True
    for row, op in enumerate(ops):
        for slot, tensor in enumerate(op.outputs if op.runs and op.type not in _HELD_BY_THE_MODEL else ()):
            if (edge := (row, slot)) in owners:
                continue
            size = _list_bytes(ops, op, loops[row]) if op.type in _LIST_WRITES else tensor.bytes
            exact &= (size is not None or edge not in last) and (is_complete or op.type not in _LIST_WRITES)
            if size:
                buffers.append(Buffer(edge, size, 0 if is_feed(op) else row, max(last.get(edge, row), row)))
                changes[buffers[-1].first] += size
                changes[buffers[-1].last + 1] -= size
    live = list(accumulate(changes[:-1]))
    return Liveness(buffers, live, live.index(max(live)) if live else -1, exact)


def _list_bytes(ops: tuple[OpRow, ...], write: OpRow, loop: int) -> int | None:
    """A list holds an element from each trip of the loop that fills it."""
    if len(write.inputs) <= _LIST_WRITES[write.type]:
        return None
    source, slot = write.inputs[_LIST_WRITES[write.type]]
    size = ops[source].outputs[slot].bytes
    trips = 1 if write.type == "TensorListFromTensor" else write.runs // max(ops[loop].runs if loop >= 0 else 1, 1)
    return None if size is None else size * trips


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
