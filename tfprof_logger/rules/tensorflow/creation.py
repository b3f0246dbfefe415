"""Ops that make a tensor from attributes or from shapes alone: constants, sizes, ranges and random numbers."""

import math
from typing import Any

from tfprof_logger.ir import dtypes
from tfprof_logger.ir.dimensions import Dim, Number, Unknown
from tfprof_logger.ir.graph import FREE, Op
from tfprof_logger.ir.tensors import Mismatch, Tensor, fits, known, product, stored
from tfprof_logger.rules.costs import per_element
from tfprof_logger.rules.formulas.shapes import axis_index, broadcast, checked, of_rank, vector
from tfprof_logger.rules.formulas.values import holding, positions
from tfprof_logger.rules.outputs import as_declared, like, like_input, scalars, shape_from, sizes_in
from .registry import define, rule


@rule("Const HostConst", FREE, "constant")
def constant(op: Op) -> Tensor:
    if not isinstance(value := op.attr("value"), Tensor):
        raise Mismatch("its value is no tensor")
    return value


def _shape_vector(tensor: Tensor, dtype: int) -> Tensor:
    if isinstance(tensor.dims, Unknown):
        return Tensor(dtype, (tensor.dims.other(),))
    return vector(dtype, tensor.dims)


@rule("Rank", FREE, "reads_shape")
def rank(op: Op) -> Tensor:
    return Tensor(dtypes.INT32, (), (_shape_vector(op.inputs[0], dtypes.INT32).size,))


@rule("VariableShape", FREE)
def variable_shape(op: Op) -> Tensor:
    contents = op.inputs[0].contents
    variable = contents and contents.element
    return _shape_vector(variable or Tensor(dtypes.INVALID, op.unknown()), op.attr("out_type"))


@rule("Fill", FREE, "generates")
def fill(op: Op) -> Tensor:
    filler, dims = op.inputs[1], sizes_in(op, 0)
    if filler.value and filler.size == 1 and fits(filler.dtype, product(dims)):
        return Tensor(filler.dtype, dims, filler.value * known(product(dims)))
    return Tensor(filler.dtype, dims)


@rule("ZerosLike OnesLike", FREE, "reads_shape")
def filled_like(op: Op) -> Tensor:
    source = op.inputs[0]
    if source.dtype == dtypes.VARIANT:
        contents = source.contents
        if contents and contents.element:
            element = Tensor(contents.element.dtype, contents.element.dims)
            contents = contents._replace(element=element, stacked=None, writes=None)
        return Tensor(source.dtype, source.dims, None, contents)
    return holding(source.dtype, source.shape, lambda: [op.type == "OnesLike"] * known(source.size))


@rule("Range", FREE)
def range_(op: Op) -> Tensor:
    dtype = op.inputs[0].dtype
    start, limit, delta = (tensor.value[0] if tensor.value else op.unknown() for tensor in op.inputs)
    span: Any = stored(limit - start, dtype) if dtype in dtypes.PACKING else limit - start
    length: Dim
    if isinstance(span, Unknown) or isinstance(delta, Unknown):
        unknown = next(number for number in (span, delta) if isinstance(number, Unknown))
        length = span if dtype in dtypes.INTEGER and delta == 1 else unknown.other()
    elif span * delta < 0 or not delta:
        raise Mismatch(f"a range cannot go from {start} to {limit} in steps of {delta}")
    else:
        length = -(-span // delta) if dtype in dtypes.INTEGER else math.ceil(stored(span / delta, dtype))
    return holding(dtype, (length,), lambda: (start + index * delta for index in range(length)))


@rule("OneHot", FREE)
def one_hot(op: Op) -> Tensor:
    indices, _, on, off = op.inputs
    axis = axis_index(op.attr("axis"), len(indices.shape) + 1)
    shape = checked((*indices.shape[:axis], *op.numbers(1), *indices.shape[axis:]))

    def numbers() -> list[Number]:
        hot = dict(zip(positions(indices.shape), op.ints(0), strict=True))
        return [op.numbers(2 if hot[at[:axis] + at[axis + 1 :]] == at[axis] else 3)[0] for at in positions(shape)]

    return holding(on.dtype, shape, numbers, indices, on, off)


@rule("BroadcastGradientArgs", FREE)
def broadcast_gradient_args(op: Op) -> list[Tensor]:
    """The axes to sum for each input's gradient: where it has size 1, unless the shapes are equal."""
    pair = [op.numbers(0), op.numbers(1)]
    rank = max(map(len, pair))
    aligned = [() if pair[0] == pair[1] else (1,) * (rank - len(dims)) + dims for dims in pair]
    summed = [tuple(axis for axis, dim in enumerate(dims) if known(dim) == 1) for dims in aligned]
    return [vector(op.inputs[0].dtype, axes) for axes in summed]


define("Shape ShapeN", lambda op: [_shape_vector(x, op.attr("out_type")) for x in op.inputs], FREE, "reads_shape")
define("Size", lambda op: Tensor(op.attr("out_type"), (), (op.inputs[0].size,)), FREE, "reads_shape")
define("BroadcastArgs", lambda op: vector(op.inputs[0].dtype, broadcast(op.numbers(0), op.numbers(1))), FREE)
define("LinSpace", shape_from(2), per_element(2))
define("Empty", shape_from(0), FREE)
define("ImmutableConst FakeParam", as_declared("shape"), FREE)

# Drawing random numbers is free, as filling a tensor is.
define(
    """RandomUniform{,Int} RandomStandardNormal {,Parameterized}TruncatedNormal NonDeterministicInts
    StatelessRandomUniform{,Int,FullInt}{,V2} Stateless{Random,Truncated}Normal{,V2}
    StatelessParameterizedTruncatedNormal StatelessRandom{Binomial,Poisson,GammaV2,GammaV3}""",
    shape_from(0),
    FREE,
    "generates",
)
define("StatefulStandardNormal", shape_from(1), FREE, "writes_state")
define("Stateful{StandardNormalV2,TruncatedNormal,RandomBinomial}", shape_from(2), FREE, "writes_state")
define("StatefulUniform{,Int,FullInt}", shape_from(2), FREE, "writes_state")
define("RandomGamma RandomPoisson{,V2}", lambda op: op.typed(sizes_in(op, 0) + op.inputs[1].shape), FREE, "generates")
define("{,Stateless}Multinomial", lambda op: op.typed((of_rank(op.inputs[0], 2)[0], *sizes_in(op, 1))), FREE)
define("SobolSample", lambda op: op.typed(sizes_in(op, 1) + sizes_in(op, 0)), FREE)
define("{Random,Stateless}Shuffle", like_input, FREE)
define("StochasticCastToInt", like(0), FREE)
define("RandomIndexShuffle", None, FREE)
define("StatelessRandomGetKeyCounter", lambda op: op.typed((1,), (2,)), FREE)
define("StatelessRandomGetKeyCounterAlg", lambda op: op.typed((1,), (2,), ()), FREE)
define("RngReadAndSkip", lambda op: op.typed((3,)), FREE, "writes_state")
define("RngSkip", scalars, FREE, "writes_state")
define("ComputeAccidentalHits", lambda op: op.typed(*[(op.unknown(),)] * 3), FREE)


@rule("{All,Uniform,LogUniform,FixedUnigram,LearnedUnigram,ThreadUnsafeUnigram}CandidateSampler", FREE)
def candidates(op: Op) -> list[Tensor]:
    sampled = (op.attr("num_sampled"),)
    return op.typed(sampled, op.inputs[0].dims, sampled)
