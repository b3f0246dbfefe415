"""One op alone in a graph with the shapes that the walk resolved, for code that wants a `tf.Graph`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tfprof_logger.frontends.tensorflow.attributes import dims_from_proto
from tfprof_logger.frontends.tensorflow.op_definitions import standard_op_defs
from tfprof_logger.ir import dtypes
from tfprof_logger.ir.dimensions import Origin
from tfprof_logger.ir.graph import Op
from tfprof_logger.ir.tensors import Dims, Tensor, is_settled, plain_dims
from . import is_installed, is_loaded, tensorflow
from .registry import registered_op_def


def _stand_in(tf: Any, tensor: Tensor, name: str) -> Any:
    dtype, shape = tf.as_dtype(tensor.dtype or dtypes.FLOAT32), plain_dims(tensor.dims)
    if is_settled(tensor):
        return tf.constant([dtype.as_numpy_dtype(number) for number in tensor.value or ()], dtype, shape, name=name)
    if tensor.dtype == dtypes.RESOURCE and tensor.contents and (variable := tensor.contents.element):
        return tf.raw_ops.VarHandleOp(dtype=variable.dtype, shape=plain_dims(variable.dims), name=name)
    return tf.compat.v1.placeholder(dtype, shape, name=name)


def _rebuilt(tf: Any, op: Op, proto: Any) -> tuple[Any, Any, Any]:
    """The graph, a NodeDef that reads its stand-ins, and the op itself if TensorFlow accepts it."""
    graph, node = tf.Graph(), tf.compat.v1.NodeDef.FromString(proto.SerializeToString())
    node.ClearField("input")
    node.ClearField("device")
    for private in [key for key in node.attr if key.startswith("_")]:
        del node.attr[private]
    with graph.as_default():
        inputs = [_stand_in(tf, tensor, f"{node.name}/input_{index}") for index, tensor in enumerate(op.inputs)]
        node.input.extend(tensor.op.name for tensor in inputs)
        if registered_op_def(op.type) is None:
            return graph, node, None
        try:
            return graph, node, graph.create_op(op.type, inputs, name=node.name + "/", attrs=dict(node.attr))
        except (TypeError, ValueError, tf.errors.OpError):  # It takes a reference, or names a function.
            return graph, node, None


def infer_shapes(op: Op, proto: Any) -> list[Dims]:
    """What TensorFlow's shape function makes of an op. Nothing, if it has none or is not installed."""
    could_know = op.type in standard_op_defs() and "PyFunc" not in op.type
    if not (is_loaded() or (could_know and is_installed())):
        return []
    built = _rebuilt(tensorflow(), op, proto)[2]
    origin = Origin("rule", op.name)
    return [dims_from_proto(output.shape.as_proto(), origin) for output in built.outputs] if built else []


def run_statistic(function: Callable[[Any, Any], Any], op: Op, proto: Any) -> Any:
    """Calls a statistic that takes `(graph, node)`, as those of `RegisterStatistics` do."""
    tf = tensorflow("A statistic that takes (graph, node)")
    graph, node, built = _rebuilt(tf, op, proto)
    with graph.as_default():
        if built is not None:
            for output, tensor in zip(built.outputs, op.outputs, strict=False):
                output.set_shape(plain_dims(tensor.dims))
        elif op.outputs:
            outputs = [_stand_in(tf, tensor, f"{node.name}/output") for tensor in op.outputs]
            tf.raw_ops.IdentityN(input=outputs, name=node.name + "/")
    result = function(graph, node)
    return getattr(result, "value", result)
