"""The oracle for single ops: TensorFlow executes them, and each rule must agree with what came out."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np
import tensorflow as tf
from tensorflow.python.framework import op_def_library, op_def_registry

from tfprof_logger.frontends.tensorflow.graph import TensorFlowGraph
from tfprof_logger.ir.dimensions import Origin, Undecided, Unknown
from tfprof_logger.ir.graph import Op
from tfprof_logger.ir.tensors import Tensor
from tfprof_logger.rules.tensorflow.registry import RULES

v1 = tf.compat.v1
_AS_WRITTEN = v1.ConfigProto(
    graph_options={
        "optimizer_options": {"opt_level": "L0"},
        "rewrite_options": {"disable_meta_optimizer": True},
    }
)
# Each kernel picks the shapes of these outputs for itself.
_SCRATCH = ("reserve_space", "workspace", "host_reserved")


class Call:
    """An op to build. Inputs are arrays, other calls, or lists of them, in the order of the op's definition."""

    def __init__(self, op_type, *inputs, **attributes):
        self.type, self.inputs, self.attributes = op_type, inputs, attributes

    def __getitem__(self, slot):
        return Output(self, slot)

    def build(self, built):
        if self not in built:
            definition = op_def_registry.get(self.type)
            arguments = zip(definition.input_arg, self.inputs, strict=True)
            tensors = {argument.name: _tensor(given, argument, built) for argument, given in arguments}
            defaults = {a.name: None for a in definition.attr if a.HasField("default_value") and _is_set(a, definition)}
            attributes = defaults | self.attributes
            built[self] = op_def_library._apply_op_helper(self.type, self.type.strip("_"), **tensors, **attributes)[2]
        return built[self]


def _is_set(attribute, definition):
    """Whether the caller sets it. The others follow from the inputs."""
    return all(attribute.name not in (a.type_attr, a.number_attr, a.type_list_attr) for a in definition.input_arg)


class Output(NamedTuple):
    call: Call
    slot: int


def _tensor(given, argument, built):
    if isinstance(given, Call):
        given = given[0]
    if isinstance(given, Output):
        return given.call.build(built).outputs[given.slot]
    if argument.number_attr or argument.type_list_attr:
        return [_tensor(part, type(argument)(), built) for part in given]
    if argument.is_ref or argument.type == tf.resource.as_datatype_enum:
        variable = v1.Variable(given, use_resource=not argument.is_ref)
        return variable._ref() if argument.is_ref else variable.handle
    return tf.constant(given, tf.as_dtype(argument.type) if argument.type else None)


class Result(NamedTuple):
    outputs: list  # Our facts.
    actual: list  # TensorFlow's arrays, where it can fetch them.
    flops: int | None
    macs: int | None
    operation: tf.Operation


def check(call, executes=True, hides=True):
    """Checks every op of a call, also with parts of its inputs hidden.

    Where there is no kernel to execute, the oracle is TensorFlow's shape function.
    """
    with tf.Graph().as_default() as graph:
        if (withdrawn := op_def_registry.get(call.type).deprecation.version) > 0:  # Old files still have such ops.
            tf.import_graph_def(v1.GraphDef(versions={"producer": withdrawn - 1}))
        last = call.build({})
        operations = graph.get_operations()
        actual = _executed(graph, last) if executes else {}
    facts = {}
    for operation in operations:
        inputs = [facts[tensor.name] for tensor in operation.inputs]
        op = _apply(operation, inputs)
        assert op is not None, f"{operation.type} is undecided"
        facts.update(zip((tensor.name for tensor in operation.outputs), op.outputs, strict=True))
        _compare(op, operation, actual, {})
    assert operation is last
    flops, macs = _cost(op)
    for hidden, meanings in _partly_hidden(inputs) if hides else ():
        if partial := _apply(last, hidden):
            _compare(partial, last, actual, meanings)
            for ours, exact in zip(_cost(partial), (flops, macs), strict=True):
                assert ours in (None, exact), f"the cost is wrong for {hidden}"
    return Result(op.outputs, [actual.get(tensor.name) for tensor in last.outputs], flops, macs, last)


def _executed(graph, last):
    def fetches(operation):
        tensors = [tensor for tensor in operation.outputs if tensor.dtype not in (tf.resource, tf.variant)]
        return {tensor.name: tensor for tensor in tensors}

    with v1.Session(config=_AS_WRITTEN) as session:
        for variable in v1.global_variables():
            session.run(variable.initializer)
        wanted = {name: tensor for operation in graph.get_operations() for name, tensor in fetches(operation).items()}
        return {name: np.asarray(array) for name, array in session.run([wanted, last])[0].items()}


def _apply(operation, inputs):
    graph = v1.GraphDef(node=[operation.node_def])
    for attribute in operation.op_def.attr:  # Files leave out an attribute that has its default value.
        if attribute.HasField("default_value") and graph.node[0].attr[attribute.name] == attribute.default_value:
            del graph.node[0].attr[attribute.name]
    op = Op(operation.name, operation.type, RULES[operation.type], TensorFlowGraph(graph).main, 0, True)
    op.inputs = inputs
    try:
        outputs = RULES[op.type].shapes(op)
    except Undecided:
        return None
    op.outputs = [outputs] if isinstance(outputs, Tensor) else outputs
    return op


def _cost(op):
    """FLOPs and MACs, or None for what is unknown."""
    cost, parts = RULES[op.type].cost, [None, None]
    for index, formula in enumerate((cost.flops, cost.macs)):
        with suppress(Undecided):
            number = formula(op) if formula else 0
            parts[index] = None if cost.gap or isinstance(number, Unknown) else number
    assert all(part is None or (type(part) is int and part >= 0) for part in parts), parts
    return None if None in parts else parts[0] + 2 * parts[1], parts[1]


def is_scratch(operation, slot):
    outputs = operation.op_def.output_arg
    return slot < len(outputs) and outputs[slot].name.startswith(_SCRATCH)


def _compare(op, operation, actual, meanings):
    """`meanings` has the number that each Unknown stands for. One met for the first time is added."""

    def agree(ours, true, what):
        if true is None:
            return
        if isinstance(ours, Unknown):
            ours = meanings.setdefault(ours, true)
        assert ours == true or (what == "value" and _near(op.type, ours, true)), f"{what}: {context}"

    for slot, (ours, tensor) in enumerate(zip(op.outputs, operation.outputs, strict=True)):
        array = actual.get(tensor.name)
        context = f"{op.type}{op.inputs} gave {ours}, not {tensor.shape if array is None else (array.shape, array)}"
        assert ours.dtype == tensor.dtype.base_dtype.as_datatype_enum, context
        shape = tensor.shape if array is None else tf.TensorShape(array.shape)
        if (
            is_scratch(operation, slot)
            or tensor.dtype == tf.resource
            or shape.rank is None
            or isinstance(ours.dims, Unknown)
        ):
            continue
        assert len(ours.dims) == shape.rank, context
        for dim, true in zip(ours.dims, shape.as_list(), strict=True):
            assert type(dim) is int or isinstance(dim, Unknown), context
            agree(dim, true, "dimension")
        if ours.value is not None and array is not None:
            for number, true in zip(ours.value, array.ravel().tolist(), strict=True):
                agree(number, true, "value")


def _near(op_type, ours, true):
    """Kernels may approximate these functions, or sum in any order. All other values are exact."""
    inexact = {"Exp", "Log", "Pow", "Rsqrt", "Sqrt", "Reciprocal", "Inv", "Sum", "Mean", "Prod", "AddN", "Range"}
    inexact |= {"Cumsum", "Cumprod"}
    return isinstance(true, float) and op_type in inexact and np.isclose(ours, true, rtol=1e-6, atol=1e-6)


def _partly_hidden(inputs):
    """The inputs with one rank, dimension, value or element unknown, then with the batch unknown in all."""

    def unknown_for(number, meanings):
        unknown = Unknown(Origin("input", "hidden"))
        if number >= 0:  # Rules take an unknown size for a size, not for a marker such as -1.
            meanings[unknown] = number
        return unknown

    def hiding(numbers, place, meanings):
        if isinstance(numbers[place], Unknown):
            return numbers
        return (*numbers[:place], unknown_for(numbers[place], meanings), *numbers[place + 1 :])

    for index, tensor in enumerate(inputs):
        meanings = {}
        variants = [Tensor(tensor.dtype, Unknown(Origin("input", "hidden")), None, tensor.contents)]
        if isinstance(tensor.dims, tuple):
            variants += [Tensor(tensor.dtype, hiding(tensor.dims, at, meanings)) for at in range(len(tensor.dims))]
        if tensor.value:
            variants.append(Tensor(tensor.dtype, tensor.dims))
            places = range(min(len(tensor.value), 8))
            variants += [Tensor(tensor.dtype, tensor.dims, hiding(tensor.value, at, meanings)) for at in places]
        for variant in variants:
            yield [*inputs[:index], variant, *inputs[index + 1 :]], dict(meanings)
    meanings = {}
    leading = [tensor.dims[0] if isinstance(tensor.dims, tuple) and tensor.dims else None for tensor in inputs]
    shared = {dim: unknown_for(dim, meanings) for dim in leading if isinstance(dim, int)}
    yield (
        [
            Tensor(tensor.dtype, (shared[dim], *tensor.dims[1:])) if dim in shared and tensor.value is None else tensor
            for tensor, dim in zip(inputs, leading, strict=True)
        ],
        meanings,
    )
