"""The registry of rules, and the kinds of cost that a rule can have."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeVar

from tfprof_logger.ir import dtypes
from tfprof_logger.ir.dimensions import Dim
from tfprof_logger.ir.graph import Op
from tfprof_logger.ir.tensors import Tensor

ShapeFunction = Callable[[Op], Tensor | list[Tensor]]
Formula = Callable[[Op], Dim]
_Shapes = TypeVar("_Shapes", bound=ShapeFunction)


class Cost(NamedTuple):
    """An op's FLOPs are `2 * macs + flops`. Both formulas may read `op.outputs`."""

    description: str  # For the op reference and, for a gap, the message.
    flops: Formula | None = None
    macs: Formula | None = None
    gap: bool = False
    hides_macs: bool = False  # For a gap: whether the work that it hides may hold a contraction.
    hides_weights: bool = False  # For a gap: whether the op may hold weights of its own.


class Rule(NamedTuple):
    shapes: ShapeFunction | None  # None leaves them to recorded shapes, then to TensorFlow.
    cost: Cost


RULES: dict[str, Rule] = {}

FREE = Cost("free")


def _expanded(words: str) -> Iterator[str]:
    for word in words.split():
        if "{" in word:
            parts = word.replace("}", "{").split("{")
            yield from map("".join, itertools.product(*(part.split(",") for part in parts)))
        else:
            yield word


def define(op_types: str, shapes: ShapeFunction | None, cost: Cost) -> None:
    """Registers one rule for each op type. Spaces separate them, and `Pad{,V2}` is short for `Pad PadV2`."""
    entry = Rule(shapes, cost)
    for op_type in _expanded(op_types):
        if op_type in RULES:
            raise KeyError(f"{op_type} has a rule already")
        RULES[op_type] = entry


def rule(op_types: str, cost: Cost) -> Callable[[_Shapes], _Shapes]:
    """`define` as a decorator on the shape function."""

    def register(shapes: _Shapes) -> _Shapes:
        define(op_types, shapes, cost)
        return shapes

    return register


def arithmetic(description: str, count: Formula, real: int = 1, complex_: int = 2, typed_by: int = 0) -> Cost:
    """`count` steps of `real` or `complex_` FLOPs each, as input `typed_by` is. Integer steps are free."""

    def flops(op: Op) -> Dim:
        dtype = op.inputs[typed_by].dtype
        if dtype not in dtypes.ARITHMETIC:
            return 0
        return count(op) * (complex_ if dtype in dtypes.COMPLEX else real)

    return Cost(description, flops)


def per_element(real: int, complex_: int | None = None) -> Cost:
    """A fixed cost for each element of the first output. A complex element costs double by default."""
    description = f"{real} per output element" + (f" ({complex_} if complex)" if complex_ else "")
    return arithmetic(description, lambda op: op.outputs[0].size, real, complex_ or 2 * real)


def per_input_element(real: int, index: int = 0, of: str = "input") -> Cost:
    """A fixed cost for each element of one input, which `of` names for the op reference."""
    return arithmetic(f"{real} per {of} element", lambda op: op.inputs[index].size, real, 2 * real, index)


def contraction(description: str, macs: Formula, flops: Formula | None = None) -> Cost:
    """Multiply-accumulates, of any type, and other `flops` beside them. A complex one is four real ones."""
    return Cost(description, flops, lambda op: macs(op) * (4 if op.outputs[0].dtype in dtypes.COMPLEX else 1))


def gap(reason: str, hides_macs: bool = True, hides_weights: bool = False) -> Cost:
    """Work that cannot be counted. `reason` follows the op's name, as in "it runs Python code"."""
    return Cost(reason, gap=True, hides_macs=hides_macs, hides_weights=hides_weights)
