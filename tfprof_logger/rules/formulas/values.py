"""Arithmetic on the values of small tensors, as a kernel would do it. Any element may be unknown."""

import itertools
import math
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence

from tfprof_logger.ir import dtypes
from tfprof_logger.ir.dimensions import Number, Origin, Undecided, Unknown, equal, less, negate
from tfprof_logger.ir.tensors import Shape, Tensor, Value, fits, known, product, stored


def holding(dtype: int, shape: Shape, numbers: Callable[[], Iterable[Number]], *sources: Tensor) -> Tensor:
    """A tensor with the value that `numbers` computes, if it is small and all `sources` have values."""
    if all(source.value is not None for source in sources) and dtype in dtypes.PACKING and fits(dtype, product(shape)):
        try:
            value = () if 0 in shape else tuple(stored(number, dtype) for number in numbers())
            return Tensor(dtype, shape, value if len(value) == product(shape) else None)
        except (ArithmeticError, KeyError, ValueError, Undecided):
            pass  # Division by zero, overflow, a domain error or a bad index: the shape still holds.
    return Tensor(dtype, shape)


def on_known(function: Callable[..., Number]) -> Callable[..., Number]:
    """Wraps a function of plain numbers so that it gives an unknown if any argument is one."""

    def lifted(*numbers: Number) -> Number:
        for number in numbers:
            if isinstance(number, Unknown):
                return number.other()
        return function(*numbers)

    return lifted


def positions(shape: Shape) -> Iterator[tuple[int, ...]]:
    """Every index of a tensor, in row-major order."""
    return iter(()) if 0 in shape else itertools.product(*map(range, shape))


def by_position(tensor: Tensor) -> dict[tuple[int, ...], Number]:
    return dict(zip(positions(tensor.shape), tensor.value or (), strict=True))


def indexed_positions(indices: Tensor, shape: Shape) -> list[tuple[int, ...]]:
    """The positions in `shape` that begin with each row of `indices` in turn. Raises Undecided unless all are known."""
    numbers, depth = tuple(map(known, indices.value or ())), known(indices.shape[-1])
    rows = (numbers[row * depth : (row + 1) * depth] for row in range(product(indices.shape[:-1])))
    return [row + rest for row in rows for rest in positions(shape[depth:])]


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


def groups(tensor: Tensor, axes: Collection[int]) -> Iterator[Value]:
    """For each element of a reduction over `axes`, the elements that go into it."""
    if not tensor.value:
        yield from (() for _ in positions(tuple(dim for axis, dim in enumerate(tensor.shape) if axis not in axes)))
        return
    steps = offsets(tensor.shape)
    inner = [steps[axis] for axis in axes]
    for start in itertools.product(*(each for axis, each in enumerate(steps) if axis not in axes)):
        yield gathered(tensor, [[sum(start)], *inner])


def quotient(a: float, b: float) -> float:
    """`a / b`, rounded towards zero for integers."""
    return a / b if isinstance(a, float) else abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def equals(a: Number, b: Number) -> bool | Unknown:
    """`a == b`. Unlike `equal`, it does not subtract known numbers, which may be infinite."""
    return equal(a, b) if isinstance(a, Unknown) or isinstance(b, Unknown) else a == b


def at_most(a: Number, b: Number) -> bool | Unknown:
    return negate(less(b, a)) if isinstance(a, Unknown) or isinstance(b, Unknown) else a <= b


class _AtLeast(Unknown):
    """The larger of an unknown and `bound`. It lets `min(n, max(n, data))`, a bincount's length, come out as n."""

    __slots__ = ("bound",)

    def __init__(self, origin: Origin, bound: int) -> None:
        self.origin, self.bound = origin, bound


def maximum(a: Number, b: Number) -> Number:
    first_is_less = less(a, b)
    if not isinstance(first_is_less, Unknown):
        return b if first_is_less else a
    bound = a if isinstance(a, int) else b
    return _AtLeast(first_is_less.origin, bound) if isinstance(bound, int) else first_is_less.other()


def minimum(a: Number, b: Number) -> Number:
    for open_, limit in (a, b), (b, a):
        if isinstance(open_, _AtLeast) and isinstance(limit, int) and limit <= open_.bound:
            return limit
    first_is_less = less(a, b)
    return first_is_less.other() if isinstance(first_is_less, Unknown) else a if first_is_less else b
