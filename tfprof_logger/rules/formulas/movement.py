"""The results of moving data: reshaping, joining, slicing, gathering and scattering."""

import itertools
from collections.abc import Callable, Sequence
from functools import reduce
from typing import cast

from tfprof_logger.ir.dimensions import Dim, Number, Unknown
from tfprof_logger.ir.tensors import Mismatch, Shape, Tensor, fits, known, product, same_dim
from .shapes import axis_index, checked, of_rank, with_dim
from .values import by_position, holding, indexed_positions, picked


def reshaped(tensor: Tensor, shape: Shape) -> Tensor:
    """The same elements in another shape. Raises Mismatch if it holds more or fewer."""
    keeps_value = tensor.value is not None and isinstance(product(shape), int)
    result = Tensor(tensor.dtype, shape, tensor.value if keeps_value else None, tensor.contents)
    if isinstance(result.size, int) and isinstance(tensor.size, int) and result.size != tensor.size:
        raise Mismatch(f"a tensor of shape {list(tensor.shape)} cannot be reshaped to {list(shape)}")
    return result


def concatenated(parts: list[Tensor], axis: int, unknown: Callable[[], Unknown]) -> Tensor:
    """The parts joined along an axis. `unknown` makes each element of a part that has no value."""
    rank = len(next((part for part in parts if isinstance(part.dims, tuple)), parts[0]).shape)
    axis = axis_index(axis, rank)
    shapes = [of_rank(part, rank) for part in parts]
    rest = tuple(reduce(same_dim, dims) for dims in zip(*(with_dim(shape, axis) for shape in shapes), strict=True))
    result = Tensor(parts[0].dtype, (*rest[:axis], sum(shape[axis] for shape in shapes), *rest[axis:]))
    if not fits(result.dtype, result.size) or all(part.value is None for part in parts):
        return result
    rows = known(product(rest[:axis])) if result.size else 0
    values = [part.value or tuple(unknown() for _ in range(part.size)) for part in parts if rows]
    runs = (value[row * len(value) // rows : (row + 1) * len(value) // rows] for row in range(rows) for value in values)
    return Tensor(result.dtype, result.dims, tuple(itertools.chain.from_iterable(runs)))


def sliced_dim(dim: Dim, begin: Dim | None, end: Dim | None, stride: Dim) -> tuple[Dim, range | None]:
    """The length of `[begin:end:stride]`, and its indices where they are known."""
    if begin in (None, 0) and stride == 1 and (end is None or end is dim) and isinstance(dim, Unknown):
        return dim, None
    for number in (dim, begin, end, stride):
        if isinstance(number, Unknown):
            return number.other(), None
    indices = range(dim)[begin:end:stride]
    return len(indices), indices


def box(tensor: Tensor, starts: Shape, sizes: Shape, shape: Shape | None = None) -> Tensor:
    """The part of these `sizes` at `starts`. `shape` is the result's, if it drops axes of size 1."""
    shape = checked(sizes if shape is None else shape)
    if any(isinstance(start, Unknown) for start in starts):
        return Tensor(tensor.dtype, shape)
    return picked(tensor, shape, lambda: [range(at, at + size) for at, size in zip(starts, sizes, strict=True)])


def pieces(tensor: Tensor, axis: int, lengths: Sequence[Dim], keep_axis: bool = True) -> list[Tensor]:
    """The tensor cut along an axis into parts of these lengths."""
    start: Dim = 0
    parts = []
    for length in lengths:
        sizes = with_dim(tensor.shape, axis, length)
        starts = with_dim((0,) * len(sizes), axis, start)
        parts.append(box(tensor, starts, sizes, sizes if keep_axis else with_dim(sizes, axis)))
        start += length
    return parts


def gather_from(source: Tensor, indices: Tensor, axis: int, batch_dims: int) -> Tensor:
    """The slices along `axis` that `indices` pick. Their first `batch_dims` axes are the source's own."""
    batch_dims += len(indices.shape) if batch_dims < 0 else 0
    axis = axis_index(axis, len(source.shape))
    shape = with_dim(source.shape, axis, *indices.shape[batch_dims:])
    chosen = indices.value
    if source.value is None or chosen is None or batch_dims:
        return Tensor(source.dtype, shape)
    if not all(isinstance(index, int) and 0 <= index < source.shape[axis] for index in chosen):
        return Tensor(source.dtype, shape)
    return picked(
        source,
        shape,
        lambda: [cast(Sequence[int], chosen) if at == axis else range(dim) for at, dim in enumerate(source.shape)],
    )


def gather_nd_from(source: Tensor, indices: Tensor) -> Tensor:
    """The slices that the rows of `indices` lead to, each row giving an index for the first few axes."""
    rest = source.shape[known(indices.shape[-1]) :]

    def numbers() -> list[Number]:
        elements = by_position(source)
        return [elements[place] for place in indexed_positions(indices, source.shape)]

    return holding(source.dtype, indices.shape[:-1] + rest, numbers, source, indices)


def scattered(base: Tensor, indices: Tensor, updates: Tensor, combine: Callable[[Number, Number], Number]) -> Tensor:
    """`base`, with each update combined into the slice that its row of `indices` leads to."""
    if base.value is None:
        return Tensor(base.dtype, base.dims)

    def numbers() -> list[Number]:
        elements = by_position(base)
        for place, update in zip(indexed_positions(indices, base.shape), updates.value or (), strict=True):
            elements[place] = combine(elements[place], update)
        return list(elements.values())

    return holding(base.dtype, base.shape, numbers, indices, updates)
