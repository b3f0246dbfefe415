"""The analysis from end to end: a program, options and perhaps a run in, tables out."""

from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

from tfprof_logger.gc_pause import collector_paused
from tfprof_logger.interpreter.gap_wording import explain_choice, explain_gaps, refuse_contradictions
from tfprof_logger.interpreter.input_binding import Inputs
from tfprof_logger.interpreter.linker import Linker
from tfprof_logger.interpreter.repeated_walks import walk_until_settled
from tfprof_logger.interpreter.roots import link_roots, link_the_rest
from tfprof_logger.interpreter.schedule import release, schedule
from tfprof_logger.interpreter.tabulation import LoggedOp, OpTable, logged_ops
from tfprof_logger.ir.caveats import Assumption
from tfprof_logger.ir.graph import Cost
from tfprof_logger.ir.options import Options
from tfprof_logger.ir.program import Program, Walked
from tfprof_logger.ir.tensors import info_of
from tfprof_logger.runs.executed_ops import check_boundary, hidden_by_xla, link_run, pruned
from tfprof_logger.runs.observation import StepStatsObservation
from tfprof_logger.runs.step_stats import Run
from tfprof_logger.runs.timing import KeptRows, timings_of
from tfprof_logger.tables.rows import Tables
from tfprof_logger.tables.source_lines import with_source_text
from .reuse import remembered
from .user_formulas import registered_costs


class Analysis(NamedTuple):
    """The tables, and what follows from them alone and so is reused with them."""

    tables: Tables
    logged: dict[str, LoggedOp]  # Empty unless it was made `for_log`.
    kernel_rows: KeptRows
    files: dict[str, bytes]


@collector_paused()
def analyse(
    program: Program, options: Options, run: Run | None = None, for_log: bool = False, timed: bool = True
) -> Analysis:
    """Counts a program. With `for_log`, the top-level ops outside the totals are evaluated too."""
    costs, observation = registered_costs(), StepStatsObservation(run) if run else None
    compute = partial(_analysed, program, options, costs, observation, for_log)
    # A user's formula may give another answer each time.
    analysis = compute() if costs else remembered(program, options, observation, for_log, compute)
    if run is None or not timed:
        return analysis
    timings = timings_of(run, analysis.tables.ops, kept=analysis.kernel_rows)
    return analysis._replace(tables=analysis.tables._replace(timings=timings))


def _analysed(
    program: Program,
    options: Options,
    costs: Mapping[str, Cost],
    observation: StepStatsObservation | None,
    for_log: bool,
) -> Analysis:
    run = observation.run if observation else None
    linker = Linker(program.graph.main, observation.kernels_named if observation else None)
    if run:
        check_boundary(run, linker.main)
    inputs, chosen, hidden = Inputs(linker, program, options, run.feeds if run else {}), list[Assumption](), []
    if run and options.outputs is None:
        outputs = link_run(linker, program, run)
        hidden = hidden_by_xla(linker, program, run)
    else:
        outputs, chosen = link_roots(linker, program, options.outputs)
    if for_log:
        link_the_rest(linker, costs)
    top, ops = schedule(linker.in_written_order())
    del linker
    if observation:
        observation.ops = ops
        for op in pruned(top, outputs, observation) if options.outputs is None else ():
            op.counted = False

    tally = walk_until_settled(program, top, ops, inputs, observation, costs)
    tally.mark(program.graph.hidden_work(ops, tally.missing(), costs))
    missing = tally.missing()
    if options.shapes or options.values or options.batch is not None:
        refuse_contradictions(missing, top, inputs)
    if observation:
        observation.check_products(op for op, count in tally.counts.items() if count.macs and op.region is top)

    table = OpTable(ops, tally, program.stack_of)
    walked = Walked(ops, {op for op, _ in outputs}, missing, table.phase_of, is_part=options.outputs is not None)
    review = program.graph.review(program, walked, explain_gaps(ops, missing, inputs, program.graph))
    choices = [explain_choice(*item) for item in tally.choices.items()]
    tables = Tables(
        program.name,
        program.signature,
        {name: info_of(tensor) for name, tensor in inputs.tensors.items()},
        table.edges(outputs),
        table.rows,
        review.variables,
        with_source_text(table.stacks, may_open=program.live is not None),
        (*review.gaps, *hidden),
        (*chosen, *inputs.assumptions, *choices, *review.assumptions),
        dict(program.layer_types),
    )
    logged = logged_ops(tally, run.records if run else None) if for_log else {}
    release(ops)
    return Analysis(tables, logged, {}, {})
