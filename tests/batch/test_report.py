"""Shapes, sweeps, formats, exit statuses and budgets."""

import csv
import io
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import tensorflow as tf
from stores import constant, dense, graph, op, placeholder, run, served, write

import tfprof_logger as tl
from tfprof_logger.batch import counting
from tfprof_logger.batch.budgets import Budgets
from tfprof_logger.batch.model_rows import ModelRow
from tfprof_logger.cli.main import main


@pytest.fixture
def store(tmp_path, monkeypatch):
    """Each row of an input costs 12 MACs in "a" and 20 in "b". In "gap" only the FLOPs are incomplete."""
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "a", served(3, dims=(-1, -1, 4)))
    write(tmp_path / "b", served(5, name="tokens"))
    write(tmp_path / "bad.pb", b"")
    write(
        tmp_path / "gap.pb",
        graph(*dense().node, op("w2", "Where", "y"), op("f", "Cast", "w2", DstT={"type": 1}), op("z", "Mul", "f", "f")),
    )
    return tmp_path


@pytest.mark.parametrize("shape", ["x=2,7,4", "x=2x7x4", "x=[2, 7, 4]", "x:0=(2,7,4)", "2,7,4", " x = 2X7X4 "])
def test_spellings_of_a_shape(store, capsys, shape):
    status, (row,), _ = run(capsys, "a", "--shape", shape)
    assert (status, row["inputs"], row["macs"]) == (0, {"x": [2, 7, 4]}, 2 * 7 * 12)


def test_a_scalar_shape(tmp_path, capsys):
    path = write(tmp_path / "g.pb", graph(op("x", "Placeholder", dtype={"type": 1}), op("y", "Mul", "x", "x")))
    assert run(capsys, path, "--shape", "x=[]")[1][0]["flops"] == 1


def test_a_shape_applies_to_the_models_that_have_the_input(store, capsys):
    literal = graph(placeholder("in", [3]), constant("mul/x", [], float_val=[2]), op("mul", "Mul", "mul/x", "in"))
    _, rows, _ = run(capsys, "a", "b", write(store / "c.pb", literal), "--shape", "x=1,7,4", "--shape", "tokens:0=3,4")
    assert [row["flops"] for row in rows] == [2 * 7 * 12, 2 * 3 * 20, 3]


def test_shapes_that_fit_no_model(store, capsys):
    status, rows, err = run(capsys, "a", "b", "--shape", "ids=1,4")
    assert (status, rows) == (2, []) and "'ids'" in err and "tokens, x" in err
    assert "Its inputs are: x" in run(capsys, "a", "--shape", "ids=1,4")[2]
    status, rows, _ = run(capsys, "a", "b", "--shape", "x=1,1,5")
    assert (status, rows[1]["macs"]) == (2, 20) and "contradicts" in rows[0]["error"]


def test_an_unreadable_model_may_have_had_the_input(store):
    with pytest.warns(tl.ProfileWarning, match="'ids'. Their inputs are: tokens"):
        assert [row.macs for row in tl.report(["b", "bad.pb"], shapes={"ids": [1, 4]})] == [20, None]


def test_a_sweep_reads_the_file_once(store, capsys, monkeypatch):
    reads, read = [], counting.read_model
    monkeypatch.setattr(counting, "read_model", lambda *arguments: reads.append(arguments) or read(*arguments))
    assert [row["macs"] for row in run(capsys, "b", "--batch", "1,8", "--batch", "32")[1]] == [20, 160, 640]
    assert [row["macs"] for row in run(capsys, "a", "--shape", "x=1,2,4", "--shape", "x:0=1,9,4")[1]] == [24, 108]
    assert len(reads) == 2


def test_swept_inputs_advance_together(tmp_path):
    path = write(tmp_path / "g.pb", graph(placeholder("p", [-1]), placeholder("q", [-1]), op("y", "Mul", "p", "q")))
    assert [row.flops for row in tl.report(path, shapes={"p": [[2], [5]], "q": [[2], [5]]})] == [2, 5]
    assert "as many shapes" in tl.report(path, shapes={"p": [[2], [5]], "q": [[2], [5], [7]]})[0].error


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_list_on_standard_input(store, capsys, monkeypatch, encoding):
    listed = '# models\r\nb\r\n\r\n "bad.pb" \r\n'.encode(encoding)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(listed)))
    assert [row["path"] for row in run(capsys, "-")[1]] == ["b", "bad.pb"]


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        ("b", 0),
        ("b gap.pb", 3),
        ("b gap.pb --allow-incomplete", 0),
        ("b gap.pb --max-macs 19", 1),
        ("b gap.pb bad.pb --max-macs 19 --allow-incomplete", 2),
        ("b --max-macs 20 --max-flops 0.04k --max-params 2e1", 0),
        ("b --max-flops 0.039K", 1),
        ("b --max-params 0", 1),
        ("b --max-flops 1,000,000 --max-macs 4.2GMACs", 0),
        ("b --max-flops 4,2G", 2),
        ("b --max-flops nan", 2),
        ("b --max-increase 5%", 2),
        ("b --batch 0", 2),
        ("gap.pb --max-flops 1T --allow-incomplete", 1),
        ("gap.pb --max-macs 12 --max-params 12 --allow-incomplete", 0),
        ("gap.pb --max-macs 12", 3),
        ("a --max-macs 1T --allow-incomplete", 1),
    ],
)
def test_exit_status(store, capsys, arguments, status):
    assert run(capsys, *arguments.split())[0] == status


@pytest.mark.parametrize("saved", ["old.json", "old.jsonl"])
def test_a_baseline(store, capsys, saved):
    write(store / "m", served(100))
    tl.report(["m", "b"], batch=[1, 2]).save(saved)
    write(store / "m", served(105))

    def status(increase, *paths):
        return run(capsys, *paths, "--batch", "2,1", "--baseline", saved, "--max-increase", increase)[0]

    assert [status(increase, "./m/", "b") for increase in ("5%", "4.99%", "params=0%", "5", "ops=5%")] == [
        0,
        1,
        1,
        2,
        2,
    ]
    assert status("0%", write(store / "renamed", served(1))) == 2
    with pytest.warns(tl.ProfileWarning, match="no row for renamed"):
        result = tl.report(["m", "renamed"], baseline=saved, max_increase=0.05)
    assert result.ok and result[0].baseline["macs"] == 400 and "+5.0%" in str(result)


def test_a_lone_model_is_compared_whatever_its_path_and_shape(store):
    assert not tl.report("a", shapes=[1, 2, 4], baseline=tl.report("b"), max_increase="19%").ok
    assert tl.report("a", shapes=[1, 2, 4], baseline=tl.report("b"), max_increase="20%").ok


def test_a_baseline_that_cannot_vouch_never_passes(store, capsys):
    for earlier in ("gap.pb", "bad.pb"):
        assert not tl.report("b", baseline=tl.report(earlier), max_increase="900%").ok
    for content in (b"", b"[]", b"{}", b"[1]", b"path,flops"):
        assert "is not a report" in run(capsys, "b", "--baseline", write(store / "old.json", content))[2]


def test_every_format_has_every_row_and_marks_lower_bounds(store, capsys):
    def printed(form):
        assert main(["report", "b", "bad.pb", "gap.pb", "--format", form]) == 2
        return capsys.readouterr().out

    rows = json.loads(printed("json"))
    assert [(row["macs"], row["complete"]) for row in rows] == [(20, True), (None, False), (12, False)]
    assert rows[2]["gaps"][0]["op"] == "z" and rows[0]["assumptions"][0]["kind"] == "batch"
    assert list(map(json.loads, printed("jsonl").splitlines())) == rows
    table = [(row["macs"], row["lower_bounds"], row["error"]) for row in csv.DictReader(io.StringIO(printed("csv")))]
    assert table == [("20", "", ""), ("", "", rows[1]["error"]), ("12", "flops", "")]
    for form, bound in {"table": ">=24", "markdown": ">=24", "html": "&gt;=24"}.items():
        text = printed(form)
        assert bound in text and "is empty" in text and "tokens 1x4" in text


def test_a_data_frame(store):
    pytest.importorskip("pandas")
    assert tl.report(["b", "bad.pb"]).to_pandas()["macs"].sum() == 20


def test_text_from_a_model_stays_text(tmp_path):
    name = "=</script><img src=x onerror=alert(1)>|"
    result = tl.report(write(tmp_path / "<a href=x>.pb", dense(name=name)), batch=[1, 2])
    assert "<img src=x" not in result.render("html") and "<a href=x" not in result.render("html")
    assert r"\<img" in result.render("markdown") and ",'=" in result.render("csv")


def test_a_count_too_long_to_print_costs_one_row(store):
    path = write(store / "g.pb", graph(placeholder("x", [2**62] * 250), op("y", "Mul", "x", "x")))
    first, second = json.loads(tl.report([path, "b"]).render("json"))
    assert "limit" in first["error"] and second["macs"] == 20


@pytest.mark.skipif(not shutil.which("git") or not shutil.which("sh"), reason="needs git and a shell")
@pytest.mark.parametrize(("before", "units", "status"), [("models", 105, 0), ("models", 106, 1), ("other", 106, 0)])
def test_the_ci_recipe_in_the_docs(tmp_path, before, units, status):
    project = Path(__file__).parents[2]
    recipe = (project / "docs/reports.md").read_text().partition("## In CI")[2].split("```")[1].removeprefix("sh")
    command = write(tmp_path / "bin/tfprof-logger", f'#!/bin/sh\nexec {sys.executable} -m tfprof_logger "$@"'.encode())
    os.chmod(command, 0o700)
    settings = {"PATH": f"{tmp_path}/bin:{os.environ['PATH']}", "PYTHONPATH": str(project), "TMPDIR": str(tmp_path)}

    def shell(script):
        return subprocess.run(["sh", "-c", script], cwd=tmp_path / "repo", env=settings | {"BASE_REF": "HEAD"})

    write(tmp_path / "repo" / before / "ranker", served(100))
    shell("git init -q && git add . && git -c user.name=a -c user.email=a@example.com commit -qm a").check_returncode()
    write(tmp_path / "repo/models/ranker", served(units))
    assert shell(recipe).returncode == status
    assert (f"+{units - 100}.0%" if before == "models" else f"| {4 * units} |") in (
        tmp_path / "repo/costs.md"
    ).read_text()


def test_a_new_version_is_compared_with_the_one_before(store):
    for version, units in (("9", 200), ("10", 100)):
        write(store / "kws" / version, served(units))
    before = tl.report("kws")
    write(store / "kws" / "11", served(150))
    assert [bool(row.over_budget) for row in tl.report("kws", baseline=before, max_increase="5%")] == [
        False,
        False,
        True,
    ]


def test_a_baseline_of_many_versions_is_not_searched_for_each(monkeypatch):
    def version(number, folder):
        return ModelRow(f"store/{folder}/{number}", None, {}, *[folder] * 4, True, True, True)

    budgets = Budgets({}, [version(1, folder) for folder in range(300)], "5%")
    splits, split = [], os.path.split
    monkeypatch.setattr(os.path, "split", lambda path: splits.append(path) or split(path))
    rows = [budgets.judged([version(2, folder)], alone=False)[0] for folder in range(300)]
    assert [row.baseline["macs"] for row in rows] == list(range(300)) and len(splits) <= 2 * 300


def test_a_sweep_has_no_two_equal_rows(store, capsys):
    _, (row,), _ = run(capsys, "a", "--shape", "x=2,7,4", "--batch", "1,2,8")
    assert row["macs"] == 2 * 7 * 12 and "--shape x=?,128" in row["assumptions"][0]["message"]
    assert [row["macs"] for row in run(capsys, "a", "--shape", "x=?,7,4", "--batch", "1,8,8")[1]] == [84, 672]


def test_a_searched_log_directory_is_one_row(command):
    tl.write_op_log(lambda x: x @ x, "store/log", inputs=[tf.TensorSpec((3, 3))])
    assert [(row.macs, row.error) for row in tl.report("store")] == [(27, None)]
    assert command("report store")[1].startswith("Model")
