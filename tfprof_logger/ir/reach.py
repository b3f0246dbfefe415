"""Searches a graph along its edges."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

from tfprof_logger.interpreter.nodes import Node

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


def producers(node: Node) -> list[Node]:
    """The nodes whose tensors a node reads, a loop variable's next value included."""
    return [source for source, _ in ([*node.sources, node.next] if node.kind == "carried" else node.sources)]


def readers_of(nodes: list[Node]) -> dict[Node, list[Node]]:
    """For each node, the counted nodes that read its tensors."""
    readers: dict[Node, list[Node]] = {node: [] for node in nodes}
    for node in nodes:
        for source in producers(node) if node.counted else ():
            readers[source].append(node)
    return readers
