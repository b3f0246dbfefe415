"""A sheet: the typed columns and rows that every view yields and every writer takes."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from tfprof_logger.ir.caveats import Assumption, Gap
from tfprof_logger.ir.program import EMPTY
from tfprof_logger.tables.op_names import without_calls
from tfprof_logger.tables.phases import has_backward_pass
from tfprof_logger.tables.rows import Tables

if TYPE_CHECKING:
    from tfprof_logger.tables.index import Index

ColumnKind = Literal[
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
    kind: ColumnKind = "text"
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
    notes: Sequence[str] = ()  # Sentences about this view.
    facts: Mapping[str, object] = EMPTY  # Further fields of the JSON form.
    appendices: Sequence[Sheet] = ()
    is_tree: bool = False  # Whether rows have depth. Their values then include their descendants'.
    metric: str | None = None  # The additive column that a call graph export shows.
    free_rows: int = 0  # How many rows are left out because they cost nothing.
    model_notes: Sequence[str] = ()  # The phases and caveats, which are the same in every view of a model.

    @property
    def all_notes(self) -> list[str]:
        """The sentences under the table."""
        hint = f"This leaves out {counted(self.free_rows, 'row')} with no cost. --all_rows shows all."
        return [*self.notes, *([hint] if self.free_rows else []), *self.model_notes]


def percentage(part: float, whole: float) -> float:
    return 100 * part / whole if whole else 0.0


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def count_text(number: int, is_exact: bool) -> str:
    return f"{'' if is_exact else '>='}{number:,}"


def shape_text(shape: Sequence[int | None] | None) -> str:
    if shape is None:
        return "?"
    return "x".join("?" if size is None else str(size) for size in shape) or "scalar"


def model_title(tables: Tables) -> str:
    inputs = [f"{key} {shape_text(tensor.shape)}" for key, tensor in tables.inputs.items()]
    listed = ", ".join(inputs if len(inputs) <= _INPUTS_LISTED else [*inputs[:_INPUTS_LISTED], "..."])
    return (tables.name or "graph") + (f" ({listed})" if listed else "")


def model_facts(index: Index) -> dict[str, object]:
    totals = ("flops", "macs", "params", "trainable_params", "complete", "macs_complete", "params_complete")
    facts = {key: getattr(index.tables, key) for key in ("name", "signature", "inputs", *totals, "gaps", "assumptions")}
    return facts | {"phases": index.phase_costs}


def _phase_notes(index: Index) -> list[str]:
    """A line for each phase, if there is a backward pass."""
    if not has_backward_pass(index.phase_costs):
        return []
    notes = []
    for phase, cost in index.phase_costs.items():
        if cost.flops or phase == "forward":
            macs = f", {count_text(cost.macs, index.tables.macs_complete)} MACs" if cost.macs else ""
            notes.append(f"{phase.capitalize()}: {count_text(cost.flops, index.tables.complete)} FLOPs{macs}")
    return notes


def about(index: Index, name: str, columns: Sequence[Column], rows: Sequence[Row], **fields: Any) -> Sheet:
    """A sheet on one model, with the title, totals, phases, gaps and assumptions that all of those carry."""
    notes = [*_phase_notes(index), *caveat_notes(index.tables.assumptions, index.tables.gaps)]
    fields["facts"] = {"model": model_facts(index), **fields.get("facts", {})}
    return Sheet(name, model_title(index.tables), columns, rows, model_notes=notes, **fields)


def gap_text(gaps: Sequence[Gap]) -> str:
    """One sentence for gaps that share a cause, which names the first of them."""
    first, more = gaps[0], f" and {len(gaps) - 1:,} more" if len(gaps) > 1 else ""
    return f"{without_calls(first.op)} ({first.type}){more}: {first.cause}. {first.remedy}"


def is_open_batch(assumption: Assumption) -> bool:
    """Whether the assumption is that an input's open first dimension is 1."""
    return assumption.kind == "batch" and bool(assumption.name)


def caveat_notes(
    assumptions: Sequence[Assumption], gaps: Sequence[Gap], bound: str = ">=", rest: str = "the JSON form"
) -> list[str]:
    """The first few assumptions and causes of gaps. `bound` marks a lower bound, and `rest` is where the others are."""
    assumed = list(map(str, assumptions))
    if (batches := sum(map(is_open_batch, assumptions))) > 1:
        assumed = [f"the first dimension of {batches:,} inputs is taken as 1"]
        assumed += [str(each) for each in assumptions if not is_open_batch(each)]
    notes = [f"Assumed: {assumption}." for assumption in assumed[:_GAPS_LISTED]]
    if len(assumed) > _GAPS_LISTED:
        notes.append(f"{len(assumed) - _GAPS_LISTED:,} more assumptions are in {rest}.")
    by_cause: dict[tuple[str, str], list[Gap]] = {}
    for gap in gaps:
        by_cause.setdefault((gap.cause, gap.remedy), []).append(gap)
    if gaps:
        uncounted = counted(len(gaps), "op")
        notes.append(f"Incomplete: figures marked {bound} are lower bounds, with {uncounted} not counted.")
    notes += [f"Gap: {gap_text(alike)}" for alike in list(by_cause.values())[:_GAPS_LISTED]]
    if len(by_cause) > _GAPS_LISTED:
        notes.append(f"{len(by_cause) - _GAPS_LISTED:,} more causes are in {rest}.")
    return notes
