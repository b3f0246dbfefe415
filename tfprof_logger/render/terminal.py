"""A sheet as a table for a terminal, a pipe or a text file."""

from __future__ import annotations

import io
import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rich import box
from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.style import Style as Ink
from rich.table import Table
from rich.text import Text

from tfprof_logger.views.sheet import ESSENTIAL, Column, Row, Sheet
from .cells import NUMERIC, column_texts, footer_rows, shown_columns
from .formats import Style
from .safe_text import printable

_GUTTER = 2
_PIPED_WIDTH = 132
_BAR = 10
_EIGHTHS = " ▏▎▍▌▋▊▉"
_LEAST_TEXT = 12
_BLOCK = re.compile(r".*\d/")  # A name up to its last numbered scope, such as "encoder/layer_3/".
_NUMBER = re.compile(r"\d")
_WRAPPED = ("prose", "tensors")
_TO_ASCII = str.maketrans("█▉▊▋▌▍▎▏─…", "#####   -~")
_RULES = box.Box("    \n    \n ── \n    \n    \n ── \n    \n    \n")
_MARKED, _BAR_INK = Ink(bold=True, color="yellow"), Ink(color="cyan")


@dataclass
class _Fitted:
    column: Column
    texts: list[str]  # One for each row, then each footer.
    width: int
    bar: int = 0

    @property
    def room(self) -> int:
        return self.width + (self.bar and self.bar + 1) + _GUTTER


def render(sheet: Sheet, style: Style) -> str:
    file = io.StringIO()
    for number, part in enumerate((sheet, *sheet.appendices)):
        width = style.width or _PIPED_WIDTH
        part = _grouped(part, width * 2 // 5) if style.width else part
        fitted = _fit(part, width - (3 if part.subtotal else 0), style)
        console = Console(
            file=file,
            width=max(width, sum(entry.room for entry in fitted) + 3),
            force_terminal=style.colour,
            force_jupyter=False,
            color_system="standard" if style.colour else None,
        )
        if part.title:
            console.print(Text("\n" * bool(number) + printable(part.title), "bold"), width=width)
        if part.rows or part.total:
            file.write(_table(part, fitted, console))
    for note in sheet.notes:
        console.print(Text(printable(note)), width=width, soft_wrap=not style.width)
    text = file.getvalue()
    if style.ascii_only:
        text = text.translate(_TO_ASCII).encode("ascii", "backslashreplace").decode()
    return "".join(line.rstrip() + "\n" for line in text.splitlines())


def _grouped(sheet: Sheet, room: int) -> Sheet:
    """Where long names come in runs, each run's block gets a line of its own, and the names go without it."""
    names = [str(row.values.get(sheet.columns[0].key)) for row in sheet.rows]
    if sheet.columns[0].kind != "path" or max(map(len, names), default=0) <= room:
        return sheet
    blocks = [match[0] if (match := _BLOCK.match(name)) else "" for name in names]
    crowded = {block for block, name in zip(blocks, names, strict=True) if len(name) > room}
    rows, current = [], ""
    for row, name, found in zip(sheet.rows, names, blocks, strict=True):
        block = name + "/" if name + "/" in crowded else found if found in crowded else ""
        if block and block != current:
            rows.append(Row({}, label=block))
        rows.append(row._replace(label="  " + (name[len(block) :] or "(its own ops)")) if block else row)
        current = block
    return sheet._replace(rows=rows) if len(rows) <= 1.5 * len(names) else sheet


def _fit(sheet: Sheet, width: int, style: Style) -> list[_Fitted]:
    """Gives up, in this order: minor columns and the bars' length, exact digits, major columns, whole names."""
    rows, columns = [*sheet.rows, *footer_rows(sheet)], shown_columns(sheet)

    def measured(column: Column, short: bool = False) -> _Fitted:
        texts = column_texts(rows, column, column is columns[0], short_counts=short, exact_bytes=style.exact)
        widest = max(len(text) if text.isascii() else cell_len(text) for text in (column.title, *texts))
        return _Fitted(column, texts, widest, _BAR * (column.kind == "share"))

    def excess() -> int:
        return sum(entry.room for entry in fitted) - _GUTTER - width

    def drop(above: int, slack: int = 0) -> None:
        while excess() > slack and (minor := [entry for entry in fitted if entry.column.priority > above]):
            fitted.remove(max(reversed(minor), key=lambda entry: entry.column.priority))

    fitted = [entry for entry in map(measured, columns) if any(entry.texts) or entry.column is columns[0]]
    prose = sum(entry.width - _usual(entry, width) for entry in fitted if entry.column.kind in _WRAPPED)
    for entry in fitted:
        if entry.column.enough and excess() > prose:
            entry.width = min(entry.width, entry.column.enough)
    drop(above=2, slack=prose)
    for entry in fitted:
        entry.bar = entry.bar and min(max(entry.bar - excess() + prose, _BAR // 2), _BAR)
    if style.width is None:  # Whoever pipes a table may search it, so its names and digits stay whole.
        elastic = [entry for entry in fitted if entry.column.kind in _WRAPPED]
    else:
        if excess() > prose and not style.exact:
            fitted = [measured(e.column, True) if e.column.kind in ("count", "change") else e for e in fitted]
        elastic = [entry for entry in fitted if entry.column.kind not in NUMERIC]
        drop(above=ESSENTIAL, slack=sum(entry.width - _usual(entry, width) for entry in elastic))
        elastic = [entry for entry in fitted if entry.column.kind not in NUMERIC]
    for floors in [[_usual(entry, width) for entry in elastic]] + [[_LEAST_TEXT] * len(elastic)] * bool(style.width):
        while excess() > 0 and max(spare := [e.width - f for e, f in zip(elastic, floors, strict=True)], default=0) > 0:
            elastic[spare.index(max(spare))].width -= max(min(excess(), max(spare)) // 2, 1)
    for entry in fitted:
        entry.bar = entry.bar and min(entry.bar + max(-excess(), 0), _BAR)
    return fitted


def _usual(entry: _Fitted, width: int) -> int:
    """The width that leaves most of a column's texts whole, within reason."""
    if entry.column.kind == "tensors":
        return min(
            max(len(word) for text in (entry.column.title, *entry.texts) for word in [*text.split(), ""]), width // 3
        )
    lengths = sorted(map(len, entry.texts)) or [0]
    usual = min(lengths[len(lengths) * 9 // 10], width * 2 // 5 if entry.column.priority == ESSENTIAL else width // 6)
    return min(max(usual, len(entry.column.title)), entry.width)


def _cut(text: str, width: int) -> str:
    """Names differ in their numbers and at their ends. Outer scopes go, up to a numbered one, then the middle."""
    if cell_len(text) <= width:
        return text
    name = text.lstrip(" +")
    lead = text[: len(text) - len(name)][-(width // 2) :]
    width -= len(lead)
    if len(name) > 8 * width:  # Its middle would never be shown, and dropping scopes one by one is quadratic.
        name = name[: 4 * width] + name[-4 * width :]
    parts = name.split("/")
    for start in range(1, len(parts) - 1):
        if cell_len(name) <= width or (start > 1 and _NUMBER.search(parts[start - 1])):
            break
        name = "/".join(["…", *parts[start:]])
    if cell_len(name) <= width:
        return lead + name
    head = (width - 1) * 3 // 5 if "/" in name else (width - 1) // 2
    return f"{lead}{set_cell_size(name, head)}…{set_cell_size(name[::-1], width - head - 1)[::-1]}"


def _bar(share: float | None, length: int) -> str:
    full, part = divmod(round(min(max(share or 0, 0), 100) * length * 8 / 100), 8)
    return "█" * full + _EIGHTHS[part].strip()


def _table(sheet: Sheet, fitted: Sequence[_Fitted], console: Console) -> str:
    """Rich takes ten seconds to lay out 100,000 rows again, so it draws the frame and the rows go in as they are."""
    footers, count = footer_rows(sheet), len(sheet.rows)
    table = Table(box=_RULES, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0), show_footer=bool(footers))
    if sheet.subtotal:
        marks = ["*" * row.marked for row in sheet.rows] + ["*"] + [""] * (len(footers) - 1)
        fitted = [_Fitted(Column("", ""), marks, 1), *fitted]
    for entry in fitted:
        header, *below = (Text(_cell(entry, text)[0]) for text in (entry.column.title, *entry.texts[count:]))
        table.add_column(header, Text("\n").join(below), width=entry.room - _GUTTER)
    with console.capture() as frame:
        console.print(table)
    lines = frame.get().splitlines()
    lines[2:2] = _body(sheet.rows, fitted, console.is_terminal)
    return "".join(line + "\n" for line in (lines if count else [*lines[:2], *lines[3:]]))


def _cell(entry: _Fitted, text: str) -> list[str]:
    """Its lines, each as wide as the column."""
    if entry.column.kind in NUMERIC:
        return [text.rjust(entry.width)]
    if len(text) <= entry.width and text.isascii():
        return [text.ljust(entry.width)]
    lines = textwrap.wrap(text, entry.width, break_on_hyphens=False) if entry.column.kind in _WRAPPED else [text]
    return [set_cell_size(_cut(line, entry.width), entry.width) for line in lines or [""]]


def _body(rows: Sequence[Row], fitted: Sequence[_Fitted], colour: bool) -> Iterator[str]:
    for number, row in enumerate(rows):
        cells = [_cell(entry, entry.texts[number]) for entry in fitted]
        for line in range(max(map(len, cells))):
            parts = []
            for entry, cell in zip(fitted, cells, strict=True):
                text = cell[line] if line < len(cell) else " " * entry.width
                text = _MARKED.render(text) if colour and row.marked else text
                if entry.bar:
                    bar = _bar(0 if line else row.values.get(entry.column.key), entry.bar)
                    text += f" {_BAR_INK.render(bar) if colour else bar}{' ' * (entry.bar - len(bar))}"
                parts.append(text)
            yield (" " * _GUTTER).join(parts)
