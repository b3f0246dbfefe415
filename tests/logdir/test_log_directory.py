"""The files beside tfprof_log, read back by TensorBoard, xprof and tfprof."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tensorflow as tf
from constructed import GPU, metadata
from sessions import DENSE_PARAMS, dense_flops, dense_net, traced_dense, v1
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorflow.core.profiler import tfprof_output_pb2
from tensorflow.python.profiler import model_analyzer, tfprof_logger
from tensorflow.python.util import _pywrap_tfprof

import tfprof_logger as tl
from tfprof_logger.cli.main import main
from tfprof_logger.logdir.directory import read_log


@pytest.fixture(scope="module")
def net():
    return dense_net()


@pytest.fixture(scope="module")
def run_meta(net):
    return traced_dense(net, 32)


def size(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def events(folder):
    files = sorted((folder / "tfprof").glob("events.*"))
    return [event for file in files for event in v1.train.summary_iterator(str(file))]


def native_tfprof(folder, types):
    """From the folder's files alone."""
    builder = v1.profiler.ProfileOptionBuilder().with_max_depth(100).with_empty_output()
    options = model_analyzer._build_options(builder.select(["float_ops", "params"]).with_accounted_types(types).build())
    files = [folder / name for name in ("tfprof_graph.pb", "tfprof_run_meta.pb", "tfprof_log")]
    data = [file.read_bytes() if file.exists() else b"" for file in files]
    result = _pywrap_tfprof.PrintModelAnalysis(*data, b"scope", options.SerializeToString())
    return tfprof_output_pb2.GraphNodeProto.FromString(result)


def xprof(folder, tool):
    from xprof.convert import raw_to_tool_data

    (trace,) = folder.rglob("*.xplane.pb")
    return json.loads(raw_to_tool_data.xspace_to_tool_data([str(trace)], tool, {"use_saved_result": False})[0])


def test_the_saved_profile_is_the_one_returned(tmp_path, net, run_meta):
    result = tl.write_op_log(net.graph, tmp_path, run_meta=run_meta)
    assert tl.load(tmp_path).tables == read_log(str(tmp_path / "tfprof_log")) == result.tables
    assert native_tfprof(tmp_path, ["_counted"]).total_float_ops == dense_flops(32)


def test_log_only_writes_one_file(tmp_path, net, run_meta):
    tl.write_op_log(net.graph, tmp_path, run_meta=run_meta, log_only=True)
    assert os.listdir(tmp_path) == ["tfprof_log"]
    with pytest.raises(tl.ProfileError, match="cannot keep steps"):
        tl.write_op_log(net.graph, tmp_path, log_only=True, step=1)


@pytest.mark.parametrize("form", ["model", "profile"])
def test_tfprof_gets_a_functions_parameters_from_the_graph_file(tmp_path, keras, form):
    model = keras.Sequential([keras.Input((8,), 2), keras.layers.Dense(4), keras.layers.BatchNormalization()])
    result = tl.write_op_log(model if form == "model" else tl.profile(model), tmp_path)
    assert native_tfprof(tmp_path, ["_trainable_variables"]).total_parameters == 8 * 4 + 4 + 2 * 4
    assert native_tfprof(tmp_path, ["_counted"]).total_float_ops == result.flops > 2 * 2 * 8 * 4


def test_large_constants_are_left_out_of_every_file(tmp_path):
    weights = np.random.default_rng(0).random((2, 300, 300), np.float32)
    with tf.Graph().as_default() as graph, v1.Session() as session:
        x = v1.placeholder(tf.float32, [1, 300], name="x")
        y = tf.function(lambda h: h @ tf.constant(weights[1]))(x @ tf.constant(weights[0], name="w"))
        run_meta = v1.RunMetadata()
        options = v1.RunOptions(trace_level=v1.RunOptions.FULL_TRACE, output_partition_graphs=True)
        session.run(y, {x: np.ones((1, 300))}, options, run_meta)
    given = graph.as_graph_def()
    tl.write_op_log(given, tmp_path, run_meta=run_meta, step=0)
    assert size(tmp_path) < weights[0].nbytes / 2
    assert given == graph.as_graph_def()
    with tf.Graph().as_default() as again:
        tf.import_graph_def(v1.GraphDef.FromString((tmp_path / "tfprof_graph.pb").read_bytes()), name="")
    assert again.get_tensor_by_name("w:0").shape == (300, 300)


def test_the_graphs_tab_gets_the_graph_and_a_run_for_each_step(tmp_path, net, run_meta):
    for step in (1, np.int64(2), tf.Variable(3)):
        tl.write_op_log(net.graph, tmp_path, run_meta=run_meta, step=step)
    loaded = EventAccumulator(str(tmp_path / "tfprof")).Reload()
    assert [node.name for node in loaded.Graph().node] == [op.name for op in net.graph.get_operations()]
    assert loaded.Tags()["run_metadata"] == ["step_1", "step_2", "step_3"]
    assert loaded.RunMetadata("step_2").SerializeToString() == run_meta.SerializeToString()
    assert len(list(tmp_path.rglob("*.xplane.pb"))) == 3


def test_steps_are_kept_side_by_side_and_share_the_graph_and_stacks(tmp_path, net):
    results = {step: tl.write_op_log(net.graph, tmp_path, batch=step + 1, step=step) for step in range(12)}
    assert [read_log(str(tmp_path), step).flops for step in results] == [dense_flops(n) for n in range(1, 13)]
    assert read_log(str(tmp_path), 3) == results[3].tables
    assert read_log(str(tmp_path)).flops == dense_flops(12)
    assert sum(event.HasField("graph_def") for event in events(tmp_path)) == 1
    assert len(os.listdir(tmp_path / "tfprof" / "parts")) == 12 + 1
    before = size(tmp_path)
    tl.write_op_log(net.graph, tmp_path, batch=12, step=12)
    assert size(tmp_path) - before < 100
    with pytest.raises(tl.ProfileError, match=r"no step 99.*0, 1, 2"):
        read_log(str(tmp_path), 99)


def test_a_model_that_is_traced_anew_is_not_another_graph(tmp_path, keras):
    model = keras.Sequential([keras.Input((3, 2), 1), keras.layers.SimpleRNN(4)])
    for step in range(3):
        tl.write_op_log(model, tmp_path, step=step)
    assert sum(event.HasField("graph_def") for event in events(tmp_path)) == 1


def test_a_step_that_is_written_again_is_replaced(tmp_path, net, run_meta):
    for given in (run_meta, traced_dense(net, 2)):
        tl.write_op_log(net.graph, tmp_path, run_meta=given, step=5)
    assert read_log(str(tmp_path), 5).flops == dense_flops(2)
    assert read_log(str(tmp_path), 5).timings
    assert len(list(tmp_path.rglob("*.xplane.pb"))) == 1
    tl.write_op_log(net.graph, tmp_path, batch=1)
    assert not (tmp_path / "tfprof_run_meta.pb").exists()


@pytest.mark.parametrize("step", [-1, 1.5, "x"])
def test_a_step_is_a_whole_number(tmp_path, net, step):
    with pytest.raises(tl.ProfileError, match="step must be a whole number"):
        tl.write_op_log(net.graph, tmp_path, batch=1, step=step)


def test_writers_at_the_same_time_leave_a_readable_folder(tmp_path, net, run_meta):
    result = tl.profile(net.graph, run_meta=run_meta)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: tl.write_op_log(result, tmp_path), range(24)))
    assert read_log(str(tmp_path)) == result.tables
    assert sum(event.HasField("tagged_run_metadata") for event in events(tmp_path)) == 24


def test_half_a_record_does_not_hide_later_steps(tmp_path, net, run_meta):
    tl.write_op_log(net.graph, tmp_path, run_meta=run_meta, step=1)
    (file,) = (tmp_path / "tfprof").glob("events.*")
    file.write_bytes(file.read_bytes()[:-9])
    tl.write_op_log(net.graph, tmp_path, run_meta=run_meta, step=2)
    assert EventAccumulator(str(tmp_path / "tfprof")).Reload().Tags()["run_metadata"] == ["step_2"]


@pytest.mark.parametrize("damage", [lambda data: data[:-5], lambda data: b"../x y\n" + data, lambda data: b""])
def test_a_damaged_step_is_named(tmp_path, net, damage):
    tl.write_op_log(net.graph, tmp_path, batch=1, step=1)
    file = tmp_path / "tfprof" / "steps" / "1"
    file.write_bytes(damage(file.read_bytes()))
    with pytest.raises(tl.ProfileError, match="steps/1 is damaged"):
        read_log(str(tmp_path), 1)


def test_a_log_that_tensorflow_wrote_over_ours_is_read_as_a_lower_bound(tmp_path, net):
    tl.write_op_log(net.graph, tmp_path, batch=2)
    with tf.Graph().as_default() as graph:
        tf.matmul(tf.ones((3, 4)), v1.get_variable("w", initializer=tf.ones((4, 5))))
    tfprof_logger.write_op_log(graph, str(tmp_path))
    tables = read_log(str(tmp_path))
    assert (tables.flops, tables.complete, tables.macs_complete, tables.params_complete) == (120, False, False, False)
    (product,) = [op for op in tables.ops if op.flops]
    assert __file__ in [frame.file for frame in tables.stacks[product.stack]]


def test_xprof_returns_our_ops_with_their_times_flops_and_lines(tmp_path, net, run_meta):
    pytest.importorskip("xprof")
    tl.write_op_log(net.graph, tmp_path, run_meta=run_meta)
    records = {r.node_name: r for r in run_meta.step_stats.dev_stats[0].node_stats if r.node_name[0] != "_"}
    table = xprof(tmp_path, "framework_op_stats")[0]
    rows = [{c["id"]: cell["v"] for c, cell in zip(table["cols"], row["c"], strict=True)} for row in table["rows"]]
    times = {row["operation"]: row["total_self_time"] for row in rows if row["type"] != "IDLE"}
    assert {row["host_or_device"] for row in rows if row["type"] != "IDLE"} == {"Host"}
    assert times == pytest.approx({name: r.all_end_rel_nanos / 1000 for name, r in records.items()}, abs=1)
    details = [event["args"] for event in xprof(tmp_path, "trace_viewer")["traceEvents"] if event.get("ph") == "X"]
    assert sum(int(args.get("float_ops", 0)) for args in details) == dense_flops(32)
    (fused,) = [args for args in details if "hidden/MatMul" in args.get("fused_ops", "")]
    assert int(fused["float_ops"]) == 2 * 32 * 784 * 256 + 2 * 32 * 256
    file, line = fused["source"].rsplit(":", 1)
    with open(os.path.expanduser(file)) as source:
        assert "tf.matmul" in source.readlines()[int(line) - 1]


def test_a_timed_profile_gets_a_graph_and_a_run_of_its_own(tmp_path, net, run_meta):
    result = tl.profile(net.graph, run_meta=run_meta)
    tl.write_op_log(result, tmp_path)
    loaded = EventAccumulator(str(tmp_path / "tfprof")).Reload()
    nodes = {node.name: node for node in loaded.Graph().node}
    assert nodes["hidden/Relu"].input == ["hidden/BiasAdd"]
    timed = {record.node_name for record in loaded.RunMetadata("latest").step_stats.dev_stats[0].node_stats}
    assert {"hidden/MatMul", "logits/MatMul"} <= timed <= set(nodes)
    assert native_tfprof(tmp_path, ["_counted"]).total_float_ops == dense_flops(32)
    assert native_tfprof(tmp_path, ["_trainable_variables"]).total_parameters == DENSE_PARAMS
    with pytest.raises(tl.ProfileError, match="taken as it is"):
        tl.write_op_log(result, tmp_path, batch=3)


def test_a_saved_model_is_drawn_with_its_call_opened(tmp_path):
    module = tf.Module()
    module.w = tf.Variable(tf.ones((4, 3)))
    serve = tf.function(lambda x: x @ module.w, input_signature=[tf.TensorSpec((2, 4))])
    tf.saved_model.save(module, str(tmp_path / "model"), serve)
    tl.write_op_log(tmp_path / "model", tmp_path / "logs")
    drawn = EventAccumulator(str(tmp_path / "logs" / "tfprof")).Reload().Graph()
    (product,) = [node for node in drawn.node if node.op == "MatMul"]
    assert [dim.size for dim in product.attr["_output_shapes"].list.shape[0].dim] == [2, 3]
    assert native_tfprof(tmp_path / "logs", ["_counted"]).total_float_ops == 2 * 2 * 4 * 3
    assert native_tfprof(tmp_path / "logs", ["_trainable_variables"]).total_parameters == 4 * 3


def test_a_url_gets_the_same_files(tmp_path, net, run_meta):
    for step in (1, 1, 2):
        tl.write_op_log(net.graph, f"file://{tmp_path}", run_meta=run_meta, step=step)
    assert read_log(str(tmp_path), 1).flops == dense_flops(32)
    assert [event.tagged_run_metadata.tag for event in events(tmp_path)][2:] == ["step_1", "step_1", "step_2"]


def test_the_log_command_needs_no_tensorflow(tmp_path, net):
    (tmp_path / "graph.pb").write_bytes(net.graph.as_graph_def().SerializeToString())
    code = "import sys; sys.modules['tensorflow'] = None; from tfprof_logger.cli.main import main; sys.exit(main())"
    arguments = ["log", str(tmp_path / "graph.pb"), str(tmp_path / "logs"), "--batch=4", "--step=7", "--fetch"]
    root = os.path.dirname(tl.__path__[0])
    done = subprocess.run([sys.executable, "-c", code, *arguments, net.y.name], capture_output=True, cwd=root)
    assert (done.returncode, done.stdout) == (0, b""), done.stderr
    assert read_log(str(tmp_path / "logs"), 7).flops == dense_flops(4)
    assert len(events(tmp_path / "logs")) == 2
    assert main(["log", str(tmp_path / "logs" / "profile.tfprof"), str(tmp_path / "again")]) == 0
    assert read_log(str(tmp_path / "again")).flops == dense_flops(4)


def test_xprof_ranks_a_gpus_ops_by_their_kernels(tmp_path, net):
    pytest.importorskip("xprof")
    launches = [("hidden/MatMul", "MatMul", 0, 5), ("logits/MatMul", "MatMul", 5, 300)]
    kernels = [("hidden/MatMul:MatMul", "", 10, 900), ("logits/MatMul:MatMul", "", 910, 40)]
    tl.write_op_log(
        net.graph, tmp_path, run_meta=metadata({GPU: launches, "/device:GPU:0/stream:all": kernels}), batch=1
    )
    table = xprof(tmp_path, "framework_op_stats")[0]
    rows = [{c["id"]: cell["v"] for c, cell in zip(table["cols"], row["c"], strict=True)} for row in table["rows"]]
    times = {row["operation"]: row["total_self_time"] for row in rows if row["type"] != "IDLE"}
    assert times == {"hidden/MatMul": 900, "logits/MatMul": 40}


@pytest.mark.parametrize("add_trace", [False, True])
def test_tensorflows_own_log_gives_a_true_lower_bound(tmp_path, add_trace):
    with tf.Graph().as_default() as graph:
        x = v1.placeholder(tf.float32, (1, 8, 8, 3))
        kernel = tf.Variable(tf.random.normal((5, 5, 3, 4)) * 0.1)
        y = tf.reshape(tf.nn.conv2d(x, kernel, 1, "VALID"), (1, 64))
        y @= v1.get_variable("w", (64, 64), initializer=v1.orthogonal_initializer())
        v1.train.AdamOptimizer().minimize(tf.reduce_sum(y**2))
        tf.matmul(tf.ones((999, 64)), y, transpose_b=True)  # No step runs this head.
        tfprof_logger.write_op_log(graph, str(tmp_path), add_trace=add_trace)
    assert 2 * (4 * 4 * 300 + 64 * 64) <= tl.load(tmp_path).flops <= tl.profile(graph).flops


def test_a_log_opens_at_a_url(tmp_path, net, capsys):
    for step in (1, 2):
        tl.write_op_log(net.graph, tmp_path, batch=step, step=step)
    url = tmp_path.as_uri()
    opened = [tl.load(url), tl.load(url + "/tfprof_log"), tl.profile(url), tl.load(url, step=1)]
    assert [result.flops for result in opened] == [dense_flops(2)] * 3 + [dense_flops(1)]
    assert main(["show", url, "--step", "1"]) == 0 and f"{dense_flops(1):,}" in capsys.readouterr().out
