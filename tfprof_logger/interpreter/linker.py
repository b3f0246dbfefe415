"""Links the ops that some outputs need, through calls, branches and loops. Dead code is never touched."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from operator import attrgetter

from tfprof_logger.errors import damaged
from tfprof_logger.ir import dtypes
from tfprof_logger.ir.graph import FREE, GLUE, Function, Loop, Op, Ref, Rule
from tfprof_logger.ir.operands import CONTROL, IN_BODY, IN_CONDITION, Operand, split_tensor_name
from tfprof_logger.ir.program import EMPTY
from tfprof_logger.ir.traits import CONTAINERS, Kind
from .expansion import Expansion


class _Scope:
    """One function at one call site, or the top level. `gate` is the slot of the container that runs it."""

    __slots__ = ("arguments", "caller", "function", "gate", "ops", "prefix", "resolved", "run_prefix")

    def __init__(self, function: Function, caller: _Scope | None = None, gate: tuple[Ref, ...] = ()) -> None:
        self.function, self.caller, self.gate = function, caller, gate
        self.arguments: Sequence[Operand] = ()  # In the caller.
        self.ops: list[Op | None] = [None] * len(function.names)  # By place, those that are linked.
        self.resolved: dict[Operand, Ref] = {}  # Operands that are not simply an op of this scope.
        self.prefix = self.run_prefix = ""


class Linker:
    """Makes an op for each op of each function at each call site, when something first needs it.

    Given a run, `kernels_named` says how many calls of some name ran as kernels of their own, not inlined.
    """

    def __init__(self, main: Function, kernels_named: Callable[[str], int] | None = None) -> None:
        self.main = main
        self.ops: list[Op] = []  # In the order of linking.
        self.counting = True  # Whether the ops that are linked from now on are in the totals.
        self._kernels_named = kernels_named
        self._top, self._expansion = _Scope(main), Expansion()
        self._bodies: dict[Op, list[_Scope]] = {}
        self._variables: dict[Op, dict[int, Op]] = {}  # The glue of each loop, by slot.
        self._results: dict[Op, dict[int, Op]] = {}  # The same, of each branch and loop.
        self._stand_ins: list[Op] = []
        self._unconnected: list[tuple[_Scope, Op]] = []

    def is_linked(self, name: str) -> bool:
        return self._top.ops[self.main.places[name]] is not None

    def rule(self, name: str) -> Rule:
        return self.main.rules[self.main.places[name]]

    def feed(self, name: str, slot: int) -> Ref:
        """Makes a top-level tensor an input, so that nothing needs what would compute it."""
        top, place = self._top, self.main.place_of(name)
        if "feed" in self.main.rules[place].traits:
            op = top.ops[place] or self._create(top, place, is_fed=True)
            return op, slot
        if (place, slot) not in top.resolved:
            rule = Rule(None, FREE, frozenset(["input", "feed"]), "input")
            op = Op(f"{name}:{slot}", self.main.input_type, rule, self.main, place, True)
            self.ops.append(op)
            self._stand_ins.append(op)
            top.resolved[place, slot] = op, 0
        return top.resolved[place, slot]

    def require(self, tensor: str) -> Ref:
        """Links what a top-level tensor needs, or, for "^name", an op's side effects."""
        name, slot = split_tensor_name(tensor)
        ref = self._resolve(self._top, (self.main.place_of(name), slot))
        self._finish()
        return ref

    def require_ops(self, names: Iterable[str]) -> None:
        """Links top-level ops, but of a call, branch or loop that is not linked yet only the side effects."""
        for name in names:
            if not self.is_linked(name):
                self.require("^" + name)

    def require_whole(self, name: str) -> list[Ref]:
        """Links a top-level op with all of its outputs."""
        place = self.main.place_of(name)
        op = self._top.ops[place] or self._create(self._top, place)
        self._finish()
        if op not in self._bodies:
            return [(op, 0)]
        return [self.require(f"{name}:{slot}") for slot in range(self._bodies[op][-1].function.result_count)]

    def in_written_order(self) -> list[Op]:
        """The linked ops as the model lists them, with the bodies of each container after it."""
        return self._listed(sorted([*self._stand_ins, *filter(None, self._top.ops)], key=attrgetter("place")), [])

    def _listed(self, ops: Iterable[Op | None], listed: list[Op]) -> list[Op]:
        for op in filter(None, ops):
            listed.append(op)
            if op.kind in CONTAINERS:
                listed += self._variables.get(op, EMPTY).values()
                for body in self._bodies[op]:
                    self._listed(body.ops, listed)
                listed += self._results.get(op, EMPTY).values()
        return listed

    def _create(self, scope: _Scope, place: int, is_fed: bool = False) -> Op:
        function = scope.function
        name = function.names[place]
        op = Op(scope.prefix + name, function.types[place], function.rules[place], function, place, self.counting)
        if scope.gate:
            op.after, op.container = scope.gate, scope.gate[0][0]
            if scope.run_prefix != scope.prefix:
                op.run_name = scope.run_prefix + name
        scope.ops[place] = op
        self.ops.append(op)
        if is_fed:
            op.kind = "input"
        elif op.kind in CONTAINERS:
            self._open(scope, op)
        if op.kind != "input":
            self._unconnected.append((scope, op))
        return op

    def _finish(self) -> None:
        """Connects each new op to what it reads, which may make further ops."""
        unconnected, resolve = self._unconnected, self._resolve
        while unconnected:
            scope, op = unconnected.pop()
            if op.is_glue:
                self._connect_glue(scope, op)
            elif op.kind in CONTAINERS:
                self._connect_container(scope, op)
            else:
                waits: list[Ref] = []
                for operand in scope.function.operands(op.place):
                    (waits if operand[1] == CONTROL else op.sources).append(resolve(scope, operand))
                if waits:
                    op.after += tuple(waits)

    def _resolve(self, scope: _Scope, operand: Operand) -> Ref:
        """The op that really yields a tensor. Arguments are followed out to the caller, and results into the callee."""
        passed: set[tuple[_Scope, Operand]] = set()
        while not (ref := scope.resolved.get(operand)):
            place, slot = operand
            op = scope.gate[0][0] if place < 0 else scope.ops[place] or self._create(scope, place)
            if op.kind not in CONTAINERS:
                ref = op, slot
                break
            yielding = self._bodies[op][IN_BODY:] if op.kind == "loop" else self._bodies[op]
            if (scope, operand) in passed:
                raise damaged(f"'{op.name}' depends on itself")
            passed.add((scope, operand))
            if place < 0 and op.kind == "loop":
                scope.resolved[operand] = self._variable(op, ~place), slot
            elif place < 0 and slot == CONTROL:
                scope.resolved[operand] = self._resolve(scope, (place, 0))[0], CONTROL
            elif place < 0:
                scope, operand = scope.caller or self._top, scope.arguments[~place]
            elif slot == CONTROL:
                scope.resolved[operand] = op, CONTROL
                if op.kind == "loop":
                    self._carry_all(op)
            elif any(slot >= body.function.result_count for body in yielding):
                raise damaged(f"an op reads output {slot} of '{op.name}', which has no such output")
            elif op.kind == "call":
                scope, operand = yielding[0], yielding[0].function.result(slot)
            else:
                scope.resolved[operand] = self._result(op, slot), 0
        for scope, operand in passed:
            scope.resolved[operand] = ref
        return ref

    def _open(self, scope: _Scope, op: Op) -> None:
        """Makes the scopes of a call, branch or loop. Their ops are linked as they are needed."""
        if scope is self._top:
            self._expansion.admit(self.main, op.place)
        data = [operand for operand in scope.function.operands(op.place) if operand[1] != CONTROL]
        callees, arguments = scope.function.bodies(op.place), data[1:] if op.kind == "branch" else data
        if not callees or (op.kind == "branch" and not data):
            raise damaged(f"'{op.name}' has no predicate or no branch")
        bodies = self._bodies[op] = []
        for slot, (label, function) in enumerate(callees):
            if len(arguments) != (wanted := len(function.argument_dtypes)):
                raise damaged(f"'{op.name}' passes {len(arguments)} tensors to a function of {wanted}")
            bodies.append(body := _Scope(function, scope, ((op, slot),)))
            body.arguments, body.prefix = arguments, f"{op.name}/{label}"
            body.run_prefix = "" if self._ran_whole(op) else f"{op.run_name}/{label}"
        if op.kind == "loop":
            op.loop = Loop()
            if bodies[IN_BODY].function.result_count != len(data) or not bodies[IN_CONDITION].function.result_count:
                raise damaged(f"the loop '{op.name}' does not return what it takes")

    def _ran_whole(self, container: Op) -> bool:
        """Whether a run executed a container as one kernel, and did not inline it.

        Its ops then ran under bare names, so a kernel of this name may be that of a call around it.
        """
        kernels = self._kernels_named(container.run_name) if self._kernels_named else 0
        return kernels > 0 and kernels > sum(outer.run_name == container.run_name for outer in _around(container))

    def _connect_container(self, scope: _Scope, op: Op) -> None:
        bodies, operands = self._bodies[op], scope.function.operands(op.place)
        op.after += tuple(self._resolve(scope, operand) for operand in operands if operand[1] == CONTROL)
        if op.kind == "branch":
            op.sources.append(self._resolve(scope, next(each for each in operands if each[1] != CONTROL)))
        if op.kind == "loop":
            op.loop.predicate = self._resolve(bodies[IN_CONDITION], bodies[IN_CONDITION].function.result(0))
            # A session drops the loop variables that nothing reads. A function runs them all.
            if not self._kernels_named or any(outer.kind == "call" for outer in _around(op)) or self._ran_whole(op):
                self._carry_all(op)
        elif scope is self._top:
            # A captured variable is a parameter even if unused. Among switches, an op is placed by all its inputs.
            typed = zip(bodies[0].arguments, bodies[0].function.argument_dtypes, strict=True)
            held = (operand for operand, dtype in typed if dtype == dtypes.RESOURCE or self._has_switches)
            op.after += tuple(self._resolve(scope, operand) for operand in held)
        for body in bodies:
            for operand in body.function.effects():
                self._resolve(body, operand)
        if op.kind == "call" and self._ran_whole(op):
            for slot in range(bodies[0].function.result_count):
                self._resolve(bodies[0], bodies[0].function.result(slot))

    @cached_property
    def _has_switches(self) -> bool:
        return any("switch" in rule.traits for rule in self.main.rules)

    def _carry_all(self, loop: Op) -> None:
        for slot in range(len(self._bodies[loop][IN_BODY].arguments)):
            self._variable(loop, slot)

    def _variable(self, loop: Op, slot: int) -> Op:
        """The glue that stands for one loop variable."""
        variables = self._variables.setdefault(loop, {})
        if slot not in variables:
            variables[slot] = self._glue("carried", loop, slot, loop.counted)
        return variables[slot]

    def _result(self, container: Op, slot: int) -> Op:
        """The glue that stands for one output of a branch or loop."""
        results = self._results.setdefault(container, {})
        if slot not in results:
            results[slot] = self._glue("exit" if container.kind == "loop" else "merge", container, slot, self.counting)
        return results[slot]

    def _glue(self, kind: Kind, container: Op, slot: int, counted: bool) -> Op:
        op = Op(container.name, "", GLUE, container.function, slot, counted)
        op.kind, op.container = kind, container
        op.after = ((container, IN_CONDITION if kind == "carried" else CONTROL),)
        self.ops.append(op)
        self._unconnected.append((self._bodies[container][-1], op))
        return op

    def _connect_glue(self, last_body: _Scope, op: Op) -> None:
        container, slot = op.after[0][0], op.place
        if op.kind == "merge":
            op.sources += [self._resolve(body, body.function.result(slot)) for body in self._bodies[container]]
        elif op.kind == "exit":
            op.sources.append((self._variable(container, slot), 0))
        else:
            op.sources.append(self._resolve(last_body.caller or self._top, last_body.arguments[slot]))
            op.next = self._resolve(last_body, last_body.function.result(slot))
            container.loop.carried.append(op)


def _around(op: Op) -> Iterator[Op]:
    """The calls, branches and loops that hold an op, from the innermost outwards."""
    while op.container:
        op = op.container
        yield op
