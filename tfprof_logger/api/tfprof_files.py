"""Profiles a graph together with the files that tfprof takes: an op log and the RunMetadata of some steps."""

import re
from collections.abc import Sequence
from typing import Any

from google.protobuf import text_format
from google.protobuf.message import DecodeError
from tensorboard.compat.proto import config_pb2

from tfprof_logger.errors import ProfileError, warn
from tfprof_logger.frontends.models import Invocation, Tags
from tfprof_logger.logdir.op_log import parsed_log, stacks_of
from tfprof_logger.rules.tensorflow.registry import RULES
from tfprof_logger.runs.step_stats import Run, run_of
from tfprof_logger.runs.timing import timings_of
from tfprof_logger.storage import files as storage
from tfprof_logger.storage.text import decoded
from tfprof_logger.tables.rows import GAP_TAG, TRAINABLE_TAG, Tables
from .analysis import analyse
from .option_checks import options_of
from .sources import read_model

_CONTRACTION = re.compile("MatMul|Conv[23]D|DepthwiseConv|Einsum")


def tables_with(
    graph: str, op_log: str | None, run_metas: Sequence[str], signature: str | None, tags: Tags = None, **settings: Any
) -> Tables:
    """Counts a graph with its log and runs. The first run decides what is counted, and the runs are steps 0, 1..."""
    runs = [_run(path) for path in run_metas]
    program = read_model(graph, tags).program(Invocation(signature))
    log = parsed_log(_read(op_log), op_log) if op_log else None
    if log:
        if program.graph.main.places.keys().isdisjoint(entry.name for entry in log.log_entries):
            raise ProfileError(f"{op_log} is the log of another graph: {graph} has none of its ops.")
        if stacks := stacks_of(log):
            program = program._replace(stack_of=lambda function, name: () if function else stacks.get(name, ()))
    tables = analyse(program, options_of(**settings), runs[0] if runs else None).tables
    later = [timing for step, run in enumerate(runs) if step for timing in timings_of(run, tables.ops, step=step)]
    tables = tables._replace(timings=(*tables.timings, *later), statistic="mean")
    return _with_log(tables, log) if log else tables


def _read(path: str) -> bytes:
    with storage.opened(path) as (stream, _):
        return stream.read()


def _run(path: str) -> Run:
    data, message = _read(path), config_pb2.RunMetadata()
    try:
        try:  # Text is tried first, because a short text can pass for binary.
            text_format.Parse(decoded(data), message, allow_unknown_field=True)
        except (text_format.ParseError, UnicodeDecodeError, RecursionError):
            message.ParseFromString(data)
    except (DecodeError, UnicodeDecodeError):
        raise ProfileError(f"{path} is not a RunMetadata, or it is cut short.") from None
    if (run := run_of(message)) is None:
        raise ProfileError(f"{path} holds no step stats.")
    return run


def _with_log(tables: Tables, log: Any) -> Tables:
    """Adds a log's tags, and its FLOPs for the ops that are gaps. Our other counts stay: TensorFlow's can be wrong."""
    tags = {entry.name: tuple(entry.types) for entry in log.log_entries if entry.types}
    logged = {e.name: e.float_ops for e in log.log_entries if e.float_ops > 0 and GAP_TAG not in e.types}
    containers = {op.parent for op in tables.ops}
    ops, filled, differing = list(tables.ops), set(), []
    for row, op in enumerate(ops):
        if op.name in logged and row not in containers:
            flops = logged[op.name] * op.runs
            if op.status == "gap":
                ops[row] = op._replace(
                    flops=flops, macs=flops // 2 * bool(_CONTRACTION.search(op.type)), status="counted"
                )
                filled.add(op.name)
            elif op.macs and flops != op.flops:
                differing.append(f"'{op.name}', with {flops:,} FLOPs where the graph's shapes give {op.flops:,}")
    if differing:
        message = (
            f"The log disagrees on {len(differing):,} op(s), such as {differing[0]}. The graph's figures are shown. "
            "If the log was written for another batch size, pass --batch or --run_meta_path."
        )
        warn(message)
    variables = tables.variables
    if trained := {name for name, types in tags.items() if TRAINABLE_TAG in types}:
        names = [ops[variable.op].name if variable.op >= 0 else variable.name for variable in variables]
        variables = tuple(
            variable._replace(trainable=name in trained, parameter=variable.parameter or name in trained)
            for variable, name in zip(variables, names, strict=True)
        )
    gaps = tuple(
        gap._replace(hides_macs=False, hides_flops=False) if gap.op in filled else gap
        for gap in tables.gaps
        if gap.op not in filled or (gap.hides_params and gap.type in RULES and RULES[gap.type].cost.hides_weights)
    )
    return tables._replace(ops=tuple(ops), variables=variables, gaps=gaps, tags=tags)
