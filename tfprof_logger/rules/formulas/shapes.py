"""Arithmetic on shapes and dimensions, any of which may be unknown."""

from itertools import zip_longest

from tfprof_logger.ir.dimensions import Dim, Unknown
from tfprof_logger.ir.tensors import Mismatch, Shape, Tensor, Value, product


def of_rank(tensor: Tensor, rank: int) -> Shape:
    """The dimensions of a tensor that must have this rank. Raises Mismatch if it has another."""
    dims = tensor.dims
    if isinstance(dims, Unknown):
        return tuple(dims.other() for _ in range(rank))
    if len(dims) != rank:
        raise Mismatch(f"a tensor of shape {list(dims)} is not of rank {rank}")
    return dims


def vector(dtype: int, numbers: Value) -> Tensor:
    return Tensor(dtype, (len(numbers),), numbers)


def smaller(a: Dim, b: Dim) -> Dim:
    if a is b:
        return a
    return a.other() if isinstance(a, Unknown) else b.other() if isinstance(b, Unknown) else min(a, b)


def axis_index(axis: int, rank: int) -> int:
    """The axis counted from the front. Raises Mismatch if there is no such axis."""
    if not -rank <= axis < rank:
        raise Mismatch(f"a tensor of rank {rank} has no axis {axis}")
    return axis % rank


def with_dim(shape: Shape, axis: int, *dims: Dim) -> Shape:
    """The shape with that axis replaced by any number of others."""
    return (*shape[:axis], *dims, *shape[axis + 1 :])


def reduced(shape: Shape, axes: set[int], keep_dims: bool) -> Shape:
    return tuple(1 if axis in axes else dim for axis, dim in enumerate(shape) if keep_dims or axis not in axes)


def padded(shape: Shape, margins: Shape) -> Shape:
    """The shape with `margins` added: one before and one after for each axis in turn."""
    return tuple(before + dim + after for dim, before, after in zip(shape, margins[::2], margins[1::2], strict=True))


def checked(shape: Shape) -> Shape:
    """The shape itself. Raises Mismatch if a dimension is negative."""
    if any(isinstance(dim, int) and dim < 0 for dim in shape):
        raise Mismatch(f"the shape {list(shape)} has a negative dimension")
    return shape


def ceil_div(a: Dim, b: int) -> Dim:
    return (a + (b - 1)) // b


def broadcast(a: Shape, b: Shape) -> Shape:
    if a == b or not b:
        return a
    if not a:
        return b
    dims: list[Dim] = []
    for x, y in zip_longest(reversed(a), reversed(b), fillvalue=1):
        if x == y or y == 1:
            dims.append(x)
        elif x == 1:
            dims.append(y)
        elif isinstance(x, Unknown):
            dims.append(x.other() if isinstance(y, Unknown) else y)
        elif isinstance(y, Unknown):
            dims.append(x)
        else:
            raise Mismatch(f"the shapes {list(a)} and {list(b)} cannot be broadcast")
    return tuple(reversed(dims))


def completed(shape: Shape, axis: int, source: Shape) -> Shape:
    """The shape, with the dimension at `axis` that gives it the size of `source`. An unknown in both cancels."""
    dims, others = list(source), list(with_dim(shape, axis))
    for dim in others.copy():
        if isinstance(dim, Unknown) and dim in dims:
            dims.remove(dim)
            others.remove(dim)
    if product(others) == 0:  # Any dimension would do, so set the zeros aside, as TensorFlow does.
        dims, others = [dim for dim in dims if dim != 0], [dim for dim in others if dim != 0]
    return with_dim(shape, axis, product(dims) // product(others))


def not_negative(dim: Dim) -> Dim:
    return dim if isinstance(dim, Unknown) else max(dim, 0)
