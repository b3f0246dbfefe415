"""A sheet: the typed columns and rows that every view yields and every writer takes."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from tfprof_logger.ir.program import EMPTY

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
