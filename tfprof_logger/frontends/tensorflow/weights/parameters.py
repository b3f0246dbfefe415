"""Finds a model's weights: its variables, the constants of a frozen graph, and those that are out of sight."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from typing import NamedTuple

from tfprof_logger.errors import listing
from tfprof_logger.interpreter.nodes import Node, Ref
from tfprof_logger.interpreter.tabulation import OpTable, info_of
from tfprof_logger.ir import dtypes
from tfprof_logger.ir.caveats import Assumption, Gap
from tfprof_logger.ir.program import Program, VariableRow
from tfprof_logger.ir.reach import producers, reached, readers_of
from tfprof_logger.ir.tensors import TensorInfo
from tfprof_logger.rules.tensorflow.rule import RULES
from tfprof_logger.tables.phases import DECLARATIONS, phases_of
from tfprof_logger.tables.rows import OpRow
from .quantised import IntegerWeights
from .variable_roles import Declared, Usage, is_contraction, is_input, variable_used_by

_READS = ("ReadVariableOp", "ResourceGather", "ResourceGatherNd")
_NAMES_SHOWN = 3
_ONLY_PARAMS = {"hides_macs": False, "hides_params": True, "hides_flops": False}
_UNSEEN = "it takes weights from a table or module whose size the graph does not show"
_NO_BUDGET = "Count those weights yourself, and put budgets on FLOPs or MACs."


class Weights(NamedTuple):
    variables: tuple[VariableRow, ...]
    gaps: list[Gap]  # Those in the work too.
    assumptions: list[Assumption]


def weights_of(program: Program, nodes: list[Node], outputs: list[Ref], table: OpTable, gaps: list[Gap]) -> Weights:
    """`gaps` are those in the work, and may hide weights as well."""
    integers, numbers, ops = IntegerWeights(nodes), table.numbers, table.rows
    found, assumptions = _variables(program, nodes, {node for node, _ in outputs}, table)
    held = sum(row.size or 0 for row in found.values() if row.parameter)
    has_none = not any(row.parameter for row in (*found.values(), *(program.weights or ())))
    operands = [] if has_none else _constant_operands(program, nodes)
    if has_none or (not program.weights and sum(row.size or 0 for row in operands) > held):
        found |= (constants := _frozen_weights(program, nodes, integers))
        what = "the graph is taken to be frozen, so these constants count as parameters"
        assumptions += _guess(what, constants.values())
    else:
        assumptions += _guess("these constants are not taken for parameters, though products read them", operands)
    rows: dict[object, VariableRow] = {}
    for node, row in found.items():
        if row.parameter and "int" in row.tensor.dtype and (each := integers.held_in(node)) > 1:
            row = row._replace(unpacked=round(each * (row.tensor.size or 0)))
        rows.setdefault(_identity(program, node), row._replace(op=numbers.get(node, -1)))
    for row in program.weights or ():
        rows.setdefault(id(row), row)
    variables = tuple(rows.values())
    hidden = {(gap.op, gap.type): gap for gap in _out_of_sight(program, numbers, ops, variables)}
    gaps = [gap._replace(hides_params=True) if hidden.pop((gap.op, gap.type), None) else gap for gap in gaps]
    return Weights(variables, [*gaps, *hidden.values()], assumptions)


def _guess(what: str, rows: Iterable[VariableRow]) -> list[Assumption]:
    """States a guess about some tensors, if there are any, and names the largest."""
    ranked = sorted({row.name: row for row in rows}.values(), key=lambda row: -(row.size or 0))
    if not ranked:
        return []
    names = listing((f"'{row.name}'" for row in ranked), _NAMES_SHOWN)
    return [Assumption("parameters", ranked[0].name, f"{what}: {names}")]


def _identity(program: Program, node: Node) -> object:
    """What is the same for every node that stands for one variable or constant."""
    if node.container is None:
        return id(program.variables[node.name]) if node.name in program.variables else node
    return (node.type in DECLARATIONS and node.attr("shared_name", "")) or (node.function, node.own_name)


def _variables(
    program: Program, nodes: list[Node], outputs: set[Node], table: OpTable
) -> tuple[dict[Node, VariableRow], list[Assumption]]:
    """Each variable that the counted ops capture, with whether it is a parameter."""
    candidates = [node for node in nodes if node.type in DECLARATIONS or node.name in program.variables]
    rows = {node: row for node in candidates if node.counted and (row := _described(program, node))}
    rows |= _bare_handles(nodes, rows, parameter=not program.weights)
    phases, numbers = cache(lambda: phases_of(table.rows)), table.numbers
    usage = Usage(
        nodes,
        dict(rows),
        lambda node: phases()[numbers[node]] if node in numbers else "forward",
        is_one_call=program.outputs is not None,
        outputs=outputs,
    )
    listed, guessed, undeclared = {id(row) for row in program.weights or ()}, [], []
    for node, row in rows.items():
        is_vouched = node.name in program.vouched
        if not row.parameter or (is_vouched and row.trainable):
            continue
        # `tf.Variable(0)` is marked as trainable, but an integer cannot be trained.
        declared: Declared = "trainable" if row.trainable and "int" not in row.tensor.dtype else "untrainable"
        if is_vouched or id(row) in listed:
            declared = "weight"
        elif node.name not in program.variables and not (program.variables and node.type in DECLARATIONS):
            declared = "nothing"
        verdict = usage.verdict(node, declared)
        trainable = verdict.trainable if declared == "nothing" else row.trainable
        rows[node] = row = row._replace(parameter=verdict.parameter, trainable=trainable and verdict.parameter)
        if verdict.is_guess:
            guessed.append(row)
        if declared == "nothing" and row.trainable:
            undeclared.append(row)
    return rows, [
        *_guess("from their use, these variables are taken for state", (v for v in guessed if not v.parameter)),
        *_guess("from their use, these variables are taken for parameters", (v for v in guessed if v.parameter)),
        *_guess("the graph does not say what is trainable, and these are taken to be", undeclared),
    ]


def _described(program: Program, node: Node) -> VariableRow | None:
    if node.container is None and node.name in program.variables:
        return program.variables[node.name]
    if node.type not in DECLARATIONS or not node.outputs:
        return None
    output = node.outputs[0]
    return VariableRow(node.name, info_of((output.contents and output.contents.element) or output), trainable=False)


def _bare_handles(nodes: list[Node], declared: Mapping[Node, VariableRow], parameter: bool) -> dict[Node, VariableRow]:
    """Variables that come in as bare handles, as in a function's GraphDef. Only their reads describe them."""
    rows: dict[Node, VariableRow] = {}
    for node in nodes:
        if node.type in _READS and node.counted and node.sources and node.outputs:
            handle = variable_used_by(node)
            if handle.kind == "input" and handle not in declared and handle not in rows:
                held = handle.outputs[0].contents
                whole = node.outputs[0] if node.type == "ReadVariableOp" else None
                tensor = (held and held.element) or whole
                info = info_of(tensor) if tensor else TensorInfo("unknown", None)
                rows[handle] = VariableRow(handle.name, info, False, parameter)
    return rows


def _constant_row(node: Node) -> VariableRow:
    return VariableRow(node.name, info_of(node.outputs[0]), trainable=False)


def _frozen_weights(program: Program, nodes: list[Node], integers: IntegerWeights) -> dict[Node, VariableRow]:
    """The stored constants that are real or quantised numbers. A vector of wide integers holds sizes or indices."""

    def is_weight(node: Node) -> bool:
        dtype = node.outputs[0].dtype
        if dtype not in dtypes.INTEGER:
            return dtype in dtypes.ARITHMETIC
        return (dtype in dtypes.NARROW or len(node.outputs[0].shape) > 1) and integers.held_in(node) > 0

    return {node: _constant_row(node) for node in nodes if _is_stored(program, node) and is_weight(node)}


def _is_stored(program: Program, node: Node) -> bool:
    """Whether a node is a constant with every element written out, as freezing writes a variable. A scalar is not."""
    if not (node.type == "Const" or node.name in program.captures) or not (node.counted and node.outputs):
        return False
    tensor = node.outputs[0]
    if not isinstance(tensor.size, int) or tensor.dims == ():
        return False
    if node.type != "Const":
        return True
    proto = node.attr("value")
    listed = len(proto.float_val) + len(proto.double_val) + len(proto.half_val) + len(proto.int_val)
    return listed == tensor.size or (not listed and bool(proto.tensor_content))


def _constant_operands(program: Program, nodes: list[Node]) -> list[VariableRow]:
    """The stored matrices that the data is multiplied with or looked up in, as they are or after some arithmetic."""
    shaped = (node for node in nodes if node.outputs and not node.sources and isinstance(node.outputs[0].dims, tuple))
    matrices = {node for node in shaped if len(node.outputs[0].shape) > 1 and _is_stored(program, node)}
    matrices = {node for node in matrices if node.outputs[0].dtype in dtypes.ARITHMETIC | dtypes.NARROW}
    if not matrices:
        return []
    inputs = (node for node in nodes if is_input(node) and node.name not in program.captures)
    fed = reached(inputs, readers_of(nodes).__getitem__)
    uses = (node for node in fed if is_contraction(node) or node.type == "GatherV2")
    operands = reached((each for node in uses for each in producers(node) if each not in fed), producers)
    return [_constant_row(node) for node in nodes if node in matrices and node in operands]


def _out_of_sight(
    program: Program, numbers: Mapping[Node, int], ops: tuple[OpRow, ...], variables: tuple[VariableRow, ...]
) -> Iterator[Gap]:
    """A gap for each place that may hold weights which the graph does not show."""
    for row in variables:
        if row.parameter and row.size is None:
            cause = "the variable has no fixed shape, so its parameters are not counted"
            yield Gap(row.name, "Variable", cause, "Give the variable a fixed shape.", **_ONLY_PARAMS)
    has_weights = any(row.parameter for row in variables)
    for node, number in numbers.items():
        cost = RULES[node.type].cost if node.type in RULES else None
        if cost and not (cost.gap or node.type.startswith("LookupTableFind")):
            continue
        is_opaque = ops[number].status == "gap" and (cost is None or cost.hides_macs)
        if (
            _reads_numbers_from_a_store(node)
            or (cost and cost.hides_weights and not program.weights)
            or (is_opaque and not has_weights)
        ):
            yield Gap(node.name, node.type, _UNSEEN, _NO_BUDGET, **_ONLY_PARAMS)


def _reads_numbers_from_a_store(node: Node) -> bool:
    """Whether an op yields weights from a resource that is no variable. A vocabulary yields ids or text."""
    if node.kind != "op" or (node.type in RULES and not node.type.startswith("LookupTableFind")):
        return False
    has_store = node.type in RULES or any(x.dtype == dtypes.RESOURCE and not x.contents for x in node.inputs)
    return has_store and any(y.dtype in dtypes.ARITHMETIC or y.dtype in dtypes.NARROW for y in node.outputs)
