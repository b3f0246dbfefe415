"""Pools, morphological dilation and their gradients."""

from __future__ import annotations

from tfprof_logger.ir import dtypes
from tfprof_logger.ir.dimensions import Unknown
from tfprof_logger.ir.graph import FREE, Op
from tfprof_logger.ir.tensors import Shape, Tensor, product, stored
from tfprof_logger.rules.costs import arithmetic, per_input_element
from tfprof_logger.rules.formulas.shapes import ceil_div, of_rank
from tfprof_logger.rules.formulas.windows import pool_flops
from tfprof_logger.rules.outputs import like, like_input, shape_from, sizes_in
from .registry import define, rule
from .windows import channels_first, image_parts, image_shape, spatial, window_positions


def _window(op: Op) -> list[int]:
    return op.ints(-2) if op.type.endswith("V2") else op.attr("ksize")


def pooled(op: Op) -> Shape:
    """The shape of a pool's result. Its window may stride over channels too."""
    window, strides = _window(op), op.ints(-1) if op.type.endswith("V2") else op.attr("strides")
    batch, sizes, channels = image_parts(op, op.inputs[0], len(window) - 2)
    positions = window_positions(op, sizes, spatial(op, window), spatial(op, strides))
    return image_shape(op, batch, positions, ceil_div(channels, strides[1 if channels_first(op) else -1]))


POOLING = arithmetic("output elements x window", lambda op: pool_flops(op.outputs[0].size, _window(op)))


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
    arithmetic("2 x pooled elements x window", lambda op: 2 * pool_flops(op.inputs[1].size, _window(op)), typed_by=1),
)
define(
    "{,_MklNative}MaxPool{,3D}Grad MaxPoolGradV2",
    like_input,
    arithmetic("pooled elements x (window + 1)", lambda op: op.inputs[1].size * (product(_window(op)) + 1)),
)


@rule(
    "Dilation2D",
    arithmetic("2 x output elements x window", lambda op: 2 * pool_flops(op.outputs[0].size, op.inputs[1].shape[:2])),
)
def dilation(op: Op) -> Tensor:
    batch, sizes, channels = image_parts(op, op.inputs[0], 2)
    window = op.inputs[1].shape[:2]
    positions = window_positions(op, sizes, window, spatial(op, op.attr("strides")), spatial(op, op.attr("rates")))
    return Tensor(op.inputs[0].dtype, image_shape(op, batch, positions, channels))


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
