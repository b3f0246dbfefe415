"""Shape functions, and parts of them, that the rules of any front end can use."""

from collections.abc import Callable

from tfprof_logger.ir.dimensions import Number
from tfprof_logger.ir.graph import Op, ShapeFunction
from tfprof_logger.ir.tensors import Shape, Tensor
from .formulas.shapes import broadcast, checked
from .formulas.values import holding, spread


def like_input(op: Op) -> Tensor:
    """One output with the type and shape of the first input, and no value."""
    tensor = op.inputs[0]
    return tensor if tensor.value is None else Tensor(tensor.dtype, tensor.dims)


def scalars(op: Op) -> list[Tensor]:
    """A scalar for each output that the op has, if any."""
    return [Tensor(dtype, ()) for dtype in op.output_dtypes()]


def like(*indices: int | None) -> ShapeFunction:
    """Each output has the shape of the input at that index. None stands for a scalar."""
    return lambda op: op.typed(*(() if index is None else op.inputs[index].dims for index in indices))


def sizes_in(op: Op, index: int) -> Shape:
    """The dimensions that an input spells out."""
    return checked(op.numbers(index))


def shape_from(index: int) -> ShapeFunction:
    """The one output has the shape that this input spells out."""
    return lambda op: op.typed(sizes_in(op, index))


def as_declared(attribute: str) -> ShapeFunction:
    """The outputs have the shapes in an attribute, which is one shape or a list."""

    def shapes(op: Op) -> list[Tensor]:
        declared = op.attr(attribute)
        return op.typed(*(declared if isinstance(declared, list) else [declared]))

    return shapes


def pointwise(function: Callable[..., Number] | None = None, dtype: int | None = None) -> ShapeFunction:
    """Broadcasts all inputs. `function` computes one element; `dtype` is the first input's by default."""

    def shapes(op: Op) -> Tensor:
        inputs = op.inputs
        first = inputs[0]
        shape = first.shape
        for other in inputs[1:]:
            shape = broadcast(shape, other.shape)
        if function is None or first.value is None:
            return Tensor(dtype or first.dtype, shape)
        return holding(dtype or first.dtype, shape, lambda: map(function, *(spread(x, shape) for x in inputs)), *inputs)

    return shapes
