"""What Keras 2 and 3 know about a layer or a running `fit`, but do not publish."""

import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from . import tensorflow


def inner_layers(layer: Any) -> list[Any]:
    """The layers directly inside a layer. Only a Model lists them in public."""
    flatten = getattr(layer, "_flatten_layers", None)
    return list(flatten(include_self=False, recursive=False) if flatten else getattr(layer, "layers", ()))


def layer_tree(layer: Any) -> Iterator[Any]:
    """A layer and those inside it, at any depth."""
    yield layer
    for inner in inner_layers(layer):
        yield from layer_tree(inner)


def with_idf_weights(model: Any) -> Any:
    """Gives each TF-IDF lookup a stand-in weight, without which it cannot be called. The count is the same."""
    for layer in layer_tree(model):
        if getattr(layer, "output_mode", None) == "tf_idf" and not hasattr(layer, "idf_weights_const"):
            layer.idf_weights_const = tensorflow().ones([1])
    return model


@contextmanager
def random_state_kept() -> Iterator[None]:
    """Restores the random generators on exit. Keras draws a seed for each initialiser and dropout that it builds."""
    backends = (sys.modules.get(f"{name}.src.backend") for name in ("keras", "tf_keras"))
    seeded = (getattr(getattr(backend, "_SEED_GENERATOR", None), "generator", None) for backend in backends)
    context = import_module("tensorflow.python.eager.context").context()
    generators = [random, *filter(None, (*seeded, getattr(context, "_rng", None)))]
    states = [generator.getstate() for generator in generators]
    try:
        yield
    finally:
        for generator, state in zip(generators, states, strict=True):
            generator.setstate(state)


def steps_per_call(model: Any) -> int:
    """The steps in one call of the train function. Keras 2 keeps a variable, which it lowers as an epoch ends."""
    variable = getattr(model, "_steps_per_execution", None)
    return int(model.steps_per_execution if variable is None else variable)
