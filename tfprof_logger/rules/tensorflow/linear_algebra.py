"""Factorisations, solvers and diagonals. A cost is the leading term of the usual algorithm, and is no contraction."""

from collections.abc import Callable

from tfprof_logger.ir.dimensions import Dim
from tfprof_logger.ir.graph import FREE, Cost, Op
from tfprof_logger.ir.tensors import Shape, Tensor, product
from tfprof_logger.rules.costs import arithmetic, gap, per_element
from tfprof_logger.rules.formulas.shapes import broadcast, checked, smaller
from tfprof_logger.rules.outputs import like, like_input
from .registry import define, rule

_ITERATIVE = gap("it iterates until it converges, which depends on data", hides_macs=False)


def _per_matrix(description: str, flops: Callable[[Dim, Dim, Dim], Dim], batch_from_output: bool = False) -> Cost:
    """A cost of `flops(m, n, k)` for each m x n matrix in the first input. The right-hand side has k columns."""

    def count(op: Op) -> Dim:
        *batch, rows, columns = op.inputs[0].shape
        right = op.inputs[1].shape[-1] if len(op.inputs) > 1 else 0
        return product(op.outputs[0].shape[:-2] if batch_from_output else batch) * flops(rows, columns, right)

    return arithmetic(f"{description} per matrix (x 4 if complex)", count, complex_=4)


def _householder(rows: Dim, columns: Dim) -> Dim:
    """The FLOPs of a QR factorisation by Householder reflections, without forming Q."""
    short = smaller(rows, columns)
    return 2 * rows * columns * short - 2 * short**3 // 3


def _solution(op: Op) -> list[Tensor]:
    matrix, right = op.inputs[0].shape, op.inputs[1].shape
    return op.typed((*broadcast(matrix[:-2], right[:-2]), matrix[-1], right[-1]))


_LU = _per_matrix("2n^3 / 3", lambda _, n, __: 2 * n**3 // 3)

define("{,Batch}Cholesky", like_input, _per_matrix("n^3 / 3", lambda _, n, __: n**3 // 3))
define("Lu", lambda op: op.typed(op.inputs[0].dims, op.inputs[0].shape[:-1]), _LU)
define("{,Batch}MatrixDeterminant", lambda op: op.typed(op.inputs[0].shape[:-2]), _LU)
define("LogMatrixDeterminant", lambda op: op.typed(*[op.inputs[0].shape[:-2]] * 2), _LU)
define("{,Batch}MatrixInverse", like_input, _per_matrix("2n^3", lambda _, n, __: 2 * n**3))
define(
    "{,Batch}MatrixSolve", _solution, _per_matrix("2n^3 / 3 + 2n^2 k", lambda _, n, k: 2 * n**3 // 3 + 2 * n * n * k)
)
define("{,Batch}MatrixTriangularSolve", _solution, _per_matrix("n^2 k", lambda _, n, k: n * n * k, True))
define(
    "BandedTriangularSolve", _solution, _per_matrix("(2 x bands - 1) n k", lambda m, n, k: (2 * m - 1) * n * k, True)
)
define("TridiagonalSolve", like(1), _per_matrix("3n + 5n k", lambda _, n, k: 3 * n + 5 * n * k))
define("TridiagonalMatMul", like(3), per_element(5, 22))
define(
    "{,Batch}MatrixSolveLs",
    _solution,
    _per_matrix("2mns - 2s^3 / 3 + 4mnk, with s = min(m, n),", lambda m, n, k: _householder(m, n) + 4 * m * n * k),
)


@rule("Qr", _per_matrix("2 x (2mns - 2s^3 / 3), with s = min(m, n),", lambda m, n, _: 2 * _householder(m, n)))
def qr(op: Op) -> list[Tensor]:
    *batch, rows, columns = op.inputs[0].shape
    inner = rows if op.attr("full_matrices") else smaller(rows, columns)
    return op.typed((*batch, rows, inner), (*batch, inner, columns))


@rule("{,Batch}Svd", _ITERATIVE)
def svd(op: Op) -> list[Tensor]:
    *batch, rows, columns = op.inputs[0].shape
    short, full = smaller(rows, columns), op.attr("full_matrices")
    factors = [
        (*batch, side, side if full else short) if op.attr("compute_uv") else op.unknown() for side in (rows, columns)
    ]
    return op.typed((*batch, short), *factors)


@rule("Eig {,Batch}SelfAdjointEigV2", _ITERATIVE)
def eigen(op: Op) -> list[Tensor]:
    shape = op.inputs[0].shape
    return op.typed(shape[:-1], shape if op.attr("compute_v") else op.unknown())


define("{,Batch}SelfAdjointEig XlaSelfAdjointEig XlaSvd", None, _ITERATIVE)
define(
    "Matrix{Exponential,Logarithm,SquareRoot}", like_input, gap("it takes as many matrix products as its data needs")
)
define("{,Batch}CholeskyGrad", like_input, gap("it runs matrix products in blocks that the graph does not show"))


# Building, reading and masking diagonals is free.

define("MatrixBandPart MatrixSetDiag{,V2,V3} BatchMatrix{BandPart,SetDiag}", like_input, FREE)
define("Diag", lambda op: op.typed(op.inputs[0].shape * 2), FREE)
define("DiagPart", lambda op: op.typed(op.inputs[0].shape[: len(op.inputs[0].shape) // 2]), FREE)


def _band(op: Op) -> tuple[int, int]:
    """The lowest and highest diagonal. The main one is 0."""
    band = op.ints(1) if len(op.inputs) > 1 else [0]
    return band[0], band[-1]


@rule("MatrixDiag{,V2,V3} BatchMatrixDiag", FREE)
def from_diagonals(op: Op) -> list[Tensor]:
    (lowest, highest), source = _band(op), op.inputs[0].shape
    least_rows, least_columns = source[-1] - min(highest, 0), source[-1] + max(lowest, 0)
    wanted: Shape = (op.ints(2)[0], op.ints(3)[0]) if len(op.inputs) > 1 else (-1, -1)
    rows, columns = wanted
    if rows == columns == -1:
        rows = columns = source[-1] + max(-min(highest, 0), lowest)
    batch = source[: -1 if lowest == highest else -2]
    return op.typed(checked((*batch, least_rows if rows == -1 else rows, least_columns if columns == -1 else columns)))


@rule("MatrixDiagPart{,V2,V3} BatchMatrixDiagPart", FREE)
def diagonals(op: Op) -> list[Tensor]:
    (lowest, highest), (*batch, rows, columns) = _band(op), op.inputs[0].shape
    length = smaller(rows + min(highest, 0), columns - max(lowest, 0))
    return op.typed(checked((*batch, length) if lowest == highest else (*batch, highest - lowest + 1, length)))
