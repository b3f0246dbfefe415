"""Searches a graph along its edges."""

from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

from .graph import Op

_Item = TypeVar("_Item", bound=Hashable)


def reached(starts: Iterable[_Item], neighbours: Callable[[_Item], Iterable[_Item]]) -> set[_Item]:
    """The starts and all that can be reached from them."""
    pending = list(starts)
    found = set(pending)
    while pending:
        for item in neighbours(pending.pop()):
            if item not in found:
                found.add(item)
                pending.append(item)
    return found


def producers(op: Op) -> list[Op]:
    """The ops whose tensors an op reads, a loop variable's next value included."""
    return [source for source, _ in ([*op.sources, op.next] if op.kind == "carried" else op.sources)]


def readers_of(ops: list[Op]) -> dict[Op, list[Op]]:
    """For each op, the counted ops that read its tensors."""
    readers: dict[Op, list[Op]] = {op: [] for op in ops}
    for op in ops:
        for source in producers(op) if op.counted else ():
            readers[source].append(op)
    return readers
