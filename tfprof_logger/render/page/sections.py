"""The data of the page, as JSON. Each section is a view's sheet, made when it is first asked for."""

from __future__ import annotations

import json
import threading
from collections.abc import Callable
from functools import partial
from itertools import product
from typing import NamedTuple

from tfprof_logger.errors import ProfileError
from tfprof_logger.estimate.liveness import liveness
from tfprof_logger.gc_pause import collector_paused
from tfprof_logger.render.safe_text import printable
from tfprof_logger.tables.index import Index
from tfprof_logger.tables.rows import Tables
from tfprof_logger.tables.source_lines import without_home_folders
from tfprof_logger.views.catalogue import sheet_of
from tfprof_logger.views.css_selectors import LayerTree
from tfprof_logger.views.diff import diff_sheet
from tfprof_logger.views.op_list import caveat_sheet, op_list_sheet
from tfprof_logger.views.options import ViewOptions
from .columnar import columnar, for_script
from .headline import changed_totals, headline

_CURVE_POINTS = 2000


class _Tab(NamedTuple):
    key: str
    title: str
    make: Callable[[], object]
    is_shown: bool = True


class Sections:
    def __init__(self, tables: Tables) -> None:
        self.tables = tables = without_home_folders(tables)
        self._index = Index(tables)
        self._texts: dict[str, str] = {}
        self._making = threading.Lock()
        # A log that came without its graph has no shapes, and so no parameters or memory.
        has_shapes, has_times = any(op.outputs for op in tables.ops), bool(tables.timings)
        has_caveats = tables.gaps or len(tables.assumptions) > 1
        tabs = [
            _Tab("layers", "Layers", lambda: self._view("layers") | {"selects": "layer"}),
            _Tab("ops", "Ops", lambda: columnar(op_list_sheet(self._index)) | {"selects": "op"}),
            _Tab("op", "Op types", partial(self._view, "op"), has_shapes),
            _Tab("scope", "Scopes", partial(self._tree, "scope")),
            _Tab("code", "Code", partial(self._tree, "code")),
            _Tab("memory", "Memory", self._memory, has_shapes),
            _Tab("time", "Time", self._time, bool(has_times or tables.measurements or tables.peaks)),
            _Tab("advice", "Advice", partial(self._view, "advice"), has_shapes),
            _Tab("caveats", "Gaps", lambda: columnar(caveat_sheet(self._index)), bool(has_caveats)),
        ]
        self._tabs = [(tab.key, tab.title) for tab in tabs if tab.is_shown]
        self._makers: dict[str, Callable[[], object]] = {"summary": self._summary, "elements": self._elements}
        self._makers |= {tab.key: tab.make for tab in tabs if tab.is_shown}
        self._trees = [("scope", "Scope"), ("code", "Code")] if tables.stacks else [("scope", "Scope")]
        self._metrics = [("flops", "FLOPs")]
        self._metrics += [("params", "Params"), ("output_bytes", "Memory")] if has_shapes else []
        self._metrics += [("time_ns", "Time")] if has_times else []
        # A tree of one figure leaves out the ops that have none of it, and so is smaller and folds better.
        for (tree, _), (metric, _) in product(self._trees, self._metrics):
            self._makers[f"{tree}-{metric}"] = partial(self._tree, tree, metric)
        self.names = list(self._makers)

    def text(self, name: str) -> str:
        if name not in self._makers:
            raise ProfileError(f"This profile has no section '{name}'.")
        with self._making, collector_paused():
            if name not in self._texts:
                self._texts[name] = _json(self._makers[name]())
        return self._texts[name]

    @collector_paused()
    def difference_from(self, old: Sections) -> str:
        sheet = diff_sheet(old._index, self._index, ViewOptions())
        return _json(columnar(sheet) | {"totals": changed_totals(sheet)})

    def _summary(self) -> dict[str, object]:
        return headline(self._index) | {"tabs": self._tabs, "trees": self._trees, "metrics": self._metrics}

    def _view(self, name: str) -> dict[str, object]:
        return columnar(sheet_of(self._index, name, ViewOptions()))

    def _tree(self, name: str, metric: str | None = None) -> dict[str, object]:
        order = "execution" if name == "scope" else None
        options = ViewOptions(order_by=order, metric=metric, select=(metric,) if metric else None)
        return columnar(sheet_of(self._index, name, options)) | {"root": "all"}

    def _memory(self) -> dict[str, object]:
        """The memory view, with a curve that skips constants and variables and keeps each stretch's highest point."""
        found, names = liveness(self.tables), self._index.names.short
        live = found.live_bytes
        working = [row for row, op in enumerate(self.tables.ops) if op.inputs or row == found.peak]
        stretch = len(working) // _CURVE_POINTS + 1
        places = range(0, len(working), stretch)
        rows = [max(working[at : at + stretch], key=live.__getitem__) for at in places]
        curve = {
            "places": list(places),
            "bytes": [for_script(live[row]) for row in rows],
            "ops": [printable(names[row]) for row in rows],
            "peak": working.index(found.peak) // stretch,
            "bound": not found.exact,
        }
        return self._view("memory") | {"curve": curve}

    def _time(self) -> dict[str, object]:
        peaks = self.tables.peaks
        roof = peaks and {"rate": peaks.flops_per_second / 1e9, "bandwidth": peaks.bytes_per_second / 1e9}
        return self._view("time") | {"roof": roof}

    def _elements(self) -> list[object]:
        """The tree that selectors match. Each element has its parent, its op's row and its layer's name."""
        tree, layout = LayerTree(self._index), self._index.layout
        layers = {element: layout.name(path) for path, element in tree.layers.items() if path}
        layers |= {element: layout.name(layout.ops[row]) for element, row in tree.ops.items()}
        numbers = {element: number for number, element in enumerate(tree.root.iter())}
        parents = {child: number for element, number in numbers.items() for child in element}
        return [
            (each.tag, each.attrib, parents.get(each), tree.ops.get(each), printable(layers.get(each, "")))
            for each in numbers
        ]


def _json(value: object) -> str:
    return json.dumps(value, separators=(",", ":"), check_circular=False)
