"""Decodes a user's text file: as UTF-8, or as the UTF-16 that its byte order mark names."""

import io
from collections.abc import Iterator
from itertools import chain
from typing import IO

import webencodings


def decoded(data: bytes, errors: str = "strict") -> str:
    text: str = webencodings.decode(data, webencodings.UTF8, errors)[0]
    return text


def decoded_lines(stream: IO[bytes]) -> Iterator[str]:
    """The lines of a stream that can seek, with LF for CRLF and CR. Bytes that are not text are replaced."""
    _, encoding = webencodings.decode(stream.read(4), webencodings.UTF8)
    stream.seek(0)
    lines = io.TextIOWrapper(stream, encoding.name, errors="replace")
    return chain([lines.readline().removeprefix("\ufeff")], lines)  # The byte order mark is no text.


def as_text(field: object) -> str:
    """A string field as text. Protobuf gives bytes for one that is not UTF-8, and h5py for one in an old file."""
    return field.decode(errors="replace") if isinstance(field, bytes) else str(field)
