"""Builds the model of a .keras or .h5 file from its configuration alone. The weights are not read."""

import json
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from tfprof_logger.errors import ProfileError
from tfprof_logger.frontends.models import Invocation, Model, ModelFile
from tfprof_logger.frontends.tensorflow.bridge import tensorflow
from tfprof_logger.frontends.tensorflow.bridge.graphs import watching_new_ops
from tfprof_logger.frontends.tensorflow.bridge.keras_state import random_state_kept, with_idf_weights
from tfprof_logger.frontends.tensorflow.bridge.variables import without_storage
from tfprof_logger.frontends.tensorflow.live.objects import LiveModel
from tfprof_logger.frontends.tensorflow.live.tracing import gist
from tfprof_logger.ir.program import Program
from tfprof_logger.storage.diagnosis import refusal
from .safety import check_config, mappings_in
from .sharing import Copies, copies_by_id, copies_by_value, with_copies_merged

MOST_CONFIG_BYTES = 64 << 20
MOST_OPS = 30_000  # Tracing takes 25 kB for each. The largest of Keras's applications has a fifth of these.
MOST_UNROLLED_STEPS = 1_000
_LONGEST_UNROLLED_INPUT = 500_000  # Strides may shorten it to a few steps.
_MALFORMED = (AttributeError, OSError, KeyError, OverflowError, RuntimeError, TypeError, ValueError)
_DAMAGED = "is a Keras file that is cut short or damaged. Copy or save it again"


class KerasFile(Model):
    """A Keras model that was rebuilt from a file. The copies of each `shared` weight count as one."""

    is_traced = True

    def __init__(self, model: Any, shared: Copies) -> None:
        self.model, self._shared = model, shared

    def program(self, invocation: Invocation) -> Program:
        try:
            with _building(self.path, MOST_OPS * (3 if invocation.training else 1)):
                program = LiveModel(self.model).program(invocation)._replace(name=self.path)
        except ProfileError:
            raise
        except Exception as error:  # The layers run on whatever settings the file gave them.
            problem = f"holds a model that fails when called: {gist(error)}. Export a SavedModel"
            raise refusal(self.path, problem) from error
        return with_copies_merged(program, self.model, self._shared)


def from_config_file(file: ModelFile) -> KerasFile:
    """The model in the config.json of a .keras archive."""
    name, size = file.name, file.size
    if size > MOST_CONFIG_BYTES:
        raise refusal(name, f"has a configuration of over {MOST_CONFIG_BYTES >> 20} MiB, the limit. Export the model")
    tensorflow(f"Reading {name}")
    text = file.stream.read(size)
    is_keras_2 = b'"batch_input_shape"' in text or b'"tf_keras' in text
    model = _rebuilt_model(text, name, is_keras_2, is_hdf5=False)
    try:
        return KerasFile(model, copies_by_id(json.loads(text), model) if b"shared_object_id" in text else Copies())
    except _MALFORMED:
        raise refusal(name, _DAMAGED) from None


def from_hdf5(file: ModelFile) -> KerasFile:
    name = file.name
    if not find_spec("h5py"):  # It comes with TensorFlow, which is slow to import and may not be needed.
        tensorflow(f"Reading {name}")
    try:
        with import_module("h5py").File(file.stream, "r") as hdf5:
            text, version = hdf5.attrs.get("model_config"), hdf5.attrs.get("keras_version")
            if text is None:
                raise refusal(name, "holds weights or data but no model. Save it with model.save(), not save_weights()")
            tensorflow(f"Reading {name}")
            model = _rebuilt_model(text, name, is_keras_2=not str(version).lstrip("b'").startswith("3"), is_hdf5=True)
            return KerasFile(model, copies_by_value(hdf5, model))
    except ProfileError:
        raise
    except _MALFORMED:
        raise refusal(name, _DAMAGED) from None


def _with_tuples(item: dict[str, Any]) -> Any:
    """A JSON hook that restores the tuples which an .h5 file's configuration spells as objects."""
    return tuple(item["items"]) if item.get("class_name") == "__tuple__" and "items" in item else item


def _uncompiled(item: dict[str, Any]) -> Any:
    """A JSON hook that drops losses and optimisers. They are not counted, and are often the user's own code."""
    item.pop("compile_config", None)
    return item


def _rebuilt_model(text: str | bytes, name: str, is_keras_2: bool, is_hdf5: bool) -> Any:
    """Checks a configuration's JSON, and builds its model with no storage for the large weights."""
    try:
        config = dict(json.loads(text, object_hook=_with_tuples if is_hdf5 else _uncompiled))
    except (RecursionError, TypeError, ValueError):
        raise refusal(name, _DAMAGED) from None
    keras = import_module("tf_keras" if is_keras_2 and find_spec("tf_keras") else "keras")
    try:
        check_config(config, keras, name)
        if _may_unroll_without_end(config):
            raise _too_long(name, MOST_OPS)
        with without_storage(), _building(name, MOST_OPS):
            if not is_hdf5:
                return with_idf_weights(keras.utils.deserialize_keras_object(config, safe_mode=True))
            if not hasattr(keras, "ops"):  # Keras 2
                return keras.models.model_from_json(text if isinstance(text, str) else text.decode())
            kind = keras.Sequential if config["class_name"] == "Sequential" else keras.Model
            return kind.from_config(config["config"])
    except ProfileError:
        raise
    except Exception as error:  # Keras raises any class for a configuration that it cannot follow.
        remedy = "Run: pip install tf-keras" if is_keras_2 and hasattr(keras, "ops") else "Export it as a SavedModel"
        raise refusal(name, f"cannot be rebuilt by Keras {keras.__version__}: {gist(error)}. {remedy}") from error


@contextmanager
def _building(name: str, most_ops: int) -> Iterator[None]:
    """The scope in which a file's layers are built or called. It limits their ops, and restores the random state.

    It hides Keras's warnings on how a model is put together, which have no bearing on the count.
    """
    made = 0

    def watch(outputs: int) -> None:
        nonlocal made
        made += most_ops if outputs > MOST_UNROLLED_STEPS else 1
        if made > most_ops:
            raise OverflowError

    with warnings.catch_warnings(), random_state_kept(), watching_new_ops(watch):
        warnings.filterwarnings("ignore", module=r"(tf_)?keras\b")
        try:
            yield
        except Exception:
            if made <= most_ops:
                raise
    if made > most_ops:
        raise _too_long(name, most_ops)


def _may_unroll_without_end(config: object) -> bool:
    """Whether a layer unrolls and an input is so long that just splitting it into steps would take seconds."""
    mappings = list(mappings_in(config))
    shapes = [item.get("batch_shape") or item.get("batch_input_shape") or [item.get("n")] for item in mappings]
    is_long = any(isinstance(size, int) and size > _LONGEST_UNROLLED_INPUT for shape in shapes for size in shape)
    return is_long and any(item.get("unroll") for item in mappings)


def _too_long(name: str, most_ops: int) -> ProfileError:
    limit = f"{MOST_UNROLLED_STEPS:,} steps or {most_ops:,} ops, the limit"
    return refusal(name, f"unrolls to over {limit}. If you trust it, load it with Keras and pass the model")
