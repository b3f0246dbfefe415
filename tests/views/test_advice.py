"""The advice, on graphs small enough to work out by hand."""

import pytest
import tensorflow as tf
from handmade import two_blocks

import tfprof_logger as tl


def findings(profile, *kinds):
    return [(row["subject"], row["figure"]) for row in profile.view("advice") if row["kind"] in kinds]


def test_the_costliest():
    assert findings(two_blocks(), "costliest layer") == [("encoder/second", 1000), ("encoder/first", 101)]
    assert findings(two_blocks(), "costliest op type") == [("MatMul", 1110)]


def test_waste_is_found():
    weights = tf.Variable(tf.ones((64, 64), tf.float64))

    def wasteful(x):
        first = tf.matmul(x, weights, name="first")
        again = tf.matmul(x, weights, name="again")
        return tf.reshape(first + again, tf.shape(tf.matmul(first, weights, name="for_its_shape")))

    profile = tl.profile(tf.function(wasteful, input_signature=[tf.TensorSpec((None, 64), tf.float64)]), batch=64)
    product = 2 * 64**3
    assert findings(profile, "duplicated work") == [("again", product)]
    assert findings(profile, "unused work") == [("for_its_shape", product)]
    assert findings(profile, "float64") == [("first", 3 * product + 64 * 64)]
    line = wasteful.__code__.co_firstlineno + 3
    assert findings(profile, "costliest source line")[0] == (
        f"test_advice.py:{line}:wasteful",
        product + 4096,
    )


def test_low_intensity():
    profile = tl.profile(lambda x: tf.nn.relu(x + x), tf.zeros(1000))
    assert findings(profile, "low intensity") == [("AddV2", 4000 * (3 + 2))]


def test_a_sound_model_gets_no_false_finding(keras):
    model = keras.Sequential([keras.Input((8, 64)), keras.layers.LSTM(64), keras.layers.Dense(64)])
    profile = tl.profile(model, batch=256, training=True)
    assert not findings(profile, "duplicated work", "unused work", "unused weights", "float64")


@pytest.mark.parametrize(("size", "computed"), [(10, 12), (12, 12)])
def test_the_padding_of_a_dilated_convolution_is_counted_and_named(size, computed):
    kernel = tf.Variable(tf.ones((3, 3, 2, 5)))
    result = tl.profile(lambda x: tf.nn.atrous_conv2d(x, kernel, 4, "SAME"), tf.TensorSpec((1, size, size, 2)))
    padding = [row["figure"] for row in result.view("advice") if row["kind"] == "dilation padding"]
    assert (result.macs, sum(padding)) == (computed**2 * 90, 2 * (computed**2 - size**2) * 90)
