"""Tells what a file is from its first bytes or its name, and what to pass in place of one that is no model."""

import os
import re

from tfprof_logger.errors import ProfileError
from tfprof_logger.redaction import shown_path
from .text import decoded

PROFILE_FORMAT = "tfprof-logger profile"  # The value of a saved profile's first field.
BINARY_PROFILE_START = b"\x0a\x15" + PROFILE_FORMAT.encode()
_TEXT_PROFILE_START = re.compile(rf"""(?:\s|#[^\n]*\n)*format\s*:\s*["']{PROFILE_FORMAT}["']""")
_MOST_COMMENT_BYTES = 1 << 16  # Before that field.

_SOURCE_MODEL = "Pass the TensorFlow model that it was converted from"
CHECKPOINT = "is a checkpoint, which holds weights but no graph. Pass the SavedModel, or the .meta file saved with it"
_NOT_THE_GRAPH = "holds no graph. Pass the SavedModel's folder or its saved_model.pb"

# The first pattern that matches wins, from the first of these tables to the last.
_BY_BYTES = {
    rb"....TFL3": f"is a TensorFlow Lite model. {_SOURCE_MODEL}",
    rb"\x08[\x01-\x20](\x12[\x00-\x7f][a-zA-Z]|\x12\x00[\x1a\x3a]|\x3a)": f"is an ONNX model. {_SOURCE_MODEL}",
    rb"\x80[\x02-\x05]": "is a Python pickle, such as a PyTorch model. Pass a TensorFlow model",
    rb'GGUF|.{4}\0{4}\{"': "holds weights (GGUF or safetensors) but no graph. Pass a TensorFlow model",
}
_BY_TEXT = {
    r"\s*\Z": "is empty. Copy or export the model again",
    r"version https://git-lfs": "is a Git LFS pointer, not the model. Run `git lfs pull`",
    r"model_checkpoint_path": CHECKPOINT,
    r"(?i:\s*<(!doctype|html|\?xml))": "is a web page or XML, as a failed download leaves. Download the model again",
    r'\s*[\[{]\s*["{]': "is JSON, such as a TensorFlow.js model or a report. Pass the SavedModel",
}
_BY_NAME = {
    r"\.(index|ckpt|data-\d+-of-\d+)$": CHECKPOINT,
    r"\.onnx$": f"is an ONNX model. {_SOURCE_MODEL}",
    r"\b(keras_metadata|fingerprint|saved_model_debug_info)\.pb$": _NOT_THE_GRAPH,
    r"run_?meta": "is a RunMetadata, which holds no graph. Pass the graph, and this with --run_meta_path",
    r"\btfevents\b": "is a TensorBoard event file. Pass the model itself",
}


def is_saved_profile(head: bytes) -> bool:
    """Whether a file's first bytes are those of a saved profile, binary or text."""
    return head.startswith(BINARY_PROFILE_START) or text_profile_start(head) is not None


def text_profile_start(head: bytes) -> re.Match[str] | None:
    return _TEXT_PROFILE_START.match(decoded(head[:_MOST_COMMENT_BYTES], "replace"))


def refusal(name: str, problem: str) -> ProfileError:
    return ProfileError(f"{shown_path(name)} {problem}.")


def not_a_model(name: str, head: bytes, detail: str = "") -> ProfileError:
    """The error for a file that did not parse as a model. `head` is its first bytes."""
    known = [problem for pattern, problem in _BY_BYTES.items() if re.match(pattern, head, re.DOTALL)]
    known += [problem for pattern, problem in _BY_TEXT.items() if re.match(pattern, decoded(head, "replace"), re.ASCII)]
    known += [problem for pattern, problem in _BY_NAME.items() if re.search(pattern, os.path.basename(name))]
    unknown = (
        f"is cut short, damaged or not a TensorFlow model{detail and f' ({detail})'}. "
        "Copy it again, or pass a SavedModel, GraphDef, .meta, .keras or .h5 file"
    )
    return refusal(name, known[0] if known else unknown)


def no_model_among(holder: str, names: list[str]) -> ProfileError:
    """The error for a folder or archive that holds these names and no model."""
    kinds = {
        r"\.index$|^variables$": "holds a checkpoint (weights) but no graph. Pass a SavedModel or a .meta file",
        r"data\.pkl$|\.pth?$|\.safetensors$": "holds weights of another framework. Pass a TensorFlow model",
        r"\.(onnx|tflite)$": f"holds an ONNX or TensorFlow Lite model. {_SOURCE_MODEL}",
    }
    known = [problem for pattern, problem in kinds.items() if any(re.search(pattern, name) for name in names)]
    return refusal(holder, known[0] if known else "holds no saved_model.pb and no other model. Check the path")
