import json
import os
import signal
import subprocess
import sys

import pytest
import tensorflow as tf
from stores import dense, write

import tfprof_logger as tl
from tfprof_logger.cli.main import main
from tfprof_logger.runs.execute.variants import cpus_of


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    module, path = tf.Module(), str(tmp_path_factory.mktemp("model"))
    module.w = tf.Variable(tf.ones((8, 4)), name="dense/w")

    @tf.function(input_signature=[tf.TensorSpec((None, 8), name="x")])
    def serve(x):
        with tf.name_scope("dense"):
            return x @ module.w

    tf.saved_model.save(module, path, serve)
    return path


def run(model, *arguments):
    return main(["measure", model, "--runs", "2", "--warmup", "0", "--peaks", "100,10", *map(str, arguments)])


def test_json_a_timeline_and_a_page(model, tmp_path, capsys):
    assert run(model, "--batch", 3, "--statistic", "MIN", "--format", "json") == 0
    printed = json.loads(capsys.readouterr().out)
    assert (printed["total"]["flops"], printed["timing"]["statistic"]) == (2 * 3 * 8 * 4, "min")
    assert printed["peaks"] == {"flops_per_second": 1e11, "bytes_per_second": 1e10, "measured": False}
    assert run(model, "-o", tmp_path / "run.trace.json") == 0
    events = json.loads((tmp_path / "run.trace.json").read_text())["traceEvents"]
    assert sum("MatMul" in event["name"] for event in events) == 2
    assert run(model, "-o", tmp_path / "run.html") == 0
    assert "gflops_per_second" in (tmp_path / "run.html").read_text()
    assert run(model, "-o", model) == 2


def test_keep_adds_removes_and_resets(model, tmp_path):
    def runs(*arguments):
        assert run(model, "--keep", tmp_path / "times.tfprof", *arguments) == 0
        return {m.variant: len(m.latencies_ns) for m in tl.load(tmp_path / "times.tfprof").tables.measurements}

    assert runs() == {"default": 2}
    assert runs("--variants", "default, XLA") == {"default": 4, "xla": 2}
    assert runs("--remove-variant", "xla", "--runs", 0) == {"default": 4}
    assert runs("--reset") == {"default": 2}


def test_a_file_that_is_no_profile_is_not_overwritten(model, tmp_path, capsys):
    (tmp_path / "notes").write_text("mine")
    assert run(model, "--keep", tmp_path / "notes") == 2
    assert (tmp_path / "notes").read_text() == "mine"


@pytest.mark.skipif(not hasattr(os, "sched_getaffinity"), reason="needs Linux")
def test_ways_of_naming_cpus(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: set(range(8)))
    assert {cpus_of(given) for given in ([3, 0, 2], 13, "0xD", " 0b1101", "0, 2-3", "[0,2,3]")} == {(0, 2, 3)}


@pytest.mark.skipif(os.name != "posix", reason="sends SIGINT")
def test_ctrl_c_ends_the_worker_and_keeps_the_runs(model):
    """The calling process never starts TensorFlow."""
    code = f"""
import os, signal, sys, tfprof_logger as tl
stop = lambda now: os.kill(os.getpid(), {int(signal.SIGINT)}) if now.done == 2 else None
profile = tl.measure({model!r}, runs=10**9, warmup=0, progress=stop)
print(len(profile.tables.measurements[0].latencies_ns), "tensorflow" in sys.modules)
"""
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True, timeout=300)
    assert printed.stdout == "2 False\n"


def test_an_interrupted_measurement_leaves_the_earlier_file(tmp_path, monkeypatch, capsys):
    def interrupted(*arguments, **options):
        return tl.measure(*arguments, **options | {"peaks": False, "progress": lambda now: False})

    monkeypatch.setattr("tfprof_logger.cli.measure.measure", interrupted)
    (earlier := tmp_path / "times.html").write_text("earlier")
    assert main(["measure", write(tmp_path / "model.pb", dense()), "-o", str(earlier)]) == 130
    assert earlier.read_text() == "earlier" and "left as it was" in capsys.readouterr().err
