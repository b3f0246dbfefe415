"""Evaluates one op: its outputs from its rule or from what else is known, then its cost."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

from tfprof_logger.errors import ProfileError
from tfprof_logger.ir import dtypes
from tfprof_logger.ir.caveats import Missing
from tfprof_logger.ir.dimensions import Origin, Undecided, Unknown
from tfprof_logger.ir.graph import Cost, Op, Ref
from tfprof_logger.ir.tensors import MALFORMED, Dims, Mismatch, Tensor, known, refined
from .observation import Observation
from .tally import Count, one_run

MOST_PIECES = 500_000  # Tensors in all, from the ops that have more than a few outputs.
_FEW_OUTPUTS = 32

Override = Callable[[list[Tensor]], list[Tensor]]  # Changes an op's outputs.


class Evaluator:
    """`costs` are by op type, and go ahead of the rules. `infers` allows the front end's slow shape inference."""

    def __init__(
        self, costs: Mapping[str, Cost], overrides: Mapping[Op, Override], observation: Observation | None, infers: bool
    ) -> None:
        self._costs, self._overrides, self._observation, self._infers = costs, overrides, observation, infers
        self._pieces = 0
        self._recorded: dict[Op, Sequence[Dims]] = {}

    def evaluate(self, op: Op) -> Count:
        """Sets the op's inputs and outputs, and returns the cost of one run."""
        shapes, cost = op.rule.shapes, self._costs.get(op.type) or op.rule.cost
        try:
            try:
                op.inputs = [source.outputs[slot] for source, slot in op.sources]
            except IndexError:
                op.inputs = list(map(tensor_at, op.sources))
            try:
                result = shapes(op) if shapes else self._unknown_outputs(op, Origin("rule", op.name))
            except Undecided as undecided:
                result = self._unknown_outputs(op, undecided.unknown.origin)
            outputs = op.outputs = [result] if isinstance(result, Tensor) else result
            if len(outputs) > _FEW_OUTPUTS:
                self._charge(len(outputs))
            if op in self._overrides:
                outputs = op.outputs = self._overrides[op](outputs)
            for output in outputs:
                if output.bytes is None:
                    op.outputs = self._completed(op, infers=self._infers and shapes is None)
                    break
            if cost.flops or cost.macs:
                return _priced(op, cost)
            return one_run(
                op, 0, 0, Missing(None, cost.description, cost.hides_macs, cost.remedy) if cost.gap else None
            )
        except ProfileError:
            raise
        except MALFORMED as error:
            origin = Origin("invalid", op.name)
            op.outputs = self._unknown_outputs(op, origin)
            self._charge(len(op.outputs) - 1)
            error = error if isinstance(error, Mismatch) else Mismatch(f"{type(error).__name__}: {error}")
            return one_run(op, 0, 0, Missing(origin, str(error), bool(cost.macs or cost.hides_macs), error.remedy))

    def _charge(self, outputs: int) -> None:
        self._pieces += outputs
        if self._pieces > MOST_PIECES:
            raise ProfileError(f"Ops with many outputs yield over {MOST_PIECES:,} tensors in all, the limit.")

    def _unknown_outputs(self, op: Op, origin: Origin) -> list[Tensor]:
        types = [dtypes.INVALID] * max(len(self._recorded_shapes(op)), 1)
        if op.function.has_signature(op):
            with suppress(*MALFORMED):
                types = op.output_dtypes()
        return [Tensor(dtype, Unknown(origin)) for dtype in types]

    def _recorded_shapes(self, op: Op) -> Sequence[Dims]:
        if op not in self._recorded:
            self._recorded[op] = () if op.is_glue else op.function.recorded_shapes(op)
        return self._recorded[op]

    def _completed(self, op: Op, infers: bool) -> list[Tensor]:
        """Fills unknown dimensions from the file's records, then the run, then the front end's inference."""
        outputs = _filled(op.outputs, self._recorded_shapes(op))
        if self._observation:
            outputs = self._observation.completed(op, outputs)
        if infers and not all(isinstance(output.size, int) for output in outputs):
            outputs = _filled(outputs, op.function.inferred_shapes(op))
        return outputs


def tensor_at(ref: Ref) -> Tensor:
    """What is known of a tensor. An op that is malformed or has no signature has as many outputs as are read."""
    op, slot = ref
    if slot < len(op.outputs):
        return op.outputs[slot]
    return Tensor(dtypes.INVALID, Unknown(Origin("invalid" if op.function.has_signature(op) else "rule", op.name)))


def _priced(op: Op, cost: Cost) -> Count:
    macs = None
    try:
        macs = known(cost.macs(op)) if cost.macs else 0
        flops = 2 * macs + (known(cost.flops(op)) if cost.flops else 0)
    except Undecided as undecided:
        return one_run(op, 2 * (macs or 0), macs or 0, Missing(undecided.unknown.origin, "", macs is None))
    if flops < 0:
        raise Mismatch("its shapes or attributes give a negative cost")
    return one_run(op, flops, macs)


def _filled(outputs: list[Tensor], shapes: Sequence[Dims]) -> list[Tensor]:
    filled = list(outputs)
    for slot, (output, dims) in enumerate(zip(outputs, shapes, strict=False)):
        if not isinstance(output.size, int) and isinstance(dims, tuple):
            if isinstance(output.dims, Unknown):  # Keep the cause that the walk found.
                dims = tuple(output.dims.other() if isinstance(dim, Unknown) else dim for dim in dims)
            filled[slot] = refined(output, dims)
    return filled
