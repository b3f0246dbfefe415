"""A command that is given the wrong path says so, and changes nothing."""

import pytest
from sessions import save


@pytest.mark.parametrize(
    "line",
    [
        "show model -o model/saved_model.pb",
        "report copy.pb -o copy.pb --format json",
        "diff model copy.pb -o ./copy.pb --format json",
        "measure model -o model/saved_model.pb",
    ],
)
def test_no_command_writes_over_a_model(command, tmp_path, line):
    save(lambda weight, x: x @ weight, "model", x=[1, 4])
    before = (tmp_path / "model/saved_model.pb").read_bytes()
    (tmp_path / "copy.pb").write_bytes(before)
    status, text = command(line)
    assert (status, "would overwrite" in text) == (2, True)
    assert {(tmp_path / name).read_bytes() for name in ("model/saved_model.pb", "copy.pb")} == {before}


def test_a_damaged_baseline_is_quoted(command, tmp_path):
    (tmp_path / "old.json").write_text("[\n// last week\n]")
    status, text = command("report model --baseline old.json")
    assert (status, "// last week" in text) == (2, True)


def test_a_log_directory_that_is_a_file(command, tmp_path):
    (tmp_path / "logs").write_text("")
    assert command("log model logs") == (2, "tfprof-logger: error: LOG_DIR must be a folder, but logs is a file.\n")
