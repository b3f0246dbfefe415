"""One rule for each op type: output shapes, small values and cost. A file holds one family."""

from . import (  # noqa: F401 (importing a family registers its rules)
    arithmetic,
    blocks,
    constants,
    convolution,
    detection,
    devices,
    diagonals,
    elementwise,
    fused,
    images,
    layout,
    linear_algebra,
    lists,
    matmul,
    normalisation,
    opaque,
    optimisers,
    pipeline,
    plumbing,
    pooling,
    quantised,
    ragged,
    recurrent,
    reduction,
    sampling,
    scatter,
    selection,
    slicing,
    sparse,
    spectral,
    text,
    tokenisers,
    variables,
    xla,
)
from .rule import FREE, RULES, Cost, Rule

FREE_TYPES = frozenset(op_type for op_type, entry in RULES.items() if entry.cost is FREE)

__all__ = ["FREE_TYPES", "RULES", "Cost", "Rule"]
