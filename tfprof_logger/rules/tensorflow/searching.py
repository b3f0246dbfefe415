"""Ops that search, rank or filter. How much a filter keeps depends on data, unless its input is known."""

from tfprof_logger.ir import dtypes
from tfprof_logger.ir.dimensions import Dim
from tfprof_logger.ir.graph import FREE, Op
from tfprof_logger.ir.tensors import Tensor, is_settled, known
from tfprof_logger.rules.costs import arithmetic, gap, per_input_element
from tfprof_logger.rules.formulas.shapes import axis_index, checked, vector, with_dim
from tfprof_logger.rules.formulas.values import by_position, holding
from tfprof_logger.rules.outputs import like
from .registry import define, rule


def _halvings(choices: Dim) -> int:
    """How many comparisons find a place among that many sorted numbers."""
    return known(choices).bit_length()


def _kept(op: Op) -> Dim:
    return op.numbers(1)[0] if op.type == "TopKV2" else int(op.attr("k"))


_RANKING = arithmetic("input elements x ceil(log2(k + 1))", lambda op: op.inputs[0].size * _halvings(_kept(op)))


@rule("TopK TopKV2", _RANKING)
def top_k(op: Op) -> list[Tensor]:
    tensor = op.inputs[0]
    shape = checked((*tensor.shape[:-1], _kept(op)))
    values, indices = op.typed(shape, shape)
    if len(shape) != 1 or not is_settled(tensor) or not op.attr("sorted"):
        return [values, indices]
    numbers = tensor.value or ()
    order = sorted(range(len(numbers)), key=lambda index: -numbers[index])
    return [
        holding(values.dtype, shape, lambda: (numbers[index] for index in order[: known(shape[0])])),
        holding(indices.dtype, shape, lambda: order[: known(shape[0])]),
    ]


@rule("ApproxTopK", _RANKING)
def approximate_top_k(op: Op) -> list[Tensor]:
    source = op.inputs[0].shape
    axis = axis_index(op.attr("reduction_dimension"), len(source))
    shape = with_dim(source, axis, _kept(op) if op.attr("aggregate_to_topk") else op.unknown())
    return op.typed(shape, shape)


define("NthElement", lambda op: op.typed(op.inputs[0].shape[:-1]), per_input_element(1))
define("InTopK InTopKV2", like(1), per_input_element(1))
define(
    "LowerBound UpperBound",
    like(1),
    arithmetic("values x ceil(log2(row length + 1))", lambda op: op.inputs[1].size * _halvings(op.inputs[0].shape[1])),
)
define(
    "Bucketize",
    like(0),
    arithmetic(
        "elements x ceil(log2(boundaries + 1))", lambda op: op.inputs[0].size * _halvings(len(op.attr("boundaries")))
    ),
)
define("UnravelIndex", lambda op: op.typed((op.inputs[1].size, *op.inputs[0].shape)), FREE)
define("IsotonicRegression", like(0, 0), gap("how many blocks it merges depends on data", hides_macs=False))


@rule("Where", FREE)
def where(op: Op) -> Tensor:
    mask = op.inputs[0]
    if not is_settled(mask):
        return Tensor(dtypes.INT64, (op.unknown(), len(mask.shape)))
    found = [at for at, number in by_position(mask).items() if number]
    return holding(dtypes.INT64, (len(found), len(mask.shape)), lambda: (index for at in found for index in at))


@rule("Unique{,WithCounts}{,V2}", FREE)
def unique(op: Op) -> list[Tensor]:
    tensor, types = op.inputs[0], op.output_dtypes()
    if is_settled(tensor) and len(tensor.shape) == 1:
        numbers = tensor.value or ()
        distinct = tuple(dict.fromkeys(numbers))
        results = distinct, tuple(map(distinct.index, numbers)), tuple(map(numbers.count, distinct))
        return [vector(dtype, result) for dtype, result in zip(types, results, strict=False)]
    axes = op.ints(1) if op.type.endswith("V2") else []
    source = tensor.shape if axes else (tensor.size,)
    axis, count = axis_index(axes[0], len(source)) if axes else 0, op.unknown()
    return op.typed(*(with_dim(source, axis, count), (source[axis],), (count,))[: len(types)])


@rule("ListDiff", FREE)
def list_difference(op: Op) -> list[Tensor]:
    if not all(map(is_settled, op.inputs)):
        count = op.unknown()
        return op.typed((count,), (count,))
    numbers, removed = op.numbers(0), op.numbers(1)
    kept = tuple(index for index, number in enumerate(numbers) if number not in removed)
    return [vector(op.inputs[0].dtype, tuple(numbers[index] for index in kept)), vector(op.attr("out_idx"), kept)]


@rule("DynamicPartition", FREE)
def dynamic_partition(op: Op) -> list[Tensor]:
    data, partitions = op.inputs
    row, parts = data.shape[len(partitions.shape) :], range(len(op.output_dtypes()))
    if not is_settled(partitions):
        return op.typed(*((op.unknown(), *row) for _ in parts))
    chosen = op.ints(1)
    if row or data.value is None:
        return op.typed(*((chosen.count(part), *row) for part in parts))
    pairs = list(zip(chosen, data.value, strict=True))
    return [vector(data.dtype, tuple(number for at, number in pairs if at == part)) for part in parts]
