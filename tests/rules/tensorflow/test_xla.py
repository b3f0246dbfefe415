"""XLA's ops run only when compiled, so they have an oracle of their own."""

import numpy as np
import pytest
import tensorflow as tf
from tensorflow.compiler.tf2xla.python import xla
from tensorflow.compiler.xla import xla_data_pb2

import tfprof_logger as tl

# Images are NCHW and kernels OIHW.
AXES = xla_data_pb2.ConvolutionDimensionNumbers(
    input_feature_dimension=1,
    input_spatial_dimensions=[2, 3],
    kernel_input_feature_dimension=1,
    kernel_spatial_dimensions=[2, 3],
    output_feature_dimension=1,
    output_spatial_dimensions=[2, 3],
)
DOT = xla_data_pb2.DotDimensionNumbers(
    lhs_contracting_dimensions=[0, 3],
    rhs_contracting_dimensions=[2, 1],
    lhs_batch_dimensions=[1],
    rhs_batch_dimensions=[0],
)


def convolution(strides=(1, 1), margin=0, image_dilation=(1, 1), kernel_dilation=(1, 1), groups=1):
    padding = [[margin, margin]] * 2
    return lambda x, w: xla.conv(x, w, strides, padding, image_dilation, kernel_dilation, AXES, groups, use_v2=True)


@pytest.mark.parametrize(
    ("function", "left", "right"),
    [
        (lambda a, b: xla.dot_general(a, b, DOT), (2, 3, 4, 5), (3, 5, 2, 6)),
        (convolution(strides=(2, 1), kernel_dilation=(1, 2)), (2, 3, 8, 9), (4, 3, 3, 2)),
        (convolution(groups=2), (2, 6, 5, 5), (4, 3, 2, 2)),
        (convolution(margin=2, image_dilation=(2, 2)), (2, 3, 4, 5), (4, 3, 3, 3)),
    ],
    ids=["dot", "strided", "grouped", "transposed"],
)
def test_the_sum_of_a_product_of_ones_is_its_macs(function, left, right):
    operands = np.ones(left, np.float32), np.ones(right, np.float32)
    actual = tf.function(function, jit_compile=True)(*operands).numpy()
    profile = tl.profile(function, *operands)
    (product,) = (op for op in profile.ops if op.macs)
    assert (profile.complete, profile.macs, product.outputs[0].shape) == (True, actual.sum(), actual.shape)
