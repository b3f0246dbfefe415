"""Loops and branches, in both of TensorFlow's forms, against execution and against arithmetic."""

import numpy as np
import oracle
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st
from sessions import traced, v1

import tfprof_logger as tl
from tfprof_logger.interpreter import loops

STEP = 3 * 4 * 4  # The MACs of one `h @ w`.
X = np.ones((3, 4), np.float32)


def repeat(count, step, start, **options):
    return tf.while_loop(lambda i, h: i < count, lambda i, h: (i + 1, step(i, h)), [0, start], **options)[1]


def nested(x, w):
    return repeat(3, lambda i, h: repeat(5, lambda j, h: tf.tanh(h @ w), h), x)


def triangular(x, w):
    return repeat(6, lambda i, h: repeat(i, lambda j, h: h @ w, h), x)


def every_third(x, w):
    return repeat(10, lambda i, h: tf.cond(tf.equal(i % 3, 0), lambda: h @ w, lambda: h * 2), x)


def first_five(x, w):
    return repeat(40, lambda i, h: tf.cond(i < 5, lambda: h @ w @ w, lambda: h @ w), x)


def by_index(x, w):
    return repeat(5, lambda i, h: tf.switch_case(i, [lambda: h @ w, lambda: h + 1, lambda: h @ w @ w]), x)


def growing_cache(x, w):
    def step(i, cache):
        weights = tf.matmul(cache[-1:], cache, transpose_b=True)
        return tf.concat([cache, weights @ cache @ w], 0)

    return repeat(9, step, x, shape_invariants=[tf.TensorShape([]), tf.TensorShape([None, 4])])


def growing_slice(x, w):
    return repeat(3, lambda i, h: h + tf.reduce_sum(x[: i + 1] @ w), x)


def mapped(x, w):
    return tf.map_fn(lambda row: tf.linalg.matvec(w, row), x) @ w


def scanned(x, w):
    return tf.scan(lambda h, row: h @ w + row, tf.stack([x] * 7), x) @ w


def growing_array(x, w):
    empty = tf.TensorArray(tf.float32, 0, dynamic_size=True, element_shape=[None, 4])
    return repeat(50, lambda i, rows: rows.write(i, x @ w), empty).stack() @ w


def uneven_pieces(x, w):
    empty = tf.TensorArray(tf.float32, 3, infer_shape=False, element_shape=[None, 4], clear_after_read=False)
    pieces = repeat(3, lambda i, pieces: pieces.write(i, x[: i + 1]), empty)
    return tf.concat([pieces.concat() @ w, pieces.read(1) @ w], 0)


def doubling(x, w):
    size = tf.while_loop(lambda i, n: i < 6, lambda i, n: (i + 1, n * 2), [0, 1])[1]
    return tf.tile(x, [size, 1]) @ w


def capped(x, w):
    return tf.while_loop(lambda h: True, lambda h: [h @ w], [x], maximum_iterations=tf.shape(x)[0] + 20)


def by_shape(x, w):
    return tf.cond(tf.shape(x)[0] > 2, lambda: x[:2] @ w, lambda: x @ w @ w) @ w


def never(x, w):
    return repeat(0, lambda i, h: h @ w, x) @ w


def float_counter(x, w):
    return tf.while_loop(lambda t, h: t < 1.0, lambda t, h: (t + 0.1, h @ w), [0.0, x])[1]


def called(x, w):
    return repeat(4, lambda i, h: tf.function(lambda h: [h @ w, h @ w @ w])(h)[0], x)


MODELS = [nested, triangular, every_third, first_five, by_index, growing_cache, growing_slice, mapped, scanned]
MODELS += [growing_array, doubling, capped, by_shape, never, float_counter, called, uneven_pieces]
DIFFERENTIABLE = [nested, mapped, scanned, by_shape, never, growing_array]
DIFFERENTIABLE += [triangular, every_third, first_five, by_index, growing_cache]


def graph_of(model, gradient=False):
    with tf.Graph().as_default() as graph:
        x = v1.placeholder(tf.float32, [None, 4], name="x")
        w = v1.get_variable("w", [4, 4])
        y = model(x, w)
        y = tf.convert_to_tensor(tf.gradients(y, w)[0]) if gradient else tf.identity(y)
    return graph, y


def assert_exact(model, gradient):
    graph, y = graph_of(model, gradient)
    whole_loops = [op for op in graph.get_operations() if op.type in ("While", "StatelessWhile")]
    static, observed = {"batch": 3, "outputs": y}, {"run_meta": traced(graph, y, {"x:0": X})}
    for options, targets in ((static, [y, *whole_loops]), (observed, y)):
        result = tl.profile(graph, **options)
        assert (result.gaps, result.assumptions) == ([], [])
        assert oracle.differences(result, oracle.execute_graph(graph, targets, {"x:0": X})) == []


@pytest.mark.parametrize("model", MODELS)
def test_counts_match_execution(control_flow, model):
    assert_exact(model, gradient=False)


@pytest.mark.parametrize("model", DIFFERENTIABLE)
def test_gradients_match_execution(control_flow, model):
    assert_exact(model, gradient=True)


@given(
    start=st.integers(-20, 20),
    bound=st.integers(-20, 60),
    step=st.integers(1, 7),
    sign=st.sampled_from([1, -1]),
    test=st.sampled_from(["less", "less_equal", "not_equal", "not_greater"]),
    cap=st.none() | st.integers(0, 30),
)
def test_trip_counts_are_those_of_python(start, bound, step, sign, test, cap):
    if test == "not_equal":
        bound = start + abs(bound) * step
    goes_on = {
        "less": lambda i: i * sign < bound,
        "less_equal": lambda i: bound >= i * sign,
        "not_equal": lambda i: tf.not_equal(i, bound * sign),
        "not_greater": lambda i: tf.logical_not(i * sign > bound),
    }[test]

    def model(x):
        body = lambda i, h: (i + step * sign, -h)  # noqa: E731
        return tf.while_loop(lambda i, h: goes_on(i), body, [start * sign, x], maximum_iterations=cap)[1]

    trips = len(range(start, bound + (test in ("less_equal", "not_greater")), step)[:cap])
    result = tl.profile(tf.function(model, autograph=False), tf.TensorSpec((5,)))
    assert (result.flops, result.complete) == (5 * trips, True)


def test_a_billion_trips_are_not_stepped(control_flow, monkeypatch):
    monkeypatch.setattr(loops, "MOST_STEPPED_OPS", 2000)
    graph, y = graph_of(lambda x, w: repeat(10**9, lambda i, h: repeat(10**9, lambda j, h: h @ w, h), x))
    result = tl.profile(graph, batch=3, outputs=y)
    assert (result.macs, result.complete) == (10**18 * STEP, True)


def test_a_range_under_autograph():
    def model(x):
        for _ in tf.range(3, 10**8, 7):
            x = x * x
        return x

    assert tl.profile(model, tf.TensorSpec((2,))).flops == 2 * len(range(3, 10**8, 7))


def test_stepping_stops_at_its_limit_with_a_gap(monkeypatch):
    monkeypatch.setattr(loops, "MOST_STEPPED_OPS", 100)
    result = tl.profile(graph_of(growing_cache)[0], batch=3)
    assert "stepping stops at 100" in result.gaps[0].cause
    assert not result.macs_complete


def test_a_loop_that_never_ends_is_a_gap():
    graph, y = graph_of(lambda x, w: tf.while_loop(lambda i, h: i < 1, lambda i, h: (i - 1, h @ w), [0, x])[1])
    assert "never becomes false" in tl.profile(graph, outputs=y).gaps[0].cause


def until_large(x, w):
    body = lambda h: [tf.abs(h @ w) + h * 2]  # noqa: E731
    return tf.while_loop(lambda h: tf.reduce_min(h) < 1e9, body, [x], maximum_iterations=500, name="solve")


def test_trips_that_depend_on_data(control_flow):
    graph, y = graph_of(until_large)
    result = tl.profile(graph, batch=3, outputs=y)
    assert (result.macs, result.macs_complete) == (0, False)
    assert [(gap.op, "--trips solve=N" in gap.remedy) for gap in result.gaps] == [("solve", True)]
    for trips, expected in ((7, 7), ({"solve": 0}, 0), (10**6, 500)):
        result = tl.profile(graph, batch=3, outputs=y, trips=trips)
        assert (result.macs, result.complete) == (expected * STEP, True)
    run_meta = traced(graph, y, {"x:0": X})
    records = [
        r
        for device in run_meta.step_stats.dev_stats
        for r in device.node_stats
        if "MatMul" in r.timeline_label.split("(")[0].split("=")[-1]
    ]
    assert tl.profile(graph, run_meta=run_meta, trips=3).macs == len(records) * STEP > 0
    with pytest.raises(tl.ProfileError, match=r"no loop named 'other'.*solve"):
        tl.profile(graph, trips={"other": 1})


def test_a_run_decides_nested_loops_and_branches(control_flow):
    with tf.Graph().as_default() as graph:
        x, w = v1.placeholder(tf.float32, [None, 4]), v1.get_variable("w", [4, 4])
        lengths = v1.placeholder(tf.int32, [None])

        def step(i, h):
            h = repeat(lengths[i], lambda j, h: h @ w, h)
            return tf.cond(lengths[i] > 1, lambda: h @ w @ w, lambda: h)

        y = repeat(tf.size(lengths), step, x)
    for given_lengths, products in (([3, 0, 1, 5, 2], 11 + 2 * 3), ([0, 1], 1), ([], 0)):
        result = tl.profile(graph, run_meta=traced(graph, y, {x: X, lengths: given_lengths}))
        assert (result.macs, result.gaps, result.assumptions) == (products * STEP, [], [])


def test_a_flag_is_assumed_then_given_then_observed(control_flow):
    with tf.Graph().as_default() as graph:
        x, w = v1.placeholder(tf.float32, [3, 4]), v1.get_variable("w", [4, 4])
        flag = v1.placeholder(tf.bool, [], name="is_training")
        y = tf.cond(flag, lambda: x @ w, lambda: x @ w @ w @ w)
        y = tf.cond(flag, lambda: y @ w, lambda: y)
    result = tl.profile(graph, outputs=y)
    assert (result.macs, result.complete) == (3 * STEP, True)  # One flag cannot be both true and false.
    assert [(a.kind, "--value is_training=" in a.message) for a in result.assumptions] == [("branch", True)]
    for value, products in ((True, 2), (False, 3)):
        for options in ({"values": {"is_training": value}}, {"run_meta": traced(graph, y, {x: X, flag: value})}):
            result = tl.profile(graph, outputs=y, **options)
            assert (result.macs, result.assumptions) == (products * STEP, [])


def test_a_default_value_holds_unless_it_is_fed(control_flow):
    with tf.Graph().as_default() as graph:
        x, flag = v1.placeholder(tf.float32, [3, 4]), v1.placeholder_with_default(False, [], name="flag")
        y = tf.cond(flag, lambda: x * x * x, lambda: -x)
    assert tl.profile(graph).flops == 12
    assert tl.profile(graph, values={"flag:0": True}).flops == 24
    assert tl.profile(graph, run_meta=traced(graph, y, {x: X, flag: True})).flops == 24


def test_a_gap_in_the_cheaper_branch_stays_a_gap():
    def model(x):
        return tf.cond(tf.reduce_sum(x) > 0, lambda: x * x, lambda: tf.numpy_function(np.sin, [x], tf.float32))

    assert [gap.type for gap in tl.profile(model, tf.TensorSpec((3,))).gaps] == ["PyFunc"]


def test_an_examples_value_is_an_assumption():
    model = tf.function(lambda x, n: repeat(n, lambda i, h: -h, x))
    assert "'n'" in tl.profile(model, tf.TensorSpec((2,)), tf.TensorSpec((), tf.int32)).gaps[0].cause
    result = tl.profile(model, tf.TensorSpec((2,)), tf.constant(6))
    assert (result.flops, result.complete, [a.kind for a in result.assumptions]) == (12, True, ["example"])
    assert tl.profile(lambda x, n: x * tf.cast(n, x.dtype), tf.ones(2), tf.constant(6)).assumptions == []


def test_deep_nesting():
    def level(depth, h):
        if not depth:
            return -h
        return repeat(2, lambda i, h: tf.cond(i >= 0, lambda: level(depth - 1, h), lambda: h), h)

    function = tf.function(lambda x: level(6, x), autograph=False)
    assert tl.profile(function, tf.TensorSpec((1,))).flops == 2**6


@pytest.mark.filterwarnings("ignore::UserWarning:tf_keras", "ignore:.*deprecated")
def test_training_a_version_1_rnn_on_sequences_of_different_lengths():
    cells = pytest.importorskip("tf_keras.src.layers.rnn.legacy_cells")
    v1.disable_control_flow_v2()
    try:
        with tf.Graph().as_default() as graph:
            x, lengths = v1.placeholder(tf.float32, [None, 7, 5]), v1.placeholder(tf.int32, [None], name="lengths")
            y = v1.nn.dynamic_rnn(cells.LSTMCell(6), x, lengths, dtype=tf.float32)[0]
            step = v1.train.GradientDescentOptimizer(0.1).minimize(tf.reduce_sum(y))
    finally:
        v1.enable_control_flow_v2()
    feeds = {x: np.ones((3, 7, 5)), lengths: [2, 5, 4]}
    for options in ({"run_meta": traced(graph, step, feeds)}, {"values": {"lengths": [2, 5, 4]}, "batch": 3}):
        result = tl.profile(graph, outputs=step, **options)
        assert (result.macs, result.complete) == (3 * 5 * (3 * 11 * 24), True)
        assert oracle.differences(result, oracle.execute_graph(graph, step, feeds)) == []


def _kept(x):
    return tf.boolean_mask(x, x[:, 0] > 0)


@pytest.mark.parametrize(
    "fill", [lambda x, n: tf.pad(x, [[0, n], [0, 0]]), lambda x, n: tf.concat([tf.zeros([n, 4]), x], 0)]
)
def test_rows_that_data_picks_are_known_again_once_padded_to_a_fixed_number(fill):
    def padded(x):
        rows = _kept(x)
        return fill(rows, 9 - tf.shape(rows)[0]) @ tf.ones((4, 4))

    result = tl.profile(lambda images: tf.map_fn(padded, images), tf.TensorSpec((5, 3, 4)))
    assert (result.macs, result.complete) == (5 * 9 * 16, True)


def test_two_elements_of_a_list_need_not_have_the_same_unknown_size():
    def mixed(x):
        rows = tf.TensorArray(tf.float32, 2, infer_shape=False, element_shape=(None, 4))
        rows = repeat(2, lambda i, rows: rows.write(i, _kept(x - tf.cast(i, tf.float32))), rows)
        return tf.pad(rows.read(1), [[0, 9 - tf.shape(rows.read(0))[0]], [0, 0]]) @ tf.ones((4, 4))

    assert not tl.profile(mixed, tf.TensorSpec((3, 4))).macs_complete
