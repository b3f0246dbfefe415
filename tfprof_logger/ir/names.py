"""The conventions that the names of ops and tensors follow."""

import re

_NUMBERED = re.compile(r"_\d+$")


def unnumbered(name: str) -> str:
    """A name without the suffix that TensorFlow and Keras add to make it unique."""
    return _NUMBERED.sub("", name)


def split_tensor_name(name: str) -> tuple[str, int]:
    """The op and output slot of "op:1", or of "op" for slot 0."""
    node, colon, slot = name.rpartition(":")
    return (node, int(slot)) if colon and slot.isdecimal() and len(slot) < 10 else (name, 0)
