"""Reads a SavedModel, MetaGraphDef or GraphDef from a stream, binary or text. The content tells which."""

import re
from types import SimpleNamespace
from typing import Any

from google.protobuf.message import DecodeError
from tensorboard.compat.proto.graph_pb2 import GraphDef
from tensorboard.compat.proto.meta_graph_pb2 import MetaGraphDef

from tfprof_logger.frontends.models import ModelFile
from tfprof_logger.schemas.saved_model_pb2 import SavedModel
from tfprof_logger.storage.diagnosis import not_a_model, refusal
from tfprof_logger.storage.files import MOST_FILE_BYTES, MOST_GROWTH
from tfprof_logger.storage.text import decoded, decoded_lines
from .slimming import MOST_GRAPH_BYTES, Slimmer

SLIMMED_ABOVE = 16 << 20
_ALWAYS_PARSED = 4 << 20  # Bytes of text, however small the archive that holds them.
_BYTES_A_LINE = 16  # Charged on top of its length, so that empty lines count too.
_LARGE_LINE = 20_000  # Above any constant whose value the analysis reads.
_CONSTANT_LINE = re.compile(r'\s*tensor_content: ".*"\s*')
_KINDS = (SavedModel, MetaGraphDef, GraphDef)
_FIRST_FIELD = re.compile(r"(?:\s|#[^\n]*\n)*(\w+)\s*[:{<]")


def graph_message(file: ModelFile) -> Any:
    """The message in a file. Its large constants are left out unless they are asked for."""
    size, name, head = file.size, file.name, file.head
    start = _FIRST_FIELD.match(decoded(head, "replace"))
    text_kind = next((kind for kind in _KINDS if start and start[1] in kind.DESCRIPTOR.fields_by_name), None)
    if size > MOST_FILE_BYTES and (text_kind or head.startswith((b"\x08", b"\x0a", b"\x12"))):
        raise refusal(name, f"is over {MOST_FILE_BYTES >> 30} GiB, the limit for a graph. Export it as a SavedModel")
    if size > MOST_FILE_BYTES:
        raise not_a_model(name, head)
    message = _from_text(file, text_kind()) if text_kind else _from_binary(file)
    if message is None or not _holds_ops(message):
        raise not_a_model(name, head)
    return message


def _from_binary(file: ModelFile) -> Any:
    """Parses a file as each kind of message, first the one that its name suggests. None if it is none of them."""
    stream, size, name = file.stream, file.size, file.name
    whole = stream.read(size) if file.constants or size <= SLIMMED_ABOVE else None
    likely = SavedModel if name.endswith("saved_model.pb") else MetaGraphDef if name.endswith(".meta") else GraphDef
    for kind in sorted(_KINDS, key=lambda kind: kind is not likely):
        stream.seek(0)
        try:
            message = kind.FromString(whole or bytes(Slimmer(stream, name).message(kind.DESCRIPTOR, size)))
        except (DecodeError, UnicodeDecodeError):
            continue
        if _holds_ops(message):
            return message
    return None


def _limited_text(file: ModelFile) -> str:
    """A file's text, without large constants unless they are wanted. Parsing is slow, so too much is refused."""
    room = MOST_FILE_BYTES if file.constants else min(MOST_GRAPH_BYTES, max(_ALWAYS_PARSED, MOST_GROWTH * file.stored))
    lines, left = [], room
    for line in decoded_lines(file.stream):
        is_large = len(line) > _LARGE_LINE and not file.constants and _CONSTANT_LINE.fullmatch(line)
        lines.append('tensor_content: "?"\n' if is_large else line)
        left -= len(lines[-1]) + _BYTES_A_LINE
        if left < 0:
            limit = f"{room >> 20} MiB of text besides its constants, the limit for a file of its size"
            raise refusal(file.name, f"holds over {limit}. Unpack it if it is packed, or save it in binary")
    return "".join(lines)


def _from_text(file: ModelFile, message: Any) -> Any:
    from google.protobuf import empty_pb2, text_format

    # Text spells out the messages in an Any, under TensorFlow's type names. No count needs them, so all are Empty.
    types: Any = SimpleNamespace(FindMessageTypeByName=lambda _: empty_pb2.Empty.DESCRIPTOR)
    text = _limited_text(file)
    try:
        return text_format.Parse(text, message, allow_unknown_field=True, descriptor_pool=types)
    except (text_format.ParseError, ValueError, RecursionError) as error:
        line = error.GetLine() if isinstance(error, text_format.ParseError) else None
        raise not_a_model(file.name, file.head, f"see line {line}" if line else "") from None


def _holds_ops(message: Any) -> bool:
    """Whether a message has a plausible first op. Almost any bytes parse as any message, so that says little."""
    if hasattr(message, "meta_graphs"):
        return any(map(_holds_ops, message.meta_graphs))
    nodes = getattr(message, "graph_def", message).node
    return bool(nodes) and bool(nodes[0].name and nodes[0].op) and (nodes[0].name + nodes[0].op).isprintable()
