"""Gives each op row its measured time and bytes."""

import heapq
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from tfprof_logger.errors import ProfileError, listing
from .rows import OpRow, Tables, Timing

UNPLACED = -1  # Stands for a row number where a kernel belongs to no op.


STATISTICS = ("median", "min", "mean")


class OpCost(NamedTuple):
    """What was measured of one op in one step. A fused kernel's figures are shared among its ops by their FLOPs."""

    time_ns: int = 0  # With overlap removed, so that these add up.
    cpu_ns: int = 0  # This and the next are whole durations, as tfprof shows them.
    accelerator_ns: int = 0
    requested_bytes: int = 0
    peak_bytes: int = 0
    residual_bytes: int = 0
    output_bytes: int = 0
    executions: int = 0


class Costs(NamedTuple):
    ops: list[OpCost]  # One for each of `Tables.ops`.
    unplaced: OpCost


def statistic_named(name: str) -> Callable[[Sequence[float]], float]:
    if name not in STATISTICS:
        raise ProfileError(f"There is no statistic '{name}'. The statistics are: {listing(STATISTICS)}.")
    import statistics  # Slow to import, and of no use without times.

    summaries: dict[str, Any] = {"median": statistics.median, "min": min, "mean": statistics.fmean}
    summary: Callable[[Sequence[float]], float] = summaries[name]
    return summary


def variant_names(tables: Tables) -> list[str]:
    return list(dict.fromkeys([*(m.variant for m in tables.measurements), *(t.variant for t in tables.timings)]))


def chosen_variant(tables: Tables, variant: str | None = None) -> str:
    """The variant that is named, or else the first that has timings."""
    if variant is None:
        return tables.timings[0].variant if tables.timings else [*variant_names(tables), "default"][0]
    if variant not in (names := variant_names(tables)):
        raise ProfileError(f"The variant '{variant}' was not measured. Those measured are: {listing(names)}.")
    return variant


def chosen_timings(tables: Tables, step: int | None = None, variant: str | None = None) -> list[Timing]:
    """One variant's timings, of one step or of all."""
    variant = chosen_variant(tables, variant)
    timings = [timing for timing in tables.timings if timing.variant == variant]
    if step is not None and step not in (steps := {timing.step for timing in timings}):
        raise ProfileError(f"Step {step} was not traced. The steps are: {listing(map(str, sorted(steps)))}.")
    return timings if step is None else [timing for timing in timings if timing.step == step]


def op_costs(
    tables: Tables, step: int | None = None, variant: str | None = None, statistic: str | None = None
) -> Costs:
    """Each op's measured cost, as the statistic over the steps in which it ran. All is 0 if nothing was measured."""
    summary = statistic_named(statistic or tables.statistic)
    costs = [OpCost()] * (len(tables.ops) + 1)
    for row, steps in costs_by_step(tables.ops, chosen_timings(tables, step, variant)).items():
        figures = map(summary, zip(*steps.values(), strict=True)) if len(steps) > 1 else next(iter(steps.values()))
        costs[row] = OpCost._make(map(round, figures))
    return Costs(costs[:UNPLACED], costs[UNPLACED])


def costs_by_step(ops: Sequence[OpRow], timings: Sequence[Timing]) -> dict[int, dict[int, list[float]]]:
    """The figures of an `OpCost`, by row and step."""
    costs: dict[int, dict[int, list[float]]] = {}
    shares: dict[tuple[int, ...], list[tuple[int, float]]] = {(): [(UNPLACED, 1)]}
    for _, _, rows, _, accelerator, _, step, _, duration, own, requested, peak, residual, output in timings:
        if rows not in shares:
            shares[rows] = _shares(ops, rows)
        for row, share in shares[rows]:
            cost = costs.setdefault(row, {}).setdefault(step, [0] * len(OpCost._fields))
            cost[0] += own * share
            cost[1 + accelerator] += duration * share
            cost[3] += requested * share
            cost[4] = max(cost[4], peak * share)
            cost[5] += residual * share
            cost[6] += output * share
            cost[7] += not accelerator
    return costs


def _shares(ops: Sequence[OpRow], rows: tuple[int, ...]) -> list[tuple[int, float]]:
    flops = sum(ops[row].flops for row in rows)
    return [(row, ops[row].flops / flops if flops else 1 / len(rows)) for row in rows]


def lanes(timings: Sequence[Timing]) -> list[int]:
    """A lane for each timing, such that none overlap within one. Step stats do not say which thread ran what."""
    numbers = [0] * len(timings)
    busy: list[tuple[int, int]] = []
    free: list[int] = []
    for index in sorted(range(len(timings)), key=lambda index: timings[index].start_ns):
        timing = timings[index]
        while busy and busy[0][0] <= timing.start_ns:
            heapq.heappush(free, heapq.heappop(busy)[1])
        numbers[index] = heapq.heappop(free) if free else len(busy)
        heapq.heappush(busy, (timing.start_ns + timing.duration_ns, numbers[index]))
    return numbers
