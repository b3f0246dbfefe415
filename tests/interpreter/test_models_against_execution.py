"""Whole models and training steps against execution."""

import numpy as np
import oracle
import pytest
import tensorflow as tf

import tfprof_logger as tl


def convolutional(keras):
    layers, x = keras.layers, keras.Input((12, 10, 4))
    y = layers.BatchNormalization()(layers.Conv2D(8, 3, strides=2, padding="same", activation="relu")(x))
    y = layers.SeparableConv2D(6, 3, dilation_rate=2, padding="same")(y)
    y = layers.Conv2DTranspose(4, 3, strides=2, padding="same")(layers.Dropout(0.5)(y))
    y = layers.MaxPooling2D()(layers.Concatenate()([x, y]))
    return keras.Model(x, layers.Dense(3, activation="softmax")(layers.GlobalAveragePooling2D()(y)))


def recurrent(keras):
    layers, x = keras.layers, keras.Input((6,), dtype="int32")
    y = layers.Bidirectional(layers.LSTM(4, return_sequences=True))(layers.Embedding(9, 5)(x))
    return keras.Model(x, layers.Dense(3)(layers.GRU(7)(y)))


def masked(keras):
    layers, x = keras.layers, keras.Input((6,), dtype="int32")
    return keras.Model(x, layers.LSTM(3)(layers.Embedding(9, 5, mask_zero=True)(x)))


def transformer(keras):
    layers, x = keras.layers, keras.Input((5, 8))
    y = layers.LayerNormalization()(x + layers.MultiHeadAttention(2, 3, dropout=0.1)(x, x, use_causal_mask=True))
    return keras.Model(x, layers.Dense(3, activation="gelu")(y)[:, 0])


MODELS = [convolutional, recurrent, masked, transformer]


def example(model, batch=2):
    x = model.inputs[0]
    return np.ones((batch, *x.shape[1:]), tf.as_dtype(x.dtype).as_numpy_dtype)


def assert_exact(function, x):
    concrete = tf.function(function).get_concrete_function(tf.TensorSpec((None, *x.shape[1:]), x.dtype))
    result = tl.profile(concrete, batch=len(x))
    # Keras 2 updates only the distinct rows of an embedding, and how many there are depends on data.
    assert result.macs_complete and all("Unique" in gap.cause for gap in result.gaps), result.gaps
    assert oracle.differences(result, oracle.execute(concrete, x)) == []
    return result


@pytest.mark.parametrize("build", MODELS)
def test_inference_live_and_exported(keras, build, tmp_path):
    model = build(keras)
    result = assert_exact(lambda x: model(x), example(model))
    model.export(str(tmp_path))
    at_two = tf.function(lambda x: model(x)).get_concrete_function(example(model))
    for form, macs in ((model, sum(oracle.execute(at_two, example(model)).macs.values())), (tmp_path, result.macs)):
        other = tl.profile(form, batch=2)
        assert (other.macs, other.params, other.complete) == (macs, model.count_params(), True)


@pytest.mark.parametrize("build", MODELS)
def test_a_training_step_with_its_optimiser(keras, build):
    model, optimiser = build(keras), keras.optimizers.Adam()
    optimiser.build(model.trainable_weights)

    def step(x):
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(tf.square(model(x, training=True)))
        gradients = tape.gradient(loss, model.trainable_weights)
        optimiser.apply_gradients(zip(gradients, model.trainable_weights, strict=True))
        return loss

    result = assert_exact(step, example(model))
    assert result.params == model.count_params()
    assert tl.profile(model, batch=2, training=True).macs == tl.profile(step, example(model)).macs
    assert result.phases["forward"].macs == assert_exact(lambda x: model(x, training=True), example(model)).macs
    assert result.phases["update"].macs == 0 < result.phases["update"].flops


def test_compiled_calls_and_custom_gradients():
    w = tf.Variable(tf.ones((4, 4)))

    @tf.custom_gradient
    def thrice_back(x):
        return x * 2, lambda g: g @ tf.eye(4) @ tf.eye(4) @ tf.eye(4)

    compiled = tf.function(lambda x: tf.tanh(x @ w), jit_compile=True)

    def step(x):
        with tf.GradientTape() as tape:
            y = thrice_back(compiled(x))
        return tape.gradient(y, w)

    assert assert_exact(step, np.ones((3, 4), np.float32)).macs == 5 * 48


def test_a_dimension_that_depends_on_data_spoils_only_its_own_ops():
    def model(x):
        picked = tf.boolean_mask(x, x[:, 0] > 0, name="pick")
        return tf.reduce_sum(picked * picked, 0, keepdims=True) @ tf.ones((4, 6))

    spec = tf.TensorSpec((5, 4))
    result = tl.profile(model, spec)
    assert ([gap.type for gap in result.gaps], result.macs, result.macs_complete) == (["Mul", "Sum"], 24, True)
    assert "--shape pick/Where=" in result.gaps[0].remedy
    assert tl.profile(model, spec, shapes={"pick/Where": (3, 1)}).flops == 5 + 12 + 8 + 48


def test_a_gap_names_the_tensor_whose_shape_closes_it():
    def model(x):
        side = tf.cast(tf.reduce_max(x), tf.int32)
        return -tf.ones([side, side], name="square")

    assert "--shape square=" in tl.profile(model, tf.TensorSpec((5,))).gaps[0].remedy
    assert tl.profile(model, tf.TensorSpec((5,)), shapes={"square": (3, 3)}).flops == 4 + 9


def test_float_arithmetic_on_a_shape_rounds_as_float32():
    def model(x):
        return -x[: tf.cast(tf.cast(tf.shape(x)[0], tf.float32) * 0.7, tf.int32)]

    assert tl.profile(model, tf.TensorSpec((None,)), batch=10).flops == 1 + 7


def test_a_subclassed_model_needs_an_example(keras):
    class Net(keras.Model):
        def __init__(self):
            super().__init__()
            self.dense = keras.layers.Dense(3)

        def call(self, inputs):
            return self.dense(inputs["a"] + inputs["b"])

    with pytest.raises(tl.ProfileError, match="example inputs"):
        tl.profile(Net())
    result = tl.profile(Net(), {"a": np.ones((2, 5), np.float32), "b": tf.TensorSpec((2, 5))})
    assert (result.flops, result.params) == (10 + 60 + 6, 18)


def test_a_subclassed_model_remembers_what_it_was_called_on(keras):
    class Net(keras.Model):
        def __init__(self):
            super().__init__()
            self.dense = keras.layers.Dense(3)

        def call(self, x):
            return self.dense(x)

    model = Net()
    model(np.ones((7, 5), np.float32))
    assert tl.profile(model, batch=2).macs == 2 * 15
    model = Net()
    model(np.ones((7, 3, 5), np.float32))
    assert tl.profile(model, shapes=(2, 9, 5)).macs == 2 * 9 * 15
    with pytest.raises(tl.ProfileError, match="do not fit the model"):
        tl.profile(model, shapes=(2, 9, 6))


def test_inputs_go_by_the_names_that_the_user_gave(keras):
    words, extra = keras.Input((None, 4), name="words"), keras.Input((3,), name="extra")
    model = keras.Model([words, extra], [keras.layers.Dense(2)(words), keras.layers.Dense(2)(extra)])
    assert "'words'" in tl.profile(model).gaps[0].cause
    assert tl.profile(model, shapes={"words": (2, 7, 4)}, batch=5).macs == 2 * 7 * 8 + 5 * 6
    assert tl.profile(model, np.ones((1, 2, 4), np.float32), np.ones((1, 3), np.float32)).macs == 16 + 6
    with pytest.raises(tl.ProfileError, match=r"no input named 'word'.*words, extra"):
        tl.profile(model, shapes={"word": (2, 7, 4)})
    with pytest.raises(tl.ProfileError, match="contradicts"):
        tl.profile(model, shapes={"words": (2, 7, 5)})


def test_a_compiled_model_exports_its_parameters_alone(keras, tmp_path):
    scaling = keras.layers.Normalization(mean=None)
    scaling.adapt(np.random.default_rng(0).random((9, 4)))
    model = keras.Sequential([keras.Input((4,)), scaling, keras.layers.Dropout(0.1), keras.layers.Dense(1)])
    model.compile("adam", "mse", metrics=["mae", keras.metrics.AUC()])
    model.fit(np.ones((4, 4)), np.ones(4), verbose=0)
    model.export(str(tmp_path))
    assert tl.profile(tmp_path).params == tl.profile(model).params == model.count_params()


def test_training_counts_a_head_that_feeds_only_a_loss(keras):
    class Net(keras.Model):
        def __init__(self):
            super().__init__()
            self.main, self.head = keras.layers.Dense(2), keras.layers.Dense(7)

        def call(self, x):
            self.add_loss(tf.reduce_sum(self.head(x)))
            return self.main(x)

    assert tl.profile(Net(), tf.TensorSpec((3, 5)), training=True).macs == 2 * 3 * 5 * (2 + 7)


def test_training_through_a_function_leaves_out_frozen_layers(keras):
    model = keras.Sequential([keras.Input((5,)), keras.layers.Dense(4), keras.layers.Dense(2)])
    model.layers[0].trainable = False
    assert tl.profile(lambda x: model(x), tf.TensorSpec((1, 5)), training=True).macs == 5 * 4 + 2 * 4 * 2
    with pytest.raises(tl.ProfileError, match=r"^With training=True no gradient"):
        tl.profile(lambda x: tf.argmax(model(x), 1), tf.TensorSpec((1, 5)), training=True)


def test_a_model_is_traced_with_the_length_that_it_is_given(keras, tmp_path):
    frames = keras.layers.TimeDistributed(keras.layers.Conv2D(4, 3))
    model = keras.Sequential([keras.Input((None, 8, 8, 3)), frames])
    model.save(tmp_path / "video.keras")
    each = 6 * 6 * 4 * 27
    assert tl.profile(model, shapes=(2, 30, 8, 8, 3)).macs == 60 * each
    swept = tl.report(tmp_path / "video.keras", shapes=[(1, 5, 8, 8, 3), (1, 7, 8, 8, 3)])
    assert [row.macs for row in swept] == [5 * each, 7 * each]
