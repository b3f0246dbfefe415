"""Places the kernels of a function that ran in place of the one in the graph.

TensorFlow swaps a function marked `api_implements` for its twin on the device, as a recurrent layer's for cuDNN's.
The twin's ops are in no row, so their time goes to the ops of the call that it stood in for.
"""

from bisect import bisect_right
from collections.abc import Sequence
from functools import cached_property

from tfprof_logger.tables.phases import phases_of
from tfprof_logger.tables.rows import OpRow
from .executions import Execution
from .kernels import KernelRows

CUDNN = "CudnnRNN"
_MOST_AT_ONCE = 64  # Calls that overlap in time.


class Twins:
    def __init__(self, ops: Sequence[OpRow], rows: KernelRows, executions: Sequence[Execution]) -> None:
        self._ops, self._rows, self._executions = ops, rows, executions

    def find(self, kernel: str, kernel_type: str, launched_ns: int, named: tuple[int, ...]) -> tuple[int, ...]:
        """The rows of a kernel, given those that its name leads to. The runtime's own kernels stay without any."""
        if named:  # An inlined twin's ops are named after the call.
            return self._silent.get(named[0], named)
        if not kernel_type or kernel_type.startswith("_"):
            return ()
        if (call := self._running_call(launched_ns)) is not None:
            return self._silent.get(call, ())
        if kernel_type.startswith(CUDNN) and (loops := self._silent_loops["Backprop" in kernel_type]):
            return self._silent[loops[self._turns[kernel][launched_ns] % len(loops)]]
        return ()

    @cached_property
    def _silent(self) -> dict[int, tuple[int, ...]]:
        """For each call and loop whose products have no kernels, those of its ops that cost anything."""
        inside: dict[int, list[int]] = {}
        for row, op in enumerate(self._ops):
            parent = op.parent if op.flops else -1
            while parent >= 0:
                inside.setdefault(parent, []).append(row)
                parent = self._ops[parent].parent
        products = {parent: [row for row in rows if self._ops[row].macs] for parent, rows in inside.items()}
        return {
            parent: tuple(rows) for parent, rows in inside.items() if not any(map(self._rows.ran, products[parent]))
        }

    @cached_property
    def _calls(self) -> list[tuple[int, int, int]]:
        """The start, end and row of each execution of a call whose products have no kernels, by its start."""
        calls = (each for each in self._executions if each.kernel_type.endswith("PartitionedCall"))
        found = ((each, self._rows.find(each.kernel, each.kernel_type, each.start_ns)) for each in calls)
        return sorted((each.start_ns, each.end_ns, rows[0]) for each, rows in found if rows and rows[0] in self._silent)

    def _running_call(self, time_ns: int) -> int | None:
        """The call that started last of those that were running, which is the innermost."""
        place = bisect_right(self._calls, (time_ns + 1,))
        return next(
            (row for _, end, row in reversed(self._calls[max(place - _MOST_AT_ONCE, 0) : place]) if time_ns <= end),
            None,
        )

    @cached_property
    def _silent_loops(self) -> dict[bool, list[int]]:
        """The loops with products but no kernels, by whether they are in the backward pass."""
        phases, loops = phases_of(self._ops), dict[bool, list[int]]({False: [], True: []})
        for row in sorted(self._silent):
            if "loop" in self._ops[row].traits and any(self._ops[each].macs for each in self._silent[row]):
                loops[phases[row] == "backward"].append(row)
        return loops

    @cached_property
    def _turns(self) -> dict[str, dict[int, int]]:
        """For each of cuDNN's ops, the number of each launch."""
        turns: dict[str, dict[int, int]] = {}
        for each in sorted(self._executions, key=lambda each: each.launched_ns):
            if each.kernel_type.startswith(CUDNN):
                launches = turns.setdefault(each.kernel, {})
                launches.setdefault(each.launched_ns, len(launches))
        return turns
