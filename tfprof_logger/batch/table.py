"""A report as a sheet, for every format but JSON."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tfprof_logger.tables.phases import has_backward_pass
from tfprof_logger.views.sheet import DATA_ONLY, ESSENTIAL, Column, Row, Sheet, caveats, counted, gap_text, shape_text
from .rows import METRICS, ModelRow

_INPUTS_SHOWN = 3
_MODELS_EXPLAINED = 5


def inputs_text(row: ModelRow, most: int | None = _INPUTS_SHOWN) -> str:
    texts = [f"{name} {shape_text(shape)}".strip() for name, shape in row.inputs.items()]
    return ", ".join(texts[:most]) + (", ..." if most and len(texts) > most else "")


def report_sheet(rows: Sequence[ModelRow], for_people: bool = True, brief: bool = False) -> Sheet:
    """For programs the columns are always the same. `brief` leaves out the reasons for each status."""
    paths, runs = {row.path for row in rows}, {(row.path, row.signature) for row in rows}
    is_named = any(signature not in (None, "serving_default") for _, signature in runs)
    forward = [Column("forward_flops", "Fwd FLOPs", "count", 1), Column("forward_macs", "Fwd MACs", "count", 1)]
    columns = [
        Column("path", "Model"),
        # What tells one model's rows apart is never dropped for want of room.
        Column(
            "signature", "Signature", priority=ESSENTIAL if len(runs) > len(paths) else 2 if is_named else DATA_ONLY
        ),
        Column("inputs", "Inputs", priority=ESSENTIAL if len(rows) > len(runs) else 1),
        Column("flops", "FLOPs", "count"),
        Column("macs", "MACs", "count"),
        *(forward if for_people else ()),
        Column("params", "Params", "count"),
        Column("trainable_params", "Trainable", "count", priority=3),
        *(Column(f"{key}_change_percent", f"{title} change", "percent", priority=2) for key, title in METRICS.items()),
        Column("status", "Status"),
        *(Column(key, key, priority=DATA_ONLY) for key in ("complete", "macs_complete", "params_complete")),
        *(Column(key, key, priority=DATA_ONLY) for key in ("gaps", "assumptions", "over_budget", "error")),
        *(() if for_people else forward),  # Last, for scripts that count columns.
    ]
    if not for_people:
        columns = [column for column in columns if column.key != "status"]
    return Sheet("report", _title(rows), columns, [_row(row, for_people, brief) for row in rows], notes=_notes(rows))


def _title(rows: Sequence[ModelRow]) -> str:
    counts = {
        "failed": {row.path for row in rows if row.error},
        "over budget": {row.path for row in rows if row.over_budget},
        "incomplete": {row.path for row in rows if row.gaps},
    }
    return counted(len({row.path for row in rows}), "model") + "".join(
        f", {len(paths):,} {state}" for state, paths in counts.items() if paths
    )


def _status(row: ModelRow) -> str:
    if row.error:
        return f"Error: {row.error.replace(row.path, 'It', 1) if row.error.startswith(row.path + ' ') else row.error}"
    if row.over_budget:
        return f"Over budget: {'; '.join(row.over_budget)}"
    return "Incomplete" if row.gaps else ""


def _row(row: ModelRow, for_people: bool, brief: bool) -> Row:
    values: dict[str, Any] = row._asdict() | {
        "inputs": inputs_text(row, _INPUTS_SHOWN if for_people else None),
        "status": _status(row).partition(":")[0] if brief else _status(row),
        "gaps": len(row.gaps),
        "assumptions": "; ".join(map(str, row.assumptions)),
        "over_budget": "; ".join(row.over_budget),
    }
    bounds = [] if row.error else [metric for metric in METRICS if not row.is_exact(metric)]
    for metric, before in (row.baseline or {}).items():
        if before and metric not in bounds:
            values[f"{metric}_change_percent"] = 100 * (values[metric] - before) / before
    if row.phases and (has_backward_pass(row.phases) or not for_people):
        values["forward_flops"], values["forward_macs"] = row.phases["forward"]
        bounds += [f"forward_{metric}" for metric in bounds if metric != "params" and for_people]
    return Row(values, [*bounds, "trainable_params"] if "params" in bounds else bounds)


def _notes(rows: Sequence[ModelRow]) -> list[str]:
    """For one row, all of its caveats. For many, the first gap of each model, since the JSON form has the rest."""
    if len(rows) == 1:
        return caveats(rows[0])  # type: ignore[arg-type]
    assumed = [assumption for row in rows for assumption in row.assumptions]
    notes = ["Assumed: an open first dimension is taken as 1."] * any(a.kind == "batch" and a.name for a in assumed)
    others = {
        f"Assumed in {row.path}: {assumption}.": None
        for is_minor in (False, True)  # Most frozen graphs have one on parameters, and only a few are shown.
        for row in rows
        for assumption in row.assumptions
        if (assumption.kind != "batch" or not assumption.name) and (assumption.kind == "parameters") == is_minor
    }
    gaps = {row.path: f"Gap in {row.path}: {gap_text(row.gaps[:1])}" for row in rows if row.gaps}
    notes += list(others)[:_MODELS_EXPLAINED]
    notes += ["Incomplete: figures marked >= are lower bounds."] * bool(gaps) + list(gaps.values())[:_MODELS_EXPLAINED]
    if max(len(others), len(gaps)) > _MODELS_EXPLAINED:
        notes.append("The JSON form has every gap and assumption.")
    return notes
