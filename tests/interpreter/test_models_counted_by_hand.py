"""Small models of kinds that FLOP counters get wrong, with counts worked out by hand."""

import pytest
import tensorflow as tf
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

import tfprof_logger as tl


def stack(keras, shape, *layers):
    y = x = keras.Input(shape)
    for layer in layers:
        y = layer(y)
    return keras.Model(x, y)


def exact(model, *examples, **options):
    result = tl.profile(model, *examples, **options)
    assert result.complete, result.gaps
    assert (sum(op.flops for op in result.ops), sum(op.macs for op in result.ops)) == (result.flops, result.macs)
    return result


def test_the_total_does_not_grow_with_each_call(keras):
    model = stack(keras, (10, 10, 3), keras.layers.Conv2D(2, 3))
    assert [(p.macs, p.flops) for p in (exact(model), exact(model))] == [(3456, 7040)] * 2


def test_initialisers_are_left_out(keras):
    layers = keras.layers
    result = exact(stack(keras, (32, 32, 1), layers.Conv2D(1, 5, padding="same"), layers.Flatten(), layers.Dense(1)))
    assert (result.macs, result.flops, result.params) == (26624, 54273, 1051)


def test_live_exported_and_frozen_forms_agree(keras, tmp_path):
    model = stack(keras, (32, 32, 3), keras.layers.Conv2D(8, 3, padding="same"))
    model.export(str(tmp_path))
    function = tf.function(lambda x: model(x)).get_concrete_function(tf.TensorSpec((None, 32, 32, 3)))
    frozen = convert_variables_to_constants_v2(function)
    for form in (model, function, tmp_path, tf.saved_model.load(str(tmp_path)), frozen, frozen.graph.as_graph_def()):
        result = exact(form)
        assert (result.macs, result.params) == (221184, 3 * 3 * 3 * 8 + 8)
        kinds = [assumption.kind for assumption in result.assumptions]
        assert kinds == (["batch"] if result.trainable_params else ["batch", "parameters"])


def test_a_branch_counts_once():
    def model(x, flag):
        return tf.cond(flag, lambda: x - x, lambda: x * x) + x

    assert exact(model, tf.TensorSpec((3, 4)), tf.TensorSpec((), tf.bool)).flops == 24


@pytest.mark.parametrize("unroll", [False, True])
@pytest.mark.parametrize(("kind", "macs"), [("LSTM", 12000), ("GRU", 9000), ("Bidirectional", 24000)])
def test_recurrent_layers(keras, kind, macs, unroll):
    layer = (keras.layers.GRU if kind == "GRU" else keras.layers.LSTM)(20, unroll=unroll)
    model = stack(keras, (5, 10), keras.layers.Bidirectional(layer) if kind == "Bidirectional" else layer)
    result = exact(model)
    assert (result.macs, result.params) == (macs, model.count_params())


def test_attention(keras):
    attention = keras.layers.MultiHeadAttention(1, 2)
    result = exact(stack(keras, (10, 16), lambda x: attention(x, x)))
    assert (result.macs, result.params) == (1680, 150)


def test_counts_pass_32_bits(keras):
    model = stack(keras, (1024, 1024, 16), keras.layers.Conv2D(4, 4, padding="same", use_bias=False))
    assert exact(model).flops == 2_147_483_648


def test_transposed_convolution(keras):
    assert exact(stack(keras, (2, 2, 3), keras.layers.Conv2DTranspose(1, 2, strides=2))).macs == 48


def test_a_shared_layer(keras):
    result = exact(stack(keras, (100,), *[keras.layers.Dense(100, use_bias=False)] * 3))
    assert (result.macs, result.params) == (30000, 10000)


def test_training(keras):
    model = stack(keras, (16,), keras.layers.Dense(8), keras.layers.Dense(4))
    assert (exact(model).macs, exact(model, training=True).macs) == (160, 352)


WINDOW = {"strides": [1] * 4, "padding": "VALID"}


@pytest.mark.parametrize(
    ("function", "shapes", "flops"),
    [
        (lambda a, b: tf.matmul(a, b, adjoint_a=True), [(2, 16, 4), (2, 16, 5)], 1280),
        (
            lambda x, g: tf.compat.v1.nn.conv2d_backprop_filter(x, (5, 5, 3, 4), g, **WINDOW),
            [(1, 8, 8, 3), (1, 4, 4, 4)],
            9600,
        ),
        (
            lambda w, g: tf.compat.v1.nn.conv2d_backprop_input((1, 8, 8, 3), w, g, **WINDOW),
            [(5, 5, 3, 4), (1, 4, 4, 4)],
            9600,
        ),
        (lambda a, b: tf.einsum("bij,bjk->bik", a, b), [(2, 4, 16), (2, 16, 5)], 1280),
        (lambda x: tf.nn.max_pool2d(x, 2, 2, "VALID", "NCHW"), [(1, 3, 8, 8)], 192),
    ],
)
def test_where_tensorflow_has_a_wrong_formula_or_none(function, shapes, flops):
    assert exact(function, *map(tf.TensorSpec, shapes)).flops == flops


@pytest.mark.parametrize(
    ("name", "macs", "params"),
    [
        ("ResNet50", 3_857_973_248, 25_636_712),
        ("VGG16", 15_470_264_320, 138_357_544),
        ("MobileNet", 568_740_352, 4_253_864),
        ("MobileNetV2", 300_774_272, 3_538_984),
        ("DenseNet121", 2_834_161_664, 8_062_504),
    ],
)
def test_published_image_models(name, macs, params):
    result = exact(getattr(tf.keras.applications, name)(weights=None))
    assert (result.macs, result.params) == (macs, params)
