"""An op as a rule sees it."""

from __future__ import annotations

from typing import Any

from tfprof_logger.frontends.tensorflow.op_definitions import OpDefinition, attribute_value
from . import dtypes
from .dimensions import Origin, Unknown
from .tensors import Mismatch, Shape, Tensor, fits, known


class Op:
    """A NodeDef with the facts of its inputs and, once a shape rule has run, of its outputs."""

    __slots__ = ("definition", "inputs", "name", "outputs", "proto", "type")

    name: str
    type: str
    proto: Any
    definition: OpDefinition | None
    inputs: list[Tensor]
    outputs: list[Tensor]

    def attr(self, name: str, default: Any = ...) -> Any:
        """An attribute's value, else the op type's default for it, else `default`."""
        attributes = self.proto.attr
        if name in attributes:  # Indexing an absent key would insert it.
            return attribute_value(attributes[name])
        value = self.definition.defaults.get(name, default) if self.definition else default
        if value is ...:
            raise Mismatch(f"the attribute '{name}' is missing")
        return value

    def unknown(self) -> Unknown:
        """A new number that depends on the data that reaches this op."""
        return Unknown(Origin("data", self.name))

    def numbers(self, index: int) -> Shape:
        """The elements of a small integer input, each of which may be unknown."""
        tensor = self.inputs[index]
        if tensor.value is not None:
            return tensor.value
        size = known(tensor.size)
        return tuple(self.unknown() for _ in range(size if fits(dtypes.INT64, size) else self.unknown()))

    def ints(self, index: int) -> list[int]:
        """The elements of a small integer input. Raises Undecided unless all are known."""
        return [known(number) for number in self.numbers(index)]

    def output_dtypes(self) -> list[int]:
        return self.definition.output_dtypes(self.attr) if self.definition else []

    def typed(self, *shapes: Shape | Unknown) -> list[Tensor]:
        """Outputs of these shapes, with the types that the op's definition gives them."""
        return [Tensor(dtype, shape) for dtype, shape in zip(self.output_dtypes(), shapes, strict=True)]
