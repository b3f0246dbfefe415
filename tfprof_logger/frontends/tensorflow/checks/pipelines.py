"""Finds the work that a model does on its own inputs by way of `tf.data`, where the walk does not follow."""

from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import Any

from tfprof_logger.frontends.tensorflow.functions import Library, node_of
from tfprof_logger.ir import dtypes
from tfprof_logger.ir.caveats import Missing
from tfprof_logger.ir.graph import FREE, NO_RULE, Op, Rule
from tfprof_logger.ir.reach import reached, readers_of
from tfprof_logger.rules.tensorflow.registry import RULES

_CAUSE = "it maps a function over the model's own data, and that function is not followed"
_REMEDY = "Call the function on the batch itself, without tf.data, or profile it alone."


def mapped_work(ops: list[Op], library: Library, registered: Collection[str]) -> dict[Op, Missing]:
    """A gap for each step of a dataset that costs anything, and that takes the model's inputs or variables."""
    types = {op_type for op_type in {op.type for op in ops} if "Dataset" in op_type and _rule(op_type).cost is FREE}
    if not (types := types.difference(registered)):
        return {}
    starts = (op for op in ops if op.type.startswith("Placeholder") or "declares" in op.traits)
    own = reached(starts, readers_of(ops).__getitem__)
    steps = [op for op in ops if op.type in types and op in own and op.counted]
    protos = [node_of(op) for op in steps]
    costing, multiplying = (library.callers(protos, partial(_any_op, test)) for test in (_costs, _may_multiply))
    return {op: Missing(None, _CAUSE, op.own_name in multiplying, _REMEDY) for op in steps if op.own_name in costing}


def _rule(op_type: str) -> Rule:
    return RULES.get(op_type, NO_RULE)


def _any_op(test: Callable[[Any], bool], body: Sequence[Any]) -> bool:
    return any(_rule(node.op).cost is not FREE and test(node) for node in body)


def _costs(node: Any) -> bool:
    return (
        _may_multiply(node) or "T" not in node.attr or node.attr["T"].type in dtypes.ARITHMETIC or "Resize" in node.op
    )


def _may_multiply(node: Any) -> bool:
    return _rule(node.op).cost.macs is not None or _rule(node.op).cost.hides_macs
