"""Joins the step stats of a run to the op table."""

from collections.abc import Sequence

from tfprof_logger.tables.rows import OpRow, Timing
from .executions import Execution, executions_of
from .kernels import KernelRows
from .step_stats import CONTAINER_TYPES, Run
from .twins import CUDNN, Twins

KeptRows = dict[frozenset[str], KernelRows]  # By the kernels of the last run.


def timings_of(
    run: Run, ops: Sequence[OpRow], variant: str = "default", step: int = 0, kept: KeptRows | None = None
) -> tuple[Timing, ...]:
    """One timing for each execution of each kernel. `kept` lets a later run of the same ops go quicker."""
    executions = executions_of(run.metadata.step_stats.dev_stats)
    spans: dict[str, list[tuple[int, int]]] = {}
    for each in executions:
        if each.kernel_type in CONTAINER_TYPES and not each.accelerator:
            spans.setdefault(each.kernel, []).append((each.start_ns, each.end_ns))
    kernels = frozenset(execution.kernel for execution in executions)
    kept = {} if kept is None or spans else kept
    if kernels not in kept:
        kept.clear()
        kept[kernels] = KernelRows(ops, kernels, spans)
    find, twins = kept[kernels].find, Twins(ops, kept[kernels], executions)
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
    """Each execution's share of the time. A moment is split among the kernels that work, or else those that wait."""
    changes: dict[int, list[int]] = {}
    spans = [(each.start_ns, each.end_ns, each.waits) for each in executions]
    for start, end, waits in spans:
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
    return [round(charged[end][waits] - charged[start][waits]) for start, end, waits in spans]
