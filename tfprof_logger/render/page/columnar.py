"""A sheet as the page takes it: a list of values for each column, which is small and quick to parse."""

from collections.abc import Sequence
from typing import Any

from tfprof_logger.render.cells import NUMERIC, cell_text
from tfprof_logger.render.safe_text import printable
from tfprof_logger.views.sheet import DATA_ONLY, Column, Row, Sheet

_LARGEST_EXACT = 2**53


def for_script(number: float | None) -> float | str | None:
    """A number as it is, or as text if it is an integer so large that JavaScript would round it."""
    return str(number) if isinstance(number, int) and abs(number) > _LARGEST_EXACT else number


def columnar(sheet: Sheet) -> dict[str, object]:
    """A sheet's data for the scripts. Of its notes it has only its own: the model's are at the top of the page."""
    rows = sheet.rows
    columns = []
    for column in sheet.columns:
        values, hidden = _values(rows, column), column.priority >= DATA_ONLY
        if column is sheet.columns[0] or not rows or any(value not in (None, "") for value in values):
            described = {"key": column.key, "title": column.title, "kind": column.kind}
            columns.append({**described, "values": values, "hidden": hidden})
    fields: dict[str, object] = {
        "name": sheet.name,
        "title": printable(sheet.title),
        "columns": columns,
        "bounds": {number: list(row.bounds) for number, row in enumerate(rows) if row.bounds},
        "notes": list(map(printable, sheet.notes)),
        "appendices": [columnar(appendix) for appendix in sheet.appendices],
    }
    if sheet.total:
        totals = {column.key: _values([sheet.total], column)[0] for column in sheet.columns}
        fields["total"] = {"values": totals, "bounds": list(sheet.total.bounds)}
    if sheet.is_tree:
        fields["depths"] = [row.depth for row in rows]
        fields["labels"] = [printable((row.label or "").lstrip()) for row in rows]
    return fields


def _values(rows: Sequence[Row], column: Column) -> list[Any]:
    key = column.key
    values = [row.values.get(key) for row in rows]
    if column.kind in NUMERIC:
        is_large = max(map(abs, filter(None, values)), default=0) > _LARGEST_EXACT
        return list(map(for_script, values)) if is_large else values
    values = [tuple(value) if isinstance(value, list) else value for value in values]
    texts = {
        value: printable(value) if isinstance(value, str) else cell_text(Row({key: value}), column)
        for value in set(values) - {None}
    }
    return list(map(texts.get, values))
