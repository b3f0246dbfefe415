"""Reads the files beside a SavedModel's graph that label its ops: Keras's metadata and the debug information."""

import json
import os
from collections.abc import Callable

from google.protobuf.message import DecodeError

from tfprof_logger.errors import warn
from tfprof_logger.ir.program import Frame, Program, Stack
from tfprof_logger.storage import files as storage
from tfprof_logger.storage.text import as_text


def with_sidecars(program: Program, folder: str) -> Program:
    """The program with the layer types and stacks that a local SavedModel's folder holds."""
    if data := _content(os.path.join(folder, "keras_metadata.pb")):
        program = program._replace(layer_types=_layer_types(data))
    if data := _content(os.path.join(folder, "debug/saved_model_debug_info.pb")):
        program = program._replace(stack_of=_stacks(data))
    return program


def _content(path: str) -> bytes | None:
    if not os.path.isfile(path):
        return None
    with storage.opened(path) as (stream, size):
        return stream.read() if size <= storage.MOST_FILE_BYTES else None


def _stacks(debug_info: bytes) -> Callable[[str, str], Stack] | None:
    """A `Program.stack_of` from the debug information. The source files that it names are never opened."""
    from tfprof_logger.schemas.sidecars_pb2 import DebugInfo

    try:
        info = DebugInfo.FromString(debug_info)
    except DecodeError:
        warn("The model's debug information is damaged, so it is ignored.")
        return None
    files = dict(enumerate(map(as_text, info.files)))
    converted: dict[bytes, Stack] = {}

    def stack_of(function: str, name: str) -> Stack:
        key = f"{name}@{function}"
        trace = info.traces.get(key)
        if trace is None and key in info.name_to_trace_id:
            trace = info.traces_by_id.get(info.name_to_trace_id[key])
        if trace is None:
            return ()
        if (identity := trace.SerializeToString()) not in converted:
            # Older releases list the innermost frame first.
            frames = trace.file_line_cols[::-1] or filter(None, map(info.frames_by_id.get, trace.frame_id))
            converted[identity] = tuple(
                Frame(files.get(frame.file_index, ""), frame.line, as_text(frame.func), as_text(frame.code))
                for frame in frames
            )
        return converted[identity]

    return stack_of


def _layer_types(keras_metadata: bytes) -> dict[str, str]:
    """The Keras class of each layer, by its path. The types only label rows, so a damaged file yields none."""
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
