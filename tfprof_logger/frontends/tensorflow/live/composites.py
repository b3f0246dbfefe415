"""Names a function's inputs, and describes those that are parts of a sparse or ragged tensor."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

from tfprof_logger.frontends.tensorflow.bridge import tensorflow
from tfprof_logger.ir.dimensions import Origin, Unknown
from tfprof_logger.ir.program import Input
from tfprof_logger.ir.tensors import Tensor


def described_inputs(inputs: Mapping[str, Input], graph: Any, given_names: Sequence[str] = ()) -> Mapping[str, Input]:
    """`given_names` are the user's, one for each tensor of the signature, however many parts it has."""
    tf = tensorflow()
    flat = tf.nest.flatten(getattr(graph, "structured_input_signature", None))
    kinds = (tf.TensorSpec, tf.SparseTensorSpec, tf.RaggedTensorSpec)
    specs = [spec for spec in flat if isinstance(spec, kinds) and spec.dtype != tf.resource]
    sizes = [len(tf.nest.flatten(spec, expand_composites=True)) for spec in specs]
    if sum(sizes) != len(inputs):  # Such as a variable or an extension type.
        specs, sizes = [None] * len(inputs), [1] * len(inputs)
    is_named = len(given_names) == len(set(given_names)) == len(specs)
    described: dict[str, Input] = {}
    remaining = iter(inputs.items())
    for number, (spec, size) in enumerate(zip(specs, sizes, strict=True)):
        names, parts = zip(*islice(remaining, size), strict=True)
        name = given_names[number] if is_named else names[0]
        if size == 1:
            described[name] = parts[0]
        else:
            described.update(
                _ragged(name, parts) if isinstance(spec, tf.RaggedTensorSpec) else _sparse(name, parts, spec)
            )
    return described


def _ragged(name: str, parts: Sequence[Input]) -> Iterator[tuple[str, Input]]:
    yield f"{name}/values", parts[0]._replace(leading="entries")
    yield f"{name}/row_splits", parts[1]._replace(leading="splits")
    for level, part in enumerate(parts[2:], 1):
        yield f"{name}/row_splits_{level}", part._replace(leading="entries")


def _sparse(name: str, parts: Sequence[Input], spec: Any) -> Iterator[tuple[str, Input]]:
    indices, values, shape = parts
    yield f"{name}/indices", indices._replace(leading="entries")
    yield f"{name}/values", values._replace(leading="entries")
    name += "/dense_shape"
    if spec.shape.rank:
        sizes = (shape.example and shape.example.value) or spec.shape.as_list()
        value = tuple(Unknown(Origin("value", name)) if size is None else size for size in sizes)
        shape = shape._replace(declared=Tensor(shape.declared.dtype, (len(value),), value))
    yield name, shape
