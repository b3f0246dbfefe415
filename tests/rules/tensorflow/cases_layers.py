"""Cases for contractions, pools, normalisation, images, signals, linear algebra, and fused and quantised kernels."""

import numpy as np
import tensorflow as tf
from rules.tensorflow.execution import Call
from rules.tensorflow.table import c, case, f, i, long

x, image, kernel, result, channels = f(4, 5), f(2, 6, 8, 3), f(3, 3, 3, 4), f(2, 4, 6, 4), f(3)
valid, conv = {"strides": [1] * 4, "padding": "VALID"}, 192 * 27

case("MatMul SparseMatMul BatchMatMul BatchMatMulV2", x, f(5, 3), macs=60)
case("BatchMatMulV3", i(2, 4, 5).astype(np.int8), i(5, 3).astype(np.int8), Tout=tf.int32, macs=120)
case("MatMul", c(4, 5), c(5, 3), macs=240)
case("Einsum", [f(2, 4, 16), f(2, 16, 5)], equation="bij,bjk->bik", macs=640)
case("Einsum", [x, f(5, 3)], equation="ij,jk->k", macs=15, flops=15)
case("Einsum", [f(4, 4)], equation="ii->", flops=3)
case("Conv2D", image, kernel, **valid, macs=conv)
case("Conv", image, kernel, **valid, macs=conv)
case("Conv", f(5, 2, 6, 8, 3), kernel, **valid, batch_dims=2, macs=5 * conv)
case("Conv2DBackpropInput", [2, 6, 8, 3], kernel, result, **valid, macs=conv)
case("Conv2DBackpropInput", [6, 8], kernel, result, **valid, macs=conv)
case("Conv2DBackpropInputV2 Conv2DBackpropFilterV2", image, kernel, result, **valid, macs=conv, executes=False)
case("Conv2DBackpropFilter", image, [3, 3, 3, 4], result, **valid, macs=conv)
case("DepthwiseConv2dNative", image, kernel, **valid, macs=576 * 9)
case("Conv3D", f(1, 3, 4, 5, 2), f(2, 2, 2, 2, 3), strides=[1] * 5, padding="VALID", macs=72 * 16)

pool, pooled = {"ksize": [1, 2, 2, 1], "strides": [1, 2, 2, 1], "padding": "VALID"}, f(2, 3, 4, 3)
argmax = np.zeros(pooled.shape, np.int64)
case("MaxPool AvgPool MaxPoolWithArgmax", image, **pool, flops=288)
case("MaxPool", f(1, 2, 2, 6), ksize=[1, 1, 1, 3], strides=[1, 1, 1, 3], padding="VALID", flops=24)
case("MaxPoolV2", image, pool["ksize"], pool["strides"], padding="SAME", flops=288)
case("MaxPoolGrad", image, pooled, pooled, **pool, flops=360)
case("MaxPoolGradV2", image, pooled, pooled, pool["ksize"], pool["strides"], padding="VALID", flops=360)
case("MaxPoolGradGrad", image, pooled, image, **pool, flops=288)
case("MaxPoolGradWithArgmax", image, pooled, argmax, **pool, flops=72)
case("MaxPoolGradGradWithArgmax", image, image, argmax, **pool, executes=False)
case("AvgPoolGrad", [2, 6, 8, 3], pooled, **pool, flops=576)
case("_MklNativeMaxPool", image, **pool, flops=288, executes=False)
dilation, element, dilated = {**valid, "rates": [1, 2, 1, 1]}, f(2, 2, 3), f(2, 4, 7, 3)
case("Dilation2D", image, element, **dilation, flops=168 * 8)
case("Dilation2DBackpropInput Dilation2DBackpropFilter", image, element, dilated, **dilation, flops=168 * 9)
case("FractionalMaxPool FractionalAvgPool", image, pooling_ratio=[1, 1.2, 1.7, 1], flops=288)
bounds = long([0, 2, 4, 6]), long([0, 2, 4, 6, 8])
case("FractionalAvgPoolGrad", long([2, 6, 8, 3]), pooled, *bounds, flops=576)
case("FractionalMaxPoolGrad", image, Call("MaxPool", image, **pool), pooled, *bounds, flops=576)

norm = image, *[channels] * 4
case("FusedBatchNorm FusedBatchNormV3", *norm, is_training=False, flops=576 + 15)
case("FusedBatchNormV3", *norm, flops=6 * 288 + 15)
case("FusedBatchNormGradV3", image, *norm, flops=9 * 288 + 15)
case("FusedBatchNormGrad", image, *norm[:-1], is_training=False, flops=5 * 288 + 15)
old = {"variance_epsilon": 0.1, "scale_after_normalization": True, "executes": False}
case("BatchNormWithGlobalNormalization", *norm, **old, flops=576 + 15)
case("BatchNormWithGlobalNormalizationGrad", *norm[:-1], image, **old, flops=5 * 288 + 15)
case("LRN", image, depth_radius=1, flops=288 * 7)
case("LRNGrad", image, image, image, depth_radius=1, flops=288 * 15)
case("SoftmaxCrossEntropyWithLogits", x, x, flops=160)
case("SparseSoftmaxCrossEntropyWithLogits", x, i(4), flops=160)

size, small, boxes = [3, 5], f(2, 3, 5, 3), np.sort(f(7, 4))
case("ResizeNearestNeighbor", image, size)
case("ResizeBilinear", image.astype(np.uint8), size, flops=90 * 9)
case("ResizeBicubic", image, size, flops=90 * 35)
case("ResizeArea", image, size, flops=2 * (288 + 90))
case("ResizeNearestNeighborGrad", small, [6, 8], flops=90)
case("ResizeBilinearGrad", small, image, flops=90 * 8)
case("ResizeBicubicGrad", small, image, flops=90 * 32)
halved = [0.5, 1.0], [0.0, 0.0]  # 5 taps down the rows, 3 across.
case("ScaleAndTranslate", image, size, *halved, kernel_type="triangle", flops=2 * (5 * 144 + 3 * 90))
case("ScaleAndTranslateGrad", small, image, *halved, kernel_type="triangle", flops=2 * (5 * 144 + 3 * 90))
case("ImageProjectiveTransformV2", image, f(1, 8), size, interpolation="NEAREST")
case("ImageProjectiveTransformV3", image, f(2, 8), size, 0.0, interpolation="BILINEAR", flops=90 * 9)
case("CropAndResize", image, boxes, i(7), size, flops=315 * 9)
case("CropAndResizeGradImage", f(7, 3, 5, 3), boxes, i(7), [2, 6, 8, 3], T=tf.float32, flops=315 * 8)
case("CropAndResizeGradBoxes", f(7, 3, 5, 3), image, boxes, i(7), flops=315 * 20)
case("ExtractGlimpseV2", image, size, f(2, 2))
case("RandomCrop", image[0], long(size), executes=False)
case("DrawBoundingBoxes", image, f(2, 1, 4))
case("SampleDistortedBoundingBoxV2", [6, 8, 3], boxes[None], 0.1)
case("RGBToHSV HSVToRGB", image, flops=288 * 4)
case("AdjustContrastv2", image, 0.5, flops=288 * 4)
case("AdjustContrast", image, 0.5, 0.0, 1.0, flops=288 * 6, executes=False)
case("AdjustHue AdjustSaturation", image, 0.5, flops=288 * 9)
jpeg, png = (Call(encode, image[0].astype(np.uint8)) for encode in ("EncodeJpeg", "EncodePng"))
case("DecodeJpeg DecodeImage", jpeg, channels=3, by_data=True)
case("DecodeImage", png, channels=3, expand_animations=False, by_data=True)
case("DecodeAndCropJpeg", jpeg, [1, 1, 3, 4], channels=3)
case("ExtractJpegShape", jpeg)
case("NonMaxSuppressionV3", boxes, f(7), 5, 0.1, 0.0, flops=None, by_data=True)
case("NonMaxSuppressionV4", boxes, f(7), 9, 0.1, 0.0, pad_to_max_output_size=True, flops=None)
case("NonMaxSuppressionV5", boxes, f(7), 9, 0.1, 0.0, 0.0, flops=None, by_data=True)
case("CombinedNonMaxSuppression", f(2, 7, 1, 4), f(2, 7, 3), 2, 10, 0.5, 0.0, flops=None)
case("CombinedNonMaxSuppression", f(2, 7, 1, 4), f(2, 7, 3), 2, 10, 0.5, 0.0, pad_per_class=True, flops=None)
proposal = f(1, 2, 2, 3), f(1, 2, 2, 12), f(1, 5), f(2, 2, 12), 0.5, 9, 1.0
case("GenerateBoundingBoxProposals", *proposal, flops=None, executes=False)

case("FFT IFFT", c(3, 8), flops=3 * 5 * 8 * 3)
case("FFT2D IFFT2D", c(3, 4, 8), flops=3 * 5 * 32 * 5)
case("FFT3D", c(2, 4, 8), flops=5 * 64 * 6)
case("RFFT", f(3, 10), [8], flops=3 * 60)
case("IRFFT", c(3, 5), [8], flops=3 * 60)
case("RFFT2D", f(3, 4, 8), [4, 8], flops=3 * 400)
case("AudioSpectrogram", f(20, 2), window_size=6, stride=4, flops=8 * (6 + 60 + 20))
case("Mfcc", f(2, 3, 257), 16000, flops=6 * (5 * 257 + 40 + 2 * 40 * 13))
case("DecodeWav", Call("EncodeWav", f(20, 2), 8000), desired_channels=1, desired_samples=30)

square, right = f(2, 3, 3) * np.eye(3, dtype=np.float32), f(2, 3, 4)
case("Cholesky", square, flops=2 * 9)
case("Lu MatrixDeterminant LogMatrixDeterminant", square, flops=2 * 18)
case("MatrixInverse", square, flops=2 * 54)
case("MatrixSolve", square, right, flops=2 * (18 + 72))
case("MatrixTriangularSolve", square[0], right, flops=2 * 36)
case("BandedTriangularSolve", f(2, 2, 3), right, flops=2 * 36)
case("TridiagonalSolve", f(2, 3, 3), right, flops=2 * 69)
case("TridiagonalMatMul", *[f(2, 1, 3)] * 3, right, flops=120)
case("MatrixSolveLs", f(5, 3), f(5, 2), np.float64(0.1), flops=90 - 18 + 120)
case("Qr", f(5, 3), flops=144)
case("Qr", f(5, 3), full_matrices=True, flops=144)
case("Svd", f(2, 5, 3), flops=None)
case("Svd", f(2, 3, 5), full_matrices=True, flops=None)
case("SelfAdjointEigV2 MatrixSquareRoot", square, flops=None)
case("CholeskyGrad", square, square, flops=None, executes=False)
case("CollectiveReduceV2", x, 2, 1, 1, [], merge_op="Add", final_op="Id", flops=None, executes=False)

# Batch 2, 5 features, 3 units, 4 steps.
state, states, steps = f(2, 3), f(4, 2, 3), f(4, 2, 5)
lstm = state, state, f(8, 12), channels, channels, channels, f(12)
gru = f(2, 5), state, f(8, 6), f(8, 3), f(6), channels
case("LSTMBlockCell", f(2, 5), *lstm, macs=192, flops=6 * 22)
case("LSTMBlockCellGrad", f(2, 5), *lstm, *[state] * 8, use_peephole=True, flops=6 * 28)
case("BlockLSTM BlockLSTMV2", long(3), steps, *lstm, macs=3 * 192, flops=18 * 22)
case(
    "BlockLSTMGrad BlockLSTMGradV2", long(4), steps, *lstm, *[states] * 9, use_peephole=False, macs=1536, flops=48 * 22
)
case("GRUBlockCell", *gru, macs=144, flops=6 * 17)
case("GRUBlockCellGrad", *gru, *[state] * 4, macs=144, flops=6 * 17)
gpu, one, four = {"executes": False}, f(1, 2, 3), f(4, 2, 3)
case("CudnnRNN CudnnRNNV2", steps, one, one, f(120), **gpu, macs=4 * 192, flops=24 * 22)
case("CudnnRNN", steps, one, 0.0, f(90), rnn_mode="gru", **gpu, macs=4 * 144, flops=24 * 17)
deep = 8 * 12 * 2 * ((5 + 3) + (6 + 3))  # Two layers, each in both directions.
case("CudnnRNNV3", steps, four, four, f(504), i(2), direction="bidirectional", **gpu, macs=deep, flops=96 * 22)
case("CudnnRNNBackprop", steps, one, one, f(120), *[states, one, one] * 2, f(9), **gpu, macs=1536, flops=48 * 22)
case("CudnnRNNCanonicalToParams", 1, 3, 5, [f(3, 5), f(3, 3)], [channels] * 2, rnn_mode="rnn_tanh", **gpu)
case("CTCLoss", steps, long([[0, 0], [1, 0]]), [1, 2], [4, 4], flops=None)
case("CTCGreedyDecoder", steps, [4, 4], flops=None, by_data=True)
case("CTCBeamSearchDecoder", steps, [4, 4], beam_width=3, top_paths=2, flops=None, by_data=True)

bias, margins = f(4), [[0, 0], [1, 1], [1, 1], [0, 0]]
case(
    "_FusedConv2D", image, kernel, [bias], [], **valid, num_args=1, fused_ops=["BiasAdd", "Relu6"], macs=conv, flops=576
)
folded = {"num_args": 4, "fused_ops": ["FusedBatchNorm", "Relu"]}
case("_FusedConv2D", image, kernel, [bias] * 4, [], **valid, **folded, macs=conv, flops=3 * 192 + 20)
case("_FusedMatMul", x, f(5, 4), [bias], fused_ops=["BiasAdd", "Elu"], macs=80, flops=64)
case("_MklNativeFusedMatMul", x, f(5, 4), [bias], fused_ops=["BiasAdd", "GeluExact"], macs=80, flops=96, **gpu)
case("_MklFusedBatchMatMulV2", f(2, 4, 5), x, [2.0], adj_y=True, fused_ops=["Mul"], macs=160, flops=32, **gpu)
case("_FusedDepthwiseConv2dNative", image, kernel, [f(12)], **valid, fused_ops=["BiasAdd"], macs=conv, flops=576, **gpu)
case("_MklNativeConv2DWithBias", image, kernel, bias, **valid, macs=conv, flops=192, **gpu)
case("_MklNativePadWithConv2D", image, kernel, i(4, 2), **valid, macs=conv, **gpu)
case("_MklNativeConv2DBackpropFilterWithBias", result, [1, 1, 4, 4], result, **valid, macs=768, flops=188, **gpu)
case("FusedPadConv2D", image, margins, kernel, **valid, mode="REFLECT", macs=384 * 27)
case("FusedResizeAndPadConv2D", image, size, margins, kernel, **valid, mode="REFLECT", macs=120 * 27, flops=810)
case("_FusedBatchNormEx", result, *[bias] * 4, [result], activation_mode="Relu", flops=8 * 192 + 20, **gpu)
case("_FusedBatchNormGradEx", image, *norm, channels, image, activation_mode="Relu", flops=2880 + 15, **gpu)
case("_UnaryOpsComposition", x, op_names=["Sigmoid", "Square"], flops=100)
case("_MklSwish", x, flops=100, **gpu)
case("_MklLayerNorm", x, f(5), f(5), flops=140, **gpu)
case("_MklFusedInstanceNorm", image, channels, channels, fused_ops=["Relu"], reduction_axes=[1, 2], flops=2016, **gpu)


def q(floats, dtype=tf.quint8):
    return Call("QuantizeV2", floats, 0.0, 1.0, T=dtype)


unit = 0.0, 1.0
case("FakeQuantWithMinMaxArgs", x, flops=120)
case("FakeQuantWithMinMaxVars QuantizeAndDequantizeV2 QuantizeAndDequantizeV4", x, *unit, flops=120)
case("FakeQuantWithMinMaxArgsGradient", x, x, flops=60)
case("FakeQuantWithMinMaxVarsPerChannelGradient", x, x, -f(5), f(5), flops=140)
case("Dequantize", q(x), *unit, flops=40)
case("RequantizationRange", q(x, tf.qint32), *unit, flops=40)
case("Requantize", q(x, tf.qint32), *unit, *unit, out_type=tf.quint8, flops=100)
case("QuantizedRelu", q(x), *unit, flops=20)
case("QuantizedRelu6", q(x), *unit, flops=40)
case("QuantizedInstanceNorm", q(image), *unit, flops=6 * 288)
case("QuantizedAdd QuantizedMul", q(x), q(f(5)), *unit, *unit, flops=20)
case("QuantizedMaxPool QuantizedAvgPool", q(image), *unit, **pool, flops=288)
case("QuantizedResizeBilinear", q(image), size, *unit, flops=810)
case("QuantizedConv2D", q(image), q(kernel), *unit, *unit, **valid, macs=conv)
case("QuantizedConv2DWithBiasAndRelu", q(image), q(kernel), bias, *unit, *unit, **valid, macs=conv, flops=384, **gpu)
case("QuantizedMatMul", q(x), q(x), *unit, *unit, transpose_b=True, macs=80)
limits = {"quantization_min_val": -128, "quantization_max_val": 127}
signed, scale = Call("UniformQuantize", x, 0.1, 0, Tout=tf.qint8, **limits), (0.1, 0)


def ranges(*sides):
    return {f"{side}_{name}": limit for side in sides for name, limit in limits.items()}


case("UniformQuantizedDotHybrid", f(3, 4), signed, *scale, Tout=tf.float32, **ranges("rhs"), macs=60)
wide = q(x, tf.qint32)
case("UniformQuantizedAdd", wide, wide, *scale * 3, **ranges("lhs", "rhs", "output"), flops=20)
case("UniformQuantizedClipByValue", wide, wide, wide, *scale, **limits, flops=40, **gpu)
