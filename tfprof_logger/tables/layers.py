"""The list of layers, with the type of each and the tensors that enter and leave it."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from tfprof_logger.ir.tensors import TensorInfo
from .layer_paths import OTHER, Layout, Path
from .rows import Edge, Tables


class Grouping(NamedTuple):
    """A tree or list of nodes. Parents come before their children, and otherwise nodes are in execution order."""

    names: Sequence[str]  # What the name patterns are matched with.
    homes: Sequence[int]  # The node of each item of `Figures`.
    parents: Sequence[int] | None = None  # None for a list.


class Dataflow(NamedTuple):
    """What the edges of the op table say."""

    active: Sequence[bool]  # For each op, whether it yields activations.
    users: Sequence[Sequence[int]]  # For each variable, the rows that use it.
    backward: Sequence[bool]  # For each op, whether it is in the backward pass.


class Layers:
    """The layers in execution order. With `depth`, those that are nested deeper count as the one around them."""

    def __init__(self, tables: Tables, layout: Layout, flow: Dataflow, depth: int | None = None) -> None:
        self._tables, self._layout, self._flow = tables, layout, flow
        items = [*layout.ops, *layout.variables, (*layout.root, OTHER)]
        if depth is not None:
            ends = {path: max(depth, 1) + (len(layout.root) if path[:1] == layout.root else 0) for path in set(items)}
            items = [path[: ends[path]] for path in items]
        ops, active = tables.ops, flow.active
        starts: dict[Path, tuple[int, int]] = {}  # A layer starts where it first computes on data, if it does.
        for row, (op, path) in enumerate(zip(ops, items, strict=False)):
            rank = 2 if not (active[row] and op.inputs) else 0 if op.flops or op.status == "gap" else 1
            if path not in starts or rank < starts[path][0]:
                starts[path] = rank, row
        self.paths = sorted(
            dict.fromkeys(items), key=lambda path: (path[-1] == OTHER, starts.get(path, (0, len(ops)))[1])
        )
        numbers = {path: number for number, path in enumerate(self.paths)}
        self.grouping = Grouping(list(map(layout.name, self.paths)), [numbers[path] for path in items])
        self.types = self._types()
        self.inputs, self.outputs = self._boundaries(items, numbers)

    def _types(self) -> list[str]:
        """Each layer's Keras class if it is known, and else the type of its main op."""
        flow, main = self._flow, dict[int, tuple[tuple[int, ...], str]]()
        users = {rows[0] for rows in flow.users if rows}
        for row, (op, node) in enumerate(zip(self._tables.ops, self.grouping.homes, strict=False)):
            if op.flops or op.status == "gap" or flow.active[row] or row in users or node not in main:
                cost = op.macs, op.flops, op.status == "gap"
                rank = not flow.backward[row], *cost, row in users, flow.active[row], bool(op.inputs)
                if node not in main or rank > main[node][0]:
                    main[node] = rank, op.type
        classes = self._layout.classes
        return [
            "" if path[-1] == OTHER else classes.get(path) or (main[node][1] if node in main else "(unused)")
            for node, path in enumerate(self.paths)
        ]

    def _boundaries(self, items: Sequence[Path], numbers: Mapping[Path, int]) -> tuple[list[list[Edge]], ...]:
        """The activations that enter and leave each layer, with those inside it, in the forward pass."""
        tables, (active, _, backward), weighted = self._tables, self._flow, set(self._layout.variables)
        inputs, outputs = ([dict[Edge, None]() for _ in self.paths] for _ in range(2))

        def cross(edge: Edge, source: Path, target: Path) -> None:
            for path, other, found in ((target, source, inputs), (source, target, outputs)):
                for end in range(len(path), 0, -1):
                    if path[:end] == other[:end]:
                        break
                    if path[:end] in numbers and path[end - 1] != OTHER:
                        found[numbers[path[:end]]][edge] = None

        for row, op in enumerate(tables.ops):
            for edge in () if backward[row] else op.inputs:
                source = edge[0]
                if not tables.ops[source].inputs:
                    if active[source]:  # The model's input is outside every layer, whatever its scope.
                        cross(edge, (), items[row])
                elif items[source] != items[row] and not backward[source]:
                    is_lookup = items[source] in weighted and "looks_up" in tables.ops[source].traits
                    if active[source] or tables.ops[source].flops or is_lookup:
                        cross(edge, items[row] if "reads_shape" in op.traits else items[source], items[row])
        for edge in tables.outputs:
            if not backward[edge[0]]:
                cross(edge, items[edge[0]], ())

        def ranked(edges: Mapping[Edge, None]) -> list[Edge]:
            return sorted(edges, key=lambda edge: (not active[edge[0]], self.tensor(edge).dtype in ("bool", "variant")))

        return list(map(ranked, inputs)), list(map(ranked, outputs))

    def tensor(self, edge: Edge) -> TensorInfo:
        return self._tables.ops[edge[0]].outputs[edge[1]]
