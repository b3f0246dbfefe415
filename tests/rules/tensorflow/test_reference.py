import runpy
from pathlib import Path


def test_the_op_reference_is_current():
    tool = runpy.run_path(str(Path(__file__).parents[3] / "tools/generate_op_reference.py"))
    assert tool["PAGE"].read_text(encoding="utf-8") == tool["page"](), "Run `make generate`."
