"""Follows an integer tensor to where it becomes a model's weights, to learn how many of those it holds."""

import math
from fractions import Fraction
from functools import cached_property

from tfprof_logger.ir import dtypes
from tfprof_logger.ir.graph import Op
from tfprof_logger.ir.reach import producers, readers_of
from tfprof_logger.ir.tensors import Tensor
from .variable_roles import is_contraction

_SPLITS_BITS = frozenset(["RightShift", "LeftShift", "BitwiseAnd", "FloorDiv", "FloorMod", "Bitcast"])
_JOINS = frozenset(["Pack", "ConcatV2"])
_TRIMS = frozenset(["Slice", "StridedSlice"])
_MOST_STEPS = 24  # Twice what Keras takes to unpack.


class IntegerWeights:
    def __init__(self, ops: list[Op]) -> None:
        self._ops = ops

    @cached_property
    def _readers(self) -> dict[Op, list[Op]]:
        return readers_of(self._ops)

    @cached_property
    def _order(self) -> dict[Op, int]:
        return {op: place for place, op in enumerate(self._ops)}

    def held_in(self, stored: Op) -> Fraction:
        """How many weights each element holds: 2 for int4 in int8, and 0 if it holds none.

        Wide integers that are not packed are weights only in a product of integers. Elsewhere they are indices.
        """
        steps, front = set[Op](), {stored}
        for _ in range(_MOST_STEPS):
            steps |= front
            front = {reader for op in front for reader in self._readers[op] if _carries(op, reader)} - steps
        users = {user for step in steps for user in self._readers[step]}
        is_multiplied = any(map(is_contraction, users))
        if not is_multiplied and not any(map(_makes_real, users)):
            return Fraction(0)
        ratios, split, latest = {stored: Fraction(1)}, set[Op](), Fraction(1)
        for op in sorted(steps - {stored}, key=self._order.__getitem__):
            source = next((each for each in producers(op) if each in ratios), stored)
            if op.type in _SPLITS_BITS or source in split:
                split.add(op)
            ratios[op] = ratios[source] * (_growth(op, source, steps) if op in split else 1)
            latest = ratios[op] if ratios[op] > 1 else latest
        is_wide = bool(stored.outputs) and stored.outputs[0].dtype in dtypes.INTEGER - dtypes.NARROW
        return (
            Fraction(0)
            if is_wide and latest == 1 and not any(is_contraction(u) and not _is_real(u) for u in users)
            else latest
        )


def _is_real(op: Op) -> bool:
    return bool(op.outputs) and op.outputs[0].dtype in dtypes.REAL


def _makes_real(op: Op) -> bool:
    """Whether an op turns integers into real weights, if only by looking them up in a palette."""
    return _is_real(op) and (op.type == "Dequantize" or not op.traits.isdisjoint(("converts", "looks_up")))


def _carries(op: Op, reader: Op) -> bool:
    """Whether a reader yields the same weights in another form."""
    if len(reader.outputs) != 1 and "switch" not in reader.traits and reader.kind not in ("merge", "carried"):
        return False
    if "looks_up" in reader.traits:
        return reader.sources[0][0] is op
    if is_contraction(reader) or "reads_shape" in reader.traits or not reader.outputs:
        return False
    rearranges = reader.type in _JOINS | _TRIMS or not reader.traits.isdisjoint(("converts", "rearranges"))
    return rearranges or not (_is_real(op) or _is_real(reader))


def _growth(op: Op, source: Op, steps: set[Op]) -> Fraction:
    """By how much an op multiplies the number of weights, once their bits have been split."""
    before, after = _known_size(source.outputs[0]), _known_size(op.outputs[0])
    if not before:
        return Fraction(1)
    if op.type in _JOINS:
        parts = op.sources[: -1 if op.type == "ConcatV2" else None]
        changes = all(part in steps for part, _ in parts)
    else:  # A cut of under half drops the padding of an odd size. A larger one picks a part of the weights.
        changes = before < 2 * after if op.type in _TRIMS else op.type in _SPLITS_BITS
    return Fraction(after, before) if changes else Fraction(1)


def _known_size(tensor: Tensor) -> int:
    """The product of the known dimensions, since looked-up rows may have an open length."""
    return math.prod(dim for dim in tensor.dims if isinstance(dim, int)) if isinstance(tensor.dims, tuple) else 0
