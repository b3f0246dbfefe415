"""A sheet: the typed columns and rows that every view yields and every writer takes."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from tfprof_logger.ir.caveats import Gap
from tfprof_logger.ir.program import EMPTY
from tfprof_logger.tables.op_names import without_calls
from tfprof_logger.tables.phases import has_backward_pass
from tfprof_logger.tables.rows import Tables

if TYPE_CHECKING:
    from tfprof_logger.tables.index import Index

Kind = Literal[
    "text",  # Cut in the middle when there is no room.
    "path",  # Text with slashes. When there is no room, rows are grouped under what they share.
    "prose",  # Wrapped when there is no room.
    "count",  # An integer.
    "change",  # An integer, shown with its sign.
    "bytes",
    "number",  # A float, whose unit is in the column's title.
    "percent",  # Shown with its sign.
    "nanoseconds",  # An integer, shown in milliseconds.
    "portion",  # From 0 to 100.
    "share",  # The same, shown with a bar.
    "shape",
    "tensors",  # TensorInfos, as a sequence or by name.
]

ESSENTIAL = 0
DATA_ONLY = 99  # The priority of a column that only machine formats hold.
_GAPS_LISTED, _INPUTS_LISTED = 5, 4


class Column(NamedTuple):
    key: str  # Its name in machine formats.
    title: str
    kind: Kind = "text"
    priority: int = ESSENTIAL  # A narrow table drops the columns with the highest numbers first.
    enough: int | None = None  # Longer texts are cut to this width before any column is dropped.


class Row(NamedTuple):
    values: Mapping[str, Any]  # By column key. A missing one is None, and prints as a blank.
    bounds: Collection[str] = ()  # The keys whose values are lower bounds.
    depth: int = 0  # Rows are in preorder: a row's parent is the nearest one above with less depth.
    label: str | None = None  # What people see in the first column, if not its value. It may be indented.
    marked: bool = False


class Sheet(NamedTuple):
    name: str
    title: str
    columns: Sequence[Column]
    rows: Sequence[Row]
    total: Row | None = None
    subtotal: Row | None = None  # Of the marked rows.
    notes: Sequence[str] = ()  # Sentences under the table.
    facts: Mapping[str, Any] = EMPTY  # Further fields of the JSON form.
    appendices: Sequence[Sheet] = ()
    is_tree: bool = False  # Whether rows have depth. Their values then include their descendants'.
    metric: str | None = None  # The additive column that a call graph export shows.


def percentage(part: float, whole: float) -> float:
    return 100 * part / whole if whole else 0.0


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def shape_text(shape: Sequence[int | None] | None) -> str:
    if shape is None:
        return "?"
    return "x".join("?" if size is None else str(size) for size in shape) or "scalar"


def model_title(tables: Tables) -> str:
    inputs = [f"{key} {shape_text(tensor.shape)}" for key, tensor in tables.inputs.items()]
    listed = ", ".join(inputs if len(inputs) <= _INPUTS_LISTED else [*inputs[:_INPUTS_LISTED], "..."])
    return (tables.name or "graph") + (f" ({listed})" if listed else "")


def model_facts(index: Index) -> dict[str, Any]:
    totals = ("flops", "macs", "params", "trainable_params", "complete", "macs_complete", "params_complete")
    facts = {key: getattr(index.tables, key) for key in ("name", "signature", "inputs", *totals, "gaps", "assumptions")}
    return facts | {"phases": index.phase_costs}


def phase_notes(index: Index) -> list[str]:
    """A line for each phase, if there is a backward pass."""
    if not has_backward_pass(index.phase_costs):
        return []
    flops, macs = ("" if is_exact else ">=" for is_exact in (index.tables.complete, index.tables.macs_complete))
    return [
        f"{phase.capitalize()}: {flops}{cost.flops:,} FLOPs" + (f", {macs}{cost.macs:,} MACs" if cost.macs else "")
        for phase, cost in index.phase_costs.items()
        if cost.flops or phase == "forward"
    ]


def about(index: Index, name: str, columns: Sequence[Column], rows: Sequence[Row], **fields: Any) -> Sheet:
    """A sheet on one model, with the title, totals, phases, gaps and assumptions that all of those carry."""
    fields["notes"] = [*fields.get("notes", ()), *phase_notes(index), *caveats(index.tables)]
    fields["facts"] = {"model": model_facts(index), **fields.get("facts", {})}
    return Sheet(name, model_title(index.tables), columns, rows, **fields)


def gap_text(gaps: Sequence[Gap]) -> str:
    """For gaps that have one cause."""
    first, more = gaps[0], f" and {len(gaps) - 1:,} more" * (len(gaps) > 1)
    return f"{without_calls(first.op)} ({first.type}){more}: {first.cause}. {first.remedy}"


def caveats(tables: Tables) -> list[str]:
    """The assumptions, then the gaps, with those of one cause taken together."""
    batches = [each for each in tables.assumptions if each.kind == "batch" and each.name]
    assumed = list(map(str, tables.assumptions))
    if len(batches) > 1:
        assumed = [f"the first dimension of {len(batches):,} inputs is taken as 1"]
        assumed += [str(each) for each in tables.assumptions if each not in batches]
    notes = [f"Assumed: {assumption}." for assumption in assumed[:_GAPS_LISTED]]
    if len(assumed) > _GAPS_LISTED:
        notes.append(f"{len(assumed) - _GAPS_LISTED:,} more assumptions are in the JSON form.")
    by_cause: dict[tuple[str, str], list[Gap]] = {}
    for gap in tables.gaps:
        by_cause.setdefault((gap.cause, gap.remedy), []).append(gap)
    if by_cause:
        notes.append(
            f"Incomplete: figures marked >= are lower bounds, with {counted(len(tables.gaps), 'op')} not counted."
        )
    notes += [f"Gap: {gap_text(gaps)}" for gaps in list(by_cause.values())[:_GAPS_LISTED]]
    if len(by_cause) > _GAPS_LISTED:
        notes.append(f"{len(by_cause) - _GAPS_LISTED:,} more causes are in the JSON form.")
    return notes
