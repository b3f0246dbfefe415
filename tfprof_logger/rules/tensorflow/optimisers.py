"""Optimiser updates. Each costs the operations on whole tensors in its formula; those on scalars are left out."""

from __future__ import annotations

from tfprof_logger.ir.dimensions import Dim
from tfprof_logger.ir.graph import Op
from tfprof_logger.ir.tensors import same_dim
from tfprof_logger.rules.costs import arithmetic
from .registry import RULES, define, mark
from .variables import updated, variable_of

_DENSE = "{,Resource}Apply"
_DENSE_OR_SPARSE = "{,Resource}{,Sparse}Apply"


def _optimiser(op_types: str, gradient: int, steps: int, nesterov: int = 0) -> None:
    """`gradient` is that input's index. A sparse update touches only the rows that it has."""

    def count(op: Op) -> Dim:
        elements = op.inputs[gradient].size
        if "Sparse" not in op.type:
            elements = same_dim(elements, variable_of(op).size)
        return elements * (nesterov if nesterov and op.attr("use_nesterov") else steps)

    description = f"{steps} per gradient element" + (f" ({nesterov} with Nesterov momentum)" if nesterov else "")
    define(op_types, updated, arithmetic(description, count, typed_by=gradient), "applies", "writes_state")


_optimiser(_DENSE + "GradientDescent", gradient=2, steps=2)
_optimiser(_DENSE_OR_SPARSE + "Momentum", gradient=3, steps=4, nesterov=6)
_optimiser("Resource{,Sparse}ApplyKerasMomentum", gradient=3, steps=4, nesterov=6)
_optimiser(_DENSE + "Adam", gradient=9, steps=12, nesterov=15)
_optimiser("ResourceApplyAdamWithAmsgrad", gradient=10, steps=13)
_optimiser(_DENSE + "AdaMax", gradient=8, steps=10)
_optimiser(_DENSE + "{Add,Power}Sign", gradient=6, steps=11)
_optimiser(_DENSE_OR_SPARSE + "Adadelta", gradient=6, steps=16)
_optimiser(_DENSE_OR_SPARSE + "Adagrad", gradient=3, steps=6)
_optimiser(_DENSE_OR_SPARSE + "AdagradV2", gradient=4, steps=7)
_optimiser(_DENSE_OR_SPARSE + "AdagradDA", gradient=3, steps=12)
_optimiser(_DENSE_OR_SPARSE + "RMSProp", gradient=7, steps=11)
_optimiser(_DENSE_OR_SPARSE + "CenteredRMSProp", gradient=8, steps=16)
_optimiser(_DENSE_OR_SPARSE + "Ftrl", gradient=3, steps=15)
_optimiser(_DENSE_OR_SPARSE + "FtrlV2", gradient=3, steps=17)
_optimiser(_DENSE_OR_SPARSE + "ProximalGradientDescent", gradient=4, steps=8)
_optimiser(_DENSE_OR_SPARSE + "ProximalAdagrad", gradient=5, steps=15)


mark(" ".join(op_type for op_type in RULES if op_type.startswith("Apply")), "aliases")  # They yield their variable.
