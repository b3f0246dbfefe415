"""Links the nodes that some outputs need, through calls, branches and loops."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable
from functools import partial
from typing import Any

from tfprof_logger.frontends.tensorflow.op_definitions import MOST_OUTPUTS
from tfprof_logger.ir import dtypes
from tfprof_logger.ir.program import Program, split_tensor_name
from .library import Function, Library, damaged
from .nodes import CONTAINERS, CONTROL, IN_BODY, IN_CONDITION, KINDS, Kind, Loop, Node, Ref


class _Scope:
    """One function at one call site, or the top-level graph."""

    __slots__ = ("arguments", "caller", "function", "gate", "linked", "position", "prefix", "resolved", "run_prefix")

    def __init__(self, function: Function, caller: _Scope | None = None, gate: Ref | None = None) -> None:
        self.function, self.caller, self.gate = function, caller, gate
        self.arguments: dict[str, Ref | str] = {}  # A tensor of the caller, or a loop and a variable's slot.
        self.linked: dict[str, Node] = {}
        self.resolved: dict[str, Ref] = {}
        self.position: tuple[int, ...] = ()
        self.prefix = self.run_prefix = ""


class Linker:
    """Given a run, `kernels_named` says how many calls of some name ran as kernels of their own, not inlined."""

    def __init__(self, program: Program, kernels_named: Callable[[str], int] | None) -> None:
        self._kernels_named = kernels_named or (lambda name: 0)
        self._in_session = kernels_named is not None
        self.library = Library(program)
        self._top = _Scope(self.library.top_level)
        self._bodies: dict[Node, list[_Scope]] = {}
        self._results: dict[Ref, Node] = {}
        self._variables: dict[Ref, Node] = {}
        self._feeds: dict[tuple[str, int], Ref] = {}
        self._guessed_slots: dict[Node, dict[str, int]] = {}
        self._pending: list[Callable[[], None]] = []
        self.nodes: list[Node] = []
        self.counting = True

    @property
    def top_level(self) -> Collection[str]:
        return self._top.function.nodes.keys()

    @property
    def linked_top_level(self) -> dict[str, Node]:
        return self._top.linked

    def op_type(self, name: str) -> str:
        op_type: str = self._top.function.nodes[name][1].op
        return op_type

    def feed(self, name: str, slot: int) -> Ref:
        """Makes a top-level tensor an input, so that nothing needs what would compute it."""
        if (name, slot) not in self._feeds:
            index, proto = self._lookup(self._top, name)
            if KINDS.get(proto.op) == "input" or proto.op == "PlaceholderWithDefault":
                node = self._top.linked.get(name) or self._create(self._top, name, "input")
                self._feeds[name, slot] = node, slot
            else:
                definition = self.library.describe(proto.op)[1]
                node = Node("input", f"{name}:{slot}", "Placeholder", (index,), True, proto, definition)
                node.own_name = name
                self.nodes.append(node)
                self._feeds[name, slot] = node, 0
        return self._feeds[name, slot]

    def require(self, tensor: str) -> Ref:
        """Links what a top-level tensor needs, or, for "^name", an op's side effects."""
        ref = self._resolve(self._top, tensor)
        self._finish()
        return ref

    def require_ops(self, names: Iterable[str]) -> None:
        """Links top-level ops, but of a call, branch or loop that is not linked yet only the side effects."""
        linked = self._top.linked
        for name in names:
            if name not in linked:
                self._resolve(self._top, "^" + name)
                self._finish()

    def require_whole(self, name: str) -> list[Ref]:
        """Links a top-level op with all of its outputs."""
        node = self._top.linked.get(name) or self._create(self._top, name)
        if node not in self._bodies:
            self._finish()
            return [(node, 0)]
        results = range(len(self._bodies[node][-1].function.results))
        self._finish()
        return [self.require(f"{name}:{slot}") for slot in results]

    def _finish(self) -> None:
        while self._pending:
            self._pending.pop()()

    def _lookup(self, scope: _Scope, name: str) -> tuple[int, Any]:
        if name not in scope.function.nodes:
            raise damaged(f"an op reads '{scope.prefix}{name}', which is not in the graph")
        return scope.function.nodes[name]

    def _create(self, scope: _Scope, name: str, kind: Kind | None = None) -> Node:
        index, proto = self._lookup(scope, name)
        op_type = proto.op
        own_kind, definition = self.library.describe(op_type)
        kind = kind or own_kind
        position = (*scope.position, index)
        node = Node(kind, scope.prefix + name, op_type, position, self.counting, proto, definition)
        if scope.gate:
            node.after.append(scope.gate)
            node.container, node.function = scope.gate[0], scope.function.name
            node.own_name, node.run_name = name, scope.run_prefix + name
        scope.linked[name] = node
        self.nodes.append(node)
        if kind in CONTAINERS:
            self._open(scope, node)
        elif kind != "input" and (texts := proto.input[:]):
            self._pending.append(partial(self._connect, scope, node, texts))
        return node

    def _connect(self, scope: _Scope, node: Node, texts: list[str]) -> None:
        resolved = scope.resolved
        for text in texts:
            ref = resolved.get(text) or resolved.setdefault(text, self._resolve(scope, text))
            (node.after if ref[1] == CONTROL else node.sources).append(ref)

    def _resolve(self, scope: _Scope, text: str) -> Ref:
        """The node that really yields a tensor, which may be in a caller or a callee."""
        if text.startswith("^"):
            name = text[1:]
            if name not in scope.arguments:
                node = scope.linked.get(name) or self._create(scope, name)
                if node.kind == "loop":
                    self._carry_all(node)
                return node, CONTROL
            return self._resolve(scope, name)[0], CONTROL
        for _ in range(MOST_OUTPUTS):
            if scope.caller is None:
                name, slot = split_tensor_name(text) if ":" in text else (text, 0)
                if (name, slot) in self._feeds:
                    return self._feeds[name, slot]
                node = scope.linked.get(name) or self._create(scope, name)
            elif text in scope.arguments:
                bound = scope.arguments[text]
                if not isinstance(bound, str):
                    return self._carried(*bound), 0
                scope, text = scope.caller, bound
                continue
            else:
                name, _, output = text.partition(":")
                node = scope.linked.get(name) or self._create(scope, name)
                slot = self._slot(node, output)
            if node not in self._bodies:
                return node, slot
            if slot >= min(len(body.function.results) for body in self._bodies[node][node.kind == "loop" :]):
                raise damaged(f"an op reads output {slot} of '{node.name}', which has no such output")
            if node.kind != "call":
                return self._result(node, slot), 0
            scope = self._bodies[node][0]
            text = scope.function.results[slot]
        raise damaged(f"'{text}' depends on itself")

    def _slot(self, node: Node, output: str) -> int:
        """In a function a tensor is "node:argument:index", the index counting within that argument."""
        argument, _, index = output.partition(":")
        try:
            if node.definition:
                return node.definition.first_slot(argument, node.attr) + int(index or 0)
            slots = self._guessed_slots.setdefault(node, {})
            return slots.setdefault(output, len(slots))
        except (KeyError, TypeError, ValueError):
            raise damaged(f"an op reads '{node.name}:{output}', which is not an output of that op") from None

    def _glue(self, kind: Kind, op_type: str, container: Node, order: int) -> Node:
        node = Node(kind, container.name, op_type, (*container.position, order), container.counted)
        self.nodes.append(node)
        return node

    def _result(self, container: Node, slot: int) -> Node:
        """The node that stands for one output of a branch or loop."""
        if (container, slot) not in self._results:
            bodies = self._bodies[container]
            is_loop = container.kind == "loop"
            node = self._glue("exit" if is_loop else "merge", "Exit", container, len(bodies))
            node.container, node.counted = container, self.counting
            node.after.append((container, CONTROL))
            if is_loop:
                node.sources.append((self._carried(container, slot), 0))
            else:
                self._pending.append(
                    lambda: node.sources.extend(self._resolve(body, body.function.results[slot]) for body in bodies)
                )
            self._results[container, slot] = node
        return self._results[container, slot]

    def _enter(
        self, caller: _Scope, node: Node, slot: int, label: str, function: Function, arguments: list[Any]
    ) -> _Scope:
        if len(arguments) != len(function.arguments):
            raise damaged(f"'{node.name}' passes {len(arguments)} tensors to a function of {len(function.arguments)}")
        scope = _Scope(function, caller, (node, slot))
        scope.arguments = dict(zip(function.arguments, arguments, strict=True))
        scope.position, scope.prefix = (*node.position, slot), f"{node.name}/{label}"
        scope.run_prefix = "" if self._ran_whole(node) else f"{node.run_name}/{label}"
        return scope

    def _ran_whole(self, node: Node) -> bool:
        """The ops of such a call have bare names, so a call inside it may have the same name as it."""
        kernels, outer = self._kernels_named(node.run_name), node.container
        while kernels and outer:
            kernels -= outer.run_name == node.run_name
            outer = outer.container
        return kernels > 0

    def _open(self, scope: _Scope, node: Node) -> None:
        """Makes the scopes of a call, branch or loop. Their nodes are linked as they are needed."""
        data = [text for text in node.proto.input if not text.startswith("^")]
        if scope is self._top:
            self.library.admit(node.proto)
        callees = self.library.bodies(node.proto)
        arguments: list[Any] = data[1:] if node.kind == "branch" else data
        if not callees or (node.kind == "branch" and not data):
            raise damaged(f"'{node.name}' has no predicate or no branch")
        if node.kind == "loop":
            node.loop = Loop()
            arguments = [(node, slot) for slot in range(len(data))]
        self._bodies[node] = [
            self._enter(scope, node, slot, label, function, arguments) for slot, (label, function) in enumerate(callees)
        ]
        results = [len(body.function.results) for body in self._bodies[node]]
        if node.kind == "loop" and (results[IN_BODY] != len(data) or not results[IN_CONDITION]):
            raise damaged(f"the loop '{node.name}' does not return what it takes")
        self._pending.append(partial(self._connect_container, scope, node, data))

    def _connect_container(self, scope: _Scope, node: Node, data: list[str]) -> None:
        bodies = self._bodies[node]
        node.after += [self._resolve(scope, text) for text in node.proto.input if text.startswith("^")]
        if node.kind == "branch":
            node.sources.append(self._resolve(scope, data[0]))
        if node.kind == "loop":
            self._connect_loop(node)
        elif scope is self._top:
            # A captured variable is a parameter even if unused. Version 1 control flow places an op by its inputs.
            types = node.attr("Tin", [])
            for text, dtype in zip(data[len(data) - len(types) :], types, strict=False):
                if dtype == dtypes.RESOURCE or self.library.has_switches:
                    node.after.append(self._resolve(scope, text))
        for body in bodies:
            for name in body.function.side_effects:
                self._resolve(body, "^" + name)
        if node.kind == "call" and self._ran_whole(node):
            for text in bodies[0].function.results:
                self._resolve(bodies[0], text)

    def _connect_loop(self, node: Node) -> None:
        condition = self._bodies[node][IN_CONDITION]
        node.loop.predicate = self._resolve(condition, condition.function.results[0])
        outer = node.container
        while outer and outer.kind != "call":
            outer = outer.container
        if outer or not self._in_session or self._ran_whole(node):
            self._carry_all(node)

    def _carry_all(self, loop: Node) -> None:
        """A function runs even the loop variables that nothing uses. A session does if it must run the loop."""
        for slot in range(len(self._bodies[loop][IN_BODY].arguments)):
            self._carried(loop, slot)

    def _carried(self, loop: Node, slot: int) -> Node:
        if (loop, slot) not in self._variables:
            carried = self._variables[loop, slot] = self._glue("carried", "Merge", loop, -1)
            loop.loop.carried.append(carried)
            self._pending.append(partial(self._connect_carried, loop, slot))
        return self._variables[loop, slot]

    def _connect_carried(self, loop: Node, slot: int) -> None:
        carried, body = self._variables[loop, slot], self._bodies[loop][IN_BODY]
        carried.sources.append(self._resolve(body.caller or self._top, loop.proto.input[slot]))
        carried.after.append((loop, IN_CONDITION))
        carried.next = self._resolve(body, body.function.results[slot])
        loop.after += carried.sources
