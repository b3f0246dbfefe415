"""The time view: what each layer took, beside what it computed and moved."""

from collections.abc import Collection
from typing import Any

from tfprof_logger.errors import ProfileError
from tfprof_logger.estimate.roofline import Traffic, layer_traffic, least_ns
from tfprof_logger.tables.index import Index
from tfprof_logger.tables.rows import Peaks, Tables, Timing
from tfprof_logger.tables.timings import chosen_timings, chosen_variant, statistic_named, variant_names
from tfprof_logger.views.breakdown import ROOT, Breakdown
from tfprof_logger.views.model_notes import about
from tfprof_logger.views.options import ViewOptions
from tfprof_logger.views.sheet import DATA_ONLY, Column, Row, Sheet, percentage
from tfprof_logger.views.trees import Selected, filter_notes
from .by_variant import variants_sheet
from .layer_steps import LayerSteps, layer_grouping, spread_ms, step_spans

_COLUMNS = (
    Column("name", "Layer"),
    Column("time_ms", "Time ms", "number"),
    Column("spread_ms", "Spread", "number", 3),
    Column("share", "Share", "share", 1),
    Column("forward_ms", "Forward", "number", 1),
    Column("backward_ms", "Backward", "number", 1),
    Column("update_ms", "Update", "number", 1),
    Column("flops", "FLOPs", "count", 4),
    Column("gflops_per_second", "GFLOP/s", "number", 1),
    Column("bytes", "Moved", "bytes", 2),
    Column("intensity", "FLOPs/B", "number", 2),
    Column("least_ms", "Least ms", "number", DATA_ONLY),
    Column("of_roof", "Roof %", "count", 3),
    Column("bound", "Bound by", "text", DATA_ONLY),
    Column("requested_bytes", "Allocated", "bytes", 2),
    Column("fused_into", "Fused into", "text", 5),
)
_MOST_OF_THE_STEP = 0.85
_Facts = dict[str, Any]  # The JSON form's "timing".
_WITHOUT_TIMES = tuple(
    column._replace(priority=0)
    for column in _COLUMNS
    if column.key in ("name", "flops", "bytes", "intensity", "least_ms", "bound")
)


class _RowMaker:
    """Makes the row of a layer, or of several."""

    def __init__(self, index: Index, options: ViewOptions, selected: Selected, peaks: Peaks | None) -> None:
        tables, self.grouping, self._peaks = index.tables, layer_grouping(index, options.max_depth), peaks
        self.timings = chosen_timings(tables, options.step, options.variant)
        keys = ["flops", "time_ns", "requested_bytes"] if self.timings else ["flops"]
        order = options.order_by or ("time_ns" if self.timings else "execution")
        options = options._replace(order_by=order, metric="time_ns" if self.timings else "flops")
        self._traffic = layer_traffic(tables, self.grouping.homes)
        moving = [node for node, traffic in self._traffic.items() if traffic.bytes or not traffic.complete]
        self.breakdown = Breakdown(tables, self.grouping, options, keys, selected, always=moving)
        self.steps = LayerSteps(index, self.grouping, self.timings, options.statistic or tables.statistic)

    def row(self, nodes: Collection[int], name: str, marked: bool = False) -> Row:
        own, peaks = self.breakdown.own, self._peaks
        parts = [(own("flops")[node], self._traffic.get(node, Traffic())) for node in nodes]
        flops, moved = sum(flops for flops, _ in parts), sum(traffic.bytes for _, traffic in parts)
        values: dict[str, object] = {"name": name, "flops": flops, "bytes": moved}
        bounds = {"least_ms"}
        if any(own("gaps")[node] for node in nodes):
            bounds |= {"flops", "gflops_per_second", "intensity", "of_roof"}
        if not all(traffic.complete for _, traffic in parts):
            bounds |= {"bytes", "of_roof"}
        elif moved:
            values["intensity"] = flops / moved
        least = sum(least_ns(flops, traffic.bytes, peaks) for flops, traffic in parts) if peaks else 0
        if peaks and least:
            values["least_ms"] = least / 1e6
            values["bound"] = "memory" if least_ns(0, moved, peaks) > least_ns(flops, 0, peaks) else "compute"
        if any(node in self.steps.by_step for node in nodes):
            values |= self._measured(nodes, flops, least)
        return Row(values, [key for key in sorted(bounds) if key in values], marked=marked)

    def _measured(self, nodes: Collection[int], flops: int, least: float) -> dict[str, object]:
        own = self.breakdown.own
        time, requested = (sum(own(key)[node] for node in nodes) for key in ("time_ns", "requested_bytes"))
        fused_into = self.steps.fused_into.get(*nodes) if len(nodes) == 1 else None
        values: dict[str, object] = {
            "time_ms": time / 1e6,
            "spread_ms": self.steps.spread_ms(nodes),
            "share": percentage(time, self.breakdown.whole("time_ns")[ROOT]),
            "gflops_per_second": flops / time if flops and time else None,
            "of_roof": round(percentage(least, time)) if least and time and not fused_into else None,
            "requested_bytes": requested,
            "fused_into": fused_into,
        }
        if self.steps.by_phase["backward"]:
            later = {phase: sum(times[node] for node in nodes) for phase, times in self.steps.by_phase.items()}
            values["forward_ms"] = (time - sum(later.values())) / 1e6
            values |= {f"{phase}_ms": part / 1e6 for phase, part in later.items() if self.steps.by_phase[phase]}
        return values


def time_sheet(index: Index, options: ViewOptions, selected: Selected = None) -> Sheet:
    """Each layer's time, slowest first. With peaks and no run, the rows hold lower bounds."""
    tables, peaks = index.tables, index.tables.peaks
    is_run = bool(tables.timings or tables.measurements)
    if not is_run and not peaks:
        raise ProfileError(
            "The profile has no times. Run the model with `measure`, pass run_meta, "
            "or give the machine's peaks (peaks=, --peaks GFLOPS,GBPS) for a lower bound."
        )
    maker = _RowMaker(index, options, selected, peaks)
    names, entries = maker.grouping.names, maker.breakdown.entries()
    rows = [maker.row(entry.nodes, names[entry.nodes[0]], entry.marked) for entry in entries]
    total = maker.row(range(len(names)), "Total")
    marked = {maker.grouping.homes[item] for item in selected or ()}
    variant, statistic = chosen_variant(tables, options.variant), options.statistic or tables.statistic
    facts = _facts(tables, maker.timings, variant, statistic, total.values.get("time_ms")) if is_run else None
    notes = [*(_run_notes(facts) if facts else ()), *(_roof_notes(peaks, total, bool(maker.timings)) if peaks else ())]
    notes += [f"{each.variant}: {each.note}" for each in tables.measurements if each.note and each.variant != variant]
    is_narrowed = not rows or options.account_type_regexes or options.account_displayed_op_only
    return about(
        index,
        "time",
        _COLUMNS if maker.timings else _WITHOUT_TIMES,
        rows,
        total=total,
        subtotal=None if selected is None else maker.row(marked, "Selected"),
        notes=[*notes, *(filter_notes(maker.breakdown, options, rows) if is_narrowed else ())],
        facts={"timing": facts, "peaks": peaks},
        appendices=[variants_sheet(index, options, selected)] if len(variant_names(tables)) > 1 else (),
        free_rows=len(maker.breakdown.free_nodes) if is_narrowed else 0,
    )


def _facts(tables: Tables, timings: list[Timing], variant: str, statistic: str, op_time_ms: float | None) -> _Facts:
    summary, spans = statistic_named(statistic), list(step_spans(timings).values())
    measurement = next((each for each in tables.measurements if each.variant == variant), None)
    latencies = measurement.latencies_ns if measurement else ()
    return {
        "variant": variant,
        "statistic": statistic,
        "runs": len(latencies),
        "traced_steps": len(spans),
        "latency_ms": summary(latencies) / 1e6 if latencies else None,
        "latency_spread_ms": spread_ms(latencies),
        "op_time_ms": op_time_ms,
        "traced_step_ms": summary(spans) / 1e6 if spans else None,
        "elapsed_seconds": measurement.elapsed_ns / 1e9 if measurement else None,
        "settings": dict(measurement.settings) if measurement else {},
        "note": measurement.note if measurement else "",
    }


def _run_notes(facts: _Facts) -> list[str]:
    notes = []
    if facts["runs"]:
        deviation = "" if facts["runs"] < 2 else f", spread {facts['latency_spread_ms']:,.3f} ms"
        notes.append(
            f"Latency without tracing: {facts['latency_ms']:,.3f} ms ({facts['statistic']} of {facts['runs']:,}"
            f"{deviation}). Measuring took {facts['elapsed_seconds']:,.2f} s."
        )
    if facts["traced_steps"]:
        notes.append(
            f"Traced: {facts['op_time_ms']:,.3f} ms in kernels, of a step of {facts['traced_step_ms']:,.3f} ms "
            f"({facts['statistic']} of {facts['traced_steps']:,})."
        )
        if facts["op_time_ms"] < _MOST_OF_THE_STEP * facts["traced_step_ms"]:
            notes[-1] += " No layer is charged with the time between kernels, in which the tracer stores their records."
    if facts["settings"]:
        settings = ", ".join(f"{key} {value}" for key, value in sorted(facts["settings"].items()))
        notes.append(f"Variant {facts['variant']}: {settings}.")
    return [*notes, facts["note"]] if facts["note"] else notes


def _roof_notes(roof: Peaks, total: Row, has_times: bool) -> list[str]:
    rates = f"{roof.flops_per_second / 1e9:,.1f} GFLOP/s and {roof.bytes_per_second / 1e9:,.1f} GB/s"
    notes = [f"Peaks, as {'measured' if roof.measured else 'given'}: {rates}."]
    if not has_times:
        notes.append(
            f"Lower bound on latency, not a measurement: {total.values.get('least_ms', 0):,.3f} ms, "
            "if every layer ran at these peaks, one after another."
        )
    return notes
