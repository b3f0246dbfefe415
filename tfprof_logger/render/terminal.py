"""A sheet as a table for a terminal, a pipe or a text file."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rich.cells import cell_len, set_cell_size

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
_BOLD, _BOLD_YELLOW, _CYAN = "1", "1;33", "36"  # ANSI codes.


@dataclass(eq=False)
class _Fitted:
    column: Column
    texts: list[str]  # One for each row, then each footer.
    width: int
    bar: int = 0  # The length of the bar beside a share.

    @property
    def room(self) -> int:
        return self.width + (self.bar + 1 if self.bar else 0) + _GUTTER


def render(sheet: Sheet, style: Style) -> str:
    width, lines = style.width or _PIPED_WIDTH, []
    for part in (sheet, *sheet.appendices):
        if part.title:
            lines += [] if part is sheet else [""]
            lines += [_inked(line, _BOLD, style) for line in _wrapped(printable(part.title), width)]
        if part.rows or part.total:
            lines += _table(_grouped(part, width * 2 // 5) if style.width else part, width, style)
    for note in map(printable, sheet.all_notes):
        lines += _wrapped(note, width) if style.width else [note]
    text = "\n".join([*lines, ""])
    if style.ascii_only:
        text = text.translate(_TO_ASCII).encode("ascii", "backslashreplace").decode()
    return "".join(line.rstrip() + "\n" for line in text.splitlines())


def _inked(text: str, code: str, style: Style) -> str:
    return f"\x1b[{code}m{text}\x1b[0m" if style.colour and text else text


def _wrapped(text: str, width: int) -> list[str]:
    if cell_len(text) <= width:
        return [text]
    from rich.console import Console  # Slow to import, and most texts fit.
    from rich.text import Text

    return [line.plain for line in Text(text).wrap(Console(), width)]


def _grouped(sheet: Sheet, room: int) -> Sheet:
    """Puts each run of long names under a row that holds the scope they share, and takes that scope off them."""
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
    """Sizes the columns. It gives up in turn: minor columns, bar length, exact digits, major columns, whole names."""
    rows, columns = [*sheet.rows, *footer_rows(sheet)], shown_columns(sheet)

    def measured(column: Column, short: bool = False) -> _Fitted:
        texts = column_texts(rows, column, column is columns[0], short_counts=short, exact_bytes=style.exact)
        widest = max(len(text) if text.isascii() else cell_len(text) for text in (column.title, *texts))
        return _Fitted(column, texts, widest, _BAR if column.kind == "share" else 0)

    def excess() -> int:
        return sum(entry.room for entry in fitted) - _GUTTER - width

    def drop(above: int, slack: int = 0) -> None:
        while excess() > slack and (minor := [entry for entry in fitted if entry.column.priority > above]):
            fitted.remove(max(reversed(minor), key=lambda entry: entry.column.priority))

    def squeeze(floors: dict[_Fitted, int]) -> None:
        while excess() > 0 and (spare := {e: e.width - least for e, least in floors.items() if e.width > least}):
            entry = max(spare, key=spare.__getitem__)
            entry.width -= max(min(excess(), spare[entry]) // 2, 1)

    fitted = [entry for entry in map(measured, columns) if any(entry.texts) or entry.column is columns[0]]
    prose = sum(entry.width - _usual(entry, width) for entry in fitted if entry.column.kind in _WRAPPED)
    for entry in fitted:
        if entry.column.enough and excess() > prose:
            entry.width = min(entry.width, entry.column.enough)
    drop(above=2, slack=prose)
    for entry in fitted:
        entry.bar = entry.bar and min(max(entry.bar - excess() + prose, _BAR // 2), _BAR)
    if style.width is None:  # Whoever pipes a table may search it, so its names and digits stay whole.
        squeeze({entry: _usual(entry, width) for entry in fitted if entry.column.kind in _WRAPPED})
    else:
        if excess() > prose and not style.exact:
            fitted = [measured(e.column, True) if e.column.kind in ("count", "change") else e for e in fitted]
        usual = {entry: _usual(entry, width) for entry in fitted if entry.column.kind not in NUMERIC}
        drop(above=ESSENTIAL, slack=sum(entry.width - least for entry, least in usual.items()))
        usual = {entry: least for entry, least in usual.items() if entry in fitted}
        squeeze(usual)
        squeeze(dict.fromkeys(usual, _LEAST_TEXT))
    for entry in fitted:
        entry.bar = entry.bar and min(entry.bar + max(-excess(), 0), _BAR)
    return fitted


def _usual(entry: _Fitted, width: int) -> int:
    """The width that leaves most of a column's texts whole, within reason. Of tensors, it leaves each word whole."""
    if entry.column.kind == "tensors":
        return min(max(map(len, " ".join([entry.column.title, *entry.texts]).split())), width // 3)
    lengths = sorted(map(len, entry.texts)) or [0]
    usual = min(lengths[len(lengths) * 9 // 10], width * 2 // 5 if entry.column.priority == ESSENTIAL else width // 6)
    return min(max(usual, len(entry.column.title)), entry.width)


def _cut(text: str, width: int) -> str:
    """Shortens a name, keeping its numbers and its end: outer scopes go, up to a numbered one, then the middle."""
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


def _table(sheet: Sheet, width: int, style: Style) -> Iterator[str]:
    """The lines of a table. Rich's own takes ten seconds to lay out 100,000 rows."""
    marks = _Fitted(Column("", ""), ["*" if row.marked else "" for row in sheet.rows] + ["*", ""], width=1)
    fitted = [marks, *_fit(sheet, width - marks.room, style)] if sheet.subtotal else _fit(sheet, width, style)

    def bold_line(texts: list[str]) -> str:
        cells = (_cell(e, text)[0] + " " * (e.room - e.width - _GUTTER) for e, text in zip(fitted, texts, strict=True))
        return f"{_inked(' ', _BOLD, style)} ".join(_inked(cell, _BOLD, style) for cell in cells)

    rule = "─" * (sum(entry.room for entry in fitted) - _GUTTER)
    yield from (bold_line([printable(entry.column.title) for entry in fitted]), rule)
    yield from _body(sheet.rows, fitted, style)
    if sheet.rows and footer_rows(sheet):
        yield rule
    for number, _ in enumerate(footer_rows(sheet), len(sheet.rows)):
        yield bold_line([entry.texts[number] for entry in fitted])


def _cell(entry: _Fitted, text: str) -> list[str]:
    """The lines of a cell, each as wide as its column."""
    if entry.column.kind in NUMERIC:
        return [text.rjust(entry.width)]
    if len(text) <= entry.width and text.isascii():
        return [text.ljust(entry.width)]
    lines = textwrap.wrap(text, entry.width, break_on_hyphens=False) if entry.column.kind in _WRAPPED else [text]
    return [set_cell_size(_cut(line, entry.width), entry.width) for line in lines or [""]]


def _body(rows: Sequence[Row], fitted: Sequence[_Fitted], style: Style) -> Iterator[str]:
    for number, row in enumerate(rows):
        cells = [_cell(entry, entry.texts[number]) for entry in fitted]
        for line in range(max(map(len, cells))):
            parts = []
            for entry, cell in zip(fitted, cells, strict=True):
                text = cell[line] if line < len(cell) else " " * entry.width
                text = _inked(text, _BOLD_YELLOW, style) if row.marked else text
                if entry.bar:
                    bar = _bar(0 if line else row.values.get(entry.column.key), entry.bar)
                    text += f" {_inked(bar, _CYAN, style)}{' ' * (entry.bar - len(bar))}"
                parts.append(text)
            yield (" " * _GUTTER).join(parts)
