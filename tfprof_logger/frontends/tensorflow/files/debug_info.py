"""Python stacks from a SavedModel's debug information. The files that they name are never opened."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from google.protobuf.message import DecodeError

from tfprof_logger.errors import warn
from tfprof_logger.ir.stacks import Frame, Stack


def saved_stacks(debug_info: bytes) -> Callable[[str, str], Stack] | None:
    """A `Program.stack_of` for the content of debug/saved_model_debug_info.pb."""
    from tfprof_logger.schemas.sidecars_pb2 import DebugInfo

    try:
        info = DebugInfo.FromString(debug_info)
    except DecodeError:
        warn("The model's debug information is damaged, so it is ignored.")
        return None
    files = dict(enumerate(map(_text, info.files)))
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
                Frame(files.get(frame.file_index, ""), frame.line, _text(frame.func), _text(frame.code))
                for frame in frames
            )
        return converted[identity]

    return stack_of


def _text(field: Any) -> str:
    """Protobuf yields bytes for a string field that is not UTF-8."""
    return field.decode(errors="replace") if isinstance(field, bytes) else str(field)
