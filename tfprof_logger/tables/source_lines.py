"""What a profile holds of its user's source: lines without their secrets, and paths that can be taken out."""

import re
from collections.abc import Callable, Sequence

from tfprof_logger.ir.program import Frame, Stack
from tfprof_logger.redaction import ends_in_a_string, without_home, without_literals
from .rows import Tables

_FRAMEWORK = re.compile(r"-packages[\\/](tensorflow|keras|tf_keras)[\\/]")


def with_source_text(stacks: Sequence[Stack], may_open: bool) -> tuple[Stack, ...]:
    """Gives each frame its line. TensorFlow records none, so files are read: a live graph's, never a model file's."""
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

    return _changed(stacks, lambda frame: frame._replace(text=without_literals(text_of(frame).strip())))


def without_source(tables: Tables) -> Tables:
    """The profile with no stacks, and with only the last part of the model's path for a name."""
    return tables._replace(
        name=last_part(tables.name), stacks=(), ops=tuple(op._replace(stack=-1) for op in tables.ops)
    )


def last_part(path: str) -> str:
    return re.split(r"[\\/]", without_home(path).rstrip("/\\"))[-1]


def without_home_folders(tables: Tables) -> Tables:
    stacks = _changed(tables.stacks, lambda frame: frame._replace(file=without_home(frame.file)))
    return tables._replace(name=without_home(tables.name), stacks=stacks)


def _changed(stacks: Sequence[Stack], change: Callable[[Frame], Frame]) -> tuple[Stack, ...]:
    frames = {frame: change(frame) for frame in set().union(*stacks)}
    return tuple(tuple(map(frames.__getitem__, stack)) for stack in stacks)
