"""Evaluates one op: its outputs from its rule or from what else is known, then its cost."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from tfprof_logger.errors import ProfileError
from tfprof_logger.ir import dtypes
from tfprof_logger.ir.dimensions import Origin, Undecided, Unknown
from tfprof_logger.ir.graph import Op
from tfprof_logger.ir.program import EMPTY, Program
from tfprof_logger.ir.tensors import Mismatch, Shape, Tensor, dims_from_proto, known, same_dims
from tfprof_logger.rules.tensorflow.rule import RULES, Cost, Rule, gap
from tfprof_logger.runs.observation import Observation
from .nodes import Node
from .tally import Count, Missing

NO_RULE = Rule(None, gap("there is no rule for this type of op"))
# What a rule raises for a node whose inputs or attributes make no sense. One such node is one gap.
MALFORMED = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError)
MOST_PIECES, _FEW_OUTPUTS = 500_000, 32
_ANY_SHAPES = Sequence[Shape | Unknown]


class Extensions(NamedTuple):
    """What the analysis is lent from outside."""

    costs: Mapping[str, Cost] = EMPTY  # Users' statistics, by op type. They go ahead of our rules.
    infer_shapes: Callable[[Op], _ANY_SHAPES] | None = None  # For ops that have no shape rule.


def refined(tensor: Tensor, dims: Shape | Unknown) -> Tensor:
    return Tensor(tensor.dtype, same_dims(tensor.dims, dims), tensor.value, tensor.contents)


class Evaluator:
    def __init__(
        self,
        program: Program,
        observation: Observation | None,
        overrides: Mapping[Node, Callable[[list[Tensor]], list[Tensor]]],
        extensions: Extensions,
    ) -> None:
        self._program, self._observation, self._overrides = program, observation, overrides
        self._infer_shapes = extensions.infer_shapes
        self._rules = dict(RULES)
        for op_type, cost in extensions.costs.items():
            ours = RULES.get(op_type, NO_RULE)
            self._rules[op_type] = Rule(ours.shapes, cost)
        self._pieces = 0
        self._recorded: dict[Node, _ANY_SHAPES] = {}

    def evaluate(self, node: Node) -> Count:
        shapes, cost = self._rules.get(node.type, NO_RULE)
        try:
            try:
                node.inputs = [source.outputs[slot] for source, slot in node.sources]
            except IndexError:
                node.inputs = [self._late_output(node, source, slot) for source, slot in node.sources]
            try:
                result = shapes(node) if shapes else self._unknown_outputs(node, Origin("rule", node.name))
            except Undecided as undecided:
                result = self._unknown_outputs(node, undecided.unknown.origin)
            outputs = node.outputs = [result] if isinstance(result, Tensor) else result
            if len(outputs) > _FEW_OUTPUTS:
                self._charge(len(outputs))
            if node in self._overrides:
                outputs = node.outputs = self._overrides[node](outputs)
            for output in outputs:
                if not isinstance(output.size, int):
                    outputs = node.outputs = self._completed(node, ask_tensorflow=shapes is None)
                    break
            if cost.flops is None and cost.macs is None:
                return Count(1, 0, 0, outputs, Missing(None, cost.description, cost.hides_macs) if cost.gap else None)
            return self._priced(node, cost)
        except ProfileError:
            raise
        except MALFORMED as error:
            origin = Origin("invalid", node.name)
            node.outputs = self._unknown_outputs(node, origin)
            self._charge(len(node.outputs) - 1)
            reason = str(error) if isinstance(error, Mismatch) else f"{type(error).__name__}: {error}"
            return Count(1, 0, 0, node.outputs, Missing(origin, reason, cost.macs is not None or cost.hides_macs))

    def _charge(self, outputs: int) -> None:
        self._pieces += outputs
        if self._pieces > MOST_PIECES:
            raise ProfileError(f"Ops with many outputs yield over {MOST_PIECES:,} tensors in all, the limit.")

    @staticmethod
    def _priced(node: Node, cost: Cost) -> Count:
        macs = None
        try:
            macs = known(cost.macs(node)) if cost.macs else 0
            flops = 2 * macs + (known(cost.flops(node)) if cost.flops else 0)
        except Undecided as undecided:
            missing = Missing(undecided.unknown.origin, "", macs is None)
            return Count(1, 2 * (macs or 0), macs or 0, node.outputs, missing)
        if flops < 0:
            raise Mismatch("its shapes or attributes give a negative cost")
        return Count(1, flops, macs, node.outputs)

    @staticmethod
    def _late_output(reader: Node, source: Node, slot: int) -> Tensor:
        """An op that nobody has defined, or that is malformed, has as many outputs as are read."""
        if slot < len(source.outputs):
            return source.outputs[slot]
        return Tensor(dtypes.INVALID, Unknown(Origin("invalid" if source.definition else "rule", source.name)))

    def _unknown_outputs(self, node: Node, origin: Origin) -> list[Tensor]:
        types = [dtypes.INVALID] * max(len(self._recorded_shapes(node)), 1)
        if node.definition:
            with suppress(*MALFORMED):
                types = node.output_dtypes()
        return [Tensor(dtype, Unknown(origin)) for dtype in types]

    def _recorded_shapes(self, node: Node) -> _ANY_SHAPES:
        if node not in self._recorded:
            protos = self._program.recorded_shapes(node.function, node.proto) if node.proto is not None else ()
            self._recorded[node] = [dims_from_proto(proto, Origin("rule", node.name)) for proto in protos]
        return self._recorded[node]

    def _completed(self, node: Node, ask_tensorflow: bool) -> list[Tensor]:
        """Fills unknown dimensions from the file's records, then the run, then TensorFlow."""
        outputs = _filled(node.outputs, self._recorded_shapes(node))
        if self._observation:
            outputs = self._observation.completed(node, outputs)
        if ask_tensorflow and self._infer_shapes and not all(isinstance(output.size, int) for output in outputs):
            outputs = _filled(outputs, self._infer_shapes(node))
        return outputs


def _filled(outputs: list[Tensor], shapes: _ANY_SHAPES) -> list[Tensor]:
    filled = list(outputs)
    for slot, (output, dims) in enumerate(zip(outputs, shapes, strict=False)):
        if not isinstance(output.size, int) and isinstance(dims, tuple):
            if isinstance(output.dims, Unknown):  # Keep the cause that the walk found.
                dims = tuple(output.dims.other() if isinstance(dim, Unknown) else dim for dim in dims)
            filled[slot] = refined(output, dims)
    return filled
