"""Every call into TensorFlow's private API. Nothing here imports TensorFlow until it is called."""

import sys
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from tfprof_logger.errors import MissingTensorFlowError


def is_installed() -> bool:
    return is_loaded() or find_spec("tensorflow") is not None


def is_loaded() -> bool:
    return sys.modules.get("tensorflow") is not None


def tensorflow(purpose: str = "This") -> Any:
    """Imports TensorFlow. If it is not installed, `purpose` is the subject of the error's "... needs TensorFlow"."""
    try:
        return import_module("tensorflow")
    except ModuleNotFoundError as error:
        if error.name != "tensorflow":
            raise
        message = f"{purpose} needs TensorFlow, which is not installed. Run: pip install tensorflow"
        raise MissingTensorFlowError(message) from None


def eager_config() -> Any:
    """The ConfigProto that stands for what the user set through `tf.config`."""
    return import_module("tensorflow.python.eager.context").context().config


def uses_onednn() -> bool:
    """Whether TensorFlow runs its CPU kernels through oneDNN."""
    return bool(import_module("tensorflow.python.util._pywrap_util_port").IsMklEnabled())
