"""The table of which front end reads which file. Content decides, and never a file's extension."""

from collections.abc import Callable
from importlib import import_module

from .models import Model, ModelFile

# Each reader is "module.function" in this package, and is imported only for a file of its own.
_READERS: dict[str, Callable[[ModelFile], bool]] = {
    "tensorflow.keras_files.reading.from_config_file": lambda file: file.member == "config.json",
    "tensorflow.keras_files.reading.from_hdf5": lambda file: file.head.startswith(b"\x89HDF\r\n"),
    "tensorflow.files.saved_graph.from_file": lambda file: True,  # A protocol buffer has no mark to know it by.
}


def read_with_its_front_end(file: ModelFile) -> Model:
    module, _, function = next(reader for reader, reads in _READERS.items() if reads(file)).rpartition(".")
    model: Model = getattr(import_module(f".{module}", __package__), function)(file)
    return model
