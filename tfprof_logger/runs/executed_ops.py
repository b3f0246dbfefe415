"""Chooses what is counted when there is a run: what it fetched, and all else that it executed."""

import re
from collections import Counter

from tfprof_logger.frontends.tensorflow.functions import nodes_of
from tfprof_logger.frontends.tensorflow.graph import graph_of
from tfprof_logger.interpreter.linker import Linker
from tfprof_logger.interpreter.observation import foreign_run
from tfprof_logger.ir.caveats import Gap
from tfprof_logger.ir.graph import Block, Function, Op, Ref
from tfprof_logger.ir.program import Program
from tfprof_logger.ir.traits import CONTAINERS
from .observation import StepStatsObservation
from .step_stats import CONTAINER_TYPES, Run, kernel_type

_MADE_BY_RUNTIME = re.compile(r"^_|/_\d|^Func/|Optimizer|ConstantFolding|_0$")


def check_boundary(run: Run, main: Function) -> None:
    """Refuses a run that feeds or fetches an op which the graph lacks."""
    for name, _ in [*run.feeds, *run.fetches]:
        if name not in main.places:
            raise foreign_run(f"it feeds or fetches '{name}', which is not in this one")


def link_run(linker: Linker, program: Program, run: Run) -> list[Ref]:
    """Links what was fetched and what else ran. Ops that were fused or folded are their ancestors."""
    outputs = [linker.require(f"{name}:{slot}") for name, slot in run.fetches]
    top_level, functions = linker.main.places, graph_of(program).library.protos.values()
    containers = (
        {name for name in top_level if not CONTAINERS.isdisjoint(linker.rule(name).traits)} if functions else set()
    )
    whole = any(kernel_type(r) in CONTAINER_TYPES for name in containers for r in run.records.get(name, ()))
    # The ops and arguments of a call that was not inlined ran under bare names, like top-level ones.
    bare = {item.name for f in functions for item in (*f.node_def, *f.signature.input_arg)} if whole else set()
    ran = [name for name in run.records if name in top_level]
    others = [name for name in run.records if name not in top_level]
    lowered = {outer for name in others for outer in _scopes(name) if outer in containers} if containers else set()
    strangers = [name for name in others if not _MADE_BY_RUNTIME.search(name)]
    if not containers and len(strangers) > len(ran):
        raise foreign_run(f"it ran '{strangers[0]}', which is not in this one")
    linker.require_ops(name for name in [*reversed(ran), *sorted(lowered)] if name not in bare)
    explained, linked = Counter[str](), 0
    for name in sorted(bare.intersection(ran), key=lambda name: (name not in containers, name)):
        explained.update(op.run_name for op in linker.ops[linked:] if op.container and not op.is_glue)
        linked = len(linker.ops)
        if sum(kernel_type(record) != "_Arg" for record in run.records[name]) > explained[name]:
            linker.require("^" + name)
    if not any(map(linker.is_linked, top_level)):
        raise foreign_run("none of the ops that it ran are in this one")
    return outputs


def hidden_by_xla(linker: Linker, program: Program, run: Run) -> list[Gap]:
    """A gap for each head that may have run unseen. Step stats do not name the ops in a compiled cluster."""
    clusters = [name for name in run.records if name.startswith("cluster_") and name not in linker.main.places]
    unseen = [name for name in program.graph.every_head() if not linker.is_linked(name)] if clusters else []
    cause = "XLA compiled a part of the run, so its step stats do not show whether this op ran"
    return [
        Gap(name, op_type, cause, "Pass outputs= with all that the session ran.", hides_macs=True)
        for name in unseen
        if (op_type := linker.main.types[linker.main.places[name]]) == "NoOp"
        or "writes_state" in linker.rule(name).traits
    ]


def pruned(top: Block, outputs: list[Ref], observation: StepStatsObservation) -> list[Op]:
    """Top-level ops that did not run, and whose results nothing read. Only a control dependency linked them.

    `minimize` holds on to the gradient of the model's input in this way. A fused or folded op has a reader.
    """
    plain = [op for op in observation.ops if op.region is top and op.kind == "op" and not op.container]
    others = set(observation.ops).difference(plain)
    read = {source for op in others if op.counted for source, _ in op.sources} | {op for op, _ in outputs}
    found = []
    for op in reversed(plain):
        if op.counted and op.sources:
            if op in read or observation.worked(op) or _has_effect(op):
                read.update([source for source, _ in op.sources])
            else:
                found.append(op)
    return found


def _has_effect(op: Op) -> bool:
    """Whether the optimiser must keep an op. If such an op has no record, it ran in a cluster that XLA compiled."""
    definition = nodes_of(op).library.definition(op.type)
    return not (definition and definition.outputs) or "writes_state" in op.traits


def _scopes(name: str) -> list[str]:
    return [name[:at] for at, character in enumerate(name) if character == "/"]
