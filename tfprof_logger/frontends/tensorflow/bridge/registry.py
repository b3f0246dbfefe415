"""TensorFlow's tables of op definitions and of statistics, and its message classes."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

from . import is_loaded


def registered_op_def(op_type: str) -> Any:
    """The OpDef of a type that this process has loaded, or None."""
    return import_module("tensorflow.python.framework.op_def_registry").get(op_type) if is_loaded() else None


def flop_statistics(own: bool = False) -> dict[str, Callable[[Any, Any], Any]]:
    """The functions that users gave to `RegisterStatistics`, by op type; or TensorFlow's `own`."""
    if not is_loaded():
        return {}
    registry = import_module("tensorflow.python.framework.ops")._stats_registry
    functions = {key: registry.lookup(key) for key in registry.list() if key.endswith(",flops")}
    return {
        key.removesuffix(",flops"): function
        for key, function in functions.items()
        if str(getattr(function, "__module__", "")).startswith("tensorflow.python.") == own
    }


def op_log_class() -> Any:
    return import_module("tensorflow.core.profiler.tfprof_log_pb2").OpLogProto
