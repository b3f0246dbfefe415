"""Arithmetic on the values of small tensors, as TensorFlow's kernels would do it."""

from __future__ import annotations

import itertools
import math
import struct
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from tfprof_logger.ir import dtypes
from tfprof_logger.ir.dimensions import Undecided, Unknown
from tfprof_logger.ir.tensors import Shape, Tensor, Value, fits, known, product

# struct's code for each type whose values are carried
PACKING = {
    dtypes.FLOAT16: "e",
    dtypes.FLOAT32: "f",
    dtypes.FLOAT64: "d",
    dtypes.INT8: "b",
    dtypes.INT16: "h",
    dtypes.INT32: "i",
    dtypes.INT64: "q",
    dtypes.UINT8: "B",
    dtypes.UINT16: "H",
    dtypes.UINT32: "I",
    dtypes.UINT64: "Q",
    dtypes.BOOL: "?",
}


def stored(number: Any, dtype: int) -> Any:
    """The number as that type holds it: `int(10 * float32(0.7))` is 7, but 6 in Python's doubles."""
    if isinstance(number, Unknown):
        return number
    if dtype == dtypes.BOOL:
        return bool(number)
    code = "<" + PACKING[dtype]
    if dtype in dtypes.REAL:
        return struct.unpack(code, struct.pack(code, number))[0]
    span = 256 ** struct.calcsize(code)
    lowest = 0 if dtype in dtypes.UNSIGNED else -span // 2
    return (int(number) - lowest) % span + lowest


def holding(dtype: int, shape: Shape, numbers: Callable[[], Iterable[Any]], *sources: Tensor) -> Tensor:
    """A tensor with the value that `numbers` computes, if it is small and all `sources` have values."""
    if all(source.value is not None for source in sources) and dtype in PACKING and fits(dtype, product(shape)):
        try:
            value = () if 0 in shape else tuple(stored(number, dtype) for number in numbers())
            return Tensor(dtype, shape, value if len(value) == product(shape) else None)
        except (ArithmeticError, KeyError, ValueError, Undecided):
            pass  # Division by zero, overflow, a domain error or a bad index: the shape still holds.
    return Tensor(dtype, shape)


def on_known(function: Callable[..., Any]) -> Callable[..., Any]:
    """Makes a function of plain numbers give an unknown for an unknown."""

    def lifted(*numbers: Any) -> Any:
        for number in numbers:
            if isinstance(number, Unknown):
                return number.other()
        return function(*numbers)

    return lifted


def positions(shape: Shape) -> Iterator[tuple[int, ...]]:
    """Every index of a tensor, in row-major order."""
    return iter(()) if 0 in shape else itertools.product(*map(range, shape))


def by_position(tensor: Tensor) -> dict[tuple[int, ...], Any]:
    return dict(zip(positions(tensor.shape), tensor.value or (), strict=True))


def index_rows(indices: Tensor) -> list[tuple[int, ...]]:
    """The index tuples that lie along a tensor's last axis. Raises Undecided unless all are known."""
    numbers, depth = tuple(map(known, indices.value or ())), known(indices.shape[-1])
    return [numbers[row * depth : (row + 1) * depth] for row in range(product(indices.shape[:-1]))]


def offsets(shape: Shape, picks: Sequence[Sequence[int]] | None = None) -> list[list[int]]:
    """For each axis, the row-major offsets of the picked indices, or of all."""
    sizes = [known(dim) for dim in shape]
    strides = [math.prod(sizes[axis + 1 :]) for axis in range(len(sizes))]
    indices = picks if picks is not None else [range(size) for size in sizes]
    return [[index * stride for index in picked] for picked, stride in zip(indices, strides, strict=True)]


def gathered(tensor: Tensor, axis_offsets: Sequence[Sequence[int]]) -> Value:
    """The elements at every combination of one offset from each axis."""
    value = tensor.value or ()
    return tuple(value[sum(position)] for position in itertools.product(*axis_offsets))


def picked(tensor: Tensor, shape: Shape, picks: Callable[[], Sequence[Sequence[int]]]) -> Tensor:
    """A tensor of this shape, made of the indices that `picks` gives for each axis of `tensor`."""
    size = product(shape)
    if tensor.value is None or not fits(tensor.dtype, size):
        return Tensor(tensor.dtype, shape)
    return Tensor(tensor.dtype, shape, gathered(tensor, offsets(tensor.shape, picks())) if size else ())


def spread(tensor: Tensor, shape: Shape) -> Value:
    """The tensor's value, broadcast to a shape."""
    value = tensor.value or ()
    if len(value) == 1 or 0 in shape:
        return value[:1] * known(product(shape))
    if tensor.dims == shape:
        return value
    own = (1,) * (len(shape) - len(tensor.shape)) + tensor.shape
    picks = [[index % known(dim) for index in range(size)] for dim, size in zip(own, shape, strict=True)]
    return gathered(tensor, offsets(own, picks))
