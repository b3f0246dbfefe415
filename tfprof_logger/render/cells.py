"""A sheet's values as people read them, and as machines do."""

from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from typing import Any

from tfprof_logger.ir.tensors import TensorInfo
from tfprof_logger.views.sheet import DATA_ONLY, Column, Row, Sheet, shape_text
from .safe_text import printable

NUMERIC = frozenset({"count", "change", "bytes", "number", "nanoseconds", "percent", "portion", "share"})


def _scaled(number: int, base: int, units: Sequence[str], floor: bool) -> str:
    """A number in the largest unit that it fills, with three digits or more. A lower bound needs `floor`."""
    power = 0
    while abs(number) >= base ** (power + 1):
        power += 1
        if power == len(units):
            return f"{Decimal(number):.2e}{units[0]}"
    if not power:
        return f"{number}{units[0]}"
    if not floor and base == 1000 and round(abs(number) / base**power) == base and power + 1 < len(units):
        power += 1
    value = number / base**power
    places = 2 if abs(value) < 10 else 1 if abs(value) < 100 else 0
    if floor:
        value = number * 10**places // base**power / 10**places
    return f"{value:.{places}f}{units[power]}"


def short_count(number: int, floor: bool = False) -> str:
    return _scaled(number, 1000, ("", "k", "M", "G", "T", "P", "E"), floor)


def short_bytes(number: int, floor: bool = False) -> str:
    return _scaled(number, 1024, (" B", " KiB", " MiB", " GiB", " TiB", " PiB"), floor)


def _tensors(tensors: Mapping[str, TensorInfo] | Sequence[TensorInfo]) -> str:
    if isinstance(tensors, Mapping):
        return ", ".join(f"{name} {shape_text(tensor.shape)}" for name, tensor in tensors.items())
    return ", ".join(f"{tensor.dtype}[{'' if tensor.shape == () else shape_text(tensor.shape)}]" for tensor in tensors)


def _portion(share: float) -> str:
    return "<0.1%" if 0 < share < 0.05 else f"{share:.1f}%"


_TEXTS: dict[str, Callable[[Any], str]] = {
    "count": "{:,}".format,
    "change": lambda number: f"{number:+,}" if number else "0",
    "bytes": "{:,} B".format,
    "number": "{:,.3f}".format,
    "percent": "{:+,.1f}%".format,
    "nanoseconds": lambda time: f"{time / 1e6:,.3f}",
    "portion": _portion,
    "share": _portion,
    "shape": shape_text,
    "tensors": _tensors,
}


def cell_text(row: Row, column: Column, short_counts: bool = False, exact_bytes: bool = False) -> str:
    """A value as people read it. It is safe for a terminal, and other formats escape it further."""
    value, kind, is_bound = row.values.get(column.key), column.kind, column.key in row.bounds
    if value is None:
        return ""
    if kind == "bytes" and not exact_bytes:
        text = short_bytes(value, is_bound)
    elif short_counts and kind in ("count", "change"):
        text = ("+" if kind == "change" and value > 0 else "") + short_count(value, is_bound)
    else:
        text = printable(_TEXTS.get(kind, _joined)(value))
    return ">=" + text if is_bound else text


def _joined(value: object) -> str:
    return ", ".join(map(str, value)) if isinstance(value, (list, tuple)) else str(value)


def shown_columns(sheet: Sheet) -> list[Column]:
    return [column for column in sheet.columns if column.priority < DATA_ONLY]


def footer_rows(sheet: Sheet) -> list[Row]:
    labelled = ((sheet.subtotal, "Selected"), (sheet.total, "Total"))
    return [row._replace(label=row.label or label) for row, label in labelled if row]


def column_texts(rows: Sequence[Row], column: Column, first: bool, **style: bool) -> list[str]:
    return [
        printable(row.label) if first and row.label is not None else cell_text(row, column, **style) for row in rows
    ]


def plain(value: Any) -> Any:
    """A value as JSON holds it: named tuples become dicts, and other sequences lists."""
    if value is None or isinstance(value, (int, str, float)):
        return value
    if hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    return [plain(item) for item in value]


def record(sheet: Sheet, row: Row) -> dict[str, Any]:
    """A row with exact values, as machine formats hold it."""
    fields = {column.key: plain(row.values.get(column.key)) for column in sheet.columns}
    fields["lower_bounds"] = [key for key in fields if key in row.bounds] if row.bounds else []
    if sheet.is_tree:
        fields["depth"] = row.depth
    if sheet.subtotal:
        fields["selected"] = row.marked
    return fields
