"""What the walk knows about a tensor: its type, its shape and, when small, its value."""

from __future__ import annotations

import math
import struct
from collections.abc import Callable, Iterable
from typing import NamedTuple, TypeVar, cast

from . import dtypes
from .dimensions import Dim, Number, Origin, Remainder, Undecided, Unknown
from .traits import MOVES_NOTHING, Traits

Shape = tuple[Dim, ...]
Dims = Shape | Unknown  # An Unknown when not even the rank is known.
PlainShape = tuple[int | None, ...] | None  # None for an unknown dimension or rank.
Value = tuple[Number, ...]  # Elements in row-major order.

# Values matter only where they decide a shape, a branch or a trip count.
_MOST_ELEMENTS = {
    **dict.fromkeys((dtypes.FLOAT16, dtypes.FLOAT32, dtypes.FLOAT64), 16),
    **dict.fromkeys(dtypes.INTEGER | {dtypes.BOOL}, 256),
}

_Known = TypeVar("_Known", bound=Number)
MOST_RANK = 254
_LARGEST_DIM = 2**63 - 1

product = cast("Callable[[Iterable[Number]], Dim]", math.prod)


class Mismatch(ValueError):  # noqa: N818
    """An op's inputs or attributes do not fit together."""

    remedy = ""  # What the user can do, if not to check the shapes.


# What a rule raises for an op whose inputs or attributes make no sense. One such op is one gap.
MALFORMED = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError)


def _size(dims: Shape) -> Dim:
    """The number of elements. Raises Mismatch for a shape that no tensor can have."""
    if len(dims) > MOST_RANK:
        raise Mismatch(f"a tensor has rank {len(dims)}, and TensorFlow allows {MOST_RANK}")
    size = product(dims)
    usual = isinstance(size, int) and 0 < size <= _LARGEST_DIM
    if not usual and any(isinstance(dim, int) and abs(dim) > _LARGEST_DIM for dim in dims):
        raise Mismatch("a tensor has a dimension that does not fit in int64")
    return size


class Tensor:
    """All that is known of one tensor. Ops share these objects, so none is changed once it is made."""

    __slots__ = ("bytes", "contents", "dims", "dtype", "size", "value")

    def __init__(
        self,
        dtype: int,
        dims: Dims,
        value: Value | None = None,
        contents: Contents | None = None,
    ) -> None:
        self.dtype = dtype
        self.dims = dims
        self.size = size = _size(dims) if isinstance(dims, tuple) else dims.other()
        self.bytes = size * dtypes.WIDTHS.get(dtype, 0) if isinstance(size, int) else None
        self.value = value
        self.contents = contents

    @property
    def shape(self) -> Shape:
        """The dimensions. Raises Undecided if the rank is unknown."""
        if isinstance(self.dims, tuple):
            return self.dims
        raise Undecided(self.dims)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Tensor) and all(
            getattr(self, field) == getattr(other, field) for field in ("dims", "value", "contents")
        )

    def __repr__(self) -> str:
        return f"Tensor({dtypes.name_of(self.dtype)}, {self.dims}, {self.value}, {self.contents})"


class Write:
    """One write to a list, linked to the one before. The first of a chain holds nothing."""

    __slots__ = ("earlier", "index", "item")

    def __init__(self, index: int = -1, item: Tensor | None = None, earlier: Write | None = None) -> None:
        self.index, self.item, self.earlier = index, item, earlier


class Contents(NamedTuple):
    """What a handle or variant holds: a variable's value, a list's elements, an optional's value."""

    element: Tensor | None
    length: Dim = 1
    written: bool = True  # Until then `element` is only a declaration, which a write replaces.
    stacked: Tensor | None = None  # The small tensor that a list was made from.
    cell: list[Contents] | None = None  # Version 1 arrays and stacks change in place.
    writes: Write | None = None  # The latest, where the walk keeps a list's elements apart.


def bytes_of(tensors: Iterable[Tensor | TensorInfo]) -> int:
    """The bytes of those whose size is known."""
    total = 0
    for tensor in tensors:
        total += tensor.bytes or 0
    return total


def bytes_read(traits: Traits, inputs: Iterable[Tensor | TensorInfo], output_bytes: int) -> int:
    """The bytes that one run of an op with these traits reads."""
    if not MOVES_NOTHING.isdisjoint(traits):
        return 0
    return output_bytes if "reads_part" in traits else bytes_of(inputs)


def fits(dtype: int, size: Dim) -> bool:
    """Whether a tensor is small enough to carry its value."""
    return isinstance(size, int) and size <= _MOST_ELEMENTS.get(dtype, -1)


def is_settled(tensor: Tensor) -> bool:
    """Whether every element is known."""
    return tensor.value is not None and not any(isinstance(number, Unknown) for number in tensor.value)


def stored(number: Number, dtype: int) -> Number:
    """The number as a tensor of that type would hold it. `int(10 * float32(0.7))` is 7, but 6 in Python's doubles."""
    if isinstance(number, Unknown):
        return number
    if dtype == dtypes.BOOL:
        return bool(number)
    code = "<" + dtypes.PACKING[dtype]
    if dtype in dtypes.REAL:
        return float(struct.unpack(code, struct.pack(code, number))[0])
    span: int = 256 ** struct.calcsize(code)
    lowest = 0 if dtype in dtypes.UNSIGNED else -span // 2
    return (int(number) - lowest) % span + lowest


def known(number: Number) -> int:
    """The number itself. Raises Undecided if it is unknown."""
    if isinstance(number, Unknown):
        raise Undecided(number)
    return int(number)


def same_dim(a: Dim, b: Dim) -> Dim:
    """The better known of two dimensions that must be equal."""
    if isinstance(a, Unknown):
        return a if isinstance(b, Unknown) else b
    if a != b and not isinstance(b, Unknown):
        raise Mismatch(f"dimensions {a} and {b} must be equal")
    return a


def same_dims(a: Dims, b: Dims) -> Dims:
    """All that is known from two shapes that must be equal."""
    if isinstance(a, Unknown):
        return a if isinstance(b, Unknown) else b
    if isinstance(b, Unknown) or a == b:
        return a
    if len(a) != len(b):
        raise Mismatch(f"shapes {list(a)} and {list(b)} must have the same rank")
    return tuple(map(same_dim, a, b))


def refined(tensor: Tensor, dims: Dims) -> Tensor:
    """The tensor, with all that `dims` adds to what is known of its shape."""
    return Tensor(tensor.dtype, same_dims(tensor.dims, dims), tensor.value, tensor.contents)


def one_of(tensor: Tensor) -> Tensor:
    """A copy that shares no unknown number with the tensor, as each element of a list may differ in those."""

    def own(number: _Known) -> _Known | Unknown:
        return number.other() if isinstance(number, Unknown) and type(number) in (Unknown, Remainder) else number

    if isinstance(tensor.size, int) and tensor.value is None:
        return tensor
    dims = tuple(map(own, tensor.dims)) if isinstance(tensor.dims, tuple) else tensor.dims
    return Tensor(tensor.dtype, dims, tensor.value and tuple(map(own, tensor.value)), tensor.contents)


def plain_dims(dims: Dims) -> tuple[int | None, ...] | None:
    """A shape as users see it, with None for what is unknown."""
    if isinstance(dims, Unknown):
        return None
    return tuple(None if isinstance(dim, Unknown) else dim for dim in dims)


Part = Number | Shape  # An element, a dimension or a whole shape.
Pairing = Callable[[Part, Part], Part]


def combine(a: Tensor, b: Tensor, on_dims: Pairing, on_numbers: Pairing) -> Tensor:
    """Pairs up all that is known of two tensors, through the contents of lists.

    `on_dims` also gets two whole shapes where their ranks are unknown or differ.
    """
    if isinstance(a.dims, tuple) and isinstance(b.dims, tuple) and len(a.dims) == len(b.dims):
        dims = cast(Dims, tuple(map(on_dims, a.dims, b.dims)))
    else:
        dims = cast(Dims, on_dims(a.dims, b.dims))
    value = None
    if a.value is not None and b.value is not None and a.dims == b.dims:
        value = cast(Value, tuple(map(on_numbers, a.value, b.value)))
    first, second = a.contents, b.contents
    if first is None or second is None or first.cell is not second.cell:
        return Tensor(a.dtype, dims, value)
    element = second.element if second.written and not first.written else first.element
    if first.element and second.element and first.written == second.written:
        element = combine(first.element, second.element, on_dims, on_numbers)
    contents = Contents(
        element,
        cast(Dim, on_numbers(first.length, second.length)),
        first.written or second.written,
        first.stacked if first.stacked is second.stacked else None,
        first.cell,
        first.writes if first.writes is second.writes else None,
    )
    return Tensor(a.dtype, dims, value, contents)


def join(a: Tensor, b: Tensor, origin: Origin) -> Tensor:
    """What holds for a tensor that may be either of two."""

    def common(x: Part, y: Part) -> Part:
        if x == y:
            return x
        unknown = x if isinstance(x, Unknown) else y if isinstance(y, Unknown) else None
        return Unknown(origin if unknown is None else unknown.origin)

    return a if a is b else combine(a, b, common, common)


class TensorInfo(NamedTuple):
    """A tensor as users see it."""

    dtype: str
    shape: PlainShape

    @property
    def size(self) -> int | None:
        if self.shape is None or None in self.shape:
            return None
        return math.prod(cast("tuple[int, ...]", self.shape))

    @property
    def bytes(self) -> int | None:
        size = self.size
        return None if size is None else size * dtypes.BYTES.get(self.dtype, 0)


def info_of(tensor: Tensor) -> TensorInfo:
    return TensorInfo(dtypes.name_of(tensor.dtype), plain_dims(tensor.dims))
