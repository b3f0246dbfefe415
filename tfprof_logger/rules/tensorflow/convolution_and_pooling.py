"""Ops that slide a window over an image: convolutions, pools, morphological dilation, patches, and their gradients."""

from collections.abc import Sequence

from tfprof_logger.ir import dtypes
from tfprof_logger.ir.dimensions import Dim, Unknown
from tfprof_logger.ir.graph import FREE, Op
from tfprof_logger.ir.tensors import Mismatch, Shape, Tensor, product, same_dim, stored
from tfprof_logger.rules.costs import arithmetic, contraction, per_input_element
from tfprof_logger.rules.formulas.shapes import ceil_div, checked, of_rank
from tfprof_logger.rules.formulas.windows import convolution_macs, pool_flops, window_count
from tfprof_logger.rules.outputs import like, like_input, shape_from, sizes_in
from .registry import define, mark, rule


def _channels_first(op: Op) -> bool:
    layout: str = op.attr("data_format", "NHWC")
    if layout.endswith("VECT_C"):
        raise Mismatch(f"the layout {layout} is not supported")
    return layout.startswith(("NC", "CHANNELS_FIRST"))


def _spatial(op: Op, per_axis: Sequence[int]) -> Sequence[int]:
    """The entries for the spatial axes, of a list with one for each axis of the image."""
    return per_axis[2:] if _channels_first(op) else per_axis[1:-1]


def _image_parts(op: Op, image: Tensor, rank: int) -> tuple[Shape, Shape, Dim]:
    """The batch dimensions, the `rank` spatial dimensions and the channels."""
    dims = image.dims
    shape = of_rank(image, op.attr("batch_dims", 1) + rank + 1) if isinstance(dims, Unknown) else dims
    if len(shape) < rank + 2:
        raise Mismatch(f"an image of shape {list(shape)} lacks a batch, channels or {rank} spatial dimensions")
    batch, rest = shape[: -rank - 1], shape[-rank - 1 :]
    return (batch, rest[1:], rest[0]) if _channels_first(op) else (batch, rest[:-1], rest[-1])


def _image_shape(op: Op, batch: Shape, sizes: Shape, channels: Dim) -> Shape:
    return (*batch, channels, *sizes) if _channels_first(op) else (*batch, *sizes, channels)


def _window_positions(
    op: Op, sizes: Shape, window: Sequence[Dim], strides: Sequence[int], dilations: Sequence[int] = ()
) -> Shape:
    """How many places the window takes along each spatial axis, under the op's padding."""
    padding = op.attr("padding")
    margins: Sequence[int] = [0] * len(sizes)
    if explicit := op.attr("explicit_paddings") if padding == "EXPLICIT" else op.attr("padding_list", ()):
        margins = _spatial(op, [a + b for a, b in zip(explicit[::2], explicit[1::2], strict=True)])
    positions, dilations = [], dilations or [1] * len(sizes)
    for size, width, stride, dilation, margin in zip(sizes, window, strides, dilations, margins, strict=True):
        count = ceil_div(size, stride) if padding == "SAME" else window_count(size, width, stride, dilation, margin)
        if isinstance(count, int) and count < 0:
            raise Mismatch(f"a window of {list(window)} does not fit in an image of {list(sizes)}")
        positions.append(count)
    return tuple(positions)


def kernel_macs(op: Op, output: Tensor, kernel: Shape) -> Dim:
    """The MACs that yield `output`. An element reads one channel if depthwise, and otherwise its group's."""
    return convolution_macs(output.size, kernel[: -2 if "Depthwise" in op.type else -1])


def convolved(op: Op, image: Tensor, kernel: Tensor) -> Shape:
    """The shape of the result, under the op's layout, strides, dilations and padding."""
    strides = op.attr("strides")
    *window, depth, filters = of_rank(kernel, len(strides))
    if op.attr("filter_format", "HWIO") != "HWIO":
        raise Mismatch(f"the filter layout {op.attr('filter_format')} is not supported")
    batch, sizes, channels = _image_parts(op, image, len(window))
    if "Depthwise" in op.type:
        filters *= same_dim(channels, depth)
    elif isinstance(channels, int) and isinstance(depth, int) and channels % depth:
        raise Mismatch(f"the image has {channels} channels but the filter takes {depth}")
    strides, dilations = _spatial(op, strides), _spatial(op, op.attr("dilations", ()))
    return _image_shape(op, batch, _window_positions(op, sizes, window, strides, dilations), filters)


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
    if len(shape) == 2:  # The input may spell out only the height and width.
        shape = _image_shape(op, _image_parts(op, gradient, 2)[0], shape, kernel.shape[2])
    return Tensor(gradient.dtype, shape)


define(
    "{,_MklNative}{Conv2DBackpropFilter,Conv3DBackpropFilterV2,DepthwiseConv2dNativeBackpropFilter}",
    lambda op: Tensor(op.inputs[2].dtype, sizes_in(op, 1)),
    FILTER_GRADIENT,
)
define("Conv2DBackpropInputV2 Conv3DBackpropInput", like_input, _INPUT_GRADIENT)
define("Conv2DBackpropFilterV2 Conv3DBackpropFilter", like(1), FILTER_GRADIENT)


def _pool_window(op: Op) -> list[int]:
    return op.ints(-2) if op.type.endswith("V2") else op.attr("ksize")


def pooled(op: Op) -> Shape:
    """The shape of a pool's result. Its window may stride over channels too."""
    window, strides = _pool_window(op), op.ints(-1) if op.type.endswith("V2") else op.attr("strides")
    batch, sizes, channels = _image_parts(op, op.inputs[0], len(window) - 2)
    positions = _window_positions(op, sizes, _spatial(op, window), _spatial(op, strides))
    return _image_shape(op, batch, positions, ceil_div(channels, strides[1 if _channels_first(op) else -1]))


POOLING = arithmetic("output elements x window", lambda op: pool_flops(op.outputs[0].size, _pool_window(op)))


@rule("{Avg,Max}Pool{,3D} MaxPoolV2 MaxPoolWithArgmax _MklNativeAvgPool{,3D}", POOLING)
def pool(op: Op) -> list[Tensor]:
    shape = pooled(op)
    return [Tensor(dtype, shape) for dtype in op.output_dtypes()]


define("_MklNativeMaxPool{,3D}", lambda op: op.typed(pooled(op), (op.unknown(),)), POOLING)
define("MaxPoolGradGrad{,V2} MaxPool3DGradGrad", like(1), POOLING)
define("MaxPoolGradWithArgmax", like_input, per_input_element(1, 1, "pooled"))
define("MaxPoolGradGradWithArgmax", like(2), FREE)
define(
    "{,_MklNative}AvgPool{,3D}Grad",
    lambda op: Tensor(op.inputs[1].dtype, sizes_in(op, 0)),
    arithmetic(
        "2 x pooled elements x window", lambda op: 2 * pool_flops(op.inputs[1].size, _pool_window(op)), typed_by=1
    ),
)
define(
    "{,_MklNative}MaxPool{,3D}Grad MaxPoolGradV2",
    like_input,
    arithmetic("pooled elements x (window + 1)", lambda op: op.inputs[1].size * (product(_pool_window(op)) + 1)),
)


@rule(
    "Dilation2D",
    arithmetic("2 x output elements x window", lambda op: 2 * pool_flops(op.outputs[0].size, op.inputs[1].shape[:2])),
)
def dilation(op: Op) -> Tensor:
    batch, sizes, channels = _image_parts(op, op.inputs[0], 2)
    window = op.inputs[1].shape[:2]
    positions = _window_positions(op, sizes, window, _spatial(op, op.attr("strides")), _spatial(op, op.attr("rates")))
    return Tensor(op.inputs[0].dtype, _image_shape(op, batch, positions, channels))


_DILATION_GRADIENT = arithmetic(
    "dilated elements x (2 x window + 1)", lambda op: op.inputs[2].size * (2 * product(op.inputs[1].shape[:2]) + 1)
)
define("Dilation2DBackpropInput", like(0), _DILATION_GRADIENT)
define("Dilation2DBackpropFilter", like(1), _DILATION_GRADIENT)


@rule("Fractional{Avg,Max}Pool", per_input_element(1))
def fractional_pool(op: Op) -> list[Tensor]:
    shape = tuple(
        dim.other() if isinstance(dim, Unknown) else int(stored(dim / ratio, dtypes.FLOAT32))
        for dim, ratio in zip(of_rank(op.inputs[0], 4), op.attr("pooling_ratio"), strict=True)
    )
    return op.typed(shape, (shape[1] + 1,), (shape[2] + 1,))


define("FractionalMaxPoolGrad", like_input, per_input_element(2))
define(
    "FractionalAvgPoolGrad",
    shape_from(0),
    arithmetic("2 per output element", lambda op: 2 * op.outputs[0].size, typed_by=1),
)


# Moving an image's blocks or windows to other axes is free.
@rule("SpaceToBatch{,ND} BatchToSpace{,ND}", FREE)
def space_and_batch(op: Op) -> Tensor:
    batch, *dims = op.inputs[0].shape
    blocks = op.ints(1) if op.type.endswith("ND") else [op.attr("block_size")] * 2
    margins, to_batch = op.numbers(-1), op.type.startswith("Space")
    for axis, block in enumerate(blocks):
        margin = margins[2 * axis] + margins[2 * axis + 1]
        dims[axis] = (dims[axis] + margin) // block if to_batch else dims[axis] * block - margin
    batch = batch * product(blocks) if to_batch else batch // product(blocks)
    return Tensor(op.inputs[0].dtype, checked((batch, *dims)))


@rule("SpaceToDepth DepthToSpace", FREE)
def space_and_depth(op: Op) -> list[Tensor]:
    block = op.attr("block_size")
    batch, (height, width), channels = _image_parts(op, op.inputs[0], 2)
    if op.type == "SpaceToDepth":
        return op.typed(_image_shape(op, batch, (height // block, width // block), channels * block**2))
    return op.typed(_image_shape(op, batch, (height * block, width * block), channels // block**2))


@rule("ExtractImagePatches ExtractVolumePatches", FREE)
def patches(op: Op) -> list[Tensor]:
    window, strides, rates = (_spatial(op, op.attr(name, ())) for name in ("ksizes", "strides", "rates"))
    batch, sizes, channels = _image_parts(op, op.inputs[0], len(window))
    return op.typed((*batch, *_window_positions(op, sizes, window, strides, rates), channels * product(window)))


mark("BatchToSpaceND", "crops")
