"""Element-wise ops. Values are followed where shapes, branches and trip counts may be made of them.

An elementary function (exp, log, tanh, a square root) counts as one operation, as in TensorFlow's
formulas. Anything made of several costs the steps of its definition.
"""

import math
import operator
from collections.abc import Callable
from functools import reduce
from typing import Any

from tfprof_logger.ir import dtypes
from tfprof_logger.ir.dimensions import Number, Origin, Unknown, both, either, less, negate
from tfprof_logger.ir.graph import FREE, Cost, Op, ShapeFunction
from tfprof_logger.ir.tensors import Mismatch, Shape, Tensor, Value, join, product, same_dim, same_dims, stored
from tfprof_logger.rules.costs import arithmetic, per_element
from tfprof_logger.rules.formulas.shapes import broadcast, with_dim
from tfprof_logger.rules.formulas.values import at_most, equals, holding, maximum, minimum, on_known, quotient, spread
from tfprof_logger.rules.outputs import like, like_input, pointwise
from .registry import define, mark, rule


def _remainder(a: float, b: float) -> float:
    return math.fmod(a, b) if isinstance(a, float) else a - b * quotient(a, b)


def _power(base: float, exponent: Any) -> float:
    return pow(base, exponent, 2**64) if isinstance(base, int) else math.pow(base, exponent)


def _shifted(shift: Callable[[int, int], int]) -> ShapeFunction:
    """Shifts bits. The kernels clamp the distance to the width of the type."""

    def shapes(op: Op) -> Tensor | list[Tensor]:
        most = 8 * dtypes.WIDTHS.get(op.inputs[0].dtype, 0) - 1
        return pointwise(on_known(lambda number, distance: shift(number, max(0, min(distance, most)))))(op)

    return shapes


define("Add AddV2", pointwise(operator.add), per_element(1), "adds")
define("Sub", pointwise(operator.sub), per_element(1), "adds")
define("Mul", pointwise(operator.mul), per_element(1, 6))
define("MulNoNan", pointwise(lambda a, b: 0 if b == 0 else a * b), per_element(1, 6))
define("Neg", pointwise(operator.neg), per_element(1))
define("Div RealDiv", pointwise(on_known(quotient)), per_element(1, 11))
define("DivNoNan", pointwise(on_known(lambda a, b: a / b if b else 0)), per_element(1, 11))
define("TruncateDiv", pointwise(on_known(lambda a, b: math.trunc(quotient(a, b)))), per_element(2))
define("Mod TruncateMod", pointwise(on_known(_remainder)), per_element(1))
define("FloorMod", pointwise(on_known(operator.mod)), per_element(1))
define("Pow", pointwise(on_known(_power)), per_element(1, 14))
define("Square", pointwise(on_known(lambda x: x * x)), per_element(1, 6))
define("Minimum", pointwise(minimum), per_element(1))
define("Abs", pointwise(on_known(abs)), per_element(1))
define("Sign", pointwise(on_known(lambda x: (x > 0) - (x < 0))), per_element(1, 6))
define("Floor", pointwise(on_known(math.floor)), per_element(1))
define("Ceil", pointwise(on_known(math.ceil)), per_element(1))
define("Round Rint", pointwise(on_known(round)), per_element(1))
define("Sqrt", pointwise(on_known(math.sqrt)), per_element(1, 8))
define("Rsqrt", pointwise(on_known(lambda x: 1 / math.sqrt(x))), per_element(2, 14))
define("Reciprocal Inv", pointwise(on_known(lambda x: 1 / x)), per_element(1, 6))
define("Exp", pointwise(on_known(math.exp)), per_element(1, 6))
define("Log", pointwise(on_known(math.log)), per_element(1, 6))
define("Relu", pointwise(lambda x: maximum(x, 0)), per_element(1))
define("ClipByValue", pointwise(on_known(lambda x, low, high: max(min(x, high), low))), per_element(2))

define("Less", pointwise(less, dtypes.BOOL), per_element(1))
define("Greater", pointwise(lambda a, b: less(b, a), dtypes.BOOL), per_element(1))
define("LessEqual", pointwise(at_most, dtypes.BOOL), per_element(1))
define("GreaterEqual", pointwise(lambda a, b: at_most(b, a), dtypes.BOOL), per_element(1))
define("IsNan", pointwise(on_known(math.isnan), dtypes.BOOL), per_element(1))
define("IsInf", pointwise(on_known(math.isinf), dtypes.BOOL), per_element(1))
define("IsFinite", pointwise(on_known(math.isfinite), dtypes.BOOL), per_element(1))
define("LogicalNot", pointwise(negate), FREE)
define("BitwiseAnd", pointwise(on_known(operator.and_)), FREE)
define("BitwiseOr", pointwise(on_known(operator.or_)), FREE)
define("BitwiseXor", pointwise(on_known(operator.xor)), FREE)
define("Invert", pointwise(on_known(operator.invert)), FREE)
define("LeftShift", _shifted(operator.lshift), FREE)
define("RightShift", _shifted(operator.rshift), FREE)


@rule("Equal NotEqual", per_element(1))
def equality(op: Op) -> Tensor | list[Tensor]:
    try:
        return pointwise(equals if op.type == "Equal" else lambda a, b: negate(equals(a, b)), dtypes.BOOL)(op)
    except Mismatch:
        if op.attr("incompatible_shape_error"):
            raise
        return Tensor(dtypes.BOOL, (), (op.type == "NotEqual",))


mark("Equal", "compares")


@rule("ToBool", FREE)
def to_bool(op: Op) -> Tensor:
    """Whether a scalar is other than zero, or any other tensor has elements."""
    tensor = op.inputs[0]
    if isinstance(tensor.dims, Unknown) or (tensor.dims == () and tensor.value is None):
        return Tensor(dtypes.BOOL, ())
    number = tensor.value[0] if tensor.value and tensor.dims == () else tensor.size
    truth = number if tensor.dtype == dtypes.BOOL and not tensor.dims else negate(equals(number, 0))
    return Tensor(dtypes.BOOL, (), (truth,))


@rule("FloorDiv", per_element(2))
def floor_div(op: Op) -> Tensor | list[Tensor]:
    dtype = op.inputs[0].dtype
    rounded = operator.floordiv if dtype in dtypes.INTEGER else lambda a, b: math.floor(stored(a / b, dtype))
    return pointwise(on_known(rounded))(op)


def _elements(op: Op, tensor: Tensor, shape: Shape) -> Value:
    """The tensor's value broadcast to a shape, or unknowns if it has none."""
    if tensor.value is None:
        return tuple(op.unknown() for _ in range(product(shape)))
    return spread(tensor, shape)


def _from_either_side(function: Callable[[Number, Number], Number]) -> ShapeFunction:
    """Like `pointwise`, for a function whose result one known side may decide, so the other need have no value."""

    def shapes(op: Op) -> Tensor:
        first, second = op.inputs
        shape = broadcast(first.shape, second.shape)
        if first.value is None and second.value is None:
            return Tensor(first.dtype, shape)
        return holding(first.dtype, shape, lambda: map(function, *(_elements(op, x, shape) for x in op.inputs)))

    return shapes


define("LogicalAnd", _from_either_side(both), FREE)
define("LogicalOr", _from_either_side(either), FREE)
define("Maximum", _from_either_side(maximum), per_element(1))


@rule("Select SelectV2", FREE)
def select(op: Op) -> Tensor:
    condition, when_true, when_false = op.inputs
    if op.type == "SelectV2":
        shape = broadcast(condition.shape, broadcast(when_true.shape, when_false.shape))
    else:  # A vector picks whole rows.
        shape = Tensor(when_true.dtype, same_dims(when_true.dims, when_false.dims)).shape
        if condition.value is None:
            return Tensor(when_true.dtype, shape)
        rows = condition.shape + (1,) * (len(shape) - len(condition.shape))
        condition = Tensor(condition.dtype, rows, condition.value)
    if when_true.value is None and when_false.value is None:
        return Tensor(when_true.dtype, shape)

    def choose(test: Number, a: Number, b: Number) -> Number:
        return (a if a == b else test.other()) if isinstance(test, Unknown) else a if test else b

    operands = condition, when_true, when_false
    return holding(when_true.dtype, shape, lambda: map(choose, *(_elements(op, x, shape) for x in operands)))


@rule("Cast", FREE, "converts")
def cast(op: Op) -> Tensor:
    source, dtype = op.inputs[0], op.attr("DstT")
    if source.value is None or op.attr("Truncate"):
        return Tensor(dtype, source.dims)
    wide = (dtypes.INT32, dtypes.INT64)
    lossless = dtype == source.dtype or (dtype in wide and source.dtype in wide)
    rounds = source.dtype in dtypes.REAL and dtype in dtypes.INTEGER

    def convert(number: Number) -> Number:
        if isinstance(number, Unknown):
            return number if lossless else number.other()
        if rounds and stored(number, dtype) != int(number):
            raise OverflowError  # What the kernel gives then depends on the processor.
        return number

    return holding(dtype, source.shape, lambda: map(convert, source.value or ()))


@rule("Bitcast", FREE, "aliases")
def bitcast(op: Op) -> Tensor:
    source, dtype = op.inputs[0], op.attr("type")
    old, new = dtypes.WIDTHS.get(source.dtype, 0), dtypes.WIDTHS.get(dtype, 0)
    if old != new:
        return Tensor(dtype, (*source.shape, old // new) if old > new else source.shape[:-1])
    if {source.dtype, dtype} <= dtypes.INTEGER and source.value:
        return holding(dtype, source.shape, lambda: map(on_known(int), source.value or ()))
    return Tensor(dtype, source.dims)


_SUM_OF_INPUTS = arithmetic(
    "1 per element of each input after the first; merging tensor lists is free",
    lambda op: op.outputs[0].size * (len(op.inputs) - 1),
)


@rule("AddN AccumulateNV2", _SUM_OF_INPUTS, "adds_all")
def add_n(op: Op) -> Tensor:
    first = op.inputs[0]
    if first.dtype == dtypes.VARIANT:
        return reduce(lambda a, b: join(a, b, Origin("data", op.name)), op.inputs)
    total = Tensor(first.dtype, reduce(same_dims, (tensor.dims for tensor in op.inputs)))
    if first.value is None:
        return total
    values = [tensor.value or () for tensor in op.inputs]
    return holding(first.dtype, total.shape, lambda: map(sum, zip(*values, strict=True)), *op.inputs)


# The values of the remaining ops are not followed.
define("Sin Cos Tan Asin Acos Atan Sinh Cosh Tanh Asinh Acosh Atanh", like_input, per_element(1, 6))
define("Expm1 Log1p Erf Erfc Erfinv Ndtri Lgamma Digamma", like_input, per_element(1))
define("Bessel{I,K}{0,1}{,e} Bessel{J,Y}{0,1} Dawsn Expint Fresnel{Cos,Sin} Spence", like_input, per_element(1))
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


def _channel_axis(op: Op, rank: int) -> int:
    """Where the channels are, by the op's `data_format`."""
    return min(1, rank - 1) if op.attr("data_format", "NHWC").startswith("NC") else rank - 1


@rule("BiasAdd BiasAddV1", per_element(1))
def bias_add(op: Op) -> Tensor:
    values, bias = op.inputs
    axis = _channel_axis(op, len(values.shape))
    return Tensor(values.dtype, with_dim(values.shape, axis, same_dim(values.shape[axis], bias.size)))


@rule("BiasAddGrad", arithmetic("input elements - channels", lambda op: op.inputs[0].size - op.outputs[0].size))
def bias_add_grad(op: Op) -> Tensor:
    shape = op.inputs[0].shape
    return Tensor(op.inputs[0].dtype, (shape[_channel_axis(op, len(shape))],))
