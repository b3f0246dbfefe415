"""Ops that pass tensors on, order other ops, or check and print. They are free."""

from __future__ import annotations

from tfprof_logger.ir.graph import Op
from tfprof_logger.ir.tensors import Tensor, same_dims
from .rule import FREE, define, rule
from .shapes import declared_dims, scalars


@rule(
    """Identity RefIdentity Snapshot StopGradient PreventGradient GuaranteeConst DeepCopy Copy CopyHost Print
    DebugIdentity DebugIdentityV2 DebugIdentityV3 DebugGradientIdentity DebugGradientRefIdentity CheckNumerics
    CheckNumericsV2 PlaceholderWithDefault Enter RefEnter Exit RefExit NextIteration RefNextIteration LoopCond
    CheckPinned _EagerConst XlaSharding XlaSetBound""",
    FREE,
)
def identity(op: Op) -> Tensor:
    return op.inputs[0]


@rule("EnsureShape", FREE)
def ensure_shape(op: Op) -> Tensor:
    tensor = op.inputs[0]
    dims = same_dims(tensor.dims, declared_dims(op, op.attr("shape")))
    return Tensor(tensor.dtype, dims, tensor.value, tensor.contents)


define("IdentityN XlaOptimizationBarrier", lambda op: op.inputs, FREE)
define("Switch RefSwitch", lambda op: op.inputs[:1] * 2, FREE)
define("_SwitchN", lambda op: op.inputs[:1] * op.attr("num_outs"), FREE)
define("NoOp ControlTrigger Assert PrintV2 StringFormat StatelessRandomGetAlg", scalars, FREE)
define("Abort SyncDevice Timestamp DeviceIndex Send _Send _HostSend _Retval _DeviceRetval", scalars, FREE)
define("Recv _Recv _HostRecv _Arg _DeviceArg RefSelect Debug{NanCount,NumericSummary,NumericSummaryV2}", None, FREE)

# The walk itself handles these. Their cost is that of the ops in their bodies.
define(
    """Placeholder PlaceholderV2 Merge RefMerge PartitionedCall StatefulPartitionedCall While StatelessWhile
    If StatelessIf Case StatelessCase IteratorGetNext IteratorGetNextSync QueueDequeue QueueDequeueV2
    QueueDequeueMany QueueDequeueManyV2 QueueDequeueUpTo QueueDequeueUpToV2""",
    None,
    FREE,
)
