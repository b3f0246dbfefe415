"""Keeps the last analysis of each live graph, so that logging every step walks the graph once.

An analysis is used again only if everything that it read still reads the same.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypeVar
from weakref import WeakKeyDictionary

from tfprof_logger.digests import digest
from tfprof_logger.ir.options import Options
from tfprof_logger.ir.program import Program
from tfprof_logger.runs.step_stats import kernel_type, output_shapes

_Result = TypeVar("_Result")


class Reads(NamedTuple):
    """What an analysis looked up, beyond what every analysis does."""

    shapes: set[tuple[str, str]]  # The function and name of each op whose live shapes it asked for.
    kernels: set[str]  # The names whose records in the run it looked into.


class _Memo(NamedTuple):
    question: object
    reads: Reads
    answers: object
    result: Any


_MEMOS: WeakKeyDictionary[Any, _Memo] = WeakKeyDictionary()


def remembered(program: Program, options: Options, mode: object, compute: Callable[[Reads], _Result]) -> _Result:
    """`mode` is whatever else the result depends on. `compute` notes what it reads."""
    reads = Reads(set(), set())
    if program.live is None or options.values:
        return compute(reads)
    question, memo = (mode, *_question(program, options)), _MEMOS.get(program.live)
    if memo is None or memo.question != question or memo.answers != _answers(program, options, memo.reads):
        result = compute(reads)
        memo = _MEMOS[program.live] = _Memo(question, reads, _answers(program, options, reads), result)
    kept: _Result = memo.result
    return kept


def _question(program: Program, options: Options) -> Iterable[object]:
    yield digest(program.graph.SerializeToString(deterministic=True))
    yield [repr(field) for field in program if not callable(field) and field is not program.graph]
    yield program.stack_of is None, repr(options._replace(run=None))
    if run := options.run:
        yield run.feeds, run.fetches, {name: len(records) for name, records in run.records.items()}


def _answers(program: Program, options: Options, reads: Reads) -> object:
    node = type(program.graph)().node.add
    shapes = {
        (function, name): [shape.SerializeToString() for shape in program.recorded_shapes(function, node(name=name))]
        for function, name in reads.shapes
    }
    records = options.run.records if options.run else {}
    return shapes, {name: [(kernel_type(r), output_shapes(r)) for r in records[name]] for name in reads.kernels}
