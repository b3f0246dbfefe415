"""Runs the table of cases, and finds the ops and rules that nothing covers."""

import pytest
import tensorflow as tf
from rules.tensorflow import cases_layers, cases_state, cases_tensors  # noqa: F401 (importing them fills the table)
from rules.tensorflow.cases_tokenisers import LENGTHS, STRINGS, WITHOUT_SHAPES
from rules.tensorflow.execution import Call, Output, check, is_scratch
from rules.tensorflow.table import CASES
from tensorflow.python.framework import op_def_registry

import tfprof_logger as tl
from tfprof_logger.frontends.tensorflow.op_definitions import standard_op_defs
from tfprof_logger.rules.tensorflow.registry import RULES


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.call.type)
def test_rule_agrees_with_tensorflow(case):
    if not op_def_registry.get(case.call.type):
        pytest.skip("This build of TensorFlow lacks the op.")
    result = check(case.call, case.executes)
    assert (result.flops, result.macs or 0) == (case.flops, case.macs)
    if not case.by_data:
        for slot, output in enumerate(result.outputs):
            assert isinstance(output.size, int) or is_scratch(result.operation, slot)
    if case.folds:
        assert all(isinstance(number, int | float) for number in result.outputs[0].value)


@pytest.mark.parametrize("op_type", LENGTHS)
def test_a_tokeniser_has_a_row_for_each_string(op_type):
    place, lengths = LENGTHS[op_type]
    model = tf.compat.v1.MetaGraphDef()
    outputs = [{"name": f"output_{slot}", "type": tf.int64.as_datatype_enum} for slot in range(len(lengths))]
    model.meta_info_def.stripped_op_list.op.add(name=op_type, output_arg=outputs)
    with tf.Graph().as_default() as graph:
        inputs = [tf.compat.v1.placeholder(tf.string, [STRINGS if at == place else 99]).name for at in range(2)]
    model.graph_def.CopyFrom(graph.as_graph_def())
    model.graph_def.node.add(name="split", op=op_type, input=inputs)
    row = tl.profile(model).ops[-1]
    assert (row.status, [tensor.shape for tensor in row.outputs]) == ("free", [(length,) for length in lengths])


def _types_in(given):
    if isinstance(given, Output):
        yield from _types_in(given.call)
    elif isinstance(given, Call):
        yield given.type
        yield from _types_in(list(given.inputs))
    elif isinstance(given, list):
        for part in given:
            yield from _types_in(part)


def test_every_shape_rule_has_a_case():
    in_every_graph = ["Const", "VarHandleOp", "VariableV2"]
    in_test_xla = ["XlaDot", "XlaConvV2"]
    in_cases = [*LENGTHS, *_types_in([case.call for case in CASES])]
    covered = {RULES[name][:2] for name in (*in_every_graph, *in_test_xla, *in_cases)}
    assert [name for name, rule in RULES.items() if rule.shapes and rule[:2] not in covered] == []


def test_every_standard_op_is_counted_free_or_a_gap():
    assert [name for name in dir(tf.raw_ops) if op_def_registry.get(name) and name not in RULES] == []


def test_every_rule_is_for_an_op_in_the_table_of_definitions():
    assert sorted(set(RULES) - set(standard_op_defs())) == sorted([*LENGTHS, *WITHOUT_SHAPES.split()])


def test_an_op_that_runs_a_function_is_entered_or_a_gap():
    entered = {"If", "Case", "While", "PartitionedCall"}
    entered |= {"StatelessIf", "StatelessCase", "StatelessWhile", "StatefulPartitionedCall"}
    for name, rule in RULES.items():
        definition = op_def_registry.get(name)
        in_pipeline = name == "OneShotIterator" or ("Dataset" in name and name != "ReduceDataset")
        if definition and any("func" in attr.type for attr in definition.attr) and not in_pipeline:
            assert name in entered or (rule.cost.gap and rule.cost.hides_macs), name
