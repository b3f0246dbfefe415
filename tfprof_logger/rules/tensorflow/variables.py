"""Variables: handles, reads and assignments."""

from __future__ import annotations

from tfprof_logger.ir import dtypes
from tfprof_logger.ir.graph import FREE, Op
from tfprof_logger.ir.tensors import Contents, Tensor, one_of, same_dim
from tfprof_logger.rules.costs import arithmetic
from tfprof_logger.rules.formulas.movement import gather_from, gather_nd_from
from tfprof_logger.rules.outputs import scalars
from .registry import define, mark, rule


@rule("Variable VariableV2 TemporaryVariable", FREE)
def declared(op: Op) -> Tensor:
    return Tensor(dtypes.base(op.attr("dtype")), op.attr("shape"))


@rule("VarHandleOp", FREE, "declares")
def handle(op: Op) -> Tensor:
    return Tensor(dtypes.RESOURCE, (), None, Contents(declared(op)))


def variable_of(op: Op) -> Tensor:
    """The variable that is the first input, by reference or by handle."""
    first = op.inputs[0]
    if first.dtype != dtypes.RESOURCE:
        return first
    return (first.contents and first.contents.element) or Tensor(op.attr("dtype", dtypes.INVALID), op.unknown())


def updated(op: Op) -> list[Tensor]:
    """An update of a reference variable yields it. An update through a handle yields nothing."""
    return [] if op.inputs[0].dtype == dtypes.RESOURCE else op.inputs[:1]


@rule("ResourceGather", FREE, "reads_part", "looks_up")
def gather(op: Op) -> Tensor:
    batch_dims = op.attr("batch_dims")
    return gather_from(variable_of(op), op.inputs[1], batch_dims, batch_dims)


define("ResourceGatherNd", lambda op: gather_nd_from(variable_of(op), op.inputs[1]), FREE, "reads_part", "looks_up")
define("ReadVariableOp DestroyTemporaryVariable", lambda op: one_of(variable_of(op)), FREE)
define("CountUpTo ResourceCountUpTo MutexV2 MutexLock ConsumeMutexLock", scalars, FREE)
define("VarIsInitializedOp IsVariableInitialized DisableCopyOnRead DestroyResourceOp", scalars, FREE)
define("AssignVariableOp StridedSliceAssign ResourceStridedSliceAssign", updated, FREE, "writes_state")
define("Assign", lambda op: Tensor(op.inputs[0].dtype, op.inputs[1].dims), FREE, "writes_state")
define(
    "AssignAdd AssignSub AssignAddVariableOp AssignSubVariableOp",
    updated,
    arithmetic("1 per element", lambda op: same_dim(op.inputs[1].size, variable_of(op).size), typed_by=1),
    "writes_state",
)
mark("Assign{,Add,Sub}{,VariableOp}", "aliases")
mark("Variable VariableV2", "declares")
mark("ReadVariableOp", "reads_state", "aliases")
