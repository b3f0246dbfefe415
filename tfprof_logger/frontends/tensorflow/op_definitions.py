"""Each op type's outputs and default attributes, which graphs leave out."""

import os
from collections.abc import Callable
from functools import cache
from typing import Any

from tensorboard.compat.proto import op_def_pb2

from tfprof_logger.ir import dtypes
from tfprof_logger.ir.graph import MOST_OUTPUTS
from .attributes import plain_value


class OpDefinition:
    """The parts of an OpDef that counting needs."""

    __slots__ = ("defaults", "outputs")

    def __init__(self, op_def: Any) -> None:
        self.outputs = list(op_def.output_arg)
        self.defaults = {
            attr.name: plain_value(attr.default_value) for attr in op_def.attr if attr.HasField("default_value")
        }

    def first_slot(self, argument: str, attr: Callable[[str], Any]) -> int:
        """Where the tensors of an output argument start among all the op's outputs."""
        slot = 0
        for output in self.outputs:
            if output.name == argument:
                return slot
            slot += _tensor_count(output, attr)
        raise KeyError(argument)

    def output_dtypes(self, attr: Callable[[str], Any]) -> list[int]:
        types: list[int] = []
        for output in self.outputs:
            if output.type_list_attr:
                types += attr(output.type_list_attr)
            else:
                types += [output.type or attr(output.type_attr)] * _tensor_count(output, attr)
        return [dtypes.base(dtype) for dtype in types]


def _tensor_count(output: Any, attr: Callable[[str], Any]) -> int:
    if output.type_list_attr:
        return len(attr(output.type_list_attr))
    count: int = attr(output.number_attr) if output.number_attr else 1
    if not 0 <= count <= MOST_OUTPUTS:
        raise ValueError(f"an op cannot have {count} outputs; the limit is {MOST_OUTPUTS:,}")
    return count


@cache
def standard_op_defs() -> dict[str, Any]:
    """TensorFlow's own ops, from the table that `make generate` writes."""
    with open(os.path.join(os.path.dirname(__file__), "op_defs.binpb"), "rb") as table:
        return {op.name: op for op in op_def_pb2.OpList.FromString(table.read()).op}


@cache
def standard_definition(op_type: str) -> OpDefinition:
    return OpDefinition(standard_op_defs()[op_type])
