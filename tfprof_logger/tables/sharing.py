"""Takes the paths of a user's machine out of a profile that others will see."""

import re

from tfprof_logger.redaction import without_home
from .rows import Tables


def without_source(tables: Tables) -> Tables:
    """The profile with no stacks, and with only the last part of the model's path for a name."""
    return tables._replace(
        name=last_part(tables.name), stacks=(), ops=tuple(op._replace(stack=-1) for op in tables.ops)
    )


def last_part(path: str) -> str:
    return re.split(r"[\\/]", without_home(path).rstrip("/\\"))[-1]


def without_home_folders(tables: Tables) -> Tables:
    frames = {frame: frame._replace(file=without_home(frame.file)) for frame in set().union(*tables.stacks)}
    stacks = tuple(tuple(map(frames.__getitem__, stack)) for stack in tables.stacks)
    return tables._replace(name=without_home(tables.name), stacks=stacks)
