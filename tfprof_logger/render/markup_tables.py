"""A sheet as Markdown, and as an HTML table for a notebook or a page."""

from html import escape

from tfprof_logger.redaction import without_home
from tfprof_logger.views.sheet import Column, Row, Sheet
from .cells import NUMERIC, column_texts, footer_rows, shown_columns
from .formats import Style
from .safe_text import markdown_text, printable

_FOOTER, _MARKED = "font-weight:bold;", "font-weight:bold;background:#f5c51844"


def _grid(sheet: Sheet, style: Style) -> tuple[list[Column], list[tuple[Row, list[str]]]]:
    """The columns that hold anything, and each row and footer with its texts."""
    rows, columns = [*sheet.rows, *footer_rows(sheet)], shown_columns(sheet)
    texts = {column: column_texts(rows, column, column is columns[0], exact_bytes=style.exact) for column in columns}
    columns = [column for column in columns if any(texts[column]) or not rows]
    return columns, [(row, [texts[column][number] for column in columns]) for number, row in enumerate(rows)]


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
        ]
        for number, (row, texts) in enumerate(grid):
            table.append([_markdown_cell(text, row.marked or number >= len(part.rows)) for text in texts])
        lines += [_markdown_cell(part.title, True), ""] if part.title else []
        lines += [*(f"| {' | '.join(cells)} |" for cells in table), ""]
    lines += [f"- {markdown_text(note)}" for note in sheet.all_notes]
    return "\n".join(lines).rstrip() + "\n"


def _html_cell(tag: str, column: Column, text: str, row: Row | None = None) -> str:
    look = f"text-align:{'right' if column.kind in NUMERIC else 'left'};padding:2px 8px;white-space:pre-wrap"
    if row and column.kind == "share" and (share := row.values.get(column.key)):
        look += f";background:linear-gradient(to right,#4a90d966 {share:.1f}%,transparent {share:.1f}%)"
    return f'<{tag} style="{look}">{escape(text)}</{tag}>'


def render_html_table(sheet: Sheet, style: Style) -> str:
    """An HTML fragment with no script. Its two classes keep a notebook from typesetting dollar signs in names."""
    lines = ['<div class="tex2jax_ignore mathjax_ignore">']
    for part in (sheet, *sheet.appendices):
        columns, grid = _grid(part, style)
        lines.append(f'<table><caption style="text-align:left">{escape(printable(part.title))}</caption>')
        lines.append(f"<thead><tr>{''.join(_html_cell('th', c, c.title) for c in columns)}</tr></thead><tbody>")
        for number, (row, texts) in enumerate(grid):
            cells = (_html_cell("td", column, text, row) for column, text in zip(columns, texts, strict=True))
            look = _MARKED if row.marked else _FOOTER if number >= len(part.rows) else ""
            lines.append(f'<tr style="{look}">{"".join(cells)}</tr>')
        lines.append("</tbody></table>")
    lines += [f"<p>{escape(printable(note))}</p>" for note in sheet.all_notes]
    return without_home("\n".join([*lines, "</div>\n"]))
