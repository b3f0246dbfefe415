"""What a MetaGraphDef says about its variables: in collections (version 1) or in its object graph."""

import re
from typing import Any

from google.protobuf.message import DecodeError
from tensorboard.compat.proto import variable_pb2

from tfprof_logger.errors import ProfileError, listing
from tfprof_logger.frontends.tensorflow.attributes import dims_from_proto
from tfprof_logger.frontends.tensorflow.graph import graph_of
from tfprof_logger.ir import dtypes
from tfprof_logger.ir.caveats import Assumption
from tfprof_logger.ir.dimensions import Origin
from tfprof_logger.ir.operands import split_tensor_name
from tfprof_logger.ir.program import Program, VariableRow
from tfprof_logger.ir.tensors import TensorInfo, plain_dims

_STATE_OWNERS = ("_tf_keras_metric", "optimizer")
_SEED = re.compile(r"(^|/)seed_generator_state(_\d+)*$")  # Keras 3's name for its random state.
_METRIC_STATE = re.compile(r"(^|/)(total|count|(true|false)_(posi|nega)tives)(_\d+)*$")


def _info(name: str, dtype: int, shape: Any) -> TensorInfo:
    return TensorInfo(dtypes.name_of(dtypes.base(dtype)), plain_dims(dims_from_proto(shape, Origin("data", name))))


def collection_variables(meta_graph: Any) -> dict[str, VariableRow]:
    """The variables that a version 1 graph lists in its collections, by their ops' names."""

    def names(collection: str) -> set[str]:
        found = meta_graph.collection_def.get(collection)
        entries = found.bytes_list.value if found else ()
        try:
            return {split_tensor_name(variable_pb2.VariableDef.FromString(entry).variable_name)[0] for entry in entries}
        except DecodeError:
            raise ProfileError(f"The collection '{collection}' is damaged. Export the model again.") from None

    trainable, local = names("trainable_variables"), names("local_variables") | names("global_step")
    listed = trainable | local | names("variables")
    return {
        node.name: VariableRow(
            node.name,
            _info(node.name, node.attr["dtype"].type, node.attr["shape"].shape),
            trainable=node.name in trainable,
            parameter=node.name in trainable or node.name not in local,
        )
        for node in meta_graph.graph_def.node
        if node.name in listed and "shape" in node.attr and "dtype" in node.attr
    }


def with_object_variables(program: Program, object_graph: Any, whole_model: bool) -> Program:
    """The program with the variables that its signature captures and, for a `whole_model` of Keras, its weights."""
    objects, functions = object_graph.nodes, object_graph.concrete_functions
    rows: dict[int, VariableRow] = {}
    lists = {
        child.local_name: [item.node_id for item in objects[child.node_id].children]
        for child in objects[0].children
        if child.local_name in ("variables", "trainable_variables") and 0 <= child.node_id < len(objects)
    }
    is_keras = len(lists) == 2
    # Keras 2 leaves the variables of a frozen layer marked as trainable.
    frozen = set(lists["variables"]) - set(lists["trainable_variables"]) if is_keras else set()

    state = {slot.slot_variable_node_id for owner in objects for slot in owner.slot_variables}
    state_owners = [owner for owner in objects if owner.user_object.identifier in _STATE_OWNERS]
    state.update(child.node_id for owner in state_owners for child in owner.children)

    def row(number: int) -> VariableRow | None:
        if number not in rows and 0 <= number < len(objects) and objects[number].HasField("variable"):
            variable = objects[number].variable
            info, trainable = _info(variable.name, variable.dtype, variable.shape), variable.trainable
            is_state = number in state or (not trainable and "int" in info.dtype and _SEED.search(variable.name))
            rows[number] = VariableRow(variable.name, info, trainable and number not in frozen, not is_state)
        return rows.get(number)

    # Names can repeat, so a handle is matched by its place among the captures of a signature's call.
    variables = {}
    for node in graph_of(program).proto.node:
        if node.op == "StatefulPartitionedCall" and "f" in node.attr and node.attr["f"].func.name in functions:
            captures = functions[node.attr["f"].func.name].bound_inputs
            for tensor, number in zip(reversed(node.input), reversed(captures), strict=False):
                if variable := row(number):
                    variables[split_tensor_name(tensor)[0]] = variable
    if not whole_model or not is_keras:
        return program._replace(variables=variables, weights=[])
    captured = set(rows)
    listed = {number: variable for number in lists["variables"] if (variable := row(number)) and variable.parameter}
    unused = [number for number in listed if number not in captured]
    totals = [listed.pop(number).name for number in unused if _is_metric_state(listed[number])]
    message = f"from their names, these unused variables are taken for a metric's state: {listing(totals, 3)}"
    guesses = [Assumption("parameters", totals[0], message)] if totals else []
    return program._replace(variables=variables, weights=list(listed.values()), assumptions=guesses)


def _is_metric_state(variable: VariableRow) -> bool:
    """Whether a variable is named as a metric's are. An export lists those beside the weights, with no owner."""
    return not variable.trainable and "float" in variable.tensor.dtype and bool(_METRIC_STATE.search(variable.name))
