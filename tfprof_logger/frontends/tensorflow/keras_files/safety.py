"""Refuses a Keras configuration that would run code, open a file or call outside Keras's own layers.

Keras's safe mode is not enough: .h5 files bypass it, and many releases import any module that a file names.
"""

import re
import sys
from collections.abc import Iterator
from functools import reduce
from importlib import import_module
from typing import Any

from tfprof_logger.errors import ProfileError
from tfprof_logger.frontends.tensorflow.bridge import tensorflow
from tfprof_logger.storage.diagnosis import refusal

_OWN_MODULE = re.compile(r"(tf_)?keras(\.\w+)*")
_PLAIN_DATA = re.compile(
    r"__(tuple|keras_tensor|tensor|numpy|slice|ellipsis|bytes|typespec|set|frozenset)__|TensorShape|\w*Spec"
)
_RUN_CODE = re.compile(r"__lambda__|TFSMLayer|TorchModuleWrapper|(Jax|Flax)Layer|ClassMethod|Instance(Method|Property)")
_ARITHMETIC = re.compile(
    r"tensorflow\.python\.(framework\.(ops|tensor_conversion)|ops\.(gen_)?"
    r"(array|bitwise|clip|image|linalg|manip|math|nn|ragged|random|signal|sort|sparse|spec|string|tensor_))"
)
_HARMLESS_BASE = re.compile(
    r"Layer|Operation|Initializer|Regularizer|Constraint|DTypePolicy|Policy|Quantizer|QuantizationConfig"
)
_OLD_NAMES = ("BatchNormalizationV1", "BatchNormalizationV2", "LSTMCellV1", "GRUCellV1")  # Keras maps these to its own.
_REMEDY = "If you trust it, load it with Keras yourself and pass the model to tfprof_logger.profile(), or export it"


def mappings_in(config: object) -> Iterator[dict[str, Any]]:
    """Every dict in a configuration, at any depth."""
    pending = [config]
    while pending:
        item = pending.pop()
        if isinstance(item, dict):
            yield item
            pending += item.values()
        elif isinstance(item, (list, tuple)):
            pending += item


def check_config(config: object, keras: Any, name: str) -> None:
    for item in mappings_in(config):
        if isinstance(item.get("vocabulary"), str):
            raise _unsafe(name, "has a layer that reads its vocabulary from another file")
        if "class_name" in item:
            _check_object(item, keras, name)


def _unsafe(name: str, problem: str) -> ProfileError:
    return refusal(name, f"{problem}, and is not loaded for safety. {_REMEDY}")


def _check_object(item: dict[str, Any], keras: Any, name: str) -> None:
    """Refuses a serialised object unless it is plain data, Keras's own, or registered by the caller."""
    kind, module, settings = str(item["class_name"]), item.get("module"), item.get("config")
    function = settings.get("function") if isinstance(settings, dict) else None
    if _RUN_CODE.fullmatch(kind) or (kind == "Lambda" and not _names_function(settings, function)):
        raise _unsafe(name, f"holds code (a {kind.replace('__lambda__', 'Lambda')} layer)")
    if _PLAIN_DATA.fullmatch(kind) and not module:
        return
    if kind == "TensorFlowOpLayer":
        function = "raw_ops." + str(item["config"]["node_def"]["op"])
    if isinstance(function, str):
        target = reduce(lambda holder, part: getattr(holder, part, None), function.split("."), tensorflow())
        if not _ARITHMETIC.match(str(getattr(target, "__module__", ""))):
            raise _unsafe(name, f"calls tf.{function}, which is not plain arithmetic")
    wanted = str(settings) if kind == "function" else kind
    registered = wanted if kind == "function" else item.get("registered_name") if module else kind
    if keras.utils.get_registered_object(registered) is not None:
        return  # This process defined it, so it is the caller's code and not the file's.
    if not (_is_own_function(keras, module, wanted) if kind == "function" else _is_own_class(keras, module, wanted)):
        wanted = f"{module}.{wanted}" if str(module).startswith("tensorflow") else wanted
        raise refusal(
            name,
            f"uses '{wanted}', which is not part of Keras {keras.__version__}. Register it before calling "
            "tfprof_logger from Python, or export the model as a SavedModel",
        )


def _names_function(settings: Any, function: object) -> bool:
    """Whether a Lambda layer refers to a function by name, which is then checked, and holds no bytecode."""
    is_named = isinstance(function, dict) and function.get("class_name") == "function"
    return is_named and not any(key.endswith("_type") for key in settings)  # Those mark Keras 2's stored code.


def _is_own_function(keras: Any, module: Any, function: str) -> bool:
    homes = [keras.activations] if module in (None, "builtins") else []
    if _OWN_MODULE.fullmatch(str(module)) and re.search(r"\.(ops|activations)\b", module):
        homes = [keras.activations, getattr(keras, "ops", None)]
    is_plumbing = function.startswith(("_", "get", "serialize", "deserialize"))
    return not is_plumbing and any(callable(getattr(home, function, None)) for home in homes)


def _is_own_class(keras: Any, module: Any, kind: str) -> bool:
    if not module:  # Keras looks such a name up among its layers, initialisers and the like, and imports nothing.
        homes = [home for name, home in sys.modules.copy().items() if name.startswith(f"{keras.__name__}.")]
        is_known = kind in _OLD_NAMES or any(kind in getattr(home, "__dict__", ()) for home in homes)
        return kind[:1].isupper() and is_known
    if not _OWN_MODULE.fullmatch(str(module)):
        return False
    try:
        found = getattr(import_module(keras.__name__ + module.removeprefix("tf_").removeprefix("keras")), kind, None)
    except ImportError:
        return False
    return isinstance(found, type) and any(_HARMLESS_BASE.fullmatch(base.__name__) for base in found.__mro__)
