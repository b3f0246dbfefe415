"""A later call for the same graph may reuse work, but never gives a stale answer or keeps the graph alive."""

import gc
import weakref

import numpy as np
import pytest
import tensorflow as tf
from sessions import dense_flops, dense_net, traced, traced_dense, v1

import tfprof_logger as tl


def test_a_like_step_reuses_the_rows_and_has_its_own_times():
    net = dense_net()
    first, second = (tl.profile(net.graph, run_meta=traced_dense(net, 3)) for _ in range(2))
    assert first.tables.ops is second.tables.ops
    assert min(t.start_ns for t in second.tables.timings) > max(t.start_ns for t in first.tables.timings)


def test_added_ops_have_costs_and_stacks():
    net = dense_net()
    assert tl.profile(net.graph, batch=2).flops == dense_flops(2)
    with net.graph.as_default():
        tf.negative(net.y)
    tables = tl.profile(net.graph, batch=2).tables
    assert tables.flops == dense_flops(2) + 20
    assert "tf.negative(net.y)" in [frame.text for frame in tables.stacks[tables.ops[-1].stack]]


def test_a_shape_set_on_an_inner_op():
    with tf.Graph().as_default() as graph:
        rows = tf.where(v1.placeholder(tf.bool, [9]))
        tf.negative(tf.cast(rows, tf.float32))
    assert not tl.profile(graph).complete
    rows.set_shape((4, 1))
    assert tl.profile(graph).flops == 4


def test_runs_that_differ_only_in_their_data():
    with tf.Graph().as_default() as graph:
        x = v1.placeholder(tf.float32, [5])
        y = -tf.boolean_mask(x, x > 0)
    for positive in (2, 4):
        run_meta = traced(graph, y, {x: np.arange(5) < positive})
        assert tl.profile(graph, run_meta=run_meta).flops == 5 + positive


def test_a_changed_collection():
    graph = dense_net().graph
    assert tl.profile(graph).trainable_params == tl.profile(graph).params
    del graph.get_collection_ref("trainable_variables")[:2]
    assert tl.profile(graph).trainable_params == 256 * 10 + 10


def test_a_formula_registered_between_calls(monkeypatch):
    monkeypatch.setattr("tfprof_logger.api.user_formulas._registered", {})
    graph = dense_net().graph
    assert tl.profile(graph).flops == dense_flops(1)
    tl.register_flops("Relu")(lambda op: 0)
    assert tl.profile(graph).flops == dense_flops(1) - 256


@pytest.mark.parametrize("kind", ["graph", "function"])
def test_the_graph_is_not_kept_alive(tmp_path, kind):
    source = dense_net().graph if kind == "graph" else tf.function(lambda x: -x).get_concrete_function(tf.ones(2))
    result = tl.write_op_log(source, tmp_path, batch=2)
    alive = weakref.ref(getattr(source, "graph", source))
    del source
    gc.collect()
    assert alive() is None
    assert result.flops
