"""Random numbers. Drawing them is free, as filling a tensor is."""

from __future__ import annotations

from tfprof_logger.ir.graph import FREE, Op
from tfprof_logger.ir.tensors import Tensor
from tfprof_logger.rules.formulas.shapes import of_rank
from tfprof_logger.rules.outputs import like, like_input, scalars, shape_from, sizes_in
from .registry import define, rule

define(
    """RandomUniform{,Int} RandomStandardNormal {,Parameterized}TruncatedNormal NonDeterministicInts
    StatelessRandomUniform{,Int,FullInt}{,V2} Stateless{Random,Truncated}Normal{,V2}
    StatelessParameterizedTruncatedNormal StatelessRandom{Binomial,Poisson,GammaV2,GammaV3}""",
    shape_from(0),
    FREE,
    "generates",
)
define("StatefulStandardNormal", shape_from(1), FREE, "writes_state")
define(
    "Stateful{StandardNormalV2,TruncatedNormal,RandomBinomial} StatefulUniform{,Int,FullInt}",
    shape_from(2),
    FREE,
    "writes_state",
)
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


@rule("{All,Uniform,LogUniform,FixedUnigram,LearnedUnigram,ThreadUnsafeUnigram}CandidateSampler", FREE)
def candidates(op: Op) -> list[Tensor]:
    sampled = (op.attr("num_sampled"),)
    return op.typed(sampled, op.inputs[0].dims, sampled)


@rule("ComputeAccidentalHits", FREE)
def accidental_hits(op: Op) -> list[Tensor]:
    return op.typed(*[(op.unknown(),)] * 3)
