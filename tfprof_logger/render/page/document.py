"""The interactive page: one file, a frame in a notebook, or the script of the TensorBoard plugin."""

import json
from html import escape
from importlib.resources import files

from tfprof_logger.render.safe_text import PAGE_POLICY, printable
from tfprof_logger.tables.rows import Tables
from tfprof_logger.tables.source_lines import without_source
from .sections import Sections

_SCRIPTS = ("text.js", "table.js", "charts.js", "icicle.js", "profile.js")
_SHOWN_FIRST = ("summary", "scope-flops", "layers")  # The page is drawn before the browser reads the others.


def page(tables: Tables, *, source: bool = True) -> str:
    """The page as one document, which makes no request. Without `source` it holds no stacks and no folder names."""
    sections = Sections(tables if source else without_source(tables))
    # With no "<" in it, no text can end its element.
    texts = {name: sections.text(name).replace("<", "\\u003c") for name in sections.names}
    data = {key: f'<script type="application/json" id="section-{key}">{text}</script>' for key, text in texts.items()}
    first = [data.pop(name) for name in _SHOWN_FIRST]
    return "\n".join(
        [
            '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">',
            f'<meta http-equiv="Content-Security-Policy" content="{PAGE_POLICY}">',
            '<meta name="viewport" content="width=device-width, initial-scale=1"><link rel="icon" href="data:,">',
            f"<title>{escape(printable(sections.tables.name or 'graph'))}</title>",
            f"<style>{_asset('page.css')}</style></head><body>",
            *first,
            f"<script>{plotly_script()}</script>",
            f"<script>{{\n{_script('file.js')}}}</script>",
            *data.values(),
            "</body></html>\n",
        ]
    )


def inline_frame(tables: Tables, *, source: bool = True) -> str:
    """The page in a frame of its own, where its scripts and styles cannot touch the notebook's."""
    return (
        f'<iframe title="Profile" sandbox="allow-scripts allow-downloads" style="width:100%;height:900px;border:0" '
        f'srcdoc="{escape(page(tables, source=source))}"></iframe>'
    )


def board_script() -> str:
    return f"const STYLE = {json.dumps(_asset('page.css'))};\n{_script('board.js')}"


def plotly_script() -> str:
    return (files("plotly") / "package_data" / "plotly.min.js").read_text(encoding="utf-8")


def _script(host: str) -> str:
    return "\n".join(map(_asset, (*_SCRIPTS, host)))


def _asset(name: str) -> str:
    return (files(__package__) / "static" / name).read_text(encoding="utf-8")
