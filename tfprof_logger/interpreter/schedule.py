"""Orders linked ops and finds the region of each, whether control flow is spelt with bodies or with edges."""

from contextlib import suppress
from operator import attrgetter

from tfprof_logger.errors import damaged
from tfprof_logger.ir.graph import GLUE, Arm, Block, Branch, Loop, Op, Ref, Region
from tfprof_logger.ir.operands import CONTROL, IN_BODY, IN_CONDITION
from tfprof_logger.ir.tensors import MALFORMED
from tfprof_logger.ir.traits import Traits

_CONTROL_FLOW: Traits = frozenset(["branch", "merge", "loop", "exit", "enter", "switch"])


def schedule(ops: list[Op]) -> tuple[Block, list[Op]]:
    """The top-level block, and all ops in order: the given one, as far as dependencies allow."""
    if all(map(_CONTROL_FLOW.isdisjoint, {op.traits for op in ops})):
        top = Block(None)
        top.schedule = _in_dependency_order(ops)
        for op in ops:
            op.region = top
        return top, top.schedule.copy()
    for op in ops:
        if op.kind == "merge" and not op.is_glue:
            _cut_back_edge(op)
        elif op.kind == "loop":
            op.after += tuple(carried.sources[0] for carried in op.loop.carried)
    order, regions = _in_dependency_order(ops), _Regions()
    for op in order:
        regions.place(op)
    if regions.frames:
        order = _in_dependency_order(order + regions.finished_frames())
    for op in order:
        op.region.members.append(op)
        op.region.block.schedule.append(op)
    return regions.top, order


def release(ops: list[Op]) -> None:
    """Breaks the cycles through regions and loops, so that ops are freed at once and not by the collector."""
    for region in {op.region for op in ops}:
        region.members.clear()
        region.block.schedule.clear()
    for op in ops:
        if op.kind == "loop":
            op.loop.carried.clear()
            del op.loop
        elif op.kind == "carried":
            del op.next


def _cut_back_edge(merge: Op) -> None:
    """Makes a loop variable of a merge that reads the previous trip."""
    for source in merge.sources:
        if "back_edge" in source[0].traits and len(merge.sources) == 2:
            merge.kind, merge.next = "carried", source
            merge.sources.remove(source)


def _in_dependency_order(ops: list[Op]) -> list[Op]:
    order: dict[Op, None] = {}
    entered: set[Op] = set()
    pending = ops[::-1]
    while pending:
        op = pending.pop()
        refs = (*op.sources, *op.after) if op.after else op.sources
        for source, _ in refs:
            if source not in order:
                break
        else:
            order[op] = None
            continue
        if op in entered:
            raise damaged(f"'{op.name}' depends on itself")
        entered.add(op)
        pending += [op, *(source for source, _ in reversed(refs) if source not in order)]
    return list(order)


def _region_of(ref: Ref) -> Region:
    op, slot = ref
    return op.inner.get(slot, op.region) if op.inner else op.region


def _first_copy(predicate: Ref) -> Ref:
    """The tensor that a predicate is a copy of. A conditional and its gradient test copies of one."""
    while not predicate[0].traits.isdisjoint(("renames", "rearranges")) and predicate[0].sources:
        predicate = predicate[0].sources[0]
    return predicate


class _Regions:
    """Makes the blocks and arms. A frame is the loop op that stands for a loop which is spelt with edges."""

    def __init__(self) -> None:
        self.top = Block(None)
        self.frames: dict[str, Op] = {}
        self._frame_of: dict[Region, Op] = {}  # By its condition block.
        self._entries: dict[Op, list[Ref]] = {}
        self._branches: dict[tuple[Region, Ref, int], Branch] = {}

    def place(self, op: Op) -> None:
        """Puts an op in the innermost region of anything that it depends on."""
        region: Region = self.top
        for ref in (*op.sources, *op.after):
            candidate = _region_of(ref)
            if candidate.depth > region.depth:
                region = candidate
        op.region = region
        if op.kind == "op":
            if "switch" in op.traits:
                self._place_switch(op)
            elif "enter" in op.traits:
                self._place_enter(op)
            elif "trigger" in op.traits:
                op.region = region.block
        elif op.kind == "branch":
            self._open_branch(op, op.sources[0], len(op.function.bodies(op.place)))
        elif op.kind == "loop":
            self._open_loop(op)
        elif op.kind == "merge":
            self._place_merge(op)
        elif op.kind == "carried" and not op.is_glue:
            self._enclosing_frame(op).loop.carried.append(op)
        elif op.kind == "exit":
            loop = op.container if op.is_glue and op.container else self._enclosing_frame(op)
            op.region = loop.region
            op.after += ((loop, CONTROL),)

    def finished_frames(self) -> list[Op]:
        for frame, entries in self._entries.items():
            frame.after = tuple(entries)
            if not hasattr(frame.loop, "predicate"):
                raise damaged(f"the loop '{frame.name}' has no condition")
        return list(self.frames.values())

    def _open_branch(self, op: Op, predicate: Ref, sides: int) -> None:
        """Ops that test one predicate share one branch, so that they are decided alike."""
        key = op.region, _first_copy(predicate), sides
        if key not in self._branches:
            self._branches[key] = Branch(op.region, predicate, sides)
        self._branches[key].ops.append(op)
        op.inner = dict(enumerate(self._branches[key].arms))

    def _open_loop(self, op: Op) -> None:
        op.loop.condition = Block(op.region)
        op.loop.body = Block(op.loop.condition)
        op.inner = {IN_CONDITION: op.loop.condition, IN_BODY: op.loop.body}

    def _enclosing_frame(self, op: Op) -> Op:
        if op.region not in self._frame_of:
            raise damaged(f"'{op.name}' ({op.type}) is not in a loop's condition")
        return self._frame_of[op.region]

    def _place_enter(self, op: Op) -> None:
        name = op.function.loop_name(op)
        key = f"{op.container.name}/{name}" if op.container else name
        if key not in self.frames:
            frame = self.frames[key] = Op(key, op.function.loop_type, GLUE, op.function, 0, False)
            frame.kind, frame.region, frame.loop = "loop", op.region, Loop()
            self._open_loop(frame)
            self._frame_of[frame.loop.condition] = frame
        frame = self.frames[key]
        frame.counted |= op.counted
        self._entries.setdefault(frame, []).append((op, CONTROL))
        op.inner = dict.fromkeys((0, CONTROL), frame.loop.condition)

    def _place_switch(self, op: Op) -> None:
        if len(op.sources) != 2:
            raise damaged(f"the switch '{op.name}' needs a tensor and a predicate")
        predicate = op.sources[1]
        if "loop_condition" in predicate[0].traits:
            loop = self._enclosing_frame(predicate[0]).loop
            loop.predicate, op.region, op.inner = predicate, loop.condition, {1: loop.body}
            return
        sides = 0 if "by_index" in op.traits else 2
        with suppress(*MALFORMED):
            sides = sides or len(op.output_dtypes())
        if not sides:
            raise damaged(f"the switch '{op.name}' has no valid number of outputs")
        self._open_branch(op, predicate, sides)

    def _place_merge(self, op: Op) -> None:
        if op.is_glue and op.container:
            op.arms, op.region = list((op.container.inner or {}).values()), op.container.region
            return
        if not op.sources:
            raise damaged(f"'{op.name}' has nothing to merge")
        op.arms = [_region_of(source) for source in op.sources]
        common = set(op.arms)
        while len(common) > 1 and isinstance(deepest := max(common, key=attrgetter("depth")), Arm):
            common = common - {deepest} | {deepest.parent}
        op.region = min(common, key=attrgetter("depth"))
