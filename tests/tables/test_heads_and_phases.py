"""Training steps: which heads are counted, and which phase each op is in."""

import json

import numpy as np
import pytest
import tensorflow as tf
from sessions import v1

import tfprof_logger as tl
from tfprof_logger.cli.main import main

X = tf.TensorSpec((4, 100))
PRODUCT = 4 * 100 * 10


def macs_by_phase(result):
    assert [sum(figures) for figures in zip(*result.phases.values(), strict=True)] == [result.flops, result.macs]
    return tuple(cost.macs for cost in result.phases.values())


def assumed(result, kind):
    return " ".join(each.message for each in result.assumptions if each.kind == kind)


def trainer(scope="model", optimisers=(v1.train.AdamOptimizer,), resource=True):
    """One product that is trained, and a head with fifty times its work that no step runs."""
    with tf.Graph().as_default() as graph:
        with v1.variable_scope(scope, use_resource=resource):
            x, weight = v1.placeholder(tf.float32, (4, 100), "x"), v1.get_variable("w", (100, 10))
            loss = tf.reduce_sum((x @ weight) ** 2)
            tf.argmax(tf.tile(x, (50, 1)) @ weight * v1.get_variable("bonus", (10,)), name="search")
        for make in optimisers:
            make(0.1).minimize(loss, v1.train.get_or_create_global_step())
        v1.train.ExponentialMovingAverage(0.9).apply([weight])
        v1.train.Saver()
    return graph


def export(graph, path):
    with graph.as_default():
        v1.train.export_meta_graph(str(path))


@pytest.mark.parametrize("resource", [False, True])
@pytest.mark.parametrize("form", ["graph", "model.meta", "graph.pbtxt"])
def test_a_graph_is_counted_at_its_training_step(tmp_path, form, resource):
    graph = trainer(resource=resource)
    export(graph, tmp_path / "model.meta")
    tf.io.write_graph(graph, str(tmp_path), "graph.pbtxt")
    result = tl.profile(graph if form == "graph" else tmp_path / form)
    assert macs_by_phase(result) == (PRODUCT, 2 * PRODUCT, 0)  # `minimize` holds on to the input's gradient.
    assert result.phases["update"].flops == 12 * 1000 + 2
    assert (result.params, result.trainable_params, result.complete) == (1010, 1010, True)
    assert "'Adam'" in assumed(result, "step") and "model/search" in assumed(result, "step")


def test_every_head_or_one_can_be_asked_for():
    assert tl.profile(trainer(), outputs="*").macs == 53 * PRODUCT
    search = tl.profile(trainer(), outputs="model/search")
    assert (macs_by_phase(search), assumed(search, "step")) == ((50 * PRODUCT, 0, 0), "")


@pytest.mark.parametrize("second", [v1.train.GradientDescentOptimizer, v1.train.AdamOptimizer])
def test_of_two_optimisers_for_the_same_weights_one_is_counted(second):
    assert tl.profile(trainer(optimisers=(v1.train.AdamOptimizer, second))).macs == 3 * PRODUCT


def test_optimisers_for_different_weights_make_one_step():
    with tf.Graph().as_default() as graph:
        x, step = v1.placeholder(tf.float32, (4, 100)), v1.train.get_or_create_global_step()
        for name in ("generator", "critic"):
            weight = v1.get_variable(name, (100, 10))
            v1.train.AdamOptimizer(name=name + "_step").minimize(tf.reduce_sum((x @ weight) ** 2), step, [weight])
    result = tl.profile(graph)
    assert macs_by_phase(result) == (2 * PRODUCT, 4 * PRODUCT, 0)
    assert "'generator_step', 'critic_step'" in assumed(result, "step")


def test_a_step_inside_a_function_is_found():
    with tf.Graph().as_default() as graph:
        x, weight = v1.placeholder(tf.float32, (4, 100)), tf.Variable(tf.ones((100, 10)))

        @tf.function
        def step(x):
            with tf.GradientTape() as tape:
                loss = tf.reduce_sum((x @ weight) ** 2)
            weight.assign_sub(tape.gradient(loss, weight))

        step(x)
        tf.tile(x, (50, 1)) @ weight
    assert macs_by_phase(tl.profile(graph)) == (PRODUCT, PRODUCT, 0)


def test_the_log_of_a_training_graph_has_every_op(tmp_path):
    graph = trainer()
    entries = {entry.name: entry for entry in tl.merge_default_with_oplog(graph).log_entries}
    assert list(entries) == [op.name for op in graph.get_operations()]
    assert (entries["model/matmul_1"].float_ops, list(entries["model/matmul_1"].types)) == (100 * PRODUCT, [])


def test_measuring_runs_the_step_that_is_counted():
    result = tl.measure(trainer(), runs=1, warmup=0, peaks=False)
    assert macs_by_phase(result)[0] == PRODUCT and "model/search" in assumed(result, "step")
    total = result.view("time").total
    assert total["forward_ms"] + total["backward_ms"] + total["update_ms"] == pytest.approx(total["time_ms"])


@pytest.mark.parametrize(
    "scope",
    ["upgrade", "gradients", "x_grad", "gradient_tape", "Adam", "moving_mean", "seed", "save"],
)
def test_a_scopes_name_changes_no_figure(scope):
    named, plain = (tl.profile(trainer(name).as_graph_def()) for name in (scope, "model"))
    assert (named.phases, named.params, named.trainable_params) == (plain.phases, 1010, 1010)


def step_with(layer, optimiser=None):
    first, second = tf.Variable(tf.ones((100, 10))), tf.Variable(tf.ones((10, 10)))

    def step(x):
        with tf.GradientTape() as tape:
            loss = tf.reduce_sum(layer(x @ first, second) ** 2)
        for weight, gradient in zip((first, second), tape.gradient(loss, (first, second)), strict=True):
            weight.assign_sub(optimiser(gradient) if optimiser else gradient)

    return tl.profile(step, X)


@tf.custom_gradient
def custom_product(h, weight):
    weight = tf.identity(weight)
    return h @ weight, lambda dy: (tf.matmul(dy, weight, transpose_b=True), tf.matmul(h, dy, transpose_a=True))


SMALL = 4 * 10 * 10


@pytest.mark.parametrize(
    ("layer", "again"),
    [
        (tf.matmul, 0),
        (tf.function(lambda h, w: h @ w), 0),
        (lambda h, w: custom_product(h, tf.convert_to_tensor(w)), 0),
        (lambda h, w: tf.recompute_grad(lambda h: tf.tanh(h @ w))(h), SMALL),
    ],
    ids=["plain", "nested", "custom", "recomputed"],
)
def test_gradients_are_backward_however_they_are_made(layer, again):
    assert macs_by_phase(step_with(layer)) == (PRODUCT + SMALL, PRODUCT + 2 * SMALL + again, 0)


def test_an_optimisers_own_products_are_the_update():
    result = step_with(tf.matmul, lambda gradient: gradient @ tf.matmul(gradient, gradient, transpose_a=True))
    assert macs_by_phase(result) == (PRODUCT + SMALL, PRODUCT + 2 * SMALL, 2 * 100 * 100 + 2 * 10 * 100)


def test_a_second_forward_pass_on_an_adversarial_input():
    weight = tf.Variable(tf.ones((100, 10)))

    def gradient(x, of):
        with tf.GradientTape() as tape:
            tape.watch(x)
            loss = tf.reduce_sum((x @ weight) ** 2)
        return tape.gradient(loss, of)

    result = tl.profile(lambda x: weight.assign_sub(gradient(x + tf.sign(gradient(x, x)), weight)), X)
    assert macs_by_phase(result) == (2 * PRODUCT, 2 * PRODUCT, 0)


def test_the_forward_flops_of_a_step_are_those_of_its_forward_pass(keras):
    layers = keras.layers
    model = keras.Sequential([keras.Input((100,)), layers.Dense(10, "swish"), layers.BatchNormalization()])
    optimiser = keras.optimizers.AdamW(global_clipnorm=1.0, use_ema=True)

    def loss(x):
        return tf.reduce_sum(model(x, training=True) ** 2)

    def step(x):
        with tf.GradientTape() as tape:
            value = loss(x)
        weights = model.trainable_weights
        optimiser.apply_gradients(zip(tape.gradient(value, weights), weights, strict=True))
        return value

    result = tl.profile(step, X)
    assert result.phases["forward"].flops == tl.profile(loss, X).flops
    assert result.phases["backward"].flops < 2 * PRODUCT + 100 * 4 * 10 < result.phases["update"].flops
    for phase, cost in result.phases.items():
        assert result.view("op").css(f".{phase}").subtotal["flops"] == cost.flops


def test_the_forward_figure_stands_beside_each_total(tmp_path, capsys):
    path = str(tmp_path / "model.meta")
    export(trainer(), path)
    result = tl.profile(path)
    forward = f"{result.phases['forward'].flops:,}"
    result.save(tmp_path / "saved.tfprof")
    texts = [repr(result), result.to_html(), str(result.diff(result)), str(tl.load(tmp_path / "saved.tfprof"))]
    texts += [str(result.view(name)) for name in ("layers", "op", "scope")]
    texts += [tl.report(path).render(form) for form in ("table", "markdown", "html")]
    assert all(forward in text for text in texts)
    main(["report", path, "--format", "json"])
    assert json.loads(capsys.readouterr().out)[0]["phases"]["forward"]["macs"] == PRODUCT
    assert result.view().to_dict()["model"]["phases"]["backward"]["macs"] == 2 * PRODUCT


def test_inference_is_all_forward():
    result = tl.profile(lambda x: x @ np.ones((100, 10), "float32"), X)
    assert macs_by_phase(result) == (PRODUCT, 0, 0) and "orward" not in str(result) + repr(result)


def test_forward_passes_that_are_vectorised_recomputed_or_attacked():
    weight = tf.Variable(tf.ones((100, 10)))

    def loss(x):
        return tf.reduce_sum(tf.tanh(x @ weight))

    def gradient(function, x, of):
        with tf.GradientTape() as tape:
            tape.watch(x)
            value = function(x)
        return value, tape.gradient(value, of)

    by_example = tl.profile(lambda x: tf.vectorized_map(lambda row: gradient(loss, row[None], weight)[1], x), X)
    assert macs_by_phase(by_example) == (PRODUCT, PRODUCT, 0)
    recomputed = tl.profile(lambda x: gradient(tf.recompute_grad(loss), x, weight), X)
    assert macs_by_phase(recomputed)[0] == PRODUCT
    attacked = tl.profile(lambda x: loss(x + tf.sign(gradient(loss, x, x)[1])), X)
    assert macs_by_phase(attacked) == (2 * PRODUCT, PRODUCT, 0)


def test_gradients_that_are_added_up_and_then_applied():
    with tf.Graph().as_default() as graph:
        weight, total = v1.get_variable("w", (100, 10)), tf.Variable(tf.zeros((100, 10)), trainable=False)
        (gradient,) = tf.gradients(tf.reduce_sum((v1.placeholder(tf.float32, X.shape) @ weight) ** 2), weight)
        tf.group(total.assign_add(gradient), name="accumulate")
        v1.train.GradientDescentOptimizer(0.1).apply_gradients([(total, weight)], name="train")
    result = tl.profile(graph)
    assert (result.params, result.phases["update"].flops) == (1000, 3 * 1000)
    assert "'accumulate', 'train'" in assumed(result, "step")


def test_a_test_for_nan_is_no_recomputation():
    w = tf.Variable(tf.ones((4, 4)))

    def model(x):
        single = tf.cast(x, tf.float32)
        return tf.where(tf.not_equal(single, single), 0.0, single) @ w

    result = tl.profile(model, tf.TensorSpec((3, 4), tf.float64), training=True)
    assert [result.phases[phase].macs for phase in ("forward", "backward")] == [3 * 4 * 4] * 2
