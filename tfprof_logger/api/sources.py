"""The one place that decides what kind of source was given. No weights are read and none of a file's code runs."""

import os

from tfprof_logger.errors import ProfileError, listing
from tfprof_logger.frontends.models import Invocation, Model, ModelFile, Tags
from tfprof_logger.frontends.readers import read_with_its_front_end
from tfprof_logger.frontends.tensorflow.files.saved_graph import SavedGraph
from tfprof_logger.ir.program import Program
from tfprof_logger.redaction import shown_path
from tfprof_logger.storage import files as storage
from tfprof_logger.storage.diagnosis import is_saved_profile, refusal
from tfprof_logger.storage.discovery import model_file_at
from tfprof_logger.storage.files import MOST_FILE_BYTES
from tfprof_logger.storage.paths import LOG
from tfprof_logger.tables.rows import Tables

_HEAD_BYTES = 8192


class SavedCounts(Model):
    """A profile, saved or in memory. It holds counts, and no graph to count again."""

    def __init__(self, tables: Tables) -> None:
        self.tables = tables

    def program(self, invocation: Invocation) -> Program:
        raise self._no_graph()

    def _no_graph(self) -> ProfileError:
        return refusal(
            self.path or "This", "is a saved profile, which holds counts but no graph. Pass the model itself"
        )

    def tables_for(self, invocation: Invocation) -> Tables:
        """The tables, unless something is asked for other than what they counted."""
        signature, examples, training, options, *_ = invocation
        if not self.path and (len(examples) or signature or training or any(options)):
            raise ProfileError("A Profile is taken as it is. Give run_meta, inputs and shapes when you make it.")
        if len(examples) or training:
            raise self._no_graph()
        shapes = {name: tensor.shape for name, tensor in self.tables.inputs.items()}
        shapes |= {f"{name}:0": shape for name, shape in shapes.items()} | {"": next(iter(shapes.values()), None)}
        if (
            signature not in (None, self.tables.signature)
            or any(shapes.get(name) != tuple(shape) for name, shape in options.shapes.items())
            or (options.batch and any(shape[0] != options.batch for shape in shapes.values() if shape))
            or any((options.values, options.trips, options.outputs, options.has_run))
        ):
            counted = listing(f"{name} {tensor.shape}" for name, tensor in self.tables.inputs.items())
            problem = f"is a saved profile, so it cannot be counted with other options (its inputs: {counted})"
            raise refusal(self.path, f"{problem}. Pass the model")
        return self.tables


def model_of(source: object, tags: Tags = None, constants: bool = False) -> Model:
    """Opens anything that a user may pass. Only live objects and Keras's files need TensorFlow."""
    if isinstance(source, (str, os.PathLike)):
        return read_model(source, tags, constants)
    if isinstance(tables := getattr(source, "tables", None), Tables):
        return SavedCounts(tables)
    if hasattr(source, "SerializeToString"):
        return SavedGraph(source, tags)
    from tfprof_logger.frontends.tensorflow.live.objects import LiveModel

    return LiveModel(source)


def read_model(path: str | os.PathLike[str], tags: Tags = None, constants: bool = False) -> Model:
    """Opens a file or folder. Only with `constants` is a frozen graph fit to be run."""
    file = model_file_at(os.path.expanduser(os.fsdecode(path)))
    if os.path.basename(file) == LOG:
        from tfprof_logger.logdir.directory import read_log

        with storage.reading(file):
            model: Model = SavedCounts(read_log(file))
    else:
        with storage.opened(file) as (stream, size):
            model = _read(ModelFile(stream, size, size, shown_path(file), "", b"", tags, constants))
    model.path, model.file = shown_path(os.fsdecode(path)), file
    return model


def _read(file: ModelFile) -> Model:
    file = file._replace(head=(head := file.stream.read(_HEAD_BYTES)))
    file.stream.seek(0)
    is_zip = head.startswith((b"PK\x03\x04", b"PK\x05\x06"))
    if is_zip or head.startswith(b"\x1f\x8b") or head[257:263] in (b"ustar\0", b"ustar "):
        from tfprof_logger.storage.archives import model_member

        with model_member(file.stream, file.size, file.name, is_zip) as (member, stream, size):
            is_keras = member == "config.json"  # A .keras file is an archive, and may be inside another.
            if file.member and not is_keras:
                raise refusal(file.name, "is an archive within an archive. Unpack it and pass the folder")
            name = file.name if is_keras else f"{member} in {file.name}"
            inner = file._replace(stream=stream, size=size, name=name, member=member)
            return read_with_its_front_end(inner) if is_keras else _read(inner)
    if is_saved_profile(head) and file.size <= MOST_FILE_BYTES:
        from tfprof_logger.tables.saved_profile import from_bytes

        return SavedCounts(from_bytes(file.stream.read(file.size), file.name))
    return read_with_its_front_end(file)
