"""What can be told from a path's text alone: whether it is a URL, is hidden, or is named as a model."""

import re

MODEL_FILE = re.compile(r"\.(pb|pbtxt|graphdef|meta|keras|h5|hdf5|zip|tar|tar\.gz|tgz|tfprof)$", re.IGNORECASE)
LOG = "tfprof_log"
SAVED_MODEL_FILES = ("saved_model.pb", "saved_model.pbtxt")

_URL = re.compile(r"[a-zA-Z][a-zA-Z0-9+.-]+://")


def is_remote(path: str) -> bool:
    return _URL.match(path) is not None


def is_hidden(name: str) -> bool:
    """Whether a search skips a file. It keeps ".meta", the graph of a checkpoint that was saved with no prefix."""
    return name.startswith(".") and name != ".meta"
