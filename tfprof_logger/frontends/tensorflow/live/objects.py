"""The model of an object of a running TensorFlow: a graph, a function or a Keras model."""

from typing import Any

from tfprof_logger.errors import ProfileError, listing
from tfprof_logger.frontends.models import Invocation, Model
from tfprof_logger.frontends.tensorflow.bridge import tensorflow
from tfprof_logger.ir.program import Program
from .graphs import described_inputs, function_program, graph_program, tensor_of, variable_row
from .keras_objects import handle_key, is_keras, layer_types, owners_of, weights_of
from .traced_sizes import has_open_batch
from .tracing import example_tensors, trace


class LiveModel(Model):
    """A graph, session, function or Keras model of this process. None stands for the default graph."""

    def __init__(self, source: Any) -> None:
        tf = tensorflow("Profiling a live graph, function or model")
        if source is None and tf.executing_eagerly():
            raise ProfileError(
                "There is no graph to profile: TensorFlow is executing eagerly, so the default graph is empty. "
                "Pass a tf.Graph, a tf.function or a Keras model."
            )
        self.session = source if isinstance(source, tf.compat.v1.Session) else None
        self._source = tf.compat.v1.get_default_graph() if source is None else source.graph if self.session else source
        self.is_traced = not isinstance(self._source, tf.Graph)

    def program(self, invocation: Invocation) -> Program:
        source, signature, examples = self._source, invocation.signature, invocation.examples
        is_loaded_model = hasattr(source, "signatures") and not is_keras(source)
        if is_loaded_model and (signature or not (examples and callable(source))):
            source = _loaded_signature(source.signatures, signature) or source
        elif signature is not None:
            kind = type(source).__name__
            raise ProfileError(f"Only a SavedModel has signatures; a {kind} has none named '{signature}'.")
        return _traced_program(source, invocation) if self.is_traced else _graph_program(source, invocation)


def _graph_program(graph: Any, invocation: Invocation) -> Program:
    if invocation.examples or invocation.training:
        raise ProfileError("A tf.Graph is counted as it was built. It takes neither example inputs nor training=True.")
    if not getattr(graph, "outputs", None):
        return graph_program(graph, invocation.stacks)
    program = function_program(graph, invocation.stacks, {}, {})
    return program._replace(inputs=described_inputs(program.inputs, graph))


def _traced_program(source: Any, invocation: Invocation) -> Program:
    examples = invocation.examples
    if isinstance(source, type):
        raise ProfileError(f"{source.__name__} is a class. Pass an instance of it, such as {source.__name__}().")
    if not callable(source):
        raise ProfileError(
            f"An object of type {type(source).__name__} cannot be profiled. "
            "Pass a path, a tf.Graph, a GraphDef, a function or a Keras model."
        )
    traced = trace(source, examples, invocation.training, invocation.options)
    model = getattr(source, "__self__", source)  # A method, such as `train_step`, has its model's weights.
    weights = {handle_key(weight.variable): variable_row(*weight) for weight in weights_of(model)}
    graph = traced.function.graph
    optimiser = None if model is source else getattr(model, "optimizer", None)
    owners, roles = ([model, optimiser], {}) if weights else owners_of(graph, source, examples)
    program = function_program(graph, invocation.stacks, weights, roles)
    given = example_tensors(source, examples, len(program.inputs))
    inputs = dict(program.inputs)
    if len(given) == len(inputs):
        inputs = {
            name: entry._replace(example=tensor_of(example, name))
            for (name, entry), example in zip(inputs.items(), given, strict=True)
        }
    if len(traced.specs) == len(inputs):
        for (name, entry), spec in zip(inputs.items(), traced.specs, strict=True):
            if has_open_batch(spec):
                inputs[name] = entry._replace(declared=tensor_of(spec, name), is_open=True)
    named = source.graph if traced.function is source else source
    name = str(getattr(named, "__name__", None) or getattr(named, "name", None) or type(source).__name__)
    return program._replace(
        name=name,
        signature=invocation.signature,
        inputs=described_inputs(inputs, graph, traced.input_names),
        weights=list(weights.values()),
        live=traced.function,
        assumptions=traced.assumptions,
        layer_types=layer_types(owners),
    )


def _loaded_signature(signatures: Any, wanted: str | None) -> Any:
    """The wanted, only or default signature of what `tf.saved_model.load` returned, or None."""
    names = sorted(signatures)
    if wanted is not None and wanted not in names:
        raise ProfileError(f"The model has no signature '{wanted}'. Its signatures are: {listing(names)}.")
    return signatures.get(wanted or (names[0] if len(names) == 1 else "serving_default"))
