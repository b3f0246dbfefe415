"""A real TensorBoard on loopback."""

import os
import subprocess
import sys
from importlib.metadata import entry_points
from pathlib import Path

import pytest

import tfprof_logger

# TensorFlow is hidden from it: the plugin must do without.
SERVER = """
import sys
sys.modules["tensorflow"] = None
from tensorboard import default, program
board = program.TensorBoard(plugins=default.get_plugins())
board.configure(sys.argv)
print(board.launch(), flush=True)
sys.stdin.read()
"""


@pytest.fixture(scope="session")
def start_board(tmp_path_factory):
    """Takes TensorBoard's flags, and returns its address."""
    paths = [str(Path(tfprof_logger.__file__).parents[1])]
    if not entry_points(group="tensorboard_plugins", name="tfprof"):  # A checkout that is not installed.
        paths.append(str(tmp_path_factory.mktemp("site")))
        (info := Path(paths[-1], "tfprof_logger-0.dist-info")).mkdir()
        (info / "METADATA").write_text("Name: tfprof-logger\nVersion: 0\n")
        (info / "entry_points.txt").write_text("[tensorboard_plugins]\ntfprof = tfprof_logger.plugin:Loader\n")
    servers = []

    def start(*flags, prelude=""):
        command = [sys.executable, "-c", prelude + SERVER, "--host=127.0.0.1", "--port=0", "--reload_interval=1"]
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(paths)}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        servers.append(subprocess.Popen([*command, *flags], env=environment, text=True, **pipes))
        address = servers[-1].stdout.readline().strip()
        assert address.startswith("http://127.0.0.1:")
        return address

    yield start
    for server in servers:
        server.communicate(timeout=30)
