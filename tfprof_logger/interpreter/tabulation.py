"""Turns a walk's tally into the rows of the op table."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator

from tfprof_logger.ir import dtypes
from tfprof_logger.ir.dimensions import Unknown
from tfprof_logger.ir.stacks import Stack
from tfprof_logger.ir.tensors import Shape, Tensor, TensorInfo, plain_dims
from tfprof_logger.rules.tensorflow import FREE_TYPES
from tfprof_logger.rules.tensorflow.rule import RULES
from tfprof_logger.tables.rows import OpRow
from .nodes import CONTROL, Node, Ref
from .tally import Tally

_PRICED = RULES.keys() - FREE_TYPES


def info_of(tensor: Tensor) -> TensorInfo:
    return TensorInfo(dtypes.name_of(tensor.dtype), plain_dims(tensor.dims))


class _Infos(dict[tuple[int, Shape | Unknown], TensorInfo]):
    def __missing__(self, key: tuple[int, Shape | Unknown]) -> TensorInfo:
        self[key] = info_of(Tensor(*key))
        return self[key]


class OpTable:
    def __init__(self, nodes: list[Node], tally: Tally, stack_of: Callable[[str, str], Stack] | None) -> None:
        self._counts = tally.counts
        shown = [node for node in nodes if node.counted and node.proto is not None and node in tally.counts]
        self.numbers = {node: number for number, node in enumerate(shown)}
        stacks = [stack_of(node.function, node.own_name) if stack_of else () for node in shown]
        self.stacks = list({id(stack): stack for stack in stacks if stack}.values())
        self.rows = tuple(self._rows(shown, stacks))

    def _rows(self, shown: list[Node], stacks: list[Stack]) -> Iterator[OpRow]:
        counts, numbers, edges, infos = self._counts, self.numbers, self.edges, _Infos()
        stack_numbers = {id(stack): number for number, stack in enumerate(self.stacks)}
        for node, stack in zip(shown, stacks, strict=True):
            runs, flops, macs, outputs, missing, _ = counts[node]
            yield OpRow(
                node.name,
                node.type,
                flops,
                macs,
                runs,
                "gap" if missing else "counted" if flops or node.type in _PRICED else "free",
                edges(node.sources) if node.sources else (),
                tuple([infos[tensor.dtype, tensor.dims] for tensor in outputs]),
                numbers.get(node.container, -1) if node.container else -1,
                node.own_name,
                node.run_name,
                stack_numbers.get(id(stack), -1),
            )

    def edges(self, refs: Iterable[Ref]) -> tuple[tuple[int, int], ...]:
        """Row numbers and slots, seen through the linker's glue."""
        edges = []
        for node, slot in refs:
            while node.proto is None and (source := self._behind(node)):
                node, slot = source
            if node in self.numbers and CONTROL < slot < len(self._counts[node].outputs):
                edges.append((self.numbers[node], slot))
        return tuple(edges)

    def _behind(self, glue: Node) -> Ref | None:
        if glue.kind == "exit":
            carried = glue.sources[0][0]
            return carried.next if carried.next[0] in self._counts else (carried, 0)
        return next((source for source in reversed(glue.sources) if source[0] in self._counts), None)
