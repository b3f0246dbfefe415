"""Finds the models that a path stands for: itself, those below it, or those that it matches as a glob."""

import os
import re

from tfprof_logger.errors import ProfileError
from . import files as storage
from .diagnosis import CHECKPOINT, no_model_among, refusal
from .paths import LOG, MODEL_FILE, SAVED_MODEL_FILES, is_hidden, is_remote

_NO_MODEL = re.compile(
    r"(config|label_?map\w*)\.pbtxt$|weights\.(h5|hdf5)$|\.tfevents\."
    r"|(\.xplane|keras_metadata|fingerprint|debug_info|tfhub_module|tfprof_graph|run_meta)\.pb$"
)


def _natural_order(path: str) -> list[list[str | int]]:
    """A sort key that puts version 10 after version 9."""
    split = (re.split(r"([0-9]{1,30})", part) for part in path.split("/"))
    return [[int(piece) if at % 2 else piece for at, piece in enumerate(pieces)] for pieces in split]


def _looks_like_model(name: str) -> bool:
    return bool(MODEL_FILE.search(name)) and not _NO_MODEL.search(name)


def models_at(path: str) -> list[str]:
    """The models that a path stands for. If there is none, the path itself, so that reading it says why."""
    expanded = os.path.expanduser(path)
    try:
        with storage.reading(path):
            if storage.is_folder(expanded):
                return models_in(expanded) or [path]
            is_glob = re.search(r"[*\[]" if storage.is_web(path) else r"[*?\[]", path) and not storage.is_file(expanded)
            return (_matching(expanded) if is_glob else []) or [path]
    except ProfileError:
        return [path]


def _matching(pattern: str) -> list[str]:
    found: dict[str, None] = {}
    searched = None
    for match in sorted(storage.matches(pattern), key=_natural_order):
        if searched and match.startswith(searched):
            continue
        if storage.is_folder(match):
            searched = storage.joined(match, "")
            found |= dict.fromkeys(models_in(match))
        elif _looks_like_model(match) or not pattern.endswith("*"):
            found[match] = None
    return list(found)


def models_in(root: str) -> list[str]:
    """The models at any depth in a folder, and the folders that cannot be listed or hold weights but no graph."""
    found = []
    pending: list[tuple[str, tuple[str, ...]]] = [(root, ())]
    while pending:
        folder, above = pending.pop()
        if not is_remote(folder):  # A link may lead back up.
            real = os.path.realpath(folder)
            if real in above:
                continue
            above += (real,)
        names = _listed(folder)
        if names is None or any(name in names for name in SAVED_MODEL_FILES):
            found.append(folder)
            continue
        files = [name for name, is_folder in names.items() if not is_folder and _looks_like_model(name)]
        found += [storage.joined(folder, name) for name in files] or ([folder] if names.get("variables") else [])
        pending += [(storage.joined(folder, name), above) for name, is_folder in names.items() if is_folder]
    return sorted(found, key=_natural_order)


def _listed(folder: str) -> dict[str, bool] | None:
    """The entries that a search looks at, or None if the folder cannot be listed."""
    try:
        with storage.reading(folder):
            if storage.is_web(folder) and storage.is_file(storage.joined(folder, SAVED_MODEL_FILES[0])):
                return {SAVED_MODEL_FILES[0]: False}
            listed = storage.entries(folder)
    except ProfileError:
        return None
    return {name: listed[name] for name in listed if not (is_hidden(name) or name.startswith(("__MACOSX", "?")))}


def model_file_at(path: str) -> str:
    """The one file that a path stands for: itself, a checkpoint's graph, or the only model in a folder."""
    if "\0" in path:
        raise ProfileError(f"{path!r} is not a path.")
    with storage.reading(path):
        if not storage.is_folder(path):
            if os.path.isfile(path + ".meta") and not os.path.exists(path):  # A checkpoint's prefix.
                return path + ".meta"
            if os.path.isfile(path + ".index") and not os.path.exists(path):
                raise refusal(path, CHECKPOINT)
            return path
        for name in (*SAVED_MODEL_FILES, LOG):
            if storage.is_file(file := storage.joined(path, name)):
                return file
    models = models_in(path)
    if len(models) > 1:
        raise refusal(path, f"holds {len(models)} models, such as {models[0]}. Pass one, or use `report` for all")
    if models and models != [path]:
        return model_file_at(models[0])
    with storage.reading(path):
        raise no_model_among(path, list(storage.entries(path)))
