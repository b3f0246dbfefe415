"""The page as one file, in a browser."""

import csv
import json

import pytest
import tensorflow as tf
from playwright.sync_api import expect
from sessions import dense_flops, dense_net, traced_dense, v1

import tfprof_logger as tl
from tfprof_logger.ir.caveats import Assumption
from tfprof_logger.ir.program import Frame
from tfprof_logger.render.page.document import inline_frame, page
from tfprof_logger.render.page.sections import Sections
from tfprof_logger.tables.rows import Peaks

HIDDEN, LOGITS = 32 * 256 * (2 * 784 + 2), 32 * 10 * (2 * 256 + 1)
MARKUP = '=</script><img src=x onerror="document.title=1"><b>bold<a href="x">%{y}<!--'


@pytest.fixture(scope="module")
def tables():
    net = dense_net()
    return tl.profile(net.graph, run_meta=traced_dense(net, 32)).tables


@pytest.fixture
def show(tab, tmp_path):
    def show(text):
        (tmp_path / "page.html").write_text(text, encoding="utf-8")
        tab.goto((tmp_path / "page.html").as_uri())
        return tab

    return show


def cells(tab, key, part="tbody"):
    return tab.locator(f".sheet >> nth=0 >> {part} [data-key={key}]")


def choose(tab, group, name):
    tab.get_by_role("group", name=group).get_by_role("button", name=name, exact=True).click()


def downloaded(tab):
    with tab.expect_download() as download:
        tab.get_by_role("button", name="Download CSV").click()
    with open(download.value.path(), newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_tables_sort_search_and_download(show, tables):
    tab = show(page(tables))
    expect(tab.locator("[data-total=flops] .exact")).to_have_text(f"{dense_flops(32):,}")
    expect(tab.locator(".chip")).to_have_text("x float32 32x784")
    choose(tab, "Table", "Ops")
    tab.get_by_label("Search").fill("MATMUL counted")
    expect(cells(tab, "name")).to_have_text(["hidden/MatMul", "logits/MatMul"])
    for _ in range(2):
        tab.locator("th[data-key=flops] button").click()
    expect(cells(tab, "flops")).to_have_text([f"{2 * 32 * 2560:,}", f"{2 * 32 * 784 * 256:,}"])
    assert [(row["name"], int(row["macs"])) for row in downloaded(tab)] == [
        ("logits/MatMul", 32 * 2560),
        ("hidden/MatMul", 32 * 784 * 256),
    ]


@pytest.mark.parametrize(
    ("table", "selector", "flops"),
    [("Layers", "#logits", LOGITS), ("Ops", "#hidden", HIDDEN), ("Ops", "#hidden > BiasAdd, Relu", 2 * 32 * 256)],
)
def test_a_selector_picks_what_the_views_pick(show, tables, table, selector, flops):
    tab = show(page(tables))
    choose(tab, "Table", table)
    box = tab.get_by_label("CSS selector")
    box.fill(selector)
    expect(cells(tab, "flops", "tfoot")).to_have_text([f"{flops:,}", f"{dense_flops(32):,}"])
    assert tl.Profile(tables).view("scope").css(selector).subtotal["flops"] == flops
    box.fill("#nothing")
    expect(tab.locator("td.empty")).to_have_text("Nothing matches.")
    box.fill("> >")
    expect(box).to_have_attribute("aria-invalid", "true")


def test_the_icicle_zooms_and_changes_its_measure(show, tables):
    tab = show(page(tables))
    labels, crumbs = tab.locator(".icicle .annotation-text"), tab.locator(".crumbs button")
    expect(labels.first).to_have_text("all · 13 M · 100.0%")
    tab.locator(".window").click(position={"x": 300, "y": 80})
    expect(crumbs).to_have_text(["all", "hidden"])
    expect(labels.first).to_have_text(f"hidden · 12.9 M · {HIDDEN / dense_flops(32):.1%}")
    choose(tab, "Size by", "Params")
    expect(labels.first).to_contain_text("hidden · 201 k")
    crumbs.first.click()
    expect(labels.first).to_have_text("all · 204 k · 100.0%")
    choose(tab, "Group by", "Code")
    expect(labels.filter(has_text="dense_net").first).to_be_visible()
    for metric, unit in (("Memory", "iB"), ("Time", "s ·")):
        choose(tab, "Size by", metric)
        expect(labels.first).to_contain_text(unit)


def test_code_memory_and_roofline(show, tables):
    tab = show(page(tables._replace(peaks=Peaks(50e9, 10e9))))
    choose(tab, "Table", "Code")
    tab.get_by_label("Search").fill("dense_net")
    expect(cells(tab, "flops").filter(has_text=f"{2 * 32 * (784 * 256 + 2560):,}").first).to_be_visible()
    choose(tab, "Table", "Memory")
    expect(tab.locator(".annotation-text", has_text="Peak")).to_have_text(f"Peak {32 * (784 + 256) * 4 // 1024} KiB")
    choose(tab, "Table", "Time")
    expect(tab.locator(".annotation-text", has_text="Peaks")).to_have_text("Peaks: 50.0 GFLOP/s, 10.0 GB/s")
    expect(tab.locator(".scatterlayer .point")).to_have_count(2)


def test_gaps_are_in_plain_sight_and_large_counts_are_exact(show):
    side = 2**20 + 1
    with tf.Graph().as_default() as graph:
        x = v1.placeholder(tf.float32, [side, side])
        tf.matmul(x, x)
        tf.matmul(v1.placeholder(tf.float32, [None, None], name="open"), x, transpose_a=True, name="unknown")
    tab = show(page(tl.profile(graph).tables))
    expect(tab.locator("[data-total=flops] .exact")).to_have_text(f"≥ {2 * side**3:,}")
    expect(cells(tab, "flops", "tfoot")).to_have_text(f"≥ {2 * side**3:,}")
    expect(tab.locator(".caveats.incomplete")).to_contain_text("'open'")
    choose(tab, "Table", "Gaps")
    expect(cells(tab, "name").first).to_have_text("unknown")


def test_markup_in_names_stays_text(show, tables):
    name = MARKUP.replace("/", "")
    ops = tuple(
        op._replace(name=text, node=text, type=op.type + MARKUP)
        for op in tables.ops
        for text in [op.name.replace("hidden", name)]
    )
    stacks = tuple((Frame(name, 1, MARKUP, MARKUP),) for _ in tables.stacks)
    tab = show(page(tables._replace(name=MARKUP, ops=ops, stacks=stacks, inputs={MARKUP: tables.inputs["x"]})))
    expect(tab.locator("h1")).to_have_text(MARKUP)
    expect(tab.locator(".icicle .annotation-text").nth(1)).to_contain_text(name)
    tab.locator(".window").hover(position={"x": 300, "y": 80})
    expect(tab.locator(".hovertext")).to_contain_text(name)
    tab.get_by_label("CSS selector").fill("*")
    assert "'" + name in [row["name"] for row in downloaded(tab)]
    for button in tab.locator(".tabs button, .switch button").all():
        button.click()
        expect(tab.locator("[aria-busy]")).to_have_count(0)
        expect(tab.locator("main :is(img, b, a, [role=alert])")).to_have_count(0)
    assert tab.title() == MARKUP


def test_the_frame_for_a_notebook_works_in_its_sandbox(show, tables):
    frame = show(inline_frame(tables)).frame_locator("iframe")
    expect(frame.locator("[data-total=flops] .exact")).to_have_text(f"{dense_flops(32):,}")
    expect(frame.locator(".icicle .slice").first).to_be_visible()


def test_an_empty_model_has_a_page(show):
    tab = show(page(tl.profile(lambda x: x, tf.TensorSpec(())).tables))
    expect(tab.locator("[data-total=flops] .figure")).to_have_text("0")
    for button in tab.locator(".tabs button, .switch button").all():
        button.click()
        expect(tab.locator("[aria-busy]")).to_have_count(0)
        expect(tab.get_by_role("alert")).to_have_count(0)


def test_source_can_be_left_out(tables):
    named = tables._replace(name="/private/folder/model/")
    for private in ("sessions.py", "dense_net", "/private/folder"):
        assert private in page(named)
        assert private not in page(named, source=False)


def test_a_models_own_words_do_not_change_its_notes(tables):
    message = "x >= 1 holds, as in the JSON form"
    sections = Sections(tables._replace(assumptions=(Assumption("branch", "x", message),)))
    assert json.loads(sections.text("summary"))["caveats"] == [f"Assumed: {message}."]
    assert json.loads(sections.text("scope"))["notes"] == []
