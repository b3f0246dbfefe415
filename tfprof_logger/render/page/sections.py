"""The data of the page, as JSON. Each section is a view's sheet, made when it is first asked for."""

from __future__ import annotations

import json
import threading
from collections.abc import Callable
from functools import partial
from itertools import product
from typing import Any

from tfprof_logger.errors import ProfileError
from tfprof_logger.estimate.liveness import liveness
from tfprof_logger.gc_pause import collector_paused
from tfprof_logger.render.safe_text import printable
from tfprof_logger.tables.index import Index
from tfprof_logger.tables.rows import Tables
from tfprof_logger.tables.sharing import without_home_folders
from tfprof_logger.views.catalogue import sheet_of
from tfprof_logger.views.diff import diff_sheet
from tfprof_logger.views.op_list import caveat_sheet, op_list_sheet
from tfprof_logger.views.options import ViewOptions
from tfprof_logger.views.selectors import Document
from tfprof_logger.views.sheet import Sheet, caveats, phase_notes
from .columnar import columnar, for_script
from .headline import changed_totals, headline

_CURVE_POINTS = 2000


class Sections:
    def __init__(self, tables: Tables) -> None:
        self.tables = tables = without_home_folders(tables)
        self._index = Index(tables)
        self._texts: dict[str, str] = {}
        self._making = threading.Lock()
        # A log that came without its graph has no shapes, and so no parameters or memory.
        has_shapes, has_times = any(op.outputs for op in tables.ops), bool(tables.timings)
        tabs: list[tuple[str, str, Any, Callable[[], Any]]] = [
            ("layers", "Layers", True, self._layers),
            ("ops", "Ops", True, lambda: self._columnar(op_list_sheet(self._index)) | {"selects": "op"}),
            ("op", "Op types", has_shapes, partial(self._view, "op")),
            ("scope", "Scopes", True, partial(self._tree, "scope")),
            ("code", "Code", True, partial(self._tree, "code")),
            ("memory", "Memory", has_shapes, self._memory),
            ("time", "Time", has_times or tables.measurements or tables.peaks, self._time),
            ("advice", "Advice", has_shapes, partial(self._view, "advice")),
            (
                "caveats",
                "Gaps",
                tables.gaps or len(tables.assumptions) > 1,
                lambda: self._columnar(caveat_sheet(self._index)),
            ),
        ]
        self._tabs = [(key, title) for key, title, is_shown, _ in tabs if is_shown]
        self._makers = {"summary": self._summary, "elements": self._elements}
        self._makers |= {key: make for key, _, is_shown, make in tabs if is_shown}
        self._trees = [("scope", "Scope"), *[("code", "Code")] * bool(tables.stacks)]
        self._metrics = [("flops", "FLOPs")]
        self._metrics += [("params", "Params"), ("output_bytes", "Memory")] * has_shapes
        self._metrics += [("time_ns", "Time")] * has_times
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

    def _summary(self) -> dict[str, Any]:
        return headline(self._index) | {"tabs": self._tabs, "trees": self._trees, "metrics": self._metrics}

    def _columnar(self, sheet: Sheet) -> dict[str, Any]:
        return columnar(sheet, [*phase_notes(self._index), *caveats(self.tables)])

    def _view(self, name: str, **options: Any) -> dict[str, Any]:
        return self._columnar(sheet_of(self._index, name, ViewOptions(**options)))

    def _layers(self) -> dict[str, Any]:
        return self._view("layers") | {"selects": "layer"}

    def _tree(self, name: str, metric: str | None = None) -> dict[str, Any]:
        order = "execution" if name == "scope" else None
        fields = self._view(name, order_by=order, metric=metric, select=(metric,) if metric else None)
        return fields | {"root": "all"}

    def _memory(self) -> dict[str, Any]:
        """The curve skips constants and variables. A long one is thinned to the highest point of each stretch."""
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

    def _time(self) -> dict[str, Any]:
        peaks = self.tables.peaks
        roof = peaks and {"rate": peaks.flops_per_second / 1e9, "bandwidth": peaks.bytes_per_second / 1e9}
        return self._view("time") | {"roof": roof}

    def _elements(self) -> list[Any]:
        """The tree that selectors match. Each element has its parent, its op's row and its layer's name."""
        document, layout = Document(self._index), self._index.layout
        layers = {element: layout.name(path) for path, element in document.layers.items() if path}
        layers |= {element: layout.name(layout.ops[row]) for element, row in document.ops.items()}
        numbers = {element: number for number, element in enumerate(document.root.iter())}
        parents = {child: number for element, number in numbers.items() for child in element}
        return [
            (each.tag, each.attrib, parents.get(each), document.ops.get(each), printable(layers.get(each, "")))
            for each in numbers
        ]


def _json(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"), check_circular=False)
