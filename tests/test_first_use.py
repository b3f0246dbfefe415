"""What a newcomer tries first, with the usual mistakes."""

import re
import shlex

import numpy as np
import pytest
import tensorflow as tf
from tensorflow.compat import v1

import tfprof_logger as tl
from tfprof_logger.cli.main import main


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("COLUMNS", raising=False)

    def run(line):
        status = main(shlex.split(line))
        output = capsys.readouterr()
        return status, output.out + output.err

    return run


def save(function, path, **specs):
    module = tf.Module()
    module.weight = tf.Variable(tf.ones([4, 4]))
    signature = [tf.TensorSpec(shape, name=name) for name, shape in specs.items()]
    module.serve = tf.function(lambda *inputs: function(module.weight, *inputs), input_signature=signature)
    tf.saved_model.save(module, path, signatures=module.serve)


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


def test_a_remedy_can_be_pasted(command):
    def model(weight, a, b):
        total = tf.reduce_sum(a @ weight + b, axis=1)
        return tf.while_loop(lambda x: tf.norm(x) > 1, lambda x: [x @ weight], [total], name="settle")

    save(model, "model", a=[None, None, 4], b=[None, None, 4])
    line = "report model"
    for flags in ("--shape a=1,N,4 --shape b=1,N,4", "--trips settle=N"):
        status, text = command(line)
        assert (status, f"Pass {flags} (in Python" in text) == (3, True)
        line += " " + flags.replace("N", "5")
    status, text = command(line + " --format csv")
    assert (status, f",{5 * 16 + 5 * 16}," in text) == (0, True)


@pytest.mark.parametrize(
    "line",
    [
        "show model -o model/saved_model.pb",
        "report copy.pb -o copy.pb --format json",
        "diff model copy.pb -o ./copy.pb --format json",
        "measure model -o model/saved_model.pb",
    ],
)
def test_no_command_writes_over_a_model(command, tmp_path, line):
    save(lambda weight, x: x @ weight, "model", x=[1, 4])
    before = (tmp_path / "model/saved_model.pb").read_bytes()
    (tmp_path / "copy.pb").write_bytes(before)
    status, text = command(line)
    assert (status, "would overwrite" in text) == (2, True)
    assert {(tmp_path / name).read_bytes() for name in ("model/saved_model.pb", "copy.pb")} == {before}


def test_a_searched_log_directory_is_one_row(command):
    tl.write_op_log(lambda x: x @ x, "store/log", inputs=[tf.TensorSpec((3, 3))])
    assert [(row.macs, row.error) for row in tl.report("store")] == [(27, None)]
    assert command("report store")[1].startswith("Model")


def test_the_rows_of_a_version_1_training_graph():
    with tf.Graph().as_default() as graph:
        x, labels = v1.placeholder(tf.float32, [2, 4]), v1.placeholder(tf.int32, [2])
        with v1.variable_scope("block"):
            x = x @ v1.get_variable("w", [4, 4])
            with v1.variable_scope("inner"):
                x = x @ v1.get_variable("w", [4, 3])
        v1.train.AdamOptimizer().minimize(v1.losses.sparse_softmax_cross_entropy(labels, x, scope="loss"))
    result = tl.profile(graph)
    assert [layer.name for layer in result.layers if layer.flops] == ["block", "block/inner", "loss", "Adam"]
    assert result.view().css("#block/inner").subtotal["macs"] == 3 * (2 * 4 * 3)


def test_a_graph_def_with_variables_can_be_measured():
    with tf.Graph().as_default() as graph:
        v1.placeholder(tf.float32, [2, 4]) @ v1.get_variable("w", [4, 3])
    result = tl.measure(graph.as_graph_def(), runs=1, peaks=False)
    assert (result.macs, result.layers[0].execution_time_ms > 0) == (2 * 4 * 3, True)


def test_measuring_and_reporting_take_what_profile_takes(keras, tmp_path):
    model = keras.Sequential([keras.Input((5,)), keras.layers.Dense(3)])
    assert tl.measure(model, keras.Input((5,)), batch=2, runs=1, peaks=False).macs == 2 * 5 * 3
    model.save(tmp_path / "model.keras")
    assert tl.report(tmp_path, training=True)[0].macs == 2 * (5 * 3)  # The product, and its weight's gradient.


def test_slips_that_would_pass_in_silence(tmp_path):
    with pytest.raises(tl.ProfileError, match="outputs is empty"):
        tl.profile(lambda x: x @ x, tf.TensorSpec((3, 3)), outputs=[])
    with pytest.warns(tl.ProfileWarning, match=r"view\(\)\.save"):
        tl.profile(lambda x: x @ x, tf.TensorSpec((3, 3))).save(tmp_path / "costs.csv")


def test_inputs_have_the_names_that_the_user_wrote(keras):
    class Pair(keras.Model):
        def call(self, pair):
            return pair["left"] @ pair["a_right"] if isinstance(pair, dict) else pair @ pair

    specs = {"left": tf.TensorSpec((2, None)), "a_right": tf.TensorSpec((None, 7))}
    for source in (Pair(), lambda pair: pair["left"] @ pair["a_right"]):
        assert tl.profile(source, specs, shapes={"left": (2, 3), "a_right": (3, 7)}).macs == 2 * 3 * 7
    assert list(tl.profile(Pair(), np.ones((2, 2), "float32")).inputs) == ["pair"]


def test_an_exported_separable_convolution_is_one_row(keras, tmp_path):
    layers = [keras.layers.SeparableConv2D(4, 3, name="separable_conv2d"), keras.layers.Dense(2, name="head")]
    keras.Sequential([keras.Input((5, 5, 2)), *layers]).export(str(tmp_path))
    rows = [(layer.name, layer.parameters) for layer in tl.profile(tmp_path).layers]
    assert rows == [("separable_conv2d", 3 * 3 * 2 + 2 * 4 + 4), ("head", 4 * 2 + 2)]


def test_a_damaged_baseline_is_quoted(command, tmp_path):
    (tmp_path / "old.json").write_text("[\n// last week\n]")
    status, text = command("report model --baseline old.json")
    assert (status, "// last week" in text) == (2, True)


def test_a_log_directory_that_is_a_file(command, tmp_path):
    (tmp_path / "logs").write_text("")
    assert command("log model logs") == (2, "tfprof-logger: error: LOG_DIR must be a folder, but logs is a file.\n")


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


def test_a_loaded_model_takes_an_example(tmp_path):
    save(lambda weight, x: x @ weight, str(tmp_path), x=(None, 4))
    assert tl.profile(tf.saved_model.load(str(tmp_path)), np.ones((3, 4), "float32")).macs == 3 * 16


def test_one_remedy_covers_every_part_of_a_partition():
    def experts(x):
        return [part @ tf.ones((4, 2)) for part in tf.dynamic_partition(x, tf.cast(x[:, 0], tf.int32), 3, name="route")]

    assert (
        "route=N,4 --shape route:1=N,4 --shape route:2=N,4"
        in tl.profile(experts, tf.ones((9, 4)).numpy()).gaps[0].remedy
    )


def test_an_exported_mixed_precision_model_has_a_row_for_each_layer(keras, tmp_path):
    mixed = {"dtype": "mixed_float16"}
    stack = [keras.layers.Conv2D(4, 3, name="conv.0", **mixed), keras.layers.Dense(2, name="head", **mixed)]
    keras.Sequential([keras.Input((8, 8, 3)), *stack]).export(str(tmp_path))
    result = tl.profile(tmp_path)
    assert [(row.name, row.parameters) for row in result.layers if row.parameters] == [("conv.0", 112), ("head", 10)]
    assert result.view().css("#conv.0").subtotal["parameters"] == 112


def test_what_follows_a_growing_loop_gets_a_remedy_that_works(monkeypatch):
    def grown(x, rows):
        def goes_on(y):
            return tf.shape(y)[0] < rows

        (y,) = tf.while_loop(goes_on, lambda y: [tf.concat([step(y), x], 0)], [x], [tf.TensorShape([None, 4])])
        return y @ tf.ones((4, 4))

    step, specs = tf.identity, (tf.TensorSpec((1, 4)), tf.TensorSpec((), tf.int32))
    (gap,) = tl.profile(grown, *specs).gaps
    assert "--trips while=N" in gap.remedy
    assert tl.profile(grown, *specs, trips=2).macs == 3 * 16
    monkeypatch.setattr("tfprof_logger.interpreter.loops.MOST_STEPPED_OPS", 100)
    step = tf.negative
    assert tl.profile(lambda x: grown(x, 1000), specs[0]).gaps[-1].remedy == "See the gap of that loop."
