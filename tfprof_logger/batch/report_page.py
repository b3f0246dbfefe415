"""A report as one HTML file: a chart that compares the models, then the table. It makes no network request."""

from collections import Counter
from collections.abc import Sequence
from html import escape
from typing import Any

import plotly.io

from tfprof_logger.redaction import without_home
from tfprof_logger.render.cells import short_count
from tfprof_logger.render.formats import render
from tfprof_logger.render.safe_text import PAGE_POLICY, printable
from tfprof_logger.views.sheet import Sheet
from .model_rows import METRICS, ModelRow
from .report_sheet import inputs_text

_MOST_BARS = 50
_LABEL_LENGTH = 48
_PAGE = """<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<title>Model costs</title><link rel="icon" href="data:,">
<style>
body {{font: 14px/1.4 system-ui, sans-serif; color: #222; max-width: 1400px; margin: 2em auto; padding: 0 1em}}
main {{overflow-x: auto}} caption {{font-weight: bold; padding: .6em 8px}} tr {{border-bottom: 1px solid #ddd}}
table {{border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums}}
</style></head><body><h1>Model costs</h1>
{chart}
<main>{table}</main></body></html>
"""


def report_page(rows: Sequence[ModelRow], sheet: Sheet) -> str:
    counted = sorted((row for row in rows if not row.error), key=lambda row: -(row.flops or 0))
    chart = ""
    if counted:
        settings = {"displayModeBar": False, "responsive": True}
        figure = _figure(counted[:_MOST_BARS])
        chart = plotly.io.to_html(figure, settings, full_html=False, validate=False, div_id="chart")
    if len(counted) > _MOST_BARS:
        chart += f"<p>The chart shows the {_MOST_BARS} rows with the most FLOPs. The table has all.</p>"
    return _PAGE.format(policy=PAGE_POLICY, chart=chart, table=render(sheet, "html"))


def _labels(rows: Sequence[ModelRow]) -> list[str]:
    """Each row's path, with whatever tells it from that model's other rows. It is escaped, as Plotly reads tags."""
    paths, signatures = Counter(row.path for row in rows), Counter((row.path, row.signature) for row in rows)
    labels = []
    for row in rows:
        parts = [without_home(row.path)]
        parts += [row.signature or ""] if signatures[row.path, row.signature] < paths[row.path] else []
        parts += [inputs_text(row, 1)] if signatures[row.path, row.signature] > 1 else []
        text = printable(" ".join(parts))
        labels.append(escape(text if len(text) <= _LABEL_LENGTH else "…" + text[1 - _LABEL_LENGTH :], quote=False))
    return labels


def _figure(rows: Sequence[ModelRow]) -> dict[str, Any]:
    places, labels = list(range(len(rows))), _labels(rows)
    layout: dict[str, Any] = {
        "height": 90 + 26 * len(rows),
        "margin": {"t": 50, "b": 10, "r": 10},
        "grid": {"rows": 1, "columns": len(METRICS), "pattern": "coupled"},
        "yaxis": {"tickvals": places, "ticktext": labels, "autorange": "reversed", "automargin": True},
        "showlegend": False,
    }
    traces = []
    for axis, (metric, title) in zip(("", "2", "3"), METRICS.items(), strict=True):
        counts, bounds = [getattr(row, metric) for row in rows], [not row.is_exact(metric) for row in rows]
        marked = list(zip(["&gt;=" if bound else "" for bound in bounds], counts, bounds, strict=True))
        span = [0, 1.25 * max(counts) or 1]
        layout[f"xaxis{axis}"] = {"title": {"text": title}, "side": "top", "showticklabels": False, "range": span}
        bars = {
            "x": list(map(float, counts)),
            "text": [mark + short_count(count, floor=bound) for mark, count, bound in marked],
            "hovertext": [f"{mark}{count:,} {title}" for mark, count, _ in marked],
            "marker": {"color": "#4a90d9", "pattern": {"shape": ["/" if bound else "" for bound in bounds]}},
        }
        look = {"type": "bar", "orientation": "h", "textposition": "outside", "hoverinfo": "text"}
        traces.append({"y": places, "xaxis": f"x{axis}", **bars, **look})
    return {"data": traces, "layout": layout}
