"""A report as a sheet, for every format but JSON."""

from collections.abc import Sequence
from typing import Any

from tfprof_logger.tables.phases import has_backward_pass
from tfprof_logger.views.model_notes import caveat_notes, gap_text, is_open_batch
from tfprof_logger.views.sheet import DATA_ONLY, ESSENTIAL, Column, Row, Sheet, counted, shape_text
from .model_rows import METRICS, ModelRow

_INPUTS_SHOWN = 3
_MODELS_EXPLAINED = 5


def inputs_text(row: ModelRow, most: int | None = _INPUTS_SHOWN) -> str:
    texts = [f"{name} {shape_text(shape)}".strip() for name, shape in row.inputs.items()]
    return ", ".join(texts[:most]) + (", ..." if most and len(texts) > most else "")


def report_sheet(rows: Sequence[ModelRow], for_people: bool = True, brief: bool = False) -> Sheet:
    """The sheet of a report. For programs its columns never vary. `brief` leaves out the reason for each status."""
    paths, runs = {row.path for row in rows}, {(row.path, row.signature) for row in rows}
    is_named = any(signature not in (None, "serving_default") for _, signature in runs)
    forward = [Column("forward_flops", "Fwd FLOPs", "count", 1), Column("forward_macs", "Fwd MACs", "count", 1)]
    if_optional = 2 if is_named else DATA_ONLY
    columns = [
        Column("path", "Model"),
        # What tells one model's rows apart is never dropped for want of room.
        Column("signature", "Signature", priority=ESSENTIAL if len(runs) > len(paths) else if_optional),
        Column("inputs", "Inputs", priority=ESSENTIAL if len(rows) > len(runs) else 1),
        Column("flops", "FLOPs", "count"),
        Column("macs", "MACs", "count"),
        *(forward if for_people else ()),
        Column("params", "Params", "count"),
        Column("trainable_params", "Trainable", "count", priority=3),
        *(Column(f"{key}_change_percent", f"{title} change", "percent", priority=2) for key, title in METRICS.items()),
        *([Column("status", "Status")] if for_people else ()),
        *(Column(key, key, priority=DATA_ONLY) for key in ("complete", "macs_complete", "params_complete")),
        *(Column(key, key, priority=DATA_ONLY) for key in ("gaps", "assumptions", "over_budget", "error")),
        *(() if for_people else forward),  # Last, for scripts that count columns.
    ]
    return Sheet("report", _title(rows), columns, [_row(row, for_people, brief) for row in rows], notes=_notes(rows))


def _title(rows: Sequence[ModelRow]) -> str:
    counts = {
        "failed": {row.path for row in rows if row.error},
        "over budget": {row.path for row in rows if row.over_budget},
        "incomplete": {row.path for row in rows if row.gaps},
    }
    states = [f"{len(paths):,} {state}" for state, paths in counts.items() if paths]
    return ", ".join([counted(len({row.path for row in rows}), "model"), *states])


def _status(row: ModelRow, brief: bool) -> str:
    if row.error:  # The path is in the row's first column already.
        reason = "It" + row.error.removeprefix(row.path) if row.error.startswith(row.path + " ") else row.error
        return "Error" if brief else f"Error: {reason}"
    if row.over_budget:
        return "Over budget" if brief else f"Over budget: {'; '.join(row.over_budget)}"
    return "Incomplete" if row.gaps else ""


def _row(row: ModelRow, for_people: bool, brief: bool) -> Row:
    values: dict[str, Any] = row._asdict() | {
        "inputs": inputs_text(row, _INPUTS_SHOWN if for_people else None),
        "status": _status(row, brief),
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
    """The sentences under the table: all the caveats of a lone row, or else a few, with each model's first gap."""
    if len(rows) == 1:
        return caveat_notes(rows[0].assumptions, rows[0].gaps)
    assumed = [(row.path, assumption) for row in rows for assumption in row.assumptions]
    assumed.sort(key=lambda pair: pair[1].kind == "parameters")  # Most frozen graphs have one, so those come last.
    others = list(dict.fromkeys(f"Assumed in {path}: {each}." for path, each in assumed if not is_open_batch(each)))
    gaps = list({row.path: f"Gap in {row.path}: {gap_text(row.gaps[:1])}" for row in rows if row.gaps}.values())
    notes = others[:_MODELS_EXPLAINED]
    if any(is_open_batch(each) for _, each in assumed):
        notes.insert(0, "Assumed: an open first dimension is taken as 1.")
    if gaps:
        notes += ["Incomplete: figures marked >= are lower bounds.", *gaps[:_MODELS_EXPLAINED]]
    if max(len(others), len(gaps)) > _MODELS_EXPLAINED:
        notes.append("The JSON form has every gap and assumption.")
    return notes
