"""The GraphDef that goes with a log, for tfprof and for TensorBoard's Graphs tab."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import chain
from typing import Any

from tensorboard.compat.proto import graph_pb2, node_def_pb2

from tfprof_logger.digests import digest
from tfprof_logger.frontends.tensorflow.graph import graph_of
from tfprof_logger.frontends.tensorflow.op_definitions import standard_op_defs
from tfprof_logger.ir import dtypes
from tfprof_logger.ir.program import Program
from tfprof_logger.ir.tensors import PlainShape, TensorInfo
from tfprof_logger.tables.rows import Tables

_LARGEST_CONSTANT = 1024  # Bytes. The Graphs tab shows nothing larger.
_CONSTANTS = ("Const", "HostConst")
_HOLDS_TEXT = re.compile(
    "Table|Regex|String(Format|Join|NGrams)|Join$|Print|Module|CustomCall|ImmutableConst|RecordInput|CheckNumerics"
    "|PreventGradient|DecodeCSV|Abort|^Debug|^TensorSummary|Sampler"
)


def graph_of_program(program: Program) -> bytes:
    """The program's graph without its weights, text and stacks. The program itself is not changed.

    A constant that is left out keeps its type and shape, and so reads as zeros or empty strings.
    tfprof takes parameters from a node's shape, so a captured variable's placeholder gets the variable's.
    """
    graph = whole = graph_of(program).proto
    captured = {name: row.tensor.shape for name, row in program.variables.items() if name in program.captures}
    has_stacks = hasattr(graph, "debug_info") and graph.HasField("debug_info")
    if captured or has_stacks or any(_private_values(graph)):
        graph = type(graph)()
        graph.CopyFrom(whole)
        if has_stacks:
            graph.ClearField("debug_info")
        for value in _private_values(graph):
            if value.HasField("tensor"):
                tensor = value.tensor
                tensor.CopyFrom(type(tensor)(dtype=tensor.dtype, tensor_shape=tensor.tensor_shape))
            elif value.s:
                value.s = b""
            else:
                value.list.s[:] = [b""] * len(value.list.s)
        for node in graph.node if captured else ():
            if node.name in captured:
                _set_shape(node.attr["shape"].shape, captured[node.name])
    return bytes(graph.SerializeToString(deterministic=True))


def graph_of_tables(tables: Tables) -> bytes:
    """The counted ops as a flat graph, with calls and loops opened. Its only attributes are shapes."""
    graph, ops, with_shapes = graph_pb2.GraphDef(), tables.ops, cache(_with_shapes)
    for op in ops:
        inputs = [f"{ops[row].name}:{slot}" if slot else ops[row].name for row, slot in op.inputs]
        graph.node.add(name=op.name, op=op.type, input=inputs).MergeFromString(with_shapes(op.outputs))
    for variable in tables.variables:
        if variable.op >= 0:
            _set_shape(graph.node[variable.op].attr["shape"].shape, variable.tensor.shape)
    return bytes(graph.SerializeToString(deterministic=True))


def outline_of(tables: Tables, with_inputs: bool) -> str:
    """A digest that identifies a function. Its bytes do not, because each trace numbers the inner functions anew."""
    described = [(op.name, op.type) for op in tables.ops], tables.variables, with_inputs and tables.inputs
    return digest(ascii(described).encode())


def _private_values(graph: Any) -> Iterator[Any]:
    """The attributes that hold a large constant or a model's text, such as a vocabulary, a pattern or a file's path."""
    holds_text = cache(lambda op_type: op_type not in standard_op_defs() or _HOLDS_TEXT.search(op_type))
    for node in chain(graph.node, *(function.node_def for function in graph.library.function)):
        if node.op in _CONSTANTS:
            value = attributes["value"] if "value" in (attributes := node.attr) else None
            if value and (value.tensor.dtype == dtypes.STRING or value.ByteSize() > _LARGEST_CONSTANT):
                yield value
        elif holds_text(node.op):
            for key, value in node.attr.items():
                if not key.startswith("_") and (value.s or value.list.s or value.HasField("tensor")):
                    yield value


def _with_shapes(outputs: tuple[TensorInfo, ...]) -> bytes:
    node = node_def_pb2.NodeDef()
    for tensor in outputs:
        _set_shape(node.attr["_output_shapes"].list.shape.add(), tensor.shape)
    return bytes(node.SerializeToString())


def _set_shape(proto: Any, shape: PlainShape) -> None:
    proto.Clear()
    proto.unknown_rank = shape is None
    for size in shape or ():
        proto.dim.add(size=-1 if size is None or size >= 2**63 else size)
