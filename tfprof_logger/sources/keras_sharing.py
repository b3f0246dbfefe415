"""Counts a shared layer once. A Keras file lists it once for each model that holds it, and each copy is rebuilt."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from typing import Any

from ..records.errors import listing
from ..records.program import Program
from ..records.tables import Assumption, VariableRow
from ..tf_bridge.keras_state import inner_layers
from .keras_objects import handle_key, weights_of


def shared_by_id(mappings: Iterable[dict[str, Any]]) -> set[str]:
    """The names of the layers that a configuration marks as shared. Keras leaves the mark off some copies."""
    marks: dict[str, list[str | None]] = {}
    for item in mappings:
        if "class_name" in item and isinstance(config := item.get("config"), dict) and "name" in config:
            mark = item.get("shared_object_id")
            marks.setdefault(str(config["name"]), []).append(None if mark is None else str(mark))
    return {name for name, copies in marks.items() if len(copies) > 1 and len(set(copies) - {None}) == 1}


def shared_by_value(groups: Any) -> set[str]:
    """The names of the layers that an .h5 file stores several times, with the same first values."""
    copies: dict[str, list[Any]] = {}
    for group in filter(None, (_member(groups, key) for key in groups)):
        for weight in group.attrs.get("weight_names", ()):
            copies.setdefault(weight.decode(errors="replace") if isinstance(weight, bytes) else weight, []).append(
                group
            )
    same, differing = set[str](), set[str]()
    for weight, holders in copies.items():
        if len(holders) > 1 and "/" in weight:
            is_same = len({_first_values(group, weight) for group in holders}) == 1
            (same if is_same else differing).add(weight.split("/")[-2])
    return same - differing


def _member(group: Any, key: str) -> Any:
    """What a group holds itself. A link may lead to another file, which is never opened."""
    is_held = hasattr(group, "keys") and type(group.get(key, getlink=True)).__name__ == "HardLink"
    return group[key] if is_held else None


def _first_values(group: Any, weight: str) -> object:
    """Something unequal to all else, if they are not stored plainly in the file."""
    for part in weight.split("/"):
        group = _member(group, part)
    if not hasattr(group, "shape") or group.external or group.is_virtual or group.chunks or group.dtype.itemsize > 8:
        return object()
    return group.shape, group[(*[slice(1)] * (group.ndim - 1), slice(64)) if group.ndim else ()].tobytes()


def with_layers_shared(program: Program, model: Any, shared: Collection[str]) -> Program:
    """The program of a rebuilt model, with one row for all copies of each weight of the `shared` layers."""
    keys = dict.fromkeys(handle_key(variable) for variable, _, _ in weights_of(model))
    rows = dict(zip(keys, program.weights or (), strict=True))
    originals: dict[object, list[VariableRow]] = {}
    merged: dict[int, tuple[str, VariableRow]] = {}  # By the id of a copy: its layer's name, and the original.
    pending, seen = [model], set[int]()
    while pending:
        layer = pending.pop()
        if id(layer) not in seen:
            seen.add(id(layer))
            pending += inner_layers(layer)
            if layer.name in shared and layer.built:
                own = [rows[key] for variable, _, _ in weights_of(layer) if (key := handle_key(variable)) in rows]
                first = originals.setdefault((layer.name, *(row.tensor for row in own)), own)
                merged |= {id(row): (layer.name, kept) for row, kept in zip(own, first, strict=True) if row is not kept}
    if not merged:
        return program
    names = sorted({name for name, _ in merged.values()})
    message = f"layers that the file repeats are taken to be shared, and count once: {listing(map(repr, names), 3)}"
    return program._replace(
        weights=[row for row in rows.values() if id(row) not in merged],
        variables={node: merged[id(row)][1] if id(row) in merged else row for node, row in program.variables.items()},
        assumptions=[*program.assumptions, Assumption("parameters", names[0], message)],
    )
