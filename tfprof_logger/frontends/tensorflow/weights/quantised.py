"""Follows an integer tensor to where it becomes a model's weights, to learn how many of those it holds."""

from __future__ import annotations

import math
from fractions import Fraction
from functools import cached_property

from tfprof_logger.interpreter.nodes import Node
from tfprof_logger.ir import dtypes
from tfprof_logger.ir.reach import producers, readers_of
from tfprof_logger.ir.tensors import Tensor
from .variable_roles import is_contraction

_SPLITS_BITS = frozenset(["RightShift", "LeftShift", "BitwiseAnd", "FloorDiv", "FloorMod", "Bitcast"])
_JOINS = frozenset(["Pack", "ConcatV2"])
_TRIMS = frozenset(["Slice", "StridedSlice"])
_REARRANGES = _JOINS | _TRIMS | {"Cast", "Reshape", "Transpose", "ExpandDims", "Squeeze"}
_LOOKS_UP = frozenset(["Gather", "GatherV2", "GatherNd", "ResourceGather", "ResourceGatherNd"])
_MAKES_REAL = _LOOKS_UP | {"Cast", "Dequantize"}  # A weight may be an index into a palette of real ones.
_MOST_STEPS = 24  # Twice what Keras takes to unpack.


class IntegerWeights:
    def __init__(self, nodes: list[Node]) -> None:
        self._nodes = nodes

    @cached_property
    def _readers(self) -> dict[Node, list[Node]]:
        return readers_of(self._nodes)

    @cached_property
    def _order(self) -> dict[Node, int]:
        return {node: place for place, node in enumerate(self._nodes)}

    def held_in(self, stored: Node) -> Fraction:
        """How many weights each element holds: 2 for int4 in int8, and 0 if it holds none.

        Wide integers that are not packed are weights only in a product of integers. Elsewhere they are indices.
        """
        steps, front = set[Node](), {stored}
        for _ in range(_MOST_STEPS):
            steps |= front
            front = {reader for node in front for reader in self._readers[node] if _carries(node, reader)} - steps
        users = {user for step in steps for user in self._readers[step]}
        is_multiplied = any(map(is_contraction, users))
        if not is_multiplied and not any(user.type in _MAKES_REAL and _is_real(user) for user in users):
            return Fraction(0)
        ratios, split, latest = {stored: Fraction(1)}, set[Node](), Fraction(1)
        for node in sorted(steps - {stored}, key=self._order.__getitem__):
            source = next((each for each in producers(node) if each in ratios), stored)
            if node.type in _SPLITS_BITS or source in split:
                split.add(node)
            ratios[node] = ratios[source] * (_growth(node, source, steps) if node in split else 1)
            latest = ratios[node] if ratios[node] > 1 else latest
        is_wide = bool(stored.outputs) and stored.outputs[0].dtype in dtypes.INTEGER - dtypes.NARROW
        return (
            Fraction(0)
            if is_wide and latest == 1 and not any(is_contraction(u) and not _is_real(u) for u in users)
            else latest
        )


def _is_real(node: Node) -> bool:
    return bool(node.outputs) and node.outputs[0].dtype in dtypes.REAL


def _carries(node: Node, reader: Node) -> bool:
    """Whether a reader yields the same weights in another form."""
    if len(reader.outputs) != 1 and reader.type not in ("Switch", "Merge"):
        return False
    if reader.type in _LOOKS_UP:
        return reader.sources[0][0] is node
    if is_contraction(reader) or reader.type in ("Shape", "Size") or not reader.outputs:
        return False
    return reader.type in _REARRANGES or not (_is_real(node) or _is_real(reader))


def _growth(node: Node, source: Node, steps: set[Node]) -> Fraction:
    """By how much an op multiplies the number of weights, once their bits have been split."""
    before, after = _known_size(source.outputs[0]), _known_size(node.outputs[0])
    if not before:
        return Fraction(1)
    if node.type in _JOINS:
        parts = node.sources[: -1 if node.type == "ConcatV2" else None]
        changes = all(part in steps for part, _ in parts)
    else:  # A cut of under half drops the padding of an odd size. A larger one picks a part of the weights.
        changes = before < 2 * after if node.type in _TRIMS else node.type in _SPLITS_BITS
    return Fraction(after, before) if changes else Fraction(1)


def _known_size(tensor: Tensor) -> int:
    """The product of the known dimensions, since looked-up rows may have an open length."""
    return math.prod(dim for dim in tensor.dims if isinstance(dim, int)) if isinstance(tensor.dims, tuple) else 0
