"""A model as the interpreter takes it, whatever it was read from."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from types import MappingProxyType
from typing import Any, Literal, NamedTuple

from .caveats import Assumption, Gap, Missing
from .graph import NO_RULE, Function, Op, Ref, Rule
from .tensors import Tensor, TensorInfo

EMPTY: Mapping[Any, Any] = MappingProxyType({})


class Frame(NamedTuple):
    """One line of the Python that made an op."""

    file: str
    line: int
    function: str
    text: str


Stack = tuple[Frame, ...]  # Outermost frame first.


class VariableRow(NamedTuple):
    """A variable, or a constant that is a weight."""

    name: str
    tensor: TensorInfo
    trainable: bool
    parameter: bool = True  # False for optimiser slots, counters and random state.
    op: int = -1  # The row that yields the variable or its handle, if the graph has one.
    unpacked: int = 0  # How many weights it holds, if several are packed into each element.

    @property
    def size(self) -> int | None:
        """The number of weights, or None if it is unknown."""
        return self.unpacked or self.tensor.size


class Input(NamedTuple):
    tensor: str  # "op:slot"
    declared: Tensor
    example: Tensor | None = None
    # What its first dimension counts: the batch, a ragged tensor's values, or the ends of that tensor's rows.
    leading: Literal["batch", "entries", "splits"] = "batch"
    is_open: bool = False  # Whether it leaves its batch size open, though it was traced at the one that is counted.


class Heads(NamedTuple):
    """The top-level ops to count where a model names no outputs."""

    names: list[str]
    assumption: Assumption | None = None  # If these are a training step.


class Walked(NamedTuple):
    """A program's ops after the walk, in execution order."""

    ops: list[Op]
    outputs: Collection[Op]
    missing: Mapping[Op, Missing]
    phase_of: Callable[[Op], str]
    is_part: bool  # Whether the user chose the outputs.


class Review(NamedTuple):
    """What a front end makes of a walked program."""

    variables: tuple[VariableRow, ...]
    gaps: list[Gap]
    assumptions: list[Assumption]


class Graph(ABC):
    """A model's functions, and the answers that only its front end has."""

    @property
    @abstractmethod
    def main(self) -> Function:
        """The top level."""

    @abstractmethod
    def every_head(self) -> list[str]:
        """The top-level ops that end some work."""

    @abstractmethod
    def review(self, program: Program, walked: Walked, gaps: list[Gap]) -> Review:
        """Finds the weights. `gaps` are those in the work, which it returns with any of its own."""

    def heads(self) -> Heads:
        return Heads(self.every_head())

    def rule_of(self, op_type: str) -> Rule:
        return NO_RULE

    def sparse_parts(self, inputs: Mapping[Ref, Tensor], ops: list[Op]) -> set[Ref]:
        """The inputs whose first dimension counts the entries of a sparse tensor, and is no batch size."""
        return set()

    def hidden_work(self, ops: list[Op], missing: Mapping[Op, Missing], priced: Collection[str]) -> dict[Op, Missing]:
        """The gaps that no single op shows. `priced` are the op types for which the user has given a formula."""
        return {}


class Program(NamedTuple):
    """A graph with its inputs, outputs and variables. A top-level tensor is named "op:slot"."""

    graph: Graph
    name: str = ""
    signature: str | None = None
    inputs: Mapping[str, Input] = EMPTY  # An input op that is not listed is an input too.
    outputs: Mapping[str, str] | None = None  # Each is a tensor, or "^op" for an effect. None: the graph's heads.
    variables: Mapping[str, VariableRow] = EMPTY  # By the top-level op that stands for each.
    weights: Sequence[VariableRow] | None = None  # The model's own list of its parameters, if it has one.
    vouched: Collection[str] = ()  # The keys of `variables` whose owner has said whether they are parameters.
    captures: Mapping[str, Tensor] = EMPTY  # The input ops that stand for what a function has closed over.
    stack_of: Callable[[str, str], Stack] | None = None  # By function and op name. Equal stacks should be one object.
    layer_types: Mapping[str, str] = EMPTY
    live: Any = None  # The object of a running framework that it was made from.
    assumes_batch: bool = True  # Whether an unknown leading dimension may be taken as 1.
    assumptions: Sequence[Assumption] = ()  # Those that were made in reading or tracing it.
