"""Sparse and ragged tensors. How many entries one has depends on data, but its dense shape is followed."""

from collections.abc import Sequence

from tfprof_logger.ir import dtypes
from tfprof_logger.ir.dimensions import Dim
from tfprof_logger.ir.graph import FREE, Op
from tfprof_logger.ir.tensors import Shape, Tensor, product
from tfprof_logger.rules.costs import arithmetic, contraction, gap, per_input_element
from tfprof_logger.rules.formulas.shapes import (
    axis_index,
    broadcast,
    checked,
    completed,
    not_negative,
    of_rank,
    reduced,
    smaller,
    vector,
    with_dim,
)
from tfprof_logger.rules.outputs import like, shape_from, sizes_in
from .registry import define, rule


def sparse(op: Op, dtype: int, dense_shape: Shape, entries: Dim | None = None) -> list[Tensor]:
    """The indices, values and dense shape of a sparse tensor."""
    count = op.unknown() if entries is None else entries
    return [Tensor(dtypes.INT64, (count, len(dense_shape))), Tensor(dtype, (count,)), vector(dtypes.INT64, dense_shape)]


def _dense_shape(op: Op, index: int) -> Shape:
    """The dense shape that an input spells out. A -1, as in a sparse placeholder's default, is unknown."""
    return checked(tuple(op.unknown() if size == -1 else size for size in op.numbers(index)))


def by_component(tensors: Sequence[list[Tensor]]) -> list[Tensor]:
    """The parts of several sparse tensors: all the indices, then all the values, then all the shapes."""
    return [part for parts in zip(*tensors, strict=True) for part in parts]


_PRODUCT = contraction("entries x output columns", lambda op: op.inputs[1].size * op.outputs[0].shape[1])


@rule("SparseTensorDenseMatMul", _PRODUCT)
def sparse_product(op: Op) -> list[Tensor]:
    rows = _dense_shape(op, 2)[1 if op.attr("adjoint_a") else 0]
    return op.typed((rows, of_rank(op.inputs[3], 2)[0 if op.attr("adjoint_b") else 1]))


define("SparseToDense", shape_from(1), FREE)
define("SparseReorder", like(0, 1), FREE)
define("SparseSliceGrad", lambda op: op.typed(op.inputs[1].shape[:1]), FREE)
define("SparseAddGrad", lambda op: op.typed(op.inputs[1].shape[:1], op.inputs[2].shape[:1]), FREE)
define("SparseTensorDenseAdd", like(3), per_input_element(1, 1, "sparse"))
define("SparseDenseCwise{Add,Mul,Div}", like(1), per_input_element(1, 1, "sparse"))
define("SparseSoftmax", like(1), per_input_element(5, 1, "sparse"))
define("{Sparse,Ragged}FillEmptyRowsGrad", like(0, None), FREE)

_BY_RESULT = arithmetic("1 per entry of the result", lambda op: op.outputs[1].size, typed_by=1)
define("SparseAdd", lambda op: sparse(op, op.inputs[1].dtype, _dense_shape(op, 2)), _BY_RESULT)
define("SparseSparse{Maximum,Minimum}", lambda op: sparse(op, op.inputs[1].dtype, _dense_shape(op, 2))[:2], _BY_RESULT)


@rule("SparseReshape", FREE)
def reshape(op: Op) -> list[Tensor]:
    shape = op.numbers(2)
    if -1 in shape:
        shape = completed(shape, shape.index(-1), op.numbers(1))
    indices, _, dense_shape = sparse(op, dtypes.INVALID, shape, of_rank(op.inputs[0], 2)[0])
    return [indices, dense_shape]


@rule("SparseFillEmptyRows", FREE)
def fill_empty_rows(op: Op) -> list[Tensor]:
    values, shape = op.inputs[1], _dense_shape(op, 2)
    return [*sparse(op, values.dtype, shape)[:2], Tensor(dtypes.BOOL, shape[:1]), Tensor(dtypes.INT64, (values.size,))]


@rule("SparseSlice", FREE)
def slice_(op: Op) -> list[Tensor]:
    bounds = zip(_dense_shape(op, 2), op.numbers(3), op.numbers(4), strict=True)
    sizes = (smaller(dim - start, size) for dim, start, size in bounds)
    return sparse(op, op.inputs[1].dtype, tuple(map(not_negative, sizes)))


@rule("SparseConcat", FREE)
def concat(op: Op) -> list[Tensor]:
    count = len(op.inputs) // 3
    values, shapes = op.inputs[count : 2 * count], [op.numbers(2 * count + part) for part in range(count)]
    axis = axis_index(op.attr("concat_dim"), len(shapes[0]))
    shape = with_dim(shapes[0], axis, sum(shape[axis] for shape in shapes))
    return sparse(op, values[0].dtype, shape, sum(part.size for part in values))


@rule("SparseSplit", FREE)
def split(op: Op) -> list[Tensor]:
    shape, count = op.numbers(3), len(op.output_dtypes()) // 3
    axis = axis_index(op.ints(0)[0], len(shape))
    lengths = ((shape[axis] + (count - 1 - part)) // count for part in range(count))
    return by_component([sparse(op, op.inputs[2].dtype, with_dim(shape, axis, length)) for length in lengths])


@rule("SparseReduce{Sum,Max}{,Sparse}", per_input_element(1, 1, "sparse"))
def reduce_(op: Op) -> list[Tensor]:
    source = _dense_shape(op, 2)
    shape = reduced(source, {axis_index(axis, len(source)) for axis in op.ints(3)}, op.attr("keep_dims"))
    return sparse(op, op.inputs[1].dtype, shape) if op.type.endswith("Sparse") else op.typed(shape)


@rule("SparseCross{,V2,Hashed}", FREE)
def cross(op: Op) -> list[Tensor]:
    count = op.attr("N")
    batch = op.numbers(2 * count)[0] if count else op.inputs[0].shape[0]
    return sparse(op, op.output_dtypes()[1], (batch, op.unknown()))


@rule("{DenseToDense,DenseToSparse,SparseToSparse}SetOperation", FREE)
def set_operation(op: Op) -> list[Tensor]:
    shape = op.inputs[0].shape if op.type.startswith("Dense") else _dense_shape(op, 2)
    return sparse(op, op.attr("T"), (*shape[:-1], op.unknown()))


define("SetSize", lambda op: op.typed(_dense_shape(op, 2)[:-1]), FREE)
define(
    """{Serialize,Deserialize}{,Many}Sparse Add{,Many}SparseToTensorsMap TakeManySparseFromTensorsMap EditDistance
    CSRSparseMatrix{Components,ToDense,ToSparseTensor} {Dense,SparseTensor}ToCSRSparseMatrix
    SparseMatrix{NNZ,OrderingAMD,Transpose,Zeros}""",
    None,
    FREE,
)
_BY_ENTRIES = "its work depends on the entries of a sparse matrix, which the graph does not show"
define("SparseMatrix{,Sparse}MatMul _MklNativeSparseMatrixMatMul", None, gap(_BY_ENTRIES))
define("SparseMatrix{Add,Mul,Softmax,SoftmaxGrad,SparseCholesky}", None, gap(_BY_ENTRIES, hides_macs=False))
define("{Dense,Sparse,Ragged}CountSparseOutput", None, per_input_element(1, -1, "weight"))


# A ragged tensor's number of rows is followed. The lengths of the rows depend on data.


@rule("RaggedTensorToTensor", FREE)
def to_dense(op: Op) -> list[Tensor]:
    """The dense tensor. The wanted shape has -1 where the data decides, and is a scalar if it decides everywhere."""
    kinds = op.attr("row_partition_types")
    counted = kinds[0] == "FIRST_DIM_SIZE"
    rows = op.numbers(3)[0] if counted else op.inputs[3].size - 1
    natural = (rows, *(op.unknown() for _ in kinds[counted:]), *op.inputs[1].shape[1:])
    if op.inputs[0].shape == ():
        return op.typed(natural)
    pairs = zip(op.numbers(0), natural, strict=True)
    return op.typed(tuple(dim if wanted == -1 else wanted for wanted, dim in pairs))


@rule("RaggedTensorToSparse", FREE)
def to_sparse(op: Op) -> list[Tensor]:
    *splits, values = op.inputs
    shape = (splits[0].size - 1, *(op.unknown() for _ in splits), *values.shape[1:])
    return sparse(op, values.dtype, shape, values.size)


@rule("RaggedGather", FREE)
def gather(op: Op) -> list[Tensor]:
    *splits, values, indices = op.inputs
    rows = [product(indices.shape[: axis + 1]) for axis in range(len(indices.shape))]
    rows += [op.unknown() for _ in splits[1:]]
    return op.typed(*((count + 1,) for count in rows), (op.unknown(), *values.shape[1:]))


@rule("RaggedRange", FREE)
def ranges(op: Op) -> list[Tensor]:
    starts, limits, deltas = (tensor.shape for tensor in op.inputs)
    return op.typed((product(broadcast(starts, broadcast(limits, deltas))) + 1,), (op.unknown(),))


@rule("RaggedFillEmptyRows", FREE)
def fill_empty_ragged_rows(op: Op) -> list[Tensor]:
    filled = (op.unknown(),)
    return op.typed(filled, filled, sizes_in(op, 2), op.inputs[0].dims)


@rule("RaggedTensorToVariant", FREE)
def to_variant(op: Op) -> list[Tensor]:
    if not op.attr("batched_input"):
        return op.typed(())
    return op.typed((op.inputs[0].size - 1,) if len(op.inputs) > 1 else op.inputs[0].shape[:1])


define("RaggedTensorToVariantGradient", shape_from(2), FREE)
define("RaggedTensorFromVariant RaggedCross", None, FREE)
