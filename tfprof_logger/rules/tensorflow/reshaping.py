"""Ops that reshape, reorder, repeat, pad or join tensors. They only move data, so they are free."""

import itertools
import operator
from functools import reduce

from tfprof_logger.ir.dimensions import Number, Unknown
from tfprof_logger.ir.graph import FREE, Op
from tfprof_logger.ir.tensors import Mismatch, Tensor, fits, is_settled, known, same_dims
from tfprof_logger.rules.costs import arithmetic
from tfprof_logger.rules.formulas.movement import concatenated, reshaped
from tfprof_logger.rules.formulas.shapes import axis_index, broadcast, checked, completed, of_rank, padded, with_dim
from tfprof_logger.rules.formulas.values import by_position, gathered, holding, offsets, picked, positions, spread
from tfprof_logger.rules.outputs import as_declared, like_input, sizes_in
from .registry import define, rule

define("ReverseSequence Reverse DataFormatDimMap DataFormatVecPermute", like_input, FREE)
define("ParallelConcat", as_declared("shape"), FREE)


@rule("Reshape", FREE, "rearranges", "aliases")
def reshape(op: Op) -> Tensor:
    tensor, shape = op.inputs[0], op.numbers(1)
    open_axes = [axis for axis, dim in enumerate(shape) if dim == -1]
    if not open_axes and isinstance(tensor.size, int) and tensor.size:
        open_axes = [axis for axis, dim in enumerate(shape) if isinstance(dim, Unknown)]
    if len(open_axes) == 1:
        shape = completed(shape, open_axes[0], tensor.dims if isinstance(tensor.dims, tuple) else (tensor.size,))
    return reshaped(tensor, checked(shape))


@rule("ExpandDims", FREE, "rearranges", "aliases")
def expand_dims(op: Op) -> Tensor:
    shape = op.inputs[0].shape
    axis = axis_index(op.ints(1)[0], len(shape) + 1)
    return reshaped(op.inputs[0], (*shape[:axis], 1, *shape[axis:]))


@rule("Squeeze", FREE, "rearranges", "aliases")
def squeeze(op: Op) -> Tensor:
    shape = op.inputs[0].shape
    axes = {axis_index(axis, len(shape)) for axis in op.attr("squeeze_dims")}
    kept = (dim for axis, dim in enumerate(shape) if (axis not in axes if axes else known(dim) != 1))
    return reshaped(op.inputs[0], tuple(kept))


@rule("{,_Mkl}{,Conjugate}Transpose", FREE, "rearranges")
def transpose(op: Op) -> Tensor:
    tensor = op.inputs[0]
    source = of_rank(tensor, len(op.numbers(1)))
    if not is_settled(op.inputs[1]):
        return Tensor(tensor.dtype, tuple(op.unknown() for _ in source))
    order = [axis_index(axis, len(source)) for axis in op.ints(1)]
    if sorted(order) != list(range(len(source))):
        raise Mismatch(f"{order} is not an order of the axes of {list(source)}")
    shape = tuple(source[axis] for axis in order)
    if not tensor.value:
        return Tensor(tensor.dtype, shape, tensor.value)
    steps = offsets(tensor.shape)
    return Tensor(tensor.dtype, shape, gathered(tensor, [steps[axis] for axis in order]))


@rule("InvertPermutation", FREE)
def invert_permutation(op: Op) -> Tensor:
    order = op.inputs[0]
    if order.value is None or not is_settled(order):
        return like_input(op)
    return Tensor(order.dtype, order.dims, tuple(map(order.value.index, range(len(order.value)))))


@rule("ReverseV2", FREE)
def reverse(op: Op) -> Tensor:
    tensor = op.inputs[0]
    if tensor.value is None or not is_settled(op.inputs[1]):
        return like_input(op)
    axes = {axis_index(axis, len(tensor.shape)) for axis in op.ints(1)}
    picks = [range(dim)[:: -1 if axis in axes else 1] for axis, dim in enumerate(tensor.shape)]
    return picked(tensor, tensor.shape, lambda: picks)


@rule("Roll", FREE)
def roll(op: Op) -> Tensor:
    tensor = op.inputs[0]
    if not tensor.value or not all(map(is_settled, op.inputs[1:])):
        return like_input(op)
    shifts = [0] * len(tensor.shape)
    for shift, axis in zip(op.ints(1), op.ints(2), strict=True):
        shifts[axis] += shift
    picks = [[(at - shift) % known(dim) for at in range(dim)] for dim, shift in zip(tensor.shape, shifts, strict=True)]
    return picked(tensor, tensor.shape, lambda: picks)


@rule("Tile", FREE)
def tile(op: Op) -> Tensor:
    tensor = op.inputs[0]
    pairs = list(zip(of_rank(tensor, len(op.numbers(1))), op.numbers(1), strict=True))
    shape = checked(tuple(dim * times for dim, times in pairs))
    return picked(tensor, shape, lambda: [list(range(dim)) * known(times) for dim, times in pairs])


@rule("BroadcastTo", FREE)
def broadcast_to(op: Op) -> Tensor:
    tensor, shape = op.inputs[0], sizes_in(op, 1)
    if tensor.value is None:
        return Tensor(tensor.dtype, shape)
    broadcast(tensor.shape, shape)
    return holding(tensor.dtype, shape, lambda: spread(tensor, shape))


@rule("Pad PadV2 MirrorPad", FREE)
def pad(op: Op) -> Tensor:
    tensor, margins = op.inputs[0], sizes_in(op, 1)
    shape = padded(of_rank(tensor, len(margins) // 2), margins)
    if op.type == "MirrorPad":
        return Tensor(tensor.dtype, shape)

    def numbers() -> list[Number]:
        inner, filler = by_position(tensor), op.numbers(2)[0] if op.type == "PadV2" else 0
        return [inner.get(tuple(map(operator.sub, at, margins[::2])), filler) for at in positions(shape)]

    return holding(tensor.dtype, shape, numbers, tensor)


@rule("MirrorPadGrad", arithmetic("1 per padding element", lambda op: op.inputs[0].size - op.outputs[0].size))
def mirror_pad_gradient(op: Op) -> list[Tensor]:
    return op.typed(checked(padded(op.inputs[0].shape, tuple(-margin for margin in op.numbers(1)))))


define("ConcatV2", lambda op: concatenated(op.inputs[:-1], op.ints(-1)[0], op.unknown), FREE)
define("Concat", lambda op: concatenated(op.inputs[1:], op.ints(0)[0], op.unknown), FREE)


@rule("Pack", FREE, "stacks")
def pack(op: Op) -> Tensor:
    shape = Tensor(op.inputs[0].dtype, reduce(same_dims, (part.dims for part in op.inputs))).shape
    axis = axis_index(op.attr("axis"), len(shape) + 1)
    slab = (*shape[:axis], 1, *shape[axis:])
    return concatenated([Tensor(part.dtype, slab, part.value) for part in op.inputs], axis, op.unknown)


@rule("ConcatOffset", FREE)
def concat_offset(op: Op) -> list[Tensor]:
    shapes = [op.numbers(index) for index in range(1, len(op.inputs))]
    rank = len(shapes[0])
    axis = axis_index(op.ints(0)[0], rank)
    starts = itertools.accumulate((shape[axis] for shape in shapes[:-1]), initial=0)
    return [Tensor(op.inputs[1].dtype, (rank,), with_dim((0,) * rank, axis, start)) for start in starts]


@rule("DynamicStitch ParallelDynamicStitch", FREE)
def dynamic_stitch(op: Op) -> Tensor:
    half = len(op.inputs) // 2
    data = op.inputs[half:]
    row = data[0].shape[len(op.inputs[0].shape) :]
    if not all(map(is_settled, op.inputs[:half])):
        return Tensor(data[0].dtype, (op.unknown(), *row))
    places = [place for index in range(half) for place in op.ints(index)]
    length = max(places, default=-1) + 1
    if row or not fits(data[0].dtype, length):
        return Tensor(data[0].dtype, (length, *row))
    numbers = (number for index in range(half, 2 * half) for number in op.numbers(index))
    placed = dict(zip(places, numbers, strict=True))
    return Tensor(data[0].dtype, (length,), tuple(placed.get(place, op.unknown()) for place in range(length)))
