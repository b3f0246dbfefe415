"""The Keras layers, optimisers and metrics that a function refers to, and what they say of their variables."""

import functools
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

from tfprof_logger.frontends.tensorflow.bridge import tensorflow
from tfprof_logger.frontends.tensorflow.bridge.keras_state import inner_layers
from tfprof_logger.frontends.tensorflow.bridge.variables import unwrapped_class

_MOST_VISITED, _MOST_ITEMS = 5000, 200
_LIBRARIES = ("tensorflow", "keras", "tf_keras", "numpy", "builtins")


class Role(NamedTuple):
    trainable: bool
    parameter: bool


class Weight(NamedTuple):
    variable: Any
    name: str
    trainable: bool


def is_keras(source: object) -> bool:
    """Whether this is a model or layer of Keras 2 or 3. It asks the class, for an unbuilt model has no weights."""
    return hasattr(source.__class__, "count_params") and hasattr(source.__class__, "trainable_weights")


def tf_variable(weight: Any) -> Any:
    """The `tf.Variable` of a Keras weight. Keras 3 wraps it."""
    return weight if isinstance(weight, tensorflow().Variable) else weight.value


def handle_key(variable: Any) -> int:
    """The id by which a function's captures know a variable. For a mirrored one, that of its first copy."""
    return id(getattr(variable, "values", [variable])[0].handle)


def weights_of(source: Any) -> list[Weight]:
    """A Keras model's variables as `count_params` sees them, each with its name and whether it is trained."""
    if not is_keras(source):
        return []
    trained = {id(weight) for weight in source.trainable_weights}
    return [
        Weight(tf_variable(weight), getattr(weight, "path", weight.name).removesuffix(":0"), id(weight) in trained)
        for weight in source.weights
        if hasattr(weight, "assign")  # Keras 2 lists vocabularies among the weights.
    ]


def untrained(*roots: object) -> set[int]:
    """The `handle_key` of each variable that the Keras objects reachable from `roots` leave out of training."""
    return {key for item in _reachable(roots) for key, role in dict(_roles(item)).items() if not role.trainable}


def owners_of(graph: Any, *roots: object) -> tuple[list[Any], dict[int, Role]]:
    """The objects that a function's graph may have used, and the roles of their variables by `handle_key`."""
    captured = {id(outer) for outer, _ in graph.captures}
    owners, roles = [], dict[int, Role]()
    for item in _reachable(roots):
        own = dict(_roles(item))
        if not own or not captured.isdisjoint(own):
            owners.append(item)
            roles |= {key: role for key, role in own.items() if role.parameter or key not in roles}
    return owners, roles


def _reachable(roots: Iterable[Any]) -> Iterator[Any]:
    """The layers, optimisers and metrics found through closures, globals, attributes and containers, nearest first."""
    seen, pending = dict[int, Any](), deque(roots)
    while pending and len(seen) < _MOST_VISITED:
        if id(item := pending.popleft()) not in seen:
            seen[id(item)] = item
            if _keeps_state(item) or _is_of(item, "Layer"):
                yield item
                pending += vars(item).values() if _keeps_state(item) else [vars(item).get("optimizer")]
            else:
                with suppress(Exception):  # Any object of the user's may be met.
                    pending += _held_by(item)


def _keeps_state(item: object) -> bool:
    """Whether this is an optimiser or a metric, whose variables are no weights."""
    return _is_of(item, "Metric", "Optimizer", "OptimizerV2", "BaseLossScaleOptimizer")


def _is_of(item: object, *keras_classes: str) -> bool:
    return any(kind.__name__ in keras_classes and "keras" in kind.__module__ for kind in type(item).__mro__)


def _held_by(item: Any) -> Iterable[Any]:
    """The objects that the search goes on to from this one. It keeps out of modules, classes and libraries."""
    kind = type(item)  # `isinstance` would ask a lazy module for its class, and so import it.
    if issubclass(container := unwrapped_class(kind), (list, tuple, set, dict)):
        return islice(item.values() if issubclass(container, dict) else item, _MOST_ITEMS)
    if kind is MethodType:
        return item.__self__, item.__func__
    if kind is functools.partial:
        return item.func, item.args, item.keywords
    if hasattr(kind, "python_function"):
        return [item.python_function]
    if kind is FunctionType:
        return _named_in(item)
    if issubclass(kind, (type, ModuleType)) or str(kind.__module__).partition(".")[0] in _LIBRARIES:
        return vars(item).values() if kind.__name__ in ("Module", "Checkpoint") else ()
    return [*getattr(item, "__dict__", {}).values(), *vars(kind).values()] if kind.__dictoffset__ else ()


def _named_in(function: FunctionType) -> Iterator[Any]:
    """What a function refers to: its closure, its defaults and, unless it is a library's, the globals it names."""
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # A variable of an outer function that has no value yet.
            yield cell.cell_contents
    yield from function.__defaults__ or ()
    codes = [] if str(function.__module__).partition(".")[0] in _LIBRARIES else [function.__code__]
    for code in codes:
        yield from (function.__globals__[name] for name in code.co_names if name in function.__globals__)
        codes += [inner for inner in code.co_consts if isinstance(inner, CodeType)]


def _roles(item: Any) -> Iterator[tuple[int, Role]]:
    """The role of each of an object's variables, by `handle_key`. Keras 3 marks even frozen weights as trainable."""
    with suppress(AttributeError, ValueError):  # A model that is not built, or belongs to another backend.
        weights = [] if _keeps_state(item) else weights_of(item)
        variables = item.variables if isinstance(item.variables, (list, tuple)) else item.variables()
        attributes = vars(item).values() if _keeps_state(item) else ()
        held = [each for each in (*variables, *attributes) if hasattr(type(each), "assign")]
        yield from ((handle_key(tf_variable(variable)), Role(trainable=False, parameter=False)) for variable in held)
        yield from ((handle_key(weight.variable), Role(weight.trainable, parameter=True)) for weight in weights)


def layer_types(owners: Iterable[Any]) -> dict[str, str]:
    """The class of each of these Keras objects and of the layers inside them, by its path."""
    types: dict[str, str] = {}
    pending = [("", owner, set[int]()) for owner in owners if getattr(owner, "name", None)]
    while pending:
        prefix, layer, outer = pending.pop()
        if id(layer) not in outer:  # A layer may keep a reference to its owner.
            path = prefix + layer.name
            types.setdefault(path, type(layer).__name__)
            pending += [(path + "/", child, outer | {id(layer)}) for child in inner_layers(layer)]
    return types
