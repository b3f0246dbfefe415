"""What the time views need besides sums: each layer's time by step and by phase, and which layers are fused."""

from collections import Counter
from collections.abc import Iterable, Sequence
from statistics import stdev

from tfprof_logger.tables.index import Index
from tfprof_logger.tables.layers import Grouping
from tfprof_logger.tables.phases import Phase
from tfprof_logger.tables.rows import Timing
from tfprof_logger.tables.timings import UNPLACED, costs_by_step, statistic_named

NOT_PLACED = "(not placed)"


def layer_grouping(index: Index, depth: int | None = None) -> Grouping:
    """The layers, and a last row for the kernels that belong to no op."""
    names, homes, _ = (index.layers if depth is None else index.layers_to(depth)).grouping
    return Grouping([*names, NOT_PLACED], [*homes[:UNPLACED], len(names)])


class LayerSteps:
    """The times of each node of a grouping, by phase and by step."""

    def __init__(self, index: Index, grouping: Grouping, timings: Sequence[Timing], statistic: str) -> None:
        ops, homes, summary = index.tables.ops, grouping.homes, statistic_named(statistic)
        self.by_phase: dict[Phase, Counter[int]] = {"backward": Counter(), "update": Counter()}
        self.by_step: dict[int, dict[int, float]] = {}
        for row, steps in costs_by_step(ops, timings).items():
            times = self.by_step.setdefault(homes[row], {})
            for step, cost in steps.items():
                times[step] = times.get(step, 0) + cost[0]
            if row != UNPLACED and (phase := index.phases[row]) != "forward":
                self.by_phase[phase][homes[row]] += round(summary([cost[0] for cost in steps.values()]))
        self.fused_into: dict[int, str] = {}  # For a layer that shares a kernel, the one with most of its work.
        for rows in {timing.ops for timing in timings if len(timing.ops) > 1}:
            main = homes[max(rows, key=lambda row: ops[row].flops)]
            self.fused_into |= {homes[row]: grouping.names[main] for row in rows if homes[row] != main}

    def spread_ms(self, nodes: Iterable[int]) -> float | None:
        totals: dict[int, float] = {}
        for node in nodes:
            for step, time in self.by_step.get(node, {}).items():
                totals[step] = totals.get(step, 0) + time
        return spread_ms(list(totals.values()))


def step_spans(timings: Sequence[Timing]) -> dict[int, int]:
    """For each traced step, the time from its first kernel's start to its last one's end."""
    starts: dict[int, int] = {}
    ends: dict[int, int] = {}
    for timing in timings:
        starts[timing.step] = min(starts.get(timing.step, timing.start_ns), timing.start_ns)
        ends[timing.step] = max(ends.get(timing.step, 0), timing.start_ns + timing.duration_ns)
    return {step: ends[step] - start for step, start in starts.items()}


def spread_ms(nanoseconds: Sequence[float]) -> float | None:
    return stdev(nanoseconds) / 1e6 if len(nanoseconds) > 1 else None
