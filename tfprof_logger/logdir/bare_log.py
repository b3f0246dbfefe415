"""Makes what profile it can from a `tfprof_log` with nothing beside it, as TensorFlow's logger leaves one."""

import re

from tensorboard.compat.proto.tfprof_log_pb2 import OpLogProto

from tfprof_logger.ir.caveats import Gap
from tfprof_logger.ir.program import Stack, VariableRow
from tfprof_logger.ir.tensors import TensorInfo
from tfprof_logger.tables.phases import gradient_origins
from tfprof_logger.tables.rows import COUNTED_TAG, GAP_TAG, TRAINABLE_TAG, OpRow, Tables
from .op_log import stacks_of

_UNKNOWN = TensorInfo("unknown", None)
# Matched with the name of the op's Python wrapper in its stack, or failing that with the op's own.
_PRODUCT = re.compile(
    r"(batch_?)?mat_?mul(_?v\d)?(_\d+)?|conv[123]d(_\d+)?|depthwise(_?conv2d_?native)?(_\d+)?|bias_?add", re.I
)
_MAY_NOT_RUN = re.compile(r"(^|/)(Initializer|cond|case|switch_case)(_\d+)?(/|$)")
_SETS_UP = ("_init_from_args", "cond", "case")  # TensorFlow's functions that build an initialiser or a branch.
_REMEDY = "Write the log with tfprof_logger.write_op_log, which keeps the whole profile beside it."


def _surely_runs(name: str, stack: Stack) -> bool:
    """Whether an op in TensorFlow's own log is a product of the model's, with a figure that is not too high.

    That log also lists initialisers and both sides of a branch, and overstates the gradients of some convolutions.
    """
    inner = [frame.function for frame in stack if "tensorflow" in frame.file]
    wrappers = [frame.function for frame in stack if re.search(r"\bgen_\w+\.py$", frame.file)]
    is_product = _PRODUCT.fullmatch(wrappers[-1] if wrappers else name.rpartition("/")[2])
    return bool(is_product) and not _MAY_NOT_RUN.search(name) and set(inner).isdisjoint(_SETS_UP)


def log_tables(log: OpLogProto, name: str) -> Tables:
    """The names, FLOPs and stacks in a log, as tables. Without its graph it has no types, shapes or MACs."""
    entries = [entry for entry in log.log_entries if COUNTED_TAG in entry.types]
    cause = "a log alone holds no op types or shapes, and lists an op in a loop for one trip"
    by_name, doubtful = stacks_of(log), set[str]()
    if not entries:
        entries = log.log_entries
        costing = [entry.name for entry in entries if entry.float_ops > 0]
        origins = gradient_origins(costing)
        step = {*origins.values(), *(costing[at] for at in origins)}  # Other heads have no gradients.
        step |= {name.rpartition("/")[0] for name in origins.values()}
        doubtful = {n for n in costing if (origins and n not in step) or not _surely_runs(n, by_name.get(n, ()))}
        cause = "TensorFlow's logger records no op types or shapes, and leaves out the ops that it cannot count"
        if doubtful:
            rest = sum(entry.float_ops for entry in entries if entry.name in doubtful)
            cause += f"; only its products and biases are added up, as its other {rest:,} FLOPs may never run in a step"
    stacks = {id(stack): stack for stack in by_name.values()}
    numbers = {key: number for number, key in enumerate(stacks)}
    ops, variables = [], []
    for row, entry in enumerate(entries):
        flops = 0 if entry.name in doubtful else max(entry.float_ops, 0)
        stack = numbers.get(id(by_name.get(entry.name)), -1)
        op = OpRow(entry.name, "", flops, 0, 1, "counted", (), (), -1, entry.name, entry.name, stack)
        ops.append(op._replace(status="gap") if GAP_TAG in entry.types or entry.name in doubtful else op)
        if TRAINABLE_TAG in entry.types:
            variables.append(VariableRow(entry.name, _UNKNOWN, True, op=row))
    gap = Gap(name, "OpLogProto", cause, _REMEDY, hides_macs=True)
    # One unsized variable at least, so that the parameters read as unknown and not as none.
    variables = variables or [VariableRow(name, _UNKNOWN, False)]
    return Tables(name, None, {}, (), tuple(ops), tuple(variables), tuple(stacks.values()), (gap,), (), {})
