"""Finds the op rows that a kernel ran. The runtime fuses, splits, renames and lowers what the graph says."""

import re
from bisect import bisect_right
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property

from tfprof_logger.ir.traits import HANDS_ON, Traits
from tfprof_logger.tables.rows import OpRow
from .observation import RunNames

# What the optimisers put around the name of the node that they rewrite.
_REWRITE = re.compile(
    r"^Func/|ConstantFolding(?:Ctrl)?/|ArithmeticOptimizer/(?:[A-Za-z]+_(?:(?:Leaf|Internal)_\d+_|Add_|Mul_)?)?"
    r"|/_\d+(?=/|$)|-\d+-.*(?:LayoutOptimizer|AutoMixedPrecision)$|^edge_\d+_"
)
# A transpose, cast or copy that is named after an op does none of its work, which may yet be fused into another's.
_BESIDE = re.compile(r"-\d+-.*(?:LayoutOptimizer|AutoMixedPrecision)$|^edge_\d+_|/_\d+$")
_LAST_PART = re.compile(r"[/_-][^/_-]*$")
_ONEDNN = re.compile(r"^_Mkl(?:Native)?")
_CONSTANT: Traits = frozenset(["constant", "reads_shape"])
_NO_WORK: Traits = HANDS_ON | {"passes_all_on", "feed"}


_NONE = frozenset[str]()


class _RunningCalls:
    """Finds the calls, loops and branches that were running as kernels at a moment."""

    def __init__(self, spans: Mapping[str, list[tuple[int, int]]]) -> None:
        self._spans = sorted((start, end, name) for name, each in spans.items() for start, end in each)
        self._outlasting: list[int] = []  # For each span, the last one before it that ends later, or -1.
        for place, (_, end, _) in enumerate(self._spans):
            self._outlasting.append(self._last_to_reach(place - 1, end + 1))

    def _last_to_reach(self, place: int, time_ns: int) -> int:
        while place >= 0 and self._spans[place][1] < time_ns:
            place = self._outlasting[place]
        return place

    def at(self, time_ns: int) -> frozenset[str]:
        names, place = [], bisect_right(self._spans, (time_ns + 1,))
        while (place := self._last_to_reach(place - 1, time_ns)) >= 0:
            names.append(self._spans[place][2])
        return frozenset(names)


class KernelRows:
    """The rows of each kernel. `spans` has the start and end of each execution of each call, loop or branch."""

    def __init__(
        self, ops: Sequence[OpRow], kernels: Collection[str], spans: Mapping[str, list[tuple[int, int]]]
    ) -> None:
        self._ops, self._spans, self._calls = ops, spans, _RunningCalls(spans)
        self._namesakes: dict[tuple[str, str], dict[str, list[int]]] = {}
        self._named: dict[str, list[int]] = {}
        self._ran = bytearray(len(ops))
        self._known: dict[tuple[str, str, int], tuple[int, ...]] = {}
        self._kernels_of = RunNames(kernels).find
        for number, op in enumerate(ops):
            for kernel in self._kernels_of(op.run_name, op.parent >= 0):
                self._named.setdefault(kernel, []).append(number)
                self._ran[number] = True
        self._rewritten = {kernel: self._origin(kernel) for kernel in kernels if kernel not in self._named}
        for kernel, rows in self._rewritten.items():
            for number in () if _BESIDE.search(kernel) else rows:
                self._ran[number] = True

    def find(self, kernel: str, kernel_type: str, start_ns: int) -> tuple[int, ...]:
        """The rows that one execution of a kernel ran, in the graph's order. There are none if the runtime added it."""
        rows = self._named.get(kernel) or self._rewritten[kernel]
        if not rows:
            return ()
        row, running = rows[0], self._calls.at(start_ns) if self._spans else _NONE
        if len(rows) > 1:
            by_call = self._by_call(kernel, kernel_type, rows)
            near = sorted(row for call in ("", *running) for row in by_call.get(call, ()))
            row = max([next(iter(by_call.values()))[0], *near], key=lambda row: self._running_callers(row, running))
        if self._spans and self._ops[row].run_name == self._ops[row].node and self._running_callers(row, running) < 0:
            return ()  # It has a bare name, and its call was not running.
        if kernel_type == self._ops[row].type and kernel in self._named:
            return (row,)
        key = kernel, kernel_type, row
        if key not in self._known:
            same = _ONEDNN.sub("", kernel_type) == self._ops[row].type
            may_fuse = not same if kernel in self._named else "ArithmeticOptimizer" in kernel
            self._known[key] = self._fused_into(row) if may_fuse else (row,)
        return self._known[key]

    def ran(self, row: int) -> bool:
        """Whether any kernel has the op's name, or one made from it."""
        return bool(self._ran[row])

    def _by_call(self, kernel: str, kernel_type: str, rows: list[int]) -> dict[str, list[int]]:
        """The rows that share a kernel's name, by the rarest of the calls around each, or "" if it is in none."""
        if (kernel, kernel_type) not in self._namesakes:
            by_call = self._namesakes[kernel, kernel_type] = {}
            for row in [row for row in rows if self._ops[row].type in kernel_type] or rows:
                for call in min(self._callers(row), key=lambda names: len(self._spans[names[0]]), default=[""]):
                    by_call.setdefault(call, []).append(row)
        return self._namesakes[kernel, kernel_type]

    @cached_property
    def _by_run_name(self) -> dict[str, list[int]]:
        rows: dict[str, list[int]] = {}
        for number, op in enumerate(self._ops):
            rows.setdefault(op.run_name, []).append(number)
        return rows

    def _origin(self, kernel: str) -> list[int]:
        """The rows that a rewritten kernel was made from. It has their name with something added."""
        name = _REWRITE.sub("", kernel)
        if kernel.startswith("_"):
            return []
        while name not in self._by_run_name:
            name, cuts = _LAST_PART.subn("", name)
            if not cuts:
                return []
        return self._by_run_name[name]

    def _callers(self, row: int) -> Iterator[list[str]]:
        """The kernels of each call around an op that ran as a kernel, and was not inlined."""
        while (row := self._ops[row].parent) >= 0:
            if names := [name for name in self._kernels_of(self._ops[row].run_name) if name in self._spans]:
                yield names

    def _running_callers(self, row: int, running: frozenset[str]) -> int:
        """How many of the calls around an op are `running`, or -1 if one is not."""
        callers = list(self._callers(row))
        return -1 if any(map(running.isdisjoint, callers)) else len(callers)

    @cached_property
    def _folded(self) -> list[bool]:
        """The rows that were worked out before the run, so that no kernel did their work."""
        folded = [False] * len(self._ops)
        for number, op in enumerate(self._ops):
            if not _CONSTANT.isdisjoint(op.traits):
                folded[number] = True
            elif op.inputs and not self._ran[number]:
                folded[number] = all(folded[row] for row, _ in op.inputs)
        return folded

    def _fused_into(self, last: int) -> tuple[int, ...]:
        """The rows of a fused kernel: the op that it is named after, and the producers that have no kernel."""
        return (
            *sorted(row for row in self._silent_producers(last) if _NO_WORK.isdisjoint(self._ops[row].traits)),
            last,
        )

    def _silent_producers(self, last: int) -> Iterator[int]:
        seen, pending = {last}, [last]
        while pending:
            for row, _ in self._ops[pending.pop()].inputs:
                if not (row in seen or self._ran[row] or self._folded[row]) and self._ops[row].inputs:
                    seen.add(row)
                    pending.append(row)
                    yield row
