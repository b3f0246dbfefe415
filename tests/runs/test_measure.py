"""`measure` on real models. These assert structure and order, never times."""

import os
import signal
import subprocess
import sys

import numpy as np
import pytest
import tensorflow as tf
from sessions import dense_macs, dense_net, v1

import tfprof_logger as tl
from tfprof_logger.runs.measurement_edits import reset

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


def measure(source, *inputs, **options):
    return tl.measure(source, *inputs, **{"runs": 2, "warmup": 0, "peaks": False, **options})


def layers(profile, **options):
    return {row.values["name"]: row.values for row in profile.view("time", **options).sheet.rows}


def executions(profile, op_type):
    timings = [timing for timing in profile.tables.timings if timing.step == 0]
    return sum(profile.ops[row].type == op_type for timing in timings for row in timing.ops)


def two_layers(keras):
    dense = keras.layers.Dense
    return keras.Sequential([keras.Input((512,)), dense(2048, "relu", name="wide"), dense(2, name="narrow")])


def test_a_keras_model_has_time_and_memory_by_layer(keras):
    model = two_layers(keras)
    profile = measure(model, batch=256, runs=5, statistic="min")
    assert (profile.flops, profile.params) == (tl.profile(model, batch=256).flops, model.count_params())
    rows = layers(profile)
    assert rows["wide"]["time_ms"] > rows["narrow"]["time_ms"] > 0
    assert rows["wide"]["requested_bytes"] >= 256 * 2048 * 4
    assert rows["wide"]["bytes"] == 4 * (256 * 512 + 512 * 2048 + 2048 + 256 * 2048)
    (measurement,) = profile.tables.measurements
    assert len(measurement.latencies_ns) == 5
    assert measurement.elapsed_ns > sum(measurement.latencies_ns)


def test_a_recurrent_layer_gets_the_ops_of_its_loop(keras):
    model = keras.Sequential([keras.Input((6, 4)), keras.layers.LSTM(8, name="memory")])
    profile = measure(model)
    assert executions(profile, "MatMul") == 2 * 6
    assert layers(profile)["memory"]["share"] > 50


def test_a_training_step_is_split_and_changes_nothing(keras):
    model = keras.Sequential(
        [keras.Input((8,)), keras.layers.Dense(4, name="first"), keras.layers.BatchNormalization()]
    )
    model.add(keras.layers.Dropout(0.5))
    model.compile("adam", "mse")
    x, y = np.random.default_rng(0).random((16, 8), "float32"), np.ones((16, 4), "float32")
    model.fit(x, y, verbose=0)
    state = [*model.variables, *model.optimizer.variables, *(v for metric in model.metrics for v in metric.variables)]
    before = [variable.numpy() for variable in state]
    profile = measure(model.train_step, (x, y))
    assert all(np.array_equal(old, variable.numpy()) for old, variable in zip(before, state, strict=True))
    first = layers(profile)["first"]
    assert first["forward_ms"] > 0 < first["backward_ms"]
    assert first["forward_ms"] + first["backward_ms"] == pytest.approx(first["time_ms"])


def test_the_users_data_and_weights_decide_the_trips():
    limit = tf.Variable(100.0)

    def doubling(x):
        while tf.reduce_sum(x) < limit:
            x = tf.matmul(x, [[2.0]])
        return x

    profile = measure(doubling, np.array([[3]], "float32"))
    assert executions(profile, "MatMul") == profile.macs == 6  # 3 * 2**6 is the first past 100.
    assert profile.complete


def test_tables_variable_arguments_strings_and_python_calls():
    table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(["a", "b"], [5, 7]), -1)
    counter, seen = tf.Variable(10), []

    def look_up(words, total):
        found = table.lookup(words["text"]) + total.assign_add(1)
        tf.numpy_function(lambda value: seen.append(value.tolist()), [found], [])

    measure(look_up, {"text": tf.constant(["b", "z"])}, counter, runs=1)
    assert seen == [[18, 10], [19, 11]]
    assert counter.numpy() == 10


def test_ragged_inputs_and_mixed_precision():
    profile = measure(lambda x: tf.reduce_sum(tf.cast(x, tf.bfloat16), 1), tf.ragged.constant([[1.0, 2.0], [3.0]]))
    assert profile.tables.timings
    assert executions(measure(lambda x: x @ x, tf.TensorSpec((4, 4), tf.bfloat16)), "MatMul") == 1


def test_a_version_1_graph_session_and_checkpoint(tmp_path):
    net = dense_net()
    with net.graph.as_default(), v1.Session() as session:
        session.run(v1.global_variables_initializer())
        checkpoint = v1.train.Saver().save(session, str(tmp_path / "model"))
        frozen = v1.graph_util.convert_variables_to_constants(session, session.graph_def, [net.y.op.name])
        for source in (net.graph, session, checkpoint + ".meta", frozen):
            profile = measure(source, np.ones((3, 784)))
            assert (profile.macs, executions(profile, "MatMul")) == (dense_macs(3), 2)


def test_a_saved_model_with_an_asset(tmp_path):
    (tmp_path / "words").write_text("a\nb\nc\n")
    module = tf.Module()
    lines = tf.lookup.TextFileInitializer(str(tmp_path / "words"), tf.string, -2, tf.int64, -1)
    module.table, module.start = tf.lookup.StaticHashTable(lines, -1), tf.Variable(0, dtype=tf.int64)
    module.start.assign(2)

    @tf.function(input_signature=[tf.TensorSpec((), tf.string)])
    def serve(word):
        x = tf.ones((2, 2)) * tf.cast(module.start, tf.float32)
        for _ in tf.range(module.table.lookup(word) + module.start):
            x = x @ x
        return x

    tf.saved_model.save(module, str(tmp_path / "model"), serve)
    assert executions(measure(tmp_path / "model", {"word": "c"}), "MatMul") == 4
    assert executions(measure(tf.saved_model.load(str(tmp_path / "model")), signature="serving_default"), "MatMul") == 1


def test_a_saved_model_with_no_signature(tmp_path):
    module = tf.Module()
    module.w = tf.Variable(tf.eye(2))
    module.__call__ = tf.function(lambda x, training: x @ module.w if training is False else x)
    for training in (True, False):
        module.__call__(tf.eye(2), training)
    tf.saved_model.save(module, str(tmp_path), signatures={})
    assert executions(measure(tmp_path), "MatMul") == 1


def test_a_keras_file(keras, tmp_path):
    two_layers(keras).save(tmp_path / "model.keras")
    assert executions(measure(tmp_path / "model.keras"), "MatMul") == 2


def test_variants_in_this_process():
    import keras

    profile = measure(two_layers(keras), variants="all,-no-onednn,-threads=1")
    kernels = {name: set() for name in ("default", "no-optimizer", "xla")}
    for timing in profile.tables.timings:
        kernels[timing.variant].add(timing.kernel_type)
    assert any("Fused" in kind for kind in kernels["default"])
    assert not any("Fused" in kind for kind in kernels["no-optimizer"])
    (variants,) = profile.view("time").sheet.appendices
    wide = next(row.values for row in variants.rows if row.values["name"] == "wide")
    assert wide[wide["fastest"]] == min(wide["default"], wide["no-optimizer"])
    assert "xla" not in wide
    assert variants.total.values["xla"] > 0
    assert variants.notes == ["xla: XLA compiles the layers together, so there is only a total."]


def test_a_compiled_function_has_only_a_total_unless_xla_is_turned_off():
    function = tf.function(lambda x: tf.tanh(x @ x), jit_compile=True)
    profile = measure(function, tf.ones((8, 8)), variants=["default", "no-xla"])
    assert {timing.variant for timing in profile.tables.timings} == {"no-xla"}
    assert "only a total" in profile.tables.measurements[0].note


def test_xla_compiles_the_gradient_of_a_loop():
    weight = tf.Variable(tf.eye(2))

    def power(x):
        return tf.while_loop(lambda y: True, lambda y: [y @ weight], [x], maximum_iterations=3)

    (measurement,) = measure(power, tf.eye(2), training=True, variants="xla").tables.measurements
    assert len(measurement.latencies_ns) == 2


def test_a_variant_that_fails_leaves_the_others():
    with pytest.warns(tl.ProfileWarning, match="'xla' failed"):
        profile = measure(tf.strings.as_string, tf.ones(2), variants="xla default")
    assert [len(each.latencies_ns) for each in profile.tables.measurements] == [0, 2]


@pytest.mark.skipif(not os.path.isdir("/proc/self/task"), reason="reads the worker's threads from /proc")
def test_settings_take_effect_in_a_worker_and_not_here():
    cpu, before = max(os.sched_getaffinity(0)), (dict(os.environ), os.sched_getaffinity(0))
    threads = []

    def look_at_worker(progress):
        with open(f"/proc/self/task/{os.getpid()}/children") as children:
            pids = children.read().split()
        for pid in pids:
            with open(f"/proc/{pid}/cmdline") as command:
                tasks = os.listdir(f"/proc/{pid}/task") if "execute.worker" in command.read() else []
            threads.extend(os.sched_getaffinity(int(task)) for task in tasks)
        return False

    options = {"threads": 9, "cpus": hex(1 << cpu), "variants": "no-onednn", "progress": look_at_worker}
    profile = measure(lambda x: x @ x, tf.ones((64, 64)), runs=10**6, **options)
    assert len(threads) > 2 * 9  # On one CPU, each of the two pools would otherwise have one thread.
    assert all(cpus == {cpu} for cpus in threads)
    assert "MatMul" in {timing.kernel_type for timing in profile.tables.timings}
    settings = profile.tables.measurements[0].settings
    assert (settings["threads"], settings["cpus"], settings["onednn"]) == ("9", str(cpu), "off")
    assert (dict(os.environ), os.sched_getaffinity(0)) == before
    assert tf.config.threading.get_intra_op_parallelism_threads() == 0


@pytest.mark.parametrize("stop", [lambda: False, lambda: signal.raise_signal(signal.SIGINT)])
def test_cancelling_returns_what_was_measured(stop):
    calls = []

    def progress(now):
        calls.append(now)
        return stop() if now.done == 4 else None

    profile = measure(tf.exp, tf.ones(4), runs=50, warmup=1, variants="default,no-optimizer", progress=progress)
    assert calls == [("default", done, 102) for done in (1, 2, 3, 4)]
    (measurement,) = profile.tables.measurements
    assert (len(measurement.latencies_ns), measurement.note) == (3, "Cancelled after 3 of 50 runs.")
    assert {timing.step for timing in profile.tables.timings} == {0, 1, 2}


def test_the_bar_goes_to_a_terminal_on_stderr(capsys, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    measure(tf.exp, tf.ones(4), progress=True)
    printed = capsys.readouterr()
    assert (printed.out, "1/2" in printed.err, "2/2" in printed.err) == ("", True, True)


def test_cancelling_during_warm_up_leaves_the_counts():
    profile = measure(tf.exp, tf.ones(4), warmup=2, progress=lambda now: False)
    assert profile.flops == tl.profile(tf.exp, tf.ones(4)).flops
    assert profile.view("time").sheet.notes[1] == "Cancelled after 0 of 2 runs."


def test_saved_measurements_are_added_to_and_reset(tmp_path):
    import keras

    def steps(tables, layer):
        return {t.step for t in tables.timings if any(f"/{layer}" in tables.ops[row].name for row in t.ops)}

    model = two_layers(keras)
    measure(model).save(tmp_path / "times.tfprof")
    tables = measure(model, add_to=tmp_path / "times.tfprof", layers="nar*").tables
    assert (steps(tables, "wide"), steps(tables, "narrow")) == ({0, 1}, {0, 1, 2, 3})
    assert len(tables.measurements[0].latencies_ns) == 4
    without = reset(tables, layers="narrow")
    assert (steps(without, "wide"), steps(without, "narrow")) == ({0, 1}, set())
    assert (reset(tables).timings, reset(tables).measurements) == ((), ())
    with pytest.raises(tl.ProfileError, match="other inputs"):
        measure(model, batch=2, add_to=tl.Profile(tables))


def test_peaks_are_measured_unless_given():
    assert measure(tf.exp, tf.ones(4), peaks=(2e9, 1e9)).tables.peaks == (2e9, 1e9, False)
    flops, moved, measured = measure(tf.exp, tf.ones(4), peaks=True).tables.peaks
    assert measured and flops > 0 < moved


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"runs": 0}, "runs must be"),
        ({"warmup": -1}, "warmup must be"),
        ({"threads": 0}, "threads must be"),
        ({"threads": 10**6}, "threads must be"),
        ({"cpus": [10**4]}, "CPU 10000 is not available"),
        ({"cpus": "0x0"}, "no CPU"),
        ({"cpus": "first"}, "neither a list"),
        ({"statistic": "mode"}, "no statistic"),
        ({"variants": "turbo"}, "no variant 'turbo'"),
        ({"variants": "xla,-xla"}, "No variant"),
        ({"layers": "absent"}, "no layer 'absent'"),
        ({"peaks": (1, 0)}, "peaks must be"),
    ],
)
def test_wrong_options(options, message):
    with pytest.raises(tl.ProfileError, match=message):
        measure(tf.exp, tf.ones(4), **options)


def test_what_cannot_run_is_named():
    iterator = iter(tf.data.Dataset.range(3))
    with pytest.raises(tl.ProfileError, match="such as an iterator"):
        measure(lambda: next(iterator))
    with pytest.raises(tl.ProfileError, match="'x' has a dimension of unknown size"):
        measure(lambda x: x + 1, tf.TensorSpec((1, None)))
    with pytest.raises(tl.ProfileError, match=r"could not be run.*not in \[0, 2\)"):
        measure(lambda at: tf.gather(tf.ones(2), at), tf.constant([5]))


def test_tables_of_several_types():
    def table(keys, values):
        return tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(keys, values), values[0])

    numbers, words = tf.constant([3, 4], tf.int64), tf.constant(["a", "b"])
    ids, names = table(words, numbers), table(numbers, words)
    vectors = tf.lookup.experimental.DenseHashTable(tf.int64, tf.float32, [0.0, 0.0], -1, -2)
    vectors.insert(numbers, [[1.0, 2.0], [3.0, 4.0]])
    seen = []

    def look_up(text):
        found = ids.lookup(text)
        tf.numpy_function(
            lambda *x: seen.append([y.tolist() for y in x]), [names.lookup(found), vectors.lookup(found)], []
        )

    measure(look_up, tf.constant(["b"]), runs=1)
    assert seen[0] == [[b"b"], [[3.0, 4.0]]]


def test_a_graph_with_an_unread_op_in_a_loop(control_flow):
    def body(count, x):
        tf.shape(x)
        return count + 1, x @ x

    with tf.Graph().as_default() as graph:
        v1.while_loop(lambda count, x: count < 3, body, [0, v1.placeholder(tf.float32, [2, 2])])
    assert executions(measure(graph), "MatMul") == 3


def test_a_compiled_function_whose_branch_was_first_traced_outside_xla():
    branching = tf.function(lambda x: tf.cond(x[0, 0] > 5, lambda: x @ x, lambda: -x))
    branching(tf.ones((2, 2)))
    profile = measure(tf.function(lambda x: branching(x), jit_compile=True), tf.ones((2, 2)))
    assert len(profile.tables.measurements[0].latencies_ns) == 2


def test_made_up_inputs_that_decide_the_cost_are_an_assumption():
    def repeated(x, steps):
        for _ in tf.range(steps):
            x = x @ x
        return x

    specs = tf.TensorSpec((2, 2)), tf.TensorSpec((), tf.int32)
    with pytest.warns(tl.ProfileWarning, match="data decides"):
        made_up = measure(repeated, *specs, trips=20)
    assert (made_up.macs, "made-up inputs" in str(made_up.assumptions[0])) == (8, True)
    assert not measure(repeated, *specs, values={"steps": 3}).assumptions


MIRRORED_STEP = """
import pytest, tensorflow as tf, tfprof_logger as tl
(cpu,) = tf.config.list_physical_devices("CPU")
tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
strategy = tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])
with strategy.scope():
    weight = tf.Variable(tf.ones((4, 3)))
step = tf.function(lambda x: strategy.run(lambda: tf.distribute.get_replica_context().all_reduce("SUM", x @ weight)))
result = tl.profile(step, tf.ones((2, 4)))
assert (result.macs, result.params, list(result.inputs)) == (2 * 24, 12, ["x"])
with pytest.raises(tl.ProfileError, match="The step is distributed"):
    tl.measure(step, tf.ones((2, 4)))
"""


def test_a_mirrored_step_has_its_weights_once_and_cannot_be_measured():
    """In a process of its own, because devices are set up before TensorFlow starts."""
    done = subprocess.run(
        [sys.executable, "-c", MIRRORED_STEP], capture_output=True, cwd=os.path.dirname(tl.__path__[0])
    )
    assert done.returncode == 0, done.stderr.decode()[-2000:]


def test_a_graph_def_with_variables_can_be_measured():
    with tf.Graph().as_default() as graph:
        v1.placeholder(tf.float32, [2, 4]) @ v1.get_variable("w", [4, 3])
    result = tl.measure(graph.as_graph_def(), runs=1, peaks=False)
    assert (result.macs, result.layers[0].execution_time_ms > 0) == (2 * 4 * 3, True)


def test_measuring_and_reporting_take_what_profile_takes(keras, tmp_path):
    model = keras.Sequential([keras.Input((5,)), keras.layers.Dense(3)])
    assert tl.measure(model, keras.Input((5,)), batch=2, runs=1, peaks=False).macs == 2 * 5 * 3
    model.save(tmp_path / "model.keras")
    assert tl.report(tmp_path, training=True)[0].macs == 2 * (5 * 3)  # The product, and its weight's gradient.
