"""The memory estimate, on graphs small enough to work out by hand."""

import tensorflow as tf
from handmade import made, op
from sessions import dense_net

import tfprof_logger as tl


def test_a_skip_connection_stays_alive():
    ops = [
        op("x", "Placeholder", shape=(10,)),
        op("in/Relu", "Relu", 1, [0], (100,)),
        op("in/Reshape", "Reshape", 0, [1], (10, 10)),
        op("wide/Relu", "Relu", 1, [2], (1000,)),
        op("narrow/Relu", "Relu", 1, [3], (200,)),
        op("out/Add", "AddV2", 1, [4, 2], (5,)),
    ]
    view = made(ops).view("memory")
    rows = [(row["name"], row["output_bytes"] // 4, row["live_bytes"] // 4) for row in view]
    assert rows == [("in", 100, 110), ("wide", 1000, 1100), ("narrow", 200, 1300), ("out", 5, 305)]
    found = view.to_dict()
    assert (found["peak_bytes"], found["peak_op"], found["estimate"]) == (5200, "narrow/Relu", True)
    assert [(row["name"], row["bytes"]) for row in found["peak_tensors"]] == [
        ("wide/Relu:0", 4000),
        ("narrow/Relu:0", 800),
        ("in/Relu:0", 400),
    ]
    assert "This is an estimate" in str(view)


def test_weights_are_not_activations():
    view = tl.profile(dense_net().graph, batch=2).view("memory")
    assert view.total["memory_bytes"] == 4 * (784 * 256 + 256 + 256 * 10 + 10)
    assert view.to_dict()["peak_bytes"] == 4 * 2 * (784 + 256)


def test_a_loop_keeps_what_it_reads_and_what_it_collects():
    def collect(x):
        doubled = x * 2
        items = tf.TensorArray(tf.float32, 50, element_shape=x.shape)
        for step in tf.range(50):
            items = items.write(step, tf.nn.relu(tf.tanh(doubled)))
        return items.stack()

    found = tl.profile(collect, tf.zeros(1000)).view("memory").to_dict()
    assert found["peak_bytes"] // 4000 == 2 * 50  # The list and its stacked copy.
    found = tl.profile(
        lambda x: tf.while_loop(lambda i, y: i < 3, lambda i, y: (i + 1, tf.tanh(x * 2)), (0, x)), tf.zeros(1000)
    )
    assert found.view("memory").to_dict()["peak_bytes"] // 4000 == 3


def test_an_unknown_size_makes_the_peak_a_lower_bound():
    view = made([op("x", "Placeholder"), op("a/Where", "Where", 1, [0], (None, 2))]).view("memory")
    assert "peak: >=16 bytes" in str(view) and "output_bytes" in view.total["lower_bounds"]
