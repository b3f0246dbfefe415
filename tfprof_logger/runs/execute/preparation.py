"""Turns a source and its inputs into a workload."""

import os
from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import Any

from tfprof_logger.errors import ProfileError
from tfprof_logger.frontends.models import Invocation, Model
from tfprof_logger.frontends.tensorflow.bridge import tensorflow
from tfprof_logger.frontends.tensorflow.bridge.keras_state import random_state_kept
from tfprof_logger.frontends.tensorflow.files.saved_calls import CALL
from tfprof_logger.frontends.tensorflow.files.saved_graph import SavedGraph
from tfprof_logger.frontends.tensorflow.graph import graph_of
from tfprof_logger.frontends.tensorflow.keras_files.reading import KerasFile
from tfprof_logger.frontends.tensorflow.live.keras_objects import tf_variable
from tfprof_logger.frontends.tensorflow.live.objects import LiveModel
from tfprof_logger.frontends.tensorflow.live.tracing import has_no_data, is_tensor
from tfprof_logger.ir.options import given_for
from tfprof_logger.ir.program import Program
from tfprof_logger.tables.rows import Tables
from .graph_workload import live_graph_workload, saved_workload
from .input_arrays import as_array, made_array
from .live_workload import function_workload
from .workload import Step, Workload


def runnable(model: Model, signature: str | None) -> Model:
    """The model with its weights loaded. Counting a file does not read them."""
    if isinstance(model, KerasFile):
        keras = import_module(type(model.model).__module__.partition(".")[0])
        try:
            with random_state_kept():
                model.model = keras.models.load_model(model.file, compile=False)
        except (OSError, ValueError) as error:
            raise ProfileError(f"The weights of {model.path} cannot be loaded: {error}") from error
    elif isinstance(model, SavedGraph) and model.file:
        has_objects = hasattr(model.message, "object_graph_def") and model.message.object_graph_def.nodes
        if has_objects and (signature == CALL or not (signature or model.signatures())):
            model.program(Invocation(signature))  # Refuses one that has no traced call either, or several.
            return LiveModel(_loaded_call(os.path.dirname(model.file)))
    return model


def _loaded_call(folder: str) -> Any:
    """Loads a SavedModel, and returns the trace of its `__call__` that is not for training."""
    tf = tensorflow("Measuring")
    loaded = tf.saved_model.load(folder)
    traces = getattr(loaded, CALL).concrete_functions
    trace = min(traces, key=lambda f: sum(item is True for item in tf.nest.flatten(f.structured_input_signature)))
    trace.model = loaded  # The model owns the variables, so it must outlive this call.
    return trace


def fed_workload(
    model: Model, program: Program, tables: Tables, given: Mapping[str, Any], values: Mapping[str, Any], run: list[str]
) -> Workload:
    """The workload of a model that is fed by name. `run` names the outputs and ops to run."""
    defaulted = {node.name for node in graph_of(program).proto.node if node.op == "PlaceholderWithDefault"}
    feeds = {}
    for name, array in _arrays(tables, given, values).items():
        tensor = program.inputs[name].tensor if name in program.inputs else name
        if name in program.inputs or name not in defaulted or name in given or given_for(name, values) is not None:
            feeds[tensor if ":" in tensor else tensor + ":0"] = array
    step = Step(run, feeds)
    if isinstance(model, SavedGraph):
        return saved_workload(model.message, model.file, step)
    return live_graph_workload(program.live, model.session if isinstance(model, LiveModel) else None, step)


def traced_workload(
    program: Program, tables: Tables, examples: Sequence[Any], values: Mapping[str, Any], run: list[str]
) -> Workload:
    """The workload of a traced function, on the examples or else on made-up inputs."""
    tf, function = tensorflow(), program.live
    items = tf.nest.flatten(list(examples))
    variables = {id(item): tf_variable(item) for item in items if hasattr(item, "assign")}
    parts = tf.nest.flatten([item for item in items if id(item) not in variables], expand_composites=True)
    # Python's numbers and strings are tensors only to a function that has a signature.
    matching = ([part for part in parts if is_tensor(part)], parts, examples)
    given = next((list(each) for each in matching if len(each) == len(program.inputs)), [])
    if not given and any(is_tensor(part) and as_array(part) is not None for part in parts):
        raise ProfileError(f"The function has {len(program.inputs)} input tensor(s), but {len(parts)} were given.")
    named = dict(zip(program.inputs, given, strict=False))
    for name, entry in program.inputs.items():
        if entry.leading != "batch" and (name not in named or has_no_data(named[name])):
            raise ProfileError(f"No data can be made for the sparse or ragged input '{name}'. Pass a real example.")
    arrays = _arrays(tables, named, values)
    by_tensor = {entry.tensor: arrays[name] for name, entry in program.inputs.items()}
    passed = iter(variables.values())
    explicit = function.inputs[: len(function.inputs) - len(function.captured_inputs)]
    arguments = [by_tensor[tensor.name] if tensor.name in by_tensor else next(passed, None) for tensor in explicit]
    return function_workload(function, graph_of(program).proto.library, arguments, run)


def _arrays(tables: Tables, given: Mapping[str, Any], values: Mapping[str, Any]) -> dict[str, Any]:
    """The data for each input: from `values`, else the given example, else made up."""
    arrays = {}
    for name, tensor in tables.inputs.items():
        value = given_for(name, values)
        array = as_array(given[name]) if name in given and value is None else None
        arrays[name] = made_array(name, tensor, value) if array is None else array
    return arrays
