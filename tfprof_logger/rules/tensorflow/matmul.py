"""Matrix products and einsum."""

from __future__ import annotations

from tfprof_logger.ir import dtypes
from tfprof_logger.ir.dimensions import Dim
from tfprof_logger.ir.graph import Op
from tfprof_logger.ir.tensors import Mismatch, Shape, Tensor, product, same_dim
from tfprof_logger.rules.costs import contraction
from .registry import rule
from .shapes import broadcast, of_rank

_TRANSPOSED = {False: ("transpose_a", "transpose_b"), True: ("adj_x", "adj_y")}


def _operand(op: Op, index: int) -> tuple[Shape, Dim, Dim]:
    """The batch shape, rows and columns of an operand, after any transposition."""
    tensor, batched = op.inputs[index], "Batch" in op.type
    if not isinstance(tensor.dims, tuple) and not batched:
        return (), tensor.dims.other(), tensor.dims.other()
    if len(tensor.shape) < 2 or (len(tensor.shape) > 2 and not batched):
        raise Mismatch(f"a tensor of shape {list(tensor.shape)} is not a matrix")
    rows, columns = tensor.shape[-2:]
    if op.attr(_TRANSPOSED[batched][index], False):
        rows, columns = columns, rows
    return tensor.shape[:-2], rows, columns


def matmul_macs(op: Op) -> Dim:
    return op.outputs[0].size * same_dim(_operand(op, 0)[2], _operand(op, 1)[1])


def multiplied(op: Op) -> Shape:
    (left_batch, rows, left_inner), (right_batch, right_inner, columns) = _operand(op, 0), _operand(op, 1)
    same_dim(left_inner, right_inner)
    return (*broadcast(left_batch, right_batch), rows, columns)


PRODUCT = contraction("output elements x inner dimension", matmul_macs)


@rule("MatMul SparseMatMul BatchMatMul{,V2,V3} _Mkl{MatMul,BatchMatMul,BatchMatMulV2}", PRODUCT)
def matmul(op: Op) -> list[Tensor]:
    return op.typed(multiplied(op))


def _einsum_sizes(op: Op) -> tuple[list[str], str, dict[str, Dim], Shape]:
    """The inputs' and the output's labels ("." for an ellipsis), each label's size, and the ellipsis's shape."""
    left, output = op.attr("equation").replace(" ", "").replace("...", ".").split("->")
    terms = left.split(",")
    sizes: dict[str, Dim] = {}
    ellipsis: Shape = ()
    for term, tensor in zip(terms, op.inputs, strict=True):
        dims = tensor.shape if "." in term else of_rank(tensor, len(term))
        if "." in term:
            start = term.index(".")
            stop = len(dims) - (len(term) - 1 - start)
            ellipsis, dims = broadcast(ellipsis, dims[start:stop]), dims[:start] + dims[stop:]
        for label, dim in zip(term.replace(".", ""), dims, strict=True):
            sizes[label] = same_dim(sizes.get(label, dim), dim)
    sizes["."] = product(ellipsis)
    return terms, output, sizes, ellipsis


def _einsum_macs(op: Op) -> Dim:
    terms, output, sizes, _ = _einsum_sizes(op)
    if len(terms) == 1:
        return 0
    return product(sizes[label] for label in set(output) | (set(terms[0]) & set(terms[1])))


def _einsum_sums(op: Op) -> Dim:
    """Labels that only one input has, and the output lacks, are summed before the product."""
    terms, output, sizes, _ = _einsum_sizes(op)
    total: Dim = 0
    for index, term in enumerate(terms):
        summed = set(term) - set(output + "".join(terms[:index] + terms[index + 1 :])) - {"."}
        if summed:
            repeats = product(sizes[label] for at, label in enumerate(term) if label in term[:at])
            elements = op.inputs[index].size // repeats
            total += elements - elements // product(sizes[label] for label in summed)
    dtype = op.inputs[0].dtype
    return total * (2 if dtype in dtypes.COMPLEX else dtype in dtypes.ARITHMETIC)


@rule(
    "Einsum XlaEinsum _MklEinsum",
    contraction(
        "product of the sizes of shared and output labels; other labels are summed first", _einsum_macs, _einsum_sums
    ),
)
def einsum(op: Op) -> Tensor:
    _, output, sizes, ellipsis = _einsum_sizes(op)
    dims = (dim for label in output for dim in (ellipsis if label == "." else (sizes[label],)))
    return Tensor(op.inputs[0].dtype, tuple(dims))
