"""write_op_log and merge_default_with_oplog, read back by TensorFlow's own tfprof."""

import os
import re

import numpy as np
import pytest
import tensorflow as tf
from sessions import DENSE_PARAMS, dense_flops, dense_macs, dense_net, traced, traced_dense, v1
from tensorflow.core.profiler import tfprof_log_pb2, tfprof_output_pb2
from tensorflow.python.framework import ops
from tensorflow.python.profiler import model_analyzer, tfprof_logger
from tensorflow.python.util import _pywrap_tfprof

import tfprof_logger as tl

VIEWS = ("scope", "op", "graph", "code")


def read(folder):
    return tfprof_log_pb2.OpLogProto.FromString((folder / "tfprof_log").read_bytes())


def entries(log):
    return {entry.name: entry for entry in log.log_entries}


def frames(log, name):
    text = log.id_to_string
    return [
        (text[t.file_id], t.lineno, text[t.function_id], text[t.line_id]) for t in entries(log)[name].code_def.traces
    ]


def tfprof(reader, graph, run_meta, log, view, types):
    builder = v1.profiler.ProfileOptionBuilder().with_max_depth(10000).with_empty_output()
    options = builder.select(["float_ops", "params"]).with_accounted_types(types).build()
    if reader == "python":
        return v1.profiler.profile(graph, run_meta, log, view, options)
    protos = graph.as_graph_def(add_shapes=True), run_meta, log
    result = _pywrap_tfprof.PrintModelAnalysis(
        *(proto.SerializeToString() for proto in protos),
        view.encode(),
        model_analyzer._build_options(options).SerializeToString(),
    )
    kind = tfprof_output_pb2.MultiGraphNodeProto if view in ("op", "code") else tfprof_output_pb2.GraphNodeProto
    return kind.FromString(result)


def flattened(node):
    return [node, *(row for child in node.children for row in flattened(child))]


@pytest.mark.parametrize("reader", ["python", "native"])
@pytest.mark.parametrize("use_resource", [True, False])
def test_tfprof_reads_the_right_numbers(tmp_path, reader, use_resource):
    net = dense_net(use_resource)
    run_meta = traced_dense(net, 32)
    tl.write_op_log(net.graph, tmp_path, run_meta=run_meta)
    views = {view: tfprof(reader, net.graph, run_meta, read(tmp_path), view, ["_counted"]) for view in VIEWS}
    assert {view.total_float_ops for view in views.values()} == {dense_flops(32)}
    assert {row.name: row.float_ops for row in flattened(views["scope"]) if row.float_ops} == {
        "hidden/MatMul": 2 * 32 * 784 * 256,
        "hidden/BiasAdd": 32 * 256,
        "hidden/Relu": 32 * 256,
        "logits/MatMul": 2 * 32 * 256 * 10,
        "logits/BiasAdd": 32 * 10,
    }
    lines = [row.total_float_ops for row in flattened(views["code"]) if row.name.endswith(":dense_net")]
    assert sorted(filter(None, lines)) == [32 * 256, 32 * 266, 13_008_896]
    trainable = tfprof(reader, net.graph, run_meta, read(tmp_path), "scope", ["_trainable_variables"])
    assert trainable.total_parameters == DENSE_PARAMS


def test_entries_stacks_and_strings_are_those_of_tensorflow():
    net = dense_net(optimiser=v1.train.AdamOptimizer())
    ours, theirs = tl.merge_default_with_oplog(net.graph, batch=1), tfprof_logger.merge_default_with_oplog(net.graph)
    assert type(ours) is type(theirs)
    ours_texts, their_texts = (  # Ours have no literals or comments.
        {number: re.split(r"""[fr]?["'#]""", text)[0].strip() for number, text in log.id_to_string.items()}
        for log in (ours, theirs)
    )
    assert ours_texts == their_texts
    assert [(e.name, e.code_def) for e in ours.log_entries] == [(e.name, e.code_def) for e in theirs.log_entries]
    tagged = [[e.name for e in log.log_entries if "_trainable_variables" in e.types] for log in (ours, theirs)]
    assert tagged == [["hidden/w", "hidden/b", "logits/w", "logits/b"]] * 2


def test_traces_and_tags_can_be_left_out():
    log = tl.merge_default_with_oplog(dense_net().graph, add_trace=False, add_trainable_var=False, batch=1)
    assert dict(log.id_to_string) == {0: "none"}
    assert not any(entry.code_def.traces or "_trainable_variables" in entry.types for entry in log.log_entries)


def test_each_run_gets_its_own_numbers_and_the_graph_is_unchanged(tmp_path):
    net = dense_net()
    runs = {batch: traced_dense(net, batch) for batch in (32, 5)}
    before = net.graph.as_graph_def(add_shapes=True)
    for batch, run_meta in runs.items():
        assert tl.write_op_log(net.graph, tmp_path, run_meta=run_meta).flops == dense_flops(batch)
        assert entries(read(tmp_path))["hidden/MatMul"].float_ops == 2 * batch * 784 * 256
    assert net.graph.as_graph_def(add_shapes=True) == before


@pytest.mark.parametrize("use_resource", [True, False])
def test_a_training_step_counts_gradients_but_not_slots(tmp_path, use_resource):
    net = dense_net(use_resource, v1.train.AdamOptimizer())
    result = tl.write_op_log(net.graph, tmp_path, run_meta=traced_dense(net, 8, net.train))
    assert result.macs == 3 * dense_macs(8) - 8 * 784 * 256  # The session prunes the gradient of x.
    assert (result.params, result.trainable_params, result.complete) == (DENSE_PARAMS, DENSE_PARAMS, True)
    assert tl.profile(net.graph, run_meta=traced_dense(net, 8)).flops == dense_flops(8)


def test_a_fed_tensor_cuts_off_what_would_compute_it():
    net = dense_net()
    run_meta = traced(net.graph, net.y, {"hidden/Relu:0": np.ones((3, 256))})
    assert tl.profile(net.graph, run_meta=run_meta).macs == 3 * 256 * 10


def test_folded_and_merged_ops_count_as_written():
    with tf.Graph().as_default() as graph:
        x = v1.placeholder(tf.float32, [None, 4])
        w = tf.ones((4, 6)) @ tf.ones((6, 5))
        outputs = [x @ w, x @ w]
    assert tl.profile(graph, run_meta=traced(graph, outputs, {x: np.ones((3, 4))})).macs == 4 * 6 * 5 + 2 * 3 * 4 * 5


def test_a_run_in_another_layout_does_not_change_shapes():
    with tf.Graph().as_default() as graph:
        x = v1.placeholder(tf.float32, [None, None, None, 3], name="x")
        y = tf.nn.conv2d(tf.nn.conv2d(x, tf.ones((1, 1, 3, 6)), 1, "SAME"), tf.ones((3, 3, 6, 2)), 1, "VALID")
    run_meta = traced(graph, y, {x: np.ones((2, 9, 6, 3))})
    records = run_meta.step_stats.dev_stats[0].node_stats
    for record in records:
        if record.node_name.startswith("Conv2D"):
            dims = record.output[0].tensor_description.shape.dim
            dims[1].size, dims[2].size, dims[3].size = dims[3].size, dims[1].size, dims[2].size
    records.add(node_name="Conv2D-0-TransposeNHWCToNCHW-LayoutOptimizer")
    assert tl.profile(graph, run_meta=run_meta).macs == 2 * 9 * 6 * 3 * 6 + 2 * 7 * 4 * 9 * 6 * 2


def test_a_call_that_was_not_inlined_is_told_from_its_namesakes():
    with tf.Graph().as_default() as graph:
        x, w = v1.placeholder(tf.float32, [None, 4]), v1.get_variable("w", [4, 4])
        tf.matmul(x, tf.ones((4, 100)))  # Not run, and named as the product inside the call is.
        positive_rows = tf.function(lambda x: tf.gather(x, tf.where(x[:, 0] > 0)[:, 0]))
        y = tf.function(lambda x: tf.matmul(positive_rows(x), w))(x)
    run_meta = traced(graph, y, {x: np.array([[1] * 4, [-1] * 4, [1] * 4])})
    result = tl.profile(graph, run_meta=run_meta)
    assert (result.macs, result.complete) == (2 * 4 * 4, True)


def test_an_input_pipeline_gives_its_batch():
    with tf.Graph().as_default() as graph:
        rows = v1.data.make_one_shot_iterator(v1.data.Dataset.from_tensor_slices(tf.ones((9, 4))).batch(7)).get_next()
        y = rows @ tf.ones((4, 2))
    assert tl.profile(graph, run_meta=traced(graph, y)).macs == 7 * 4 * 2
    assert tl.profile(graph, batch=3).macs == 3 * 4 * 2


def test_an_unknown_batch_gives_one_warning_and_a_log(tmp_path):
    with pytest.warns(tl.ProfileWarning, match=r"(?s)'hidden/MatMul'.*batch size of the input 'x'.*run_meta") as caught:
        result = tl.write_op_log(dense_net().graph, tmp_path)
    assert [warning.filename for warning in caught if warning.category is tl.ProfileWarning] == [__file__]
    assert (result.complete, result.macs_complete, result.params) == (False, False, DENSE_PARAMS)
    assert "_gap" in entries(read(tmp_path))["hidden/MatMul"].types


def test_a_run_without_step_stats_is_named(tmp_path):
    with pytest.warns(tl.ProfileWarning, match="no step stats.*FULL_TRACE"):
        assert tl.write_op_log(dense_net().graph, tmp_path, run_meta=v1.RunMetadata(), batch=2).flops == dense_flops(2)


@pytest.mark.parametrize(("name", "width", "units"), [("other", 784, 2), ("x", 5, 2), ("x", 784, 2)])
def test_a_run_of_another_graph_is_refused(tmp_path, name, width, units):
    graphs = []
    for n, w, u in ((name, width, units), ("x", 784, 3)):
        with tf.Graph().as_default() as graph:
            tf.matmul(v1.placeholder(tf.float32, [None, w], name=n), tf.ones((w, u)))
        graphs.append(graph)
    run_meta = traced(graphs[0], "MatMul:0", {f"{name}:0": np.ones((4, width))})
    with pytest.raises(tl.ProfileError, match="another graph"):
        tl.write_op_log(graphs[1], tmp_path, run_meta=run_meta)
    assert not os.listdir(tmp_path)


def test_the_callers_log_wins_and_is_not_changed():
    given = tfprof_log_pb2.OpLogProto(id_to_string={1: "mine.py", 2: "build", 3: "y = f(x)"})
    trace = {"file_id": 1, "function_id": 2, "line_id": 3, "lineno": 7}
    given.log_entries.add(name="hidden/MatMul", float_ops=42, types=["mine"], code_def={"traces": [trace]})
    given.log_entries.add(name="hidden/w", types=["_trainable_variables", "big"])
    given.log_entries.add(name="logits/MatMul", types=["head"])
    given.log_entries.add(name="elsewhere", float_ops=5)
    before = given.SerializeToString(deterministic=True)
    log = tl.merge_default_with_oplog(dense_net().graph, given, batch=1)
    merged = entries(log)
    assert [merged[name].float_ops for name in ("hidden/MatMul", "logits/MatMul", "elsewhere")] == [42, 2 * 2560, 5]
    assert list(merged["hidden/w"].types) == ["_trainable_variables", "big", "_counted"]
    assert frames(log, "hidden/MatMul") == [("mine.py", 7, "build", "y = f(x)")]
    assert "dense_net" in [function for _, _, function, _ in frames(log, "logits/MatMul")]
    assert given.SerializeToString(deterministic=True) == before


def test_none_is_the_default_graph_and_an_error_when_eager(tmp_path):
    with dense_net().graph.as_default():
        assert tl.write_op_log(None, tmp_path / "new" / "folder", batch=3).flops == dense_flops(3)
    with pytest.raises(tl.ProfileError, match="executing eagerly"):
        tl.write_op_log(None, tmp_path)
    assert os.listdir(tmp_path) == ["new"]


def test_a_url_goes_through_gfile(tmp_path):
    tl.write_op_log(dense_net().graph, f"file://{tmp_path}/logs", batch=2)
    assert entries(read(tmp_path / "logs"))["logits/BiasAdd"].float_ops == 20


def test_a_failed_write_keeps_the_earlier_log(tmp_path, monkeypatch):
    graph = dense_net().graph
    tl.write_op_log(graph, tmp_path, batch=2)
    before = sorted(tmp_path.rglob("*"))

    def full_disk(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr(os, "replace", full_disk)
    with pytest.raises(OSError, match="No space"):
        tl.write_op_log(graph, tmp_path, batch=3)
    assert entries(read(tmp_path))["logits/BiasAdd"].float_ops == 20
    assert sorted(tmp_path.rglob("*")) == before


def test_a_count_past_int64_is_clamped(tmp_path):
    with tf.Graph().as_default() as graph:
        x = v1.placeholder(tf.float32, [2**22, 2**22])
        tf.matmul(x, x)
    with pytest.warns(tl.ProfileWarning, match="clamped"):
        assert tl.write_op_log(graph, tmp_path).flops == 2**67
    assert entries(read(tmp_path))["MatMul"].float_ops == 2**63 - 1


@pytest.mark.parametrize("form", ["model", "function", "concrete", "graph", "called"])
def test_tensorflow_2_sources(tmp_path, keras, form):
    model = keras.Sequential([keras.Input((8,), 2), keras.layers.Dense(4), keras.layers.BatchNormalization()])
    function = tf.function(lambda x: model(x), input_signature=[tf.TensorSpec((2, 8))])
    called = tf.function(lambda x: model(x))
    called(tf.ones((2, 8)))
    concrete = function.get_concrete_function()
    sources = {"model": model, "function": function, "concrete": concrete, "graph": concrete.graph, "called": called}
    result = tl.write_op_log(sources[form], tmp_path)
    assert (result.macs, result.params, result.trainable_params) == (2 * 8 * 4, 36 + 16, 36 + 8)
    log = read(tmp_path)
    assert sum("_trainable_variables" in entry.types for entry in log.log_entries) == 4
    assert sum(entry.float_ops for entry in log.log_entries if "_counted" in entry.types) == result.flops


@pytest.mark.parametrize("reader", ["python", "native"])
def test_loops_and_branches_sum_rightly_in_tfprof(tmp_path, control_flow, reader):
    with tf.Graph().as_default() as graph:
        x, n = v1.placeholder(tf.float32, [None, 4]), v1.placeholder(tf.int32, [])
        w, b = v1.get_variable("w", [4, 4]), v1.get_variable("b", [4])

        def body(i, h):
            return i + 1, tf.cond(tf.equal(i % 3, 0), lambda: tf.nn.relu(tf.nn.bias_add(h @ w, b)), lambda: h * 2)

        y = tf.while_loop(lambda i, h: i < n, body, [0, x])[1]
    run_meta = traced(graph, y, {x: np.ones((3, 4)), n: 5})
    result = tl.write_op_log(graph, tmp_path, run_meta=run_meta)
    expected = 2 * (2 * 48 + 12 + 12) + 3 * 12
    assert (result.flops, result.assumptions) == (expected, [])
    if (control_flow, reader) == ("frames", "python"):
        expected += 6 + 5 + 5  # This reader fills our zeros from its own formulas: the integer <, + and ==.
    assert tfprof(reader, graph, run_meta, read(tmp_path), "scope", ["_counted"]).total_float_ops == expected


@pytest.fixture
def statistics(monkeypatch):
    """Registrations end with the test."""
    monkeypatch.setattr(ops._stats_registry, "_registry", dict(ops._stats_registry._registry))
    monkeypatch.setattr("tfprof_logger.api.user_formulas._registered", {})


def python_op(x):
    return tf.ensure_shape(tf.numpy_function(np.sin, [x], tf.float32), x.shape) * 2


@pytest.mark.usefixtures("statistics")
def test_statistics_registered_with_tensorflow_see_resolved_shapes():
    @ops.RegisterStatistics("Relu", "flops")
    def relu(graph, node):
        shapes = [v1.graph_util.tensor_shape_from_node_def_name(graph, name) for name in (node.input[0], node.name)]
        return ops.OpStats("flops", 3 * shapes[0].num_elements() + 4 * shapes[1].num_elements())

    assert entries(tl.merge_default_with_oplog(dense_net().graph, batch=5))["hidden/Relu"].float_ops == 7 * 5 * 256
    with pytest.warns(tl.ProfileWarning, match="hidden/Relu"):
        tl.merge_default_with_oplog(dense_net().graph)


@pytest.mark.usefixtures("statistics")
def test_register_flops_closes_a_gap_and_leaves_tensorflows_table_alone():
    spec, before = tf.TensorSpec((3, 4)), set(ops._stats_registry.list())
    result = tl.profile(python_op, spec)
    assert ([gap.type for gap in result.gaps], result.flops, result.macs_complete) == (["PyFunc"], 12, False)
    tl.register_flops("PyFunc", contraction=True)(lambda op: 10 * np.prod(op.input_shapes[0]))
    result = tl.profile(python_op, spec)
    assert (result.flops, result.macs, result.complete) == (132, 60, True)
    tl.register_flops("MatMul")(lambda graph, node: ops.OpStats("flops", 1))
    assert tl.profile(lambda x: tf.matmul(x, x, transpose_b=True), spec).flops == 1
    assert set(ops._stats_registry.list()) == before


@pytest.mark.usefixtures("statistics")
def test_a_formula_that_fails_is_a_gap():
    tl.register_flops("Relu")(lambda op: 1 / 0)
    (gap,) = tl.profile(tf.nn.relu, tf.TensorSpec((3,))).gaps
    assert "ZeroDivisionError" in gap.cause
    tl.register_flops("Relu")(lambda op: op.inputs)
    assert "AttributeError" in tl.profile(tf.nn.relu, tf.TensorSpec((3, None))).gaps[0].cause
    tl.register_flops("Relu")(lambda op: op.input_shapes[0].count(1))
    assert "--shape" in tl.profile(tf.nn.relu, tf.TensorSpec(None)).gaps[0].remedy


def test_a_training_step_that_xla_clustered_is_a_gap_until_it_is_named():
    net = dense_net(optimiser=v1.train.AdamOptimizer())
    run_meta = traced_dense(net, 8)
    run_meta.step_stats.dev_stats[0].node_stats.add(node_name="cluster_1_1/xla_run")
    result = tl.profile(net.graph, run_meta=run_meta)
    assert (result.macs_complete, result.gaps[0].op) == (False, net.train.name)
    assert "flops" in result.view().total["lower_bounds"]
    assert tl.profile(net.graph, run_meta=run_meta, outputs=net.y).complete
