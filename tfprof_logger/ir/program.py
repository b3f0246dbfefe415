"""A model as the analysis takes it, whatever it was read from."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from types import MappingProxyType
from typing import Any, Literal, NamedTuple

from .caveats import Assumption
from .stacks import Stack
from .tensors import Tensor, TensorInfo

EMPTY: Mapping[Any, Any] = MappingProxyType({})


class VariableRow(NamedTuple):
    name: str
    tensor: TensorInfo
    trainable: bool
    parameter: bool = True  # False for optimiser slots, counters and random state.
    op: int = -1  # The row that yields the variable or its handle, if the graph has one.
    unpacked: int = 0  # How many weights it holds, if several are packed into each element.

    @property
    def size(self) -> int | None:
        """The number of weights, or None if it is unknown."""
        return self.unpacked or self.tensor.size


class Input(NamedTuple):
    tensor: str  # "node:slot" in the top-level graph
    declared: Tensor
    example: Tensor | None = None
    # What its first dimension counts: the batch, a ragged tensor's values, or the ends of that tensor's rows.
    leading: Literal["batch", "entries", "splits"] = "batch"
    is_open: bool = False  # Whether it leaves its batch size open, though it was traced at the one that is counted.


def shapes_in_file(function: str, node: Any) -> Sequence[Any]:
    """The TensorShapeProtos that a file recorded for a node's outputs."""
    return node.attr["_output_shapes"].list.shape if "_output_shapes" in node.attr else ()


class Program(NamedTuple):
    """Callbacks take a function's name, which is "" for the top-level graph."""

    graph: Any  # A GraphDef, of TensorFlow's class or TensorBoard's.
    name: str = ""
    signature: str | None = None
    inputs: Mapping[str, Input] = EMPTY  # Placeholders that are not listed are inputs too.
    outputs: Mapping[str, str] | None = None  # Name to "node:slot" or "^node". None: the graph's sinks.
    variables: Mapping[str, VariableRow] = EMPTY  # By the top-level node that stands for each.
    weights: Sequence[VariableRow] | None = None  # The model's own list of its parameters, if it has one.
    vouched: Collection[str] = ()  # The keys of `variables` whose owner has said whether they are parameters.
    captures: Mapping[str, Tensor] = EMPTY  # Placeholders that a function has closed over.
    op_def: Callable[[str], Any] = EMPTY.get  # The OpDef of a type that is not in our table, or None.
    recorded_shapes: Callable[[str, Any], Sequence[Any]] = shapes_in_file
    stack_of: Callable[[str, str], Stack] | None = None  # Equal stacks should be one object.
    layer_types: Mapping[str, str] = EMPTY
    live: Any = None  # The concrete function or tf.Graph that it was made from.
    assumes_batch: bool = True  # Whether an unknown leading dimension may be taken as 1.
    assumptions: Sequence[Assumption] = ()  # Those that were made in reading or tracing it.
    may_be_cut: bool = False  # Whether it is from a file that lacks the fields which follow a GraphDef's ops.


def split_tensor_name(name: str) -> tuple[str, int]:
    """The node and output slot of "node:1", or of "node" for slot 0."""
    node, colon, slot = name.rpartition(":")
    return (node, int(slot)) if colon and slot.isdecimal() and len(slot) < 10 else (name, 0)
