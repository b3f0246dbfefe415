"""Every kind of text file opens in each encoding that an editor or a shell leaves, whatever its name."""

import io
import json
import sys

import pytest
from stores import dense, run, write
from tensorboard.compat.proto.config_pb2 import RunMetadata

import tfprof_logger as tl
from tfprof_logger.cli.main import main
from tfprof_logger.tables.saved_profile import to_bytes


@pytest.fixture(params=[("utf-8", ""), *((name, "\ufeff") for name in ("utf-8", "utf-16-le", "utf-16-be"))], ids=ascii)
def saved(request, tmp_path):
    encoding, mark = request.param
    return lambda name, text: write(tmp_path / name, (mark + text).encode(encoding))


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_graph(saved, end):
    assert tl.profile(saved("graph", str(dense()).replace("\n", end))).macs == 12


def test_a_saved_profile(saved):
    tables = tl.profile(dense(), batch=2).tables
    path = saved("profile.bin", "# Größe\r\n" + to_bytes(tables, text=True).decode())
    assert tl.load(path).macs == tl.profile(path).macs == 24


def test_step_stats(saved, tmp_path, capsys):
    stats = [{"node_name": "product", "all_start_micros": 1, "all_end_rel_micros": 7}]
    run_meta = RunMetadata(step_stats={"dev_stats": [{"device": "/device:CPU:0", "node_stats": stats}]})
    model = write(tmp_path / "graph.pb", dense(dims=(1, 4)))
    for path in (saved("run.pb", str(run_meta)), write(tmp_path / "binary.txt", run_meta)):
        main(["show", model, "--run_meta_path", path, "--view=scope", "--select=cpu_micros", "--format=json"])
        assert json.loads(capsys.readouterr().out)["total"]["cpu_ns"] == 7000


def test_a_baseline(saved, tmp_path):
    model = write(tmp_path / "graph.pb", dense())
    baseline = saved("baseline", tl.report(model).render("json"))
    assert tl.report(model, batch=2, baseline=baseline, max_increase="5%")[0].over_budget


def test_a_wrong_file_is_named(saved):
    with pytest.raises(tl.ProfileError, match="Git LFS pointer"):
        tl.profile(saved("graph.pb", "version https://git-lfs.github.com/spec/v1\n"))


def test_an_output_replaces_a_report_but_not_a_model(saved):
    model = saved("graph.pbtxt", str(dense()))
    assert main(["report", model, "-o", saved("earlier.json", "[]")]) == 0
    with pytest.raises(tl.ProfileError, match="Name another file"):
        tl.profile(model).save(model)


def test_paths_that_end_in_a_zero_byte(tmp_path, monkeypatch, capsys):
    """As `find -print0` lists them."""
    monkeypatch.chdir(tmp_path)
    for name in "ab":
        write(tmp_path / name, dense())
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"a\0b\0")))
    assert [row["path"] for row in run(capsys, "-")[1]] == ["a", "b"]
