"""Chooses what is counted: the given outputs, what a run executed, or the graph's heads."""

from __future__ import annotations

import re
from collections import Counter

from tfprof_logger.errors import ProfileError, listing
from tfprof_logger.frontends.tensorflow.heads import EVERY_HEAD, every_head, heads_to_count
from tfprof_logger.ir.caveats import Assumption, Gap
from tfprof_logger.ir.options import Options
from tfprof_logger.ir.program import Program, split_tensor_name
from tfprof_logger.runs.observation import Observation
from tfprof_logger.runs.step_stats import Run, kernel_type
from tfprof_logger.tables.phases import DECLARATIONS, WRITES
from .linker import Linker
from .nodes import CONTAINERS, KINDS, Block, Node, Ref

_MADE_BY_RUNTIME = re.compile(r"^_|/_\d|^Func/|Optimizer|ConstantFolding|_0$")


def link_roots(linker: Linker, program: Program, options: Options) -> tuple[list[Ref], list[Assumption]]:
    """Links all that is counted. Returns the outputs, and what was assumed in choosing them."""
    if options.outputs is not None:
        return [ref for name in options.outputs for ref in _named_output(linker, program, name)], []
    if options.run:
        return _link_run(linker, program, options.run), []
    if program.outputs is not None:
        return [linker.require(tensor) for tensor in program.outputs.values()], []
    heads, assumption = heads_to_count(program.graph, linker.library)
    outputs = [ref for name in heads for ref in linker.require_whole(name)]
    if assumption is None:
        return outputs, []
    # A weight that only another head uses is still the model's.
    linker.require_ops(name for name in linker.top_level if linker.op_type(name) in DECLARATIONS)
    return outputs, [assumption]


def _named_output(linker: Linker, program: Program, name: str) -> list[Ref]:
    if name == EVERY_HEAD:
        names = program.outputs or every_head(program.graph)
        return [ref for each in names if each != name for ref in _named_output(linker, program, each)]
    tensor = (program.outputs or {}).get(name, name)
    if split_tensor_name(tensor.removeprefix("^"))[0] not in linker.top_level:
        known = [key for key in program.outputs or every_head(program.graph) if not key.startswith("^")]
        raise ProfileError(
            f"The model has no output or op named '{name}'. Its outputs are: {listing(known)}. "
            "To add up some of its layers, use a selector (--css)."
        )
    return linker.require_whole(tensor) if tensor in linker.top_level else [linker.require(tensor)]


def foreign_run(evidence: str) -> ProfileError:
    return ProfileError(f"run_meta comes from another graph: {evidence}. Pass the graph that the session ran.")


def link_feeds(linker: Linker, run: Run) -> dict[Ref, tuple[int, ...] | None]:
    for name, _ in [*run.feeds, *run.fetches]:
        if name not in linker.top_level:
            raise foreign_run(f"it feeds or fetches '{name}', which is not in this one")
    return {linker.feed(name, slot): shape for (name, slot), shape in run.feeds.items()}


def _link_run(linker: Linker, program: Program, run: Run) -> list[Ref]:
    """Links what was fetched and what else ran. Ops that were fused or folded are their ancestors."""
    outputs = [linker.require(f"{name}:{slot}") for name, slot in run.fetches]
    top_level, functions = linker.top_level, program.graph.library.function
    containers = {name for name in top_level if KINDS.get(linker.op_type(name)) in CONTAINERS} if functions else set()
    whole = any(KINDS.get(kernel_type(r)) in CONTAINERS for name in containers for r in run.records.get(name, ()))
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
        explained.update(node.run_name for node in linker.nodes[linked:] if node.container and node.proto is not None)
        linked = len(linker.nodes)
        if sum(kernel_type(record) != "_Arg" for record in run.records[name]) > explained[name]:
            linker.require("^" + name)
    if not linker.linked_top_level:
        raise foreign_run("none of the ops that it ran are in this one")
    return outputs


def hidden_by_xla(linker: Linker, program: Program, run: Run) -> list[Gap]:
    """Step stats name a session's fetches, but not an op that it ran for its effect inside a compiled cluster."""
    clusters = [name for name in run.records if name.startswith("cluster_") and name not in linker.top_level]
    unseen = [name for name in every_head(program.graph) if name not in linker.linked_top_level] if clusters else []
    cause = "XLA compiled a part of the run, so its step stats do not show whether this op ran"
    return [
        Gap(name, op_type, cause, "Pass outputs= with all that the session ran.", hides_macs=True)
        for name in unseen
        if (op_type := linker.op_type(name)) == "NoOp" or WRITES.match(op_type)
    ]


def pruned(top: Block, outputs: list[Ref], observation: Observation) -> list[Node]:
    """Top-level ops that did not run, and whose results nothing read. Only a control dependency linked them.

    `minimize` holds on to the gradient of the model's input in this way. A fused or folded op has a reader.
    """
    plain = [node for node in observation.nodes if node.region is top and node.kind == "op" and not node.container]
    others = set(observation.nodes).difference(plain)
    read = {source for node in others if node.counted for source, _ in node.sources} | {node for node, _ in outputs}
    found = []
    for node in reversed(plain):
        if node.counted and node.sources:
            if node in read or observation.worked(node) or _has_effect(node):
                read.update([source for source, _ in node.sources])
            else:
                found.append(node)
    return found


def _has_effect(node: Node) -> bool:
    """The optimiser prunes no such op. If one has no record, it ran inside a cluster that XLA compiled."""
    return not (node.definition and node.definition.outputs) or WRITES.match(node.type) is not None


def _scopes(name: str) -> list[str]:
    return [name[:at] for at, character in enumerate(name) if character == "/"]
