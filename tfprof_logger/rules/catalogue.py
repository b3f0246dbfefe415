"""Finds an op type's traits in the rulebooks of all front ends, for callers that have only its name."""

from tfprof_logger.ir.graph import NO_RULE
from tfprof_logger.ir.traits import Traits
from .tensorflow.registry import RULES


def traits_of(op_type: str) -> Traits:
    return RULES.get(op_type, NO_RULE).traits
