"""A sheet as Markdown, and as an HTML table for a notebook or a page."""

from __future__ import annotations

from html import escape

from tfprof_logger.redaction import without_home
from tfprof_logger.views.sheet import Column, Row, Sheet
from .cells import NUMERIC, column_texts, footer_rows, shown_columns
from .formats import Style
from .safe_text import markdown_text, printable


def _grid(sheet: Sheet, style: Style) -> tuple[list[Column], list[tuple[Row, bool, list[str]]]]:
    """The columns that hold anything, and each row with whether it stands out and its texts."""
    rows, columns = [*sheet.rows, *footer_rows(sheet)], shown_columns(sheet)
    texts = {column: column_texts(rows, column, column is columns[0], exact_bytes=style.exact) for column in columns}
    columns = [column for column in columns if any(texts[column]) or not rows]
    return columns, [
        (row, row.marked or number >= len(sheet.rows), [texts[column][number] for column in columns])
        for number, row in enumerate(rows)
    ]


def _markdown_cell(text: str, strong: bool) -> str:
    indent, text = len(text) - len(text.lstrip()), markdown_text(text.strip())
    return "&nbsp;&nbsp;" * indent + (f"**{text}**" if strong and text else text)


def render_markdown(sheet: Sheet, style: Style) -> str:
    lines = []
    for part in (sheet, *sheet.appendices):
        columns, grid = _grid(part, style)
        table = [
            [markdown_text(column.title) for column in columns],
            ["---:" if column.kind in NUMERIC else ":---" for column in columns],
            *([_markdown_cell(text, strong) for text in texts] for _, strong, texts in grid),
        ]
        lines += [_markdown_cell(part.title, True), ""] if part.title else []
        lines += [*(f"| {' | '.join(cells)} |" for cells in table), ""]
    lines += [f"- {markdown_text(note)}" for note in sheet.notes]
    return "\n".join(lines).rstrip() + "\n"


def _html_cell(tag: str, column: Column, text: str, share: float = 0) -> str:
    look = f"text-align:{'right' if column.kind in NUMERIC else 'left'};padding:2px 8px;white-space:pre-wrap"
    if share:
        look += f";background:linear-gradient(to right,#4a90d966 {share:.1f}%,transparent {share:.1f}%)"
    return f'<{tag} style="{look}">{escape(text)}</{tag}>'


def render_html_table(sheet: Sheet, style: Style) -> str:
    """A fragment with no script. The two classes keep a notebook from typesetting dollar signs in names."""
    lines = ['<div class="tex2jax_ignore mathjax_ignore">']
    for part in (sheet, *sheet.appendices):
        columns, grid = _grid(part, style)
        lines.append(f'<table><caption style="text-align:left">{escape(printable(part.title))}</caption>')
        lines.append(f"<thead><tr>{''.join(_html_cell('th', c, c.title) for c in columns)}</tr></thead><tbody>")
        for row, strong, texts in grid:
            cells = (
                _html_cell("td", column, text, row.values.get(column.key) or 0 if column.kind == "share" else 0)
                for column, text in zip(columns, texts, strict=True)
            )
            look = "font-weight:bold;" * strong + "background:#f5c51844" * row.marked
            lines.append(f'<tr style="{look}">{"".join(cells)}</tr>')
        lines.append("</tbody></table>")
    lines += [f"<p>{escape(printable(note))}</p>" for note in sheet.notes]
    return without_home("\n".join([*lines, "</div>\n"]))
