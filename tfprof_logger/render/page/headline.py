"""The top of the page: a model's inputs, totals, gaps and assumptions."""

from tfprof_logger.estimate.liveness import liveness
from tfprof_logger.render.safe_text import printable
from tfprof_logger.tables.index import Index
from tfprof_logger.tables.phases import has_backward_pass
from tfprof_logger.tables.timings import chosen_variant, statistic_named
from tfprof_logger.views.figures import COLUMNS, Figures
from tfprof_logger.views.model_notes import caveat_notes
from tfprof_logger.views.options import ViewOptions
from tfprof_logger.views.sheet import ColumnKind, Sheet, percentage, shape_text
from .columnar import for_script

_INPUTS_SHOWN = 8
Card = dict[str, object]


def _card(key: str, title: str, value: float, kind: ColumnKind = "count", exact: bool = True, detail: str = "") -> Card:
    """One total, as the page shows it. A lower bound of 0 says nothing, so it shows as unknown."""
    shown = for_script(value) if value or exact else None
    return {"key": key, "title": title, "value": shown, "kind": kind, "bound": not exact, "detail": detail}


def _work_card(index: Index, key: str, title: str, exact: bool) -> Card:
    forward = f"{'' if exact else '≥'}{getattr(index.phase_costs['forward'], key):,} forward"
    detail = forward if has_backward_pass(index.phase_costs) else ""
    return _card(key, title, getattr(index.tables, key), exact=exact, detail=detail)


def headline(index: Index) -> dict[str, object]:
    tables, memory = index.tables, liveness(index.tables)
    trainable = f"{tables.trainable_params:,} trainable" if tables.trainable_params != tables.params else ""
    peak, is_sized = max(memory.live_bytes, default=0), memory.exact and bool(memory.buffers)
    totals = [
        _work_card(index, "flops", "FLOPs", tables.complete),
        _work_card(index, "macs", "MACs", tables.macs_complete),
        _card("params", "Parameters", tables.params, exact=tables.params_complete, detail=trainable),
        _card("memory", "Peak activations", peak, "bytes", is_sized, "an estimate"),
    ]
    if tables.timings:
        time = sum(Figures(tables, ViewOptions())["time_ns"])
        totals.append(_card("time", "Time in ops", time, "nanoseconds", detail="traced"))
    for measurement in tables.measurements:
        if measurement.variant == chosen_variant(tables) and (runs := measurement.latencies_ns):
            latency, detail = statistic_named(tables.statistic)(runs), f"{tables.statistic} of {len(runs):,}, untraced"
            totals.append(_card("latency", "Latency", latency, "nanoseconds", detail=detail))
    inputs = [f"{name} {tensor.dtype} {shape_text(tensor.shape)}" for name, tensor in tables.inputs.items()]
    if len(inputs) > _INPUTS_SHOWN + 1:
        inputs[_INPUTS_SHOWN:] = [f"{len(inputs) - _INPUTS_SHOWN:,} more inputs"]
    if tables.signature:
        inputs.insert(0, f"signature {tables.signature}")
    return {
        "name": printable(tables.name or "graph"),
        "inputs": list(map(printable, inputs)),
        "totals": totals,
        "complete": not tables.gaps,
        "caveats": list(map(printable, caveat_notes(tables.assumptions, tables.gaps, "≥", "the Gaps tab"))),
    }


def changed_totals(diff: Sheet) -> list[Card]:
    assert diff.total
    cards, values = [], diff.total.values
    for key in ("flops", "macs", "params"):
        change, old = values[f"{key}_change"], values[f"old_{key}"]
        details = [f"{percentage(change, old):+,.1f}%"] if change and old else []
        details += ["between lower bounds"] if {f"old_{key}", f"new_{key}"} & set(diff.total.bounds) else []
        title = f"Change in {COLUMNS[key].title}"
        cards.append(_card(f"{key}_change", title, change, "change", detail=", ".join(details)))
    return cards
