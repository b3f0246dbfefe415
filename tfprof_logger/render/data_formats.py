"""A sheet for other programs: JSON, JSON Lines, CSV and pandas. Integers stay exact."""

import csv
import io
import json
from typing import Any

from tfprof_logger.views.sheet import Row, Sheet
from .cells import plain, record
from .formats import Style
from .safe_text import spreadsheet_text


def as_dict(sheet: Sheet) -> dict[str, Any]:
    fields = {"view": sheet.name, **plain(sheet.facts), "rows": [record(sheet, row) for row in sheet.rows]}
    for key, row in (("subtotal", sheet.subtotal), ("total", sheet.total)):
        if row:
            kept = record(sheet._replace(is_tree=False, subtotal=None), row)
            fields[key] = {name: value for name, value in kept.items() if value is not None}
    for appendix in sheet.appendices:
        fields[appendix.name] = [record(appendix, row) for row in appendix.rows]
    return fields | {"notes": sheet.all_notes}


def render_json(sheet: Sheet, style: Style) -> str:
    """JSON with a line for each row. `json`'s own indenting is many times slower, and gives each dimension a line."""
    members = []
    for key, value in as_dict(sheet).items():
        is_list = isinstance(value, list) and value
        text = "[\n    " + ",\n    ".join(map(json.dumps, value)) + "\n  ]" if is_list else json.dumps(value)
        members.append(f"  {json.dumps(key)}: {text}")
    return "{\n" + ",\n".join(members) + "\n}\n"


def render_json_lines(sheet: Sheet, style: Style) -> str:
    return "".join(json.dumps(record(sheet, row)) + "\n" for row in sheet.rows)


def render_csv(sheet: Sheet, style: Style) -> str:
    """CSV of the rows without the footers, so that a column's sum is its total."""
    file = io.StringIO()
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(_keys(sheet))
    for row in sheet.rows:
        fields = record(sheet, row)
        fields["lower_bounds"] = " ".join(fields["lower_bounds"])
        writer.writerow(map(_csv_cell, fields.values()))
    return file.getvalue()


def _csv_cell(value: object) -> object:
    if isinstance(value, str):
        return spreadsheet_text(value)
    return json.dumps(value) if isinstance(value, (list, dict, bool)) else value


def _keys(sheet: Sheet) -> list[str]:
    return list(record(sheet, Row({})))


def data_frame(sheet: Sheet) -> Any:
    try:
        import pandas
    except ImportError:
        raise ImportError("to_pandas() needs pandas. Install it with `pip install pandas`.") from None
    shapes = [column.key for column in sheet.columns if column.kind == "shape"]
    records = [record(sheet, row) | {key: row.values.get(key) for key in shapes} for row in sheet.rows]
    frame = pandas.DataFrame(records, columns=_keys(sheet))
    for key in (column.key for column in sheet.columns if column.kind in ("count", "change", "bytes")):
        if frame[key].dtype.kind == "f":  # Beside a blank, pandas makes floats of integers.
            frame[key] = pandas.Series([fields[key] for fields in records], dtype=object).convert_dtypes()
    return frame
