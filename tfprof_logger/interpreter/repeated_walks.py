"""Walks a graph, and again with costlier or less certain means while those may settle a doubt."""

from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from tfprof_logger.errors import ProfileError
from tfprof_logger.ir.caveats import Assumption
from tfprof_logger.ir.dimensions import Origin
from tfprof_logger.ir.graph import Block, Cost, Op
from tfprof_logger.ir.program import Program
from tfprof_logger.ir.tensors import Mismatch, Tensor, Write
from .evaluation import Evaluator
from .input_binding import Inputs
from .loops import CannotStep, Loops
from .observation import Observation, rescale
from .tally import Tally
from .walk import Walk


class _Means(NamedTuple):
    inference: bool = False  # The front end's own, which may have to import its framework.
    example_values: bool = False  # These make the count an assumption.
    assumes_batch: bool = True
    stepping: bool = False  # Every trip of every loop, with the elements of lists kept apart.


def walk_until_settled(
    program: Program,
    top: Block,
    ops: list[Op],
    inputs: Inputs,
    observation: Observation | None,
    costs: Mapping[str, Cost],
) -> Tally:
    trips = inputs.trips(ops)

    def walked(means: _Means) -> Tally:
        try:
            inputs.bind(ops, observation, means.example_values, means.assumes_batch and program.assumes_batch)
        except Mismatch as error:
            raise ProfileError(f"The model's inputs cannot be used: {error}.") from None
        lists = {op: _itemised for op in ops if "makes_list" in op.traits} if means.stepping else {}
        evaluator = Evaluator(dict(costs), {**lists, **inputs.overrides}, observation, means.inference)
        walk = Walk(evaluator, observation, Loops(trips, means.stepping).count)
        try:
            tally = walk.block(top)
        except RecursionError:
            raise ProfileError("The graph's loops and branches are nested too deeply to count.") from None
        if observation and walk.decided_by_run:
            rescale(tally, observation, walk.decided_by_run)
        return tally

    means, decided = _Means(), False
    tally = walked(means)
    if any(origin.kind == "rule" for origin in _origins(tally)):
        tally = walked(means := means._replace(inference=True))
    if inputs.assumptions and _has_empty_contraction(tally):
        tally = walked(means := means._replace(assumes_batch=False))
    if inputs.with_example_values and (doubts := tally.doubts()):
        tally = walked(means := means._replace(example_values=True))
        decided = tally.doubts() != doubts
    if _stepping_may_tell(_origins(tally), ops):
        with suppress(CannotStep):
            tally = walked(means._replace(stepping=True))
    if decided:
        names = ", ".join(f"'{name}'" for name in inputs.with_example_values)
        message = f"the example's value of {names} decided a shape, branch or trip count"
        inputs.assumptions.append(Assumption("example", inputs.with_example_values[0], message))
    return tally


def _origins(tally: Tally) -> set[Origin]:
    origins = {missing.origin for missing in tally.missing().values() if missing.origin}
    return origins | {choice.origin for choice in tally.choices.values()}


def _has_empty_contraction(tally: Tally) -> bool:
    """Whether some product has no elements, which suggests that a dimension taken as 1 is no batch size.

    A ragged tensor with one row split, for one, has no rows.
    """
    idle = (op for op, count in tally.counts.items() if op.counted and count.runs and not count.macs)
    return any(op.rule.cost.macs and op.outputs[0].size == 0 for op in idle)


def _stepping_may_tell(origins: set[Origin], ops: list[Op]) -> bool:
    """Whether a doubt may come from what a leap forgot, or from list elements that differ, as in a loop's gradient."""
    kinds = {origin.kind for origin in origins}
    return "loop" in kinds or ("data" in kinds and any("makes_list" in op.traits and op.counted for op in ops))


def _itemised(outputs: list[Tensor]) -> list[Tensor]:
    """The outputs of an op that makes a list, set to remember each write. That holds only while loops are stepped."""
    contents = outputs[0].contents
    if contents and contents.cell:
        contents.cell[0] = contents.cell[0]._replace(writes=Write())
    elif contents:
        return [Tensor(outputs[0].dtype, (), None, contents._replace(writes=Write()))]
    return outputs
