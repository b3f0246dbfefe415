"""Finds the inputs that are parts of a sparse tensor. Their first dimension counts entries, and is no batch size."""

import re
from collections.abc import Mapping

from tfprof_logger.ir import dtypes
from tfprof_logger.ir.graph import Op, Ref
from tfprof_logger.ir.tensors import Tensor

_TAKES_SPARSE = re.compile(r"Sparse(?!Segment|Apply|MatMul|ToDense|Cross)")


def sparse_parts(inputs: Mapping[Ref, Tensor], ops: list[Op]) -> set[Ref]:
    """The indices and values among the inputs. A graph lists them as plain tensors, so form and use must tell."""
    refs, tensors, parts = list(inputs), list(inputs.values()), set[Ref]()
    indices = [at for at, tensor in enumerate(tensors) if tensor.dtype == dtypes.INT64 and _rank(tensor) == 2]
    sparse_ops = [op for op in ops if "Sparse" in op.type and "Softmax" not in op.type] if indices else ()
    used = {op.sources[0] for op in sparse_ops if _TAKES_SPARSE.match(op.type) and op.sources}
    for at in indices if sparse_ops else ():
        rank, after = tensors[at].shape[1], tensors[at + 1 : at + 3]
        if len(after) == 2 and _rank(after[0]) == 1 and (after[1].dtype, after[1].dims) == (dtypes.INT64, (rank,)):
            parts.update(refs[at : at + 2])
        elif refs[at] in used:  # Version 1 makes the placeholder of the values first.
            beside = [other for other in (at - 1, at + 1) if 0 <= other < len(refs) and _rank(tensors[other]) == 1]
            parts.update(refs[other] for other in (at, *beside[:1]))
    return parts


def _rank(tensor: Tensor) -> int | None:
    return len(tensor.dims) if isinstance(tensor.dims, tuple) else None
