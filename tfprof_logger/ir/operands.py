"""How a tensor is referred to: by its op's place and a slot within a function, and by name outside one."""

import re

CONTROL = -1  # The slot of a dependency that carries no tensor.
IN_CONDITION, IN_BODY = 0, 1  # The places of a loop's bodies, and the slots of it that their ops depend on.
Operand = tuple[int, int]  # The place of an op in its function, and an output slot. Argument n has the place ~n.

_NUMBERED = re.compile(r"_\d+$")


def unnumbered(name: str) -> str:
    """A name without the suffix that TensorFlow and Keras add to make it unique."""
    return _NUMBERED.sub("", name)


def split_tensor_name(name: str) -> tuple[str, int]:
    """The op and output slot of "op:1", of "op" for slot 0, or of "^op" for its effects alone."""
    if name.startswith("^"):
        return name[1:], CONTROL
    node, colon, slot = name.rpartition(":")
    return (node, int(slot)) if colon and slot.isdecimal() and len(slot) < 10 else (name, 0)
