"""Files that TensorFlow and Keras wrote: models with no signature, Keras's own formats, and mutations."""

import json
import random
import subprocess
import sys
import zipfile
from pathlib import Path

import h5py
import numpy as np
import pytest
import tensorflow as tf

import tfprof_logger as tl
from tools.fuzz_seeds import write_seeds

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


class Callable(tf.Module):
    def __init__(self):
        self.weight, self.scale = tf.Variable(tf.ones([4, 3])), tf.constant([2, 3])

    @tf.function
    def __call__(self, x, training=False):
        y = tf.tile(x, self.scale)[:, :4] @ self.weight
        return y @ tf.transpose(y) if training else y


def test_a_model_with_no_signature_uses_its_call(tmp_path):
    def saved():
        tf.saved_model.save(model, str(tmp_path), signatures={})
        return tmp_path

    model = Callable()
    with pytest.raises(tl.ProfileError, match="no traced __call__"):
        tl.profile(saved())
    for training in (False, True):
        model.__call__.get_concrete_function(tf.TensorSpec([None, 4]), training=training)
    (row,) = tl.report(saved(), shapes={"x": [5, 4]})
    assert (row.signature, row.macs, row.params, row.complete) == ("__call__", 2 * 5 * 12, 12, True)
    model.__call__.get_concrete_function(tf.TensorSpec([7, 5]))
    with pytest.raises(tl.ProfileError, match=r"several inputs.*7, 5"):
        tl.profile(saved())


@pytest.mark.parametrize("suffix", [".keras", ".h5"])
@pytest.mark.parametrize("functional", [False, True])
def test_keras_files(keras, tmp_path, suffix, functional):
    layers = [keras.layers.Conv2D(8, 3, activation="relu"), keras.layers.BatchNormalization(), keras.layers.Flatten()]
    inner = keras.Sequential([keras.Input((10, 10, 3), name="image"), *layers, keras.layers.Dense(200)])
    image = keras.Input((10, 10, 3), name="image")
    model = keras.Model(image, keras.layers.Add()([y := inner(image), y])) if functional else inner
    for compiled in (inner, model):
        compiled.compile("adam", lambda a, b: a - b)
    model.save(tmp_path / f"m{suffix}")
    rows = tl.report(tmp_path, batch=[1, 2])
    macs = 8 * 8 * 27 * 8 + 512 * 200
    assert [(row.macs, row.params, row.error) for row in rows] == [
        (n * macs, model.count_params(), None) for n in (1, 2)
    ]
    assert rows[0].trainable_params == model.count_params() - 16 and rows.ok


@pytest.mark.parametrize("suffix", [".keras", ".h5"])
def test_code_in_a_keras_file_never_runs(keras, tmp_path, suffix):
    marker = tmp_path / "ran"
    layer = keras.layers.Lambda(lambda x, path: (open(path, "w").close(), x)[1], arguments={"path": str(marker)})
    keras.Sequential([keras.Input((4,)), layer]).save(tmp_path / f"m{suffix}")
    marker.unlink()
    with pytest.raises(tl.ProfileError, match="holds code"):
        tl.profile(tmp_path / f"m{suffix}")
    assert not marker.exists()


def with_layer(folder, suffix, version, layer):
    """A file whose configuration was written by hand."""
    shape = {"batch_shape" if version == "3" else "batch_input_shape": [None, 4]}
    layers = [{"module": "keras.layers", "class_name": "InputLayer", "config": shape | {"name": "x"}}, layer]
    model = {"module": "keras", "class_name": "Sequential", "config": {"name": "m", "layers": layers}}
    config = json.dumps(model | {"build_config": {"input_shape": [None, 4]}})
    path = folder / f"m{suffix}"
    if suffix == ".h5":
        with h5py.File(path, "w") as file:
            file.attrs.update(model_config=config, keras_version=version)
    else:
        with zipfile.ZipFile(path, "w") as file:
            file.writestr("config.json", config)
            file.writestr("metadata.json", "{}")
    return path


def dense(**config):
    return {"module": "keras.layers", "class_name": "Dense", "config": {"units": 2} | config}


@pytest.mark.parametrize(
    "layer",
    [
        {"module": "planted", "class_name": "Layer", "config": {}},
        {"module": "keras.utils", "class_name": "get_file", "config": {}},
        dense(activation={"module": "builtins", "class_name": "function", "config": "eval"}),
        dense(activation={"module": "planted", "class_name": "function", "config": "relu"}),
        {"class_name": "Lambda", "config": {"function": "relu", "function_type": "function", "module": "planted"}},
        {"class_name": "TFOpLambda", "config": {"function": "io.write_file"}},
        {"class_name": "TensorFlowOpLayer", "config": {"node_def": {"op": "WriteFile"}}},
        {"module": "keras.layers", "class_name": "TFSMLayer", "config": {"filepath": "other"}},
        {"module": "keras.layers", "class_name": "StringLookup", "config": {"vocabulary": "planted.py"}},
    ],
)
@pytest.mark.parametrize(("suffix", "version"), [(".keras", "2"), (".keras", "3"), (".h5", "2"), (".h5", "3")])
def test_a_keras_file_reaches_nothing_outside_keras(tmp_path, monkeypatch, layer, suffix, version):
    (tmp_path / "planted.py").touch()
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(tl.ProfileError, match=r"for safety|not part of Keras"):
        tl.profile(with_layer(tmp_path, suffix, version, layer))
    assert "planted" not in sys.modules


def test_arithmetic_used_as_layers_is_loaded(keras, tmp_path):
    x = keras.Input((6,))
    keras.Model(x, getattr(keras, "ops", tf).square(x[:, 1:] * 2.0)).save(tmp_path / "m.keras")
    assert tl.profile(tmp_path / "m.keras").flops == 5 + 5


def test_the_weights_of_a_keras_file_take_no_memory(keras, tmp_path):
    version = "3" if hasattr(keras, "ops") else "2"
    result = tl.profile(with_layer(tmp_path, ".keras", version, dense(units=10**12)))
    assert (result.macs, result.params) == (4 * 10**12, 5 * 10**12)


def test_a_layer_that_the_caller_registered_is_loaded(keras, tmp_path):
    class Twice(keras.layers.Layer):
        def call(self, x):
            return x * 2

    keras.Sequential([keras.Input((4,)), Twice()]).save(tmp_path / "m.keras")
    assert "'Twice', which is not part of Keras" in tl.report(tmp_path)[0].error
    with keras.utils.custom_object_scope({"Twice": Twice}):
        assert tl.profile(tmp_path / "m.keras").flops == 4


def test_keras_weights_alone(keras, tmp_path):
    keras.Sequential([keras.Input((4,)), keras.layers.Dense(2)]).save_weights(tmp_path / "m.weights.h5")
    with pytest.raises(tl.ProfileError, match="weights or data but no model"):
        tl.profile(tmp_path / "m.weights.h5")


@pytest.mark.skipif(sys.platform != "linux", reason="the memory cap needs Linux")
def test_mutated_files_end_in_a_result_or_our_own_error(tmp_path):
    write_seeds(tmp_path / "seeds")
    assert not any(row.error for row in tl.report(tmp_path / "seeds", jobs=1))
    command = [sys.executable, "-m", "tools.fuzz", tmp_path / "seeds", "--count=800", "--findings", tmp_path / "found"]
    result = subprocess.run(command, cwd=Path(__file__).parents[3], capture_output=True, text=True, timeout=600)
    assert result.returncode == 0, result.stdout + result.stderr
    assert "'counted'" in result.stdout and "'refused'" in result.stdout


def test_keras_files_that_are_quantised_or_weigh_their_tokens(tmp_path):
    keras = pytest.importorskip("keras", "3.0")
    words = keras.layers.TextVectorization(output_mode="tf_idf")
    words.adapt(["a b c", "d e"])
    weighing = keras.Sequential([keras.Input((1,), dtype="string"), words, keras.layers.Dense(3)])
    quantised = keras.Sequential([keras.Input((6,)), keras.layers.Dense(3)])
    quantised.quantize("int8")
    for model in (weighing, quantised):
        model.save(tmp_path / "model.keras")
        result = tl.profile(tmp_path / "model.keras")
        assert (result.macs, result.params) == (6 * 3, model.count_params())


def test_a_custom_layer_in_an_h5_file_is_named(keras, tmp_path):
    x = keras.Input((4,))
    keras.Model(x, type("MyDense", (keras.layers.Dense,), {})(2)(x)).save(tmp_path / "model.h5")
    assert "uses 'MyDense'" in tl.report(tmp_path / "model.h5")[0].error


@pytest.mark.parametrize("steps", [10**9, 3000, 20])
def test_a_keras_file_that_unrolls_too_far_is_refused(keras, tmp_path, monkeypatch, steps):
    """By its steps, and by its ops. The file is saved at 2 steps, since Keras 2 unrolls as it builds."""
    monkeypatch.setattr("tfprof_logger.frontends.tensorflow.keras_files.reading.MOST_OPS", 500)
    keras.Sequential([keras.Input((2, 7)), keras.layers.GRU(4, unroll=True)]).save(tmp_path / "short.keras")
    with zipfile.ZipFile(tmp_path / "short.keras") as short, zipfile.ZipFile(tmp_path / "long.keras", "w") as long:
        for name in short.namelist():
            long.writestr(name, short.read(name).replace(b"null, 2, 7", b"null, %d, 7" % steps))
    short, long = tl.report([tmp_path / "short.keras", tmp_path / "long.keras"])
    assert short.macs == 2 * 3 * 4 * (7 + 4) and "the limit" in long.error


def test_reading_a_keras_file_leaves_the_random_state(keras, tmp_path):
    def build():
        return keras.Sequential([keras.Input((4,)), keras.layers.Dense(3), keras.layers.Dropout(0.5)])

    def draws(between):
        keras.utils.set_random_seed(1)
        between()
        return build().get_weights()[0].tolist(), random.random(), np.random.random(), float(tf.random.uniform(()))

    build().save(tmp_path / "model.keras")
    assert draws(lambda: tl.profile(tmp_path / "model.keras")) == draws(lambda: None)
