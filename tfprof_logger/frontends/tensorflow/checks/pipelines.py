"""Finds the work that a model does on its own inputs by way of `tf.data`, where the walk does not follow."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import Any

from tfprof_logger.interpreter.library import Library
from tfprof_logger.interpreter.nodes import KINDS, Node
from tfprof_logger.interpreter.tally import Missing
from tfprof_logger.ir import dtypes
from tfprof_logger.ir.reach import reached, readers_of
from tfprof_logger.rules.tensorflow import FREE_TYPES
from tfprof_logger.rules.tensorflow.rule import RULES
from tfprof_logger.tables.phases import DECLARATIONS

_CAUSE = "it maps a function over the model's own data, and that function is not followed"
_REMEDY = "Call the function on the batch itself, without tf.data, or profile it alone."


def mapped_work(nodes: list[Node], library: Library, registered: Collection[str]) -> dict[Node, Missing]:
    """A gap for each step of a dataset that costs anything, and that takes the model's inputs or variables."""
    types = {op_type for op_type in {node.type for node in nodes} & FREE_TYPES if "Dataset" in op_type}
    if not (types := types.difference(registered)):
        return {}
    starts = (node for node in nodes if node.type.startswith("Placeholder") or node.type in DECLARATIONS)
    own = reached(starts, readers_of(nodes).__getitem__)
    steps = [node for node in nodes if node.type in types and node in own and node.counted]
    protos = [node.proto for node in steps]
    costing, multiplying = (library.callers(protos, partial(_any_op, test)) for test in (_costs, _may_multiply))
    return {
        node: Missing(None, _CAUSE, node.own_name in multiplying, _REMEDY) for node in steps if node.own_name in costing
    }


def _any_op(test: Callable[[Any], bool], body: Sequence[Any]) -> bool:
    return any(op.op not in FREE_TYPES and op.op not in KINDS and test(op) for op in body)


def _costs(op: Any) -> bool:
    return _may_multiply(op) or "T" not in op.attr or op.attr["T"].type in dtypes.ARITHMETIC or "Resize" in op.op


def _may_multiply(op: Any) -> bool:
    return op.op not in RULES or RULES[op.op].cost.macs is not None or RULES[op.op].cost.hides_macs
