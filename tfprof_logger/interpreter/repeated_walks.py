"""Walks a graph, and again with costlier or less certain means while those may settle a doubt."""

from __future__ import annotations

from contextlib import suppress
from typing import NamedTuple

from tfprof_logger.ir.caveats import Assumption
from tfprof_logger.ir.dimensions import Origin
from tfprof_logger.ir.program import Program
from tfprof_logger.rules.tensorflow.lists import LIST_MAKERS, itemised
from tfprof_logger.rules.tensorflow.rule import RULES
from tfprof_logger.runs.observation import Observation
from .evaluation import Evaluator, Extensions
from .input_binding import Inputs
from .loops import CannotStep
from .nodes import Block, Node
from .tally import Tally
from .walk import Walk


class _Means(NamedTuple):
    tensorflow: bool = False  # Its shape functions, which are slow to import.
    example_values: bool = False  # These make the count an assumption.
    assumes_batch: bool = True
    stepping: bool = False  # Every trip of every loop, with the elements of lists kept apart.


def walk_until_settled(
    program: Program,
    top: Block,
    nodes: list[Node],
    inputs: Inputs,
    observation: Observation | None,
    extensions: Extensions,
) -> Tally:
    trips = inputs.trips(nodes)

    def walked(means: _Means) -> Tally:
        inputs.bind(nodes, observation, means.example_values, means.assumes_batch and program.assumes_batch)
        lists = {node: itemised for node in nodes if node.type in LIST_MAKERS} if means.stepping else {}
        lent = extensions if means.tensorflow else extensions._replace(infer_shapes=None)
        evaluator = Evaluator(program, observation, {**lists, **inputs.overrides}, lent)
        walk = Walk(evaluator, observation, trips, means.stepping)
        tally = walk.block(top)
        if observation and walk.decided_by_run:
            observation.rescale(tally, walk.decided_by_run)
        return tally

    means, decided = _Means(), False
    tally = walked(means)
    if extensions.infer_shapes and any(origin.kind == "rule" for origin in _origins(tally)):
        tally = walked(means := means._replace(tensorflow=True))
    if inputs.assumptions and _has_empty_contraction(tally):
        tally = walked(means := means._replace(assumes_batch=False))
    if inputs.with_example_values and (doubts := tally.doubts()):
        tally = walked(means := means._replace(example_values=True))
        decided = tally.doubts() != doubts
    if _lists_may_tell(_origins(tally), nodes):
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
    """A sign that a leading dimension is no batch: one row split of a ragged tensor means no rows."""
    idle = (node for node, count in tally.counts.items() if node.counted and count.runs and not count.macs)
    return any(node.type in RULES and RULES[node.type].cost.macs and node.outputs[0].size == 0 for node in idle)


def _lists_may_tell(origins: set[Origin], nodes: list[Node]) -> bool:
    """The gradient of a loop learns what each trip did from lists, whose elements may all differ."""
    may_differ = any(origin.kind in ("data", "loop") for origin in origins)
    return may_differ and any(node.type in LIST_MAKERS and node.counted for node in nodes)
