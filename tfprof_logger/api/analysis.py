"""The analysis from end to end: a program and options in, tables out."""

from __future__ import annotations

from functools import partial
from typing import Any, NamedTuple

from tfprof_logger.errors import ProfileError, listing
from tfprof_logger.frontends.tensorflow.checks.cut_files import signs_of_a_cut
from tfprof_logger.frontends.tensorflow.checks.pipelines import mapped_work
from tfprof_logger.frontends.tensorflow.checks.position_tables import past_position_tables
from tfprof_logger.frontends.tensorflow.weights.parameters import weights_of
from tfprof_logger.gc_pause import collector_paused
from tfprof_logger.interpreter.evaluation import Extensions
from tfprof_logger.interpreter.gap_wording import explain_choice, explain_gaps
from tfprof_logger.interpreter.input_binding import Inputs
from tfprof_logger.interpreter.linker import Linker
from tfprof_logger.interpreter.nodes import KINDS, Block, Node, release
from tfprof_logger.interpreter.repeated_walks import walk_until_settled
from tfprof_logger.interpreter.roots import foreign_run, hidden_by_xla, link_roots, pruned
from tfprof_logger.interpreter.schedule import schedule
from tfprof_logger.interpreter.tabulation import OpTable, info_of
from tfprof_logger.interpreter.tally import Tally
from tfprof_logger.ir.dimensions import Origin
from tfprof_logger.ir.options import Options
from tfprof_logger.ir.program import Program
from tfprof_logger.ir.tensors import Mismatch, product
from tfprof_logger.rules.tensorflow import FREE_TYPES
from tfprof_logger.runs.observation import Observation
from tfprof_logger.runs.step_stats import Run, kernel_type
from tfprof_logger.runs.timing import timings_of
from tfprof_logger.tables.rows import Tables
from tfprof_logger.tables.source_text import with_source_text
from .reuse import Reads, remembered

# A top-level op as tfprof must see it: the FLOPs of one run, whether it is in the totals, and whether it has a gap.
LoggedOp = tuple[int, bool, bool]


class Analysis(NamedTuple):
    tables: Tables
    logged: dict[str, LoggedOp]
    kept: dict[object, Any]  # For what follows from this analysis alone, and so may be reused with it.


@collector_paused()
def analyse(
    program: Program, options: Options, extensions: Extensions, for_log: bool = False, timed: bool = True
) -> Analysis:
    """With `for_log`, top-level ops outside the totals are evaluated too, if they may cost anything."""
    compute = partial(_analysed, program, options, extensions, for_log)
    # A user's formula may give another answer each time.
    analysis = compute(Reads(set(), set())) if extensions.costs else remembered(program, options, for_log, compute)
    if options.run is None or not timed:
        return analysis
    timings = timings_of(options.run, analysis.tables.ops, kept=analysis.kept)
    return analysis._replace(tables=analysis.tables._replace(timings=timings))


def _analysed(program: Program, options: Options, extensions: Extensions, for_log: bool, reads: Reads) -> Analysis:
    def noting(function: str, node: Any, shapes: Any = program.recorded_shapes) -> Any:
        reads.shapes.add((function, node.name))
        return shapes(function, node)

    program = program._replace(recorded_shapes=noting)
    observation = Observation(options.run, reads.kernels) if options.run else None
    linker = Linker(program, observation.kernels_named if observation else None)
    inputs = Inputs(linker, program, options)
    outputs, chosen = link_roots(linker, program, options)
    hidden = hidden_by_xla(linker, program, options.run) if options.run and options.outputs is None else []
    if for_log:
        linker.counting = False
        for name in [name for name in linker.top_level if name not in linker.linked_top_level]:
            if (op_type := linker.op_type(name)) not in FREE_TYPES or op_type in KINDS or op_type in extensions.costs:
                linker.require_whole(name)
    top, nodes = schedule(linker.nodes)
    if observation:
        observation.nodes = nodes
        for node in pruned(top, outputs, observation) if options.outputs is None else ():
            node.counted = False
    try:
        tally = walk_until_settled(program, top, nodes, inputs, observation, extensions)
    except Mismatch as error:
        raise ProfileError(f"The model's inputs cannot be used: {error}.") from None
    except RecursionError:
        raise ProfileError("The graph's loops and branches are nested too deeply to count.") from None
    tally.mark(mapped_work(nodes, linker.library, extensions.costs) | past_position_tables(nodes, tally.missing()))
    _refuse_contradictions(tally, top, options, inputs)
    if observation:
        for node, count in tally.counts.items():
            if count.macs and node.region is top and node.container is None:
                _check_against_run(node, observation)

    ops = OpTable(nodes, tally, program.stack_of)
    found = weights_of(program, nodes, outputs, ops, explain_gaps(nodes, tally.missing(), inputs))
    choices = [explain_choice(*item) for item in tally.choices.items()]
    cut_gaps, cut_assumptions = signs_of_a_cut(program, nodes) if options.outputs is None else ([], [])
    tables = Tables(
        program.name,
        program.signature,
        {name: info_of(tensor) for name, tensor in inputs.facts.items()},
        ops.edges(outputs),
        ops.rows,
        found.variables,
        with_source_text(ops.stacks, may_open=program.live is not None),
        (*cut_gaps, *found.gaps, *hidden),
        (*chosen, *inputs.assumptions, *choices, *found.assumptions, *cut_assumptions),
        dict(program.layer_types),
    )
    logged = _logged(tally, options.run) if for_log else {}
    release(nodes)
    return Analysis(tables, logged, {})


def _refuse_contradictions(tally: Tally, top: Block, options: Options, inputs: Inputs) -> None:
    if options.shapes or options.values or options.batch is not None:
        for node, (origin, reason, _, remedy) in tally.missing().items():
            if origin == Origin("invalid", node.name) and node.region is top:
                message = f"The given shapes do not fit the model: at '{node.name}' ({node.type}), {reason}."
                guessed = [each.name for each in inputs.assumptions if each.kind == "batch" and each.name]
                if remedy:
                    message += f" {remedy}"
                elif guessed:
                    message += f" The first dimension of {listing(guessed)} was taken as 1: pass batch=N (--batch N)."
                raise ProfileError(message)


def _check_against_run(node: Node, observation: Observation) -> None:
    """Another graph may have the same names. A product's size survives every rewrite of the runtime's."""
    records, ran = observation.run.records.get(node.name, ()), observation.shapes(node).get(0)
    if ran and len(records) == 1 and node.type in kernel_type(records[0]):
        ours = node.outputs[0].shape
        if isinstance(node.outputs[0].size, int) and product(ran) != node.outputs[0].size:
            raise foreign_run(f"'{node.name}' yielded {list(ran)}, but here it yields {list(ours)}")


def _logged(tally: Tally, run: Run | None) -> dict[str, LoggedOp]:
    """A call, loop or branch is logged with its body's total, and an op that repeats with one execution's."""
    inside: dict[Node, tuple[int, bool]] = {}
    for node, count in tally.counts.items():
        if (outer := node.container) and (count.flops or count.missing):
            while outer.container:
                outer = outer.container
            if node.counted == outer.counted:
                flops, incomplete = inside.get(outer, (0, False))
                inside[outer] = flops + count.flops, incomplete or bool(count.missing)
    logged = {}
    for node, (runs, own, _, _, missing, _) in tally.counts.items():
        if node.container is None and node.proto is not None:
            flops, incomplete = inside.get(node, (own, False))
            if flops and (repeats := len(run.records.get(node.name, ())) if run and node.counted else runs) > 1:
                flops = (flops + repeats // 2) // repeats
            logged[node.name] = flops, node.counted, incomplete or missing is not None
    return logged
