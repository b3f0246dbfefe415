"""Makes variables that hold no values, and sees through the wrappers in which TensorFlow keeps variables."""

from importlib import import_module
from typing import Any

from . import tensorflow

_MOST_STORED_ELEMENTS = 1 << 16  # Some layers read their small variables, such as a mean, as they are built.


def without_storage() -> Any:
    """A scope in which large variables take no memory and no time to initialise. They can be traced, but not run."""
    tf = tensorflow()
    empty = import_module("tensorflow.python.ops.resource_variable_ops").UninitializedVariable

    def create(next_creator: Any, **settings: Any) -> Any:
        initial = settings.get("initial_value")
        if not callable(initial):
            return next_creator(**settings)
        shape, dtype = tf.TensorShape(settings.get("shape")), settings.get("dtype")
        if not shape.is_fully_defined() or dtype is None:
            with tf.Graph().as_default():
                traced = tf.convert_to_tensor(initial(), dtype)
            shape, dtype = traced.shape, traced.dtype
        if (shape.num_elements() or 0) <= _MOST_STORED_ELEMENTS:
            return next_creator(**settings)
        return empty(trainable=settings.get("trainable"), name=settings.get("name"), shape=shape, dtype=dtype)

    return tf.variable_creator_scope(create)


def first_copy(handle: object) -> Any:
    """The first replica's variable, if this is the handle of any copy of a mirrored one. Otherwise None."""
    container = getattr(handle, "_distributed_container", None)
    mirrored = container and container()
    return None if mirrored is None else mirrored.values[0]


def unwrapped_class(kind: type) -> type:
    """`tuple` or `dict` for the proxy in which a `tf.Module` tracks one, and any other class as it is."""
    return {"_TupleWrapper": tuple, "_DictWrapper": dict}.get(kind.__name__, kind)
