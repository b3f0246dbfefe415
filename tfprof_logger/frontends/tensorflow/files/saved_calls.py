"""Makes a program of the traced `__call__` of a SavedModel, for one that was saved with no signature."""

from typing import Any

from tfprof_logger.errors import ProfileError, listing
from tfprof_logger.frontends.tensorflow.attributes import dims_from_proto
from tfprof_logger.frontends.tensorflow.graph import TensorFlowGraph
from tfprof_logger.ir import dtypes
from tfprof_logger.ir.dimensions import Origin, Unknown
from tfprof_logger.ir.program import Input, Program
from tfprof_logger.ir.tensors import Tensor, plain_dims

CALL = "__call__"
_REMEDY = "Save it again with signatures=, or with model.export()."


def _plain(value: Any) -> Any:
    """A StructuredValue as plain Python. It leaves out tensors' names, for Keras traces one call under two."""
    kind = value.WhichOneof("kind")
    held = getattr(value, kind or "none_value")
    if kind in ("list_value", "tuple_value"):
        return [_plain(item) for item in held.values]
    if kind == "dict_value":
        return {key: _plain(item) for key, item in sorted(held.fields.items())}
    if kind == "named_tuple_value":
        return {pair.key: _plain(pair.value) for pair in held.values}
    if kind == "tensor_spec_value":
        return f"{dtypes.name_of(held.dtype)}{plain_dims(dims_from_proto(held.shape, Origin('input', held.name)))}"
    return held if isinstance(held, (bool, int, float, str)) else " ".join(str(held).split()) or None


def _is_training(spec: Any, arguments: Any) -> bool:
    """Whether a trace's arguments include training=True. `spec` is its function's FunctionSpec."""
    match _plain(spec.fullargspec), arguments:
        case {"args": list(names)}, [list(positional), dict(keywords)]:
            named = zip(map(str, names[spec.is_method :]), positional, strict=False)
            return (dict(named) | keywords).get("training") is True
    return False


def _chosen_trace(objects: Any) -> str:
    """The name of the only trace of `__call__`, leaving aside those for training."""
    numbers = [child.node_id for child in objects.nodes[0].children if child.local_name == CALL]
    saved = objects.nodes[numbers[0]].function if numbers and 0 <= numbers[0] < len(objects.nodes) else None
    names = [name for name in saved.concrete_functions if name in objects.concrete_functions] if saved else []
    if not saved or not names:
        raise ProfileError(f"The SavedModel has no signature and no traced {CALL}. {_REMEDY}")
    traces = {name: _plain(objects.concrete_functions[name].canonicalized_input_signature) for name in names}
    serving = [name for name in names if not _is_training(saved.function_spec, traces[name])] or names
    distinct = {str(traces[name]): name for name in serving}
    if len(distinct) > 1:
        raise ProfileError(
            f"The SavedModel has no signature, and its {CALL} was traced for several inputs: "
            f"{listing(distinct)}. {_REMEDY}"
        )
    return str(serving[-1])


def call_program(meta_graph: Any) -> Program:
    """Builds the top-level graph that a signature would have had: placeholders, captures and one call."""
    objects, name = meta_graph.object_graph_def, _chosen_trace(meta_graph.object_graph_def)
    function = next((f for f in meta_graph.graph_def.library.function if f.signature.name == name), None)
    bound = objects.concrete_functions[name].bound_inputs
    arguments = function.signature.input_arg if function else ()
    if not function or len(bound) > len(arguments) or not all(0 <= number < len(objects.nodes) for number in bound):
        raise ProfileError(f"The SavedModel is damaged: its {CALL} does not match its function. Export it again.")
    graph = type(meta_graph.graph_def)(library=meta_graph.graph_def.library, versions=meta_graph.graph_def.versions)
    constants = {node.name: node for node in meta_graph.graph_def.node if node.op == "Const"}
    shapes = function.attr["_input_shapes"].list.shape if "_input_shapes" in function.attr else ()
    inputs, captures, first_bound = {}, {}, len(arguments) - len(bound)
    for at, argument in enumerate(arguments):
        captured = objects.nodes[bound[at - first_bound]] if at >= first_bound else None
        node = graph.node.add(name=argument.name, op="Placeholder")
        node.attr["dtype"].type = argument.type
        origin = Origin("input", argument.name)
        declared = Tensor(argument.type, dims_from_proto(shapes[at], origin) if at < len(shapes) else Unknown(origin))
        if captured is None:
            inputs[argument.name] = Input(argument.name, declared)
        elif captured.HasField("variable"):
            node.op, node.attr["dtype"].type = "VarHandleOp", captured.variable.dtype
            node.attr["shape"].shape.CopyFrom(captured.variable.shape)
        elif captured.constant.operation in constants:
            node.CopyFrom(constants[captured.constant.operation])
            node.name = argument.name
        else:
            captures[argument.name] = declared
    results = function.signature.output_arg
    call = graph.node.add(name="StatefulPartitionedCall", op="StatefulPartitionedCall")
    call.input.extend(argument.name for argument in arguments)
    call.attr["f"].func.name = name
    call.attr["Tin"].list.type.extend(argument.type for argument in arguments)
    call.attr["Tout"].list.type.extend(result.type for result in results)
    outputs = {f"output_{slot}": f"{call.name}:{slot}" for slot in range(len(results))} or {CALL: "^" + call.name}
    return Program(TensorFlowGraph(graph), signature=CALL, inputs=inputs, outputs=outputs, captures=captures)
