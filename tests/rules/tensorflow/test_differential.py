"""Wherever TensorFlow has a formula, ours gives its number. The exceptions are those that docs/ops.md lists."""

import numpy as np
import pytest
import tensorflow.python.profiler.internal.flops_registry  # noqa: F401 (it registers the formulas)
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes
from rules.tensorflow.execution import Call, check
from rules.tensorflow.table import c, f, i

from tfprof_logger.frontends.tensorflow.bridge.registry import flop_statistics

FORMULAS = flop_statistics(own=True)


def theirs(result):
    return FORMULAS[result.operation.type](result.operation.graph, result.operation.node_def).value


def calls(shape, width, stride, filters, padding):
    """A call for each op type. `shape` is an image's."""
    batch, rows, columns, depth = shape
    x, row, kernel = f(*shape), f(depth), f(width, width, depth, filters)
    window = {"strides": [1, stride, stride, 1], "padding": padding}
    pool = {"ksize": [1, width, width, 1], **window}
    pooled = Call("MaxPool", x, **pool)
    # TensorFlow's formulas for these gradients are right only where the stride divides a SAME image.
    whole, same = (batch, rows * stride, columns * stride, depth), window | {"padding": "SAME"}
    forms = {
        "Reciprocal Square Rsqrt Log Neg L2Loss Softmax BiasAddGrad": ([x], {}),
        "AssignAdd AssignSub RsqrtGrad": ([x, x], {}),
        "Add AddV2 Sub Mul RealDiv Maximum Minimum Pow SquaredDifference BiasAdd": ([x, row], {}),
        "Greater GreaterEqual Less LessEqual Equal NotEqual": ([row, x], {}),
        "Mean Sum ArgMax ArgMin": ([x, stride], {}),
        "AddN": ([[x] * filters], {}),
        "MatMul": ([f(depth, rows), f(depth, filters)], {"transpose_a": True}),
        "BatchMatMul BatchMatMulV2": ([x, f(batch, rows, filters, depth)], {"adj_y": True}),
        "BatchMatMulV3": ([x, f(depth, filters)], {"Tout": np.float32}),
        "Conv2D DepthwiseConv2dNative": ([x, kernel], window),
        "Conv3D": ([f(2, *shape), f(1, *kernel.shape)], {**window, "strides": [1, 1, stride, stride, 1]}),
        "Conv2DBackpropInput": ([whole, kernel, f(batch, rows, columns, filters)], same),
        "Conv2DBackpropFilter": ([f(*whole), kernel.shape, f(batch, rows, columns, filters)], same),
        "Dilation2D": ([x, f(width, width, depth)], {**window, "rates": [1] * 4}),
        "AvgPool MaxPool": ([x], pool),
        "AvgPoolGrad": ([shape, pooled], pool),
        "MaxPoolGrad": ([x, pooled, pooled], pool),
    }
    return {
        op_type: Call(op_type, *inputs, **attributes)
        for op_types, (inputs, attributes) in forms.items()
        for op_type in op_types.split()
    }


small = st.integers(1, 3)


@pytest.mark.parametrize("op_type", sorted(FORMULAS))
@settings(max_examples=settings().max_examples // 5)
@given(
    array_shapes(min_dims=4, max_dims=4, min_side=3, max_side=7),
    small,
    small,
    small,
    st.sampled_from(["SAME", "VALID"]),
)
def test_the_same_number_as_tensorflow(op_type, shape, width, stride, filters, padding):
    result = check(calls(shape, width, stride, filters, padding)[op_type], executes=False, hides=False)
    assert result.flops == theirs(result)


valid, kernel, gradient = {"strides": [1] * 4, "padding": "VALID"}, f(5, 5, 3, 4), f(1, 4, 4, 4)
uneven = {"strides": [1, 2, 2, 1], "padding": "SAME"}


@pytest.mark.parametrize(
    ("call", "tensorflow", "right"),
    [
        (Call("BatchMatMulV2", f(2, 16, 4), f(2, 16, 5), adj_x=True), 320, 2 * 2 * 4 * 5 * 16),
        (Call("Conv2DBackpropInput", [1, 8, 8, 3], kernel, gradient, **valid), 38_400, 2 * 64 * 75),
        (Call("Conv2DBackpropFilter", f(1, 8, 8, 3), kernel.shape, gradient, **valid), 38_400, 2 * 64 * 75),
        (Call("Conv2DBackpropFilter", f(1, 7, 7, 3), kernel.shape, gradient, **uneven), 7_350, 2 * 64 * 75),
        (Call("Sum", f(0, 5), 0), -5, 0),
        (Call("AddV2", i(4, 5), i(4, 5)), 20, 0),
        (Call("Mul", c(4, 5), c(4, 5)), 20, 6 * 20),
        (Call("MatMul", c(4, 5), c(5, 3)), 120, 8 * 60),
    ],
    ids=lambda value: getattr(value, "type", None),
)
def test_where_the_numbers_differ(call, tensorflow, right):
    result = check(call)
    assert (theirs(result), result.flops) == (tensorflow, right)


def test_tensorflow_refuses_channels_first_pools():
    window = [1, 1, 2, 2]
    call = Call(
        "MaxPool", np.ones((1, 3, 8, 8), np.float32), ksize=window, strides=window, padding="VALID", data_format="NCHW"
    )
    result = check(call, executes=False)
    assert result.flops == 3 * 4 * 4 * 4
    with pytest.raises(ValueError, match="NHWC"):
        theirs(result)
