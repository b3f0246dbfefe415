"""Says when a GraphDef may have been cut short between two ops, which leaves a smaller graph that still parses."""

from __future__ import annotations

from tfprof_logger.interpreter.nodes import Node
from tfprof_logger.ir import dtypes
from tfprof_logger.ir.caveats import Assumption, Gap
from tfprof_logger.ir.program import Program
from tfprof_logger.tables.phases import DECLARATIONS

_NO_END = "the file has no version or function library, which TensorFlow writes after the ops"


def signs_of_a_cut(program: Program, nodes: list[Node]) -> tuple[list[Gap], list[Assumption]]:
    """A gap if the graph also has loose ends. Without any it is taken as whole, since some tools write such files."""
    if not program.may_be_cut:
        return [], []
    last = program.graph.node[-1]
    read = {source for node in nodes for source, _ in (*node.sources, *node.after)}
    unread = (node for node in nodes if node.counted and node not in read and node.outputs)
    loose = next((node for node in unread if _is_loose(node, is_last=node.name == last.name)), None)
    if loose is None:
        return [], [Assumption("file", last.name, f"{_NO_END}; it is taken to be whole, and to end at '{last.name}'")]
    cause = f"{_NO_END}, and nothing reads '{loose.name}', so it looks cut short"
    remedy = "Copy the file again. If it is whole, name its outputs with --fetch (in Python, outputs=)."
    return [Gap("(end of file)", "GraphDef", cause, remedy, hides_macs=True, hides_params=True)], []


def _is_loose(unread: Node, is_last: bool) -> bool:
    """Whether an op that nothing reads is a weight or, at the end of the file, any other op's operand."""
    node = unread
    while node.type in ("Identity", "ReadVariableOp") and node.sources:
        node = node.sources[0][0]
    if node.type not in ("Const", *DECLARATIONS):
        return is_last and unread.type in ("Placeholder", "Shape")
    return is_last or (unread.outputs[0].dtype in dtypes.ARITHMETIC and unread.outputs[0].dims != ())
