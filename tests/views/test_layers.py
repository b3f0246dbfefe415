"""The layer table: names, types, shapes, and rows that add up."""

import pytest
import tensorflow as tf
from handmade import chain, column
from sessions import dense_net, traced_dense, v1

import tfprof_logger as tl

# By name: the class, the MACs, and the first input's and output's shapes.
EXPECTED = {
    "shared": ("Dense", 2 * 5 * 4 * 4, (1, 5, 4), (1, 5, 4)),
    "shared_1": ("Dense", 5 * 4 * 6, (1, 5, 4), (1, 5, 6)),
    "encoder/narrow": ("Dense", 5 * 6 * 4, (1, 5, 6), (1, 5, 4)),
    "block/inner": ("Dense", 5 * 4 * 4, (1, 5, 4), (1, 5, 4)),
    "block": ("Block", 5 * 4 * 4, (1, 5, 4), (1, 5, 4)),
    "attend": ("MultiHeadAttention", 4 * 5 * 4 * 4 + 2 * 5 * 5 * 4, (1, 5, 4), (1, 5, 4)),
    "both": ("Bidirectional", 2 * 5 * (4 + 2) * 8, (1, 5, 4), (1, 5, 4)),
    "top": ("LSTM", 5 * (4 + 3) * 12, (1, 5, 4), (1, 5, 3)),
    "flat": ("Flatten", 0, (1, 5, 3), (1, 15)),
    "join": ("Concatenate", 0, (1, 15), (1, 21)),
    "head": ("Dense", 21 * 2, (1, 21), (1, 2)),
}


def build(keras):
    layers = keras.layers

    class Block(layers.Layer):
        def __init__(self, **keywords):
            super().__init__(**keywords)
            self.inner = layers.Dense(4, name="inner")

        def call(self, x):
            return tf.matmul(self.inner(x), tf.ones((4, 4))) + x

    x = inputs = keras.Input((5, 4), name="x")
    shared = layers.Dense(4, name="shared")
    x = layers.Dense(6, activation="gelu", name="shared_1")(shared(shared(x)))
    x = Block(name="block")(keras.Sequential([layers.Dense(4, name="narrow")], name="encoder")(x))
    x = layers.MultiHeadAttention(2, 2, name="attend")(x, x)
    x = layers.Bidirectional(layers.LSTM(2, return_sequences=True), name="both")(x)
    x, *states = layers.LSTM(3, return_sequences=True, return_state=True, name="top")(x)
    x = layers.Concatenate(name="join")([layers.Flatten(name="flat")(x), *states])
    return keras.Model(inputs, layers.Dense(2, name="head")(x), name="net")


@pytest.fixture(scope="module", params=["keras", "tf_keras"])
def model(request):
    return build(pytest.importorskip(request.param))


def adds_up(profile):
    layers = profile.layers
    sums = [sum(getattr(layer, key) for layer in layers) for key in ("flops", "macs", "parameters")]
    shares = [sum(layer.flops_percentage for layer in layers), sum(layer.param_percentage for layer in layers)]
    return sums == [profile.flops, profile.macs, profile.params] and shares == pytest.approx([100, 100])


def test_a_live_model(model):
    profile = tl.profile(model)
    layers = {layer.name: layer for layer in profile.layers}
    assert [(n, (x.layer_type, x.macs, x.input_shape, x.output_shape)) for n, x in layers.items()] == [
        *EXPECTED.items()
    ]
    for name in ("shared", "shared_1", "attend", "both", "top", "head"):
        count = model.get_layer(name).count_params()
        assert (layers[name].parameters, layers[name].memory_bytes) == (count, 4 * count)
    assert adds_up(profile)
    assert isinstance(layers["head"], tl.LayerProfile)
    assert (layers["head"].execution_time_ms, layers["head"].runtime_memory_mb) == (None, None)
    assert profile.layers is profile.layers and profile.view("op") is profile.view("op")
    assert str(profile) == str(profile.view("layers"))

    io = {row["name"]: row for row in profile.view("io")}
    states = [{"dtype": "float32", "shape": [1, 3]}] * 2
    assert io["top"]["outputs"] == [{"dtype": "float32", "shape": [1, 5, 3]}, *states]
    assert io["join"]["inputs"] == [{"dtype": "float32", "shape": [1, 15]}, *states]


def test_a_selector_reaches_inside_a_row(model):
    view = tl.profile(model).view()
    query = view.css("#attend > #query").subtotal
    assert (query["macs"], query["parameters"]) == (5 * 4 * 4, 4 * 4 + 4)
    assert view.css("Bidirectional > LSTM").subtotal["macs"] == EXPECTED["both"][1]
    assert (
        view.css("#encoder > Dense > :is(MatMul, BatchMatMulV2)").subtotal["flops"] == 2 * EXPECTED["encoder/narrow"][1]
    )


def test_a_gradient_is_charged_to_its_layer(model):
    profile = tl.profile(model, training=True)
    macs = {layer.name: layer.macs for layer in profile.layers if layer.macs}
    expected = {name: 3 * row[1] for name, row in EXPECTED.items() if row[1]}
    expected["shared"] -= 5 * 4 * 4  # Neither the model's input nor a constant has a gradient.
    expected["block"] -= 5 * 4 * 4
    assert macs == expected
    assert adds_up(profile)
    assert profile.view("op").css(".backward").subtotal["macs"] == profile.macs - sum(r[1] for r in EXPECTED.values())


def test_an_exported_model_has_the_same_layers(model, tmp_path):
    model.export(str(tmp_path))
    profile = tl.profile(tmp_path)
    rows = [(layer.name, (layer.macs, layer.input_shape, layer.output_shape)) for layer in profile.layers]
    assert rows == [(name, row[1:]) for name, row in EXPECTED.items()]
    assert profile.layers[-1].layer_type == "MatMul"
    assert adds_up(profile)
    assert not any("PartitionedCall" in name for name in column(profile.view("scope")))


def test_keras_2_saves_its_layers_classes(tmp_path):
    keras = pytest.importorskip("tf_keras")
    inner = keras.Sequential([keras.layers.Conv2D(2, 3, name="conv/first")], name="stem")
    keras.Sequential([keras.Input((4, 4, 1)), inner, keras.layers.ReLU(name="act")]).save(str(tmp_path))
    assert [row[:2] for row in tl.profile(tmp_path).layers] == [("stem/conv/first", "Conv2D"), ("act", "ReLU")]
    (tmp_path / "keras_metadata.pb").write_bytes(b"\n\x05cut")
    assert [layer.layer_type for layer in tl.profile(tmp_path).layers] == ["Conv2D", "Relu"]


@pytest.mark.parametrize(
    "classes", [{}, {"net": "Functional", "net/dense": "Dense", "net/dense_1": "Dense", "net/act": "ReLU"}]
)
def test_early_keras_3_numbers_every_scope(classes):
    profile = chain(
        ("net_1/dense_1/MatMul", "MatMul", 2, "dense/kernel", 1),
        ("net_1/act_1/Relu", "Relu", 1),
        ("net_1/dense_1_2/MatMul", "MatMul", 4, "dense_1/kernel", 2),
        layer_types=classes,
    )
    assert [(layer.name, layer.flops) for layer in profile.layers] == [("dense", 2), ("act", 1), ("dense_1", 4)]


def test_tied_weights_count_once_and_unused_ones_are_listed(keras):
    class Tied(keras.Model):
        def __init__(self):
            super().__init__(name="tied")
            self.embed = keras.layers.Embedding(10, 4, name="embed")
            self.spare = keras.layers.Dense(3, name="spare")

        def call(self, ids):
            return tf.matmul(self.embed(ids), self.embed.embeddings, transpose_b=True, name="logits")

    model = Tied()
    model(tf.zeros((1, 2), tf.int32))
    model.spare(tf.zeros((1, 4)))
    profile = tl.profile(model, tf.zeros((1, 2), tf.int32))
    rows = [(layer.name, layer.parameters, layer.macs) for layer in profile.layers]
    assert rows == [("embed", 40, 0), ("logits", 0, 2 * 4 * 10), ("spare", 15, 0)]
    assert [row["figure"] for row in profile.view("advice") if row["kind"] == "unused weights"] == [15]


def test_a_training_step_knows_the_model_that_it_calls(keras):
    hidden = keras.layers.Dense(3, kernel_regularizer="l2", name="hidden")
    model = keras.Sequential([keras.Input((2,)), hidden, keras.layers.Dropout(0.5, name="drop")])

    @tf.function
    def step(x):
        with tf.GradientTape() as tape:
            loss = tf.reduce_sum(model(x, training=True)) + sum(model.losses)
        return loss, tape.gradient(loss, model.trainable_variables)

    profile = tl.profile(step, tf.zeros((4, 2)))
    assert [row[:2] for row in profile.layers] == [("hidden", "Dense"), ("drop", "Dropout"), ("(other ops)", "")]
    assert adds_up(profile)


def test_a_lone_layer_is_one_row(keras):
    layer = keras.layers.Dense(3, name="only")
    layer.build((None, 2))
    assert [row[:5] for row in tl.profile(layer, tf.zeros((1, 2))).layers] == [("only", "Dense", (1, 2), (1, 3), 9)]


@pytest.mark.parametrize("use_resource", [True, False])
def test_a_version_1_training_graph(use_resource):
    net = dense_net(use_resource, v1.train.AdamOptimizer())
    profile = tl.profile(net.graph, batch=2, outputs=net.train)
    layers = {layer.name: layer for layer in profile.layers}
    assert layers["hidden"][:5] == ("hidden", "MatMul", (2, 784), (2, 256), 784 * 256 + 256)
    assert (layers["hidden"].macs, layers["logits"].macs) == (3 * 2 * 784 * 256, 3 * 2 * 256 * 10)
    unused = [row["figure"] for row in profile.view("advice") if row["kind"] == "unused work"]
    # The input's gradient is a control dependency of the kernel's, and a sum's gradient needs only the logits' shape.
    assert unused == [2 * 2 * (784 * 256 + 256 * 10)]
    assert set(layers) <= {"hidden", "logits", "Adam", "(other ops)"}
    assert adds_up(profile)


def test_a_layers_last_op_may_be_named_after_its_scope():
    with tf.Graph().as_default() as graph:
        x = v1.placeholder(tf.float32, [1, 3])
        for outer in ("", "tower/"):
            with v1.name_scope(f"{outer}fc") as scope:
                x = tf.nn.relu(tf.matmul(x, tf.Variable(tf.ones((3, 3)), name="w")), name=scope)
    assert [(layer.name, layer.flops) for layer in tl.profile(graph).layers] == [("fc", 21), ("tower/fc", 21)]


def test_ops_without_scopes_are_rows():
    profile = tl.profile(lambda x: tf.nn.relu(tf.tensordot(x, x, 1)), tf.zeros((3, 3)))
    assert [(layer.name, layer.layer_type, layer.flops) for layer in profile.layers] == [
        ("Tensordot", "MatMul", 54),
        ("Relu", "Relu", 9),
    ]


def test_a_run_gives_time_and_memory():
    net = dense_net()
    profile = tl.profile(net.graph, run_meta=traced_dense(net, 8))
    assert profile.layers[0].execution_time_ms > 0
    assert profile.layers[0].runtime_memory_mb >= 8 * 256 * 4 / 2**20
    traced_ms = sum(timing.own_ns for timing in profile.tables.timings) / 1e6
    assert sum(layer.execution_time_ms for layer in profile.layers) == pytest.approx(traced_ms, rel=1e-3)
    for view in ("scope", "op", "graph", "code"):
        assert profile.view(view).total["time_ns"] / 1e6 == pytest.approx(traced_ms, rel=1e-3)


@pytest.mark.parametrize("measured", [False, True])
def test_the_rows_of_every_list_add_up_to_its_total(keras, measured):
    layers = keras.layers
    model = keras.Sequential(
        [keras.Input((6,), dtype="int32"), layers.Embedding(50, 8), layers.Permute((2, 1)), layers.Dense(4, "relu")]
    )
    result = tl.measure(model, runs=1, peaks=(1e9, 1e9)) if measured else tl.profile(model, training=True)
    additive = {
        "flops",
        "macs",
        "parameters",
        "memory_bytes",
        "output_bytes",
        "bytes",
        "least_ms",
        "time_ms",
        "ops",
        "runs",
    }
    for name in ("layers", "op", "memory", "time"):
        view = result.view(name, peaks=(1e9, 1e9))
        totals = {key: total for key, total in view.total.items() if key in additive}
        assert len(totals) > 1 and {key: sum(row[key] or 0 for row in view) for key in totals} == pytest.approx(totals)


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


def test_an_exported_separable_convolution_is_one_row(keras, tmp_path):
    layers = [keras.layers.SeparableConv2D(4, 3, name="separable_conv2d"), keras.layers.Dense(2, name="head")]
    keras.Sequential([keras.Input((5, 5, 2)), *layers]).export(str(tmp_path))
    rows = [(layer.name, layer.parameters) for layer in tl.profile(tmp_path).layers]
    assert rows == [("separable_conv2d", 3 * 3 * 2 + 2 * 4 + 4), ("head", 4 * 2 + 2)]


def test_an_exported_mixed_precision_model_has_a_row_for_each_layer(keras, tmp_path):
    mixed = {"dtype": "mixed_float16"}
    stack = [keras.layers.Conv2D(4, 3, name="conv.0", **mixed), keras.layers.Dense(2, name="head", **mixed)]
    keras.Sequential([keras.Input((8, 8, 3)), *stack]).export(str(tmp_path))
    result = tl.profile(tmp_path)
    assert [(row.name, row.parameters) for row in result.layers if row.parameters] == [("conv.0", 112), ("head", 10)]
    assert result.view().css("#conv.0").subtotal["parameters"] == 112
