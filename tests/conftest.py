import os
import shlex
import shutil
import signal

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.pop("COLUMNS", None)  # Workers inherit it from readline, and it would wrap the tables.

import pytest
from hypothesis import HealthCheck, settings

from tfprof_logger.cli.main import main

# A background job ignores Ctrl-C, and so would the commands that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=25, suppress_health_check=list(HealthCheck)
)
settings.register_profile("long", settings.get_profile("seeded"), derandomize=False, max_examples=1000)
settings.load_profile("seeded")


@pytest.fixture(params=["keras", "tf_keras"])
def keras(request):
    """Keras 3, then Keras 2."""
    return pytest.importorskip(request.param)


@pytest.fixture(params=["functional", "frames"])
def control_flow(request):
    """Graphs get While and If ops, then version 1's Enter, Merge and Switch."""
    from tensorflow.compat import v1

    if request.param == "frames":
        v1.disable_control_flow_v2()
    yield request.param
    v1.enable_control_flow_v2()


@pytest.fixture(scope="session")
def browser():
    """Chromium, which can look up no host."""
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("The browser tests need chromium on PATH.")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=20_000)
    with sync_playwright() as playwright:
        no_lookups = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        yield playwright.chromium.launch(executable_path=program, args=[no_lookups])


@pytest.fixture
def tab(browser):
    """A console error, or a request for anything but loopback and files, fails the test."""
    context = browser.new_context(viewport={"width": 1400, "height": 1100})
    faults = []

    def refuse(route):
        faults.append(route.request.url)
        route.abort()

    def note(message):
        # TensorBoard asks for its own fonts without --path_prefix.
        if message.type == "error" and "/font-roboto/" not in message.location["url"]:
            faults.append((message.text, message.location["url"]))

    context.route(lambda url: not url.startswith(("http://127.0.0.1:", "file:")), refuse)
    page = context.new_page()
    page.on("pageerror", lambda error: faults.append(error.stack))
    page.on("console", note)
    yield page
    context.close()
    assert not faults


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    """Runs a command line in an empty folder, and returns its status and all that it printed."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("COLUMNS", raising=False)

    def run(line):
        status = main(shlex.split(line))
        output = capsys.readouterr()
        return status, output.out + output.err

    return run
