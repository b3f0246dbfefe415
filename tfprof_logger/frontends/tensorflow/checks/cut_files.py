"""Says when a GraphDef may have been cut short between two ops, which leaves a smaller graph that still parses."""

from tfprof_logger.ir import dtypes
from tfprof_logger.ir.caveats import Assumption, Gap
from tfprof_logger.ir.graph import Op
from tfprof_logger.ir.traits import HANDS_ON

_NO_END = "the file has no version or function library, which TensorFlow writes after the ops"


def signs_of_a_cut(last: str, ops: list[Op]) -> tuple[list[Gap], list[Assumption]]:
    """For a file that stops after the op `last`: a gap if it has loose ends, and otherwise an assumption."""
    read = {source for op in ops for source, _ in (*op.sources, *op.after)}
    unread = (op for op in ops if op.counted and op not in read and op.outputs)
    loose = next((op for op in unread if _is_loose(op, is_last=op.name == last)), None)
    if loose is None:
        return [], [Assumption("file", last, f"{_NO_END}; it is taken to be whole, and to end at '{last}'")]
    cause = f"{_NO_END}, and nothing reads '{loose.name}', so it looks cut short"
    remedy = "Copy the file again. If it is whole, name its outputs with --fetch (in Python, outputs=)."
    return [Gap("(end of file)", "GraphDef", cause, remedy, hides_macs=True, hides_params=True)], []


def _is_loose(unread: Op, is_last: bool) -> bool:
    """Whether an op that nothing reads is a weight or, at the end of the file, any other op's operand."""
    op = unread
    while not HANDS_ON.isdisjoint(op.traits) and op.sources:
        op = op.sources[0][0]
    if op.traits.isdisjoint(("constant", "declares")):
        return is_last and unread.type in ("Placeholder", "Shape")
    return is_last or (unread.outputs[0].dtype in dtypes.ARITHMETIC and unread.outputs[0].dims != ())
