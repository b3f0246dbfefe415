"""Matrix products and einsum."""

from tfprof_logger.ir import dtypes
from tfprof_logger.ir.dimensions import Dim
from tfprof_logger.ir.graph import Op
from tfprof_logger.ir.tensors import Mismatch, Shape, Tensor
from tfprof_logger.rules.costs import contraction
from tfprof_logger.rules.formulas.products import Einsum, matrix_product, product_macs
from tfprof_logger.rules.formulas.shapes import of_rank
from .registry import rule


def matrices(op: Op) -> list[Shape]:
    """The shapes of the two operands, after any transposition."""
    batched, shapes = "Batch" in op.type, []
    for index, transposed in enumerate(("adj_x", "adj_y") if batched else ("transpose_a", "transpose_b")):
        tensor = op.inputs[index]
        shape = tensor.shape if batched or isinstance(tensor.dims, tuple) else of_rank(tensor, 2)
        if len(shape) < 2 or (len(shape) > 2 and not batched):
            raise Mismatch(f"a tensor of shape {list(shape)} is not a matrix")
        shapes.append((*shape[:-2], shape[-1], shape[-2]) if op.attr(transposed, False) else shape)
    return shapes


def _macs(op: Op) -> Dim:
    left, right = matrices(op)
    return product_macs(op.outputs[0].size, left, right, [(-1, -2)])


PRODUCT = contraction("output elements x inner dimension", _macs)


@rule("MatMul SparseMatMul BatchMatMul{,V2,V3} _Mkl{MatMul,BatchMatMul,BatchMatMulV2}", PRODUCT)
def matmul(op: Op) -> list[Tensor]:
    return op.typed(matrix_product(*matrices(op)))


def _einsum(op: Op) -> Einsum:
    return Einsum(op.attr("equation"), op.inputs)


def _einsum_flops(op: Op) -> Dim:
    dtype = op.inputs[0].dtype
    return _einsum(op).additions() * (2 if dtype in dtypes.COMPLEX else 1 if dtype in dtypes.ARITHMETIC else 0)


_BY_LABELS = "product of the sizes of shared and output labels; other labels are summed first"


@rule("Einsum XlaEinsum _MklEinsum", contraction(_BY_LABELS, lambda op: _einsum(op).macs(), _einsum_flops))
def einsum(op: Op) -> Tensor:
    shape = _einsum(op).shape()
    return Tensor(op.inputs[0].dtype, shape)
