"""Finds a model's weights: its variables, the constants of a frozen graph, and those that are out of sight."""

from collections.abc import Iterable, Iterator, Mapping

from tfprof_logger.errors import listing
from tfprof_logger.frontends.tensorflow.functions import node_of
from tfprof_logger.ir import dtypes
from tfprof_logger.ir.caveats import Assumption, Gap
from tfprof_logger.ir.graph import NO_RULE, Op
from tfprof_logger.ir.program import Program, Review, VariableRow, Walked
from tfprof_logger.ir.reach import producers, reached, readers_of
from tfprof_logger.ir.tensors import TensorInfo, info_of
from .quantised import IntegerWeights
from .variable_roles import Declared, Usage, is_contraction, is_input, variable_used_by

_READS = ("ReadVariableOp", "ResourceGather")
_TABLE_READS = ("LookupTableFind", "LookupTableFindV2")
_NAMES_SHOWN = 3
_ONLY_PARAMS = {"hides_macs": False, "hides_params": True, "hides_flops": False}
_UNSEEN = "it takes weights from a table or module whose size the graph does not show"
_NO_BUDGET = "Count those weights yourself, and put budgets on FLOPs or MACs."


def weights_of(program: Program, walked: Walked, gaps: list[Gap]) -> Review:
    """The variables and frozen weights, the guesses made, and `gaps` with those that hide weights marked or added."""
    ops, integers = walked.ops, IntegerWeights(walked.ops)
    found, assumptions = _variables(program, walked)
    held = sum(row.size or 0 for row in found.values() if row.parameter)
    has_none = not any(row.parameter for row in (*found.values(), *(program.weights or ())))
    operands = [] if has_none else _constant_operands(program, ops)
    if has_none or (not program.weights and sum(row.size or 0 for row in operands) > held):
        found |= (constants := _frozen_weights(program, ops, integers))
        what = "the graph is taken to be frozen, so these constants count as parameters"
        assumptions += _guess(what, constants.values())
    else:
        assumptions += _guess("these constants are not taken for parameters, though products read them", operands)
    rows: dict[object, VariableRow] = {}
    for op, row in found.items():
        if row.parameter and "int" in row.tensor.dtype and (each := integers.held_in(op)) > 1:
            row = row._replace(unpacked=round(each * (row.tensor.size or 0)))
        rows.setdefault(_identity(program, op), row._replace(op=op.row))
    for row in program.weights or ():
        rows.setdefault(id(row), row)
    variables = tuple(rows.values())
    hidden = {(gap.op, gap.type): gap for gap in _out_of_sight(program, walked, variables)}
    gaps = [gap._replace(hides_params=True) if hidden.pop((gap.op, gap.type), None) else gap for gap in gaps]
    return Review(variables, [*gaps, *hidden.values()], assumptions)


def _guess(what: str, rows: Iterable[VariableRow]) -> list[Assumption]:
    """States a guess about some tensors, if there are any, and names the largest."""
    ranked = sorted({row.name: row for row in rows}.values(), key=lambda row: -(row.size or 0))
    if not ranked:
        return []
    names = listing((f"'{row.name}'" for row in ranked), _NAMES_SHOWN)
    return [Assumption("parameters", ranked[0].name, f"{what}: {names}")]


def _identity(program: Program, op: Op) -> object:
    """A key that is the same for every op that stands for one variable or constant."""
    if op.container is None:
        return id(program.variables[op.name]) if op.name in program.variables else op
    return ("declares" in op.traits and op.attr("shared_name", "")) or (op.function, op.own_name)


def _variables(program: Program, walked: Walked) -> tuple[dict[Op, VariableRow], list[Assumption]]:
    """Each variable that the counted ops capture, with whether it is a parameter."""
    candidates = [op for op in walked.ops if "declares" in op.traits or op.name in program.variables]
    rows = {op: row for op in candidates if op.counted and (row := _described(program, op))}
    rows |= _bare_handles(walked.ops, rows, parameter=not program.weights)
    usage = Usage(walked, dict(rows), is_one_call=program.outputs is not None)
    listed, guessed, undeclared = {id(row) for row in program.weights or ()}, [], []
    for op, row in rows.items():
        is_vouched = op.name in program.vouched
        if not row.parameter or (is_vouched and row.trainable):
            continue
        # `tf.Variable(0)` is marked as trainable, but an integer cannot be trained.
        declared: Declared = "trainable" if row.trainable and "int" not in row.tensor.dtype else "untrainable"
        if is_vouched or id(row) in listed:
            declared = "weight"
        elif op.name not in program.variables and not (program.variables and "declares" in op.traits):
            declared = "nothing"
        verdict = usage.verdict(op, declared)
        trainable = verdict.trainable if declared == "nothing" else row.trainable
        rows[op] = row = row._replace(parameter=verdict.parameter, trainable=trainable and verdict.parameter)
        if verdict.is_guess:
            guessed.append(row)
        if declared == "nothing" and row.trainable:
            undeclared.append(row)
    return rows, [
        *_guess("from their use, these variables are taken for state", (v for v in guessed if not v.parameter)),
        *_guess("from their use, these variables are taken for parameters", (v for v in guessed if v.parameter)),
        *_guess("the graph does not say what is trainable, and these are taken to be", undeclared),
    ]


def _described(program: Program, op: Op) -> VariableRow | None:
    if op.container is None and op.name in program.variables:
        return program.variables[op.name]
    if "declares" not in op.traits or not op.outputs:
        return None
    output = op.outputs[0]
    return VariableRow(op.name, info_of((output.contents and output.contents.element) or output), trainable=False)


def _bare_handles(ops: list[Op], declared: Mapping[Op, VariableRow], parameter: bool) -> dict[Op, VariableRow]:
    """Variables that come in as bare handles, as in a function's GraphDef. Only their reads describe them."""
    rows: dict[Op, VariableRow] = {}
    for op in ops:
        if op.type.startswith(_READS) and op.counted and op.sources and op.outputs:
            handle = variable_used_by(op)
            if handle.kind == "input" and handle not in declared and handle not in rows:
                held = handle.outputs[0].contents
                whole = op.outputs[0] if op.type == "ReadVariableOp" else None
                tensor = (held and held.element) or whole
                info = info_of(tensor) if tensor else TensorInfo("unknown", None)
                rows[handle] = VariableRow(handle.name, info, False, parameter)
    return rows


def _constant_row(op: Op) -> VariableRow:
    return VariableRow(op.name, info_of(op.outputs[0]), trainable=False)


def _frozen_weights(program: Program, ops: list[Op], integers: IntegerWeights) -> dict[Op, VariableRow]:
    """The stored constants that are real or quantised numbers. A vector of wide integers holds sizes or indices."""

    def is_weight(op: Op) -> bool:
        dtype = op.outputs[0].dtype
        if dtype not in dtypes.INTEGER:
            return dtype in dtypes.ARITHMETIC
        return (dtype in dtypes.NARROW or len(op.outputs[0].shape) > 1) and integers.held_in(op) > 0

    return {op: _constant_row(op) for op in ops if _is_stored(program, op) and is_weight(op)}


def _is_stored(program: Program, op: Op) -> bool:
    """Whether an op is a constant with every element written out, as freezing writes a variable. A scalar is not."""
    if not ("constant" in op.traits or op.name in program.captures) or not (op.counted and op.outputs):
        return False
    tensor = op.outputs[0]
    if not isinstance(tensor.size, int) or tensor.dims == ():
        return False
    if "constant" not in op.traits:
        return True
    proto = node_of(op).attr["value"].tensor
    listed = len(proto.float_val) + len(proto.double_val) + len(proto.half_val) + len(proto.int_val)
    return listed == tensor.size or (not listed and bool(proto.tensor_content))


def _constant_operands(program: Program, ops: list[Op]) -> list[VariableRow]:
    """The stored matrices that the data is multiplied with or looked up in, as they are or after some arithmetic."""
    shaped = (op for op in ops if op.outputs and not op.sources and isinstance(op.outputs[0].dims, tuple))
    matrices = {op for op in shaped if len(op.outputs[0].shape) > 1 and _is_stored(program, op)}
    matrices = {op for op in matrices if op.outputs[0].dtype in dtypes.ARITHMETIC | dtypes.NARROW}
    if not matrices:
        return []
    inputs = (op for op in ops if is_input(op) and op.name not in program.captures)
    fed = reached(inputs, readers_of(ops).__getitem__)
    uses = (op for op in fed if is_contraction(op) or op.type == "GatherV2")
    operands = reached((each for op in uses for each in producers(op) if each not in fed), producers)
    return [_constant_row(op) for op in ops if op in matrices and op in operands]


def _out_of_sight(program: Program, walked: Walked, variables: tuple[VariableRow, ...]) -> Iterator[Gap]:
    """A gap for each place that may hold weights which the graph does not show."""
    for row in variables:
        if row.parameter and row.size is None:
            cause = "the variable has no fixed shape, so its parameters are not counted"
            yield Gap(row.name, "Variable", cause, "Give the variable a fixed shape.", **_ONLY_PARAMS)
    has_weights = any(row.parameter for row in variables)
    for op in walked.ops:
        cost = op.rule.cost
        if (
            (cost.gap or op.type in _TABLE_READS)
            and op.row >= 0
            and (
                _reads_numbers_from_a_store(op)
                or (cost.hides_weights and not program.weights)
                or (cost.hides_macs and op in walked.missing and not has_weights)
            )
        ):
            yield Gap(op.name, op.type, _UNSEEN, _NO_BUDGET, **_ONLY_PARAMS)


def _reads_numbers_from_a_store(op: Op) -> bool:
    """Whether an op yields weights from a resource that is no variable. A vocabulary yields ids or text."""
    has_store = op.type in _TABLE_READS or (
        op.rule is NO_RULE and any(x.dtype == dtypes.RESOURCE and not x.contents for x in op.inputs)
    )
    return has_store and any(y.dtype in dtypes.ARITHMETIC or y.dtype in dtypes.NARROW for y in op.outputs)
