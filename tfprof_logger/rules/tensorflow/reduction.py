"""Reductions and scans along axes."""

import itertools
import operator
from collections.abc import Callable
from functools import reduce

from tfprof_logger.ir.dimensions import Dim, Number, Unknown, both, either
from tfprof_logger.ir.graph import FREE, Op, ShapeFunction
from tfprof_logger.ir.tensors import Tensor, Value, product
from tfprof_logger.rules.costs import arithmetic, per_element, per_input_element
from tfprof_logger.rules.formulas.shapes import axis_index, reduced, with_dim
from tfprof_logger.rules.formulas.values import groups, holding, on_known, quotient
from tfprof_logger.rules.outputs import like_input
from .registry import define, rule


def reduction(combine: Callable[[Value], Number] | None = None) -> ShapeFunction:
    """Reduces the first input over the axes in the second. `combine` computes one element of the result."""

    def shapes(op: Op) -> Tensor:
        tensor, keep = op.inputs[0], op.attr("keep_dims")
        source, listed = tensor.shape, op.numbers(1)
        if unknown := [axis for axis in listed if isinstance(axis, Unknown)]:
            rank = len(source) if keep else len(source) - len(listed)
            return Tensor(tensor.dtype, tuple(unknown[0].other() for _ in range(rank)))
        axes = {axis_index(axis, len(source)) for axis in op.ints(1)}
        shape = reduced(source, axes, keep)
        if combine is None or tensor.value is None:
            return Tensor(tensor.dtype, shape)
        return holding(tensor.dtype, shape, lambda: map(combine, groups(tensor, axes)))

    return shapes


def _combinations(op: Op) -> Dim:
    """The steps that a reduction takes: n - 1 for each n elements that become one."""
    return 0 if op.inputs[0].size == 0 else op.inputs[0].size - op.outputs[0].size


_COMBINING = arithmetic("input elements - output elements", _combinations)

define("Sum", reduction(sum), _COMBINING)
define("Prod", reduction(product), arithmetic(_COMBINING.description, _combinations, complex_=6))
define("Max", reduction(lambda numbers: on_known(lambda *known: max(known))(*numbers)), _COMBINING)
define("Min", reduction(lambda numbers: on_known(lambda *known: min(known))(*numbers)), _COMBINING)
define("All", reduction(lambda truths: reduce(both, (True, *truths))), FREE)
define("Any", reduction(lambda truths: reduce(either, (False, *truths))), FREE)
define("Mean", reduction(lambda numbers: on_known(quotient)(sum(numbers), len(numbers))), per_input_element(1))
define("EuclideanNorm", reduction(), per_input_element(2))
define("CumulativeLogsumexp", like_input, per_input_element(6))


@rule("ArgMax ArgMin", _COMBINING)
def position_of_extreme(op: Op) -> Tensor:
    tensor, extreme = op.inputs[0], max if op.type == "ArgMax" else min
    axis = axis_index(op.ints(1)[0], len(tensor.shape))
    first_extreme = on_known(lambda *numbers: numbers.index(extreme(numbers)))
    shape = with_dim(tensor.shape, axis)
    return holding(
        op.attr("output_type"), shape, lambda: itertools.starmap(first_extreme, groups(tensor, [axis])), tensor
    )


def _scan(op: Op) -> Tensor:
    tensor = op.inputs[0]
    if tensor.value is None or len(tensor.shape) != 1:
        return like_input(op)
    step, first = (operator.add, 0) if op.type == "Cumsum" else (operator.mul, 1)
    direction = -1 if op.attr("reverse") else 1
    running = list(itertools.accumulate(tensor.value[::direction], step, initial=first))
    kept = running[:-1] if op.attr("exclusive") else running[1:]
    return holding(tensor.dtype, tensor.shape, lambda: kept[::direction])


define("Cumsum", _scan, per_element(1))
define("Cumprod", _scan, per_element(1, 6))
