"""Workers, executors, the progress bar and Ctrl-C. Faults are planted with a formula that misbehaves."""

import json
import os
import pty
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from stores import dense, write

import tfprof_logger as tl
from tfprof_logger.batch import counting

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="workers inherit the planted fault by forking")

PLANT = """
import os, signal, sys, time
import tfprof_logger as tl
from tfprof_logger.cli.main import main
tl.register_flops("Neg")(lambda op: {fault})
"""
MACS = [None if units in (3, 4, 11) else 4 * units for units in range(1, 21)]


@pytest.fixture
def store(tmp_path):
    for units, macs in enumerate(MACS, 1):
        write(tmp_path / f"{units}.pb", dense(units, then=None if macs else "Neg"))
    return tmp_path


def planted(fault, *arguments, then="sys.exit(main(sys.argv[1:]))", **options):
    command = [sys.executable, "-c", PLANT.format(fault=fault) + then, *map(str, arguments)]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    return subprocess.Popen(command, text=True, start_new_session=True, **options)


KILL = "os.kill(os.getpid(), signal.SIGKILL)"


@pytest.mark.parametrize("jobs", [[], ["--jobs", 3]])
def test_a_worker_that_dies_costs_one_row(store, jobs):
    process = planted(KILL, "report", store, "--format", "json", *jobs)
    rows = json.loads(process.communicate(timeout=60)[0])
    assert [row["macs"] for row in rows] == MACS
    assert "died" in rows[2]["error"] and process.returncode == 2


def test_an_executor_that_breaks_costs_one_row(store):
    then = (
        "import concurrent.futures as c, multiprocessing as m\n"
        "print([row.macs for row in tl.report(sys.argv[1], executor=c.ProcessPoolExecutor(2, m.get_context('fork')))])"
    )
    assert planted(KILL, store, then=then).communicate(timeout=60)[0].strip() == str(MACS)


def test_any_executor_gives_the_same_rows_and_stays_open(store):
    with ThreadPoolExecutor(3) as executor:
        assert tl.report(store, batch=[1, 2], executor=executor) == tl.report(store, batch=[1, 2], jobs=1)
        assert executor.submit(int).result() == 0


def test_an_unexpected_error_costs_one_row(store, monkeypatch):
    read = counting.read_model
    monkeypatch.setattr(counting, "read_model", lambda path, tags: 1 / 0 if "/1.pb" in path else read(path, tags))
    rows = tl.report(store, jobs=1)
    assert "ZeroDivisionError" in rows[0].error and not any(row.error for row in rows[1:])
    with pytest.raises(ZeroDivisionError):
        tl.report(store, debug=True)


@pytest.mark.parametrize("jobs", [1, 2])
def test_ctrl_c_keeps_the_finished_rows(store, jobs):
    fault = "(time.sleep(1), os.killpg(0, signal.SIGINT), time.sleep(600))"
    process = planted(fault, "report", store, "--jobs", jobs, "-o", store / "out.json")
    _, err = process.communicate(timeout=60)  # It would not return while a worker lived on and held the pipes.
    assert [row["macs"] for row in json.loads((store / "out.json").read_text())] == MACS[:2]
    assert (process.returncode, err) == (130, "tfprof-logger: warning: Interrupted after 2 of 20 models.\n")


def test_workers_end_with_their_parent(store):
    process = planted("(os.kill(os.getsid(0), signal.SIGKILL), time.sleep(600))", "report", store, "--jobs", 2)
    process.communicate(timeout=60)
    assert process.returncode == -signal.SIGKILL


def test_the_progress_bar_is_only_for_a_terminal(store):
    ours, theirs = pty.openpty()
    process = planted(0, "report", store, "--format", "json", stderr=theirs, env=os.environ | {"TERM": "xterm"})
    assert len(json.loads(process.communicate(timeout=60)[0])) == 20
    assert b"/20" in os.read(ours, 4096)
    os.close(ours), os.close(theirs)
    assert planted(0, "report", store).communicate(timeout=60)[1] == ""
