"""Indexes the step stats of a RunMetadata, which record one traced execution of a graph."""

import re
from typing import Any, NamedTuple

from tfprof_logger.errors import ProfileError, warn
from tfprof_logger.ir.traits import CONTAINERS
from tfprof_logger.rules.tensorflow.registry import RULES

CONTAINER_TYPES = frozenset(op_type for op_type, rule in RULES.items() if rule.kind in CONTAINERS)
# A session names the nodes that it adds after their tensors. A remote one sends and receives instead.
_BOUNDARY = re.compile(r"_(?:(arg|retval)_(.+)_(\d+)_\d+|(recv|send)_(.+)_(\d+))")


class Run(NamedTuple):
    metadata: Any  # The RunMetadata, of TensorFlow's class or TensorBoard's.
    records: dict[str, list[Any]]  # NodeExecStats by node name, one for each execution. No stream copies.
    feeds: dict[tuple[str, int], tuple[int, ...] | None]  # Shapes by node and slot.
    fetches: list[tuple[str, int]]


def is_executors(device: str) -> bool:
    """Whether a device's records are of ops. Others list a GPU's kernels and copies, and the waits for them."""
    return re.search(r"/stream:|/memcpy|/sync$|^/host:", device) is None


def kernel_type(record: Any) -> str:
    """The op type that ran, from a label such as "[cpu 4B] y = Relu(x)"."""
    label: str = record.timeline_label
    return label.partition(" = ")[2].partition("(")[0]


def output_shapes(record: Any) -> dict[int, tuple[int, ...]]:
    """The shapes that a kernel produced, by output slot."""
    return {output.slot: tuple(dim.size for dim in output.tensor_description.shape.dim) for output in record.output}


def run_of(run_meta: Any) -> Run | None:
    """Indexes a RunMetadata. One that traced nothing, as TensorFlow's own recipes pass, gives a warning and None."""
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
