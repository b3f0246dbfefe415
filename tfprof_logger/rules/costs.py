"""The kinds of cost that a rule can have."""

from tfprof_logger.ir import dtypes
from tfprof_logger.ir.dimensions import Dim
from tfprof_logger.ir.graph import Cost, Formula, Op


def arithmetic(description: str, count: Formula, real: int = 1, complex_: int = 2, typed_by: int = 0) -> Cost:
    """A cost of `count` steps, each `real` or `complex_` FLOPs by the type of input `typed_by`. Integers are free."""

    def flops(op: Op) -> Dim:
        dtype = op.inputs[typed_by].dtype
        if dtype not in dtypes.ARITHMETIC:
            return 0
        return count(op) * (complex_ if dtype in dtypes.COMPLEX else real)

    return Cost(description, flops)


def per_element(real: int, complex_: int | None = None) -> Cost:
    """A fixed cost for each element of the first output. A complex element costs double by default."""
    description = f"{real} per output element" + (f" ({complex_} if complex)" if complex_ else "")
    return arithmetic(description, lambda op: op.outputs[0].size, real, complex_ or 2 * real)


def per_input_element(real: int, index: int = 0, of: str = "input") -> Cost:
    """A fixed cost for each element of one input, which `of` names for the op reference."""
    return arithmetic(f"{real} per {of} element", lambda op: op.inputs[index].size, real, 2 * real, index)


def contraction(description: str, macs: Formula, flops: Formula | None = None) -> Cost:
    """A cost in multiply-accumulates, of any type, with other `flops` beside them. A complex MAC is four real ones."""
    return Cost(description, flops, lambda op: macs(op) * (4 if op.outputs[0].dtype in dtypes.COMPLEX else 1))


def gap(reason: str, hides_macs: bool = True, hides_weights: bool = False, remedy: str = "") -> Cost:
    """Work that cannot be counted. `reason` follows the op's name, as in "it runs Python code"."""
    return Cost(reason, None, None, True, hides_macs, hides_weights, remedy)


def followed_by(contracting: Cost, words: str, flops: Formula) -> Cost:
    """A contraction with other FLOPs fused into it. `words` continue its description."""
    return contracting._replace(description=contracting.description + words, flops=flops)
