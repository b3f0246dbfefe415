"""A detector's post-processing. Its work depends on data, but holds no contraction."""

from __future__ import annotations

from tfprof_logger.ir.graph import Op
from tfprof_logger.ir.tensors import Tensor
from tfprof_logger.rules.costs import gap
from tfprof_logger.rules.formulas.shapes import of_rank, smaller
from tfprof_logger.rules.outputs import sizes_in
from .registry import rule

_SUPPRESSION = gap("how many boxes it compares depends on their scores and overlaps", hides_macs=False)


@rule("NonMaxSuppression{,V2,V3,V4,V5,WithOverlaps}", _SUPPRESSION)
def suppression(op: Op) -> list[Tensor]:
    kept = sizes_in(op, 2) if op.attr("pad_to_max_output_size", False) else (op.unknown(),)
    if op.type[-2:] not in ("V4", "V5"):
        return op.typed(kept)
    *lists, valid = op.output_dtypes()
    count = None if op.attr("pad_to_max_output_size") else kept
    return [*(Tensor(dtype, kept) for dtype in lists), Tensor(valid, (), count)]


@rule("CombinedNonMaxSuppression", _SUPPRESSION)
def combined_suppression(op: Op) -> list[Tensor]:
    batch, _, classes = of_rank(op.inputs[1], 3)
    (kept,) = sizes_in(op, 3)
    if op.attr("pad_per_class"):
        kept = smaller(kept, sizes_in(op, 2)[0] * classes)
    return op.typed((batch, kept, 4), (batch, kept), (batch, kept), (batch,))


@rule("GenerateBoundingBoxProposals", _SUPPRESSION)
def proposals(op: Op) -> list[Tensor]:
    shape = of_rank(op.inputs[0], 4)[0], op.attr("post_nms_topn")
    return op.typed((*shape, 4), shape)
