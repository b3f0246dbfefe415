"""Chooses what is counted: the outputs that were asked for, the program's own, or the graph's heads."""

from collections.abc import Collection, Sequence

from tfprof_logger.errors import ProfileError, listing
from tfprof_logger.ir.caveats import Assumption
from tfprof_logger.ir.graph import FREE, Ref
from tfprof_logger.ir.operands import split_tensor_name
from tfprof_logger.ir.program import Program
from .linker import Linker

EVERY_HEAD = "*"


def link_roots(linker: Linker, program: Program, wanted: Sequence[str] | None) -> tuple[list[Ref], list[Assumption]]:
    """Links all that is counted. Returns the outputs, and what was assumed in choosing them."""
    if wanted is not None:
        return [ref for name in wanted for ref in _named_output(linker, program, name)], []
    if program.outputs is not None:
        return [linker.require(tensor) for tensor in program.outputs.values()], []
    heads, assumption = program.graph.heads()
    outputs = [ref for name in heads for ref in linker.require_whole(name)]
    if assumption is None:
        return outputs, []
    # A weight that only another head uses is still the model's.
    linker.require_ops(name for name in linker.main.names if "declares" in linker.rule(name).traits)
    return outputs, [assumption]


def link_the_rest(linker: Linker, priced: Collection[str]) -> None:
    """Links, outside the totals, each other top-level op that may cost anything. An op log lists them all."""
    linker.counting, main = False, linker.main
    ops = zip(main.names, main.types, main.rules, strict=True)
    costing = [name for name, op_type, rule in ops if rule.cost is not FREE or rule.kind != "op" or op_type in priced]
    for name in [name for name in costing if not linker.is_linked(name)]:
        linker.require_whole(name)


def _named_output(linker: Linker, program: Program, name: str) -> list[Ref]:
    if name == EVERY_HEAD:
        names = program.outputs or program.graph.every_head()
        return [ref for each in names if each != name for ref in _named_output(linker, program, each)]
    tensor = (program.outputs or {}).get(name, name)
    if split_tensor_name(tensor)[0] not in linker.main.places:
        known = [key for key in program.outputs or program.graph.every_head() if not key.startswith("^")]
        raise ProfileError(
            f"The model has no output or op named '{name}'. Its outputs are: {listing(known)}. "
            "To add up some of its layers, use a selector (--css)."
        )
    return linker.require_whole(tensor) if tensor in linker.main.places else [linker.require(tensor)]
