"""Quantisation, and kernels on quantised numbers. They cost what their floating-point forms do."""

from collections.abc import Callable

from tfprof_logger.ir.dimensions import Dim
from tfprof_logger.ir.graph import FREE, Op, ShapeFunction
from tfprof_logger.ir.tensors import Dims, Shape, Tensor
from tfprof_logger.rules.costs import followed_by, gap, per_element, per_input_element
from tfprof_logger.rules.formulas.products import matrix_product
from tfprof_logger.rules.formulas.shapes import broadcast
from tfprof_logger.rules.outputs import like, like_input, scalars
from .convolution_and_pooling import FORWARD, POOLING, convolved, pooled
from .images import BILINEAR, resized
from .matmul import PRODUCT, matmul, matrices
from .registry import define

define("FakeQuantWithMinMax{Args,Vars,VarsPerChannel} QuantizeAndDequantize{,V2,V3,V4}", like_input, per_element(6))
define("FakeQuantWithMinMaxArgsGradient", like_input, per_element(3))
define("FakeQuantWithMinMaxVars{,PerChannel}Gradient QuantizeAndDequantizeV4Grad", like(0, 2, 3), per_element(7))
define("Dequantize UniformDequantize", like(0), per_element(2))
define("UniformQuantize UniformRequantize", like(0), per_element(5))
define("QuantizeV2", like(0, 1, 2), per_element(5))
define("RequantizationRange{,PerChannel}", scalars, per_input_element(2))
define("UniformQuantizedClipByValue", like_input, per_element(2))
define("UniformQuantizedAdd", lambda op: op.typed(_broadcast(op)), per_element(1))
define("UniformQuantizedDot{,Hybrid}", matmul, PRODUCT)
define(
    "UniformQuantizedConvolution{,Hybrid} _FusedQuantized{,Depthwise}Conv2D _QuantizedMatMul",
    None,
    gap("its layout of operands has no rule here"),
)


def _broadcast(op: Op) -> Shape:
    return broadcast(op.inputs[0].shape, op.inputs[1].shape)


def _with_range(shape: Callable[[Op], Dims]) -> ShapeFunction:
    """A result of that shape, then its least and greatest value: scalars, unless the filter has one per channel."""

    def shapes(op: Op) -> list[Tensor]:
        bounds: Shape = ()
        if "Conv2D" in op.type and "Requantize" not in op.type:
            bounds = op.inputs[6 if "Bias" in op.type else 5].shape
        return op.typed(shape(op), *[bounds] * (len(op.output_dtypes()) - 1))

    return shapes


_SAME = _with_range(lambda op: op.inputs[0].dims)
define("Requantize{,PerChannel} QuantizeDownAndShrinkRange", _SAME, per_element(5))
define("QuantizedRelu QuantizedBiasAdd", _SAME, per_element(1))
define("QuantizedRelu{6,X} QuantizedBatchNormWithGlobalNormalization", _SAME, per_element(2))
define("QuantizedInstanceNorm", _SAME, per_element(6))
define("Quantized{Add,Mul}", _with_range(_broadcast), per_element(1))
define("Quantized{Avg,Max}Pool", _with_range(pooled), POOLING)
define("QuantizedResizeBilinear", _with_range(resized), BILINEAR)
define("QuantizedReshape QuantizedConcat", None, FREE)

_STEP_FLOPS = {"Bias": 1, "Sum": 1, "Relu": 1, "Requantize": 5, "Dequantize": 2}
_AND_STEPS = "; then per output element 1 for each of bias, sum and ReLU, 5 to requantise, 2 to dequantise"


def _named_steps(op: Op) -> Dim:
    """The FLOPs of the steps that the op's type names."""
    return op.outputs[0].size * sum(flops for step, flops in _STEP_FLOPS.items() if step in op.type)


define(
    """QuantizedConv2D{,WithBias}{,AndRelu}{,AndRequantize} QuantizedConv2DPerChannel QuantizedConv2DWithBiasSumAndRelu
    QuantizedConv2DWithBias{,Signed}SumAndReluAndRequantize
    QuantizedDepthwiseConv2D{,WithBias,WithBiasAndRelu,WithBiasAndReluAndRequantize}""",
    _with_range(lambda op: convolved(op, op.inputs[0], op.inputs[1])),
    followed_by(FORWARD, _AND_STEPS, _named_steps),
)
define(
    "QuantizedMatMul QuantizedMatMulWithBias{,AndRelu}{,AndRequantize} QuantizedMatMulWithBiasAndDequantize",
    _with_range(lambda op: matrix_product(*matrices(op))),
    followed_by(PRODUCT, _AND_STEPS, _named_steps),
)
