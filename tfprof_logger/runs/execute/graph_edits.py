"""Edits a workload's GraphDef so that it runs as a variant asks and its ops show in the trace."""

from collections.abc import Iterable
from typing import Any

from tfprof_logger.frontends.tensorflow.bridge import tensorflow
from tfprof_logger.ir.operands import split_tensor_name
from tfprof_logger.ir.reach import reached
from .variants import Variant
from .workload import Workload

MUST_COMPILE = "_XlaMustCompile"
# Keras 2 marks its recurrent layers so that cuDNN can stand in. The mark hides their ops from the trace.
_HAS_TWIN = "api_implements"
_LOWERS = "_lower_using_switch_merge"
_CALLS = ("PartitionedCall", "StatefulPartitionedCall")


def adapted_graph(workload: Workload, variant: Variant) -> Any:
    tf = tensorflow()
    graph = tf.compat.v1.GraphDef.FromString(workload.graph)
    marks = {_HAS_TWIN} if variant.xla or not tf.config.get_visible_devices("GPU") else set()
    if variant.xla is not None:  # XLA cannot compile a loop that has been lowered.
        marks.add(_LOWERS if variant.xla else MUST_COMPILE)
    _drop_unused_functions(graph, keep_twins=_HAS_TWIN not in marks)
    functions = graph.library.function
    for item in (*graph.node, *functions, *(node for function in functions for node in function.node_def)):
        for mark in marks:
            if mark in item.attr:
                del item.attr[mark]
    compiled = [f.signature.name for f in functions if MUST_COMPILE in f.attr and f.attr[MUST_COMPILE].b]
    for function in _called_from(graph, compiled).values():  # One first traced outside XLA asks to be lowered.
        for node in function.node_def:
            if _LOWERS in node.attr:
                del node.attr[_LOWERS]
    setting_up = _ancestors(graph, [name for step in workload.setup for name in step.fetches]) if variant.xla else ()
    for node in graph.node:
        if "/job:" in node.device:
            node.device = ""
        if variant.xla and node.op in _CALLS and node.name not in setting_up:
            node.attr[MUST_COMPILE].b = True
    return graph


def _ancestors(graph: Any, names: list[str]) -> set[str]:
    def op_names(tensors: Iterable[str]) -> list[str]:
        return [split_tensor_name(tensor.removeprefix("^"))[0] for tensor in tensors]

    inputs = {node.name: node.input for node in graph.node}
    return reached(op_names(names), lambda name: op_names(inputs.get(name, ())))


def _drop_unused_functions(graph: Any, keep_twins: bool) -> None:
    """Removes the functions that nothing calls. A SavedModel has many, and TensorFlow is slow to import them."""
    functions = graph.library.function
    twins = [function.signature.name for function in functions if keep_twins and _HAS_TWIN in function.attr]
    used = _called_from(graph, _callees(graph.node) + twins)
    for place in reversed(range(len(functions))):
        if functions[place].signature.name not in used:
            del functions[place]
    graph.library.ClearField("gradient")


def _called_from(graph: Any, names: list[str]) -> dict[str, Any]:
    """The named functions and all that they call, by name."""
    functions = {function.signature.name: function for function in graph.library.function}
    found = reached(names, lambda name: _callees(functions[name].node_def) if name in functions else ())
    return {name: functions[name] for name in found if name in functions}


def _callees(nodes: Iterable[Any]) -> list[str]:
    names = []
    for node in nodes:
        names.append(node.op)
        for value in node.attr.values():
            names += [value.func.name, *(function.name for function in value.list.func)]
    return names
