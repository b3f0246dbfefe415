"""Ragged tensors. The number of rows is followed; their lengths depend on data. These ops are free."""

from __future__ import annotations

from tfprof_logger.ir.graph import FREE, Op
from tfprof_logger.ir.tensors import Tensor, product
from tfprof_logger.rules.formulas.shapes import broadcast
from tfprof_logger.rules.outputs import shape_from, sizes_in
from .registry import define, rule
from .sparse import sparse


@rule("RaggedTensorToTensor", FREE)
def to_dense(op: Op) -> list[Tensor]:
    """The wanted shape has -1 for a dimension that the data sets, and is a scalar if the data sets them all."""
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
    return sparse(
        op, values.dtype, (splits[0].size - 1, *(op.unknown() for _ in splits), *values.shape[1:]), values.size
    )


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
def fill_empty_rows(op: Op) -> list[Tensor]:
    filled = (op.unknown(),)
    return op.typed(filled, filled, sizes_in(op, 2), op.inputs[0].dims)


@rule("RaggedTensorToVariant", FREE)
def to_variant(op: Op) -> list[Tensor]:
    if not op.attr("batched_input"):
        return op.typed(())
    return op.typed((op.inputs[0].size - 1,) if len(op.inputs) > 1 else op.inputs[0].shape[:1])


define("RaggedTensorToVariantGradient", shape_from(2), FREE)
define("RaggedTensorFromVariant RaggedCross", None, FREE)
