"""Joins the step stats of a run to the op table."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tfprof_logger.tables.rows import OpRow, Timing
from .executions import Execution, executions_of
from .kernels import CONTAINER_TYPES, KernelRows
from .step_stats import Run
from .twins import CUDNN, Twins


def timings_of(
    run: Run, ops: Sequence[OpRow], variant: str = "default", step: int = 0, kept: dict[object, Any] | None = None
) -> tuple[Timing, ...]:
    """One timing for each execution of each kernel. `kept` lets later runs of the same kernels and ops go quicker."""
    executions = executions_of(run.metadata.step_stats.dev_stats)
    spans: dict[str, list[tuple[int, int]]] = {}
    for each in executions:
        if each.kernel_type in CONTAINER_TYPES and not each.accelerator:
            spans.setdefault(each.kernel, []).append((each.start_ns, each.end_ns))
    kernels = {execution.kernel for execution in executions}
    kept = {} if kept is None or spans else kept
    if kept.get("kernels") != kernels:
        kept.update(kernels=kernels, rows=KernelRows(ops, kernels, spans))
    find, twins = kept["rows"].find, Twins(ops, kept["rows"], executions)
    timings = []
    for (kernel, kind, device, accelerator, start, end, _, record, launched), own in zip(
        executions, _own_times(executions), strict=True
    ):
        requested = peak = residual = output = 0
        for memory in record.memory:
            requested += memory.total_bytes
            peak += memory.peak_bytes
            residual += memory.live_bytes
        for tensor in record.output:
            output += tensor.tensor_description.allocation_description.requested_bytes
        rows = find(kernel, kind, launched)
        if not rows or kind.startswith(CUDNN):
            rows = twins.find(kernel, kind, launched, rows)
        timings.append(
            Timing(
                kernel, kind, rows, device, accelerator, variant, step,
                start, end - start, own, requested, peak, residual, output,
            )
        )  # fmt: skip
    return tuple(timings)


def _own_times(executions: list[Execution]) -> list[int]:
    """Each moment is shared among the kernels that work in it or, if there are none, among those that wait."""
    changes: dict[int, list[int]] = {}
    for _, _, _, _, start, end, waits, _, _ in executions:
        changes.setdefault(start, [0, 0])[waits] += 1
        changes.setdefault(end, [0, 0])[waits] -= 1
    charged: dict[int, tuple[float, float]] = {}  # Up to each moment, to a kernel that had always worked or waited.
    working = waiting = previous = 0
    for_work = for_wait = 0.0
    for moment in sorted(changes):
        if working:
            for_work += (moment - previous) / working
        elif waiting:
            for_wait += (moment - previous) / waiting
        charged[moment], previous = (for_work, for_wait), moment
        working += changes[moment][0]
        waiting += changes[moment][1]
    return [round(charged[end][waits] - charged[start][waits]) for _, _, _, _, start, end, waits, _, _ in executions]
