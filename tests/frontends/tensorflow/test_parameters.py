"""Which of the variables that a function captures are parameters. Keras's `count_params` is the yardstick."""

import functools

import numpy as np
import pytest
import tensorflow as tf
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

import tfprof_logger as tl
from tfprof_logger.cli.main import main

X, Y = tf.TensorSpec((4, 100)), tf.TensorSpec((4, 10))
PARAMS = 100 * 10 + 10


def dense(keras):
    return keras.Sequential([keras.Input((100,)), keras.layers.Dense(10, "sigmoid")])


def train(model, optimiser, metric, x, y):
    with tf.GradientTape() as tape:
        predicted = model(x)
        loss = tf.reduce_mean(tf.square(predicted - y))
    optimiser.apply_gradients(zip(tape.gradient(loss, model.trainable_weights), model.trainable_weights, strict=True))
    metric.update_state(y, predicted)


class Trainer:
    def __init__(self, *parts):
        self.parts = {"all": list(parts)}

    def step(self, x, y):
        train(*self.parts["all"], x, y)


REACHED_THROUGH = {
    "a closure": lambda *parts: lambda x, y: train(*parts, x, y),
    "a partial": lambda *parts: tf.function(functools.partial(train, *parts)),
    "an attribute": lambda *parts: Trainer(*parts).step,
}
OPTIMISERS = {
    "averaged": lambda keras: keras.optimizers.Adam(use_ema=True),
    "factored": lambda keras: keras.optimizers.Adafactor(),
    "Nadam": lambda keras: keras.optimizers.Nadam(),
    "scaled": lambda keras: keras.mixed_precision.LossScaleOptimizer(keras.optimizers.RMSprop(momentum=0.5)),
}


@pytest.mark.parametrize(("optimiser", "route"), list(zip(OPTIMISERS, [*REACHED_THROUGH, "a closure"], strict=True)))
def test_optimisers_and_metrics_hold_no_parameters(keras, optimiser, route):
    step = REACHED_THROUGH[route](dense(keras), OPTIMISERS[optimiser](keras), keras.metrics.AUC())
    result = tl.profile(step, X, Y)
    assert (result.params, result.trainable_params) == (PARAMS, PARAMS)


def test_a_trace_alone_tells_averages_and_totals_from_parameters(keras):
    parts = dense(keras), keras.optimizers.Adam(use_ema=True), keras.metrics.AUC()
    assert tl.profile(tf.function(train).get_concrete_function(*parts, X, Y)).params == PARAMS


def test_a_frozen_layer_beside_a_plain_variable_and_an_unused_model(keras):
    model = keras.Sequential([keras.Input((100,)), keras.layers.Dense(100), keras.layers.Dense(10)])
    model.layers[0].trainable = False
    scale, others = tf.Variable(tf.ones(10)), [dense(keras), keras.Sequential([keras.layers.Dense(1)])]
    result = tl.profile(lambda x: model(x) * scale * len(others), X)
    assert (result.params, result.trainable_params) == (100 * 100 + 100 + PARAMS + 10, PARAMS + 10)


def test_a_recurrent_layers_state_is_no_parameter(keras, tmp_path):
    model = keras.Sequential([keras.Input((1, 8), 16), keras.layers.SimpleRNN(4, stateful=True)])
    spec, archive = tf.TensorSpec((16, 1, 8)), keras.export.ExportArchive()
    archive.track(model)
    archive.add_endpoint("serve", model.call, [spec])
    archive.write_out(str(tmp_path))
    called = tl.profile(lambda x: model(x), spec)
    assert tl.profile(tmp_path).params == called.params == 4 * (8 + 4 + 1)


def test_a_cache_and_a_generator_are_state_but_assigned_weights_are_not():
    weight, cache = tf.Variable(tf.ones((100, 10))), tf.Variable(tf.zeros((4, 100)))
    running_mean, generator = (
        tf.Variable(tf.zeros(10), trainable=False, name="running_mean"),
        tf.random.Generator.from_seed(0),
    )

    def step(x):
        with tf.GradientTape() as tape:
            y = (x + cache + generator.normal((4, 100))) @ weight
        cache.assign(x)
        running_mean.assign(tf.reduce_mean(y, 0))
        weight.assign(weight - tape.gradient(y, weight))

    assert tl.profile(step, X).params == PARAMS


def test_slots_in_a_bare_graph_are_known_by_the_op_that_updates_them():
    with tf.Graph().as_default() as graph:
        weight, slot = tf.Variable(tf.ones((100, 10)), name="w"), tf.Variable(tf.ones((100, 10)), name="train/sums")
        rate, _ = (tf.Variable(0.1, trainable=False, name=f"train/{name}") for name in ("rate", "decay"))
        (gradient,) = tf.gradients(tf.compat.v1.placeholder(tf.float32, X.shape) @ weight, weight)
        tf.raw_ops.ResourceApplyAdagrad(var=weight.handle, accum=slot.handle, lr=rate, grad=gradient)
    assert tl.profile(graph.as_graph_def()).params == tl.profile(graph).params == 100 * 10


def test_weights_that_learn_by_a_hand_written_rule():
    weight = tf.Variable(tf.ones((100, 10)))
    assert tl.profile(lambda x: weight.assign(weight + tf.matmul(x, x @ weight, transpose_a=True)), X).params == 1000


def test_a_frozen_graph_that_counts_its_steps():
    with tf.Graph().as_default() as graph:
        tf.compat.v1.placeholder(tf.float32, X.shape) @ tf.constant(np.arange(1000, dtype="float32").reshape(100, 10))
        tf.compat.v1.train.get_or_create_global_step().assign_add(1)
    assert tl.profile(graph).params == 1000


def test_weights_that_can_be_loaded_or_are_set_from_data():
    with tf.Graph().as_default() as graph:
        x, loaded = (tf.compat.v1.placeholder(tf.float32, shape) for shape in ((4, 100), (4, 100)))
        table, codes = tf.Variable(tf.ones((4, 100))), tf.Variable(tf.ones((100, 10)), trainable=False)
        table.assign(loaded)
        codes.assign(tf.matmul(x, (x * table) @ codes, transpose_a=True) @ tf.Variable(tf.eye(10)))
    assert tl.profile(graph).params == 400 + 1000 + 100


def test_objects_that_only_resemble_those_of_keras(keras):
    class Streaming(keras.layers.Dense):
        def update_state(self):
            pass

    class Counted(tf.Module):
        def count_params(self):
            return 0

    layer, other = Streaming(10), (Counted(), tf.math.top_k([1, 2]))
    result = tl.profile(lambda x: layer(x) * len(other), X, training=True)
    assert (result.params, result.macs) == (PARAMS, 2 * 4 * 100 * 10)


def guesses(result):
    return " ".join(each.message for each in result.assumptions if each.kind == "parameters")


def frozen(function, *specs):
    return convert_variables_to_constants_v2(tf.function(function).get_concrete_function(*specs)).graph.as_graph_def()


CACHES = {
    "rows by position": ((512, 10), lambda cache, y: cache.scatter_nd_update([[3]], y)),
    "a slice of many axes": ((2, 1, 1, 512, 10), lambda cache, y: cache[0, 0, 0, 3:4].assign(y)),
    "a ring": ((7, 10), lambda cache, y: cache.assign(tf.concat([cache[1:], y], 0))),
    "a vector": ((10,), lambda cache, y: cache.assign(0.9 * cache + y[0])),
    "one row": ((1, 1, 1, 10), lambda cache, y: cache.assign(y[None, None])),
}


@pytest.mark.parametrize("trainable", [False, True])
@pytest.mark.parametrize("kind", CACHES)
@pytest.mark.parametrize("scope", ["model", "upgrade"])
def test_a_cache_of_any_shape_is_state(kind, trainable, scope):
    (shape, write), weight = CACHES[kind], tf.Variable(tf.ones((100, 10)))
    cache = tf.Variable(tf.zeros(shape), trainable=trainable, name="kept_mean")

    def step(x):
        with tf.name_scope(scope):
            write(cache, y := x @ weight)
            return tf.matmul(y, tf.reshape(cache, (-1, 10)), transpose_b=True)

    result = tl.profile(step, tf.TensorSpec((1, 100)))
    assert (result.params, result.trainable_params) == (1000, 1000) and "'kept_mean'" in guesses(result)


def test_a_position_and_a_cache_that_grows_are_state():
    weight, position = tf.Variable(tf.ones((100, 10))), tf.Variable(0)
    cache = tf.Variable(tf.zeros((0, 10)), shape=(None, 10))

    def step(x):
        position.assign_add(4)
        cache.assign(tf.concat([cache, y := x @ weight], 0))
        return tf.matmul(y, cache, transpose_b=True)

    result = tl.profile(step, X)
    assert (result.params, result.trainable_params, result.params_complete) == (1000, 1000, True)


def test_sums_that_a_model_keeps_are_state():
    weight = tf.Variable(tf.ones((100, 10)))
    memory, total = (tf.Variable(tf.zeros(shape), trainable=False) for shape in ((10, 10), (10,)))

    def attend(x):
        memory.assign_add(tf.matmul(y := x @ weight, y, transpose_a=True))
        total.assign_add(tf.reduce_sum(y, 0))
        return (y / total) @ memory

    assert tl.profile(attend, tf.TensorSpec((1, 100))).params == 1000


def test_a_cache_among_a_keras_layers_weights(keras):
    class Cached(keras.layers.Dense):
        def build(self, shape):
            super().build(shape)
            self.keys = self.add_weight(name="keys", shape=(32, 10), trainable=False)

        def call(self, x):
            self.keys.assign(keys := tf.concat([self.keys[4:], y := super().call(x)], 0))
            return tf.matmul(y, self.keys + keys, transpose_b=True)

    layer = Cached(10)
    layer(np.ones((4, 100), "float32"))
    assert tl.profile(layer, X).params == PARAMS


@pytest.mark.parametrize("batch", [1, 4])
def test_a_moving_average_is_a_parameter_whatever_its_name(batch):
    weight, centre = tf.Variable(tf.ones((100, 10))), tf.Variable(tf.zeros(10), trainable=False, name="c")

    def step(x):
        centre.assign(0.9 * centre + 0.1 * tf.reduce_mean(x @ weight, 0))

    result = tl.profile(step, tf.TensorSpec((batch, 100)))
    assert (result.params, result.trainable_params) == (PARAMS, 1000) and "parameters: 'c'" in guesses(result)


@pytest.mark.parametrize("name", ["w/g", "w/Adam", "seed_generator_state", "moving_mean/w", "count"])
@pytest.mark.parametrize("trainable", [False, True])
def test_what_a_graph_declares_outranks_a_name(name, trainable):
    with tf.Graph().as_default() as graph:
        v1 = tf.compat.v1
        v1.placeholder(tf.float32, (1, 8)) @ (
            v1.get_variable("w", (8, 4)) * v1.get_variable(name, (8, 4), trainable=trainable)
        )
        exported = v1.train.export_meta_graph()
    for form in (graph, exported):
        result = tl.profile(form)
        assert (result.params, result.trainable_params, bool(guesses(result))) == (
            64,
            32 + 32 * trainable,
            not trainable,
        )
    bare = tl.profile(graph.as_graph_def())
    assert bare.params == 64 and "does not say what is trainable" in guesses(bare)


def test_a_weight_of_an_export_that_is_named_like_a_metric(keras, tmp_path):
    class Scaled(keras.layers.Layer):
        def build(self, shape):
            self.total = self.add_weight(name="total", shape=(100,), trainable=False)

        def call(self, x):
            return x * self.total

    model = keras.Sequential([keras.Input((100,)), Scaled(), keras.layers.Dense(10)])
    model.compile("adam", "mse", metrics=[keras.metrics.AUC()])
    model.set_weights([np.zeros_like(weight) for weight in model.get_weights()])
    model.evaluate(np.zeros((2, 100)), np.zeros((2, 10)), verbose=0)
    model.export(str(tmp_path))
    assert tl.profile(tmp_path).params == PARAMS + 100


def test_an_embedding_that_is_loaded_through_a_placeholder():
    with tf.Graph().as_default() as graph:
        table = tf.Variable(tf.zeros((50, 100)), trainable=False)
        table.assign(tf.compat.v1.placeholder(tf.float32, (50, 100)))
        tf.gather(table, tf.compat.v1.placeholder(tf.int32, (4,))) @ tf.Variable(tf.ones((100, 10)))
    assert tl.profile(graph).params == 5000 + 1000


@pytest.mark.parametrize("mode", ["int8", "int4"])
@pytest.mark.parametrize("embeds", [False, True])
def test_quantised_weights_count_in_every_form(tmp_path, mode, embeds):
    keras = pytest.importorskip("keras", minversion="3.11")
    source = keras.Input((5,), dtype="int32") if embeds else keras.Input((255,))
    model = keras.Sequential([source, keras.layers.Embedding(255, 33) if embeds else keras.layers.Dense(33)])
    model.quantize(mode)
    stored = sorted(int(np.prod(weight.shape)) for weight in model.weights)
    expected = 255 * 33 + sum(stored[:-1])  # Beside the scales and the bias.
    model.export(str(tmp_path), verbose=False)
    graph = frozen(lambda x: model(x), tf.TensorSpec((1, *source.shape[1:]), source.dtype))
    results = [tl.profile(form) for form in (model, tmp_path, graph)]
    assert [result.params for result in results] == [expected] * 3
    results[0].save(tmp_path / "saved.tfprof")
    layers = tl.load(tmp_path / "saved.tfprof").layers
    assert sum(layer.parameters for layer in layers) == expected
    assert sum(layer.memory_bytes for layer in layers) == sum(weight.numpy().nbytes for weight in model.weights)


@pytest.mark.parametrize("is_frozen", [False, True])
def test_eight_weights_in_each_int32(is_frozen):
    packed = tf.Variable(np.arange(100 * 2, dtype="int32").reshape(100, 2), trainable=False)

    def model(x):
        nibbles = tf.bitwise.right_shift(packed[..., None], tf.range(0, 32, 4)) & 15
        return x @ tf.cast(tf.reshape(nibbles, (100, 16)), tf.float32)

    assert (tl.profile(frozen(model, X)) if is_frozen else tl.profile(model, X)).params == 1600


def test_constants_count_once_and_only_in_a_graph_that_is_mostly_frozen():
    weight = np.arange(100 * 100, dtype="float32").reshape(100, 100)
    layer = tf.function(lambda x: x @ weight)
    result = tl.profile(lambda x: layer(layer(x)), X)
    assert result.params == 100 * 100 and "constants" in guesses(result)
    captured = tf.constant(weight)
    assert tl.profile(lambda x: x @ captured, X).params == 100 * 100
    head = tf.Variable(tf.ones((100, 10)))
    result = tl.profile(lambda x: layer(x) @ head, X)
    assert (result.params, result.trainable_params) == (100 * 100 + 1000, 1000) and "frozen" in guesses(result)
    result = tl.profile(lambda x: x @ head @ (2 * tf.constant(weight[:10, :10])), X)
    assert result.params == 1000 and "constants are not taken for parameters" in guesses(result)


@pytest.mark.parametrize("suffix", [".keras", ".h5"])
@pytest.mark.parametrize("holder", ["model", "wrapper"])
@pytest.mark.parametrize("shares", [False, True])
def test_a_shared_layer_counts_once_in_a_file(keras, tmp_path, suffix, holder, shares):
    x, layer = keras.Input((1, 10)), keras.layers.Dense(10, name="same")
    again = layer if shares else keras.layers.Dense(10, name="same")
    second = (
        keras.Sequential([keras.Input((1, 10)), again]) if holder == "model" else keras.layers.TimeDistributed(again)
    )
    keras.Model(x, second(layer(x))).save(tmp_path / f"model{suffix}")
    result = tl.profile(tmp_path / f"model{suffix}")
    assert (result.params, result.macs) == (110 if shares else 220, 200)


@pytest.mark.parametrize(("values", "complete"), [(tf.ones((2, 16)), False), (tf.constant([[1], [2]], tf.int64), True)])
def test_a_table_of_numbers_hides_parameters_and_a_vocabulary_does_not(tmp_path, values, complete):
    model = tf.Module()
    model.table = tf.lookup.experimental.DenseHashTable(tf.int64, values.dtype, values[0], -1, -2)
    look_up = tf.function(lambda ids: tf.cast(tf.reshape(model.table.lookup(ids), values[:1].shape), tf.float32) * 2)
    tf.saved_model.save(model, str(tmp_path), look_up.get_concrete_function(tf.TensorSpec([1], tf.int64)))
    (row,) = tl.report(tmp_path, max_params="1G", max_flops="1G")
    assert (row.complete, row.params_complete, len(row.over_budget)) == (True, complete, not complete)
    result = tl.profile(tmp_path)
    assert ("parameters" in result.view().total["lower_bounds"]) != complete
    assert main(["show", str(tmp_path)]) == (0 if complete else 3)


def test_a_compiled_module_hides_parameters_beside_any_that_it_is_given():
    with tf.Graph().as_default() as graph:
        tf.compat.v1.placeholder(tf.float32, X.shape) @ tf.Variable(tf.ones((100, 10)))
    definition = graph.as_graph_def()
    definition.node.add(name="module", op="XlaCallModule", input=["matmul"])
    result = tl.profile(definition)
    assert (result.params, result.params_complete, len(result.gaps)) == (1000, False, 1)
    assert not tl.profile(lambda x: tf.numpy_function(np.sin, [x], x.dtype), X).params_complete


@pytest.mark.parametrize("optimiser", ["AdamOptimizer", "GradientDescentOptimizer"])
def test_weights_that_feed_no_product_and_their_slots(optimiser):
    v1 = tf.compat.v1
    with tf.Graph().as_default() as graph:
        ids = v1.placeholder(tf.int32, (8,))
        users, items = (tf.gather(v1.get_variable(name, (size, 16)), ids) for name, size in (("u", 100), ("v", 50)))
        getattr(v1.train, optimiser)(0.1).minimize(tf.reduce_sum(users * items))
    for result in map(tl.profile, (graph, graph.as_graph_def())):
        assert (result.params, result.trainable_params) == (150 * 16, 150 * 16)


def test_an_export_of_a_step_that_accumulates_gradients(tmp_path):
    keras = pytest.importorskip("keras", minversion="3.1")
    model = keras.Sequential([keras.Input((100,)), keras.layers.Dense(10), keras.layers.BatchNormalization()])
    optimiser, module = keras.optimizers.Adam(gradient_accumulation_steps=4), tf.Module()
    optimiser.build(model.trainable_weights)
    module.held = [variable.value for variable in (*model.variables, *optimiser.variables)]

    @tf.function(input_signature=[X])
    def step(x):
        with tf.GradientTape() as tape:
            loss = tf.reduce_sum(model(x, training=True) ** 2)
        optimiser.apply(tape.gradient(loss, model.trainable_weights), model.trainable_weights)
        return loss

    tf.saved_model.save(module, str(tmp_path), step)
    assert tl.profile(tmp_path).params == PARAMS + 4 * 10


@pytest.mark.parametrize(
    ("weights", "count"),
    [
        (lambda codes: tf.gather(np.arange(256, dtype="float32"), tf.cast(codes, tf.int32)), 1000 + 256),
        (lambda codes: tf.cast(codes, tf.float32) * 0.1 + tf.Variable(tf.ones((100, 1))), 1000 + 100),
    ],
    ids=["a palette", "an adapter"],
)
def test_frozen_bytes_that_become_weights(weights, count):
    with tf.Graph().as_default() as graph:
        codes = tf.constant(np.arange(1000).astype("uint8").reshape(100, 10))
        tf.compat.v1.placeholder(tf.float32, X.shape) @ weights(codes)
    assert tl.profile(graph).params == count


@pytest.mark.parametrize("copies_weights", [False, True])
def test_two_backbones_with_equal_names_in_an_h5_file(keras, tmp_path, copies_weights):
    layers, x = keras.layers, keras.Input((10,))
    first, second = (
        keras.Sequential(
            [keras.Input((10,)), layers.Dense(10, name="fc"), layers.BatchNormalization(name="bn")], name=name
        )
        for name in "ab"
    )
    if copies_weights:
        second.set_weights(first.get_weights())
    keras.Model(x, layers.Add()([first(x), second(x)])).save(tmp_path / "model.h5")
    assert tl.profile(tmp_path / "model.h5").params == 2 * 150


def test_state_that_is_reset_to_zeros_like_the_input():
    w, state = tf.Variable(tf.ones((4, 4))), tf.Variable(tf.zeros((4, 4)), trainable=False)

    @tf.function(input_signature=[tf.TensorSpec((None, 4))])
    def model(x):
        y = (x + state) @ w
        state.assign(tf.zeros_like(x))
        return y

    assert tl.profile(model, batch=4).params == 4 * 4
