"""Joining step stats to op rows."""

import json

import pytest
import tensorflow as tf
from constructed import CPU, GPU, metadata, table, timed
from hypothesis import given
from hypothesis import strategies as st
from sessions import dense_net, traced_dense

import tfprof_logger as tl
from tfprof_logger.render.timeline import timeline
from tfprof_logger.runs.kernels import KernelRows
from tfprof_logger.tables.timings import lanes, op_costs

DENSE = table(
    ("x", "Placeholder", 0, ""),
    ("c", "Const", 0, ""),
    ("scale", "Sqrt", 7, "c"),
    ("dense/MatMul", "MatMul", 80, "x scale"),
    ("dense/BiasAdd", "BiasAdd", 10, "dense/MatMul"),
    ("dense/Relu", "Relu", 10, "dense/BiasAdd"),
    ("out/Softmax", "Softmax", 50, "dense/Relu"),
)


def micros(tables, **options):
    costs = op_costs(tables, **options)
    named = {op.name: cost.time_ns / 1000 for op, cost in zip(tables.ops, costs.ops, strict=True) if cost.time_ns}
    return named | ({None: costs.unplaced.time_ns / 1000} if costs.unplaced.time_ns else {})


@pytest.mark.parametrize("kind", ["_FusedMatMul", "_MklNativeFusedMatMul"])
def test_a_fused_kernel_is_shared_by_flops_but_not_with_folded_ops(kind):
    tables = timed(
        DENSE, [("dense/Relu", kind, 0, 100), ("out/Softmax", "_MklSoftmax", 100, 5), ("_x", "_Arg", 105, 2)]
    )
    assert micros(tables) == {"dense/MatMul": 80, "dense/BiasAdd": 10, "dense/Relu": 10, "out/Softmax": 5, None: 2}


@pytest.mark.parametrize(
    "kernel",
    [
        "out/Softmax/_12",
        "out/Softmax/Mul",
        "out/Softmax-0-TransposeNHWCToNCHW-LayoutOptimizer",
        "ConstantFolding/out/Softmax_recip",
        "out/ArithmeticOptimizer/AddOpsRewrite_Softmax",
    ],
)
def test_a_rewritten_kernel_goes_to_the_op_that_it_was_made_from(kernel):
    tables = timed(DENSE, [("dense/Relu", "Relu", 0, 0), (kernel, "Mul", 0, 9)])
    assert micros(tables) == {"out/Softmax": 9}


@given(st.lists(st.tuples(st.integers(0, 50), st.integers(0, 20)), min_size=1, max_size=12))
def test_own_times_add_up_to_the_busy_time_and_lanes_never_overlap(spans):
    timings = timed(DENSE, [("out/Softmax", "Softmax", *span) for span in spans]).timings
    busy = {moment for start, length in spans for moment in range(start, start + length)}
    assert sum(timing.own_ns for timing in timings) == pytest.approx(1000 * len(busy), abs=len(spans))
    slots = [(lane, t) for lane, (s, n) in zip(lanes(timings), spans, strict=True) for t in range(s, s + n)]
    assert len(slots) == len(set(slots))


def test_calls_that_were_not_inlined_keep_only_their_overhead_and_their_own_ops():
    tables = table(
        ("a", "PartitionedCall", 0, ""),
        ("a/MatMul", "MatMul", 8, "", {"parent": 0, "run_name": "MatMul"}),
        ("b", "PartitionedCall", 0, ""),
        ("b/MatMul", "MatMul", 8, "", {"parent": 2, "run_name": "MatMul"}),
        ("MatMul", "MatMul", 8, ""),
    )
    calls = [("a", "PartitionedCall", 0, 10), ("b", "PartitionedCall", 20, 30)]
    products = [("MatMul", "MatMul", 1, 7), ("MatMul", "MatMul", 22, 25), ("MatMul", "MatMul", 60, 4)]
    assert micros(timed(tables, calls + products)) == {"a": 3, "a/MatMul": 7, "b": 5, "b/MatMul": 25, "MatMul": 4}


def test_a_lowered_loop():
    tables = table(("while", "While", 0, ""), ("while/body/Mul", "Mul", 8, "", {"parent": 0}))
    records = [("while/body/_1/Mul", "Mul", start, 4) for start in (0, 10, 20)]
    records += [("while/merge/_7", "Merge", 5, 1), ("Func/while/body/_1/input/_9", "Identity", 6, 1)]
    assert micros(timed(tables, records)) == {"while": 2, "while/body/Mul": 12}


@pytest.mark.parametrize("suffix", ["", "#id=3#", "@@sgemm_128x64"])
@pytest.mark.parametrize("streams", [("all", "7"), ("7",)])
def test_gpu_kernels_count_once(streams, suffix):
    kernels = [(f"dense/Relu:_FusedMatMul{suffix}", "", 4, 100), (f"out/Softmax:Softmax{suffix}", "", 104, 20)]
    devices = {
        GPU: [("dense/Relu", "_FusedMatMul", 0, 10), ("out/Softmax", "Softmax", 10, 6)],
        "/host:CPU": [("dense/Relu:_FusedMatMul", "", 0, 10)],
        **{f"/device:GPU:0/stream:{stream}": kernels for stream in streams},
    }
    tables = timed(DENSE, devices)
    assert sum(micros(tables).values()) == pytest.approx(124)
    softmax = op_costs(tables).ops[-1]
    assert (softmax.time_ns, softmax.cpu_ns, softmax.accelerator_ns, softmax.executions) == (20_000, 6000, 20_000, 1)


def test_a_copy_to_the_gpu_counts_once():
    copy = [("edge_3_x:MEMCPYHtoD", "", 0, 30)]
    devices = {CPU: [("_SOURCE", "NoOp", 0, 0)], "/device:GPU:0/stream:all": copy, "/device:GPU:0/memcpy": copy}
    assert micros(timed(DENSE, devices)) == {"x": 30}


def test_statistics_steps_and_variants():
    tables = timed(DENSE, *([("out/Softmax", "Softmax", 0, length)] for length in (2, 13, 3)))
    tables = timed(tables, [("out/Softmax", "Softmax", 0, 40)], variant="other")
    options = [{}, {"statistic": "min"}, {"statistic": "mean"}, {"step": 1}, {"variant": "other"}]
    assert [micros(tables, **each)["out/Softmax"] for each in options] == [3, 2, 6, 13, 40]
    for wrong in ({"statistic": "mode"}, {"step": 3}, {"variant": "xla"}):
        with pytest.raises(tl.ProfileError, match=str(*wrong.values())):
            op_costs(tables, **wrong)


def test_the_timeline():
    tables = timed(DENSE, [("dense/Relu", "_FusedMatMul", 0, 10), ("out/Softmax", "Softmax", 5, 2)])
    process, fused, softmax = json.loads(timeline(tables))["traceEvents"]
    assert process["args"]["name"] == CPU
    assert [(e["name"], e["ts"], e["dur"], e["tid"]) for e in (fused, softmax)] == [
        ("_FusedMatMul", 0, 10, 0),
        ("Softmax", 5, 2, 1),
    ]
    assert fused["args"]["ops"] == ["dense/MatMul", "dense/BiasAdd", "dense/Relu"]
    with pytest.raises(tl.ProfileError, match="needs the times"):
        timeline(DENSE)


def test_run_meta_credits_every_op_that_costs():
    net = dense_net()
    tables = tl.profile(net.graph, run_meta=traced_dense(net, 32)).tables
    costs = dict(zip((op.name for op in tables.ops), op_costs(tables).ops, strict=True))
    assert all(costs[op.name].time_ns > 0 for op in tables.ops if op.flops)
    assert sum(cost.output_bytes for name, cost in costs.items() if name.startswith("hidden/")) >= 32 * 256 * 4


KERNELS, COPIES = "/device:GPU:0/stream:all", "/device:GPU:0/memcpy"


def test_a_gpu_as_tensorflow_lists_it():
    """Copies are never under stream:all, a memset is under a stream with no number, and a wait is no op."""
    kernel, copy = [("out/Softmax:Softmax", "", 50, 20)], [("x/_1:_Recv", "", 0, 30)]
    devices = {GPU: [("out/Softmax", "Softmax", 50, 1)], KERNELS: kernel, "/device:GPU:0/stream:13": kernel}
    devices |= {COPIES: copy, "/device:GPU:0/stream:14<MemcpyH2D>": copy}
    devices |= {"/device:GPU:0/stream:": [("dense/Relu:Relu", "", 40, 2)]}
    devices |= {"/device:GPU:0/sync": [("cuStreamSynchronize", "", 0, 500)]}
    assert micros(timed(DENSE, devices)) == {"x": 30, "dense/Relu": 2, "out/Softmax": 20}


def test_a_gpus_own_clock_is_moved_to_the_executors():
    now = 1_700_000_000 * 10**6
    launches = [("dense/Relu", "Relu", now, 10), ("out/Softmax", "Softmax", now + 500, 10)]
    tables = timed(
        DENSE, {GPU: launches, KERNELS: [("dense/Relu:Relu", "", 7, 100), ("out/Softmax:Softmax", "", 407, 20)]}
    )
    starts = [timing.start_ns // 1000 - now - 1000 for timing in tables.timings if timing.accelerator]
    assert starts == [100, 500]


def test_a_transpose_before_a_fused_op_is_not_that_op():
    kernels = [
        ("dense/MatMul-0-TransposeNHWCToNCHW-LayoutOptimizer", "Transpose", 0, 5),
        ("dense/Relu", "_Fused", 5, 100),
    ]
    assert micros(timed(DENSE, kernels)) == {"dense/MatMul": 85, "dense/BiasAdd": 10, "dense/Relu": 10}


@pytest.fixture(scope="module")
def recurrent_step():
    """Two LSTM layers and their gradients. Keras 2 calls a function for each, which has a twin for cuDNN."""
    keras = pytest.importorskip("tf_keras")
    layers = [keras.layers.LSTM(4, return_sequences=True, name=name) for name in ("first", "second")]
    model = keras.Sequential([keras.Input((5, 3), 2), *layers])

    def step(x):
        with tf.GradientTape() as tape:
            y = model(x)
        return tape.gradient(y, model.trainable_weights)

    function = tf.function(step).get_concrete_function(tf.TensorSpec((2, 5, 3)))
    return function, [op.name for op in function.graph.get_operations() if op.type.endswith("PartitionedCall")]


@pytest.mark.parametrize("evidence", ["calls", "queue times", "order", "inlined"])
def test_a_twins_kernels_go_to_its_layer(recurrent_step, evidence):
    function, calls = recurrent_step
    kinds = ["CudnnRNN"] * 2 + ["CudnnRNNBackprop"] * 2
    launches, kernels, queued = [], [], []
    for turn, (call, kind) in enumerate(zip(calls, kinds, strict=True)):
        name = kind if kind == "CudnnRNN" else f"gradients/CudnnRNN_grad/{kind}"
        name = f"{call}/{name}" if evidence == "inlined" else name
        launches += [(name, kind, 100 * turn + 10, 50)]
        launches += [(call, "PartitionedCall", 100 * turn, 90)] if evidence in ("calls", "queue times") else []
        count = 3 if turn % 2 and evidence == "queue times" else 1
        for _ in range(count):  # The GPU lags behind every launch.
            kernels.append((f"{name}:{kind}", "", 10**4 * (len(kernels) + 1), 3000 * (turn + 1) // count))
            queued.append(100 * turn + 20 if evidence == "queue times" else 0)
    run_meta = metadata(
        {GPU: [*launches, *[(f"_retval_{y.op.name}_0_0", "_Retval", 999, 0) for y in function.outputs]]}
    )
    run_meta.MergeFrom(metadata({KERNELS: kernels}))
    for record, micros_ in zip(run_meta.step_stats.dev_stats[1].node_stats, queued, strict=True):
        record.scheduled_micros = micros_
    rows = {row["name"]: row for row in tl.profile(function, run_meta=run_meta).view("time")}
    times = [rows[layer][key] for layer in ("first", "second") for key in ("forward_ms", "backward_ms")]
    assert times == pytest.approx([3, 12, 6, 9], abs=0.2)


def test_namesakes_in_many_calls_are_placed_without_trying_each(monkeypatch):
    """The ops of a call that was not inlined run under bare names, so only the time tells whose they are."""
    calls, rows, records = 200, [("outer", "StatefulPartitionedCall", 0, "")], []
    for call in range(calls):
        inner = {"parent": len(rows), "node": "y", "run_name": "y"}
        rows += [(f"call{call}", "PartitionedCall", 0, "", {"parent": 0}), (f"call{call}/y", "Neg", 1, "", inner)]
        records += [(f"call{call}", "PartitionedCall", 10 * call + 1, 8), ("y", "Neg", 10 * call + 2, 5)]
    tried, callers = [], KernelRows._callers
    monkeypatch.setattr(KernelRows, "_callers", lambda self, row: tried.append(row) or callers(self, row))
    result = timed(table(*rows), {CPU: [("outer", "StatefulPartitionedCall", 0, 10 * calls), *records]})
    assert [each.ops for each in result.timings if each.kernel == "y"] == [(2 + 2 * call,) for call in range(calls)]
    assert len(tried) < 10 * calls
