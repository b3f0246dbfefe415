"""The tree views, their options, and selectors."""

import sys

import pytest
import tensorflow as tf
from handmade import chain, column, made, op, two_blocks
from hypothesis import given
from hypothesis import strategies as st
from sessions import v1

import tfprof_logger as tl
from tfprof_logger.ir.program import Frame

CLASSES = {"encoder": "Sequential", "encoder/first": "Dense", "encoder/second": "Conv1D", "head": "Dense"}


def test_scopes_have_own_and_inclusive_cost_and_only_children_fold():
    steps = ("a/b/c/one", "Relu", 3), ("a/b/c/two", "Relu", 5), ("a/b/c", "Relu", 1), ("z/free", "Reshape", 0)
    view = chain(*steps).view("scope")
    rows = [(row["name"], row["depth"], row["own_flops"], row["flops"]) for row in view]
    assert rows == [("a/b/c", 0, 1, 9), ("a/b/c/two", 1, 5, 5), ("a/b/c/one", 1, 3, 3)]
    assert column(chain(*steps).view("scope", fold=False, order_by="name"))[:4] == ["a", "a/b", "a/b/c", "a/b/c/one"]
    assert "z/free" in column(chain(*steps).view("scope", all_rows=True))


@pytest.mark.parametrize(
    ("view", "options", "names", "total"),
    [
        ("scope", {"max_depth": 2}, ["encoder", "head"], 1111),
        ("scope", {"max_depth": 2, "order_by": "params", "top": 1}, ["encoder"], 1111),
        ("scope", {"min_flops": 1000, "fold": False}, ["encoder", "encoder/second", "encoder/second/MatMul"], 1111),
        ("scope", {"start_name_regexes": ".*/first", "trim_name_regexes": ".*first"}, ["encoder/first"], 1111),
        ("scope", {"show_name_regexes": "head/M.{3,5},.*Relu"}, ["head/MatMul", "encoder/first/Relu"], 1111),
        ("scope", {"show_name_regexes": ".*Relu", "account_displayed_op_only": True}, ["encoder/first/Relu"], 1),
        ("op", {"min_float_ops": 2}, ["MatMul"], 1111),
        ("op", {"account_type_regexes": ["Relu"]}, ["Relu"], 1),
        ("op", {"order_by": "occurrence", "select": "occurrence,flops", "top": 1}, ["MatMul"], 1111),
        ("layers", {"max_depth": 1}, ["encoder", "head"], 1111),
        ("layers", {"order_by": "params"}, ["head", "encoder/second", "encoder/first"], 1111),
        ("layers", {"start_name_regexes": ".*second", "trim_name_regexes": ".*second"}, ["encoder/second"], 1111),
        ("layers", {"hide_name_regexes": "encoder.*", "account_displayed_op_only": True}, ["head"], 10),
        ("graph", {"min_flops": 1100}, ["head/MatMul", "encoder/second/MatMul"], 1111),
    ],
)
def test_options(view, options, names, total):
    result = two_blocks().view(view, **options)
    assert (column(result), result.total["flops"]) == (names, total)


def test_select_picks_the_columns():
    row = two_blocks().view(
        "scope", select="params,op_types,input_shapes", show_name_regexes="head/MatMul", all_rows=True
    )
    assert row.rows[0] | {"share": 0} == {
        "name": "head/MatMul",
        "type": "MatMul",
        "op_types": ["MatMul"],
        "input_shapes": ["1x4 30"],
        "own_params": 0,
        "params": 0,
        "share": 0,
        "lower_bounds": [],
        "depth": 0,
    }


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"name": "flame"}, "no view 'flame'.*layers"),
        ({"depth": 2}, "no option 'depth'.*max_depth"),
        ({"max_depth": -1}, "whole number"),
        ({"order_by": "size"}, "cannot be 'size'.*params"),
        ({"select": "tensor_value"}, "no weights are read"),
        ({"select": "micros"}, "holds no run"),
        ({"min_bytes": 1}, "holds no run"),
        ({"step": 3}, "Step 3"),
        ({"show_name_regexes": "*conv*"}, "not a pattern"),
        ({"css": "#a >"}, "not a CSS selector"),
        ({"name": "advice", "css": "#a"}, "does not list"),
    ],
)
def test_a_wrong_option_is_refused(options, message):
    with pytest.raises(tl.ProfileError, match=message):
        two_blocks().view(**options)


def test_a_gap_bounds_the_rows_that_hold_it_and_passes_any_floor():
    profile = two_blocks(gap="head/MatMul")
    rows = {row["name"]: row["lower_bounds"] for row in profile.view("scope", max_depth=2, min_flops=500)}
    assert rows == {"encoder": [], "head": ["macs", "flops"]}
    assert [layer.complete for layer in profile.layers] == [True, True, False]


@given(st.lists(st.tuples(st.text("ab/_1", max_size=8), st.integers(0, 10**25), st.lists(st.integers(0, 50)))))
def test_any_graph_adds_up_in_every_view(steps):
    ops = [op("x", "Placeholder")]
    for name, flops, inputs in steps:
        ops.append(op(name, "Mul", flops, [source % len(ops) for source in inputs[:3]]))
    profile = made(ops)
    for name in ("layers", "scope", "op", "graph", "code"):
        view = profile.view(name)
        assert sum(row["flops"] for row in view if not row.get("depth")) == view.total["flops"] == profile.flops
        assert sum(row.get("own_flops", row["flops"]) for row in view) == profile.flops
    assert all(str(profile.view(name)) for name in ("io", "memory", "advice"))


def test_a_graph_100_000_ops_deep():
    profile = chain(*((f"step_{number}", "Relu", 1) for number in range(100_000)))
    lines = profile.view("graph").render(width=80).splitlines()
    assert lines[3].split()[:2] == ["step_99999", "Relu"] and lines[100_002].split()[0] == "step_0"
    assert max(map(len, lines)) <= 80


def test_scopes_and_stacks_deeper_than_pythons_recursion_limit():
    depth = sys.getrecursionlimit() + 100
    stack = tuple(Frame("model.py", line, "f", "") for line in range(1, depth))
    profile = made([op("x", "Placeholder"), op("s/" * 200_000 + "y", "Relu", 1, [0], stack=0)], stacks=(stack,))
    for name in ("scope", "code"):
        view = profile.view(name, fold=False)
        assert (
            len(view) >= (depth - 1 if name == "code" else 100)
            and view.render("pprof")
            and view.render("pstats")
            and str(view)
            and view.render(width=80)
        )
    assert profile.view("layers").css("#s").subtotal["flops"] == 1


@pytest.mark.parametrize(
    ("selector", "marked", "flops", "params"),
    [
        ("#encoder > Dense", ["encoder/first"], 101, 10),
        ("#encoder, #encoder > *, #first", ["encoder/first", "encoder/second"], 1101, 30),
        ("dense", ["encoder/first", "head"], 111, 40),
        ("Dense:not(#head) Relu", ["encoder/first"], 1, 0),
        ('[path="encoder/second"]', ["encoder/second"], 1000, 20),
        ("Sequential + Dense > MatMul", ["head"], 10, 0),
    ],
)
def test_selectors(selector, marked, flops, params):
    profile = two_blocks(layer_types={"net": "Functional"} | {f"net/{path}": kind for path, kind in CLASSES.items()})
    view = profile.view().css(selector)
    assert [row["name"] for row in view if row["selected"]] == marked
    assert (view.subtotal["flops"], view.subtotal["parameters"], view.total["flops"]) == (flops, params, 1111)
    assert [line.split()[1] for line in str(view).splitlines() if line.startswith("*  ")] == [*marked, "Selected"]
    for name in ("scope", "op", "graph", "code"):
        assert profile.view(name).css(selector).subtotal["flops"] == flops


def test_an_op_type_picks_ops_where_rows_are_ops():
    view = two_blocks().view("op").css("MatMul")
    assert ([row["name"] for row in view if row["selected"]], view.subtotal["flops"]) == (["MatMul"], 1110)


def test_a_selector_that_matches_nothing_says_so():
    view = two_blocks().view("scope").css("#encodr")
    assert "matches nothing. Did you mean #encoder?" in " ".join(str(view).split())
    assert view.subtotal["flops"] == 0 and not view.to_dict()["matched"]


def lines_of(view, function):
    """By the line's place in the function. The debug information of older releases does not name functions."""
    rows = {row["line"] - function.__code__.co_firstlineno: row for row in view if row["file"] == __file__}
    return {line: row for line, row in rows.items() if line in (1, 2)}


def two_products(x, w):
    hidden = tf.matmul(x, w)
    return tf.matmul(hidden, hidden, transpose_a=True)


@pytest.mark.parametrize("style", ["tape", "symbolic"])
def test_a_gradient_is_charged_to_its_forward_line(style):
    with tf.Graph().as_default() as graph:
        x, w = v1.placeholder(tf.float32, [2, 3]), v1.placeholder(tf.float32, [3, 5])
        with tf.GradientTape() as tape:
            tape.watch(w)
            y = two_products(x, w)
        outputs = [y, *(tf.gradients(y, [w]) if style == "symbolic" else tape.gradient(y, [w]))]
    view = tl.profile(graph, outputs=outputs).view("code")
    assert {line: row["macs"] for line, row in lines_of(view, two_products).items()} == {1: 2 * 30, 2: 3 * 50}
    assert {row["file"] for row in view} == {__file__, None}
    assert any("tensorflow" in (row["file"] or "") for row in tl.profile(graph).view("code", all_frames=True))


def test_the_code_view_reaches_a_keras_layers_call(keras):
    class Square(keras.layers.Layer):
        def call(self, x):
            return tf.matmul(x, x)

    dense = [keras.layers.Dense(3, use_bias=False, name=name) for name in ("a", "b")]
    profile = tl.profile(keras.Sequential([keras.Input((3, 3)), dense[0], Square(), dense[1]]))
    assert lines_of(profile.view("code"), Square.call)[1]["macs"] == 27
    assert {"layer a", "layer b"} <= set(column(profile.view("code")))


@pytest.mark.parametrize("debug", [True, False])
def test_a_saved_models_stacks(tmp_path, debug):
    module = tf.Module()
    module.f = tf.function(two_products, input_signature=[tf.TensorSpec((2, 3)), tf.TensorSpec((3, 5))])
    tf.saved_model.save(module, str(tmp_path), module.f, tf.saved_model.SaveOptions(save_debug_info=debug))
    view = tl.profile(tmp_path).view("code")
    assert {line: row["macs"] for line, row in lines_of(view, two_products).items()} == (
        {1: 30, 2: 50} if debug else {}
    )
    assert ("save_debug_info=True" in str(view)) != debug
    assert "hidden" not in view.render("json")  # The line's text is in this file, which must not be read.
