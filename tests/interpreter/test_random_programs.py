"""Random nests of loops, branches and calls. The run decides what the graph leaves open."""

import numpy as np
import oracle
import tensorflow as tf
from hypothesis import example, given
from hypothesis import strategies as st
from sessions import traced, v1

import tfprof_logger as tl

NUMBERS = st.tuples(st.sampled_from(["constant", "counter", "fed"]), st.integers(0, 4))
PROGRAMS = st.recursive(
    st.sampled_from([("product",), ("layer",), ("nothing",)]),
    lambda parts: st.one_of(
        st.tuples(st.just("both"), parts, parts),
        st.tuples(st.just("loop"), NUMBERS, parts),
        st.tuples(st.just("branch"), NUMBERS, parts, parts),
        st.tuples(st.just("call"), parts),
    ),
    max_leaves=6,
)
FED = [3, 0, 2, 1, 4]


def build(program, h, counter, w, fed, calls):
    kind, *arguments = program

    def number(source, size):
        return {"constant": tf.constant(size), "counter": counter + size - 1, "fed": fed[(counter + size) % 5]}[source]

    def inner(index, h=h, counter=counter):
        return build(arguments[index], h, counter, w, fed, calls)

    if kind == "both":
        return inner(1, inner(0))
    if kind == "loop":
        bound = number(*arguments[0])
        return tf.while_loop(lambda i, h: i < bound, lambda i, h: (i + 1, inner(1, h, i)), [0, h])[1]
    if kind == "branch":
        return tf.cond(number(*arguments[0]) > 1, lambda: inner(1), lambda: inner(2))
    if kind == "call":
        function = lambda h, counter, fed: build(arguments[0], h, counter, w, fed, calls)  # noqa: E731
        return (tf.function(function, autograph=False) if calls else function)(h, counter, fed)
    return {"product": lambda: h @ w, "layer": lambda: tf.nn.relu(tf.nn.bias_add(h @ w, w[0])), "nothing": lambda: h}[
        kind
    ]()


SILENT_ARM = ("branch", ("fed", 1), ("call", ("nothing",)), ("loop", ("constant", 4), ("product",)))


@example(program=SILENT_ARM, gradient=False)
@given(program=PROGRAMS, gradient=st.booleans())
def test_the_count_is_what_ran(control_flow, program, gradient):
    with tf.Graph().as_default() as graph:
        x, fed = v1.placeholder(tf.float32, [None, 4], "x"), v1.placeholder(tf.int32, [5], "fed")
        w = tf.convert_to_tensor(v1.get_variable("w", [4, 4]))
        y = build(program, x @ w, tf.constant(1), w, fed, calls=control_flow == "functional" and not gradient)
        y = tf.identity(tf.gradients(y, w)[0] if gradient else y)
    feeds = {x: np.ones((3, 4)), fed: FED}
    executed = sum(oracle.execute_graph(graph, y, feeds).macs.values())
    run_meta = traced(graph, y, feeds)
    for values in ({}, {"fed": FED}):
        result = tl.profile(graph, run_meta=run_meta, values=values)
        assert (result.macs, result.gaps, result.assumptions) == (executed, [], [])
