"""Finds the model in a zip or tar archive. Nothing is unpacked to disk, so no member can land anywhere."""

import gzip
import posixpath
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any, NamedTuple, cast

from tfprof_logger.errors import ProfileError, listing
from .diagnosis import no_model_among, refusal
from .files import MOST_GROWTH
from .paths import is_hidden

MOST_MEMBERS = 100_000
ALWAYS_UNPACKED = 128 << 20
_MOST_HEADER_BYTES = 1 << 16
_ENDINGS = ("saved_model.pb", "saved_model.pbtxt", "config.json", ".keras", ".pb", ".meta", "graph.pbtxt", ".h5")
_DAMAGE = (tarfile.TarError, zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError, RecursionError, ValueError)


class Member(NamedTuple):
    name: str
    stream: IO[bytes]
    size: int


@contextmanager
def model_member(stream: IO[bytes], size: int, name: str, is_zip: bool) -> Iterator[Member]:
    """Opens the model in an archive. Damage that shows while the member is being read is reported too."""
    room = max(ALWAYS_UNPACKED, MOST_GROWTH * size)
    try:
        yield _from_zip(stream, name, room) if is_zip else _from_tar(stream, name, room)
    except ProfileError:
        raise
    except _DAMAGE as error:
        raise refusal(name, "is an archive that is cut short or damaged. Copy or download it again") from error


def _too_large(name: str) -> ProfileError:
    limit = f"{MOST_GROWTH} times its size and {ALWAYS_UNPACKED >> 20} MiB, or to over {MOST_MEMBERS:,} files"
    return refusal(name, f"unpacks to over {limit}, the limit. If you trust it, unpack it and pass the folder")


def _from_zip(stream: IO[bytes], name: str, room: int) -> Member:
    try:
        archive = zipfile.ZipFile(stream)
        members = {_checked_path(info.filename, name): info for info in archive.infolist()}
        chosen = _chosen(list(members), name)
        if members[chosen].file_size > room:
            raise _too_large(name)
        if members[chosen].compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise NotImplementedError  # The other methods unpack without bounds, whatever size is declared.
        return Member(chosen, archive.open(members[chosen]), members[chosen].file_size)
    except RuntimeError:
        raise refusal(name, "is encrypted or packed by an unusual method. Unpack it and pass the folder") from None


class _BoundedStream:
    """A stream that refuses to be read past `room`, since tarfile would follow a header to any size."""

    def __init__(self, stream: IO[bytes] | gzip.GzipFile, name: str, room: int) -> None:
        self._stream, self._name, self._room = stream, name, room
        self.tell, self.seekable = stream.tell, stream.seekable
        self.in_headers = True

    def seek(self, position: int) -> None:
        if position > self._room:
            raise _too_large(self._name)
        self._stream.seek(position)

    def read(self, size: int) -> bytes:
        if self.tell() + size > self._room or (self.in_headers and not 0 <= size <= _MOST_HEADER_BYTES):
            raise _too_large(self._name)
        return self._stream.read(size)


def _from_tar(stream: IO[bytes], name: str, room: int) -> Member:
    is_compressed = stream.read(2) == b"\x1f\x8b"
    stream.seek(0)
    bounded: Any = _BoundedStream(gzip.GzipFile(fileobj=stream, mode="rb") if is_compressed else stream, name, room)
    try:
        archive = tarfile.TarFile(fileobj=bounded)
    except tarfile.ReadError:
        raise refusal(name, "is compressed, but is not a whole tar archive. Unpack it, or download it again") from None
    members = {}
    for count, info in enumerate(archive):
        if count >= MOST_MEMBERS or info.size > room:
            raise _too_large(name)
        path = _checked_path(info.name, name)
        if info.isreg():
            members[path] = info
        if path == "saved_model.pb":  # TensorFlow Hub's layout. Whatever follows need not be fetched.
            break
    chosen = _chosen(list(members), name)
    bounded.in_headers = False
    return Member(chosen, cast(IO[bytes], archive.extractfile(members[chosen])), members[chosen].size)


def _checked_path(member: str, name: str) -> str:
    path = posixpath.normpath(member.replace("\\", "/"))
    if path.startswith(("/", "../")):
        raise refusal(name, f"has a member outside its own folder, '{member}'. Do not unpack it; get a clean copy")
    return path


def _chosen(paths: list[str], name: str) -> str:
    """The member to read. Model zoos pack one model in several forms, and the first in `_ENDINGS` wins."""
    paths = [path for path in paths if not is_hidden(posixpath.basename(path))]  # macOS adds "._" twins.
    for ending in _ENDINGS:
        found = sorted(path for path in paths if path.endswith(ending))
        if ending == "config.json":
            found = [path for path in found if path == ending and "metadata.json" in paths]
        if len(found) > 1:
            raise refusal(name, f"holds several models: {listing(found)}. Unpack it and pass the folder")
        if found:
            return found[0]
    raise no_model_among(name, paths)
