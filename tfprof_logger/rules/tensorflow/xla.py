"""XLA's own products and convolutions, which models converted from JAX hold."""

from __future__ import annotations

from typing import Any

from tfprof_logger.ir.dimensions import Dim, Unknown
from tfprof_logger.ir.graph import FREE, Op
from tfprof_logger.ir.tensors import Mismatch, Shape, Tensor, product, same_dim
from tfprof_logger.rules.costs import contraction
from .registry import define, rule
from .shapes import ceil_div, like_input, shape_from


def _axes(op: Op, message: str) -> Any:
    from google.protobuf.message import DecodeError

    from tfprof_logger.schemas import xla_dimensions_pb2

    stored = op.attr("dimension_numbers")
    try:
        return getattr(xla_dimensions_pb2, message).FromString(stored.encode() if isinstance(stored, str) else stored)
    except DecodeError:
        raise Mismatch("its dimension numbers cannot be read") from None


def _paired(op: Op, left_axes: list[int], right_axes: list[int]) -> Shape:
    left, right = op.inputs[0].shape, op.inputs[1].shape
    return tuple(same_dim(left[a], right[b]) for a, b in zip(left_axes, right_axes, strict=True))


def _dot_macs(op: Op) -> Dim:
    axes = _axes(op, "DotAxes")
    return op.outputs[0].size * product(_paired(op, axes.lhs_contracting, axes.rhs_contracting))


@rule("XlaDot{,V2}", contraction("output elements x contracted dimensions", _dot_macs))
def dot(op: Op) -> list[Tensor]:
    axes = _axes(op, "DotAxes")
    taken = [*axes.lhs_batch, *axes.lhs_contracting], [*axes.rhs_batch, *axes.rhs_contracting]
    free = (dim for side in (0, 1) for axis, dim in enumerate(op.inputs[side].shape) if axis not in taken[side])
    return op.typed((*_paired(op, axes.lhs_batch, axes.rhs_batch), *free))


def _convolution_macs(op: Op) -> Dim:
    """A dilated input makes a transposed convolution, which uses each weight once for each position of its input."""
    axes, image, output = _axes(op, "ConvolutionAxes"), op.inputs[0].shape, op.outputs[0].shape
    sides = zip(axes.input_spatial, axes.output_spatial, op.ints(4), strict=True)
    places = product(image[source] if dilation > 1 else output[target] for source, target, dilation in sides)
    return product((output[axes.output_batch], places, op.inputs[1].size))


@rule(
    "XlaConv{,V2}", contraction("batch x output positions (input positions if transposed) x weights", _convolution_macs)
)
def convolution(op: Op) -> list[Tensor]:
    axes, image, kernel = _axes(op, "ConvolutionAxes"), op.inputs[0].shape, op.inputs[1].shape
    strides, margins, image_dilations, kernel_dilations = map(op.ints, range(2, 6))
    dims = {
        axes.output_batch: image[axes.input_batch] // op.attr("batch_group_count", 1),
        axes.output_feature: kernel[axes.kernel_output_feature],
    }
    for at, target in enumerate(axes.output_spatial):
        size = (image[axes.input_spatial[at]] - 1) * image_dilations[at] + 1 + sum(margins[2 * at : 2 * at + 2])
        count = ceil_div(size - (kernel[axes.kernel_spatial[at]] - 1) * kernel_dilations[at], strides[at])
        dims[target] = count if isinstance(count, Unknown) else max(count, 0)
    return op.typed(tuple(dims[axis] for axis in range(len(dims))))


define("XlaDynamicSlice", shape_from(2), FREE)
define("XlaDynamicUpdateSlice XlaReducePrecision", like_input, FREE)
define("Xla{Gather,Pad,BroadcastHelper,ReplicaId,RngBitGenerator}", None, FREE)
