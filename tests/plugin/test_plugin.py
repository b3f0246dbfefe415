"""The plugin and the Graphs tab in a real TensorBoard."""

import json
import time
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

import pytest
import tensorflow as tf
from playwright.sync_api import expect
from sessions import DENSE_PARAMS, dense_flops, dense_net, traced_dense, v1
from tensorflow.python.profiler import tfprof_logger

import tfprof_logger as tl


@pytest.fixture(scope="module")
def net():
    return dense_net()


@pytest.fixture(scope="module")
def logs(tmp_path_factory, net):
    root, outside = tmp_path_factory.mktemp("logs"), tmp_path_factory.mktemp("outside")
    tl.write_op_log(net.graph, root / "a", batch=8, step=1)
    run_meta = traced_dense(net, 32)
    tl.write_op_log(net.graph, root / "a", run_meta=run_meta, step=2)
    tl.write_op_log(net.graph, outside, batch=1)
    for name in ("bare", "broken", "linked"):
        (root / name).mkdir()
    with tf.Graph().as_default() as graph:
        tf.matmul(tf.ones((3, 4)), tf.ones((4, 5)))
    tfprof_logger.write_op_log(graph, str(root / "bare"))
    (root / "broken" / "tfprof_log").write_bytes((root / "a" / "tfprof_log").read_bytes()[:99])
    (root / "linked" / "tfprof_log").symlink_to(outside / "tfprof_log")
    (root / "linked folder").symlink_to(outside)
    return root


@pytest.fixture(scope="module")
def board(start_board, logs):
    return start_board(f"--logdir={logs}", "--path_prefix=/under/here")


def get(address):
    with build_opener(ProxyHandler({})).open(address) as response:
        return response.read().decode()


def eventually(read, expected):
    for _ in range(300):
        try:
            if read() == expected:
                return
        except HTTPError:
            pass
        time.sleep(0.1)
    assert read() == expected


def opened(tab, board):
    tab.goto(board + "#tfprof")
    return tab.frame_locator("iframe")


def total(frame, key):
    return frame.locator(f"[data-total={key}] .exact")


def test_runs_and_steps_show_their_totals_and_compare(tab, board):
    frame = opened(tab, board)
    expect(total(frame, "flops")).to_have_text(f"{dense_flops(32):,}")
    expect(total(frame, "params")).to_have_text(f"{DENSE_PARAMS:,}")
    expect(frame.locator(".icicle .slice").first).to_be_visible()
    frame.get_by_role("button", name="Compare").click()
    expect(total(frame, "flops_change")).to_have_text(f"+{dense_flops(24):,}")
    changes = frame.locator("[data-sheet=diff] tbody [data-key=flops_change]:not(.zero)")
    expect(changes).to_have_text([f"+{24 * 256 * (2 * 784 + 2):,}", f"+{24 * 10 * (2 * 256 + 1):,}"])
    frame.get_by_label("Step", exact=True).select_option("1")
    expect(total(frame, "flops")).to_have_text(f"{dense_flops(8):,}")
    frame.get_by_label("Baseline", exact=True).select_option("a")
    expect(total(frame, "flops_change")).to_have_text(f"-{dense_flops(24):,}")
    with tab.expect_download() as saved:
        frame.get_by_role("link", name="Save as HTML").click()
    assert f'"value":{dense_flops(8)},' in saved.value.path().read_text()


def test_a_broken_log_leaves_the_others_and_a_bare_one_is_a_lower_bound(tab, board):
    frame = opened(tab, board)
    frame.get_by_label("Run").select_option("broken")
    expect(frame.get_by_role("alert")).to_contain_text("not an OpLogProto, or it is cut short")
    frame.get_by_label("Run").select_option("bare")
    expect(total(frame, "flops")).to_have_text("≥ 120")
    expect(frame.locator("[data-total=params] .figure")).to_have_text("unknown")
    expect(frame.locator(".caveats.incomplete")).to_contain_text("TensorFlow's logger")
    for button in frame.locator(".tabs button, .switch button").all():
        button.click()
        expect(frame.locator("[aria-busy]")).to_have_count(0)
        expect(frame.get_by_role("alert")).to_have_count(0)


def test_the_page_follows_the_theme_and_the_reload_button(tab, board, logs, net):
    tl.write_op_log(net.graph, logs / "live", batch=1)
    frame = opened(tab, board)
    frame.get_by_label("Run").select_option("live")
    expect(total(frame, "flops")).to_have_text(f"{dense_flops(1):,}")
    frame.get_by_label("Search").fill("logits")
    tl.write_op_log(net.graph, logs / "live", batch=5)
    tab.locator("app-header-reload button").click()
    expect(total(frame, "flops")).to_have_text(f"{dense_flops(5):,}")
    expect(frame.locator("tbody [data-key=name]")).to_have_text(["logits"])
    expect(frame.locator("html")).not_to_have_class("dark")
    tab.locator("app-header-dark-mode-toggle button").click()
    tab.get_by_role("menuitem", name="Dark").click()
    expect(frame.locator("html")).to_have_class("dark")


def test_the_graphs_tab_draws_the_graph_and_can_colour_it(tab, board):
    eventually(lambda: list(json.loads(get(board + "data/plugin/graphs/info"))["a/tfprof"]["tags"]), ["step_2"])
    tab.goto(board + "#graphs")
    expect(tab.locator("g.node[data-name=hidden]").first).to_be_visible()
    tab.locator("tf-graph-controls paper-dropdown-menu").nth(1).click()
    tab.locator("paper-item", has_text="step_2").click()
    for name in ("Compute time", "Memory"):
        expect(tab.locator(f"paper-radio-button:has-text('{name}')")).to_have_attribute("aria-disabled", "false")


def test_nothing_outside_the_log_directory_is_served(board, logs):
    section = board + "data/plugin/tfprof/section?run="
    assert "outside the log directory" in json.loads(get(section + "linked"))["error"]
    for run in ("linked%20folder", "../outside0", str(logs.parent / "outside0")):
        with pytest.raises(HTTPError, match="404"):
            get(section + run)


def test_logdir_spec_names_the_runs_and_takes_urls(start_board, logs):
    board = start_board(f"--logdir_spec=one:file://{logs / 'a'},{logs / 'bare'}")
    runs = json.loads(get(board + "data/plugin/tfprof/runs"))
    assert runs == [{"name": str(logs / "bare"), "steps": []}, {"name": "one", "steps": ["1", "2"]}]
    summary = json.loads(get(board + "data/plugin/tfprof/section?run=one&step=1"))
    assert summary["totals"][0]["value"] == dense_flops(8)


@pytest.mark.parametrize("load_fast", ["true", "false"])
def test_the_users_open_writer_is_never_hidden(start_board, tmp_path, net, load_fast):
    with tf.Graph().as_default() as theirs:
        tf.constant(1, name="theirs")
        writer = v1.summary.FileWriter(str(tmp_path), theirs)
    data = start_board(f"--logdir={tmp_path}", f"--load_fast={load_fast}") + "data/"
    assert not json.loads(get(data + "plugins_listing"))["tfprof"]["enabled"]
    run_meta = traced_dense(net, 2)
    for step in (1, 2):
        tl.write_op_log(net.graph, tmp_path, run_meta=run_meta, step=step)
        eventually(lambda: len(json.loads(get(data + "plugin/graphs/info")).get("tfprof", {}).get("tags", ())), step)
        writer.add_summary(v1.Summary(value=[{"tag": "loss", "simple_value": 1}]), step)
        writer.flush()
        eventually(lambda: len(json.loads(get(data + "plugin/scalars/scalars?run=.&tag=loss"))), step)
    writer.close()
    assert json.loads(get(data + "plugins_listing"))["tfprof"]["enabled"]
    assert "theirs" in get(data + "plugin/graphs/graph?run=.")
    assert "hidden/MatMul" in get(data + "plugin/graphs/graph?run=tfprof")


def test_a_plugin_that_cannot_load_does_not_stop_tensorboard(start_board, logs):
    prelude = "import sys; sys.modules['tfprof_logger.errors'] = None"
    tabs = json.loads(
        get(start_board(f"--logdir={logs}", "--load_fast=false", prelude=prelude) + "data/plugins_listing")
    )
    assert "graphs" in tabs
    assert "tfprof" not in tabs
