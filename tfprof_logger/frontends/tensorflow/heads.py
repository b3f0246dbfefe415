"""Chooses what to count of a graph that names no outputs: its training step, or else every head."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from tfprof_logger.errors import listing
from tfprof_logger.ir.caveats import Assumption
from tfprof_logger.ir.graph import FREE, NO_RULE
from tfprof_logger.ir.operands import split_tensor_name
from tfprof_logger.ir.program import Heads
from tfprof_logger.ir.reach import reached
from tfprof_logger.ir.traits import CONTAINERS
from tfprof_logger.rules.catalogue import traits_of
from tfprof_logger.rules.tensorflow.registry import RULES
from tfprof_logger.tables.phases import gradient_origins
from .functions import NodeList

_SETUP = re.compile(
    r"Save|Restore|MergeV2Checkpoints|VarIsInitializedOp|IsVariableInitialized|MakeIterator"
    r"|InitializeTable|LookupTableImport|QueueEnqueue|QueueClose"
)
# One variable that starts from another reads it in a conditional on whether it is initialised.
_GUARDS = ("Switch", "RefSwitch", "Merge", "RefMerge", "Squeeze", "If", "StatelessIf")
_HEADS_NAMED = 5


def heads_to_count(graph: NodeList) -> Heads:
    """The graph's training step if it has one, and otherwise every head."""
    sources = _sources(graph)
    heads = _heads(graph, sources)
    gradients, writes = _gradients_and_writes(graph)
    types = dict(zip(graph.names, graph.types, strict=True)) if gradients else {}
    named = _without_idle_reads(heads, sources, types) if gradients else []
    applies = {name for name in writes if "applies" in traits_of(types[name])}
    if not (step := _training_step(named, sources, gradients, writes, applies) if named else []):
        return Heads(heads)
    counted = reached(step, lambda name: sources.get(name, ()))
    sizes = Counter[str]()
    for head in named:
        own = reached([head], lambda name: [source for source in sources.get(name, ()) if source not in counted])
        sizes[head] = sum(_may_cost(types.get(name, "NoOp")) for name in own - counted - gradients)
        counted.update(own)
    others = [head for head, _ in (+sizes).most_common()]
    message = f"the graph is counted at its training step, {listing(map(repr, step), _HEADS_NAMED)}"
    if others:
        message += f", without its other heads: {listing(map(repr, others), _HEADS_NAMED)}"
    message += "; --fetch NAME (in Python, outputs=) counts something else"
    return Heads(step, Assumption("step", step[0], message))


def every_head(graph: NodeList) -> list[str]:
    """The ops that nothing but a summary reads, less initialisers and savers."""
    return _heads(graph, _sources(graph))


def _without_idle_reads(heads: list[str], sources: dict[str, list[str]], types: dict[str, str]) -> list[str]:
    """The heads, with a variable's write in place of the unused read that TensorFlow adds after it."""
    idle = {head for head in heads if types[head] == "ReadVariableOp"}
    read = {source for name, inputs in sources.items() if name not in idle for source in inputs}
    kept = set(heads) - idle | {source for name in idle for source in sources[name][1:] if source not in read}
    return [name for name in sources if name in kept]


def _may_cost(op_type: str) -> bool:
    rule = RULES.get(op_type, NO_RULE)
    return rule.cost is not FREE or rule.kind in CONTAINERS


def _sources(graph: NodeList) -> dict[str, list[str]]:
    """For each op, the names of those that it reads or waits for."""
    return {
        name: [text if text in graph.places else split_tensor_name(text)[0] for text in node.input[:]]
        for name, node in zip(graph.names, graph.nodes, strict=True)
    }


def _heads(graph: NodeList, reads: dict[str, list[str]]) -> list[str]:
    summaries, setup = set[str](), set[str]()
    setup_types = {op_type for op_type in set(graph.types) if _SETUP.match(op_type)}
    for node, op_type, (name, sources) in zip(graph.nodes, graph.types, reads.items(), strict=True):
        if "Summary" in op_type:
            summaries.add(name)
        elif (
            op_type in setup_types
            or (op_type in ("Assign", "AssignVariableOp") and _initialises(name, sources, setup))
            or (op_type in ("NoOp", "Identity") and (any(s in setup for s in sources[:1]) or _all_in(node, setup)))
            or (op_type in _GUARDS and not setup.isdisjoint(sources))
        ):
            setup.add(name)
    read = {source for name, sources in reads.items() if name not in summaries for source in sources}
    ends = [name for name in reads if name not in read]
    # Only a cycle with no way out hides ops from every end. Linking them shows whether it is a proper loop.
    visible = reached(ends, lambda name: reads.get(name, ()))
    hidden = [name for name in reads if name not in visible]
    return [name for name in ends if name not in summaries and name not in setup] + hidden


def _initialises(name: str, sources: list[str], setup: set[str]) -> bool:
    return bool(sources) and (name == sources[0] + "/Assign" or sources[-1] in setup)


def _all_in(node: Any, setup: set[str]) -> bool:
    controls = [text[1:] for text in node.input if text.startswith("^")]
    return bool(controls) and setup.issuperset(controls)


def _gradients_and_writes(graph: NodeList) -> tuple[set[str], set[str]]:
    """The top-level ops that compute a gradient and those that write a variable, themselves or in a function."""

    def named(nodes: Sequence[Any]) -> set[str]:
        names = [node.name for node in nodes]
        if not any("grad" in name for name in names):
            return set()
        return {names[at] for at in gradient_origins(names, [traits_of(node.op) for node in nodes])}

    def is_write(node: Any) -> bool:
        return "writes_state" in traits_of(node.op)

    gradients = named(graph.nodes) | graph.library.callers(graph.nodes, lambda body: bool(named(body)))
    if not gradients:
        return gradients, set()
    writes = graph.library.callers(graph.nodes, lambda body: any(map(is_write, body)))
    return gradients, writes | {node.name for node in graph.nodes if is_write(node)}


def _training_step(
    heads: list[str], sources: dict[str, list[str]], gradients: set[str], writes: set[str], applies: set[str]
) -> list[str]:
    """The heads that write gradients into variables, less any that trains only what a larger one trains."""
    readers: dict[str, list[str]] = {}
    for name, inputs in sources.items():
        for source in inputs:
            readers.setdefault(source, []).append(name)

    def downstream(names: Iterable[str]) -> set[str]:
        return reached(names, lambda name: readers.get(name, ()))

    updates = downstream(gradients).intersection(writes)
    updates |= applies if updates else set()  # Gradients that were added up in variables are applied from those.
    after_updates = downstream(updates)
    weights = reached(gradients, lambda name: sources.get(name, ()))  # Two optimisers differ in their own state.
    trained = {}
    for head in filter(after_updates.__contains__, heads):
        own = reached([head], lambda name: [source for source in sources[name] if source in after_updates])
        written = {sources[update][0] for update in own & updates if sources[update]}
        trained[head] = written & weights or written
    step, taken = set[str](), set[str]()
    # Of equal heads the last comes first, since that is the op which an optimiser returns.
    for head in sorted(trained, key=lambda head: len(trained[head]))[::-1]:
        if not step or not trained[head] <= taken:
            step.add(head)
            taken |= trained[head]
    return [head for head in trained if head in step]
