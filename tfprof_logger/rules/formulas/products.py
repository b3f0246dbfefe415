"""Products of matrices and tensors, and the recurrent cells that are made of them."""

from collections.abc import Sequence
from typing import NamedTuple

from tfprof_logger.ir.dimensions import Dim
from tfprof_logger.ir.tensors import Shape, Tensor, product, same_dim
from .shapes import broadcast, of_rank

AxisPairs = Sequence[tuple[int, int]]  # An axis of the left operand, and the one of the right that it goes with.


def matrix_product(left: Shape, right: Shape) -> Shape:
    """The shape of `left @ right`. The axes before the last two are broadcast."""
    same_dim(left[-1], right[-2])
    return (*broadcast(left[:-2], right[:-2]), left[-2], right[-1])


def general_product(left: Shape, right: Shape, batch: AxisPairs, contracted: AxisPairs) -> Shape:
    """The shape of a product over any axes: the batch, the left operand's other axes, then the right's."""
    dims = [same_dim(left[a], right[b]) for a, b in batch]
    for side, shape in enumerate((left, right)):
        paired = {pair[side] for pair in (*batch, *contracted)}
        dims += (dim for axis, dim in enumerate(shape) if axis not in paired)
    return tuple(dims)


def product_macs(elements: Dim, left: Shape, right: Shape, contracted: AxisPairs) -> Dim:
    """The MACs of a product whose result has that many elements."""
    for a, b in contracted:
        elements *= same_dim(left[a], right[b])
    return elements


class Einsum:
    """An equation such as "ij,jk->ik", with the size that its operands give each label. An ellipsis's label is "."."""

    def __init__(self, equation: str, operands: Sequence[Tensor]) -> None:
        left, self._output = equation.replace(" ", "").replace("...", ".").split("->")
        self._terms, self._operands = left.split(","), operands
        self._sizes: dict[str, Dim] = {}
        self._ellipsis: Shape = ()
        for term, tensor in zip(self._terms, operands, strict=True):
            dims = tensor.shape if "." in term else of_rank(tensor, len(term))
            if "." in term:
                start = term.index(".")
                stop = len(dims) - (len(term) - 1 - start)
                self._ellipsis, dims = broadcast(self._ellipsis, dims[start:stop]), dims[:start] + dims[stop:]
            for label, dim in zip(term.replace(".", ""), dims, strict=True):
                self._sizes[label] = same_dim(self._sizes.get(label, dim), dim)
        self._sizes["."] = product(self._ellipsis)

    def shape(self) -> Shape:
        parts = (self._ellipsis if label == "." else (self._sizes[label],) for label in self._output)
        return tuple(dim for part in parts for dim in part)

    def macs(self) -> Dim:
        if len(self._terms) == 1:
            return 0
        shared = set(self._terms[0]) & set(self._terms[1])
        return product(self._sizes[label] for label in set(self._output) | shared)

    def additions(self) -> Dim:
        """The additions that sum away, before the product, the labels that one operand alone has."""
        total: Dim = 0
        for index, term in enumerate(self._terms):
            elsewhere = "".join([self._output, *self._terms[:index], *self._terms[index + 1 :]])
            if summed := set(term) - set(elsewhere) - {"."}:
                repeats = product(self._sizes[label] for at, label in enumerate(term) if label in term[:at])
                elements = self._operands[index].size // repeats
                total += elements - elements // product(self._sizes[label] for label in summed)
        return total


class Cell(NamedTuple):
    """A kind of recurrent cell."""

    gates: int
    unit_flops: int  # For each unit of each step: biases, activations and the mixing of gates.


LSTM, PEEPHOLE_LSTM, GRU, PLAIN_RNN = Cell(4, 22), Cell(4, 28), Cell(3, 17), Cell(1, 2)


def recurrent_macs(cell: Cell, features: Dim, units: Dim, width: Dim, cells: Dim, directions: int) -> Dim:
    """The MACs of the gates for one step of one example, in a stack of `cells` (layers x directions).

    Each cell yields `width` numbers. It reads its own, and the features or all that the layer below yields.
    """
    read = directions * features + (cells - directions) * directions * width + cells * width
    return cell.gates * units * read
