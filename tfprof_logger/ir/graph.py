"""Functions as a front end presents them, and the ops that the linker makes of them, one for each call site."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, cast

from tfprof_logger.errors import damaged
from . import dtypes
from .dimensions import Dim, Origin, Unknown
from .operands import Operand
from .tensors import Dims, Shape, Tensor, fits, known
from .traits import NO_TRAITS, Kind, Traits

MOST_OPS = 4_000_000  # In a file, and once its calls are expanded.
MOST_OUTPUTS = 100_000

Ref = tuple["Op", int]  # A linked op, and an output slot.
ShapeFunction = Callable[["Op"], Tensor | list[Tensor]]
Formula = Callable[["Op"], Dim]


_NO_TENSORS: list[Tensor] = []


class Cost(NamedTuple):
    """The work of one run of an op, which is `2 * macs + flops` FLOPs. Both formulas may read `op.outputs`."""

    description: str  # For the op reference and, for a gap, the message.
    flops: Formula | None = None
    macs: Formula | None = None
    gap: bool = False
    hides_macs: bool = False  # For a gap: whether the work that it hides may hold a contraction.
    hides_weights: bool = False  # For a gap: whether the op may hold weights of its own.
    remedy: str = ""  # For a gap, if a formula of the user's is not the way to close it.


FREE = Cost("free")


class Rule(NamedTuple):
    """What an op type yields, costs and is."""

    shapes: ShapeFunction | None  # None leaves them to what the file, the run or the front end knows.
    cost: Cost
    traits: Traits = NO_TRAITS
    kind: Kind = "op"


NO_RULE = Rule(None, Cost("there is no rule for this type of op", gap=True, hides_macs=True))
# Glue stands for a loop variable, or for a result of a loop or branch. The linker makes it, and it gets no row.
GLUE = Rule(lambda op: op.inputs[0], FREE)


class Function(ABC):
    """A list of ops, held as columns. The rest of an op is decoded only when it is asked for.

    A method that finds the model malformed raises `Mismatch` if that spoils one op, and otherwise `ProfileError`.
    """

    name: str  # "" for the top level.
    names: Sequence[str]
    types: Sequence[str]
    rules: Sequence[Rule]
    places: Mapping[str, int]  # By name.
    argument_dtypes: Sequence[int] = ()
    result_count = 0
    input_type, loop_type = (
        "input",
        "loop",
    )  # The types shown for a fed tensor, and for a loop that is spelt with edges.

    @abstractmethod
    def operands(self, place: int) -> Sequence[Operand]:
        """What an op reads and waits for, in order."""

    @abstractmethod
    def result(self, index: int) -> Operand: ...

    @abstractmethod
    def bodies(self, place: int) -> Sequence[tuple[str, Function]]:
        """The bodies of a call, branch or loop, each with what it adds to the names of its ops, such as "then/"."""

    @abstractmethod
    def attribute(self, op: Op, name: str, default: object) -> Any:
        """See `Op.attr`."""

    @abstractmethod
    def output_dtypes(self, op: Op) -> list[int]:
        """The types of an op's outputs. There are none unless it `has_signature`."""

    @abstractmethod
    def declared(self, op: Op) -> list[Tensor]:
        """What the model says of the outputs of an op that is fed."""

    def place_of(self, name: str) -> int:
        if name not in self.places:
            raise damaged(f"an op{self.name and ' of ' + self.name} reads '{name}', which is not in the graph")
        return self.places[name]

    def effects(self) -> Sequence[Operand]:
        """The ops that run whenever the function does, whatever is read of it."""
        return ()

    def size(self) -> int:
        """The number of ops, for the limit on expanding calls."""
        return len(self.names)

    def has_signature(self, op: Op) -> bool:
        """Whether the outputs of an op's type are known. If not, it has as many as are read."""
        return True

    def takes_data(self, op: Op) -> bool:
        """Whether an input is one that the user feeds, and not a handle or a filler."""
        return True

    def loop_name(self, op: Op) -> str:
        """The name of the loop that an op with the trait "enter" leads into."""
        return ""

    def recorded_shapes(self, op: Op) -> Sequence[Dims]:
        """The shapes that the model stores for an op's outputs."""
        return ()

    def inferred_shapes(self, op: Op) -> Sequence[Dims]:
        """The output shapes of an op with no shape rule, by means that are too slow to try at first."""
        return ()

    def shape_remedy(self, op: Op) -> str:
        """A sentence on what might let `inferred_shapes` answer."""
        return ""


class Op:
    """One op at one call site. Its edges go straight through calls, to the ops that really yield its inputs."""

    __slots__ = (
        "after", "arms", "container", "counted", "function", "inner", "inputs", "is_glue", "kind", "loop", "name",
        "next", "outputs", "place", "region", "row", "rule", "run_name", "sources", "traits", "type",
    )  # fmt: skip

    region: Region
    loop: Loop  # For a loop.
    next: Ref  # For a loop variable.
    arms: list[Region]  # For a merge: where each source comes from.

    def __init__(self, name: str, op_type: str, rule: Rule, function: Function, place: int, counted: bool) -> None:
        self.name = self.run_name = name  # The whole path, and the name that a run would record.
        self.type, self.rule, self.traits, self.kind = op_type, rule, rule.traits, rule.kind
        self.function, self.place = function, place  # The place of glue is its slot in its loop or branch.
        self.is_glue = rule is GLUE
        self.counted = counted  # Whether the outputs need it. Other ops are linked for the op log alone.
        self.container: Op | None = None
        self.sources: list[Ref] = []
        self.after: tuple[Ref, ...] = ()  # What it waits for without reading.
        self.inner: dict[int, Region] | None = None  # The regions that its output slots lead into.
        self.inputs: list[Tensor] = _NO_TENSORS  # Both are replaced each time that the walk passes.
        self.outputs: list[Tensor] = _NO_TENSORS
        self.row = -1  # In the op table, once that is made.

    @property
    def own_name(self) -> str:
        """The name within its function."""
        return self.name if self.is_glue else self.function.names[self.place]

    def attr(self, name: str, default: object = ...) -> Any:
        """An attribute's value, else the op type's default for it, else `default`. Raises Mismatch without any.

        A value is a number, text, bytes that are no text, a shape, a `Tensor`, or a list of those.
        """
        return self.function.attribute(self, name, default)

    def unknown(self) -> Unknown:
        """A new number that depends on the data that reaches this op."""
        return Unknown(Origin("data", self.name))

    def numbers(self, index: int) -> Shape:
        """The elements of a small integer input, each of which may be unknown."""
        tensor = self.inputs[index]
        if tensor.value is not None:
            return cast(Shape, tensor.value)
        size = known(tensor.size)
        return tuple(self.unknown() for _ in range(size if fits(dtypes.INT64, size) else self.unknown()))

    def ints(self, index: int) -> list[int]:
        """The elements of a small integer input. Raises Undecided unless all are known."""
        return [known(number) for number in self.numbers(index)]

    def output_dtypes(self) -> list[int]:
        return self.function.output_dtypes(self)

    def typed(self, *shapes: Dims) -> list[Tensor]:
        """Outputs of these shapes, with the types that the op's definition gives them."""
        return [Tensor(dtype, shape) for dtype, shape in zip(self.output_dtypes(), shapes, strict=True)]


class Region:
    """Ops that run together, the same number of times."""

    def __init__(self, parent: Region | None) -> None:
        self.parent = parent
        self.depth: int = parent.depth + 1 if parent else 0
        self.members: list[Op] = []
        self.block: Block


class Block(Region):
    """The top level, or a loop's condition or body. It lists its ops and those of its arms in order."""

    def __init__(self, parent: Region | None) -> None:
        super().__init__(parent)
        self.block = self
        self.schedule: list[Op] = []


class Arm(Region):
    """One side of a branch. For a truth value, side 1 is true."""

    parent: Region

    def __init__(self, branch: Branch, side: int) -> None:
        super().__init__(branch.region)
        self.block, self.branch, self.side = branch.region.block, branch, side


class Branch:
    """The choice that one predicate makes. `ops` are the branches and switches that test it."""

    def __init__(self, region: Region, predicate: Ref, sides: int) -> None:
        self.region, self.predicate = region, predicate
        self.ops: list[Op] = []
        self.arms = [Arm(self, side) for side in range(sides)]


class Loop:
    def __init__(self) -> None:
        self.carried: list[Op] = []
        self.predicate: Ref
        self.condition: Block
        self.body: Block
