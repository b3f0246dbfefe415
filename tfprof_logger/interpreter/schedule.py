"""Orders linked nodes and finds the region of each, for both versions of control flow."""

from __future__ import annotations

from operator import attrgetter

from tfprof_logger.frontends.tensorflow.op_definitions import MOST_OUTPUTS
from .library import damaged
from .nodes import CONTROL, IN_BODY, IN_CONDITION, KINDS, Arm, Block, Branch, Loop, Node, Ref, Region

_ENTERS = ("Enter", "RefEnter")
_SWITCHES = ("Switch", "RefSwitch", "_SwitchN")
_BACK_EDGES = ("NextIteration", "RefNextIteration")
_CONTROL_FLOW = frozenset([*_ENTERS, *_SWITCHES, *(t for t, kind in KINDS.items() if kind not in ("input", "call"))])


def schedule(nodes: list[Node]) -> tuple[Block, list[Node]]:
    """The top-level block, and all nodes in order: that of the file, as far as dependencies allow."""
    for node in nodes:
        if node.kind == "merge" and node.proto is not None:
            _cut_back_edge(node)
    order = _in_dependency_order(sorted(nodes, key=attrgetter("position")))
    if _CONTROL_FLOW.isdisjoint(node.type for node in nodes):
        top = Block(None)
        top.schedule = order.copy()
        for node in order:
            node.region = top
        return top, order
    regions = _Regions()
    for node in order:
        regions.place(node)
    if regions.frames:
        order = _in_dependency_order(order + regions.finished_frames())
    for node in order:
        node.region.members.append(node)
        node.region.block.schedule.append(node)
    return regions.top, order


def _cut_back_edge(merge: Node) -> None:
    for source in merge.sources:
        if source[0].type in _BACK_EDGES and len(merge.sources) == 2:
            merge.kind, merge.next = "carried", source
            merge.sources.remove(source)


def _in_dependency_order(nodes: list[Node]) -> list[Node]:
    order: dict[Node, None] = {}
    entered: set[Node] = set()
    pending = nodes[::-1]
    while pending:
        node = pending[-1]
        missing = [source for source, _ in node.sources + node.after if source not in order]
        if not missing:
            order[pending.pop()] = None
        elif node in entered:
            raise damaged(f"'{node.name}' depends on itself")
        else:
            entered.add(node)
            pending += reversed(missing)
    return list(order)


def _region_of(ref: Ref) -> Region:
    node, slot = ref
    return node.inner.get(slot, node.region) if node.inner else node.region


def _root(predicate: Ref) -> Ref:
    """Branches on one predicate must be decided alike, as a conditional and its gradient are."""
    while predicate[0].type in ("Identity", "Squeeze") and predicate[0].sources:
        predicate = predicate[0].sources[0]
    return predicate


class _Regions:
    def __init__(self) -> None:
        self.top = Block(None)
        self.frames: dict[str, Node] = {}
        self._loop_nodes: dict[Region, Node] = {}  # By the condition block of each version 1 loop.
        self._branches: dict[tuple[Region, Ref, int], Branch] = {}

    def place(self, node: Node) -> None:
        """A node runs in the innermost region of anything that it depends on."""
        region: Region = self.top
        for ref in node.sources + node.after:
            candidate = _region_of(ref)
            if candidate.depth > region.depth:
                region = candidate
        node.region = region
        if node.kind == "op":
            if node.type in _SWITCHES:
                self._place_switch(node)
            elif node.type in _ENTERS:
                self._place_enter(node)
            elif node.type == "ControlTrigger":  # It fires even if what it waits for does not run.
                node.region = region.block
        elif node.kind == "branch":
            sides = 2 if node.type.endswith("If") else len(node.attr("branches"))
            node.inner = dict(enumerate(self._branch(node, node.sources[0], sides).arms))
        elif node.kind == "loop":
            self._open_loop(node)
        elif node.kind == "merge":
            self._place_merge(node)
        elif node.kind == "carried" and node.proto is not None:
            self._enclosing_frame(node).loop.carried.append(node)
        elif node.kind == "exit":
            loop_node = node.container if node.proto is None and node.container else self._enclosing_frame(node)
            node.region = loop_node.region
            node.after.append((loop_node, CONTROL))

    def finished_frames(self) -> list[Node]:
        for frame in self.frames.values():
            if not hasattr(frame.loop, "predicate"):
                raise damaged(f"the loop '{frame.name}' has no condition")
        return list(self.frames.values())

    def _branch(self, node: Node, predicate: Ref, sides: int) -> Branch:
        key = node.region, _root(predicate), sides
        if key not in self._branches:
            self._branches[key] = Branch(node.region, predicate, sides)
        self._branches[key].nodes.append(node)
        return self._branches[key]

    def _open_loop(self, node: Node) -> None:
        node.loop.condition = Block(node.region)
        node.loop.body = Block(node.loop.condition)
        node.inner = {IN_CONDITION: node.loop.condition, IN_BODY: node.loop.body}

    def _enclosing_frame(self, node: Node) -> Node:
        if node.region not in self._loop_nodes:
            raise damaged(f"'{node.name}' ({node.type}) is not in a loop's condition")
        return self._loop_nodes[node.region]

    def _place_enter(self, node: Node) -> None:
        name = str(node.attr("frame_name", "")).removesuffix("/while_context").rstrip("/")
        key = f"{node.container.name}/{name}" if node.container else name
        if key not in self.frames:
            frame = self.frames[key] = Node("loop", key, "While", node.position, False)
            frame.region, frame.loop = node.region, Loop()
            self._open_loop(frame)
            self._loop_nodes[frame.loop.condition] = frame
        frame = self.frames[key]
        frame.counted |= node.counted
        frame.after.append((node, CONTROL))
        node.inner = dict.fromkeys((0, CONTROL), frame.loop.condition)

    def _place_switch(self, node: Node) -> None:
        if len(node.sources) != 2:
            raise damaged(f"the switch '{node.name}' needs a tensor and a predicate")
        predicate = node.sources[1]
        if predicate[0].type == "LoopCond":
            loop = self._enclosing_frame(predicate[0]).loop
            loop.predicate, node.region, node.inner = predicate, loop.condition, {1: loop.body}
        else:
            sides = node.attr("num_outs", 0) if node.type == "_SwitchN" else 2
            if not isinstance(sides, int) or not 0 < sides <= MOST_OUTPUTS:
                raise damaged(f"the switch '{node.name}' has {sides} outputs")
            node.inner = dict(enumerate(self._branch(node, predicate, sides).arms))

    def _place_merge(self, node: Node) -> None:
        if node.proto is None and node.container:
            node.arms, node.region = list((node.container.inner or {}).values()), node.container.region
            return
        if not node.sources:
            raise damaged(f"'{node.name}' has nothing to merge")
        node.arms = [_region_of(source) for source in node.sources]
        common = set(node.arms)
        while len(common) > 1 and isinstance(deepest := max(common, key=attrgetter("depth")), Arm):
            common = common - {deepest} | {deepest.parent}
        node.region = min(common, key=attrgetter("depth"))
