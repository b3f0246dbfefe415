"""Indexes the step stats of a RunMetadata."""

from __future__ import annotations

import re
from typing import Any

from tfprof_logger.errors import ProfileError, warn
from .step_stats import Run, is_executors, output_shapes

# A session names the nodes that it adds after their tensors. A remote one sends and receives instead.
_BOUNDARY = re.compile(r"_(?:(arg|retval)_(.+)_(\d+)_\d+|(recv|send)_(.+)_(\d+))")


def run_of(run_meta: Any) -> Run | None:
    """None, with a warning, for metadata that traced nothing. TensorFlow's own recipes pass an empty one."""
    if run_meta is None:
        return None
    if not hasattr(run_meta, "step_stats"):
        raise ProfileError(f"run_meta must be a RunMetadata, not {type(run_meta).__name__}.")
    run = Run(run_meta, {}, {}, [])
    for device in run_meta.step_stats.dev_stats:
        if is_executors(device.device):
            for record in device.node_stats:
                run.records.setdefault(record.node_name, []).append(record)
    if not run.records:
        message = (
            "run_meta has no step stats, so it is ignored. To trace a step, give Session.run both run_metadata= "
            "and options=tf.compat.v1.RunOptions(trace_level=tf.compat.v1.RunOptions.FULL_TRACE)."
        )
        warn(message)
        return None
    for name, records in run.records.items():
        if name.startswith("_") and (match := _BOUNDARY.fullmatch(name)):
            role, node, slot = filter(None, match.groups())
            if role in ("arg", "recv"):
                if any(output_shapes(record) != output_shapes(records[0]) for record in records[1:]):
                    raise ProfileError(
                        f"run_meta holds several runs, which fed '{node}' different shapes. Give each run its own."
                    )
                run.feeds[node, int(slot)] = output_shapes(records[0]).get(0)
            else:
                run.fetches.append((node, int(slot)))
    return run
