"""Variables: handles, reads, assignments and optimisers' updates."""

from tfprof_logger.ir import dtypes
from tfprof_logger.ir.dimensions import Dim
from tfprof_logger.ir.graph import FREE, Op
from tfprof_logger.ir.tensors import Contents, Tensor, one_of, same_dim
from tfprof_logger.rules.costs import arithmetic
from tfprof_logger.rules.formulas.movement import gather_from, gather_nd_from
from tfprof_logger.rules.outputs import scalars
from .registry import RULES, define, mark, rule


@rule("Variable VariableV2 TemporaryVariable", FREE)
def declared(op: Op) -> Tensor:
    return Tensor(dtypes.base(op.attr("dtype")), op.attr("shape"))


def variable_of(op: Op) -> Tensor:
    """The variable that is the first input, by reference or by handle."""
    first = op.inputs[0]
    if first.dtype != dtypes.RESOURCE:
        return first
    return (first.contents and first.contents.element) or Tensor(op.attr("dtype", dtypes.INVALID), op.unknown())


def updated(op: Op) -> list[Tensor]:
    """The outputs of an update: the variable if it is a reference, and none if it is a handle."""
    return [] if op.inputs[0].dtype == dtypes.RESOURCE else op.inputs[:1]


@rule("ResourceGather", FREE, "reads_part", "looks_up")
def gather(op: Op) -> Tensor:
    batch_dims = op.attr("batch_dims")
    return gather_from(variable_of(op), op.inputs[1], batch_dims, batch_dims)


define("VarHandleOp", lambda op: Tensor(dtypes.RESOURCE, (), None, Contents(declared(op))), FREE, "declares")
define("ResourceGatherNd", lambda op: gather_nd_from(variable_of(op), op.inputs[1]), FREE, "reads_part", "looks_up")
define("ReadVariableOp DestroyTemporaryVariable", lambda op: one_of(variable_of(op)), FREE)
define("CountUpTo ResourceCountUpTo MutexV2 MutexLock ConsumeMutexLock", scalars, FREE)
define("VarIsInitializedOp IsVariableInitialized DisableCopyOnRead DestroyResourceOp", scalars, FREE)
define("AssignVariableOp StridedSliceAssign ResourceStridedSliceAssign", updated, FREE, "writes_state")
define("Assign", lambda op: Tensor(op.inputs[0].dtype, op.inputs[1].dims), FREE, "writes_state")
_INCREMENT = arithmetic("1 per element", lambda op: same_dim(op.inputs[1].size, variable_of(op).size), typed_by=1)
define("Assign{Add,Sub}{,VariableOp}", updated, _INCREMENT, "writes_state")
mark("Assign{,Add,Sub}{,VariableOp}", "aliases")
mark("Variable VariableV2", "declares")
mark("ReadVariableOp", "reads_state", "aliases")


def _optimiser(op_types: str, gradient: int, steps: int, nesterov: int = 0) -> None:
    """Defines an update that takes `steps` FLOPs for each element of the input at index `gradient`.

    The steps are the operations on whole tensors in its formula. A sparse update touches only the rows that it has.
    """

    def count(op: Op) -> Dim:
        elements = op.inputs[gradient].size
        if "Sparse" not in op.type:
            elements = same_dim(elements, variable_of(op).size)
        return elements * (nesterov if nesterov and op.attr("use_nesterov") else steps)

    description = f"{steps} per gradient element" + (f" ({nesterov} with Nesterov momentum)" if nesterov else "")
    define(op_types, updated, arithmetic(description, count, typed_by=gradient), "applies", "writes_state")


_DENSE = "{,Resource}Apply"
_DENSE_OR_SPARSE = "{,Resource}{,Sparse}Apply"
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
