"""Users' own FLOP formulas: those given to `register_flops` and to TensorFlow's `RegisterStatistics`."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, TypeVar

from tfprof_logger.errors import ProfileError
from tfprof_logger.frontends.tensorflow.bridge.registry import flop_statistics
from tfprof_logger.frontends.tensorflow.bridge.scratch import run_statistic
from tfprof_logger.frontends.tensorflow.functions import node_of, nodes_of
from tfprof_logger.ir.dimensions import Dim, Unknown
from tfprof_logger.ir.graph import Cost, Op
from tfprof_logger.ir.tensors import Mismatch, PlainShape, plain_dims
from tfprof_logger.rules.tensorflow.registry import RULES

_Function = TypeVar("_Function", bound=Callable[..., Any])
_Statistic = Callable[[Op], Any]
_registered: dict[str, tuple[_Statistic, bool]] = {}


class OpShapes(NamedTuple):
    """What a formula is given. An unknown dimension, or a shape of unknown rank, is None."""

    name: str
    input_shapes: list[PlainShape]
    output_shapes: list[PlainShape]
    attr: Callable[..., Any]  # attr(name) or attr(name, default)


def register_flops(op_type: str, *, contraction: bool = False) -> Callable[[_Function], _Function]:
    """Registers the FLOPs of one execution of an op type, ahead of our rule for it and of any earlier formula.

    The formula takes an `OpShapes`, or `(graph, node)` as for TensorFlow's `RegisterStatistics`.
    With `contraction`, half of its result also counts as MACs.
    """
    if not isinstance(op_type, str):
        raise ProfileError('register_flops needs the op type, as in @register_flops("MyOp").')

    def register(formula: _Function) -> _Function:
        import inspect

        required = [p for p in inspect.signature(formula).parameters.values() if p.default is p.empty]
        _registered[op_type] = partial(_on_graph if len(required) == 2 else _on_shapes, formula), contraction
        return formula

    return register


def registered_costs() -> dict[str, Cost]:
    """The users' formulas by op type. They are read afresh for each analysis, because users register at any time."""
    statistics: dict[str, tuple[_Statistic, bool]] = {
        op_type: (partial(_on_graph, function), False) for op_type, function in flop_statistics().items()
    }
    return {op_type: _cost(op_type, *entry) for op_type, entry in (statistics | _registered).items()}


class _FormulaFailed(Mismatch):
    remedy = "Mend the formula."


def _on_graph(formula: Callable[[Any, Any], Any], op: Op) -> Any:
    return run_statistic(formula, op, node_of(op))


def _on_shapes(formula: Callable[[OpShapes], Any], op: Op) -> Any:
    inputs, outputs = ([plain_dims(tensor.dims) for tensor in side] for side in (op.inputs, op.outputs))
    if (flops := formula(OpShapes(op.name, inputs, outputs, partial(nodes_of(op).plain_attribute, op.place)))) is None:
        raise RuntimeError("it returned nothing")
    return flops


def _flops(statistic: _Statistic, op: Op) -> Dim:
    """What a user's formula gives. If it fails for want of a dimension, the result is that unknown dimension."""
    unknown = next((tensor.size for tensor in op.inputs + op.outputs if isinstance(tensor.size, Unknown)), None)
    try:
        return int(statistic(op))
    except ProfileError:
        raise
    except Exception as error:
        is_of_none = isinstance(error, AttributeError) and error.obj is None  # As a shape of unknown rank is.
        if unknown is None or not (is_of_none or isinstance(error, (TypeError, ValueError))):
            raise _FormulaFailed(f"its registered formula raised {type(error).__name__}: {error}") from error
        return unknown


def _cost(op_type: str, statistic: _Statistic, contraction: bool) -> Cost:
    """The cost that a user's formula gives all the FLOPs of. MACs stay ours, unless it is a `contraction`."""
    flops = partial(_flops, statistic)
    ours = RULES[op_type].cost.macs if op_type in RULES else None
    macs = (lambda op: flops(op) // 2) if contraction else ours
    return Cost("registered by the user", (lambda op: flops(op) - 2 * macs(op)) if macs else flops, macs)
