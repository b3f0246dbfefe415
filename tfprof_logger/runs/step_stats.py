"""One traced execution of a graph."""

from __future__ import annotations

import re
from typing import Any, NamedTuple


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
