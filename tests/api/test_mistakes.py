"""The usual mistakes in a call get an error or a warning that says what to do."""

import numpy as np
import pytest
import tensorflow as tf

import tfprof_logger as tl


def test_slips_that_would_pass_in_silence(tmp_path):
    with pytest.raises(tl.ProfileError, match="outputs is empty"):
        tl.profile(lambda x: x @ x, tf.TensorSpec((3, 3)), outputs=[])
    with pytest.warns(tl.ProfileWarning, match=r"view\(\)\.save"):
        tl.profile(lambda x: x @ x, tf.TensorSpec((3, 3))).save(tmp_path / "costs.csv")


def test_each_usual_mistake_gets_its_own_advice(keras, tmp_path):
    model, x = keras.Sequential([keras.Input((5,)), keras.layers.Dense(3)]), np.ones((1, 5), "float32")
    mistakes = {
        "To give a shape": lambda: tl.profile(model, tf.TensorShape((1, 5))),
        "one batch": lambda: tl.profile(model, tf.data.Dataset.from_tensors(x)),
        "without the labels": lambda: tl.profile(model, x, x, training=True),
        "Pass the model itself": lambda: tl.profile(model.predict, x),
        "model comes first": lambda: tl.write_op_log(tmp_path, model),
        "no option 'batch_size'.* batch,": lambda: tl.write_op_log(model, tmp_path, batch_size=4),
        "no option 'update_freq'": lambda: tl.KerasCallback(tmp_path, update_freq=2),
    }
    for advice, mistake in mistakes.items():
        with pytest.raises(tl.ProfileError, match=advice):
            mistake()
