"""Gives a model's inputs the sizes that will be counted, before it is traced.

A layer may build another graph for a size that it knows. So that one input has one count, a size is filled in
whether it came from an example, from `shapes` or from `batch`.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from tfprof_logger.frontends.tensorflow.bridge import tensorflow
from tfprof_logger.ir.options import Options, Shapes, given_for


def has_open_batch(spec: Any) -> bool:
    return isinstance(spec, tensorflow().TensorSpec) and bool(spec.shape.rank) and spec.shape[0] is None


def with_shapes(specs: Sequence[Any], names: Sequence[str], shapes: Shapes, are_fixed: bool) -> list[Any]:
    """The specs with all but their first dimensions from `shapes`. If they `are_fixed`, only open ones change."""
    tf, specs = tensorflow(), list(specs)
    for at, (spec, name) in enumerate(zip(specs, names, strict=True)):
        given = given_for(name, shapes, alone=len(specs) == 1)
        with suppress(TypeError, ValueError):  # The analysis says what is wrong with it.
            if isinstance(spec, tf.TensorSpec) and given is not None and spec.shape.rank in (None, len(given)):
                old = spec.shape.with_rank(len(given))
                sizes = [size if new in (None, -1) else new for size, new in zip(old, given, strict=True)]
                shape = old[:1].concatenate(sizes[1:])
                specs[at] = tf.TensorSpec(old.merge_with(shape) if are_fixed else shape, spec.dtype, spec.name)
    return specs


def with_batch(specs: Sequence[Any], names: Sequence[str], options: Options) -> list[Any]:
    """The specs with the first dimensions that the analysis will give them, where those can be told beforehand."""
    tf, specs = tensorflow(), list(specs)
    known = {"", *names, *(f"{name}:0" for name in names)}
    if options.has_run or not known.issuperset([*options.shapes, *options.values]):
        return specs
    for at, (spec, name) in enumerate(zip(specs, names, strict=True)):
        given, value = (given_for(name, each, alone=len(specs) == 1) for each in (options.shapes, options.values))
        with suppress(IndexError, TypeError, ValueError):
            if has_open_batch(spec) and value is None:
                size = options.batch if given is None or given[0] in (None, -1) else given[0]
                if size is not None or spec.shape.rank > 1:  # A vector may be the row splits of a ragged tensor.
                    specs[at] = tf.TensorSpec([1 if size is None else size, *spec.shape[1:]], spec.dtype, spec.name)
    return specs
