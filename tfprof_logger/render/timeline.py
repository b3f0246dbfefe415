"""Writes timings as a Chrome trace, which Perfetto and chrome://tracing open. tfprof calls this a timeline."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any

from tfprof_logger.errors import ProfileError
from tfprof_logger.tables.index import Index
from tfprof_logger.tables.rows import Tables, Timing
from tfprof_logger.tables.timings import chosen_timings, lanes


def timeline(tables: Tables, step: int | None = None, variant: str | None = None) -> str:
    """A process for each device, and a thread for each lane. Without `step`, it holds every step."""
    timings = chosen_timings(tables, step, variant)
    if not timings:
        raise ProfileError("A timeline needs the times of ops. Run the model with `measure`, or pass run_meta.")
    devices: dict[str, list[Timing]] = {}
    for timing in timings:
        devices.setdefault(timing.device + (" kernels" if timing.accelerator else ""), []).append(timing)
    names, homes, _ = Index(tables).layers.grouping
    origin, layers = min(timing.start_ns for timing in timings), [names[home] for home in homes]
    events: list[dict[str, Any]] = []
    for number, (device, executed) in enumerate(devices.items()):
        events.append({"ph": "M", "name": "process_name", "pid": number, "args": {"name": device}})
        events += _events(tables, layers, executed, number, origin)
    return json.dumps({"traceEvents": events, "displayTimeUnit": "ns"}, separators=(",", ":")) + "\n"


def _events(
    tables: Tables, layers: list[str], timings: list[Timing], process: int, origin: int
) -> Iterator[dict[str, Any]]:
    for timing, lane in zip(timings, lanes(timings), strict=True):
        details = {
            "kernel": timing.kernel,
            "step": timing.step,
            "layers": list(dict.fromkeys(layers[row] for row in timing.ops)),
            "ops": [tables.ops[row].name for row in timing.ops],
            "requested_bytes": timing.requested_bytes,
            "output_bytes": timing.output_bytes,
        }
        yield {
            "ph": "X",
            "cat": "Op",
            "name": timing.kernel_type or timing.kernel,
            "pid": process,
            "tid": lane,
            "ts": (timing.start_ns - origin) / 1000,
            "dur": timing.duration_ns / 1000,
            "args": details,
        }
