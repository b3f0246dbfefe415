"""Ops that write or combine elements at given indices: scatters, segment reductions and counts."""

import operator
from collections.abc import Callable

from tfprof_logger.ir.dimensions import Dim, Number
from tfprof_logger.ir.graph import FREE, Cost, Op, ShapeFunction
from tfprof_logger.ir.tensors import Shape, Tensor, is_settled, known, product
from tfprof_logger.rules.costs import arithmetic, per_input_element
from tfprof_logger.rules.formulas.movement import scattered
from tfprof_logger.rules.formulas.shapes import checked
from tfprof_logger.rules.formulas.values import holding, on_known
from tfprof_logger.rules.outputs import like_input, shape_from, sizes_in
from .registry import define, mark, rule
from .variables import updated, variable_of

_PER_UPDATE = per_input_element(1, 2, "update")


def _tensor_scatter(combine: Callable[[Number, Number], Number]) -> ShapeFunction:
    return lambda op: scattered(op.inputs[0], op.inputs[1], op.inputs[2], combine)


define("TensorScatterUpdate", _tensor_scatter(lambda _, new: new), FREE)
define("TensorScatterAdd ScatterNdNonAliasingAdd", _tensor_scatter(operator.add), _PER_UPDATE)
define("TensorScatterSub", _tensor_scatter(operator.sub), _PER_UPDATE)
define("TensorScatterMax", _tensor_scatter(on_known(max)), _PER_UPDATE)
define("TensorScatterMin", _tensor_scatter(on_known(min)), _PER_UPDATE)
define("TensorStridedSliceUpdate InplaceUpdate", like_input, FREE)
define("InplaceAdd InplaceSub", like_input, _PER_UPDATE)


@rule("ScatterNd", per_input_element(1, 1, "update"))
def scatter_nd(op: Op) -> Tensor:
    indices, updates, _ = op.inputs
    shape = sizes_in(op, 2)
    zeros = holding(updates.dtype, shape, lambda: [0] * known(product(shape)))
    return scattered(zeros, indices, updates, operator.add)


def _updated_elements(op: Op) -> Dim:
    """The number of elements that change. A scalar update goes to every element of the indexed rows."""
    _, indices, updates = op.inputs
    return updates.size if updates.dims != () else indices.size * product(variable_of(op).shape[1:])


_PER_CHANGE = arithmetic(_PER_UPDATE.description, _updated_elements, typed_by=2)
define("{,Resource}Scatter{,Nd}Update", updated, FREE, "writes_state")
define("{,Resource}ScatterNd{Add,Sub,Max,Min}", updated, _PER_UPDATE, "writes_state")
define("{,Resource}Scatter{Add,Sub,Mul,Div,Max,Min}", updated, _PER_CHANGE, "writes_state")
mark("Scatter{,Nd}{Update,Add,Sub,Max,Min} Scatter{Mul,Div}", "aliases")


def _one_past_largest(op: Op, index: int) -> Dim:
    return max(op.ints(index), default=-1) + 1 if is_settled(op.inputs[index]) else op.unknown()


def _segments(op: Op, count: Dim, rank_of_ids: int = 1) -> Shape:
    return checked((count, *op.inputs[0].shape[rank_of_ids:]))


def _counted_segments(op: Op) -> list[Tensor]:
    return op.typed(_segments(op, op.numbers(2)[0], len(op.inputs[1].shape)))


def _sorted_segments(op: Op) -> list[Tensor]:
    return op.typed(_segments(op, _one_past_largest(op, 1)))


define("UnsortedSegment{Sum,Prod,Max,Min} Segment{Sum,Prod,Max,Min}V2", _counted_segments, per_input_element(1))
define("Segment{Sum,Prod,Max,Min}", _sorted_segments, per_input_element(1))
define(
    "SegmentMean",
    _sorted_segments,
    arithmetic("input elements + output elements", lambda op: op.inputs[0].size + op.outputs[0].size),
)
define("UnsortedSegmentJoin", _counted_segments, FREE)


def _gathered_elements(op: Op) -> Dim:
    return op.inputs[1].size * product(op.inputs[0].shape[1:])


def _per_gathered(steps: int) -> Cost:
    return arithmetic(f"{steps} per gathered element", lambda op: steps * _gathered_elements(op))


def _sparse_segments(op: Op) -> list[Tensor]:
    if op.type.endswith("GradV2"):
        rows = op.unknown()
        return op.typed(_segments(op, rows), (rows,))
    return op.typed(_segments(op, op.numbers(3)[0] if len(op.inputs) == 4 else _one_past_largest(op, 2)))


define("SparseSegmentSum{,WithNumSegments,Grad,GradV2}", _sparse_segments, _per_gathered(1))
define("SparseSegment{Mean,SqrtN}Grad{,V2}", _sparse_segments, _per_gathered(2))
define(
    "SparseSegment{Mean,SqrtN}{,WithNumSegments}",
    _sparse_segments,
    arithmetic("gathered elements + output elements", lambda op: _gathered_elements(op) + op.outputs[0].size),
)


@rule("{,Dense,Sparse,Ragged}Bincount", per_input_element(1, -1, "weight"))
def bincount(op: Op) -> list[Tensor]:
    rows: Shape = ()
    if op.type == "DenseBincount":
        rows = op.inputs[0].shape[:-1]
    elif op.type == "SparseBincount":
        rows = op.numbers(2)[:-1]
    elif op.type == "RaggedBincount":
        rows = (op.inputs[0].size - 1,)
    return op.typed(checked((*rows, *op.numbers(-2))))


define("HistogramFixedWidth", shape_from(2), per_input_element(4))
