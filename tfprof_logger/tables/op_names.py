"""Op names without the wrappers of calls and loops, and the forward op of each gradient op."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from tfprof_logger.ir.operands import unnumbered
from tfprof_logger.ir.traits import Traits
from tfprof_logger.rules.catalogue import traits_of
from .phases import Phase, gradient_origins
from .rows import OpRow

DEEPEST_SCOPE = 100  # A tree's size grows with the square of a name's depth, so deeper scopes count as this one.
_CONTROL_FLOW: Traits = frozenset(["loop", "branch"])


class OpNames(NamedTuple):
    """The names that views use. Each list has an entry for each op."""

    short: list[str]  # For a top-level op, its name as it is.
    backward: list[bool]
    forward: list[str]  # For a gradient op, a name that begins with that of its forward op or scope.
    twin: list[int]  # The row of a gradient op's forward op, where that can be told. Otherwise its own.


def without_calls(name: str) -> str:
    """An op's path without the calls around it that nobody named."""
    *scopes, last = name.split("/")
    return "/".join([*(scope for scope in scopes if "call" not in traits_of(unnumbered(scope))), last])


def _scope(name: str) -> str:
    return name[: name.rfind("/") + 1]


def op_names(ops: Sequence[OpRow], phases: Sequence[Phase]) -> OpNames:
    nodes = [op.node for op in ops]
    short, backward = _placed(ops, nodes, {}), [phase == "backward" for phase in phases]
    if not any(backward):
        return OpNames(short, backward, short, list(range(len(ops))))
    origins = gradient_origins(nodes, [op.traits for op in ops])
    nodes = [origins.get(row, node) for row, node in enumerate(nodes)]
    forward = _placed(ops, nodes, _forward_calls(ops, backward))
    rows = {name: row for row, name in enumerate(short) if not backward[row]}
    twin = list(range(len(ops)))
    for row, op in enumerate(ops):
        if backward[row]:
            twin[row] = _twin(op, forward[row], rows, short, backward, twin, row)
    return OpNames(short, backward, forward, twin)


def _placed(ops: Sequence[OpRow], nodes: Sequence[str], stand_ins: dict[int, int]) -> list[str]:
    """Each node's name after the scopes of the calls around it. A loop's body repeats the loop's scope by itself."""
    prefixes: list[str] = []
    for row, op in enumerate(ops):
        outer = stand_ins.get(op.parent, op.parent)
        if outer < 0:
            prefix = ""
        elif _CONTROL_FLOW.isdisjoint(ops[outer].traits):
            prefix = prefixes[outer] + _scope(nodes[outer])
        elif unnumbered(nodes[row].partition("/")[0]) == unnumbered(nodes[outer].partition("/")[0]):
            prefix = prefixes[outer]
        else:
            prefix = f"{prefixes[outer]}{nodes[outer]}/"
        prefixes.append(prefix)
    return [prefix + node for prefix, node in zip(prefixes, nodes, strict=True)]


def _forward_calls(ops: Sequence[OpRow], backward: Sequence[bool]) -> dict[int, int]:
    """For each call of a function's gradient, which has no scope, the forward call that it reads most from."""
    calls: list[int] = []
    for op in ops:
        calls.append(calls[op.parent] if op.parent >= 0 and _CONTROL_FLOW & ops[op.parent].traits else op.parent)
    votes: dict[int, Counter[int]] = {}
    for row, call in enumerate(calls):
        if call >= 0 and backward[row]:
            for source, _ in ops[row].inputs:
                if not backward[source] and calls[call] != calls[source] and 0 <= calls[source] < call:
                    votes.setdefault(call, Counter())[calls[source]] += 1
    return {call: counted.most_common(1)[0][0] for call, counted in votes.items()}


def _twin(
    op: OpRow, name: str, rows: dict[str, int], short: list[str], backward: list[bool], twin: list[int], row: int
) -> int:
    """The row of a gradient op's forward op.

    That is the op it is named after; else, for a sum, that of a term; else a forward input from the same scope.
    """
    scope = _scope(name)
    prefix = scope[:-1] if op.node.startswith("gradient_tape/") and "_grad/" not in op.node else name
    if prefix in rows:
        return rows[prefix]
    beside = (source for source, _ in op.inputs if not backward[source] and _scope(short[source]) == scope)
    terms = (twin[source] for source, _ in op.inputs if "adds_all" in op.traits and not backward[twin[source]])
    return next(terms, next(beside, row))
