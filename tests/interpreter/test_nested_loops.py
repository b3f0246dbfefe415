"""Deep nests of loops: the count is that of the same loops in Python, and the work does not double with each level."""

import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st
from sessions import v1

import tfprof_logger as tl
from tfprof_logger.interpreter import loops
from tfprof_logger.interpreter.evaluation import Evaluator

PRODUCT = 4 * 4 * 4


def nest(kind, depth, trips):
    def level(left, x, total, outer):
        if not left:
            return x @ x, total + 1 + outer
        if kind == "map":
            return tf.map_fn(lambda row: level(left - 1, row, total, outer)[0], tf.stack([x] * trips))[0], total

        def body(i, x, total):
            x, more = level(left - 1, x, total, outer + i if kind == "reads counters" else outer)
            return i + 1, x, total if kind == "plain" else more

        goes_on = (lambda i, x, _: x[0, 0] > 0) if kind == "data" else (lambda i, x, _: i < trips)
        return tf.while_loop(goes_on, body, (0, x, total))[1:]

    with tf.Graph().as_default() as graph:
        tf.identity_n(level(depth, v1.placeholder(tf.float32, (4, 4)), tf.constant(0), tf.constant(0)))
    return graph.as_graph_def()


@pytest.mark.parametrize("trips", [2, 5])
@pytest.mark.parametrize("kind", ["plain", "counts trips", "reads counters", "map", "data"])
def test_work_does_not_double_with_each_level(control_flow, kind, trips, monkeypatch):
    monkeypatch.setattr(loops, "_CHEAP_TO_STEP", 0)  # Or short loops are stepped, up to a fixed amount of work.
    evaluated, evaluate = [], Evaluator.evaluate
    monkeypatch.setattr(Evaluator, "evaluate", lambda self, op: evaluated.append(op) or evaluate(self, op))
    work = []
    for depth in (5, 10):
        result = tl.profile(nest(kind, depth, trips))
        assert (result.macs, result.complete) == ((0, False) if kind == "data" else (trips**depth * PRODUCT, True))
        work.append(len(evaluated) - sum(work))
    assert work[1] < 6 * work[0]  # Doubling would give 32.


# Each level has a start, a bound, a stride, what else its bound depends on, and what it does beside its inner loop.
LEVELS = st.tuples(
    st.integers(0, 2),
    st.integers(0, 5),
    st.integers(1, 2),
    st.sampled_from(["nothing"] * 3 + ["outer", "total"]),
    st.sampled_from(["nothing", "product", "first trip", "slice", "doubles"]),
)


def run_levels(levels, state, outer, machine):
    """The same program for Python's integers and for TensorFlow. The state is the work and a running total."""
    if not levels:
        return machine.product(state[0], 4), state[1] + 1
    (start, bound, stride, depends_on, does), inner = levels[0], levels[1:]
    bound += {"nothing": 0, "outer": outer, "total": state[1] % 2}[depends_on]

    def body(i, state):
        work, total = run_levels(inner, state, i, machine)
        if does == "first trip":
            work = machine.cond(i < start + 1, lambda: machine.product(work, 4), lambda: work)
        elif does in ("product", "slice"):
            work = machine.product(work, 4 if does == "product" else i % 4 + 1)
        return work, total * 2 % 7 if does == "doubles" else total

    return machine.loop(start, bound, stride, body, state)


class InPython:
    """The work is the number of MACs so far."""

    def product(self, macs, rows):
        return macs + rows * 4 * 4

    def cond(self, test, yes, no):
        return yes() if test else no()

    def loop(self, start, bound, stride, body, state):
        for i in range(start, bound, stride):
            state = body(i, state)
        return state


class InTensorFlow:
    """The work is a matrix."""

    cond = staticmethod(tf.cond)

    def product(self, x, rows):
        return x + tf.ensure_shape(tf.reduce_sum(x[:rows] @ x, 0), [4])

    def loop(self, start, bound, stride, body, state):
        return tf.while_loop(lambda i, _: i < bound, lambda i, state: (i + stride, body(i, state)), (start, state))[1]


@given(levels=st.lists(LEVELS, min_size=3, max_size=4), leaps=st.booleans())
def test_a_nest_is_counted_as_python_runs_it(control_flow, levels, leaps):
    macs, total = run_levels(levels, (0, 0), 0, InPython())
    with tf.Graph().as_default() as graph:
        start = v1.placeholder(tf.float32, (4, 4)), tf.constant(0)
        x, count = run_levels(levels, start, tf.constant(0), InTensorFlow())
        y = InTensorFlow().product(x, count % 4 + 1)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(loops, "_CHEAP_TO_STEP", 0 if leaps else 10**9)
        result = tl.profile(graph, outputs=y)
    macs += (total % 4 + 1) * 4 * 4
    assert (result.macs, result.complete) == (macs, True)


def test_a_size_that_a_short_inner_nest_computes_does_not_stop_the_outer_leap():
    def repeat(count, step, start):
        return tf.while_loop(lambda i, _: i < count, lambda i, state: (i + 1, step(state)), (0, start))[1]

    def trip(x):
        rows, x = repeat(3, lambda state: (state[0] * 2, repeat(2, tf.negative, state[1])), (1, x))
        return x + tf.ensure_shape(tf.reduce_sum(tf.ones((rows, 4)) @ x, 0), [4])

    result = tl.profile(tf.function(lambda x: repeat(10**6, trip, x), autograph=False), tf.TensorSpec((4, 4)))
    assert (result.macs, result.complete) == (10**6 * 2**3 * 4 * 4, True)
