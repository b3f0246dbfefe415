"""XLA's own products and convolutions, which models converted from JAX hold."""

from typing import Any

from tfprof_logger.ir.dimensions import Dim
from tfprof_logger.ir.graph import FREE, Op
from tfprof_logger.ir.tensors import Mismatch, Tensor
from tfprof_logger.rules.costs import contraction
from tfprof_logger.rules.formulas.products import AxisPairs, general_product, product_macs
from tfprof_logger.rules.formulas.shapes import not_negative
from tfprof_logger.rules.formulas.windows import convolution_macs, weighted_positions, window_count
from tfprof_logger.rules.outputs import like_input, shape_from
from .registry import define, rule


def _axes(op: Op, message: str) -> Any:
    """The op's dimension numbers, parsed as the message of that name."""
    from google.protobuf.message import DecodeError

    from tfprof_logger.schemas import xla_dimensions_pb2

    stored = op.attr("dimension_numbers")
    try:
        return getattr(xla_dimensions_pb2, message).FromString(stored.encode() if isinstance(stored, str) else stored)
    except DecodeError:
        raise Mismatch("its dimension numbers cannot be read") from None


def _dot_axes(op: Op) -> tuple[AxisPairs, AxisPairs]:
    """The batch axes and the contracted axes."""
    axes = _axes(op, "DotAxes")
    batch = list(zip(axes.lhs_batch, axes.rhs_batch, strict=True))
    return batch, list(zip(axes.lhs_contracting, axes.rhs_contracting, strict=True))


def _dot_macs(op: Op) -> Dim:
    return product_macs(op.outputs[0].size, op.inputs[0].shape, op.inputs[1].shape, _dot_axes(op)[1])


@rule("XlaDot{,V2}", contraction("output elements x contracted dimensions", _dot_macs))
def dot(op: Op) -> list[Tensor]:
    batch, contracted = _dot_axes(op)
    return op.typed(general_product(op.inputs[0].shape, op.inputs[1].shape, batch, contracted))


def _convolution_macs(op: Op) -> Dim:
    axes, image, output = _axes(op, "ConvolutionAxes"), op.inputs[0].shape, op.outputs[0].shape
    sources, targets = [image[axis] for axis in axes.input_spatial], [output[axis] for axis in axes.output_spatial]
    places = output[axes.output_batch] * weighted_positions(sources, targets, op.ints(4))
    return convolution_macs(places, op.inputs[1].shape)


@rule(
    "XlaConv{,V2}", contraction("batch x output positions (input positions if transposed) x weights", _convolution_macs)
)
def general_convolution(op: Op) -> list[Tensor]:
    axes, image, kernel = _axes(op, "ConvolutionAxes"), op.inputs[0].shape, op.inputs[1].shape
    strides, margins, image_dilations, kernel_dilations = map(op.ints, range(2, 6))
    dims = {
        axes.output_batch: image[axes.input_batch] // op.attr("batch_group_count", 1),
        axes.output_feature: kernel[axes.kernel_output_feature],
    }
    for at, target in enumerate(axes.output_spatial):
        size = (image[axes.input_spatial[at]] - 1) * image_dilations[at] + 1
        width, margin = kernel[axes.kernel_spatial[at]], sum(margins[2 * at : 2 * at + 2])
        dims[target] = not_negative(window_count(size, width, strides[at], kernel_dilations[at], margin))
    return op.typed(tuple(dims[axis] for axis in range(len(dims))))


define("XlaDynamicSlice", shape_from(2), FREE)
define("XlaDynamicUpdateSlice XlaReducePrecision", like_input, FREE)
define("Xla{Gather,Pad,BroadcastHelper,ReplicaId,RngBitGenerator}", None, FREE)
