"""Sorts the ops of a training step into the forward pass, the backward pass and the update of the weights.

TensorFlow names most gradient ops after their forward ops. The rest, such as those of a custom gradient and of an
optimiser, are found from how data flows to and from the named ones.
"""

import re
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from tfprof_logger.ir.traits import Traits
from .rows import OpRow

Phase = Literal["forward", "backward", "update"]
PHASES: tuple[Phase, ...] = ("forward", "backward", "update")


_SEARCHED = 1000  # Characters of a name. The search for its scope is quadratic in those.
_GRADIENT_SCOPE = re.compile(
    r"(?:.*?/)??(?:gradient_tape/|gradients(?:_\d+)?/(?=.*_grad(?:_\d+)?/))|.*/(?=grad_ys_0(?:/Const)?$)", re.DOTALL
)
_GRADIENT_SUFFIX = re.compile(r"_grad(?:_\d+)?(?:/.*)?\Z", re.DOTALL)


class PhaseCost(NamedTuple):
    flops: int = 0
    macs: int = 0


def gradient_origins(names: Sequence[str], traits: Sequence[Traits] = ()) -> dict[int, str]:
    """For each op that TensorFlow named as a gradient, by its place: the name of the forward op or its scope.

    A tape writes "gradient_tape/X/..." and `tf.gradients` writes "gradients/X_grad/...". A user's own scope of such a
    name holds no "X_grad", or holds weights.
    """
    scopes = {match[0] for name in names if "grad" in name and (match := _GRADIENT_SCOPE.match(name, 0, _SEARCHED))}
    members: dict[str, list[int]] = {}
    for at, name in enumerate(names) if scopes else ():
        end = name.find("/", 0, _SEARCHED) + 1
        while end and name[:end] not in scopes:
            end = name.find("/", end, _SEARCHED) + 1
        if end:
            members.setdefault(name[:end], []).append(at)
    origins: dict[int, str] = {}
    for scope, places in members.items():
        # A tape's scope is outermost, unless the graph was imported or inlined.
        of_weights = ["declares", "reads_state"] if scope.endswith("/gradient_tape/") else ["declares"]
        if not traits or all(traits[at].isdisjoint(of_weights) for at in places):
            origins |= {at: _GRADIENT_SUFFIX.sub("", names[at][len(scope) :]) for at in places}
    return origins


def phase_costs(ops: Sequence[OpRow], phases: Sequence[Phase]) -> dict[Phase, PhaseCost]:
    flops, macs = dict.fromkeys(PHASES, 0), dict.fromkeys(PHASES, 0)
    for op, phase in zip(ops, phases, strict=True):
        if op.flops:
            flops[phase] += op.flops
            macs[phase] += op.macs
    return {phase: PhaseCost(flops[phase], macs[phase]) for phase in PHASES}


def has_backward_pass(costs: Mapping[Phase, PhaseCost] | None) -> bool:
    return bool(costs and costs["backward"].flops)


def phases_of(ops: Sequence[OpRow]) -> list[Phase]:
    """The phase of each op. The loss, metrics and moving statistics are part of the forward pass."""
    origins = gradient_origins([op.node for op in ops], [op.traits for op in ops])
    if not origins:
        return ["update" if "applies" in op.traits else "forward" for op in ops]
    return _Flow(ops, origins).phases()


class _Flow:
    """Follows data to and from the ops that are named as gradients. Each attribute is a set of rows."""

    def __init__(self, ops: Sequence[OpRow], origins: dict[int, str]) -> None:
        self._ops, self._origins = ops, origins
        self._named, self._after_gradient = set(origins), set(origins)
        self._after_data, self._recomputed = set[int](), set[int]()
        for row, op in enumerate(ops):
            sources = [source for source, _ in op.inputs]
            if op.parent in self._named:
                self._named.add(row)
            # `tf.recompute_grad` makes its second forward pass wait, by comparing a truth value with itself.
            waits = "compares" in op.traits and len(set(sources)) == 1 and "converts" in ops[sources[0]].traits
            if waits or not self._recomputed.isdisjoint(sources):
                self._recomputed.add(row)
            is_derived = waits or not self._after_gradient.isdisjoint(sources)
            # An input to which a gradient is added is a new input, as in an adversarial attack.
            is_new_input = "adds" in op.traits and row not in self._recomputed and any(is_feed(ops[s]) for s in sources)
            if row in self._named or (is_derived and not is_new_input):
                self._after_gradient.add(row)
            elif op.macs or is_feed(op) or not self._after_data.isdisjoint(sources):
                self._after_data.add(row)

    def phases(self) -> list[Phase]:
        """The phase of each op. It goes from last to first, because an op's phase follows from those of its readers."""
        ops, first = self._ops, min(self._after_gradient)
        differentiated = {name for origin in self._origins.values() for name in (origin, origin.rpartition("/")[0])}
        differentiated.discard("")
        read_in: dict[Phase, set[int]] = {phase: set() for phase in PHASES}
        in_model = set[int]()  # Differentiated ops and all that they need, which may be an earlier gradient.
        phases: list[Phase] = ["forward"] * len(ops)
        for row in reversed(range(first, len(ops))):
            op, is_derived = ops[row], row in self._after_gradient
            sources = [source for source, _ in op.inputs]
            name = op.node.partition("/pfor/")[0]  # As `tf.vectorized_map` found it.
            is_needed = row in in_model or name in differentiated or name.rpartition("/")[0] in differentiated
            if row in self._named:
                phases[row] = "backward"
            elif "writes_state" in op.traits:
                phases[row] = "update" if is_derived or row not in self._after_data else "forward"
            elif is_needed and row not in self._recomputed:
                in_model.update(sources)
            elif row in read_in["forward"] and not is_derived:
                pass
            elif row in read_in["backward"] or (is_derived and self._finishes_gradient(op)):
                phases[row] = "backward"
            elif row in read_in["update"] and row not in self._after_data:
                phases[row] = "update"
            elif is_derived:
                phases[row] = "backward"
            read_in[phases[row]].update(sources)
        return phases

    def _finishes_gradient(self, op: OpRow) -> bool:
        """Whether the op sums gradients, or combines one with an activation. An optimiser does neither."""
        if "adds_all" in op.traits:
            return any(source in self._named for source, _ in op.inputs)
        return any(row in self._after_data and self._ops[row].outputs[slot].shape != () for row, slot in op.inputs)


def is_feed(op: OpRow) -> bool:
    """Whether the op yields an input of the model."""
    return "feed" in op.traits and bool(op.outputs) and op.outputs[0].dtype != "resource"
