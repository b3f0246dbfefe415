"""Writes to standard output and error, whose reader may go away as `head` does."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO

from tfprof_logger.redaction import without_secrets
from tfprof_logger.render.safe_text import printable


@contextmanager
def until_closed(stream: TextIO) -> Iterator[None]:
    """Flushes a stream, and drops what a closed pipe does not take. The command goes on, to give its exit status."""
    try:
        yield
        stream.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def say(*words: str) -> None:
    """Prints a line on standard error."""
    with until_closed(sys.stderr):
        print(*(printable(without_secrets(word)) for word in words), file=sys.stderr)
