"""Activations and elementary functions.

An elementary function (exp, log, tanh, a square root) counts as one operation, as in TensorFlow's
formulas. Anything made of several costs the steps of its definition.
"""

from __future__ import annotations

from tfprof_logger.ir import dtypes
from tfprof_logger.ir.graph import FREE, Cost, Op
from tfprof_logger.ir.tensors import Tensor, same_dim
from tfprof_logger.rules.costs import arithmetic, per_element
from tfprof_logger.rules.formulas.shapes import broadcast, with_dim
from tfprof_logger.rules.outputs import like, like_input, pointwise
from .registry import define, rule

define("Sin Cos Tan Asin Acos Atan Sinh Cosh Tanh Asinh Acosh Atanh", like_input, per_element(1, 6))
define("Expm1 Log1p Erf Erfc Erfinv Ndtri Lgamma Digamma", like_input, per_element(1))
define(
    "Bessel{I0,I0e,I1,I1e,J0,J1,K0,K0e,K1,K1e,Y0,Y1} Dawsn Expint Fresnel{Cos,Sin} Spence", like_input, per_element(1)
)
define("Relu6 LeakyRelu", like_input, per_element(2))
define("Elu Softplus Softsign", like_input, per_element(3))
define("Selu Sigmoid", like_input, per_element(4))
define("Atan2 NextAfter Igamma Igammac IgammaGradA Polygamma Zeta Betainc RandomGammaGrad", pointwise(), per_element(1))
define("ApproximateEqual", pointwise(dtype=dtypes.BOOL), per_element(3))
define("Cross", like_input, per_element(3))
define("PopulationCount Real Imag", like(0), FREE)
define("Complex", lambda op: op.typed(broadcast(op.inputs[0].shape, op.inputs[1].shape)), FREE)
define("Conj Angle", like(0), Cost("1 per element", lambda op: op.inputs[0].size))
define("ComplexAbs", like(0), Cost("4 per element", lambda op: 4 * op.inputs[0].size))
define("SquaredDifference", pointwise(), per_element(2, 8))
define("Xlogy Xlog1py", pointwise(), per_element(2, 12))
define("Xdivy", pointwise(), per_element(1, 11))

define("ReluGrad", pointwise(), per_element(1))
define("Relu6Grad LeakyReluGrad SqrtGrad", pointwise(), per_element(2))
define("EluGrad SeluGrad SigmoidGrad TanhGrad ReciprocalGrad InvGrad", pointwise(), per_element(3))
define("RsqrtGrad SoftplusGrad SoftsignGrad", pointwise(), per_element(4))


def channel_axis(op: Op, rank: int) -> int:
    """Where the channels are, by the op's `data_format`."""
    return min(1, rank - 1) if op.attr("data_format", "NHWC").startswith("NC") else rank - 1


@rule("BiasAdd BiasAddV1", per_element(1))
def bias_add(op: Op) -> Tensor:
    values, bias = op.inputs
    axis = channel_axis(op, len(values.shape))
    return Tensor(values.dtype, with_dim(values.shape, axis, same_dim(values.shape[axis], bias.size)))


@rule("BiasAddGrad", arithmetic("input elements - channels", lambda op: op.inputs[0].size - op.outputs[0].size))
def bias_add_grad(op: Op) -> Tensor:
    shape = op.inputs[0].shape
    return Tensor(op.inputs[0].dtype, (shape[channel_axis(op, len(shape))],))
