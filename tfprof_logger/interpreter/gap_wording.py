"""Words for gaps and assumptions: the cause, and what the user can pass to settle it."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from tfprof_logger.frontends.tensorflow.op_definitions import standard_op_defs
from tfprof_logger.ir.caveats import Assumption, Gap
from tfprof_logger.ir.dimensions import Origin, Unknown
from tfprof_logger.ir.tensors import Tensor
from .input_binding import Inputs
from .nodes import Branch, Node
from .tally import Choice, Missing

_OUTER_CALLS = re.compile(r"^((Stateful)?PartitionedCall(_\d+)?/)+")
_INPUTS_LISTED, _OUTPUTS_LISTED = 4, 16
_OR_RUN = "Or count a real run, with measure or run_meta."
_REMEDIES = {"ReduceDataset": "Profile one step, or loop over iter(dataset) and pass trips."}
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

    def __init__(self, nodes: list[Node]) -> None:
        self._nodes = {node.name: node for node in nodes if node.counted}
        self._shortened: dict[str, str] = {}

    def short(self, name: str) -> str:
        if name not in self._shortened and len(self._shortened) < _NAMES_SHORTENED:
            short = _OUTER_CALLS.sub("", name)
            parts = short.split("/")
            alike = ["/" + other for other in self._nodes if other != name and other.endswith(parts[-1])]
            starts = range(len(parts) - 2, -1, -1) if len(short) > _LONG_NAME else [0]
            endings = ("/".join(parts[start:]) for start in starts)
            clear = (end for end in endings if not any(other.endswith("/" + end) for other in alike))
            self._shortened[name] = next(clear, name)
        return self._shortened.get(name, name)

    def shape_option(self, name: str) -> _Option:
        """For each output of the op whose shape is open, because the count may need any of them."""
        outputs = self._nodes[name].outputs if name in self._nodes else ()
        slots = [slot for slot, tensor in enumerate(outputs) if not isinstance(tensor.size, int)][:_OUTPUTS_LISTED]
        patterns = {self.short(name) + f":{slot}" * bool(slot): _pattern(outputs[slot]) for slot in slots}
        return _shapes(patterns or {self.short(name): ["..."]})

    def is_standard(self, name: str) -> bool:
        return name in self._nodes and self._nodes[name].type in standard_op_defs()


def _of_input(name: str, inputs: Inputs) -> tuple[str, str]:
    """The remedy covers the other open inputs too, such as the mask that goes with token ids."""
    tensor = inputs.facts.get(name)
    if tensor is None or isinstance(tensor.dims, Unknown):
        return f"the shape of the input '{name}' is unknown", _pass(_shapes({name: _pattern(tensor)}))
    pattern = _pattern(tensor)
    if pattern[:1] == ["N"] and "N" not in pattern[1:] and name not in inputs.unbatched:
        remedy = f"Pass run_meta, batch=N (--batch N) or {_shapes({name: pattern}).keyword}."
        return f"the batch size of the input '{name}' is unknown", remedy
    patterns = {other: dims for other, each in inputs.facts.items() if "N" in (dims := _pattern(each))}
    remedy = _pass(_shapes(patterns if name in patterns and len(patterns) <= _INPUTS_LISTED else {name: pattern}))
    if name in inputs.unbatched:
        return f"the number of entries of the sparse or ragged input '{name}' is unknown", remedy
    return f"the input '{name}' has unknown dimensions, {list(tensor.dims)}", remedy


def _of_unknown(origin: Origin, inputs: Inputs, names: _Names) -> tuple[str, str]:
    if origin.kind == "input":
        return _of_input(origin.name, inputs)
    name, shape = names.short(origin.name), _pass(names.shape_option(origin.name))
    return {
        "value": (f"a shape depends on the value of the input '{name}'", _pass(_values(name))),
        "data": (f"the shape of '{name}' depends on data", f"{shape} {_OR_RUN}"),
        "rule": (
            f"the shape of what '{name}' yields is unknown",
            shape + " Installing TensorFlow may be enough." * names.is_standard(origin.name),
        ),
        "invalid": (f"it follows '{name}', which could not be evaluated", "See the gap of that op."),
        "loop": (f"a shape changes with the trips of the loop '{name}'", _pass(_trips(name))),
        "branch": (f"a shape depends on which branch of '{name}' runs", _pass(_values("PREDICATE"))),
    }[origin.kind]


def _to_blame(nodes: list[Node]) -> dict[Origin, Origin]:
    """Whose shape the user should give, for each number that seems to depend on data.

    It may only lack an input's shape. If not, it is the first tensor that has it as a dimension.
    """
    open_inputs: dict[Node, Origin] = {}
    blamed: dict[Origin, Origin] = {}
    for node in nodes:
        causes = [open_inputs[source] for source, _ in node.sources if source in open_inputs]
        for tensor in node.outputs:
            if isinstance(tensor.size, Unknown) and node.kind == "input":
                causes.append(tensor.size.origin)
            elif isinstance(tensor.size, Unknown) and tensor.size.origin.kind == "data" and node.proto is not None:
                blamed.setdefault(tensor.size.origin, Origin("data", node.name))
        if causes:
            open_inputs[node] = causes[0]
    return blamed | {Origin("data", node.name): origin for node, origin in open_inputs.items()}


def explain_gaps(nodes: list[Node], missing: Mapping[Node, Missing], inputs: Inputs) -> list[Gap]:
    if not missing:
        return []
    blamed, names = _to_blame(nodes), _Names(nodes)
    # No trip count helps what follows a loop that was too long to step through.
    stopped = {Origin("loop", node.name) for node, gap in missing.items() if node.kind == "loop" and not gap.origin}
    return [
        _gap(node, gap._replace(origin=gap.origin and blamed.get(gap.origin, gap.origin)), inputs, names, stopped)
        for node in nodes
        if (gap := missing.get(node))
    ]


def _gap(node: Node, missing: Missing, inputs: Inputs, names: _Names, stopped: set[Origin]) -> Gap:
    origin, cause = missing.origin, missing.reason
    if missing.remedy:
        remedy = missing.remedy
    elif node.kind == "loop":
        trips = _trips(names.short(node.name))
        remedy = f"{_pass(trips)} {_OR_RUN}" if origin else "Profile it with fewer trips."
        if origin and origin.kind in ("input", "value"):
            cause = cause.replace("on data", f"on the input '{origin.name}'")
            remedy = _of_input(origin.name, inputs)[1] if origin.kind == "input" else _pass(_values(origin.name), trips)
    elif origin is None:
        remedy = _REMEDIES.get(node.type) or f'Give its cost with @tfprof_logger.register_flops("{node.type}").'
    elif cause.startswith("its registered formula"):
        remedy = "Mend the formula."
    elif cause:
        remedy = "Check the shapes that the model was given; if they are right, the graph is malformed."
    else:
        cause, remedy = _of_unknown(origin, inputs, names)
        remedy = "See the gap of that loop." if origin in stopped else remedy
    return Gap(node.name, node.type, cause, remedy, missing.hides_macs)


def explain_choice(branch: Branch, choice: Choice) -> Assumption:
    name = branch.nodes[0].name
    side = (
        f"branch {choice.side}" if branch.nodes[0].type.endswith("Case") else f"the {bool(choice.side)} branch".lower()
    )
    kind, source = choice.origin
    cause = {"value": f"the input '{source}'", "input": f"the shape of '{source}'"}.get(kind, "data")
    option = _values(source if kind == "value" else branch.predicate[0].name)
    flag, keyword = _shapes({source: ["..."]}) if kind == "input" else option
    remedy = f"{flag} (in Python, {keyword})"
    return Assumption(
        "branch", name, f"'{name}' depends on {cause}, so {side}, the costlier, is counted; {remedy} decides it"
    )
