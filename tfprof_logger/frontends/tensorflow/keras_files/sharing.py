"""Counts a shared layer once. A Keras file lists it once for each model that holds it, and each copy is rebuilt."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from tfprof_logger.errors import listing
from tfprof_logger.frontends.tensorflow.bridge.keras_state import inner_layers, layer_tree
from tfprof_logger.frontends.tensorflow.live.keras_objects import handle_key, tf_variable, weights_of
from tfprof_logger.ir.caveats import Assumption
from tfprof_logger.ir.program import Program, VariableRow
from tfprof_logger.storage.text import as_text
from .safety import mappings_in


class Copies(NamedTuple):
    of_weights: Sequence[Sequence[Any]] = ()  # For each shared weight, the variables that were built for it.
    twins: Sequence[str] = ()  # Inner models that are equal throughout, and yet are taken to share nothing.


def copies_by_id(config: Any, model: Any) -> Copies:
    """Finds the copies among a .keras file's layers: those that its configuration marks with one id."""
    marks: dict[str, list[tuple[str, object]]] = {}  # By a layer's name: each copy's outermost layer and id.
    for outer in config["config"].get("layers", ()):
        for item in mappings_in(outer):
            if "class_name" in item and isinstance(item.get("config"), dict) and "name" in item["config"]:
                copy = outer["config"]["name"], item.get("shared_object_id")
                marks.setdefault(str(item["config"]["name"]), []).append(copy)
    ids: dict[tuple[str, str], object] = {}
    for name, copies in marks.items():
        given = [mark for _, mark in copies if mark is not None]
        lone = next((mark for mark in given if given.count(mark) == 1), None)  # Keras leaves it off some copies.
        ids |= {(outer, name): lone if mark is None else mark for outer, mark in copies}
    found: dict[object, list[Any]] = {}
    for outer in inner_layers(model):
        for layer in layer_tree(outer):
            if (mark := ids.get((outer.name, layer.name))) is not None and layer.built:
                for place, weight in enumerate(weights_of(layer)):
                    found.setdefault((layer.name, str(mark), place), []).append(weight.variable)
    return Copies(list(found.values()))


def copies_by_value(file: Any, model: Any) -> Copies:
    """Finds the copies among an .h5 file's weights, which have no ids: those with one name and equal first values.

    Two inner models that are equal throughout are taken for two backbones that began from one checkpoint.
    """
    groups = _member(file, "model_weights")
    layers = {layer.name: layer for layer in inner_layers(model) if layer.built}
    holders: dict[str, dict[str, dict[str, Any]]] = {}  # The variables by scope, outermost layer and weight's name.
    for name, layer in layers.items():
        stored = map(as_text, getattr(_member(groups, name), "attrs", {}).get("weight_names", ()))
        for weight, variable in zip(stored, [*layer.trainable_weights, *layer.non_trainable_weights], strict=False):
            holders.setdefault(weight.rpartition("/")[0], {}).setdefault(name, {})[weight] = tf_variable(variable)
    equal: dict[tuple[str, ...], list[list[Any]]] = {}  # Each weight's copies, by the outermost layers that hold them.
    varied = set()  # The keys of `equal` with a weight whose values differ. All ones or all zeros prove nothing.
    for held in (held for held in holders.values() if len(held) > 1):
        alike: dict[tuple[tuple[str, tuple[float, ...]], ...], list[str]] = {}
        for name, variables in held.items():
            values = tuple((weight, _first_values(_member(groups, name), weight)) for weight in variables)
            alike.setdefault(values, []).append(name)
        for values, holding in alike.items():
            for weight, first in values if len(holding) > 1 else ():
                equal.setdefault(tuple(holding), []).append([held[name][weight] for name in holding])
                if len(set(first)) > 1:
                    varied.add(tuple(holding))
    shared, twins = list[list[Any]](), list[str]()
    for names, weights in equal.items():
        if _are_twins([layers[name] for name in names], len(weights)):
            twins += names
        elif names in varied:
            shared += weights
    return Copies(shared, twins)


def _are_twins(layers: Sequence[Any], equal_weights: int) -> bool:
    """Whether these are separate models, all of whose weights are equal.

    A layer that Keras named itself, such as "dense_1", rules that out: Keras never makes up one name twice.
    """
    inner = [each for layer in layers for each in layer_tree(layer) if each is not layer and each.weights]
    if any(re.sub(r"_\d+$|_", "", each.name) == type(each).__name__.lower() for each in inner):
        return False
    names = {each.name for each in inner}
    return all(hasattr(m, "layers") and len(m.weights) == equal_weights and m.name not in names for m in layers)


def _member(group: Any, key: str) -> Any:
    """The item at a path in an HDF5 group, or None. Links are not followed, for they may lead to another file."""
    for part in key.split("/"):
        is_held = hasattr(group, "keys") and type(group.get(part, getlink=True)).__name__ == "HardLink"
        group = group[part] if is_held else None
    return group


def _first_values(group: Any, weight: str) -> tuple[float, ...]:
    """A few values from the corner of a stored weight. Empty unless it is numbers, stored plainly in this file."""
    data = _member(group, weight)
    if not hasattr(data, "shape") or data.external or data.is_virtual or data.chunks or data.dtype.kind not in "fiu":
        return ()
    corner = [slice(2 if axis < 4 else 1) for axis in range(data.ndim - 1)]
    return tuple(data[(*corner, slice(32)) if data.ndim else ()].ravel())


def with_copies_merged(program: Program, model: Any, copies: Copies) -> Program:
    """The program of a rebuilt model, with one row for all copies of each weight."""
    keys = dict.fromkeys(handle_key(weight.variable) for weight in weights_of(model))
    rows, originals = dict(zip(keys, program.weights or (), strict=True)), dict[int, VariableRow]()
    for variables in copies.of_weights:
        alike = [rows[key] for key in map(handle_key, variables) if key in rows]
        originals |= {id(row): alike[0] for row in alike if row is not alike[0] and row.tensor == alike[0].tensor}
    guesses = {
        "weights that the file repeats are taken to be shared, and count once": {r.name for r in originals.values()},
        "these inner models have equal weights, and are taken to share none": set(copies.twins),
    }
    assumptions = [
        Assumption("parameters", min(names), f"{guess}: {listing(map(repr, sorted(names)), 3)}")
        for guess, names in guesses.items()
        if names
    ]
    return program._replace(
        weights=[row for row in rows.values() if id(row) not in originals],
        variables={node: originals.get(id(row), row) for node, row in program.variables.items()},
        assumptions=[*program.assumptions, *assumptions],
    )
