"""The findings that rest on measured time."""

from collections import Counter
from collections.abc import Iterator

from tfprof_logger.tables.index import Index
from tfprof_logger.tables.layer_paths import OTHER
from tfprof_logger.tables.timings import chosen_timings, op_costs
from tfprof_logger.views.code import frame_name, op_stacks, user_frames
from tfprof_logger.views.findings import Finding
from tfprof_logger.views.options import ViewOptions
from tfprof_logger.views.sheet import percentage
from .by_layer import time_sheet
from .layer_steps import NOT_PLACED, step_spans

_LISTED = 3
_NOTABLE = 2  # Percent of the time.
_FAR_UNDER = 20  # Percent of the roof.
_LOW_UTILISATION = 50


def time_findings(index: Index, options: ViewOptions) -> list[Finding]:
    """The slowest layers and lines, layers far under the roof, and idle accelerators. Without times, nothing."""
    options = ViewOptions(step=options.step, variant=options.variant, statistic=options.statistic)
    if not index.tables.timings or not chosen_timings(index.tables, options.step, options.variant):
        return []
    rows = [row for row in time_sheet(index, options).rows if row.values.get("share", 0) >= _NOTABLE]
    rows = [row for row in rows if row.values["name"] not in (OTHER, NOT_PLACED)]
    findings = [
        _in_time("slowest layer", row.values["name"], row.values["time_ms"] * 1e6, row.values["share"])
        for row in rows[:_LISTED]
    ]
    findings += _slowest_lines(index, options)
    rated = [row.values for row in rows if row.values["of_roof"] is not None and "of_roof" not in row.bounds]
    for layer in [layer for layer in rated if layer["of_roof"] < _FAR_UNDER][:_LISTED]:
        more = (
            f", but reaches {layer['of_roof']}% of its {layer['bound']} roof. "
            "A larger batch, or fusing its ops with XLA, may help."
        )
        findings.append(_in_time("under the roof", layer["name"], layer["time_ms"] * 1e6, layer["share"], more))
    return [*findings, *_utilisation(index, options)]


def _in_time(kind: str, subject: str, nanoseconds: float, share: float, more: str = "") -> Finding:
    message = f"{subject} takes {nanoseconds / 1e6:,.3f} ms ({share:.1f}%){more}"
    return Finding(kind, subject, round(nanoseconds), "ns", share, message)


def _slowest_lines(index: Index, options: ViewOptions) -> Iterator[Finding]:
    """The source lines that take most time. None if one has it all, as the line that calls a functional model does."""
    tables = index.tables
    costs = op_costs(tables, options.step, options.variant, options.statistic)
    lines = [frame_name(frames[-1]) if (frames := user_frames(stack)) else "" for stack in tables.stacks] + [""]
    times: Counter[str] = Counter()
    for cost, stack in zip(costs.ops, op_stacks(index), strict=True):
        times[lines[stack]] += cost.time_ns
    whole = times.total() + costs.unplaced.time_ns
    del times[""]
    for line, time in times.most_common(_LISTED) if len(+times) > 1 else ():
        if (share := percentage(time, whole)) >= _NOTABLE:
            yield _in_time("slowest line", line, time, share)


def _utilisation(index: Index, options: ViewOptions) -> Iterator[Finding]:
    """The part of the traced steps in which an accelerator ran any kernel."""
    timings = chosen_timings(index.tables, options.step, options.variant)
    busy: Counter[str] = Counter()
    until: dict[str, int] = {}
    for timing in sorted((timing for timing in timings if timing.accelerator), key=lambda timing: timing.start_ns):
        start = max(timing.start_ns, until.get(timing.device, 0))
        until[timing.device] = end = max(start, timing.start_ns + timing.duration_ns)
        busy[timing.device] += end - start
    spans = step_spans(timings)
    for device, time in busy.items():
        share = percentage(time, sum(spans.values()))
        hint = " It mostly waits for the host: try a larger batch, or XLA." if share < _LOW_UTILISATION else ""
        message = f"{device} runs kernels for {share:.0f}% of the step.{hint}"
        yield Finding("accelerator utilisation", device, time // len(spans), "ns", share, message)
