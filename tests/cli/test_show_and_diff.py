"""`show` and `diff`, and `Profile.diff`."""

import json
import pstats

import pytest
import tensorflow as tf
from handmade import chain, column, two_blocks
from sessions import dense_flops, dense_net

import tfprof_logger as tl
from tfprof_logger.cli.main import main


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    two_blocks().save("model.tfprof")
    two_blocks(gap="head/MatMul").save("gap.tfprof")

    def run(line):
        status = main(line.split())
        output = capsys.readouterr()
        return status, output.out + output.err

    return run


def test_show(command):
    assert command("show model.tfprof") == (0, str(two_blocks()) + "\n")
    assert command("show gap.tfprof")[0] == 3
    options = "--view Scope --max-depth 2 --min_float_ops=1e2 --css #head --account_displayed_op_only=false"
    view = json.loads(command(f"show model.tfprof {options} --format json")[1])
    assert (column(view["rows"]), view["subtotal"]["flops"]) == (["encoder"], 10)


def test_show_writes_files(command, tmp_path):
    for output in ("a.pstats", "copy.pbtxt", "file:outfile=b.out", "c.html"):
        assert command(f"show model.tfprof --view scope -o {output}") == (0, "")
    assert pstats.Stats("a.pstats").total_tt == 1111
    assert tl.load("copy.pbtxt").tables == two_blocks().tables
    assert "1,111" in (tmp_path / "b.out").read_text(encoding="utf-8")
    assert (tmp_path / "c.html").read_text(encoding="utf-8").startswith("<!doctype html>")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("show", "Name a model file"),
        ("show absent --view tree", "no view 'tree'"),
        ("show absent --select size", "cannot be 'size'"),
        ("show model.tfprof --format xml", "no format 'xml'"),
        ("show model.tfprof -o model.tfprof", "would overwrite"),
        ("show model.tfprof -o gap.tfprof/x.csv", "cannot be written"),
        ("show model.tfprof --batch 8", "saved profile"),
        ("diff model.tfprof absent", "absent"),
    ],
)
def test_refusals(command, line, message):
    status, text = command(line)
    assert (status, message in text, text.count("\n")) == (2, True, 1)


def test_show_opens_a_log_directory_and_its_steps(command):
    for step, batch in ((1, 2), (5, 4)):
        tl.write_op_log(dense_net().graph, "logs", batch=batch, step=step)
    for option, batch in (("", 4), ("--step 1", 2)):
        assert json.loads(command(f"show logs {option} --format json")[1])["total"]["flops"] == dense_flops(batch)
    assert "Its steps are: 1, 5" in command("show logs --step 2")[1]


def test_keras_numbering_makes_no_difference(keras):
    def counted(*widths):
        layers = [keras.layers.Dense(width, use_bias=False) for width in widths]
        return tl.profile(keras.Sequential([keras.Input((4,)), keras.Sequential(layers), keras.layers.ReLU()]))

    old, same, wider, deeper = counted(8, 8, 2), counted(8, 8, 2), counted(8, 9, 2), counted(8, 8, 8, 2)
    assert old.layers[0].name != same.layers[0].name
    assert (len(old.diff(same)), old.diff(same).flops) == (0, 0)
    change = old.diff(wider)
    assert (change.changed, column(change, "macs_change")) == ([layer.name for layer in wider.layers[1:3]], [8, 2])
    assert (change.flops, change.macs, change.params, change.added, change.removed) == (20, 10, 10, [], [])
    assert (column(old.diff(deeper), "status"), old.diff(deeper).macs) == (["added"], 64)
    assert (column(deeper.diff(old), "status"), deeper.diff(old).macs) == (["removed"], -64)


def test_a_removed_block_is_told_by_its_name():
    def blocks(*numbers):
        return chain(*((f"block_{number}/Relu", "Relu", 5) for number in numbers))

    assert blocks(1, 2, 3).diff(blocks(1, 3)).removed == ["block_2"]


def test_the_diff_command(command):
    steps = ("encoder/first/MatMul", "MatMul", 101, "encoder/first/w", 10), ("head/MatMul", "MatMul", 30, "head/w", 5)
    chain(*steps, ("soft/Softmax", "Softmax", 40)).save("new.tfprof")
    status, text = command("diff model.tfprof new.tfprof --format json")
    change = json.loads(text)
    assert [(row["name"], row["status"], row["flops_change"]) for row in change["rows"]] == [
        ("encoder/second", "removed", -1000),
        ("soft", "added", 40),
        ("head", "changed", 20),
    ]
    assert (status, change["total"]["flops_change"], change["total"]["params_change"]) == (0, -940, -45)
    assert "FLOPs: 1,111 -> 171 (-940, -84.6%)" in command("diff model.tfprof new.tfprof")[1]
    status, text = command("diff model.tfprof gap.tfprof")
    assert (status, "1,111 -> >=1,111" in text) == (3, True)


def test_a_shape_needs_to_name_an_input_of_only_one_model(command):
    for name in ("a", "b"):
        with tf.Graph().as_default() as graph:
            tf.nn.relu(tf.compat.v1.placeholder(tf.float32, [None], name))
        tf.io.write_graph(graph, ".", f"{name}.pbtxt")
    assert "FLOPs: 3 -> 5" in command("diff a.pbtxt b.pbtxt --shape a=3 --shape b=5")[1]
    assert "no input named 'c'" in command("diff a.pbtxt b.pbtxt --shape c=3")[1]
