"""`Report`, the rows that `report` returns."""

import json
import os
from collections.abc import Iterable
from typing import Any

from tfprof_logger.errors import ProfileError
from tfprof_logger.render.cells import plain
from tfprof_logger.render.formats import TABLE_FORMATS, Style, format_for, render
from tfprof_logger.storage.output_files import write_file
from .model_rows import ModelRow
from .report_sheet import report_sheet

REPORT_FORMATS = (*TABLE_FORMATS, "html")


def json_line(row: ModelRow) -> str:
    return json.dumps(plain(row))


class Report(list[ModelRow]):
    """A list of rows that prints as a table."""

    def __init__(self, rows: Iterable[ModelRow] = (), interrupted: bool = False) -> None:
        super().__init__(rows)
        self.interrupted = interrupted
        self.baseline_path: str | None = None

    @property
    def ok(self) -> bool:
        """Whether every model was counted in full and passed every budget."""
        return not self.interrupted and not any(row.error or row.gaps or row.over_budget for row in self)

    def render(self, format: str = "table", style: Style | None = None) -> str:
        """Text in table, json, jsonl, csv, markdown or html. A table with a set width gives no reason for a status."""
        format = format_for(format, None, REPORT_FORMATS)
        if format == "json":
            return "[" + ",".join(f"\n  {json_line(row)}" for row in self) + "\n]\n"
        if format == "jsonl":
            return "".join(json_line(row) + "\n" for row in self)
        sheet = report_sheet(self, for_people=format != "csv", brief=format == "table" and bool(style and style.width))
        if self.interrupted:
            sheet = sheet._replace(title=f"{sheet.title}, before the run was interrupted")
        elif format == "table" and len({row.path for row in self}) == 1:
            sheet = sheet._replace(title="")
        if format == "html":
            from .report_page import report_page

            return report_page(self, sheet)
        return str(render(sheet, format, style))

    def save(self, path: str | os.PathLike[str], format: str | None = None) -> None:
        """Writes the report in the format that the extension picks, unless there is a `reason_to_spare` that file."""
        if reason := self.reason_to_spare(path):
            raise ProfileError(f"{path} is left as it was, because {reason}. Name another file.")
        write_file(path, self.render(format_for(format, os.fspath(path), REPORT_FORMATS)))

    def reason_to_spare(self, path: str | os.PathLike[str]) -> str | None:
        """Why this report must not replace the file at a path, if there is one."""

        def is_it(other: str | None) -> bool:
            return bool(other and os.path.isfile(other := os.path.expanduser(other)) and os.path.samefile(path, other))

        if not os.path.isfile(path := os.path.expanduser(path)):
            return None
        reasons = {
            "the report was interrupted": self.interrupted,
            "no model was counted": all(row.error for row in self),
            "it is one of the models": any(map(is_it, {row.path for row in self})),
            "it is the baseline in use": is_it(self.baseline_path),
        }
        return next((reason for reason, holds in reasons.items() if holds), None)

    def to_pandas(self) -> Any:
        from tfprof_logger.render.data_formats import data_frame

        return data_frame(report_sheet(self, for_people=False))

    def __repr__(self) -> str:
        return self.render().rstrip()

    def _repr_html_(self) -> str:
        return str(render(report_sheet(self), "html"))
