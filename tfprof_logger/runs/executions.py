"""Lists what step stats say ran: the executor's ops, and a GPU's kernels and copies on the executor's clock."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from .step_stats import CONTAINER_TYPES, is_executors, kernel_type

_ON_GPU = re.compile(r"(.*)/(?:stream:.*|memcpy.*)")
_GPU = re.compile(r"gpu:\d+", re.IGNORECASE)
_WAITING = CONTAINER_TYPES | {"_Recv", "_HostRecv", "RecvTensor"}
_DAY_NS = 86_400 * 10**9


class Execution(NamedTuple):
    kernel: str
    kernel_type: str
    device: str
    accelerator: bool
    start_ns: int
    end_ns: int
    waits: bool  # Whether it only starts or awaits the work of other kernels.
    record: Any
    launched_ns: int  # For a GPU's kernel, when the op that launched it started. Otherwise its own start.


def executions_of(devices: Sequence[Any]) -> list[Execution]:
    streams = [(match[1], device) for device in devices if (match := _ON_GPU.fullmatch(device.device))]
    ops = []
    for device in devices:
        if is_executors(name := device.device):
            launches = bool(streams and _GPU.search(name))
            for record in device.node_stats:
                kind = kernel_type(record)
                (start, end), waits = _span(record), launches or kind in _WAITING
                ops.append(Execution(record.node_name, kind, name, False, start, end, waits, record, start))
    if not streams:
        return ops
    return [*ops, *_launched(_by_kernel(_on_gpus(streams)), _by_kernel(ops))]


def _span(record: Any) -> tuple[int, int]:
    if start := record.all_start_nanos:
        return start, start + max(record.all_end_rel_nanos, 0)
    start = record.all_start_micros * 1000
    return start, start + max(record.all_end_rel_micros, record.op_end_rel_micros, 0) * 1000


def _on_gpus(streams: Sequence[tuple[str, Any]]) -> Iterator[Execution]:
    """A GPU's kernels and copies, each once, though it is listed under its stream and "stream:all" or "memcpy"."""
    listed = Counter[object]()
    for gpu, device in streams:
        here = Counter[object]()
        for record in device.node_stats:  # Named "node:Type", and then perhaps "#id=1#" or "@@kernel".
            kernel, _, kind = re.split("[#@]", record.node_name)[0].partition(":")
            here[key := (gpu, kernel, *_span(record))] += 1
            if here[key] > listed[key]:
                yield Execution(kernel, kind, gpu, True, *_span(record), False, record, 0)
        listed |= here


def _by_kernel(executions: Iterable[Execution]) -> dict[str, list[Execution]]:
    grouped: dict[str, list[Execution]] = {}
    for execution in sorted(executions, key=lambda execution: execution.start_ns):
        grouped.setdefault(execution.kernel, []).append(execution)
    return grouped


def _launched(kernels: dict[str, list[Execution]], ops: dict[str, list[Execution]]) -> Iterator[Execution]:
    """A GPU's kernels, each with its op's type and the time at which that op ran.

    Older TensorFlow counts their times from the start of profiling. Every version counts the time of a launch so.
    """
    if not kernels:
        return
    first_op, first_kernel = (min((runs[0].start_ns for runs in side.values()), default=0) for side in (ops, kernels))
    pairs = [(ops[name][0].start_ns, runs) for name, runs in kernels.items() if name in ops]
    shift = 0
    if abs(first_op - first_kernel) > _DAY_NS:  # The least shift with which no kernel starts before its op.
        shift = max((start - runs[0].start_ns for start, runs in pairs), default=first_op - first_kernel)
    queue_shift = max((start - _queued_ns(runs[0]) for start, runs in pairs if _queued_ns(runs[0])), default=0)
    for name, runs in kernels.items():
        launches = ops.get(name, [])
        # Each op is taken to last until half way to the next, since the shift is only known to within its first.
        ends = [(earlier.end_ns + later.start_ns) // 2 for earlier, later in pairwise(launches)]
        for place, run in enumerate(runs):
            start, launch = run.start_ns + shift, run._replace(start_ns=run.start_ns + shift)
            if launches:
                in_turn = place * len(launches) // len(runs)
                launch = launches[bisect_right(ends, _queued_ns(run) + queue_shift) if _queued_ns(run) else in_turn]
            yield run._replace(
                kernel_type=launch.kernel_type or run.kernel_type,
                start_ns=start,
                end_ns=run.end_ns + shift,
                launched_ns=launch.start_ns,
            )


def _queued_ns(kernel: Execution) -> int:
    return int(kernel.record.scheduled_micros) * 1000
