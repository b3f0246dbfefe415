"""No command loses a file of the user's, and no reader meets half a write."""

import json
import os
import shutil
import stat
import subprocess
import sys
from pathlib import Path

import pytest
from stores import dense, served, write

import tfprof_logger as tl
from tfprof_logger.batch import counting
from tfprof_logger.cli.main import main
from tfprof_logger.logdir import directory
from tfprof_logger.storage.folders import Folder
from tfprof_logger.tables.saved_profile import to_bytes

PROJECT = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def store(tmp_path, monkeypatch):
    """A row of the input costs 12 MACs in each model."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    write(tmp_path / "model", served())
    for name in ("found/a.pb", "odd.json", "model/variables/variables.index", "model/assets/words.txt"):
        write(tmp_path / name, dense())
    tl.report("model").save("base.json")
    tl.write_op_log("model", "log")
    os.link("odd.json", "linked.json")


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "line",
    [
        "report found --format json -o found/a.pb",
        "report o*.json -o odd.json",
        "report odd.json -o linked.json",
        "report model --baseline base.json -o base.json",
        "report mistyped -o base.json",
        "report model --format json -o found/a.pb",
        "show model --format json -o model/variables/variables.index",
        "show model -o model/assets/words.txt",
        "show model/saved_model.pb -o model/assets/words.txt",
        "show model -o odd.json",
        "log log log",
        "show log -o log/profile.tfprof",
        "show log --format json -o log/tfprof_log",
        "show found/a.pb --run_meta_path odd.json -o odd.json",
        "diff model odd.json -o odd.json",
        "report model -o gs://bucket/report.json",
    ],
)
def test_an_output_replaces_nothing_that_it_should_not(line):
    before = contents()
    assert (main(line.split()), contents()) == (2, before)


def test_python_spares_models_and_the_baseline():
    before = contents()
    grown = tl.report("model", batch=2, baseline="base.json", max_increase="5%")
    for save, path in ((tl.profile("model").save, "found/a.pb"), (grown.save, "base.json")):
        with pytest.raises(tl.ProfileError, match="Name another file"):
            save(path)
    assert contents() == before


def test_outputs_may_be_written_again():
    for line in (
        "show model -o model/saved.tfprof",
        "report found -o found/report.json",
        "show model -o saved.pb",
        "show model -o pprof:outfile=calls.pb",
        "show model -o calls.prof",
    ):
        assert [main(line.split()) for _ in range(2)] == [0, 0]


def test_an_interrupted_report_leaves_the_earlier_one(monkeypatch, capsys):
    def read(path, tags, read_model=counting.read_model):
        if path == "odd.json":
            raise KeyboardInterrupt
        return read_model(path, tags)

    monkeypatch.setattr(counting, "read_model", read)
    before = contents()
    with pytest.warns(tl.ProfileWarning, match="Interrupted"):
        interrupted = tl.report(["found", "odd.json"], jobs=1)
    with pytest.raises(tl.ProfileError, match="interrupted"):
        interrupted.save("base.json")
    monkeypatch.setattr("tfprof_logger.batch.report.warn", lambda message: None)
    assert (main(["report", "found", "odd.json", "-j1", "-o", "base.json"]), contents()) == (130, before)
    assert [row["macs"] for row in json.loads(capsys.readouterr().out)] == [12]


@pytest.mark.skipif(os.name != "posix", reason="needs file modes")
def test_a_replaced_file_keeps_its_mode():
    paths = [Path(name) for name in ("base.json", "log/tfprof_log", "log/profile.tfprof")]
    for path in paths:
        path.chmod(0o600)
    assert main(["report", "model", "-o", "base.json"]) == main(["log", "model", "log"]) == 0
    assert {stat.S_IMODE(path.stat().st_mode) for path in paths} == {0o600}


def test_a_tilde_is_the_home_folder():
    result = tl.write_op_log("model", "~/log")
    result.save("~/a.tfprof")
    result.view().save("~/a.csv")
    assert main(["report", "model", "--output=~/a.json"]) == main(["report", "model", "--baseline=~/a.json"]) == 0
    assert sorted(os.listdir("home")) == ["a.csv", "a.json", "a.tfprof", "log"] and not os.path.exists("~")


@pytest.mark.parametrize("line", ["--format jsonl", "--format json", "", "-o /dev/stdout"])
def test_a_closed_pipe_leaves_the_status(line):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "tfprof_logger", "report", "model", "found", "--max-macs=11", *line.split()]
    done = subprocess.run(command, stdout=writer, stderr=writer, env=os.environ | {"PYTHONPATH": str(PROJECT)})
    os.close(writer)
    assert done.returncode == 1


@pytest.mark.filterwarnings("ignore:.*did not write it")
@pytest.mark.parametrize("folder", ["log", "new"])
@pytest.mark.parametrize("name", ["tfprof_graph.pb", "tfprof_run_meta.pb", "profile.tfprof"])
def test_logging_keeps_a_file_that_it_did_not_write(folder, name):
    write(theirs := Path(folder, name), before := to_bytes(tl.profile("model", batch=9).tables))
    for batch in (2, 3):
        tl.write_op_log("model", folder, batch=batch)
        assert (tl.load(folder).macs, theirs.read_bytes()) == (12 * batch, before)


@pytest.mark.parametrize("name", ["tfprof/state.json", "tfprof/steps/1", "tfprof/latest"])
def test_logging_refuses_a_file_in_the_way(name):
    write(Path("log", name), b"mine")
    before = contents()
    assert (main(["log", "model", "log", "--step=1"]), contents()) == (2, before)


def test_a_run_that_is_named_like_our_folder():
    tl.write_op_log("model", "log/tfprof", batch=2)
    assert tl.load("log").macs == 12
    tl.write_op_log("model", "log", batch=3)
    assert (tl.load("log").macs, tl.load("log/tfprof").macs) == (36, 24)


def test_a_log_directory_of_the_first_release_is_still_ours(monkeypatch):
    """Even if the first write into it stops just after it began."""

    class Interrupting:
        def __radd__(self, data):
            raise KeyboardInterrupt

    shutil.copytree(PROJECT / "tests/stored/format-1", "stored")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(directory, "SIGNATURE", Interrupting())
        tl.write_op_log("model", "stored")
    tl.write_op_log("model", "stored", batch=2)
    assert (tl.load("stored").macs, tl.load("stored/profile.tfprof").macs, tl.load("stored", 1).complete) == (
        24,
        24,
        True,
    )


@pytest.mark.parametrize("writes", range(1, 6))
def test_a_writer_that_stops_anywhere_leaves_a_whole_profile(monkeypatch, writes):
    """Twice in a row, and then one goes through."""
    write_file, left = Folder.write, []

    def dying(*arguments):
        write_file(*arguments)
        left.pop()
        if not left:
            raise KeyboardInterrupt

    seen = [12]
    for batch in (2, 3):
        left[:] = range(writes)
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(Folder, "write", dying)
            tl.write_op_log("model", "log", batch=batch)
        assert tl.load("log").macs in (seen[-1], 12 * batch)
        seen.append(tl.load("log").macs)
    tl.write_op_log("model", "log", batch=4)
    assert tl.load("log").macs == 48


def test_a_reader_that_a_writer_overtakes_gets_a_whole_profile(monkeypatch):
    batches, state = [3, 2], directory.read_state

    def overtaken(folder):
        found = state(folder)
        if batches:
            tl.write_op_log("model", "log", batch=batches.pop())
        return found

    monkeypatch.setattr(directory, "read_state", overtaken)
    assert tl.load("log").macs == 36


def test_step_stats_that_the_first_release_did_not_write_are_kept():
    state = json.loads(Path("log/tfprof/state.json").read_text())
    Path("log/tfprof/state.json").write_text(
        json.dumps({key: state[key] for key in ("log", "events", "size", "graphs")})
    )
    Path("log/tfprof_run_meta.pb").write_text("mine")
    tl.write_op_log("model", "log")
    assert Path("log/tfprof_run_meta.pb").read_text() == "mine"
