"""Convolutions and their gradients. Padding positions count."""

from __future__ import annotations

from tfprof_logger.ir.dimensions import Dim
from tfprof_logger.ir.graph import Op
from tfprof_logger.ir.tensors import Mismatch, Shape, Tensor, same_dim
from tfprof_logger.rules.costs import contraction
from tfprof_logger.rules.formulas.shapes import of_rank
from tfprof_logger.rules.formulas.windows import convolution_macs
from tfprof_logger.rules.outputs import like, like_input, sizes_in
from .registry import define, rule
from .windows import image_parts, image_shape, spatial, window_positions


def kernel_macs(op: Op, output: Tensor, kernel: Shape) -> Dim:
    """The MACs that yield `output`. An element reads one channel if depthwise, and otherwise its group's."""
    return convolution_macs(output.size, kernel[: -2 if "Depthwise" in op.type else -1])


def convolved(op: Op, image: Tensor, kernel: Tensor) -> Shape:
    """The shape of the result, under the op's layout, strides, dilations and padding."""
    strides = op.attr("strides")
    *window, depth, filters = of_rank(kernel, len(strides))
    if op.attr("filter_format", "HWIO") != "HWIO":
        raise Mismatch(f"the filter layout {op.attr('filter_format')} is not supported")
    batch, sizes, channels = image_parts(op, image, len(window))
    if "Depthwise" in op.type:
        filters *= same_dim(channels, depth)
    elif isinstance(channels, int) and isinstance(depth, int) and channels % depth:
        raise Mismatch(f"the image has {channels} channels but the filter takes {depth}")
    strides, dilations = spatial(op, strides), spatial(op, op.attr("dilations", ()))
    return image_shape(op, batch, window_positions(op, sizes, window, strides, dilations), filters)


FORWARD = contraction(
    "output elements x window x input channels per group", lambda op: kernel_macs(op, op.outputs[0], op.inputs[1].shape)
)


@rule("Conv {,_MklNative}{Conv2D,Conv3D,DepthwiseConv2dNative}", FORWARD)
def convolution(op: Op) -> Tensor:
    return Tensor(op.inputs[0].dtype, convolved(op, op.inputs[0], op.inputs[1]))


_AS_FORWARD = "the same as the convolution that it is the gradient of"
_INPUT_GRADIENT = contraction(_AS_FORWARD, lambda op: kernel_macs(op, op.inputs[2], op.inputs[1].shape))
FILTER_GRADIENT = contraction(_AS_FORWARD, lambda op: kernel_macs(op, op.inputs[2], op.outputs[0].shape))


@rule("{,_MklNative}{Conv2DBackpropInput,Conv3DBackpropInputV2,DepthwiseConv2dNativeBackpropInput}", _INPUT_GRADIENT)
def input_gradient(op: Op) -> Tensor:
    _, kernel, gradient = op.inputs
    shape = sizes_in(op, 0)
    if len(shape) == 2:  # It may give the height and width alone.
        shape = image_shape(op, image_parts(op, gradient, 2)[0], shape, kernel.shape[2])
    return Tensor(gradient.dtype, shape)


define(
    "{,_MklNative}{Conv2DBackpropFilter,Conv3DBackpropFilterV2,DepthwiseConv2dNativeBackpropFilter}",
    lambda op: Tensor(op.inputs[2].dtype, sizes_in(op, 1)),
    FILTER_GRADIENT,
)
define("Conv2DBackpropInputV2 Conv3DBackpropInput", like_input, _INPUT_GRADIENT)
define("Conv2DBackpropFilterV2 Conv3DBackpropFilter", like(1), FILTER_GRADIENT)
