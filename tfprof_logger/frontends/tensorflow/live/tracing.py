"""Traces a function or a Keras model into a concrete function."""

import inspect
import re
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from tfprof_logger.errors import ProfileError
from tfprof_logger.frontends.tensorflow.bridge import tensorflow
from tfprof_logger.frontends.tensorflow.bridge.graphs import only_trace
from tfprof_logger.ir.caveats import Assumption
from tfprof_logger.ir.options import Options
from .keras_objects import is_keras
from .model_functions import check_gradients, model_function
from .traced_sizes import with_batch, with_shapes

_LONGEST_REASON = 200
# TensorFlow's error for adding a position table to sequences of another length. Groups: length, width, table's rows.
_ADDS_TABLE = re.compile(r"= AddV2\[.*input shapes: \[[\d?]+,(\d+),(\d+)\], \[(?:1,)?(\d+),\2\]")
_RUNS_BATCHES = re.compile(r"fit|evaluate|predict|\w+_on_batch")


class Traced(NamedTuple):
    function: Any
    input_names: list[str]  # Those that the user gave the inputs, where the function's own differ.
    specs: Sequence[Any] = ()  # The inputs' specs with their batch sizes open, if the trace has those filled in.
    assumptions: Sequence[Assumption] = ()


def is_tensor(item: object) -> bool:
    """Whether this is a tensor, an array or a TensorSpec, and not a variable or a plain Python value."""
    return hasattr(item, "shape") and hasattr(item, "dtype") and not hasattr(item, "assign")


def has_no_data(item: object) -> bool:
    """Whether this only describes a tensor, as a TensorSpec or the result of `keras.Input` does."""
    return is_tensor(item) and (_is_keras_tensor(item) or not hasattr(item, "__array__"))


def _is_keras_tensor(item: object) -> bool:
    return type(item).__name__ == "KerasTensor"


def trace(source: Any, examples: Sequence[Any], training: bool, options: Options) -> Traced:
    """Traces a source with the examples, or else with the inputs that it declares."""
    tf = tensorflow()
    is_concrete = hasattr(source, "graph") and hasattr(source, "structured_input_signature")
    if is_concrete and not training:
        return Traced(source, [])
    if is_keras(getattr(source, "__self__", None)) and _RUNS_BATCHES.fullmatch(source.__name__):
        raise ProfileError(f"{source.__name__} cannot be traced. Pass the model itself, or use KerasCallback with fit.")
    arguments, keywords = [tf.nest.map_structure(_spec, example) for example in examples], {}
    names: list[str] = []
    guesses: list[Assumption] = []
    has_signature = is_concrete or (not is_keras(source) and bool(getattr(source, "input_signature", None)))
    if is_keras(source):
        arguments, names, guesses = _keras_arguments(source, arguments)
    elif is_concrete and not examples:
        arguments, keywords = source.structured_input_signature
    elif getattr(source, "input_signature", None):
        arguments = list(source.input_signature)
    elif not examples and _needs_arguments(source):
        if not training and (function := only_trace(source)):
            return Traced(function, [])
        raise ProfileError(
            "The function has no input signature. Pass example inputs or tf.TensorSpecs: "
            "profile(function, example), or write_op_log(function, log_dir, inputs=[example])."
        )
    names = names or _given_names(source, arguments)
    function = model_function(source, examples, training) if is_keras(source) or training else source
    if not hasattr(function, "get_concrete_function"):
        function = tf.function(function)
    specs = batched = tf.nest.flatten(list(arguments))
    if not has_signature:
        typed = _typed_names(source, arguments, names)
        specs = with_shapes(specs, typed, options.shapes, are_fixed=bool(examples or getattr(source, "inputs", None)))
        batched = with_batch(specs, typed, options)

    def traced_with(flat: Sequence[Any]) -> Any:
        return function.get_concrete_function(*tf.nest.pack_sequence_as(list(arguments), flat), **keywords)

    try:
        concrete = None
        if any(new is not old for new, old in zip(batched, specs, strict=True)):
            with suppress(Exception):  # The analysis of the open trace says better why that size does not fit.
                concrete = traced_with(batched)
        open_specs = _tensors_in(specs) if concrete else ()
        concrete = concrete or traced_with(specs)
    except Exception as error:  # The model's own code may raise anything.
        if (added := _ADDS_TABLE.search(str(error))) and int(added[1]) > int(added[3]):
            problem = f"The input needs {added[1]} positions, and the table that the model adds to it has {added[3]}."
        elif examples:
            problem = f"The model cannot be traced with the example inputs: {gist(error)}. {_advice(error, examples)}"
        elif options.shapes and is_keras(source):
            problem = " ".join([f"The given shapes do not fit the model: {gist(error)}.", *map(_sentence, guesses)])
        elif guesses:
            problem = f"The model cannot be traced: {gist(error)}. {_sentence(guesses[0])}"
        else:
            raise
        raise ProfileError(problem) from error
    if training:
        check_gradients(concrete)
    return Traced(concrete, names, open_specs, guesses)


def _sentence(guess: Assumption) -> str:
    return f"{guess.message[0].upper()}{guess.message[1:]}."


def _typed_names(source: Any, arguments: Sequence[Any], names: Sequence[str]) -> list[str]:
    """What a user would call each item of the flattened arguments, or "?" where only the trace can tell."""
    flat = tensorflow().nest.flatten(list(arguments))
    if len(names) == len(flat):
        return list(names)
    parameters: list[str] = []
    if len(flat) == len(arguments):
        with suppress(TypeError, ValueError):
            parameters += inspect.signature(getattr(source, "python_function", source)).parameters
    parameters += ["?"] * len(flat)
    return [getattr(item, "name", None) or name for item, name in zip(flat, parameters, strict=False)]


def _advice(error: Exception, examples: Sequence[Any]) -> str:
    """What to tell a user whose examples could not be traced."""
    tf, first = tensorflow(), examples[0]
    sizes = isinstance(first, (tuple, list)) and all(size is None or isinstance(size, int) for size in first)
    if sizes or isinstance(first, tf.TensorShape):
        return "To give a shape, pass a tf.TensorSpec or shapes=."
    if isinstance(first, tf.data.Dataset):
        return "Pass the inputs of one batch, such as next(iter(dataset))[0]."
    if "multiple values for argument 'training'" in str(error):
        return "Pass the inputs without the labels. To count the loss too, profile your training step."
    if isinstance(error, NotImplementedError) and "call()" in str(error):
        return "Profile one of its parts, or its train_step."
    return "It must work under tf.function, on arrays, tensors or tf.TensorSpecs that include the batch dimension."


def example_tensors(source: Any, examples: Sequence[Any], wanted: int) -> list[Any]:
    """The examples as a flat list of tensors. If those are not the `wanted` number, a signature converts the rest."""
    concrete = getattr(source, "structured_input_signature", None)
    specs = concrete[0] if concrete else getattr(source, "input_signature", None)
    if examples and specs and not is_keras(source) and len(_tensors_in(examples)) != wanted:
        examples = [*map(_as_declared, examples, specs), *examples[len(specs) :], *specs[len(examples) :]]
    return _tensors_in(examples)


def _tensors_in(examples: Sequence[Any]) -> list[Any]:
    return [item for item in tensorflow().nest.flatten(list(examples), expand_composites=True) if is_tensor(item)]


def _as_declared(example: Any, spec: Any) -> Any:
    """An example with its plain Python values turned into the tensors that a signature's `spec` declares."""
    tf = tensorflow()
    if isinstance(spec, Mapping) and isinstance(example, Mapping):
        return {key: _as_declared(example.get(key, part), part) for key, part in spec.items()}
    if isinstance(spec, (list, tuple)) and isinstance(example, (list, tuple)):
        return list(map(_as_declared, example, spec))
    if not isinstance(spec, tf.TensorSpec) or is_tensor(example):
        return example
    try:
        return tf.convert_to_tensor(example, spec.dtype)
    except (TypeError, ValueError) as error:
        raise ProfileError(f"An example input does not fit the function's signature: {gist(error)}.") from None


def gist(error: Exception) -> str:
    """An error's innermost message in one plain line. AutoGraph and Keras wrap it in their own, and colour it."""
    text = re.sub(r"\x1b\[\d+m", "", str(error))
    inner = re.split(r"Exception encountered(?:: | when calling .*\n)|\n +\w+Error: ", text)[-1].strip()
    line = inner.partition("\n")[0] or type(error).__name__
    return (line if len(line) <= _LONGEST_REASON else line.partition(". ")[0][:_LONGEST_REASON]).rstrip(".")


def _spec(example: Any) -> Any:
    tf = tensorflow()
    if not is_tensor(example) or isinstance(example, tf.TypeSpec):
        return example
    return _keras_spec(example) if _is_keras_tensor(example) else tf.type_spec_from_value(example)


def _given_names(source: Any, arguments: Sequence[Any]) -> list[str]:
    """Names for the inputs, which TensorFlow would number: a dict's keys, or the parameters of Keras's `call`."""
    if any(getattr(spec, "name", None) for spec in tensorflow().nest.flatten(list(arguments))):
        return []
    if len(arguments) == 1 and isinstance(arguments[0], Mapping) and all(map(is_tensor, arguments[0].values())):
        return list(map(str, sorted(arguments[0])))
    if is_keras(source) and all(map(is_tensor, arguments)):
        parameters = inspect.signature(source.call).parameters.values()
        return [each.name for each in parameters if each.kind is each.POSITIONAL_OR_KEYWORD][: len(arguments)]
    return []


def _needs_arguments(function: Any) -> bool:
    try:
        inspect.signature(getattr(function, "python_function", function)).bind()
    except TypeError:
        return True
    return False


def _keras_arguments(model: Any, examples: list[Any]) -> tuple[list[Any], list[str], list[Assumption]]:
    """What to trace a model with, the names of its inputs, and what had to be guessed of them."""
    tf, keras = tensorflow(), sys.modules.get("keras")
    if isinstance(model, getattr(keras, "Layer", ())) and keras and keras.backend.backend() != "tensorflow":
        raise ProfileError(f"Keras is running on {keras.backend.backend()}. Set KERAS_BACKEND=tensorflow to profile.")
    if inputs := getattr(model, "inputs", None) if getattr(model, "built", True) else None:
        structure = model.input if len(inputs) > 1 else inputs[0]
        with suppress(AttributeError, ValueError):  # A Sequential of Keras 3 has no `input` until it is called.
            structure = model.input if isinstance(model.input, dict) else structure
        names = [tensor.name.partition(":")[0] for tensor in tf.nest.flatten(structure)]
        if len(examples) == len(inputs) > 1:  # profile(model, a, b) for model([a, b])
            examples = [tf.nest.pack_sequence_as(structure, examples)]
        if examples and isinstance(examples[0], dict):
            names = sorted(examples[0])
        return examples or [tf.nest.map_structure(_keras_spec, structure)], names, []
    if examples:
        return examples, [], []
    if recorded := (model.save_spec() if hasattr(model, "save_spec") else None):
        return list(recorded[0]), [], []
    built_for = (model.get_build_config() or {}).get("input_shape") if hasattr(model, "input_dtype") else None
    if isinstance(built_for, (tuple, list)) and all(dim is None or isinstance(dim, int) for dim in built_for):
        guess = (
            f"the input is taken to be {model.input_dtype}, as Keras does not record it; an example input decides it"
        )
        return [tf.TensorSpec([None, *built_for[1:]], model.input_dtype)], [], [Assumption("example", "", guess)]
    raise ProfileError(
        f"The model '{model.name}' does not declare its inputs. Pass example inputs or tf.TensorSpecs: "
        "profile(model, example), or write_op_log(model, log_dir, inputs=[example])."
    )


def _keras_spec(tensor: Any) -> Any:
    tf = tensorflow()
    if hasattr(tensor, "type_spec"):
        return tensor.type_spec
    kind = tf.SparseTensorSpec if getattr(tensor, "sparse", False) else tf.TensorSpec
    return kind(tensor.shape, tensor.dtype)
