"""What a path's text alone says, for those who read models and those who must not write over one."""

import re

MODEL_FILE = re.compile(r"\.(pb|pbtxt|graphdef|meta|keras|h5|hdf5|zip|tar|tar\.gz|tgz|tfprof)$", re.IGNORECASE)
LOG = "tfprof_log"
SAVED_MODEL_FILES = ("saved_model.pb", "saved_model.pbtxt")

_URL = re.compile(r"[a-zA-Z][a-zA-Z0-9+.-]+://")


def is_remote(path: str) -> bool:
    return _URL.match(path) is not None


def is_hidden(name: str) -> bool:
    """Whether a search passes over a file. A checkpoint that is saved to a bare folder has its graph in ".meta"."""
    return name.startswith(".") and name != ".meta"
