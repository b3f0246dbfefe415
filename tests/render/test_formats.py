"""Each format, read back by a real reader."""

import csv
import gzip
import html
import io
import json
import pstats
import re

import pytest
from handmade import chain, column, made, op, two_blocks
from markdown_it import MarkdownIt
from rich.cells import cell_len

import tfprof_logger as tl
from tfprof_logger.ir.program import Frame
from tfprof_logger.render.formats import Style, render, style_for

VIEWS = ["layers", "io", "scope", "op", "graph", "code", "memory", "advice"]
HUGE = 10**30 + 1
HOSTILE = [
    "\x1b[31mred\x1b]0;title\x07",
    "[bold red]markup[blink]:smile:",
    "=cmd|' C calc'!A0",
    "<img src=x onerror=alert(1)>",
    "**bold** _it_ `code` [link](x) a|b",
    "line\nbreak\r\u202eflip",
    "@SUM(1)",
]


def long_names():
    parts = [("attention/self/query", 10**11), ("attention/output/LayerNorm", 10**5), ("注意力/dense", 10**12)]
    blocks = [(f"bert/encoder/layer_._{number}/{part}", flops) for number in range(3) for part, flops in parts]
    return chain(*((f"{name}/MatMul", "MatMul", flops, f"{name}/kernel", 2359296) for name, flops in blocks))


@pytest.mark.parametrize("width", [60, 80, 160])
@pytest.mark.parametrize("name", VIEWS)
def test_tables_fit(name, width):
    assert max(map(cell_len, long_names().view(name).render(width=width).splitlines())) <= width


def test_a_narrow_table_groups_names_and_a_wide_or_piped_one_keeps_them_whole():
    view = long_names().view()
    assert re.search(r"\nbert/encoder/layer_._2/\n  attention/self/query +MatMul", view.render(width=80))
    for text in (view.render(width=160), view.render()):
        assert re.search(r"\nbert/encoder/layer_._2/attention/self/query .* 100,000,000,000 ", text)
    assert " 100G " in view.render(width=80) and " 100,000,000,000 " in view.render(width=80, exact=True)


def test_colour_is_for_terminals_that_allow_it(monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)
    sheet = two_blocks().view().css("#head").sheet
    coloured, piped = (render(sheet, "table", style_for(stream)._replace(width=80)) for stream in (Terminal(), None))
    assert "\x1b[" in coloured and re.sub(r"\x1b\[[\d;]*m| ", "", coloured) == piped.replace(" ", "")
    monkeypatch.setenv("NO_COLOR", "1")
    assert "\x1b" not in render(sheet, "table", style_for(Terminal()))
    assert "###" in render(sheet, "table", Style(ascii_only=True)).encode("ascii").decode()


def test_machine_formats_hold_exact_integers():
    view = chain(("big/Mul", "Mul", HUGE), ("small/Mul", "Mul", 1)).view()
    assert column(json.loads(view.render("json"))["rows"], "flops") == [HUGE, 1]
    assert column(map(json.loads, view.render("jsonl").splitlines()), "flops") == [HUGE, 1]
    assert column(csv.DictReader(io.StringIO(view.render("csv"))), "flops") == [str(HUGE), "1"]
    assert f"{HUGE:,}" in view.render("markdown")


def test_pandas():
    pytest.importorskip("pandas")
    assert list(chain(("big/Mul", "Mul", HUGE), ("small/Mul", "Mul", 1)).to_pandas()["flops"]) == [HUGE, 1]
    frame = two_blocks().to_pandas()
    assert (frame["flops"].dtype, frame["flops"].sum(), frame["output_shape"][0]) == ("int64", 1111, (1, 4))
    assert set(tl.LayerProfile._fields[:-1]) <= set(frame.columns)


@pytest.mark.parametrize("name", ["layers", "scope", "op", "graph", "code"])
def test_every_format_shows_a_lower_bound(name):
    view = two_blocks(gap="head/MatMul").view(name)
    for format in ("table", "markdown", "html"):
        text = html.unescape(view.render(format))
        assert re.search(r"Total.*>=1,111", text) and "Register one" in text
    assert "flops" in json.loads(view.render("json"))["total"]["lower_bounds"]
    assert any("flops" in row["lower_bounds"] for row in csv.DictReader(io.StringIO(view.render("csv"))))
    assert b"at least" in view.render("pstats") and b"at least" in gzip.decompress(view.render("pprof"))


def test_a_shortened_lower_bound_is_rounded_down():
    profile = chain(("a_long_name_for_a_layer/x", "Mul", 1_999_999_999_999_999), gap="a_long_name_for_a_layer/x")
    assert ">=1.99P" in profile.view().render(width=50)


@pytest.mark.parametrize("name", VIEWS)
def test_names_stay_text(name):
    ops = [op("x", "Placeholder")]
    ops += [op(text, text, 100, [row], stack=row) for row, text in enumerate(HOSTILE)]
    stacks = tuple((Frame(text, 1, text, text),) for text in HOSTILE)
    view = made(ops, stacks=stacks, name="".join(HOSTILE)).view(name)
    table = render(view.sheet, "table", Style(width=1000))
    assert all(line.isprintable() for line in table.split("\n")) and HOSTILE[1] in table
    page = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(view.render("markdown"))
    assert not re.search("<(img|a|em|code)\\b", page) and "<strong>bold" not in page
    assert HOSTILE[4] in html.unescape(page)
    assert "<img" not in view._repr_html_()
    for row in csv.reader(io.StringIO(view.render("csv"))):
        assert all(cell.isprintable() and not cell.startswith(("=", "@", "+", "-")) for cell in row)


def test_pstats_and_snakeviz_open_the_export(tmp_path):
    snakeviz = pytest.importorskip("snakeviz.stats")
    two_blocks().view("scope", hide_name_regexes=".*Relu").save(tmp_path / "flops.pstats")
    stats = pstats.Stats(str(tmp_path / "flops.pstats"), stream=io.StringIO())
    stats.sort_stats("cumulative").print_stats().print_callers().print_callees()
    times = {name: entry[2:4] for (_, _, name), entry in stats.stats.items()}
    assert (stats.total_tt, times["encoder"], times["encoder/first"]) == (1111, (0, 1101), (1, 101))
    tree = {key.partition("(")[2][:-1]: node for key, node in snakeviz.json_stats(stats).items()}
    assert {key: cost[3] for key, cost in tree["encoder"]["children"].items()} == {
        "~:0(encoder/first)": 101,
        "~:0(encoder/second)": 1000,
    }
    assert len(snakeviz.table_rows(stats)) == len(times)
    two_blocks().view(metric="params").save(tmp_path / "params.prof")
    assert pstats.Stats(str(tmp_path / "params.prof")).total_tt == 60


def test_tensorflows_pprof_schema_opens_the_export(tmp_path):
    from tensorflow.core.profiler import profile_pb2

    two_blocks().view("scope").save(tmp_path / "flops.pb.gz")
    profile = profile_pb2.Profile.FromString(gzip.decompress((tmp_path / "flops.pb.gz").read_bytes()))
    functions = {function.id: profile.string_table[function.name] for function in profile.function}
    names = {location.id: functions[location.line[0].function_id] for location in profile.location}
    samples = {tuple(map(names.get, sample.location_id))[:-1]: sample.value[0] for sample in profile.sample}
    assert samples[("encoder/first/Relu", "encoder/first", "encoder")] == 1 and sum(samples.values()) == 1111
    assert (profile.string_table[0], profile.string_table[profile.sample_type[0].type]) == ("", "flops")


def test_the_format_follows_the_extension(tmp_path):
    view = two_blocks().view()
    for file, format in (("a.JSON", "json"), ("b.csv", "csv"), ("new/c.md", "markdown"), ("d.txt", "table")):
        view.save(tmp_path / file)
        assert (tmp_path / file).read_text(encoding="utf-8") == view.render(format)
    with pytest.raises(tl.ProfileError, match="names no format"):
        view.save(tmp_path / "e.xlsx")
    with pytest.raises(tl.ProfileError, match="not a call graph"):
        two_blocks().view("advice").save(tmp_path / "f.pstats")
    assert "<table>" in two_blocks()._repr_html_() and "encoder/second" in two_blocks()._repr_html_()
