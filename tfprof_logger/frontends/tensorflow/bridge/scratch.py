"""Rebuilds one op in a `tf.Graph` of its own, with the shapes that the walk found, for code that needs a graph."""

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
    """Adds a constant, a variable's handle or a placeholder with all that is known of a tensor."""
    dtype, shape = tf.as_dtype(tensor.dtype or dtypes.FLOAT32), plain_dims(tensor.dims)
    if is_settled(tensor):
        return tf.constant([dtype.as_numpy_dtype(number) for number in tensor.value or ()], dtype, shape, name=name)
    if tensor.dtype == dtypes.RESOURCE and tensor.contents and (variable := tensor.contents.element):
        return tf.raw_ops.VarHandleOp(dtype=variable.dtype, shape=plain_dims(variable.dims), name=name)
    return tf.compat.v1.placeholder(dtype, shape, name=name)


def _rebuilt(tf: Any, op: Op, proto: Any) -> tuple[Any, Any, Any]:
    """A new graph, the op's NodeDef with stand-ins for inputs, and the op in it, or None if TensorFlow refuses it."""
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
    """An op's output shapes by TensorFlow's shape function. Empty if there is none, or no TensorFlow."""
    could_know = op.type in standard_op_defs() and "PyFunc" not in op.type
    if not (is_loaded() or (could_know and is_installed())):
        return []
    _, _, built = _rebuilt(tensorflow(), op, proto)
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
