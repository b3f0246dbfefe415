"""`write_op_log` and `merge_default_with_oplog`, with the arguments of TensorFlow's."""

import os
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from tfprof_logger.digests import digest
from tfprof_logger.errors import ProfileError, warn
from tfprof_logger.frontends.models import Invocation, Tags
from tfprof_logger.frontends.tensorflow.bridge import tensorflow
from tfprof_logger.frontends.tensorflow.bridge.registry import op_log_class
from tfprof_logger.frontends.tensorflow.graph import graph_of
from tfprof_logger.gc_pause import collector_paused
from tfprof_logger.interpreter.tabulation import LoggedOp
from tfprof_logger.ir.caveats import Gap
from tfprof_logger.ir.program import Program
from tfprof_logger.logdir.directory import LogFiles, write_log_directory
from tfprof_logger.logdir.events import step_stats_of_run, step_stats_of_timings
from tfprof_logger.logdir.graph_file import graph_of_program, graph_of_tables, outline_of
from tfprof_logger.logdir.names import GRAPH
from tfprof_logger.logdir.op_log import LogEntry, entries_of_tables, op_log_bytes, tags_of
from tfprof_logger.logdir.xspace import xspace
from tfprof_logger.runs.step_stats import run_of
from tfprof_logger.storage.folders import log_folder
from tfprof_logger.storage.paths import LOG, SAVED_MODEL_FILES
from tfprof_logger.tables.rows import Tables
from tfprof_logger.tables.saved_profile import to_bytes
from tfprof_logger.tables.source_lines import last_part, without_source
from tfprof_logger.tables.timings import chosen_timings
from .analysis import Analysis, analyse
from .option_checks import check_keywords, options_of, whole_number
from .profiles import Profile, profile
from .sources import SavedCounts, model_of

_GAPS_NAMED = 3
_NOT_EVALUATED = LoggedOp()


class _Logged(NamedTuple):
    log: bytes
    tables: Tables
    kept: dict[str, bytes]  # What is reused for as long as the analysis is.
    program: Program | None = None  # None where a Profile was given.


def write_op_log(
    graph: Any,
    log_dir: str | os.PathLike[str],
    op_log: Any = None,
    run_meta: Any = None,
    add_trace: bool = True,
    *,
    step: Any = None,
    log_only: bool = False,
    **options: Any,
) -> Profile:
    """Writes `log_dir/tfprof_log`, an OpLogProto with each op's FLOPs, tags and stack, and TensorBoard's files.

    Args:
        graph: Anything that `profile` takes, a `Profile`, or None for the default graph.
        log_dir: A folder, created if need be. A URL such as `gs://...` goes through `tf.io.gfile`.
        op_log: An OpLogProto to merge in. Its values win, and it is not changed.
        run_meta: The RunMetadata of a traced `Session.run`, which gives the shapes and what ran.
        add_trace: Whether to add the Python stacks that tfprof's code view needs.
        step: Keep this profile beside those of other steps. An integer, tensor or variable.
            `tfprof_log` is always that of the last call.
        log_only: Write `tfprof_log` and nothing else.
        options: The keywords of `profile`, and `inputs`, a list of example inputs.

    Returns:
        The profile that was logged.
    """
    if not isinstance(log_dir, (str, os.PathLike)):
        raise ProfileError(f"log_dir must be a path, not {type(log_dir).__name__}. The graph or model comes first.")
    path = os.path.expanduser(log_dir)
    folder = log_folder(path, lambda: tensorflow(f"Writing to {path}"))
    if step is not None and log_only:
        raise ProfileError("log_only=True writes one file, so it cannot keep steps. Leave out one of the two.")
    number = None if step is None else whole_number("step", step.numpy() if hasattr(step, "numpy") else step, least=0)
    if isinstance(graph, (str, os.PathLike)) and not log_only and _is_written_in(os.path.expanduser(graph), path):
        raise ProfileError(f"Logging to {path} would overwrite {graph}, which is the input. Name another folder.")
    with collector_paused():
        logged = _logged(graph, op_log, run_meta, add_trace, True, **options)
        if log_only:
            folder.write(LOG, logged.log)
        else:
            write_log_directory(folder, _contents(logged, run_meta, number), number)
    _warn_of(logged.tables.gaps)
    return Profile(logged.tables)


def merge_default_with_oplog(
    graph: Any,
    op_log: Any = None,
    run_meta: Any = None,
    add_trace: bool = True,
    add_trainable_var: bool = True,
    **options: Any,
) -> Any:
    """Returns the OpLogProto that `write_op_log` would write, as TensorFlow's own class."""
    tensorflow("merge_default_with_oplog")
    with collector_paused():
        logged = _logged(graph, op_log, run_meta, add_trace, add_trainable_var, **options)
    _warn_of(logged.tables.gaps)
    return op_log_class().FromString(logged.log)


def _is_written_in(source: str, log_dir: str) -> bool:
    """Whether a path is the log in a folder, or that log's graph."""
    is_log = os.path.isfile(os.path.join(source, LOG)) and not any(
        os.path.exists(os.path.join(source, name)) for name in SAVED_MODEL_FILES
    )
    folder, name = os.path.split(os.path.realpath(os.path.join(source, LOG) if is_log else source))
    return name in (LOG, GRAPH) and folder == os.path.realpath(log_dir)


def _logged(
    graph: Any,
    op_log: Any,
    run_meta: Any,
    add_trace: bool,
    tag_variables: bool,
    *,
    inputs: Sequence[Any] = (),
    signature: str | None = None,
    training: bool = False,
    tags: Tags = None,
    **settings: Any,
) -> _Logged:
    if op_log is not None and not hasattr(op_log, "log_entries"):
        meant = "run_meta=" if hasattr(op_log, "step_stats") else "inputs=[...]"
        raise ProfileError(f"op_log must be an OpLogProto, not {type(op_log).__name__}. Did you mean {meant}?")
    check_keywords("The logger", settings, profile, "inputs")
    run = run_of(run_meta)
    options = options_of(**settings, has_run=bool(run))
    model, examples = model_of(graph, tags), inputs if isinstance(inputs, (list, tuple)) else [inputs]
    invocation = Invocation(signature, examples, training, options, stacks=add_trace)
    if isinstance(model, SavedCounts):
        tables = model.tables_for(invocation) if add_trace else without_source(model.tables_for(invocation))
        return _Logged(op_log_bytes(entries_of_tables(tables, tag_variables), op_log), _tagged(tables, op_log), {})
    program = model.program(invocation)
    # tfprof prefers a log's numbers to run-time shapes, so a guessed batch would hide the real one.
    is_graph = program.live is not None and not model.is_traced
    program = program._replace(assumes_batch=not is_graph, stack_of=program.stack_of if add_trace else None)
    analysis = analyse(program, options, run, for_log=True)
    kept = analysis.files if op_log is None else {}
    if (key := "log" if tag_variables else "untagged log") not in kept:
        kept[key] = op_log_bytes(_entries(program, analysis, tag_variables), op_log)
    tables = analysis.tables if add_trace else analysis.tables._replace(name=last_part(analysis.tables.name))
    return _Logged(kept[key], _tagged(tables, op_log), kept, program)


def _tagged(tables: Tables, op_log: Any) -> Tables:
    if op_log is None:
        return tables
    given = {entry.name: tuple(entry.types) for entry in op_log.log_entries if entry.types}
    return tables._replace(tags={**tables.tags, **given})


def _contents(logged: _Logged, run_meta: Any, step: int | None) -> LogFiles:
    log, tables, kept, program = logged
    if "graph" not in kept:
        kept["graph"] = graph_of_program(program) if program else graph_of_tables(tables)
    graph = kept["graph"]
    timings = chosen_timings(tables)
    # A SavedModel's top level is one call, beside savers and functions that its signature does not use.
    is_one_call = program and program.signature and graph_of(program).proto.library.function and not timings
    step_stats = None
    if timings:
        step_stats = step_stats_of_run(run_meta) if program else step_stats_of_timings(tables, timings)
    return LogFiles(
        log,
        to_bytes(tables),
        graph,
        graph_of_tables(tables) if is_one_call else graph,
        digest(graph) if program and program.outputs is None else outline_of(tables, with_inputs=step is None),
        step_stats,
        xspace(tables, timings, step or 0) if timings else None,
    )


def _entries(program: Program, analysis: Analysis, tag_variables: bool) -> Iterator[LogEntry]:
    trainable = {name for name, variable in program.variables.items() if variable.trainable and tag_variables}
    logged, stack_of = analysis.logged.get, program.stack_of
    for name in program.graph.main.names:
        flops, counted, incomplete = logged(name, _NOT_EVALUATED)
        yield name, flops, tags_of(name in trainable, counted, incomplete), stack_of("", name) if stack_of else ()


def _warn_of(gaps: Sequence[Gap]) -> None:
    if gaps:
        names = ", ".join(f"'{gap.op}'" for gap in gaps[:_GAPS_NAMED]) + (", ..." if len(gaps) > _GAPS_NAMED else "")
        reasons = list(dict.fromkeys(f"Cause: {gap.cause}. {gap.remedy}" for gap in gaps))[:_GAPS_NAMED]
        figure = "FLOPs" if any(gap.hides_flops for gap in gaps) else "parameters"
        message = f"The log's {figure} are a lower bound: {len(gaps)} op(s) could not be counted ({names})."
        warn("\n  ".join([message, *reasons]))
