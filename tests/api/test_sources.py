"""The forms that a model comes in, and the variables that each tells of."""

import subprocess
import sys

import pytest
import tensorflow as tf
from sessions import DENSE_PARAMS, dense_flops, dense_macs, dense_net, traced_dense, v1
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

import tfprof_logger as tl

SPEC = tf.TensorSpec((3, 4))


def test_a_graph_counts_its_sinks_but_not_initialisers_savers_or_summaries():
    net = dense_net()
    with net.graph.as_default():
        v1.summary.histogram("logits", net.y)
        v1.summary.merge_all(), v1.global_variables_initializer(), v1.train.Saver()
        meta_graph = v1.train.export_meta_graph()
    for form in (net.graph, net.graph.as_graph_def(), meta_graph):
        result = tl.profile(form, batch=2)
        assert (result.flops, result.params, result.trainable_params) == (dense_flops(2), DENSE_PARAMS, DENSE_PARAMS)
        assert list(result.inputs) == ["x"]


@pytest.mark.parametrize("use_resource", [True, False])
def test_version_1_files(tmp_path, use_resource):
    net = dense_net(use_resource, v1.train.MomentumOptimizer(0.1, 0.9))
    with net.graph.as_default(), v1.Session() as session:
        session.run(v1.global_variables_initializer())
        v1.saved_model.simple_save(session, str(tmp_path / "saved"), {"pixels": net.x}, {"scores": net.y})
        v1.train.export_meta_graph(str(tmp_path / "model.meta"))
        frozen = v1.graph_util.convert_variables_to_constants(session, net.graph.as_graph_def(), [net.y.op.name])
    (tmp_path / "frozen.pb").write_bytes(frozen.SerializeToString())
    for file, options in (("saved", {}), ("frozen.pb", {}), ("model.meta", {"outputs": ["logits/BiasAdd"]})):
        result = tl.profile(tmp_path / file, batch=4, **options)
        assert (result.flops, result.params, result.complete) == (dense_flops(4), DENSE_PARAMS, True)
    training = tl.profile(tmp_path / "model.meta", batch=4)
    assert (training.macs, training.params) == (3 * dense_macs(4), DENSE_PARAMS)
    assert tl.profile(tmp_path / "frozen.pb", outputs="hidden/Relu:0").macs == 784 * 256
    with pytest.raises(tl.ProfileError, match=r"no output or op named 'score'.*scores"):
        tl.profile(tmp_path / "saved", outputs=["score"])


def test_a_file_is_read_without_tensorflow_or_its_weights(tmp_path):
    module = tf.Module()
    module.w = tf.Variable(tf.ones((4, 5)))
    tf.saved_model.save(module, str(tmp_path), tf.function(lambda x: x @ module.w).get_concrete_function(SPEC))
    tf.io.gfile.rmtree(str(tmp_path / "variables"))
    script = (
        "import sys, tfprof_logger as t; print(t.profile(sys.argv[1]).macs, {'tensorflow', 'numpy'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", script, tmp_path], text=True) == "60 set()\n"


def test_what_needs_tensorflow_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorflow", None)
    with pytest.raises(tl.ProfileError, match="pip install tensorflow"):
        tl.profile(lambda x: x)


def test_a_variable_passed_as_an_argument():
    result = tl.profile(lambda x, w: x @ w, SPEC, tf.Variable(tf.ones((4, 5))))
    assert (result.macs, result.params, list(result.inputs)) == (60, 20, ["x"])


def test_the_graph_def_of_a_function_never_loses_its_variables_silently():
    w = tf.Variable(tf.ones((4, 5)))
    graph = tf.function(lambda x: x @ w).get_concrete_function(SPEC).graph
    result = tl.profile(graph.as_graph_def(add_shapes=True))
    assert (result.macs, result.params, result.complete, list(result.inputs)) == (60, 20, True, ["x"])
    bare = tl.profile(graph.as_graph_def())
    assert (bare.macs, bare.params) == (60, 20) or not (bare.macs_complete or bare.tables.params_complete)


def test_a_model_built_under_a_strategy(keras):
    with tf.distribute.MirroredStrategy(["CPU:0"]).scope():
        model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(5)])
    for source in (model, lambda x: model(x)):
        result = tl.profile(source, SPEC)
        assert (result.macs, result.params, result.trainable_params) == (60, 25, 25)


def test_frozen_layers_are_not_trained(keras, tmp_path):
    model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(5), keras.layers.Dense(2)])
    model.layers[0].trainable = False
    result = tl.profile(model, training=True)
    assert (result.macs, result.params, result.trainable_params) == (20 + 10 + 10, 37, 12)
    model.export(str(tmp_path))
    assert tl.profile(tmp_path).trainable_params == 12


def test_a_model_with_a_vocabulary(keras):
    words = keras.layers.TextVectorization(vocabulary=["a", "b"], output_sequence_length=3)
    model = keras.Sequential(
        [keras.Input((1,), dtype="string"), words, keras.layers.Embedding(4, 5), keras.layers.Dense(2)]
    )
    result = tl.profile(model)
    assert (result.macs, result.params, result.complete) == (3 * 5 * 2, 20 + 12, True)


def test_the_parts_of_a_ragged_input_are_not_a_batch(tmp_path):
    function = tf.function(lambda rows: tf.reduce_sum(rows, 1) @ tf.ones((4, 5)))
    spec = tf.RaggedTensorSpec([None, None, 4], ragged_rank=1)
    tf.saved_model.save(tf.Module(), str(tmp_path), function.get_concrete_function(spec))
    assert not tl.profile(tmp_path).macs_complete
    assert tl.profile(tmp_path, shapes={"rows": (7, 4), "rows_1": (3,)}).macs == 2 * 20


def test_set_shape_is_seen_on_the_next_call():
    with tf.Graph().as_default() as graph:
        x = v1.placeholder(tf.float32)
        tf.negative(x)
    assert not tl.profile(graph).complete
    x.set_shape((2, 7))
    assert tl.profile(graph).flops == 14


def test_a_gap_blames_the_input_behind_a_computed_shape():
    function = tf.function(lambda x: -tf.reshape(x, [tf.shape(x)[0], -1])).get_concrete_function(tf.TensorSpec(None))
    assert [gap.cause for gap in tl.profile(function).gaps] == ["the shape of the input 'x' is unknown"]


def test_shapes_that_do_not_fit_the_model_are_an_error():
    function = tf.function(lambda x: x @ tf.ones((4, 5))).get_concrete_function(tf.TensorSpec((None, None)))
    with pytest.raises(tl.ProfileError, match=r"do not fit the model.*MatMul"):
        tl.profile(function, shapes=(2, 3))


def test_an_op_without_a_shape_rule_takes_tensorflows(monkeypatch):
    from tfprof_logger.rules.tensorflow.registry import RULES

    monkeypatch.setitem(RULES, "Tile", RULES["Tile"]._replace(shapes=None))
    function = tf.function(lambda x: -tf.tile(x, [2, 3])).get_concrete_function(tf.TensorSpec((None, 4)))
    assert tl.profile(function.graph.as_graph_def(), batch=5).flops == 10 * 12
    monkeypatch.setitem(sys.modules, "tensorflow", None)
    (gap,) = tl.profile(function.graph.as_graph_def(add_shapes=True), batch=5).gaps
    assert ("'Tile'" in gap.cause, "Installing TensorFlow" in gap.remedy) == (True, True)


def test_a_signature_takes_plain_python_values_among_the_examples():
    weights = tf.Variable(tf.ones((4, 4)))

    @tf.function(input_signature=[tf.TensorSpec((None, 4)), tf.TensorSpec((), tf.int32)])
    def repeated(x, steps=2):
        return tf.while_loop(lambda i, h: i < steps, lambda i, h: (i + 1, h @ weights), (0, x))[1]

    for function in (repeated, repeated.get_concrete_function()):
        assert tl.profile(function, tf.ones((5, 4)), 3).macs == 3 * 5 * 16
        assert tl.profile(function, [[1.0] * 4] * 2, 3).macs == 3 * 2 * 16
        assert tl.profile(function, tf.ones((5, 4)), trips=2).macs == 2 * 5 * 16
    with pytest.raises(tl.ProfileError, match="does not fit the function's signature"):
        tl.profile(repeated, tf.ones((5, 4)), "three")


def test_outputs_go_by_a_functions_keys_or_come_as_a_nest_of_fetches():
    def heads(x):
        return {"wide": x @ tf.ones((4, 9)), "narrow": x @ tf.ones((4, 2))}

    assert [tl.profile(heads, SPEC, outputs=key).macs for key in ("wide", "narrow")] == [12 * 9, 12 * 2]
    net = dense_net()
    assert tl.profile(net.graph, outputs={"scores": [net.y]}).macs == dense_macs(1)


def test_slots_made_inside_a_variable_scope_are_not_parameters():
    with tf.Graph().as_default() as graph:
        loss = tf.reduce_sum(v1.placeholder(tf.float32, (3, 4)) @ v1.get_variable("w", (4, 5)))
        with v1.variable_scope("train"):
            v1.train.AdamOptimizer().minimize(loss)
    assert [tl.profile(form).params for form in (graph, graph.as_graph_def())] == [20, 20]


def test_a_variable_that_starts_from_another_leaves_the_initialiser_out():
    with tf.Graph().as_default() as graph:
        v1.train.ExponentialMovingAverage(0.9).apply([v1.get_variable("w", (4, 5), use_resource=False)])
    assert tl.profile(graph).flops == 1 + 3 * 20  # average -= (average - w) * (1 - decay)


def test_runs_of_different_shapes_in_one_run_meta_are_refused():
    net = dense_net()
    run_meta = traced_dense(net, 2)
    run_meta.MergeFrom(traced_dense(net, 3))
    with pytest.raises(tl.ProfileError, match="several runs"):
        tl.profile(net.graph, run_meta=run_meta)


def test_a_frozen_switch_case_takes_one_branch():
    weights = tf.Variable(tf.ones((4, 4)))

    @tf.function(input_signature=[SPEC, tf.TensorSpec((), tf.int32)])
    def pick(x, index):
        return tf.switch_case(index, [lambda: -x, lambda: x @ weights @ weights, lambda: x @ weights])

    frozen = convert_variables_to_constants_v2(pick.get_concrete_function()).graph.as_graph_def()
    assert "_SwitchN" in {node.op for node in frozen.node}
    results = [tl.profile(frozen, values=values) for values in (*({"index": n} for n in (0, 1, 2, 7)), None)]
    assert [(result.macs, result.complete) for result in results] == [(n * 48, True) for n in (0, 2, 1, 1, 2)]


def test_the_fillers_that_freezing_adds_are_not_inputs():
    keras = pytest.importorskip("tf_keras")
    model = keras.Sequential([keras.layers.Masking(input_shape=(None, 4)), keras.layers.GRU(5)])
    function = tf.function(model).get_concrete_function(tf.TensorSpec((None, None, 4), name="x"))
    result = tl.profile(convert_variables_to_constants_v2(function).graph.as_graph_def(), shapes=(2, 7, 4))
    steps = 7 + 1  # One more tells Keras the output's shape.
    assert (result.macs, result.complete, list(result.inputs)) == (steps * 2 * (4 + 5) * 15, True, ["x"])


@pytest.mark.parametrize("optimiser", ["Adam", "Adafactor"])
def test_a_training_steps_averages_and_factored_moments_are_not_parameters(optimiser):
    keras = pytest.importorskip("tf_keras")
    model = keras.Sequential([keras.layers.Dense(6, input_shape=(4,))])
    model.compile(getattr(keras.optimizers, optimiser)(use_ema=True), "mse")
    assert tl.profile(lambda x, y: model.train_step((x, y)), SPEC, tf.TensorSpec((3, 6))).params == 4 * 6 + 6


def test_moving_statistics_are_parameters_even_where_a_gradient_reads_them():
    with tf.Graph().as_default() as graph:
        x, scale = v1.placeholder(tf.float32, (3, 4)), v1.get_variable("scale", (4,))
        mean = v1.get_variable("moving_mean", (4,), trainable=False)
        mean.assign_add(tf.reduce_mean(x, 0))
        v1.train.GradientDescentOptimizer(0.1).minimize(tf.reduce_sum((x - mean) * scale))
    assert tl.profile(graph).params == 8
