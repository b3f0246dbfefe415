"""Sheets that list the tables as they are: every op, and every gap and assumption."""

from tfprof_logger.tables.index import Index
from .figures import COLUMNS, GAPS, Figures
from .model_notes import about
from .options import ViewOptions
from .sheet import Column, Row, Sheet, percentage


def op_list_sheet(index: Index) -> Sheet:
    """A row for each of `Tables.ops`, in the same order."""
    tables, figures = index.tables, Figures(index.tables, ViewOptions())
    keys = ["runs", "output_bytes", "macs", "flops", *(["time_ns"] if tables.timings else [])]
    count, whole = len(tables.ops), tables.flops
    gaps = [(key, figures[GAPS[key]]) for key in keys if key in GAPS and any(figures[GAPS[key]])]
    rows = []
    for row, (op, name) in enumerate(zip(tables.ops, index.names.short, strict=True)):
        fields: dict[str, object] = {key: figures[key][row] for key in keys}
        fields.update(name=name, type=op.type, status=op.status)
        fields["shape"], fields["share"] = op.outputs[0].shape if op.outputs else None, percentage(op.flops, whole)
        rows.append(Row(fields, [key for key, counts in gaps if counts[row]]))
    columns = [
        Column("name", "Op", "path"),
        Column("type", "Type"),
        Column("status", "Status"),
        Column("shape", "Output", "shape"),
        *(COLUMNS[key] for key in keys),
        Column("share", "Share of FLOPs", "share"),
    ]
    total = Row({key: sum(figures[key][:count]) for key in keys[1:]}, [key for key, _ in gaps])
    return about(index, "ops", columns, rows, total=total)


def caveat_sheet(index: Index) -> Sheet:
    tables = index.tables
    rows = [
        Row({"name": gap.op, "kind": "gap", "type": gap.type, "detail": f"{gap.cause}. {gap.remedy}"})
        for gap in tables.gaps
    ]
    rows += [Row({"name": each.name, "kind": "assumption", "detail": each.message}) for each in tables.assumptions]
    columns = [Column("name", "At"), Column("kind", "Kind"), Column("type", "Type")]
    return about(index, "caveats", [*columns, Column("detail", "Detail", "prose")], rows)
