"""Makes a workload of a concrete function: a graph that calls it on copies of all that it captured."""

import re
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from tfprof_logger.errors import ProfileError
from tfprof_logger.frontends.tensorflow.bridge import tensorflow
from tfprof_logger.frontends.tensorflow.bridge.graphs import variable_behind
from .graph_edits import MUST_COMPILE
from .workload import Step, Workload

_CALL = "tfprof_call"


class _Snapshot(NamedTuple):
    """The value of one input of the function."""

    kind: Literal["constant", "tensor", "variable", "table", "mutable table"]
    arrays: list[tuple[Any, Any]]  # Each with its dtype. A table has two: keys and values.
    shape: Any = None  # Of the variable that is to hold a tensor or variable.


def function_workload(function: Any, library: Any, arguments: Sequence[Any], fetched: Sequence[str]) -> Workload:
    """The workload of one call with arrays and variables. `fetched` names outputs in the function's own graph."""
    tf = tensorflow()
    definition = function.function_def
    nodes = [node for each in (definition, *library.function) for node in each.node_def]
    inputs = [*arguments, *function.captured_inputs]
    with tf.init_scope():
        if not tf.executing_eagerly() and function.captured_inputs:
            raise ProfileError("Eager execution is off, so only a session has the weights. Pass it, with outputs=.")
        snapshots = [_snapshot(tf, item, inner, nodes) for item, inner in zip(inputs, function.inputs, strict=True)]
    feeds: dict[str, Any] = {}
    with tf.Graph().as_default() as graph, tf.name_scope("tfprof_input"):
        copies, fills = zip(*(_copy(tf, each, feeds) for each in snapshots), strict=True) if inputs else ((), ())
        setup = Step([fill.name for fill in fills if fill is not None], feeds)
    graph_def = graph.as_graph_def()
    graph_def.library.CopyFrom(library)
    graph_def.library.function.add().CopyFrom(definition)
    call = graph_def.node.add(name=_CALL, op="StatefulPartitionedCall", input=[copy.name for copy in copies])
    call.attr["f"].func.name = definition.signature.name
    for key, listed in (("Tin", definition.signature.input_arg), ("Tout", definition.signature.output_arg)):
        call.attr[key].list.SetInParent()
        call.attr[key].list.type.extend(argument.type for argument in listed)
    if MUST_COMPILE in definition.attr:
        call.attr[MUST_COMPILE].CopyFrom(definition.attr[MUST_COMPILE])
    outputs = [tensor for tensor in function.outputs if tensor is not None]
    fetches = [f"{_CALL}:{at}" for at, y in enumerate(outputs) if y.name in fetched]
    return Workload(graph_def.SerializeToString(), [setup], Step([*fetches, "^" + _CALL], {}), _CALL + "/")


def _snapshot(tf: Any, item: Any, inner: Any, nodes: list[Any]) -> _Snapshot:
    """Reads the value of `item`, which the function knows as the tensor `inner`."""
    if inner.dtype.is_numpy_compatible:
        is_constant = isinstance(item, tf.Tensor) and item.shape.rank == 0
        array = item.numpy() if hasattr(item, "numpy") else item
        return _Snapshot("constant" if is_constant else "tensor", [(array, inner.dtype)], inner.shape)
    handle = getattr(item, "handle", item)
    if inner.dtype == tf.resource:
        lookups = [node for node in nodes if node.op.startswith("LookupTable") and "Tout" in node.attr]
        for keys, values in {(node.attr["Tin"].type, node.attr["Tout"].type) for node in lookups}:
            if not _is_table_of(tf, handle, keys, values):
                continue
            exported = tf.raw_ops.LookupTableExportV2(table_handle=handle, Tkeys=keys, Tvalues=values)
            if exported[0].shape[1:] == [1]:  # A dense table gives each scalar an axis.
                exported = [part[:, 0] if part.shape[1] == 1 else part for part in exported]
            changes = any(node.op in ("LookupTableInsertV2", "LookupTableRemoveV2") for node in nodes)
            return _Snapshot("mutable table" if changes else "table", [(part.numpy(), part.dtype) for part in exported])
        if held := variable_behind(handle):
            value = tf.raw_ops.ReadVariableOp(resource=handle, dtype=held.dtype)
            return _Snapshot("variable", [(value.numpy(), value.dtype)], value.shape)
    raise ProfileError(
        f"The function's input '{inner.op.name}' is state that cannot be copied, such as an iterator or a summary "
        "writer. Measure a function that takes one batch of tensors and leaves that state out."
    )


def _is_table_of(tf: Any, handle: Any, keys: int, values: int) -> bool:
    """Whether a handle is a table of these dtypes. A lookup tells, where a wrong export would abort the process."""
    try:
        tf.raw_ops.LookupTableFindV2(table_handle=handle, keys=tf.zeros([0], keys), default_value=tf.zeros([], values))
    except tf.errors.OpError as error:
        # The dtypes are checked first, so an error about shapes means that they match.
        return re.search("Expected (key )?shape|must end with the table's key shape", error.message) is not None
    return True


def _copy(tf: Any, snapshot: _Snapshot, feeds: dict[str, Any]) -> tuple[Any, Any]:
    """Builds a tensor to pass to the function, and the op that fills it from what this adds to `feeds`."""
    kind, arrays, shape = snapshot
    array, dtype = arrays[0]
    if kind == "constant":
        return tf.constant(array, dtype), None
    fed = [tf.compat.v1.placeholder(dtype) for _, dtype in arrays]
    feeds.update((placeholder.name, array) for placeholder, (array, _) in zip(fed, arrays, strict=True))
    name = fed[0].op.name
    if kind in ("table", "mutable table"):
        table = {"key_dtype": dtype, "value_dtype": arrays[1][1], "shared_name": name}
        if value_shape := arrays[1][0].shape[1:]:
            handle = tf.raw_ops.MutableHashTableOfTensorsV2(value_shape=value_shape, **table)
        else:
            handle = (tf.raw_ops.HashTableV2 if kind == "table" else tf.raw_ops.MutableHashTableV2)(**table)
        return handle, tf.raw_ops.LookupTableImportV2(table_handle=handle, keys=fed[0], values=fed[1])
    # An input is kept in a variable too. The optimiser would not trust the shape of one that is fed.
    handle = tf.raw_ops.VarHandleOp(dtype=dtype, shape=shape, shared_name=name)
    fill = tf.raw_ops.AssignVariableOp(resource=handle, value=fed[0])
    return handle if kind == "variable" else tf.raw_ops.ReadVariableOp(resource=handle, dtype=dtype), fill
