"""Turns a source and its inputs into a workload."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import Any

from tfprof_logger.api.model_files import ModelFile, read_model
from tfprof_logger.errors import ProfileError
from tfprof_logger.frontends.tensorflow.bridge import is_loaded, tensorflow
from tfprof_logger.frontends.tensorflow.bridge.keras_state import random_state_kept
from tfprof_logger.frontends.tensorflow.files.meta_graphs import Tags, chosen_meta_graph
from tfprof_logger.frontends.tensorflow.files.saved_calls import CALL
from tfprof_logger.frontends.tensorflow.live.keras_objects import tf_variable
from tfprof_logger.frontends.tensorflow.live.tracing import has_no_data, is_tensor
from tfprof_logger.ir.options import given_for
from tfprof_logger.ir.program import Program
from tfprof_logger.tables.rows import Tables
from .graph_workload import live_graph_workload, saved_workload
from .input_arrays import as_array, made_array
from .live_workload import function_workload
from .workload import Step, Workload


def runnable(source: Any, tags: Tags, signature: str | None) -> Any:
    """Counting a file leaves its weights unread. This gives a source that has them."""
    if hasattr(source, "meta_graphs"):
        return chosen_meta_graph(source, tags)
    if not isinstance(source, (str, os.PathLike)):
        return source
    model = read_model(source, tags, constants=True)
    if model.keras_model is not None:
        keras = import_module(type(model.keras_model).__module__.partition(".")[0])
        try:
            with random_state_kept():
                return model._replace(keras_model=keras.models.load_model(model.file, compile=False))
        except (OSError, ValueError) as error:
            raise ProfileError(f"The weights of {model.path} cannot be loaded: {error}") from error
    has_objects = hasattr(model.message, "object_graph_def") and model.message.object_graph_def.nodes
    if has_objects and (signature == CALL or not (signature or model.signatures())):
        model.program(signature)  # Refuses one that has no traced call either, or several.
        return _loaded_call(os.path.dirname(model.file))
    return model


def _loaded_call(folder: str) -> Any:
    """The trace that is not for training. It holds on to the model, which owns its variables."""
    tf = tensorflow("Measuring")
    loaded = tf.saved_model.load(folder)
    traces = getattr(loaded, CALL).concrete_functions
    trace = min(traces, key=lambda f: sum(item is True for item in tf.nest.flatten(f.structured_input_signature)))
    trace.model = loaded
    return trace


def is_graph(source: Any) -> bool:
    """Its inputs are fed by name, where a function is traced with them."""
    if isinstance(source, ModelFile):
        return source.keras_model is None
    if source is None or hasattr(source, "SerializeToString"):
        return True
    return is_loaded() and isinstance(source, (tensorflow().Graph, tensorflow().compat.v1.Session))


def graph_workload(
    source: Any, program: Program, tables: Tables, given: Mapping[str, Any], values: Mapping[str, Any], run: list[str]
) -> Workload:
    """`run` names the outputs and ops to run."""
    defaulted = {node.name for node in program.graph.node if node.op == "PlaceholderWithDefault"}
    feeds = {}
    for name, array in _arrays(tables, given, values).items():
        tensor = program.inputs[name].tensor if name in program.inputs else name
        if name in program.inputs or name not in defaulted or name in given or given_for(name, values) is not None:
            feeds[tensor if ":" in tensor else tensor + ":0"] = array
    step = Step(run, feeds)
    if isinstance(source, ModelFile):
        return saved_workload(source.message, source.file, step)
    if hasattr(source, "SerializeToString"):
        return saved_workload(source, "", step)
    return live_graph_workload(program.live, source if hasattr(source, "run") else None, step)


def traced_workload(
    program: Program, tables: Tables, examples: Sequence[Any], values: Mapping[str, Any], run: list[str]
) -> Workload:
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
    return function_workload(function, program.graph.library, arguments, run)


def _arrays(tables: Tables, given: Mapping[str, Any], values: Mapping[str, Any]) -> dict[str, Any]:
    arrays = {}
    for name, tensor in tables.inputs.items():
        value = given_for(name, values)
        array = as_array(given[name]) if name in given and value is None else None
        arrays[name] = made_array(name, tensor, value) if array is None else array
    return arrays
