"""The linked form of a program: one node for each op at each call site, with calls seen through."""

from __future__ import annotations

from typing import Any, Literal

from tfprof_logger.frontends.tensorflow.op_definitions import OpDefinition
from tfprof_logger.ir.graph import Op

Kind = Literal[
    "op",
    "input",  # Its outputs are set before the walk.
    "call",
    "branch",  # If or Case. Its source is the predicate.
    "merge",  # The result of whichever arm ran. It has one source for each.
    "loop",
    "carried",  # A loop variable. Its source is the first value, and `next` each later one.
    "exit",  # A loop variable's last value.
]


_PIPELINE_OUTPUTS = (
    "IteratorGetNext IteratorGetNextSync QueueDequeue QueueDequeueV2 QueueDequeueMany QueueDequeueManyV2 "
    "QueueDequeueUpTo QueueDequeueUpToV2"
)
KINDS: dict[str, Kind] = {
    **dict.fromkeys(["Placeholder", "PlaceholderV2", *_PIPELINE_OUTPUTS.split()], "input"),
    **dict.fromkeys(["PartitionedCall", "StatefulPartitionedCall"], "call"),
    **dict.fromkeys(["If", "StatelessIf", "Case", "StatelessCase"], "branch"),
    **dict.fromkeys(["While", "StatelessWhile"], "loop"),
    **dict.fromkeys(["Merge", "RefMerge"], "merge"),
    **dict.fromkeys(["Exit", "RefExit"], "exit"),
}
CONTAINERS = ("call", "branch", "loop")


class Region:
    """Nodes that run together, the same number of times."""

    def __init__(self, parent: Region | None) -> None:
        self.parent = parent
        self.depth: int = parent.depth + 1 if parent else 0
        self.members: list[Node] = []
        self.block: Block
        self.observed: int | None = None  # How often it ran in the given run.


class Block(Region):
    """The top level, or a loop's condition or body. It lists its nodes and those of its arms in order."""

    def __init__(self, parent: Region | None) -> None:
        super().__init__(parent)
        self.block = self
        self.schedule: list[Node] = []


class Arm(Region):
    """One side of a branch. Sides are numbered as Switch and Case do: for a truth value, 1 is true."""

    parent: Region

    def __init__(self, branch: Branch, side: int) -> None:
        super().__init__(branch.region)
        self.block, self.branch, self.side = branch.region.block, branch, side


class Branch:
    def __init__(self, region: Region, predicate: Ref, sides: int) -> None:
        self.region, self.predicate = region, predicate
        self.nodes: list[Node] = []  # The Switch, If and Case ops that test this predicate.
        self.arms = [Arm(self, side) for side in range(sides)]


class Loop:
    def __init__(self) -> None:
        self.carried: list[Node] = []
        self.predicate: Ref
        self.condition: Block
        self.body: Block


CONTROL = -1  # The slot of a dependency that carries no tensor.
IN_CONDITION, IN_BODY = 0, 1  # The slots of a loop node that its inner nodes depend on.


class Node(Op):
    """A node with no `proto` is glue that the linker made, and gets no row."""

    __slots__ = (
        "after",
        "arms",
        "container",
        "counted",
        "function",
        "inner",
        "kind",
        "loop",
        "next",
        "own_name",
        "position",
        "region",
        "run_name",
        "sources",
    )

    region: Region
    loop: Loop  # For a loop.
    next: Ref  # For a loop variable.
    arms: list[Region]  # For a merge: where each source comes from.

    def __init__(
        self,
        kind: Kind,
        name: str,
        op_type: str,
        position: tuple[int, ...],
        counted: bool,
        proto: Any = None,
        definition: OpDefinition | None = None,
    ) -> None:
        self.kind, self.name, self.type, self.proto, self.definition = kind, name, op_type, proto, definition
        self.position = position  # In the file: the index of each enclosing call, then its own.
        self.counted = counted  # Whether the outputs need it. Other nodes are linked for the op log alone.
        self.sources: list[Ref] = []
        self.after: list[Ref] = []  # Dependencies that carry no tensor.
        self.outputs = []
        self.inner: dict[int, Region] | None = None  # The regions that its output slots lead into.
        self.container: Node | None = None
        self.function = ""
        self.own_name = self.run_name = name  # Within its function, and in step stats.


Ref = tuple[Node, int]


def release(nodes: list[Node]) -> None:
    """Breaks the cycles through regions and loops, so that nodes are freed at once and not by the collector."""
    for region in {node.region for node in nodes}:
        region.members.clear()
        region.block.schedule.clear()
    for node in nodes:
        if node.kind == "loop":
            node.loop.carried.clear()
            del node.loop
        elif node.kind == "carried":
            del node.next
