"""Reads model files of every format. No weights are read and none of the model's code runs."""

from __future__ import annotations

import os
from typing import IO, Any, NamedTuple

from tfprof_logger.errors import ProfileError, listing
from tfprof_logger.frontends.tensorflow.files.debug_info import saved_stacks
from tfprof_logger.frontends.tensorflow.files.meta_graphs import Tags, chosen_meta_graph, proto_program, signature_names
from tfprof_logger.frontends.tensorflow.files.parsing import HEAD_BYTES, MOST_FILE_BYTES, graph_message
from tfprof_logger.frontends.tensorflow.live.layer_types import saved_layer_types
from tfprof_logger.ir.options import NO_OPTIONS, Options
from tfprof_logger.ir.program import Program
from tfprof_logger.redaction import shown_path
from tfprof_logger.storage import files as storage
from tfprof_logger.storage.diagnosis import CHECKPOINT, is_saved_profile, no_model_among, refusal
from tfprof_logger.storage.paths import LOG, SAVED_MODEL_FILES
from tfprof_logger.tables.rows import Tables


class ModelFile(NamedTuple):
    """A file that has been read, and can be counted any number of times. It holds a message, a model or tables."""

    path: str  # As it was given, less a URL's secrets.
    file: str  # The path itself, or the saved_model.pb in it.
    message: Any = None  # A MetaGraphDef or GraphDef.
    keras_model: Any = None
    saved: Tables | None = None
    shared: Any = None  # With a Keras model, the `Copies` of its shared weights.

    def signatures(self) -> list[str]:
        return signature_names(self.message) if hasattr(self.message, "signature_def") else []

    def program(
        self,
        signature: str | None = None,
        examples: Any = (),
        training: bool = False,
        labelled: bool = True,
        options: Options = NO_OPTIONS,
    ) -> Program:
        """`labelled` adds the layer types and stacks that lie beside a SavedModel. Totals need neither."""
        if self.saved:
            raise refusal(self.path, "is a saved profile, which holds counts but no graph. Pass the model itself")
        if self.keras_model is not None:
            from tfprof_logger.frontends.tensorflow.keras_files.reading import keras_program

            return keras_program(self.keras_model, self.path, examples, signature, training, options, self.shared)
        program = proto_program(self.message, signature, examples, training)._replace(name=self.path)
        if hasattr(self.message, "node"):
            has_end = self.message.version or any(map(self.message.HasField, ("library", "versions")))
            program = program._replace(may_be_cut=not has_end)
        if labelled and (data := self.sibling("keras_metadata.pb")):
            program = program._replace(layer_types=saved_layer_types(data))
        if labelled and (data := self.sibling("debug/saved_model_debug_info.pb")):
            program = program._replace(stack_of=saved_stacks(data))
        return program

    def saved_tables(self, options: Options, signature: str | None = None) -> Tables:
        """A saved profile's tables, unless the options ask for something other than what it counted."""
        assert self.saved
        shapes = {name: tensor.shape for name, tensor in self.saved.inputs.items()}
        shapes |= {f"{name}:0": shape for name, shape in shapes.items()} | {"": next(iter(shapes.values()), None)}
        if (
            signature not in (None, self.saved.signature)
            or any(shapes.get(name) != tuple(shape) for name, shape in options.shapes.items())
            or (options.batch and any(shape[0] != options.batch for shape in shapes.values() if shape))
            or any((options.values, options.trips, options.outputs, options.run))
        ):
            counted = listing(f"{name} {tensor.shape}" for name, tensor in self.saved.inputs.items())
            problem = f"is a saved profile, so it cannot be counted with other options (its inputs: {counted})"
            raise refusal(self.path, f"{problem}. Pass the model")
        return self.saved

    def sibling(self, name: str) -> bytes | None:
        """A file in the folder of a local SavedModel, such as "keras_metadata.pb"."""
        path = os.path.join(os.path.dirname(self.file), name)
        if not self.file.endswith(SAVED_MODEL_FILES) or not os.path.isfile(path):
            return None
        with storage.opened(path) as (stream, size):
            return stream.read() if size <= MOST_FILE_BYTES else None


def read_model(path: str | os.PathLike[str], tags: Tags = None, constants: bool = False) -> ModelFile:
    """`tags` chooses among a SavedModel's graphs. Only with `constants` is a frozen graph fit to be run."""
    file = _model_file(os.path.expanduser(os.fsdecode(path)))
    path = shown_path(os.fsdecode(path))
    if os.path.basename(file) == LOG:
        from tfprof_logger.logdir.directory import read_log

        with storage.reading(file):
            return ModelFile(path, file, saved=read_log(file))
    with storage.opened(file) as (stream, size):
        model = ModelFile(path, file, **_content(stream, size, size, shown_path(file), constants))
    if hasattr(model.message, "meta_graphs"):
        return model._replace(message=chosen_meta_graph(model.message, tags))
    return model


def _model_file(path: str) -> str:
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
    from tfprof_logger.storage.discovery import models_in

    models = models_in(path)
    if len(models) > 1:
        raise refusal(path, f"holds {len(models)} models, such as {models[0]}. Pass one, or use `report` for all")
    if models and models != [path]:
        return _model_file(models[0])
    with storage.reading(path):
        raise no_model_among(path, list(storage.entries(path)))


def _content(stream: IO[bytes], size: int, stored: int, name: str, constants: bool, packed: bool = False) -> Any:
    """The fields of a ModelFile that a stream fills. If it is `packed`, `stored` is the size of its archive."""
    head = stream.read(HEAD_BYTES)
    stream.seek(0)
    is_zip = head.startswith((b"PK\x03\x04", b"PK\x05\x06"))
    if is_zip or head.startswith(b"\x1f\x8b") or head[257:263] in (b"ustar\0", b"ustar "):
        from tfprof_logger.storage.archives import model_member

        with model_member(stream, size, name, is_zip) as member:
            if member.name == "config.json":
                from tfprof_logger.frontends.tensorflow.keras_files.reading import from_config_file

                model, shared = from_config_file(member.stream, member.size, name)
                return {"keras_model": model, "shared": shared}
            if packed:
                raise refusal(name, "is an archive within an archive. Unpack it and pass the folder")
            return _content(member.stream, member.size, size, f"{member.name} in {name}", constants, packed=True)
    if head.startswith(b"\x89HDF\r\n"):
        from tfprof_logger.frontends.tensorflow.keras_files.reading import from_hdf5

        model, shared = from_hdf5(stream, name)
        return {"keras_model": model, "shared": shared}
    if is_saved_profile(head) and size <= MOST_FILE_BYTES:
        from tfprof_logger.tables.saved_profile import from_bytes

        return {"saved": from_bytes(stream.read(size), name)}
    return {"message": graph_message(stream, size, stored, name, head, constants)}
