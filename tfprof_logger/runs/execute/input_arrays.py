"""The arrays that a model is run on: the user's, or ones made to fit its signature."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from tfprof_logger.errors import ProfileError, listing
from tfprof_logger.frontends.tensorflow.live.tracing import has_no_data
from tfprof_logger.ir.tensors import TensorInfo

MOST_INPUT_BYTES = 4 << 30


def as_array(given: Any) -> Any:
    """An example input as a NumPy array, or None for a spec, which has no data."""
    if has_no_data(given):
        return None
    if hasattr(given, "numpy"):
        return np.asarray(given.numpy(), object if given.dtype == "string" else None)
    return np.asarray(given)


def has_data(examples: object) -> bool:
    """Whether a nest of examples holds anything but specs."""
    examples = list(examples.values()) if isinstance(examples, Mapping) else examples
    return any(map(has_data, examples)) if isinstance(examples, (list, tuple)) else not has_no_data(examples)


def named_examples(examples: Sequence[Any], names: Sequence[str]) -> dict[str, Any]:
    """A graph's example inputs by name. They are given as one dict, or all in order."""
    if len(examples) == 1 and isinstance(examples[0], Mapping):
        return {str(getattr(key, "name", key)).removesuffix(":0"): value for key, value in examples[0].items()}
    if examples and len(examples) != len(names):
        raise ProfileError(
            f"The model has {len(names)} input(s), but {len(examples)} were given. "
            f"Pass a dict by name, or all of them in this order: {listing(names)}."
        )
    return dict(zip(names, examples, strict=False))


def made_array(name: str, tensor: TensorInfo, value: Any = None) -> Any:
    """Makes up an input's data. Integers are 1, a valid index, length and mask. Booleans are true, but for a scalar."""
    if tensor.shape is None or tensor.bytes is None:
        raise ProfileError(
            f"The input '{name}' has a dimension of unknown size, so no data can be made for it. "
            f"Pass an example input or its shape (--shape {name}=1,128)"
            + (f", or a small value (--value {name}=1)." if tensor.shape is None else ".")
        )
    if tensor.bytes > MOST_INPUT_BYTES:
        raise ProfileError(f"The input '{name}' would take over {MOST_INPUT_BYTES >> 30} GiB, the limit for made data.")
    shape: Any = tensor.shape
    if value is not None:
        return np.broadcast_to(value, shape).copy()
    if tensor.dtype == "string":
        return np.full(shape, b"", object)
    if tensor.dtype == "bool":
        return np.full(shape, bool(shape))
    if "int" in tensor.dtype:
        return np.ones(shape, np.int8)
    return np.random.default_rng(0).random(shape, np.float32)
