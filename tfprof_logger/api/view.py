"""`View`, which users hold: a sheet that prints, displays in a notebook and exports itself."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

from tfprof_logger.errors import ProfileError
from tfprof_logger.render.formats import SHEET_FORMATS, Style, format_for, render, style_for
from tfprof_logger.storage.output_files import write_file
from tfprof_logger.views.options import ViewOptions
from tfprof_logger.views.sheet import Sheet

_NOTEBOOK_ROWS = 2000


class View:
    """A table of a profile's costs. Its rows are dicts of exact values, as in the JSON form."""

    def __init__(
        self, make: Callable[[ViewOptions, str | None], Sheet], options: ViewOptions, selector: str | None = None
    ) -> None:
        self._make, self._options = make, options  # `make` gives the sheet for other options, or for a selector.
        self.sheet = make(options, selector)

    def css(self, selector: str) -> View:
        """The same view, with the rows that a CSS selector matches highlighted, and their `subtotal`."""
        return View(self._make, self._options, selector)

    @cached_property
    def _fields(self) -> dict[str, Any]:
        return self.to_dict()

    @property
    def rows(self) -> list[dict[str, Any]]:
        return list(self._fields["rows"])

    @property
    def total(self) -> dict[str, Any] | None:
        return self._fields.get("total")

    @property
    def subtotal(self) -> dict[str, Any] | None:
        return self._fields.get("subtotal")

    @property
    def notes(self) -> list[str]:
        return self.sheet.all_notes

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.sheet.rows)

    def to_dict(self) -> dict[str, Any]:
        from tfprof_logger.render.data_formats import as_dict

        return as_dict(self.sheet)

    def to_pandas(self) -> Any:
        from tfprof_logger.render.data_formats import data_frame

        return data_frame(self.sheet)

    def render(self, format: str = "table", width: int | None = None, exact: bool = False) -> str | bytes:
        """Text in table, json, jsonl, csv, markdown or html; bytes in pstats or pprof."""
        name = format_for(format, None, SHEET_FORMATS)
        return render(self.sheet_for(name), name, Style(width, exact=exact))

    def sheet_for(self, format: str) -> Sheet:
        """The sheet to write in a format. A call graph is left unfolded, because its viewer needs every frame."""
        unfolded = format in ("pstats", "pprof") and self.sheet.is_tree
        return self._make(self._options._replace(fold=False), None) if unfolded else self.sheet

    def save(self, path: str | os.PathLike[str], format: str | None = None) -> None:
        """Writes the view to a file, in the named format or else in the one that the extension picks."""
        write_file(path, self.render(format_for(format, os.fspath(path), SHEET_FORMATS)))

    def __repr__(self) -> str:
        return str(render(self.sheet, "table", style_for(sys.stdout)._replace(colour=False))).rstrip("\n")

    def _repr_html_(self) -> str:
        sheet = self.sheet
        if (more := len(sheet.rows) - _NOTEBOOK_ROWS) > 0:
            note = f"{more:,} more rows are not displayed. to_pandas() has them all."
            sheet = sheet._replace(rows=sheet.rows[:_NOTEBOOK_ROWS], notes=[note, *sheet.notes])
        return str(render(sheet, "html"))


class Diff(View):
    """The change from one profile to another. Its rows are the layers whose cost differs, largest change first."""

    def __init__(self, sheet: Sheet) -> None:
        super().__init__(lambda options, selector: sheet, ViewOptions())
        assert sheet.total
        self.flops: int = sheet.total.values["flops_change"]
        self.macs: int = sheet.total.values["macs_change"]
        self.params: int = sheet.total.values["params_change"]
        self.complete = not sheet.total.bounds
        self.added, self.removed, self.changed = (
            [str(row.values["name"]) for row in sheet.rows if row.values["status"] == status]
            for status in ("added", "removed", "changed")
        )

    def css(self, selector: str) -> View:
        raise ProfileError("A selector picks the layers of one model. Use it on a view of either profile.")


class Page:
    """HTML that a notebook displays when it is a cell's result."""

    def __init__(self, html: str) -> None:
        self._html = html

    def _repr_html_(self) -> str:
        return self._html

    def __repr__(self) -> str:
        return "<A page that a notebook displays. Elsewhere, write it to a file with Profile.to_html(path).>"
