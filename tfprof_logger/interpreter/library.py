"""A graph's functions and op definitions, indexed when first needed, and the limits on how far calls may expand."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from tfprof_logger.errors import ProfileError
from tfprof_logger.frontends.tensorflow.op_definitions import OpDefinition, standard_definition, standard_op_defs
from tfprof_logger.ir.program import Program
from tfprof_logger.ir.reach import reached
from .nodes import CONTAINERS, KINDS, Kind

# Only calls that multiply at each level come near these.
MOST_ADDED_OPS = 250_000
MOST_NAME_BYTES = 100_000_000
MOST_NESTING = 100


class Function(NamedTuple):
    name: str
    nodes: dict[str, tuple[int, Any]]  # Each NodeDef with its index.
    arguments: list[str]
    results: list[str]
    side_effects: list[str]

    def size(self) -> int:
        """In ops. One with many inputs stands for several."""
        return sum(1 + len(node.input) // 8 for _, node in self.nodes.values())


class _Extent(NamedTuple):
    """Of a call, once every call in it is replaced by its body."""

    ops: int = 0
    name_bytes: int = 0
    depth: int = 0


def damaged(problem: str) -> ProfileError:
    return ProfileError(f"The graph is damaged: {problem}. Export the model again.")


def _indexed(nodes: Any) -> dict[str, tuple[int, Any]]:
    by_name = {node.name: (index, node) for index, node in enumerate(nodes)}
    if len(by_name) < len(nodes):
        twice = next(node.name for index, node in enumerate(nodes) if by_name[node.name][0] != index)
        raise damaged(f"two ops are named '{twice}'")
    return by_name


class Library:
    def __init__(self, program: Program) -> None:
        self._op_def = program.op_def
        self._protos = {function.signature.name: function for function in program.graph.library.function}
        self._functions: dict[str, Function] = {}
        self._types: dict[str, tuple[Kind, OpDefinition | None]] = {}
        self._extents: dict[str, _Extent] = {}
        self._admitted, self._held = _Extent(), 0
        self.top_level = Function("", _indexed(program.graph.node), [], [], [])
        self.has_switches = bool(self._protos) and any("Switch" in node.op for node in program.graph.node)

    def describe(self, op_type: str) -> tuple[Kind, OpDefinition | None]:
        """An op whose type is a function's name is a call of it."""
        if op_type not in self._types:
            if op_type in standard_op_defs():
                self._types[op_type] = KINDS.get(op_type, "op"), standard_definition(op_type)
            elif op_type in self._protos:
                self._types[op_type] = "call", OpDefinition(self._protos[op_type].signature)
            else:
                op_def = self._op_def(op_type)
                self._types[op_type] = "op", op_def and OpDefinition(op_def)
        return self._types[op_type]

    def bodies(self, node: Any) -> list[tuple[str, Function]]:
        """The label and function of each body of a call, branch or loop, in the order of its slots."""
        kind, attributes = self.describe(node.op)[0], node.attr
        if node.op not in KINDS:
            return [("", self._function(node.op, node))]
        if node.op.endswith("Case"):
            listed = attributes["branches"].list.func if "branches" in attributes else ()
            return [(f"branch{index}/", self._function(f.name, node)) for index, f in enumerate(listed)]
        keys = {
            "call": {"": "f"},
            "loop": {"cond/": "cond", "body/": "body"},
            "branch": {"else/": "else_branch", "then/": "then_branch"},
        }[kind]
        names = {label: attributes[key].func.name if key in attributes else "" for label, key in keys.items()}
        return [(label, self._function(name, node)) for label, name in names.items()]

    def _function(self, name: str, user: Any) -> Function:
        if name not in self._functions:
            if name not in self._protos:
                raise damaged(f"'{user.name}' calls the function '{name}', which is missing")
            proto = self._protos[name]
            self._functions[name] = Function(
                name,
                _indexed(proto.node_def),
                [argument.name for argument in proto.signature.input_arg],
                [proto.ret.get(result.name, "") for result in proto.signature.output_arg],
                sorted(proto.control_ret.values()),
            )
        return self._functions[name]

    def callers(self, nodes: Iterable[Any], holds: Callable[[Sequence[Any]], bool]) -> set[str]:
        """The names of the nodes that refer to a function whose body `holds`, or to one that refers to such."""
        if not (holding := [name for name, proto in self._protos.items() if holds(proto.node_def)]):
            return set()
        referrers: dict[str, list[str]] = {}
        for name, proto in self._protos.items():
            for callee in {callee for node in proto.node_def for callee in self._referred_to(node)}:
                referrers.setdefault(callee, []).append(name)
        found = reached(holding, lambda name: referrers.get(name, ()))
        return {node.name for node in nodes if not found.isdisjoint(self._referred_to(node))}

    def _referred_to(self, node: Any) -> list[str]:
        if node.op in self._protos:
            return [node.op]
        if node.op not in KINDS and "Dataset" not in node.op:
            return []
        return [function.name for value in node.attr.values() for function in (value.func, *value.list.func)]

    def admit(self, node: Any) -> None:
        """Refuses a top-level call, branch or loop that would expand past the limits, before it is expanded."""
        extent = self._extent_of_call(node, ())
        self._admitted = _Extent(self._admitted.ops + extent.ops, self._admitted.name_bytes + extent.name_bytes)
        if self._admitted.ops - self._held > MOST_ADDED_OPS:
            raise ProfileError(
                f"The model's calls expand to over {MOST_ADDED_OPS:,} more ops than it holds, the limit."
            )
        if self._admitted.name_bytes > MOST_NAME_BYTES:
            raise ProfileError(f"The paths of the model's ops come to over {MOST_NAME_BYTES:,} characters, the limit.")

    def _extent_of_call(self, node: Any, callers: tuple[str, ...]) -> _Extent:
        extents = [self._extent(function, callers) for _, function in self.bodies(node)]
        ops, depth = sum(extent.ops for extent in extents), max((extent.depth for extent in extents), default=0)
        if len(callers) + depth > MOST_NESTING:
            raise _too_deep()
        # Each level of a path also costs memory beside its text.
        return _Extent(ops, sum(extent.name_bytes for extent in extents) + ops * (len(node.name) + 8), depth)

    def _extent(self, function: Function, callers: tuple[str, ...]) -> _Extent:
        if function.name in callers:
            raise ProfileError(f"The function '{function.name}' calls itself. Recursive functions cannot be counted.")
        if len(callers) > MOST_NESTING:
            raise _too_deep()
        if function.name not in self._extents:
            containers = (node for _, node in function.nodes.values() if self.describe(node.op)[0] in CONTAINERS)
            inner = [self._extent_of_call(node, (*callers, function.name)) for node in containers]
            size = function.size()
            self._held += size
            self._extents[function.name] = _Extent(
                size + sum(extent.ops for extent in inner),
                sum(map(len, function.nodes)) + sum(extent.name_bytes for extent in inner),
                1 + max((extent.depth for extent in inner), default=0),
            )
        return self._extents[function.name]


def _too_deep() -> ProfileError:
    return ProfileError(f"Calls, loops and branches are nested more than {MOST_NESTING} deep, the limit.")
