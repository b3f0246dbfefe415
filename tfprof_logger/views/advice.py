"""A few findings about where a model's cost is, each with the figure that it rests on."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

from tfprof_logger.ir.program import Stack
from tfprof_logger.tables.dataflow import HANDS_WEIGHTS_ON
from tfprof_logger.tables.index import Index
from tfprof_logger.tables.layer_paths import OTHER
from tfprof_logger.tables.rows import Edge, Tables
from .code import frame_name, op_stacks, user_frames
from .findings import Finding
from .layers import layer_profiles
from .model_notes import about
from .options import ViewOptions
from .sheet import DATA_ONLY, Column, Row, Sheet, count_text, counted, percentage
from .time.advice import time_findings

_LISTED = 3
_NOTABLE = 1  # Percent of the model's FLOPs or parameters.
_LOW_INTENSITY = 1  # FLOPs a byte. Below it, memory limits the speed of any current processor.


def _findings(index: Index) -> list[Finding]:
    tables = index.tables
    types: Counter[str] = Counter()
    for op in tables.ops:
        types[op.type] += op.flops
    layers = {layer.name: layer.flops for layer in layer_profiles(index) if layer.name != OTHER}
    return [
        *_costliest(tables, "layer", layers),
        *_costliest(tables, "op type", types),
        *_costliest(tables, "source line", _flops_by_line(index)),
        *_low_intensity(tables),
        *_float64(index),
        *_repeated(index),
        *_dilation_padding(index),
        *_unread(index),
        *_unused_weights(index),
    ]


def _in_flops(tables: Tables, kind: str, subject: str, flops: int, before: str, after: str = "") -> Iterator[Finding]:
    """A finding if the FLOPs are a notable share. Its message has their figure between `before` and `after`."""
    if (share := percentage(flops, tables.flops)) >= _NOTABLE:
        of_what = "" if tables.complete else " of those counted"
        figure = f"{count_text(flops, tables.complete)} FLOPs ({share:.1f}%{of_what})"
        yield Finding(kind, subject, flops, "FLOPs", share, f"{before}: {figure}{after}")


def _costliest(tables: Tables, kind: str, flops: Mapping[str, int]) -> Iterator[Finding]:
    for name, count in Counter(flops).most_common(_LISTED):
        if name:
            yield from _in_flops(tables, f"costliest {kind}", name, count, name)


def _flops_by_line(index: Index) -> Mapping[str, int]:
    """The FLOPs of each source line, but for the line that calls a Keras model, which has all its built-in layers."""
    tables = index.tables
    stacks = [*map(user_frames, tables.stacks), ()]
    numbers = op_stacks(index) if tables.stacks else ()
    flops: Counter[Stack] = Counter()
    for op, number in zip(tables.ops, numbers, strict=False):
        if op.flops and stacks[number]:
            flops[stacks[number]] += op.flops
    shared = set(next(iter(flops), ())).intersection(*flops) if tables.layer_types else set()
    lines: Counter[str] = Counter()
    for stack, count in flops.items():
        if stack[-1] not in shared or len(index.layers.paths) <= 2:
            lines[frame_name(stack[-1])] += count
    return lines


def _low_intensity(tables: Tables) -> Iterator[Finding]:
    moved, flops = 0, 0
    slow: Counter[str] = Counter()
    for op in tables.ops if tables.complete else ():
        moved += (traffic := op.moved_bytes)
        if op.flops < _LOW_INTENSITY * traffic:
            slow[op.type] += traffic
            flops += op.flops
    if (share := percentage(slow.total(), moved)) > 50:
        types = ", ".join(f"{name} {percentage(size, moved):.0f}%" for name, size in slow.most_common(_LISTED))
        size = count_text(slow.total(), all(op.bytes_complete for op in tables.ops if op.runs > 1 and op.moved_bytes))
        message = (
            f"Ops that do under {_LOW_INTENSITY} FLOP a byte read and write {size} bytes, {share:.0f}% of "
            f"all, for {percentage(flops, tables.flops):.1f}% of the FLOPs ({types}). "
            "Fusion, a larger batch or a narrower dtype would cut that traffic."
        )
        yield Finding("low intensity", slow.most_common(1)[0][0], slow.total(), "bytes", share, message)


def _worst(index: Index, rows: Iterable[int]) -> tuple[int, int, int]:
    """How many rows there are, their FLOPs, and the costliest of them."""
    ops = index.tables.ops
    rows = [row for row in rows if ops[row].flops]
    return len(rows), sum(ops[row].flops for row in rows), max(rows, key=lambda row: ops[row].flops, default=-1)


def _float64(index: Index) -> Iterator[Finding]:
    ops, wide = index.tables.ops, ("float64", "complex128")
    count, flops, row = _worst(index, (row for row, op in enumerate(ops) if op.outputs and op.outputs[0].dtype in wide))
    if count:
        name = index.names.short[row]
        found = f"float64 is used in {counted(count, 'op')}, such as {name}"
        yield from _in_flops(index.tables, "float64", name, flops, found, ". float32 takes half the memory.")


def _repeated(index: Index) -> Iterator[Finding]:
    """Finds products that are computed twice. Those in loops are left out: their inputs change from trip to trip."""
    ops = index.tables.ops
    is_written = any("writes_state" in op.traits for op in ops)
    same: dict[Edge, Edge] = {}
    first: dict[object, int] = {}
    repeats: dict[int, int] = {}
    for row, op in enumerate(ops):
        if op.inputs and ("passes_on" in op.traits or ("reads_state" in op.traits and not is_written)):
            same[row, 0] = same.get(op.inputs[0], op.inputs[0])
        elif op.macs and op.runs == 1 and op.inputs:
            key = op.type, tuple(same.get(edge, edge) for edge in op.inputs), op.outputs, op.flops
            if first.setdefault(key, row) != row:
                repeats[row] = first[key]
    count, flops, row = _worst(index, repeats)
    if count:
        name, twin = index.names.short[row], index.names.short[repeats[row]]
        found = f"A product's type, inputs and output shape recur in {counted(count, 'op')}, as {name} repeats {twin}"
        remedy = ". Unless their attributes differ, one result would do."
        yield from _in_flops(index.tables, "duplicated work", name, flops, found, remedy)


def _dilation_padding(index: Index) -> Iterator[Finding]:
    """Finds work on padding. TensorFlow dilates an image in blocks, so it pads to whole blocks and crops later."""
    ops, cropped = index.tables.ops, Counter[int]()
    for row, op in enumerate(ops):
        if "crops" in op.traits and op.inputs and op.outputs and index.phases[row] == "forward":
            source, slot = op.inputs[0]
            kept, computed = op.outputs[0].size, ops[source].outputs[slot].size
            while "rearranges" in ops[source].traits and ops[source].inputs:
                source = ops[source].inputs[0][0]
            if kept and computed and kept < computed and ops[source].macs:
                cropped[source] = ops[source].flops * (computed - kept) // computed
    if cropped:
        name = index.names.short[cropped.most_common(1)[0][0]]
        convolutions = counted(len(cropped), "dilated convolution")
        found = f"Padding is computed and then cropped in {convolutions}, such as {name}"
        remedy = ". An output size that the dilation rate divides needs none."
        yield from _in_flops(index.tables, "dilation padding", name, cropped.total(), found, remedy)


def _unread(index: Index) -> Iterator[Finding]:
    """Finds work that reaches neither an output nor a side effect. A loop may read any value on its next trip."""
    ops = index.tables.ops
    needed = [False] * len(ops)
    for row, _ in index.tables.outputs:
        needed[row] = True
    read = {row for op in ops for row, _ in op.inputs}
    for row in reversed(range(len(ops))):
        op = ops[row]
        needed[row] |= (
            op.runs > 1 or row == len(ops) - 1 or (row not in read and not op.macs and "reads_shape" not in op.traits)
        )
        if needed[row] and "reads_shape" not in op.traits:
            for source, _ in op.inputs:
                needed[source] = True
    count, flops, row = _worst(index, (row for row, op in enumerate(ops) if op.macs and not needed[row]))
    if count:
        name = index.names.short[row]
        found = f"Only a shape or a control dependency needs {counted(count, 'op')}, such as {name}"
        yield from _in_flops(index.tables, "unused work", name, flops, found, ".")


def _unused_weights(index: Index) -> Iterator[Finding]:
    tables = index.tables
    returned = {row for row, _ in tables.outputs}
    unused = [v for v, users in zip(tables.variables, index.users, strict=True) if v.parameter and not users]
    size = sum(variable.size or 0 for variable in unused)
    is_returned = any(HANDS_WEIGHTS_ON & tables.ops[row].traits and not index.active[row] for row in returned)
    if (share := percentage(size, tables.params)) >= _NOTABLE and not is_returned:
        name = max(unused, key=lambda variable: variable.size or 0).name
        message = f"No op reads {counted(len(unused), 'weight')}, such as {name}: {size:,} params ({share:.1f}%)."
        yield Finding("unused weights", name, size, "params", share, message)


def advice_sheet(index: Index, options: ViewOptions) -> Sheet:
    found = [*time_findings(index, options), *_findings(index)]
    columns = [
        Column("kind", "Finding"),
        *(Column(key, key, priority=DATA_ONLY) for key in ("subject", "figure", "unit", "share")),
        Column("message", "Detail", "prose"),
    ]
    rows = []
    for number, finding in enumerate(found):
        bounds = ["figure"] if finding.unit == "FLOPs" and not index.tables.complete else []
        repeats_kind = number and found[number - 1].kind == finding.kind
        rows.append(Row(finding._asdict(), bounds, label="" if repeats_kind else None))
    return about(index, "advice", columns, rows, notes=[] if rows else ["Nothing stands out."])
