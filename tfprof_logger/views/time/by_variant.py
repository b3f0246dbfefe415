"""The table of each layer's time under each variant."""

from tfprof_logger.errors import ProfileError
from tfprof_logger.tables.index import Index
from tfprof_logger.tables.timings import statistic_named, variant_names
from tfprof_logger.views.breakdown import Breakdown
from tfprof_logger.views.options import ViewOptions
from tfprof_logger.views.sheet import Column, Row, Sheet
from tfprof_logger.views.trees import Selected
from .layer_steps import layer_grouping

_IN_JSON = ("variant", "latencies_ns", "elapsed_ns", "settings", "note")  # Of a Measurement.


def variants_sheet(index: Index, options: ViewOptions, selected: Selected = None) -> Sheet:
    """A column for each variant, with its latency for a total. With a selection, it holds only those layers."""
    tables, grouping = index.tables, layer_grouping(index, options.max_depth)
    statistic, variants = options.statistic or tables.statistic, variant_names(tables)
    if not variants:
        raise ProfileError("The profile has no variants. Run the model with `measure`.")
    options = options._replace(step=None, metric="time_ns", order_by=options.order_by or "time_ns")
    breakdowns = {
        variant: Breakdown(tables, grouping, options._replace(variant=variant), ["time_ns"], selected)
        for variant in dict.fromkeys(timing.variant for timing in tables.timings)
    }
    times = {variant: breakdown.own("time_ns") for variant, breakdown in breakdowns.items()}
    entries = [entry for breakdown in breakdowns.values() for entry in breakdown.entries()]
    nodes = list(dict.fromkeys(entry.nodes[0] for entry in entries if entry.marked or selected is None))
    rows = [
        _row(grouping.names[node], {variant: by_node[node] for variant, by_node in times.items()})
        for node in nodes[: options.top]
    ]
    summary = statistic_named(statistic)
    latencies = {each.variant: summary(each.latencies_ns) for each in tables.measurements if each.latencies_ns}
    sums: dict[str, float] = {variant: sum(by_node[node] for node in nodes) for variant, by_node in times.items()}
    return Sheet(
        "variants",
        f"Milliseconds under each variant ({statistic})",
        [Column("name", "Layer"), *(Column(name, name, "number") for name in variants), Column("fastest", "Fastest")],
        rows,
        total=_row("Latency", latencies)._replace(label="Latency") if latencies else None,
        subtotal=None if selected is None else _row("Selected", sums),
        notes=[f"{each.variant}: {each.note}" for each in tables.measurements if each.note],
        facts={"measurements": [{key: getattr(each, key) for key in _IN_JSON} for each in tables.measurements]},
    )


def _row(name: str, nanoseconds: dict[str, float]) -> Row:
    times = {variant: time / 1e6 for variant, time in nanoseconds.items() if time}
    return Row({"name": name, **times, "fastest": min(times, key=times.__getitem__, default=None)})
