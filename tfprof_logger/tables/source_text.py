"""Gives each frame of a stack its line of source, without what may be secret in it."""

import re
from collections.abc import Sequence

from tfprof_logger.ir.stacks import Frame, Stack
from tfprof_logger.redaction import ends_in_a_string, without_literals

_FRAMEWORK = re.compile(r"-packages[\\/](tensorflow|keras|tf_keras)[\\/]")


def with_source_text(stacks: Sequence[Stack], may_open: bool) -> tuple[Stack, ...]:
    """Recent TensorFlow records no text, so the files of a live graph are read. Those of a model file never are."""
    if not stacks:
        return ()
    from linecache import getlines

    def text_of(frame: Frame) -> str:
        lines = getlines(frame.file) if may_open else ()
        if not 0 < frame.line <= len(lines):
            return frame.text
        # Keras's and TensorFlow's files are long, and hold nothing of the user's.
        is_in_string = not _FRAMEWORK.search(frame.file) and ends_in_a_string("".join(lines[: frame.line - 1]))
        return "" if is_in_string else frame.text or lines[frame.line - 1]

    frames = {frame: frame._replace(text=without_literals(text_of(frame).strip())) for frame in set().union(*stacks)}
    return tuple(tuple(map(frames.__getitem__, stack)) for stack in stacks)
