"""The program of a `tf.Graph`, with its variables and, for a function's graph, its inputs and outputs."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import Any

from tfprof_logger.frontends.tensorflow.attributes import dims_from_proto
from tfprof_logger.frontends.tensorflow.bridge import tensorflow
from tfprof_logger.frontends.tensorflow.bridge.graphs import LiveOps, variable_behind
from tfprof_logger.frontends.tensorflow.bridge.variables import first_copy
from tfprof_logger.frontends.tensorflow.graph import TensorFlowGraph
from tfprof_logger.ir import dtypes
from tfprof_logger.ir.dimensions import Origin, Unknown
from tfprof_logger.ir.program import Input, Program, VariableRow
from tfprof_logger.ir.tensors import Contents, Tensor, TensorInfo, fits
from .keras_objects import Role, handle_key


def graph_program(graph: Any, stacks: bool) -> Program:
    ops = LiveOps(graph)
    with ThreadPoolExecutor(1) as pool:  # TensorFlow writes a GraphDef without the GIL, but resolves stacks with it.
        definition = pool.submit(graph.as_graph_def)
        if stacks:
            ops.stack("", "")
    return Program(
        TensorFlowGraph(definition.result(), shapes_of=ops.shapes),
        name=getattr(graph, "name", "graph"),
        stack_of=ops.stack,
        variables=_collected_variables(graph),
        live=graph,
    )


def _collected_variables(graph: Any) -> dict[str, VariableRow]:
    """The variables that a version 1 graph lists in its collections, by their ops' names."""
    trainable = {id(variable) for variable in graph.get_collection("trainable_variables")}
    rows = {}
    for collection in ("local_variables", "variables", "global_step", "trainable_variables"):
        for variable in graph.get_collection(collection):
            if not getattr(graph, "building_function", False) and hasattr(variable, "op"):
                row = variable_row(variable, variable.op.name, id(variable) in trainable)
                rows[variable.op.name] = row._replace(parameter=collection in ("variables", "trainable_variables"))
    return rows


def function_program(
    graph: Any, stacks: bool, weights: Mapping[int, VariableRow], roles: Mapping[int, Role]
) -> Program:
    """The program of a function's graph, with its inputs, its outputs and what it captured.

    Both mappings are by `handle_key`. If there are `weights`, no other variable is a parameter.
    """
    program = graph_program(graph, stacks)
    known = {handle_key(variable): variable for variable in graph.variables}
    rows, variables, vouched = dict(weights), {}, dict[str, None]()
    captures = {inner.op.name: _captured(inner, inner) for inner in graph.deferred_internal_captures}
    for outer, inner in graph.captures:
        name, variable = inner.op.name, first_copy(outer)
        key = id(outer) if variable is None else handle_key(variable)  # Mirrored copies are one variable.
        captures[name] = _captured(outer, inner)
        if key not in rows and (variable := known.get(key, variable)) is not None:
            row = variable_row(variable, variable.name.removesuffix(":0"), variable.trainable)
            rows[key] = row._replace(**roles.get(key, Role(row.trainable, parameter=not weights))._asdict())
        if key in rows:
            variables[name] = rows[key]
        if key in weights or key in roles:
            vouched[name] = None
    inputs = {}
    for tensor in graph.inputs:
        name = tensor.op.name
        if tensor.dtype.as_datatype_enum == dtypes.RESOURCE:
            captures.setdefault(name, _captured(tensor, tensor))
        elif name not in captures:
            inputs[name] = Input(tensor.name, tensor_of(tensor, name))
    outputs = _named_outputs(graph) | {"^" + op.name: "^" + op.name for op in graph.control_outputs}
    return program._replace(inputs=inputs, outputs=outputs, variables=variables, captures=captures, vouched=vouched)


def _named_outputs(graph: Any) -> dict[str, str]:
    """A function's output tensors by name: the keys of a dict that it returns, else the tensors' own names."""
    names = [tensor.name for tensor in graph.outputs if tensor is not None]
    returned = getattr(graph, "structured_outputs", None)
    if type(returned) is dict and len(returned) == len(names):
        tf = tensorflow()
        if all(isinstance(k, str) and isinstance(v, (tf.Tensor, tf.TensorSpec)) for k, v in returned.items()):
            return dict(zip(sorted(returned), names, strict=True))
    return dict(zip(names, names, strict=True))


def variable_row(variable: Any, name: str, trainable: bool) -> VariableRow:
    shape = None if variable.shape.rank is None else tuple(variable.shape.as_list())
    return VariableRow(name, TensorInfo(variable.dtype.base_dtype.name, shape), trainable)


def _captured(outer: Any, inner: Any) -> Tensor:
    """What is known of a captured tensor, which is `outer` outside the function and `inner` within it."""
    name = inner.op.name
    if inner.dtype.as_datatype_enum != dtypes.RESOURCE:
        return tensor_of(outer, name)
    held = variable_behind(inner)
    contents = held and Contents(Tensor(held.dtype, dims_from_proto(held.shape, Origin("data", name))))
    return Tensor(dtypes.RESOURCE, (), None, contents)


def tensor_of(tensor: Any, name: str) -> Tensor:
    """What is known of a tensor, array or TensorSpec: its type, its shape and, if it is small, its value."""
    tf = tensorflow()
    dtype = tf.as_dtype(tensor.dtype).base_dtype.as_datatype_enum
    described = Tensor(dtype, dims_from_proto(tf.TensorShape(tensor.shape).as_proto(), Origin("input", name)))
    if fits(dtype, described.size) and not isinstance(tensor, tf.TensorSpec):
        array = tf.get_static_value(tensor)
        return Tensor(dtype, described.dims, None if array is None else tuple(array.reshape(-1).tolist()))
    return described


def described_inputs(inputs: Mapping[str, Input], graph: Any, given_names: Sequence[str] = ()) -> Mapping[str, Input]:
    """A function's inputs under their final names, with the parts of sparse and ragged tensors marked as such.

    `given_names` are the user's, one for each tensor of the signature, however many parts it has.
    """
    tf = tensorflow()
    flat = tf.nest.flatten(getattr(graph, "structured_input_signature", None))
    kinds = (tf.TensorSpec, tf.SparseTensorSpec, tf.RaggedTensorSpec)
    specs = [spec for spec in flat if isinstance(spec, kinds) and spec.dtype != tf.resource]
    sizes = [len(tf.nest.flatten(spec, expand_composites=True)) for spec in specs]
    if sum(sizes) != len(inputs):  # Such as a variable or an extension type.
        specs, sizes = [None] * len(inputs), [1] * len(inputs)
    is_named = len(given_names) == len(set(given_names)) == len(specs)
    described: dict[str, Input] = {}
    remaining = iter(inputs.items())
    for number, (spec, size) in enumerate(zip(specs, sizes, strict=True)):
        names, parts = zip(*islice(remaining, size), strict=True)
        name = given_names[number] if is_named else names[0]
        if size == 1:
            described[name] = parts[0]
        elif isinstance(spec, tf.RaggedTensorSpec):
            described.update(_ragged(name, parts))
        else:
            described.update(_sparse(name, parts, spec))
    return described


def _ragged(name: str, parts: Sequence[Input]) -> Iterator[tuple[str, Input]]:
    yield f"{name}/values", parts[0]._replace(leading="entries")
    yield f"{name}/row_splits", parts[1]._replace(leading="splits")
    for level, part in enumerate(parts[2:], 1):
        yield f"{name}/row_splits_{level}", part._replace(leading="entries")


def _sparse(name: str, parts: Sequence[Input], spec: Any) -> Iterator[tuple[str, Input]]:
    indices, values, shape = parts
    yield f"{name}/indices", indices._replace(leading="entries")
    yield f"{name}/values", values._replace(leading="entries")
    name += "/dense_shape"
    if spec.shape.rank:
        sizes = (shape.example and shape.example.value) or spec.shape.as_list()
        value = tuple(Unknown(Origin("value", name)) if size is None else size for size in sizes)
        shape = shape._replace(declared=Tensor(shape.declared.dtype, (len(value),), value))
    yield name, shape
