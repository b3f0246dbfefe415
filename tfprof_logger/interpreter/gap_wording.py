"""Words for gaps and assumptions: the cause, and what the user can pass to settle it."""

from collections.abc import Mapping, Sequence
from itertools import dropwhile
from typing import NamedTuple

from tfprof_logger.errors import ProfileError, listing
from tfprof_logger.ir.caveats import Assumption, Gap, Missing
from tfprof_logger.ir.dimensions import Origin, Unknown
from tfprof_logger.ir.graph import Block, Branch, Op
from tfprof_logger.ir.operands import unnumbered
from tfprof_logger.ir.program import Graph
from tfprof_logger.ir.tensors import Tensor
from .input_binding import Inputs
from .tally import Choice

_INPUTS_LISTED, _OUTPUTS_LISTED = 4, 16
_OR_RUN = "Or count a real run, with measure or run_meta."
_LONG_NAME = 80
_NAMES_SHORTENED = 10  # Each takes a pass over all ops, and a table shows only the first few.


class _Option(NamedTuple):
    """One option as the command line and Python spell it."""

    flag: str
    keyword: str


def _shapes(patterns: Mapping[str, Sequence[str]]) -> _Option:
    flags = " ".join(f"--shape {name}={','.join(dims)}" for name, dims in patterns.items())
    items = ", ".join(f"'{name}': [{', '.join(dims)}]" for name, dims in patterns.items())
    return _Option(flags, f"shapes={{{items}}}")


def _values(name: str) -> _Option:
    return _Option(f"--value {name}=V", f"values={{'{name}': V}}")


def _trips(name: str) -> _Option:
    return _Option(f"--trips {name}=N", f"trips={{'{name}': N}}")


def _pass(*options: _Option) -> str:
    flags, keywords = zip(*options, strict=True)
    return f"Pass {' or '.join(flags)} (in Python, {', '.join(keywords)})."


def _pattern(tensor: Tensor | None) -> list[str]:
    """The dimensions, with N for each that the user must fill in."""
    if tensor is None or isinstance(tensor.dims, Unknown):
        return ["..."]
    return ["N" if isinstance(dim, Unknown) else str(dim) for dim in tensor.dims]


class _Names:
    """Ops by the names that a user would type: without the calls around them, and of a long one only the end."""

    def __init__(self, ops: list[Op], graph: Graph) -> None:
        self._graph = graph
        self._ops = {op.name: op for op in ops if op.counted}
        self._shortened: dict[str, str] = {}

    def short(self, name: str) -> str:
        if name not in self._shortened and len(self._shortened) < _NAMES_SHORTENED:
            *scopes, last = name.split("/")
            parts = [*dropwhile(self._is_call, scopes), last]
            alike = ["/" + other for other in self._ops if other != name and other.endswith(parts[-1])]
            starts = range(len(parts) - 2, -1, -1) if len("/".join(parts)) > _LONG_NAME else [0]
            endings = ("/".join(parts[start:]) for start in starts)
            clear = (end for end in endings if not any(other.endswith("/" + end) for other in alike))
            self._shortened[name] = next(clear, name)
        return self._shortened.get(name, name)

    def shape_option(self, name: str) -> _Option:
        """The option that gives the shape of each open output of an op. The count may need any of them."""
        outputs = self._ops[name].outputs if name in self._ops else ()
        slots = [slot for slot, tensor in enumerate(outputs) if not isinstance(tensor.size, int)][:_OUTPUTS_LISTED]
        patterns = {self.short(name) + (f":{slot}" if slot else ""): _pattern(outputs[slot]) for slot in slots}
        return _shapes(patterns or {self.short(name): ["..."]})

    def shape_remedy(self, name: str) -> str:
        return self._ops[name].function.shape_remedy(self._ops[name]) if name in self._ops else ""

    def _is_call(self, part: str) -> bool:
        """Whether a part of a name is that of a call which nobody named."""
        return "call" in self._graph.rule_of(unnumbered(part)).traits


def _of_input(name: str, inputs: Inputs) -> tuple[str, str]:
    """The cause and remedy for an input of open shape. The remedy covers other open inputs too, such as a mask."""
    tensor = inputs.tensors.get(name)
    if tensor is None or isinstance(tensor.dims, Unknown):
        return f"the shape of the input '{name}' is unknown", _pass(_shapes({name: _pattern(tensor)}))
    pattern = _pattern(tensor)
    if pattern[:1] == ["N"] and "N" not in pattern[1:] and name not in inputs.unbatched:
        remedy = f"Pass run_meta, batch=N (--batch N) or {_shapes({name: pattern}).keyword}."
        return f"the batch size of the input '{name}' is unknown", remedy
    patterns = {other: dims for other, each in inputs.tensors.items() if "N" in (dims := _pattern(each))}
    remedy = _pass(_shapes(patterns if name in patterns and len(patterns) <= _INPUTS_LISTED else {name: pattern}))
    if name in inputs.unbatched:
        return f"the number of entries of the sparse or ragged input '{name}' is unknown", remedy
    return f"the input '{name}' has unknown dimensions, {list(tensor.dims)}", remedy


def _of_unknown(origin: Origin, inputs: Inputs, names: _Names) -> tuple[str, str]:
    """The cause and remedy for a number that is unknown."""
    if origin.kind == "input":
        return _of_input(origin.name, inputs)
    name, shape = names.short(origin.name), _pass(names.shape_option(origin.name))
    return {
        "value": (f"a shape depends on the value of the input '{name}'", _pass(_values(name))),
        "data": (f"the shape of '{name}' depends on data", f"{shape} {_OR_RUN}"),
        "rule": (
            f"the shape of what '{name}' yields is unknown",
            f"{shape} {names.shape_remedy(origin.name)}".rstrip(),
        ),
        "invalid": (f"it follows '{name}', which could not be evaluated", "See the gap of that op."),
        "loop": (f"a shape changes with the trips of the loop '{name}'", _pass(_trips(name))),
        "branch": (f"a shape depends on which branch of '{name}' runs", _pass(_values("PREDICATE"))),
    }[origin.kind]


def _to_blame(ops: list[Op]) -> dict[Origin, Origin]:
    """For each number that seems to depend on data, the tensor whose shape the user should give.

    That is an open input which the op depends on, or else the first tensor that has the number as a dimension.
    """
    open_inputs: dict[Op, Origin] = {}
    blamed: dict[Origin, Origin] = {}
    for op in ops:
        causes = [open_inputs[source] for source, _ in op.sources if source in open_inputs]
        for tensor in op.outputs:
            if isinstance(tensor.size, Unknown) and op.kind == "input":
                causes.append(tensor.size.origin)
            elif isinstance(tensor.size, Unknown) and tensor.size.origin.kind == "data" and not op.is_glue:
                blamed.setdefault(tensor.size.origin, Origin("data", op.name))
        if causes:
            open_inputs[op] = causes[0]
    return blamed | {Origin("data", op.name): origin for op, origin in open_inputs.items()}


def explain_gaps(ops: list[Op], missing: Mapping[Op, Missing], inputs: Inputs, graph: Graph) -> list[Gap]:
    if not missing:
        return []
    blamed, names = _to_blame(ops), _Names(ops, graph)
    # No trip count helps what follows a loop that was too long to step through.
    stopped = {Origin("loop", op.name) for op, gap in missing.items() if op.kind == "loop" and not gap.origin}
    return [
        _gap(op, gap._replace(origin=gap.origin and blamed.get(gap.origin, gap.origin)), inputs, names, stopped)
        for op in ops
        if (gap := missing.get(op))
    ]


def _gap(op: Op, missing: Missing, inputs: Inputs, names: _Names, stopped: set[Origin]) -> Gap:
    origin, cause = missing.origin, missing.reason
    if missing.remedy:
        remedy = missing.remedy
    elif op.kind == "loop":
        trips = _trips(names.short(op.name))
        remedy = f"{_pass(trips)} {_OR_RUN}" if origin else "Profile it with fewer trips."
        cause = cause or "its trip count depends on data"
        if origin and origin.kind in ("input", "value"):
            cause = f"its trip count depends on the input '{origin.name}'"
            remedy = _of_input(origin.name, inputs)[1] if origin.kind == "input" else _pass(_values(origin.name), trips)
    elif origin is None:
        remedy = f'Give its cost with @tfprof_logger.register_flops("{op.type}").'
    elif cause:
        remedy = "Check the shapes that the model was given; if they are right, the graph is malformed."
    else:
        cause, remedy = _of_unknown(origin, inputs, names)
        remedy = "See the gap of that loop." if origin in stopped else remedy
    return Gap(op.name, op.type, cause + missing.detail, remedy, missing.hides_macs)


def explain_choice(branch: Branch, choice: Choice) -> Assumption:
    name = branch.ops[0].name
    side = f"branch {choice.side}" if "by_index" in branch.ops[0].traits else f"the {bool(choice.side)} branch".lower()
    kind, source = choice.origin
    cause = {"value": f"the input '{source}'", "input": f"the shape of '{source}'"}.get(kind, "data")
    option = _values(source if kind == "value" else branch.predicate[0].name)
    flag, keyword = _shapes({source: ["..."]}) if kind == "input" else option
    remedy = f"{flag} (in Python, {keyword})"
    return Assumption(
        "branch", name, f"'{name}' depends on {cause}, so {side}, the costlier, is counted; {remedy} decides it"
    )


def refuse_contradictions(missing: Mapping[Op, Missing], top: Block, inputs: Inputs) -> None:
    """Raises for a top-level op that cannot be evaluated. Where the user gave shapes, those are the likely cause."""
    for op, gap in missing.items():
        if gap.origin == Origin("invalid", op.name) and op.region is top:
            message = f"The given shapes do not fit the model: at '{op.name}' ({op.type}), {gap.reason}."
            guessed = [each.name for each in inputs.assumptions if each.kind == "batch" and each.name]
            if gap.remedy:
                message += f" {gap.remedy}"
            elif guessed:
                message += f" The first dimension of {listing(guessed)} was taken as 1: pass batch=N (--batch N)."
            raise ProfileError(message)
