"""Web servers that refuse, stall or are busy, and proxies."""

import time
from urllib.parse import urlsplit

import fsspec
import pytest
from servers import Files, serving
from stores import served, write

import tfprof_logger as tl
from tfprof_logger.storage import files as storage


@pytest.fixture(autouse=True)
def impatient(tmp_path, monkeypatch):
    write(tmp_path / "model", served())
    monkeypatch.setattr(storage, "RETRY_SECONDS", (0, 0, 0))
    monkeypatch.setattr(storage, "PATIENCE_SECONDS", 1)
    pytest.importorskip("aiohttp")
    fsspec.get_filesystem_class("http").clear_instance_cache()
    yield
    fsspec.get_filesystem_class("http").clear_instance_cache()


def row_from(folder, handler, name="model/saved_model.pb"):
    with serving(folder, handler) as host:
        return tl.report(f"http://{host}/{name}")[0]


@pytest.mark.parametrize("name", ["model", "model/saved_model.pb"])
@pytest.mark.parametrize("status", [401, 403, 503])
def test_a_refusal_is_not_a_missing_file(tmp_path, status, name):
    class Refusing(Files):
        def send_head(self):
            self.send_error(status)

    assert f"the server answered {status}" in row_from(tmp_path, Refusing, name).error
    assert "does not exist" in row_from(tmp_path, Files, "absent.pb").error


@pytest.mark.parametrize("status", [429, 503])
def test_a_busy_server_is_asked_again(tmp_path, status):
    requests = []

    class Busy(Files):
        def send_head(self):
            requests.append(self.path)
            return self.send_error(status) if len(requests) % 3 else super().send_head()

    assert row_from(tmp_path, Busy, "model").macs == 12


def test_only_a_stalled_download_times_out(tmp_path):
    class Steady(Files):
        pieces, pause = 6, 0.25

        def copyfile(self, source, target):
            data = source.read()
            size = len(data) // self.pieces + 1
            for start in range(0, len(data), size):
                time.sleep(self.pause)
                target.write(data[start : start + size])

    class Stalled(Steady):
        pieces, pause = 1, 2

    assert row_from(tmp_path, Steady).macs == 12
    assert "cannot be read" in row_from(tmp_path, Stalled).error


def test_a_proxy_is_used(tmp_path, monkeypatch):
    class Proxy(Files):
        def translate_path(self, path):
            return super().translate_path(urlsplit(path).path)

    with serving(tmp_path / "empty") as origin, serving(tmp_path, Proxy) as proxy:
        for name in ("no_proxy", "NO_PROXY", "HTTP_PROXY"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("http_proxy", f"http://{proxy}")
        assert tl.report(f"http://{origin}/model/saved_model.pb")[0].macs == 12


def test_a_log_directory_on_a_server(tmp_path):
    tl.write_op_log(tmp_path / "model", tmp_path / "log", batch=2, step=7)
    with serving(tmp_path) as host:
        url = f"http://{host}/log"
        assert tl.load(url).macs == tl.load(url, step=7).macs == tl.profile(url).macs == 24
