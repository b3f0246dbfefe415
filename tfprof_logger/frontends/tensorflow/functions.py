"""Presents the NodeDefs of a GraphDef and of its functions as functions of the IR."""

import sys
import weakref
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from tfprof_logger.errors import ProfileError, damaged
from tfprof_logger.ir import dtypes
from tfprof_logger.ir.dimensions import Origin, Unknown
from tfprof_logger.ir.graph import FREE, NO_RULE, Function, Op, Rule
from tfprof_logger.ir.operands import CONTROL, Operand, split_tensor_name
from tfprof_logger.ir.reach import reached
from tfprof_logger.ir.tensors import MALFORMED, Contents, Dims, Mismatch, Tensor
from tfprof_logger.ir.traits import CONTAINERS
from tfprof_logger.rules.tensorflow.registry import RULES
from .attributes import dims_from_proto, in_ir_form, plain_value
from .bridge import scratch
from .op_definitions import OpDefinition, standard_definition, standard_op_defs

_CALL = Rule(None, FREE, kind="call")  # For an op whose type is a function's name.
_BODIES = {
    "call": {"": "f"},
    "loop": {"cond/": "cond", "body/": "body"},
    "branch": {"else/": "else_branch", "then/": "then_branch"},
}
_LAST_VERSION_WITHOUT_SCALARS = 21  # Up to it, a placeholder's empty shape meant an unknown one.
_FILLER = "unused_control_flow_input"  # Freezing passes these where a loop or branch takes what it never reads.


class Library:
    """A GraphDef's functions and op types. Each is indexed when it is first needed.

    `op_def` gives the OpDef of a type that is not in our table, or None. `shapes_of` takes a function's name and
    a NodeDef, and gives the TensorShapeProtos of its outputs.
    """

    def __init__(
        self, graph: Any, op_def: Callable[[str], Any], shapes_of: Callable[[str, Any], Sequence[Any]]
    ) -> None:
        self.protos = {function.signature.name: function for function in graph.library.function}
        self.producer: int = graph.versions.producer
        self._op_def, self._shapes_of = op_def, shapes_of
        self._functions: dict[str, _Body] = {}
        self._definitions: dict[str, OpDefinition | None] = {}
        self.shapes_read: set[tuple[str, str]] = set()  # The function and name of each op whose shapes were read.

    def rule_of(self, op_type: str) -> Rule:
        is_call = op_type in self.protos and op_type not in standard_op_defs()
        return _CALL if is_call else RULES.get(op_type, NO_RULE)

    def definition(self, op_type: str) -> OpDefinition | None:
        if op_type not in self._definitions:
            if op_type in standard_op_defs():
                self._definitions[op_type] = standard_definition(op_type)
            else:
                op_def = self.protos[op_type].signature if op_type in self.protos else self._op_def(op_type)
                self._definitions[op_type] = op_def and OpDefinition(op_def)
        return self._definitions[op_type]

    def function(self, name: str, caller: str) -> Function:
        if name not in self._functions:
            if name not in self.protos:
                raise damaged(f"'{caller}' calls the function '{name}', which is missing")
            self._functions[name] = _Body(self, self.protos[name])
        return self._functions[name]

    def shapes(self, function: str, node: Any) -> Sequence[Any]:
        self.shapes_read.add((function, node.name))
        return self._shapes_of(function, node)

    def callers(self, nodes: Iterable[Any], holds: Callable[[Sequence[Any]], bool]) -> set[str]:
        """The names of the nodes that refer to a function whose body `holds`, or to one that refers to such."""
        if not (holding := [name for name, proto in self.protos.items() if holds(proto.node_def)]):
            return set()
        referrers: dict[str, list[str]] = {}
        for name, proto in self.protos.items():
            for callee in {callee for node in proto.node_def for callee in self._referred_to(node)}:
                referrers.setdefault(callee, []).append(name)
        found = reached(holding, lambda name: referrers.get(name, ()))
        return {node.name for node in nodes if not found.isdisjoint(self._referred_to(node))}

    def _referred_to(self, node: Any) -> list[str]:
        if node.op in self.protos:
            return [node.op]
        if self.rule_of(node.op).kind not in CONTAINERS and "Dataset" not in node.op:
            return []
        return [function.name for value in node.attr.values() for function in (value.func, *value.list.func)]


class NodeList(Function):
    """The top level of a GraphDef, where a tensor is named "node:slot"."""

    input_type, loop_type = "Placeholder", "While"

    def __init__(self, library: Library, nodes: Any, name: str = "") -> None:
        self.name, self.nodes, self.library = name, list(nodes), library
        self.names = [node.name for node in self.nodes]
        self.types = [sys.intern(node.op) for node in self.nodes]
        rules = {op_type: library.rule_of(op_type) for op_type in set(self.types)}
        self.rules = list(map(rules.__getitem__, self.types))
        self.places = {name: place for place, name in enumerate(self.names)}
        if len(self.places) < len(self.names):
            twice = next(name for place, name in enumerate(self.names) if self.places[name] != place)
            raise damaged(f"two ops are named '{twice}'")

    def operands(self, place: int) -> Sequence[Operand]:
        return list(map(self._operand, self.nodes[place].input[:]))

    def result(self, index: int) -> Operand:
        raise IndexError(index)

    def _operand(self, text: str) -> Operand:
        if text in self.places:
            return self.places[text], 0
        name, slot = split_tensor_name(text)
        return self.place_of(name), slot

    def bodies(self, place: int) -> Sequence[tuple[str, Function]]:
        node, rule = self.nodes[place], self.rules[place]
        if rule is _CALL:
            names = {"": node.op}
        elif "by_index" in rule.traits:
            listed = node.attr["branches"].list.func if "branches" in node.attr else ()
            names = {f"branch{index}/": function.name for index, function in enumerate(listed)}
        else:
            keys = _BODIES[rule.kind].items()
            names = {label: node.attr[key].func.name if key in node.attr else "" for label, key in keys}
        return [(label, self.library.function(name, node.name)) for label, name in names.items()]

    def size(self) -> int:
        """The number of ops, where one with many inputs counts as several."""
        return sum(1 + len(node.input) // 8 for node in self.nodes)

    def plain_attribute(self, place: int, name: str, default: object = ...) -> Any:
        """As `Op.attr`, but with shapes and tensors left as messages."""
        attributes = self.nodes[place].attr
        if name in attributes:  # Indexing an absent key would insert it.
            return plain_value(attributes[name])
        definition = self.library.definition(self.types[place])
        value = definition.defaults.get(name, default) if definition else default
        if value is ...:
            raise Mismatch(f"the attribute '{name}' is missing")
        return value

    def attribute(self, op: Op, name: str, default: object) -> Any:
        value = self.plain_attribute(op.place, name, default)
        return value if isinstance(value, (int, str)) else in_ir_form(value, op.name)

    def has_signature(self, op: Op) -> bool:
        return self.library.definition(op.type) is not None

    def output_dtypes(self, op: Op) -> list[int]:
        definition = self.library.definition(self.types[op.place])
        return definition.output_dtypes(partial(self.plain_attribute, op.place)) if definition else []

    def declared(self, op: Op) -> list[Tensor]:
        origin, types, shapes = Origin("input", op.name), [dtypes.INVALID], []
        protos = self.library.shapes(self.name, self.nodes[op.place])
        attribute = partial(self.plain_attribute, op.place)
        try:
            types = op.output_dtypes() or types
            if not protos and "feed" in self.rules[op.place].traits:
                protos = attribute("output_shapes", None) or [attribute("shape")]
            shapes = [dims_from_proto(proto, origin) for proto in protos]
        except ProfileError:
            raise
        except MALFORMED:
            pass  # What it does not declare is unknown.
        if types[0] == dtypes.RESOURCE:
            return [_handle(op)]
        if shapes == [()] and 0 < self.library.producer <= _LAST_VERSION_WITHOUT_SCALARS:
            shapes = []
        return [Tensor(dtype, shapes[at] if at < len(shapes) else Unknown(origin)) for at, dtype in enumerate(types)]

    def takes_data(self, op: Op) -> bool:
        return op.outputs[0].dtype != dtypes.RESOURCE and not op.name.rpartition("/")[2].startswith(_FILLER)

    def loop_name(self, op: Op) -> str:
        return str(op.attr("frame_name", "")).removesuffix("/while_context").rstrip("/")

    def recorded_shapes(self, op: Op) -> Sequence[Dims]:
        origin = Origin("rule", op.name)
        return [dims_from_proto(proto, origin) for proto in self.library.shapes(self.name, self.nodes[op.place])]

    def inferred_shapes(self, op: Op) -> Sequence[Dims]:
        return scratch.infer_shapes(op, self.nodes[op.place])

    def shape_remedy(self, op: Op) -> str:
        return "Installing TensorFlow may be enough." if op.type in standard_op_defs() else ""


class _Body(NodeList):
    """A FunctionDef, where a tensor is an argument or "node:output:index", the index counting within that output."""

    def __init__(self, library: Library, proto: Any) -> None:
        # The library holds this function. With a cycle, the whole file would stay in memory until the collector ran.
        super().__init__(weakref.proxy(library), proto.node_def, proto.signature.name)
        self._proto, arguments = proto, proto.signature.input_arg
        self.argument_dtypes = [argument.type for argument in arguments]
        self.result_count = len(proto.signature.output_arg)
        self._known: dict[str, Operand] = {}  # A function may be called many times.
        for index, argument in enumerate(arguments):
            self._known[argument.name], self._known["^" + argument.name] = (~index, 0), (~index, CONTROL)
        self._guessed_slots: dict[int, dict[str, int]] = {}

    def result(self, index: int) -> Operand:
        return self._operand(self._proto.ret.get(self._proto.signature.output_arg[index].name, ""))

    def effects(self) -> Sequence[Operand]:
        return [self._operand("^" + name) for name in sorted(self._proto.control_ret.values())]

    def _operand(self, text: str) -> Operand:
        if text not in self._known:
            name, _, output = text.partition(":")
            place = self.place_of(name.removeprefix("^"))
            self._known[text] = place, CONTROL if text.startswith("^") else self._slot(place, output)
        return self._known[text]

    def _slot(self, place: int, output: str) -> int:
        argument, _, index = output.partition(":")
        if not (definition := self.library.definition(self.types[place])):
            slots = self._guessed_slots.setdefault(place, {})
            return slots.setdefault(output, len(slots))
        with suppress(KeyError, TypeError, ValueError):
            if (within := int(index or 0)) >= 0:
                return definition.first_slot(argument, partial(self.plain_attribute, place)) + within
        raise damaged(f"an op of {self.name} reads '{self.names[place]}:{output}', which is not an output of that op")


def _handle(placeholder: Op) -> Tensor:
    """A variable that a function captured, where all that we have is the function's GraphDef."""
    types, shapes = placeholder.attr("_handle_dtypes", []), placeholder.attr("_handle_shapes", [])
    match types, shapes:
        case [int(dtype)], [tuple() | Unknown() as dims]:
            return Tensor(dtypes.RESOURCE, (), None, Contents(Tensor(dtype, dims)))
    return Tensor(dtypes.RESOURCE, ())


def nodes_of(op: Op) -> NodeList:
    """The function of an op that this front end read."""
    assert isinstance(op.function, NodeList)
    return op.function


def node_of(op: Op) -> Any:
    """The NodeDef of an op that this front end read."""
    return nodes_of(op).nodes[op.place]
