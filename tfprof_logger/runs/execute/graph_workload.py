"""Makes a workload of a GraphDef, a MetaGraphDef or a `tf.Graph`. Only the last needs TensorFlow."""

import os
from typing import Any

from tensorboard.compat.proto import meta_graph_pb2, variable_pb2

from tfprof_logger.errors import ProfileError
from tfprof_logger.frontends.tensorflow.bridge import tensorflow
from .workload import Step, Workload

_VARIABLES = ("variables", "local_variables")
_MAIN_OPS = ("saved_model_main_op", "legacy_init_op", "table_initializer")


def saved_workload(message: Any, file: str, step: Step) -> Workload:
    """The workload of a GraphDef or MetaGraphDef, with the weights of `file`'s checkpoint, else its initialisers'."""
    if not hasattr(message, "graph_def"):
        return Workload(message.SerializeToString(), [Step(_initialisers(message), {})], step)
    folder = os.path.dirname(os.path.abspath(file))
    packed = [meta_graph_pb2.AssetFileDef.FromString(each.value) for each in _collection(message, "saved_model_assets")]
    assets = {
        asset.tensor_info.name: os.path.join(folder, "assets", os.path.basename(asset.filename))
        for asset in (*message.asset_file_def, *packed)
    }
    checkpoints = (os.path.join(folder, "variables", "variables"), os.path.abspath(file.removesuffix(".meta")))
    checkpoint = next((prefix for prefix in checkpoints if file and os.path.isfile(prefix + ".index")), None)
    saver = message.saver_def
    if checkpoint and saver.restore_op_name:
        setup = [
            _initialising_step(message, _VARIABLES[1:]),
            Step([saver.restore_op_name], {saver.filename_tensor_name: checkpoint}),
        ]
    elif any(node.HasField("variable") for node in message.object_graph_def.nodes):
        raise ProfileError(
            "The SavedModel's weights are needed to run it, but there is no variables/ folder beside its graph. "
            "Pass a whole SavedModel, unpacked in a local folder."
        )
    else:
        setup = [_initialising_step(message, _VARIABLES)]
    setup.append(Step(_main_ops(message), assets))
    return Workload(message.graph_def.SerializeToString(), setup, step._replace(feeds={**assets, **step.feeds}))


def live_graph_workload(graph: Any, session: Any, step: Step) -> Workload:
    """The workload of a `tf.Graph`. Given a session, the variables start from their values in it."""
    keys = [] if graph.building_function else [*_VARIABLES, *_MAIN_OPS]
    with graph.as_default():
        exported = tensorflow().compat.v1.train.export_meta_graph(collection_list=keys)
    workload = saved_workload(exported, "", step)
    if session is None:
        return workload
    variables = [variable for key in _VARIABLES for variable in graph.get_collection(key)]
    try:
        values = session.run({variable.initializer.inputs[1].name: variable for variable in variables})
    except tensorflow().errors.OpError:  # Not all are initialised yet.
        return workload
    return workload._replace(setup=[workload.setup[0]._replace(feeds=values), *workload.setup[1:]])


def _collection(meta_graph: meta_graph_pb2.MetaGraphDef, key: str) -> list[Any]:
    if key not in meta_graph.collection_def or not (kind := meta_graph.collection_def[key].WhichOneof("kind")):
        return []
    return list(getattr(meta_graph.collection_def[key], kind).value)


def _initialising_step(meta_graph: meta_graph_pb2.MetaGraphDef, keys: tuple[str, ...]) -> Step:
    records = [record for key in keys for record in _collection(meta_graph, key)]
    return Step([variable_pb2.VariableDef.FromString(record).initializer_name for record in records], {})


def _initialisers(graph_def: Any) -> list[str]:
    """Finds the variables' initialisers by their names, because a bare GraphDef does not list them."""
    assigning = (node for node in graph_def.node if node.op in ("Assign", "AssignVariableOp") and node.input)
    return [node.name for node in assigning if node.name == f"{node.input[0]}/Assign"]


def _main_ops(meta_graph: meta_graph_pb2.MetaGraphDef) -> list[str]:
    if "__saved_model_init_op" in meta_graph.signature_def:
        return [output.name for output in meta_graph.signature_def["__saved_model_init_op"].outputs.values()]
    return next((names for key in _MAIN_OPS if (names := _collection(meta_graph, key))), [])
