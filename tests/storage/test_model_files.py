"""Every format gives the same counts, and every wrong file gets its own message."""

import functools
import gzip
import http.server
import io
import os
import subprocess
import sys
import tarfile
import threading
import tracemalloc
import zipfile

import fsspec
import pytest
from fsspec.implementations.memory import MemoryFileSystem
from google.protobuf import text_format
from stores import constant, dense, graph, op, placeholder, run, saved_model, served, write

import tfprof_logger as tl
from tfprof_logger.api.sources import read_model
from tfprof_logger.frontends.tensorflow.files import parsing as messages
from tfprof_logger.frontends.tensorflow.files import slimming as wire
from tfprof_logger.storage import archives


def counts(path, **options):
    result = tl.profile(path, **options)
    return result.macs, result.params, result.complete


def zipped(members, method=zipfile.ZIP_DEFLATED):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return data.getvalue()


def header(name, size, kind=tarfile.REGTYPE):
    info = tarfile.TarInfo(name)
    info.size, info.type = size, kind
    return info.tobuf(tarfile.GNU_FORMAT)


def tarred(members):
    blocks = [header(name, len(data)) + data + bytes(-len(data) % 512) for name, data in members.items()]
    return b"".join(blocks) + bytes(1024)


MODEL, GRAPH = served().SerializeToString(), dense().SerializeToString()
TEXT = text_format.MessageToString(dense())
ASSET = 'collection_def { key: "a" value { any_list { value { [type.googleapis.com/tensorflow.AssetFileDef] { filename: "v" } } } } }'  # noqa: E501
FORMS = {
    "saved_model.pb": MODEL,
    "saved_model.pbtxt": text_format.MessageToString(served()).replace("graph_def {", ASSET + " graph_def {").encode(),
    "frozen.pb": GRAPH,
    "no_extension": MODEL,
    "misnamed.meta": GRAPH,
    "model.meta": served().meta_graphs[0].SerializeToString(),
    "model.meta.txt": text_format.MessageToString(served().meta_graphs[0]).encode(),
    "graph.pbtxt": TEXT.encode(),
    "text.pb": TEXT.encode(),
    "notepad.pbtxt": ("\n# Exported\n" + TEXT).replace("\n", "\r\n").encode("utf-8-sig"),
    "powershell.pbtxt": TEXT.encode("utf-16"),
    "hub.tar.gz": gzip.compress(tarred({"./variables/variables.index": b"w" * 999, "./saved_model.pb": MODEL})),
    "zoo.tgz": gzip.compress(tarred({"m/frozen.pb": b"?", "m/export/saved_model.pb": MODEL, "m/model.meta": b"?"})),
    "frozen.tar": tarred({"m/frozen.pb": GRAPH}),
    "mac.zip": zipped({"__MACOSX/m/._saved_model.pb": b"?", "m/saved_model.pb": MODEL, "m/fingerprint.pb": b"?"}),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_counts(tmp_path, name):
    assert counts(write(tmp_path / name, FORMS[name]), batch=5) == (5 * 12, 12, True)
    if name.startswith("saved_model"):
        assert counts(tmp_path) == (12, 12, True)


WRONG = {
    "empty.pb": (b"", "is empty"),
    "cut.pb": (MODEL[:-9], "cut short"),
    "cut.pbtxt": (TEXT.encode()[:200], r"cut short.*see line \d+"),
    "deep.pbtxt": (b"node {" + b"a {" * 5000, "damaged"),
    "random.pb": (bytes(range(7, 256)) * 3, "not a TensorFlow model"),
    "pointer.pb": (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n", "git lfs pull"),
    "lite.pb": (b"\x1c\0\0\0TFL3" + bytes(40), "TensorFlow Lite"),
    "onnx.pb": (b"\x08\x08\x12\x07pytorch\x1a\x032.1\x3a\x00", "ONNX"),
    "checkpoint": (b'model_checkpoint_path: "model.ckpt-1"\n', "checkpoint"),
    "model.ckpt.data-00000-of-00001": (bytes(range(99, 200)), "checkpoint"),
    "page.tar.gz": (b"<!DOCTYPE html><title>404</title>", "web page"),
    "torch.zip": (zipped({"archive/data.pkl": b"?"}), "another framework"),
    "cut.zip": (FORMS["mac.zip"][:-30], "cut short"),
    "cut.tar.gz": (FORMS["hub.tar.gz"][:-80], "cut short|not a whole"),
    "two.zip": (zipped({"a/saved_model.pb": MODEL, "b/saved_model.pb": MODEL}), "several models"),
    "nested.zip": (zipped({"a.pb": zipped({"saved_model.pb": MODEL})}), "archive within an archive"),
    "bzip.zip": (zipped({"saved_model.pb": MODEL}, zipfile.ZIP_BZIP2), "unusual method"),
    "escape.zip": (zipped({"../saved_model.pb": MODEL}), "outside its own folder"),
    "escape.tar": (tarred({"/etc/x": b"", "saved_model.pb": MODEL}), "outside its own folder"),
    "link.tar": (header("saved_model.pb", 0, tarfile.SYMTYPE) + bytes(1024), "no saved_model.pb"),
    "terabytes.tar.gz": (gzip.compress(header("variables/data", 2**42) + bytes(10**6)), "unpacks to over"),
    "text.zip": (zipped({"graph.pbtxt": b"node{}\n" * 10**6}), "the limit for a file of its size"),
    "long_name.tar": (header("a", 10**8, tarfile.GNUTYPE_LONGNAME) + bytes(1024), "unpacks to over"),
}


@pytest.mark.parametrize("name", WRONG)
def test_a_wrong_file_gets_one_line_with_its_cause(tmp_path, capsys, name):
    content, cause = WRONG[name]
    path = write(tmp_path / "in" / name, content)
    with pytest.raises(tl.ProfileError, match=cause):
        tl.profile(path)
    status, (row,), err = run(capsys, path)
    assert (status, row["flops"], err) == (2, None, f"tfprof-logger: error: {row['error']}\n")
    assert [file.name for file in tmp_path.rglob("*")] == ["in", name]


def test_paths_that_are_no_file(tmp_path):
    write(tmp_path / "weights" / "model.ckpt.index", b"?")
    os.mkfifo(tmp_path / "pipe")
    causes = {"absent": "does not exist", "weights": "checkpoint", "weights/model.ckpt": "checkpoint", "pipe": "pipe"}
    for name, cause in causes.items():
        with pytest.raises(tl.ProfileError, match=cause):
            tl.profile(tmp_path / name)


@pytest.mark.parametrize(
    ("module", "limit", "name"),
    [
        (messages, "MOST_GRAPH_BYTES", "graph.pbtxt"),
        (messages, "MOST_FILE_BYTES", "frozen.pb"),
        (wire, "MOST_GRAPH_BYTES", "frozen.pb"),
        (wire, "MOST_FIELDS", "frozen.pb"),
        (archives, "MOST_MEMBERS", "zoo.tgz"),
        (archives, "ALWAYS_UNPACKED", "mac.zip"),
    ],
)
def test_limits_refuse(tmp_path, monkeypatch, module, limit, name):
    monkeypatch.setattr(messages, "SLIMMED_ABOVE", 0)
    monkeypatch.setattr(archives, "MOST_GROWTH", 0)
    monkeypatch.setattr(module, limit, 2)
    with pytest.raises(tl.ProfileError, match="limit"):
        tl.profile(write(tmp_path / name, FORMS[name]))


@pytest.mark.parametrize("form", ["frozen.pb", "saved_model.pb", "model.meta", "packed.zip"])
def test_large_constants_are_never_held(tmp_path, monkeypatch, form):
    units = 2**21
    big = dense(units)
    big.node.add(**constant("listed", [3000], float_val=[0.5] * 3000))
    big.node.add(**op("unread", "Identity", "listed"))
    wrapped = saved_model({"serve": big}, {"serving_default": "y"})
    message = {"saved_model.pb": wrapped, "model.meta": wrapped.meta_graphs[0]}.get(form, big).SerializeToString()
    path = write(tmp_path / form, zipped({"frozen.pb": message}, zipfile.ZIP_STORED) if "zip" in form else message)
    monkeypatch.setattr(zipfile.ZipExtFile, "MAX_SEEK_READ", 2**20)
    tracemalloc.start()
    result = counts(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert result == (4 * units, 4 * units + 3000 * (form in ("frozen.pb", "packed.zip")), True)
    assert peak < len(message) / 3
    with pytest.raises(tl.ProfileError, match="cut short"):
        tl.profile(write(tmp_path / "cut.pb", message[: len(message) // 2]))


def test_large_constants_in_text_are_skipped_unless_the_graph_is_to_run(tmp_path):
    path = write(tmp_path / "graph.pbtxt", text_format.MessageToString(dense(5000)).encode())
    assert counts(path) == (20_000, 20_000, True)
    assert read_model(path).message.ByteSize() < 1000
    assert read_model(path, constants=True).message == dense(5000)


def test_tags_and_signatures(tmp_path, capsys):
    path = write(tmp_path / "m", saved_model({"train": dense(1), "serve,gpu": dense(2)}, {"a": "y", "b": "x"}))
    assert "[train], [gpu,serve]" in run(capsys, path)[2]
    assert "several signatures: a, b" in run(capsys, path, "--tags", "train")[2]
    status, rows, _ = run(capsys, path, "--tags", "gpu,serve", "--all-signatures")
    assert (status, [(row["signature"], row["macs"]) for row in rows]) == (0, [("a", 8), ("b", 0)])
    assert counts(write(tmp_path / "n", saved_model({"train": dense(1), "serve": dense(2)})))[0] == 8


def test_a_saved_profile_keeps_its_shapes(tmp_path):
    tl.profile(dense(), batch=2).save(tmp_path / "a.tfprof")
    rows = tl.report(tmp_path, batch=[2, 3])
    assert rows[0].macs == 24 and "saved profile" in rows[1].error
    assert counts(tmp_path / "a.tfprof") == (24, 12, True)


def test_a_store_is_searched_in_a_stable_order(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for version in (10, 9):
        write(tmp_path / f"s/ranker/{version}", served(version))
        write(tmp_path / f"s/ranker/{version}/assets/inner.pb", GRAPH)
    for name in ("s/[odd].pb", "s/README.md", "s/.hidden/a.pb", "s/config.pbtxt", "s/ranker/11/variables/v.index"):
        write(tmp_path / name, GRAPH)
    (tmp_path / "s/ranker/up").symlink_to(tmp_path / "s")
    everything = [("s/[odd].pb", 12), ("s/ranker/9", 36), ("s/ranker/10", 40), ("s/ranker/11", None)]
    assert [(row.path, row.macs) for row in tl.report("s")] == everything
    (tmp_path / "s/ranker/up").unlink()
    for pattern, expected in {"s/*": everything, "s/**": everything, "s/r*/?": everything[1:2]}.items():
        assert [(row.path, row.macs) for row in tl.report(pattern)] == expected
    assert tl.report("s/[odd].pb")[0].macs == 12
    assert "does not exist" in tl.report("s/*.meta")[0].error
    with pytest.raises(tl.ProfileError, match="holds 3 models"):
        tl.profile("s/ranker")


def test_a_remote_store_fetches_only_graphs(monkeypatch):
    store, opened, open_file = fsspec.filesystem("memory"), [], MemoryFileSystem._open
    store.pipe(
        {"/store/a/1/saved_model.pb": MODEL, "/store/a/1/variables/data": b"w", "/store/b.zip": FORMS["mac.zip"]}
    )
    monkeypatch.setattr(
        MemoryFileSystem, "_open", lambda fs, path, **k: opened.append(path) or open_file(fs, path, **k)
    )
    for path in ("memory://store", "memory://store/*"):
        assert [row.macs for row in tl.report(path, jobs=1)] == [12, 12]
    assert set(opened) == {"/store/a/1/saved_model.pb", "/store/b.zip"}
    assert "does not exist" in tl.report("memory://store/c")[0].error
    assert "nonesuch" in tl.report("nonesuch://a")[0].error
    store.rm("/store", recursive=True)


def test_a_web_server_without_ranges(tmp_path):
    pytest.importorskip("aiohttp")
    write(tmp_path / "m" / "1", served())
    write(tmp_path / "m" / "1" / "variables" / "data", b"w")
    for name in ("mac.zip", "hub.tar.gz", "no_extension"):
        write(tmp_path / name, FORMS[name])
    asked = []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *_):
            asked.append(self.path)

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        names = ("m/1", "m", "mac.zip", "hub.tar.gz?format=compressed", "no_extension", "absent.pb")
        rows = tl.report([f"http://127.0.0.1:{server.server_port}/{name}" for name in names], jobs=2)
        server.shutdown()
    assert [row.macs for row in rows] == [12] * 5 + [None]
    assert not any("variables" in path for path in asked)


def test_one_local_file_imports_nothing_heavy(tmp_path):
    code = "import sys; from tfprof_logger.cli.main import main; main(sys.argv[1:]); print(*sys.modules)"
    command = [sys.executable, "-c", code, "report", write(tmp_path / "m", served())]
    modules = set(subprocess.run(command, capture_output=True, text=True, check=True).stdout.split())
    assert "tfprof_logger.batch.report" in modules
    assert not modules & {"fsspec", "multiprocessing", "numpy", "tensorflow", "plotly", "tarfile"}


def call(name, function, source):
    types = {"list": {"type": [1]}}
    return op(name, "PartitionedCall", source, f={"func": {"name": function}}, Tin=types, Tout=types)


def function(name, *nodes, result):
    signature = {"name": name, "input_arg": [{"name": "a", "type": 1}], "output_arg": [{"name": "r", "type": 1}]}
    return {"signature": signature, "node_def": nodes, "ret": {"r": result}}


X = placeholder("x", [2])
DOUBLING = [
    function(f"f{n}", call("p", f"f{n + 1}", "a"), call("q", f"f{n + 1}", "p:output:0"), result="q:output:0")
    for n in range(60)
] + [function("f60", op("m", "Mul", "a", "a"), result="m:z:0")]
BROKEN = {
    "depends on itself": graph(X, op("a", "Mul", "x", "b"), op("b", "Mul", "x", "a"), op("y", "Neg", "b")),
    "not in the graph": graph(X, op("y", "Neg", "nowhere")),
    "missing": graph(X, call("y", "f", "x")),
    "calls itself": graph(X, call("y", "f", "x"), functions=[function("f", call("c", "f", "a"), result="c:output:0")]),
    "negative": graph(placeholder("x", [2, -7]), op("y", "Neg", "x")),
}


@pytest.mark.parametrize("cause", BROKEN)
def test_a_broken_graph_is_named(tmp_path, cause):
    with pytest.raises(tl.ProfileError, match=cause):
        tl.profile(write(tmp_path / "g.pb", BROKEN[cause]))


def test_a_cycle_with_no_way_out_is_not_counted_as_nothing(tmp_path):
    with pytest.raises(tl.ProfileError, match="depends on itself"):
        tl.profile(write(tmp_path / "g.pb", graph(X, op("a", "Mul", "x", "b"), op("b", "Mul", "x", "a"))))


def test_calls_that_double_at_each_level(tmp_path):
    (row,) = tl.report(write(tmp_path / "g.pb", graph(X, call("y", "f0", "x"), functions=DOUBLING)))
    assert row.flops == 2 * 2**60 or "limit" in row.error


def test_tensors_of_a_trillion_elements(tmp_path):
    dims = constant("dims", [2], dtype=3, int_val=[10**6])
    nodes = [dims, constant("one", [], float_val=[1]), op("filled", "Fill", "dims", "one")]
    nodes += [constant("huge", [10**6, 10**6], float_val=[1]), op("y", "MatMul", "filled", "huge")]
    assert counts(write(tmp_path / "g.pb", graph(*nodes))) == (10**18, 0, True)


@pytest.mark.parametrize("name", ["checkpoint/.meta", "checkpoint/model.ckpt.meta"])
def test_a_checkpoint_with_its_graph(tmp_path, name):
    write(tmp_path / name, served().meta_graphs[0])
    write(tmp_path / name.replace(".meta", ".index"), b"weights")
    assert counts(tmp_path / "checkpoint") == counts(f"{tmp_path}/{name.removesuffix('.meta')}") == (12, 12, True)


def test_a_hub_module_of_tensorflow_1(tmp_path):
    module = saved_model({"train": dense(5), "none": dense(3)}, {"default": "y", "features": "product"})
    module.meta_graphs[1].meta_info_def.ClearField("tags")
    (row,) = tl.report(write(tmp_path / "module", module))
    assert (row.signature, row.macs) == ("default", 12)


@pytest.mark.parametrize("form", ["SerializeToString", "__str__"])
def test_a_graph_that_is_cut_between_two_ops(tmp_path, form):
    whole = graph(*dense(4).node, constant("w2", [4, 4], tensor_content=bytes(64)), op("z", "MatMul", "y", "w2"))
    whole.versions.producer = 1000

    def counted(message, **options):
        content = getattr(message, form)()
        result = tl.profile(write(tmp_path / "g.pb", content.encode() if form == "__str__" else content), **options)
        return result.complete, result.params_complete, "file" in [each.kind for each in result.assumptions]

    loose, quiet = (False, False, False), (True, True, True)
    assert counted(whole) == (True, True, False)
    cuts = [type(whole)(node=whole.node[:count]) for count in range(1, 6)]
    assert list(map(counted, cuts)) == [loose, loose, quiet, quiet, loose]
    assert counted(cuts[-1], outputs="y") == (True, True, False)
