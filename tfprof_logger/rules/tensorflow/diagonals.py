"""Ops that build, read or mask the diagonals of matrices. They are free."""

from __future__ import annotations

from tfprof_logger.ir.dimensions import Dim
from tfprof_logger.ir.graph import FREE, Op
from tfprof_logger.ir.tensors import Tensor
from tfprof_logger.rules.formulas.shapes import checked, smaller
from tfprof_logger.rules.outputs import like_input
from .registry import define, rule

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
    rows: Dim
    columns: Dim
    rows, columns = (op.ints(2)[0], op.ints(3)[0]) if len(op.inputs) > 1 else (-1, -1)
    if rows == columns == -1:
        rows = columns = source[-1] + max(-min(highest, 0), lowest)
    batch = source[: -1 if lowest == highest else -2]
    return op.typed(checked((*batch, least_rows if rows == -1 else rows, least_columns if columns == -1 else columns)))


@rule("MatrixDiagPart{,V2,V3} BatchMatrixDiagPart", FREE)
def diagonals(op: Op) -> list[Tensor]:
    (lowest, highest), (*batch, rows, columns) = _band(op), op.inputs[0].shape
    length = smaller(rows + min(highest, 0), columns - max(lowest, 0))
    return op.typed(checked((*batch, length) if lowest == highest else (*batch, highest - lowest + 1, length)))
