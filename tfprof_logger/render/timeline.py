"""Writes timings as a Chrome trace, which Perfetto and chrome://tracing open. tfprof calls this a timeline."""

import json

from tfprof_logger.errors import ProfileError
from tfprof_logger.tables.index import Index
from tfprof_logger.tables.rows import Tables, Timing
from tfprof_logger.tables.timings import chosen_timings, lanes


def timeline(tables: Tables, step: int | None = None, variant: str | None = None) -> str:
    """A trace with a process for each device and a thread for each lane. Without `step`, it holds every step."""
    timings = chosen_timings(tables, step, variant)
    if not timings:
        raise ProfileError("A timeline needs the times of ops. Run the model with `measure`, or pass run_meta.")
    devices: dict[str, list[Timing]] = {}
    for timing in timings:
        devices.setdefault(timing.device + (" kernels" if timing.accelerator else ""), []).append(timing)
    names, homes, _ = Index(tables).layers.grouping
    origin = min(timing.start_ns for timing in timings)
    events: list[dict[str, object]] = []
    for process, (device, executed) in enumerate(devices.items()):
        events.append({"ph": "M", "name": "process_name", "pid": process, "args": {"name": device}})
        for timing, lane in zip(executed, lanes(executed), strict=True):
            place = {"ph": "X", "cat": "Op", "name": timing.kernel_type or timing.kernel, "pid": process, "tid": lane}
            span = {"ts": (timing.start_ns - origin) / 1000, "dur": timing.duration_ns / 1000}
            details = {
                "kernel": timing.kernel,
                "step": timing.step,
                "layers": list(dict.fromkeys(names[homes[row]] for row in timing.ops)),
                "ops": [tables.ops[row].name for row in timing.ops],
                "requested_bytes": timing.requested_bytes,
                "output_bytes": timing.output_bytes,
            }
            events.append({**place, **span, "args": details})
    return json.dumps({"traceEvents": events, "displayTimeUnit": "ns"}, separators=(",", ":")) + "\n"
