"""The Keras class of each layer by its path, from a live model or from a SavedModel's metadata."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import Any

from google.protobuf.message import DecodeError

from tfprof_logger.frontends.tensorflow.bridge.keras_state import inner_layers


def live_layer_types(models: Iterable[Any]) -> dict[str, str]:
    """Of Keras's models, layers, optimisers and metrics."""
    types: dict[str, str] = {}
    pending: list[tuple[str, Any, tuple[int, ...]]] = [
        ("", model, ()) for model in models if getattr(model, "name", None)
    ]
    while pending:
        prefix, layer, outer = pending.pop()
        if id(layer) not in outer:  # A layer may keep a reference to its owner.
            path = prefix + layer.name
            types.setdefault(path, type(layer).__name__)
            pending += [(path + "/", child, (*outer, id(layer))) for child in inner_layers(layer)]
    return types


def saved_layer_types(keras_metadata: bytes) -> dict[str, str]:
    """The types only label rows, so a damaged file yields none."""
    from tfprof_logger.schemas.sidecars_pb2 import KerasMetadata

    paths: dict[str, str] = {}  # By the object's place, such as "root.layer-2.cell".
    types: dict[str, str] = {}
    try:
        for node in sorted(KerasMetadata.FromString(keras_metadata).nodes, key=lambda node: node.node_path.count(".")):
            if node.identifier != "_tf_keras_metric":
                described, owner = json.loads(node.metadata), node.node_path
                while owner and owner not in paths:
                    owner = owner.rpartition(".")[0]
                paths[node.node_path] = (paths[owner] + "/" if owner else "") + described["name"]
                types[paths[node.node_path]] = described["class_name"].rpartition(">")[2]  # "Package>Class"
    except (AttributeError, DecodeError, KeyError, RecursionError, TypeError, ValueError):
        return {}
    return types
