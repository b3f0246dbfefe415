"""Profiles written out by hand, whose figures can be added up on paper."""

import tfprof_logger as tl
from tfprof_logger.ir.caveats import Gap
from tfprof_logger.ir.program import VariableRow
from tfprof_logger.ir.tensors import TensorInfo
from tfprof_logger.rules.catalogue import traits_of
from tfprof_logger.tables.rows import OpRow, Tables
from tfprof_logger.tables.saved_profile import with_bytes_of_first_runs


def floats(*shape):
    return TensorInfo("float32", shape)


def op(name, kind="Relu", flops=0, inputs=(), shape=(1, 4), **fields):
    macs = flops // 2 if kind == "MatMul" else 0
    row = OpRow(name, kind, flops, macs, 1, "counted", (), (floats(*shape),), -1, name, name, -1, traits_of(kind))
    return row._replace(inputs=tuple((source, 0) for source in inputs), **fields)


def made(ops, **fields):
    outputs = ((len(ops) - 1, 0),) if ops else ()
    tables = Tables("made", None, {"x": floats(1, 4)}, outputs, with_bytes_of_first_runs(ops), (), (), (), (), {})
    return tl.Profile(tables._replace(**fields))


def chain(*steps, gap=None, **fields):
    """Each step is a name, a type and FLOPs, and then perhaps the name and size of a weight that it uses."""
    ops, variables, last = [op("x", "Placeholder")], [], 0
    for name, kind, flops, *weight in steps:
        if weight:
            variables.append(VariableRow(weight[0], floats(weight[1]), True, op=len(ops)))
            ops.append(op(weight[0], "VariableV2", shape=weight[1:]))
        inputs = [last, len(ops) - 1] if weight else [last]
        ops.append(op(name, kind, flops, inputs, status="gap" if name == gap else "counted"))
        last = len(ops) - 1
    gaps = (Gap(gap, "Custom", "it has no rule", "Register one.", True),) if gap else ()
    return made(ops, variables=tuple(variables), gaps=gaps, **fields)


def two_blocks(**fields):
    """1,111 FLOPs and 60 parameters."""
    return chain(
        ("encoder/first/MatMul", "MatMul", 100, "encoder/first/w", 10),
        ("encoder/first/Relu", "Relu", 1),
        ("encoder/second/MatMul", "MatMul", 1000, "encoder/second/w", 20),
        ("head/MatMul", "MatMul", 10, "head/w", 30),
        **fields,
    )


def column(view, key="name"):
    return [row[key] for row in view]
