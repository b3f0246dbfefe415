"""What the import contracts cannot check: that the core goes by traits."""

import ast
from pathlib import Path
from typing import get_args

import pytest

import tfprof_logger
from tfprof_logger.ir.traits import Trait
from tfprof_logger.rules.tensorflow.registry import RULES

PACKAGE = Path(tfprof_logger.__file__).parent


def syntax_in(folder):
    return [node for file in (PACKAGE / folder).rglob("*.py") for node in ast.walk(ast.parse(file.read_text("utf-8")))]


def texts(nodes):
    return {node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)}


@pytest.mark.parametrize("folder", ["ir", "interpreter", "tables", "estimate", "rules/formulas"])
def test_the_core_names_no_op_type(folder):
    assert (nodes := syntax_in(folder))
    assert texts(nodes) & RULES.keys() == set()


@pytest.mark.parametrize("folder", ["views", "render"])
def test_no_view_tests_for_an_op_type(folder):
    """Titles such as "Size" are op types too, so only comparisons count."""
    tests = [node for node in syntax_in(folder) if isinstance(node, ast.Compare)]
    assert texts(part for test in tests for part in ast.walk(test)) & RULES.keys() == set()


def test_every_trait_is_declared_by_some_rule():
    assert set(get_args(Trait)) - {"op", "carried"} == {trait for rule in RULES.values() for trait in rule.traits}
