"""Keeps the last analysis of each live graph, so that logging every step walks the graph once.

An analysis is used again only if everything that it read still reads the same.
"""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypeVar, cast
from weakref import WeakKeyDictionary

from tfprof_logger.digests import digest
from tfprof_logger.frontends.tensorflow.graph import TensorFlowGraph, graph_of
from tfprof_logger.ir.options import Options
from tfprof_logger.ir.program import Program
from tfprof_logger.runs.observation import StepStatsObservation
from tfprof_logger.runs.step_stats import Run, kernel_type, output_shapes

_Result = TypeVar("_Result")


class _Reads(NamedTuple):
    """What an analysis looked up, beyond what every analysis does."""

    shapes: set[tuple[str, str]]  # The function and name of each op whose live shapes it asked for.
    kernels: set[str]  # The names whose records in the run it looked into.


class _Memo(NamedTuple):
    question: object
    reads: _Reads
    answers: object
    result: object


_MEMOS: WeakKeyDictionary[Any, _Memo] = WeakKeyDictionary()


def remembered(
    program: Program, options: Options, seen: StepStatsObservation | None, mode: object, compute: Callable[[], _Result]
) -> _Result:
    """What `compute` returns, or returned when it was last asked the same. `mode` is whatever else it depends on."""
    if program.live is None or options.values:
        return compute()
    graph, run = graph_of(program), seen.run if seen else None
    question, memo = (mode, *_question(program, options, run)), _MEMOS.get(program.live)
    if memo is None or memo.question != question or memo.answers != _answers(graph, run, memo.reads):
        result = compute()
        reads = _Reads(graph.library.shapes_read.copy(), seen.looked_into if seen else set())
        memo = _MEMOS[program.live] = _Memo(question, reads, _answers(graph, run, reads), result)
    return cast(_Result, memo.result)


def _question(program: Program, options: Options, run: Run | None) -> Iterable[object]:
    """All that every analysis depends on. Tensors are compared as text, since each call makes its own unknowns."""
    yield digest(graph_of(program).proto.SerializeToString(deterministic=True))
    yield [repr(field) for field in program if not callable(field) and field is not program.graph]
    yield program.stack_of is None, repr(options)
    if run:
        yield run.feeds, run.fetches, {name: len(records) for name, records in run.records.items()}


def _answers(graph: TensorFlowGraph, run: Run | None, reads: _Reads) -> object:
    """What the lookups of an earlier analysis give now."""
    node = type(graph.proto)().node.add
    shapes = {
        (function, name): [shape.SerializeToString() for shape in graph.shapes_of(function, node(name=name))]
        for function, name in reads.shapes
    }
    records = run.records if run else {}
    return shapes, {name: [(kernel_type(r), output_shapes(r)) for r in records[name]] for name in reads.kernels}
