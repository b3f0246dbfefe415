"""What is private stays out of every output. Each secret here holds the word that the tests look for."""

import gzip
import json
import os
import traceback
from pathlib import Path

import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st
from servers import Files, serving
from sessions import v1
from stores import served, write

import tfprof_logger as tl
from tfprof_logger.cli.main import main
from tfprof_logger.redaction import ends_in_a_string, shown_path, without_home, without_literals, without_secrets

WORD = "xyzzy"


def written(folder):
    files = [path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()]
    return b"".join(gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data for data in files).decode("latin-1")


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("https://me:xyzzy@host:8080/a@b/m.pb?sig=xyzzy&to=a@xyzzy", "https://host:8080/a@b/m.pb"),
        ("https://xyzzy@host/m.pb", "https://host/m.pb"),
        ("ftp://me:xy@zzy@host/m.pb", "ftp://host/m.pb"),
        ("s3://key:xy/zzy@bucket/m.pb", "s3://bucket/m.pb"),
        ("http://host:80/a@b/m.pb?key=a b", "http://host:80/a@b/m.pb"),
        ("abfs://container@account.net/m.pb", "abfs://container@account.net/m.pb"),
        ("http:/me:xyzzy@host/m.pb?s=xyzzy", "http:/host/m.pb"),
        ("zip://m.pb::http://me:xyzzy@host/m.zip", "zip://m.pb::http://host/m.zip"),
        ("http://me@corp.com:xy/zzy@host/m.pb", "http://host/m.pb"),
        ("http://me:xy@z#zy@host/m.pb", "http://host/m.pb"),
        ("models/what?.pb", "models/what?.pb"),
    ],
)
def test_urls(url, shown):
    assert shown_path(url) == shown
    assert " " in url or without_secrets(f"At '{url}': see {url}.") == f"At '{shown}': see {shown}."


def test_no_command_repeats_a_urls_secrets(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "served", served())
    write(tmp_path / "served/empty.pb", b"")
    with serving(tmp_path / "served") as host:
        good, empty, absent = (
            f"http://me:{WORD}@{host}/{name}.pb?sig={WORD}" for name in ("saved_model", "empty", "no")
        )
        lines = [f"report {good} {empty} {absent} -j1 -o out/a.{form}" for form in ("json", "csv", "md", "html")]
        lines += [f"show {good} -o out/b.{form}" for form in ("json", "tfprof", "pprof")]
        lines += [
            f"diff {good} {good}",
            f"log {good} out/log",
            f"show {absent} --debug",
            f"report a --baseline {empty}",
        ]
        assert [main(line.split()) for line in lines] == [2] * 4 + [0] * 5 + [2] * 2
        with pytest.raises(SystemExit):
            main(["diff", good, good, good])
        with pytest.raises(tl.ProfileError) as raised:
            tl.profile(absent)
        assert tl.report(good + "2", baseline="out/a.json", max_increase="0%")[0].baseline["macs"] == 12
    said = "".join([*capsys.readouterr(), *traceback.format_exception(raised.value)])
    assert host in said and WORD not in said + written("out")


@pytest.mark.parametrize(
    ("line", "kept"),
    [
        ("y = f(x, 'xyzzy', key=b\"xy'zzy\")  # xyzzy", 'y = f(x, "...", key="...")'),
        (r'f("a\"#xyzzy", 2)', 'f("...", 2)'),
        ('f("", """xyzzy""") + g()', 'f("...", "...") + g()'),
        ('f(f"{d["xyzzy"]}", 2)', 'f("..."'),
        ('xyzzy""", f(x))', ""),
        ("f('xyzzy \\", 'f("..."'),
        ("y = x @ w", "y = x @ w"),
    ],
)
def test_source_lines(line, kept):
    assert without_literals(line) == kept == without_literals(kept)


@pytest.mark.parametrize(
    ("lines", "is_open"),
    [('a = f"""\\\n', True), ('"""a"""\n', False), ('b = \'"""\'\nc\n', False), ("# '''\n", False)],
)
def test_a_line_within_a_string(lines, is_open):
    assert ends_in_a_string(lines) == is_open


@given(st.text("xyz'\"\\# {}"), st.text("xyz'\" "))
def test_any_literal_or_comment_goes(literal, comment):
    assert without_literals(f"f({literal!r}, 1)  # {comment}") in ('f("...", 1)', "")


def test_a_log_holds_no_literal_comment_or_vocabulary(tmp_path):
    with tf.Graph().as_default() as graph:
        table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(["xyzzy"], [1]), 0)
        words = tf.function(lambda x: tf.strings.regex_replace(x, "xyzzy", "") + "xyzzy")(
            v1.placeholder(tf.string, [2])
        )
        tf.debugging.check_numerics(v1.placeholder(tf.float32, ()), "xyzzy")
        tf.cast(table.lookup(words), tf.float32) * len("xyzzy")  # xyzzy
    theirs = tl.merge_default_with_oplog(tf.Graph())
    theirs.id_to_string[1] = "log_in('xyzzy')"
    theirs.log_entries.add(name="mul").code_def.traces.add(line_id=1)
    result = tl.write_op_log(graph, tmp_path, theirs, step=1)
    result.to_html(tmp_path / "page.html")
    assert WORD not in written(tmp_path) and 'tf.float32) * len("...")' in written(tmp_path)
    with tf.Graph().as_default():
        tf.import_graph_def(v1.GraphDef.FromString((tmp_path / "tfprof_graph.pb").read_bytes()))
    assert WORD in str(graph.as_graph_def())


def test_home_folders():
    text = r"/home/ann/a.py C:\Users\Bo\b.py (/Users/cy) model/home/dense /rooted"
    assert without_home(text) == r"~/a.py ~\b.py (~) model/home/dense /rooted"


def test_pages_show_no_home_folder(tmp_path, monkeypatch):
    home = Path(__file__).parent
    monkeypatch.setenv("HOME", str(home))
    result = tl.profile(lambda x: x @ x, tf.TensorSpec((2, 2)))
    assert "~/test_secrets.py" in result.to_html() and str(home) not in result.to_html()
    monkeypatch.setenv("HOME", str(tmp_path))
    path = write(tmp_path / "model", served())
    pages = [tl.profile(path).to_html(), tl.profile(path)._repr_html_(), tl.report(path).render("html")]
    assert all("~/model" in page and str(tmp_path) not in page for page in pages)


@pytest.mark.parametrize("form", ["txt", "json", "jsonl", "csv", "md", "html", "pstats", "pprof", "tfprof", "pbtxt"])
@pytest.mark.parametrize("view", ["layers", "code"])
def test_no_source_leaves_no_path(tmp_path, form, view):
    tables = tl.profile(lambda x: x @ x, tf.TensorSpec((2, 2))).tables
    tl.Profile(tables._replace(name=f"/srv/{WORD}/model")).save(saved := tmp_path / "saved.tfprof")
    assert main(["show", str(saved), "--view", view, "--no-source", "-o", str(tmp_path / "out" / f"a.{form}")]) == 0
    assert not any(path in written(tmp_path / "out") for path in (WORD, os.path.basename(__file__)))


def test_a_log_without_traces_has_no_path(tmp_path):
    assert main(["log", write(tmp_path / WORD / "model", served()), str(tmp_path / "log"), "--no-source"]) == 0
    assert WORD not in written(tmp_path / "log")


@pytest.mark.parametrize("is_earlier", [False, True])
def test_urls_that_differ_in_their_query_keep_their_own_baselines(tmp_path, is_earlier):
    class ByQuery(Files):
        def translate_path(self, path):
            return str(tmp_path / path[-1] / "saved_model.pb")

    for units in (1, 9):
        write(tmp_path / str(units), served(units))
    with serving(tmp_path, ByQuery) as host:
        urls = [f"http://{host}/get?key={WORD}&id={units}" for units in (1, 9)]
        rows = json.loads(text := tl.report(urls, jobs=1).render("json"))
        if is_earlier:  # The first release wrote whole URLs.
            rows = [row | {"path": url} for row, url in zip(rows, urls, strict=True)]
        (tmp_path / "old.json").write_text(json.dumps(rows))
        later = tl.report(urls[::-1], jobs=1, baseline=tmp_path / "old.json", max_increase="0%")
    assert [row.baseline["macs"] for row in later] == [36, 4] and WORD not in text + later.render("json")
