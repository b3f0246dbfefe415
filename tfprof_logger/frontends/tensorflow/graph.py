"""A GraphDef as the IR's `Graph`: its functions, heads, weights and hidden work."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property
from typing import Any

from tfprof_logger.ir.caveats import Gap, Missing
from tfprof_logger.ir.graph import Op, Ref, Rule
from tfprof_logger.ir.program import Graph, Heads, Program, Review, Walked
from tfprof_logger.ir.tensors import Tensor
from .attributes import shapes_in_file
from .bridge.registry import registered_op_def
from .checks.cut_files import signs_of_a_cut
from .checks.pipelines import mapped_work
from .checks.position_tables import past_position_tables
from .functions import Library, NodeList
from .heads import every_head, heads_to_count
from .sparse_inputs import sparse_parts
from .weights.parameters import weights_of


class TensorFlowGraph(Graph):
    """A GraphDef, of TensorFlow's class or TensorBoard's. The callbacks are those of `Library`."""

    def __init__(
        self,
        proto: Any,
        op_def: Callable[[str], Any] = registered_op_def,
        shapes_of: Callable[[str, Any], Sequence[Any]] = shapes_in_file,
    ) -> None:
        self.proto, self.op_def, self.shapes_of = proto, op_def, shapes_of
        self.may_be_cut = False  # Whether it is from a file that lacks the fields which follow a GraphDef's ops.

    @cached_property
    def library(self) -> Library:
        return Library(self.proto, self.op_def, self.shapes_of)

    @cached_property
    def main(self) -> NodeList:
        return NodeList(self.library, self.proto.node)

    @cached_property
    def _heads(self) -> Heads:
        return heads_to_count(self.main)

    def heads(self) -> Heads:
        return self._heads

    def every_head(self) -> list[str]:
        return every_head(self.main)

    def rule_of(self, op_type: str) -> Rule:
        return self.library.rule_of(op_type)

    def sparse_parts(self, inputs: Mapping[Ref, Tensor], ops: list[Op]) -> set[Ref]:
        return sparse_parts(inputs, ops)

    def hidden_work(self, ops: list[Op], missing: Mapping[Op, Missing], priced: Collection[str]) -> dict[Op, Missing]:
        return mapped_work(ops, self.library, priced) | past_position_tables(ops, missing)

    def review(self, program: Program, walked: Walked, gaps: list[Gap]) -> Review:
        found = weights_of(program, walked, gaps)
        if not self.may_be_cut or walked.is_part:
            return found
        cut_gaps, cut_assumptions = signs_of_a_cut(self.main.names[-1], walked.ops)
        return Review(found.variables, cut_gaps + found.gaps, found.assumptions + cut_assumptions)


def graph_of(program: Program) -> TensorFlowGraph:
    """The graph of a program that this front end read."""
    assert isinstance(program.graph, TensorFlowGraph)
    return program.graph
