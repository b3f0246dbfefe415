"""Tracing a live model: the forms that its inputs may take, and their names."""

import re

import numpy as np
import pytest
import tensorflow as tf
from sessions import save

import tfprof_logger as tl


def test_however_a_shape_is_given(keras, tmp_path):
    """With an open batch size, Keras would run a masked layer's cell once more."""
    layers = keras.layers
    ids = keras.Input((None,), name="ids")
    model = keras.Model(ids, layers.LSTM(4)(layers.Embedding(50, 8, mask_zero=True)(ids)))
    model.save(path := tmp_path / "model.keras")
    results = [
        tl.profile(model, tf.TensorSpec((3, 10))),
        tl.profile(model, np.ones((3, 10), "float32")),
        tl.profile(model, shapes={"ids": (3, 10)}),
        tl.profile(model, shapes=(None, 10), batch=3),
        tl.profile(model, tf.TensorSpec((None, 10)), batch=3),
        tl.profile(lambda x: model(x), tf.TensorSpec((None, None)), shapes={"x": (3, 10)}),
        tl.profile(path, shapes={"ids:0": (3, 10)}),
        tl.report(path, shapes=(None, 10), batch=[1, 3])[1],
    ]
    assert {(result.flops, result.macs) for result in results} == {(results[0].flops, 3 * 10 * 12 * 16)}
    assert not any(result.assumptions for result in results)
    assumed = tl.profile(model, shapes=(None, 10))
    assert (assumed.macs, [each.name for each in assumed.assumptions]) == (10 * 12 * 16, ["ids"])


def test_a_guessed_input_type_is_stated():
    keras = pytest.importorskip("keras", minversion="3")

    class Lookup(keras.Model):
        def __init__(self, converts):
            super().__init__()
            self.converts, self.table, self.head = converts, self.add_weight(shape=(100, 8)), keras.layers.Dense(2)

        def call(self, ids):
            return self.head(tf.gather(self.table, tf.cast(ids, "int32") if self.converts else ids))

    strict, lenient = Lookup(False), Lookup(True)
    for model in (strict, lenient):
        model(np.ones((1, 20), "int32"))
    assert tl.profile(lenient).macs == 320 and "taken to be float32" in str(tl.profile(lenient))
    with pytest.raises(tl.ProfileError, match=r"taken to be float32.*example input"):
        tl.profile(strict)


def test_a_subclassed_model_that_was_never_called(keras):
    class Wrapped(keras.Model):
        def __init__(self):
            super().__init__()
            self.body = keras.Sequential([keras.layers.Dense(3)])

        def call(self, x):
            return self.body(x)

    result = tl.profile(Wrapped(), np.ones((2, 5), "float32"))
    assert (result.macs, result.params) == (2 * 5 * 3, 5 * 3 + 3)
    assert tl.profile(Wrapped(), keras.Input((5,)), batch=4).macs == 4 * 5 * 3
    with pytest.raises(tl.ProfileError, match="does not declare its inputs"):
        tl.profile(Wrapped())
    with pytest.raises(tl.ProfileError, match="Wrapped is a class"):
        tl.profile(Wrapped)


@pytest.mark.parametrize("example", [np.ones((1, 6), "float32"), (1, 5)])
def test_an_example_that_does_not_fit(keras, example):
    model = keras.Sequential([keras.Input((5,)), keras.layers.Dense(3)])
    with pytest.raises(tl.ProfileError, match=r"cannot be traced with the example inputs: .*tf\.TensorSpec") as caught:
        tl.profile(model, example)
    assert not re.search(r"\n|\x1b|in user code", str(caught.value))


def test_inputs_have_the_names_that_the_user_wrote(keras):
    class Pair(keras.Model):
        def call(self, pair):
            return pair["left"] @ pair["a_right"] if isinstance(pair, dict) else pair @ pair

    specs = {"left": tf.TensorSpec((2, None)), "a_right": tf.TensorSpec((None, 7))}
    for source in (Pair(), lambda pair: pair["left"] @ pair["a_right"]):
        assert tl.profile(source, specs, shapes={"left": (2, 3), "a_right": (3, 7)}).macs == 2 * 3 * 7
    assert list(tl.profile(Pair(), np.ones((2, 2), "float32")).inputs) == ["pair"]


def test_a_loaded_model_takes_an_example(tmp_path):
    save(lambda weight, x: x @ weight, str(tmp_path), x=(None, 4))
    assert tl.profile(tf.saved_model.load(str(tmp_path)), np.ones((3, 4), "float32")).macs == 3 * 16
