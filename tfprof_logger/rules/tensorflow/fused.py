"""Kernels that graph optimisers make of several ops. Each costs what those ops would."""

from collections.abc import Iterable

from tfprof_logger.ir.dimensions import Dim
from tfprof_logger.ir.graph import Cost, Op
from tfprof_logger.ir.tensors import Mismatch, Shape, Tensor, product
from tfprof_logger.rules.costs import contraction, followed_by, per_element
from tfprof_logger.rules.formulas.shapes import of_rank, padded
from tfprof_logger.rules.outputs import like_input, sizes_in
from .convolution_and_pooling import FILTER_GRADIENT, FORWARD, convolution, convolved, kernel_macs
from .images import BILINEAR_FLOPS, resized
from .matmul import PRODUCT, matmul
from .normalisation import batch_norm, batch_norm_flops, batch_norm_gradient, batch_norm_gradient_flops
from .registry import RULES, define, rule

# Steps that are no element-wise op of their own, in FLOPs per element.
_COMPOSITE_STEPS = {
    "Identity": 0,
    "Squeeze": 0,
    "FusedBatchNorm": 2,
    "_FusedHardSwish": 5,
    "GeluExact": 5,
    "GeluApproximate": 8,
}


def _step_flops(op: Op, steps: Iterable[str]) -> Dim:
    """The FLOPs of the named steps. An element-wise rule reads only a type and a size, so it can price this op."""
    total: Dim = 0
    for step in steps:
        if step in _COMPOSITE_STEPS:
            total += _COMPOSITE_STEPS[step] * op.outputs[0].size
            total += 5 * op.inputs[2].size if step == "FusedBatchNorm" else 0
        elif step in RULES and (flops := RULES[step].cost.flops):
            total += flops(op)
        else:
            raise Mismatch(f"the cost of its fused step '{step}' is unknown")
    return total


def _fused_flops(op: Op) -> Dim:
    return _step_flops(op, op.attr("fused_ops", ["BiasAdd"] if op.type.endswith("WithBias") else []))


_AND_STEPS = ", plus its fused steps"
_CONVOLUTION = followed_by(FORWARD, _AND_STEPS, _fused_flops)

define("_{,MklNative}Fused{Conv2D,Conv3D,DepthwiseConv2dNative} _MklNativeConv2DWithBias", convolution, _CONVOLUTION)
define("_{,MklNative}FusedMatMul _MklFusedBatchMatMulV2", matmul, followed_by(PRODUCT, _AND_STEPS, _fused_flops))
define("_UnaryOpsComposition", like_input, Cost("its steps", lambda op: _step_flops(op, op.attr("op_names"))))
define("_MklSwish _MklFusedMish", like_input, per_element(5))
define("_MklLayerNorm", like_input, per_element(7))
define(
    "_MklFusedInstanceNorm",
    like_input,
    Cost("6 per element" + _AND_STEPS, lambda op: 6 * op.outputs[0].size + _fused_flops(op)),
)


def _padded(op: Op, shape: Shape, paddings_input: int) -> Tensor:
    return Tensor(op.inputs[0].dtype, padded(shape, sizes_in(op, paddings_input)))


@rule("_MklNativePadWith{,Fused}Conv2D", _CONVOLUTION)
def padded_convolution(op: Op) -> list[Tensor]:
    return op.typed(convolved(op, _padded(op, of_rank(op.inputs[0], 4), -1), op.inputs[1]))


@rule(
    "Fused{,ResizeAnd}PadConv2D",
    contraction(
        FORWARD.description + ", plus any resizing",
        lambda op: kernel_macs(op, op.outputs[0], op.inputs[-1].shape),
        lambda op: BILINEAR_FLOPS * product(resized(op)) if "Resize" in op.type else 0,
    ),
)
def mirror_padded_convolution(op: Op) -> list[Tensor]:
    shape = resized(op) if "Resize" in op.type else of_rank(op.inputs[0], 4)
    return op.typed(convolved(op, _padded(op, shape, -2), op.inputs[-1]))


@rule(
    "_MklNativeConv2DBackpropFilterWithBias",
    Cost(
        "as Conv2DBackpropFilter and BiasAddGrad",
        lambda op: op.inputs[2].size - op.outputs[1].size,
        FILTER_GRADIENT.macs,
    ),
)
def filter_and_bias_gradient(op: Op) -> list[Tensor]:
    kernel = sizes_in(op, 1)
    return op.typed(kernel, kernel[-1:])


def _activation_flops(op: Op) -> Dim:
    return _step_flops(op, [op.attr("activation_mode")])


define(
    "_{,MklNative}FusedBatchNormEx",
    batch_norm,
    Cost(
        "as FusedBatchNorm, plus its side inputs and activation",
        lambda op: batch_norm_flops(op) + _activation_flops(op) + op.attr("num_side_inputs") * op.outputs[0].size,
    ),
)
define(
    "_FusedBatchNormGradEx",
    batch_norm_gradient,
    Cost(
        "as FusedBatchNormGrad, plus its activation", lambda op: batch_norm_gradient_flops(op) + _activation_flops(op)
    ),
)
