"""What running a copy of a model needs to know of the eager runtime."""

from __future__ import annotations

from importlib import import_module
from typing import Any


def eager_config() -> Any:
    """The ConfigProto that stands for what the user set through `tf.config`."""
    return import_module("tensorflow.python.eager.context").context().config


def tracing_for_xla() -> Any:
    """The context in which `jit_compile=True` traces. Loops and their gradients are built differently in it."""
    functions = import_module("tensorflow.python.eager.polymorphic_function.polymorphic_function")
    return functions.OptionalXlaContext(True)


def uses_onednn() -> bool:
    return bool(import_module("tensorflow.python.util._pywrap_util_port").IsMklEnabled())
