"""Ops that pass tensors on, order other ops, or check and print. They are free."""

from tfprof_logger.ir.graph import FREE
from tfprof_logger.ir.tensors import refined
from tfprof_logger.rules.outputs import scalars
from .registry import define, mark

define(
    """{,Ref}{Identity,Enter,Exit,NextIteration} LoopCond PlaceholderWithDefault {Stop,Prevent}Gradient GuaranteeConst
    Snapshot DeepCopy Copy{,Host} Print DebugIdentity{,V2,V3} DebugGradient{,Ref}Identity CheckNumerics{,V2}
    CheckPinned _EagerConst XlaSharding XlaSetBound""",
    lambda op: op.inputs[0],
    FREE,
)
mark("{,Ref}{Identity,Enter,Exit,NextIteration} StopGradient PreventGradient GuaranteeConst", "passes_on", "aliases")
mark("Identity", "renames")
mark("PlaceholderWithDefault", "feed")
mark("{,Ref}Enter", "enter")
mark("{,Ref}Exit", "exit")
mark("{,Ref}NextIteration", "back_edge")
mark("LoopCond", "loop_condition")

define("EnsureShape", lambda op: refined(op.inputs[0], op.attr("shape")), FREE, "passes_on", "aliases")
define("IdentityN XlaOptimizationBarrier", lambda op: op.inputs, FREE, "passes_all_on")
define("Switch RefSwitch", lambda op: op.inputs[:1] * 2, FREE, "switch", "passes_on", "aliases")
define("_SwitchN", lambda op: op.inputs[:1] * op.attr("num_outs"), FREE, "switch", "by_index", "passes_on", "aliases")
define("ControlTrigger", scalars, FREE, "trigger")
define("NoOp Assert PrintV2 StringFormat StatelessRandomGetAlg", scalars, FREE)
define("Abort SyncDevice Timestamp DeviceIndex Send _Send _HostSend _Retval _DeviceRetval", scalars, FREE)
define("Recv _Recv _HostRecv _Arg _DeviceArg RefSelect Debug{NanCount,NumericSummary,NumericSummaryV2}", None, FREE)

# The walk itself finds the outputs of these. A call, loop or branch costs what the ops in its bodies do.
define("Placeholder{,V2} IteratorGetNext{,Sync} QueueDequeue{,Many,UpTo}{,V2}", None, FREE, "input", "feed")
define("{,Ref}Merge", None, FREE, "merge", "aliases")
define("{,Stateful}PartitionedCall", None, FREE, "call")
define("{,Stateless}While", None, FREE, "loop")
define("{,Stateless}If", None, FREE, "branch")
define("{,Stateless}Case", None, FREE, "branch", "by_index")
