"""KerasCallback in a real fit, under both Keras packages."""

import numpy as np
import pytest
import tensorflow as tf

import tfprof_logger as tl
from tfprof_logger.logdir.directory import read_log

X, Y = np.random.default_rng(0).random((20, 6), np.float32), np.ones((20, 2), np.float32)
# Forward, the gradients of both kernels, and the gradient of the hidden activations.
STEP_MACS = 8 * (2 * (6 * 5 + 5 * 2) + 5 * 2)


def fitted(keras, callbacks, steps_per_execution=1, epochs=2):
    keras.utils.set_random_seed(1)
    layers = keras.layers
    model = keras.Sequential([keras.Input((6,)), layers.Dense(5, name="first"), layers.Dropout(0.5), layers.Dense(2)])
    model.compile("adam", "mse", metrics=["mae"], steps_per_execution=steps_per_execution)
    history = model.fit(X, Y, batch_size=8, epochs=epochs, shuffle=False, verbose=0, callbacks=callbacks)
    return model, history.history


@pytest.mark.parametrize(("runs", "steps_per_execution"), [(0, 2), (2, 1)])
def test_the_step_is_logged_and_training_is_unchanged(tmp_path, keras, runs, steps_per_execution):
    callback = tl.KerasCallback(tmp_path, runs=runs)
    model, history = fitted(keras, [callback], steps_per_execution)
    logged = tl.load(tmp_path)
    assert (logged.macs, logged.params, logged.complete) == (STEP_MACS, model.count_params(), True)
    assert (logged.tables, bool(logged.tables.timings)) == (callback.profile.tables, runs > 0)
    assert ("first", "Dense") in [(layer.name, layer.layer_type) for layer in logged.layers]
    plain, plain_history = fitted(keras, [], steps_per_execution)
    assert history == plain_history
    assert all(map(np.array_equal, model.get_weights(), plain.get_weights()))


def test_epochs_are_kept_by_step(tmp_path, keras):
    fitted(keras, [tl.KerasCallback(tmp_path, runs=0, every=2)], epochs=3)
    assert sorted(path.name for path in (tmp_path / "tfprof" / "steps").iterdir()) == ["0", "6"]
    assert read_log(str(tmp_path), 6).macs == STEP_MACS


def test_a_failure_does_not_end_training(tmp_path, keras):
    (tmp_path / "file").touch()
    with pytest.warns(tl.ProfileWarning, match="could not profile the training step"):
        _, history = fitted(keras, [tl.KerasCallback(tmp_path / "file", runs=0)])
    assert len(history["loss"]) == 2


def test_a_step_that_calls_python_is_counted_but_not_run_again(tmp_path, keras):
    calls = []

    class Noting(keras.layers.Layer):
        def call(self, x):
            tf.numpy_function(lambda: calls.append(1), [], [])
            return x

    model = keras.Sequential([keras.Input((6,)), Noting(), keras.layers.Dense(2)])
    model.compile("sgd", "mse")
    with pytest.warns(tl.ProfileWarning) as caught:
        model.fit(X, Y, verbose=0, callbacks=[tl.KerasCallback(tmp_path)])
    assert any("did not time it" in str(warning.message) for warning in caught)
    assert (len(calls), tl.load(tmp_path).macs) == (1, 2 * 20 * 6 * 2)


def test_a_step_past_the_limit_is_counted_but_not_timed(tmp_path, keras, monkeypatch):
    monkeypatch.setattr("tfprof_logger.api.callback._MOST_TRACED_OPS", 10)
    with pytest.warns(tl.ProfileWarning, match="the limit is 10"):
        fitted(keras, [callback := tl.KerasCallback(tmp_path)])
    assert (callback.profile.macs, callback.profile.tables.timings) == (STEP_MACS, ())


def test_a_network_in_the_loss_adds_no_parameters(tmp_path, keras):
    model, features = (keras.Sequential([keras.Input((n,)), keras.layers.Dense(2)]) for n in (6, 2))
    model.compile("sgd", lambda wanted, got: tf.square(features(wanted) - features(got)))
    model.fit(X, Y, verbose=0, callbacks=[callback := tl.KerasCallback(tmp_path, runs=0)])
    assert callback.profile.params == 6 * 2 + 2


@pytest.mark.parametrize("lengths", [(3, 3), (3, 5)])
def test_inputs_of_varying_shape_are_counted_at_one_batch(tmp_path, keras, lengths):
    model = keras.Sequential([keras.Input((None, 6)), keras.layers.Dense(2)])
    model.compile("sgd", "mse")
    data = tf.data.Dataset.from_tensor_slices(list(lengths)).map(lambda n: (tf.ones((4, n, 6)), tf.ones((4, n, 2))))
    if len(set(lengths)) == 1:
        data = data.map(lambda x, y: (tf.ensure_shape(x, (None, 3, 6)), tf.ensure_shape(y, (None, 3, 2))))
    model.fit(data, verbose=0, callbacks=[tl.KerasCallback(tmp_path, runs=0)])
    logged = tl.load(tmp_path)
    assert (logged.phases["forward"].macs, "one batch" in str(logged)) == (4 * 3 * 12, len(set(lengths)) > 1)
