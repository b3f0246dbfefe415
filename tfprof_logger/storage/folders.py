"""A folder whose files are read and written by name, alike on every file system. A name may hold slashes."""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from typing import IO, Any, NamedTuple

from tfprof_logger.errors import ProfileError
from . import files
from .paths import is_remote

Walk = Iterator[tuple[str, list[str], list[str]]]  # As from `os.walk`: each folder's path, folders and files.


def _local_size_and_time(path: str) -> tuple[int, int]:
    found = os.stat(path)
    return found.st_size, found.st_mtime_ns


class FileSystem(NamedTuple):
    """The operations that differ between file systems. The defaults are the local disk's."""

    exists: Callable[[str], bool] = os.path.exists
    open: Callable[[str, str], AbstractContextManager[IO[bytes]]] = open
    list_names: Callable[[str], list[str]] = os.listdir
    walk: Callable[[str], Walk] = os.walk
    size_and_time: Callable[[str], tuple[int, int]] = _local_size_and_time
    make_folder: Callable[[str], None] = partial(os.makedirs, exist_ok=True)
    replace: Callable[[str, str], None] = lambda source, target: os.replace(source, target)  # Tests patch this.
    remove: Callable[[str], None] = os.remove
    remove_tree: Callable[[str], None] = partial(shutil.rmtree, ignore_errors=True)


class Folder(NamedTuple):
    path: str
    system: FileSystem = FileSystem()

    def __truediv__(self, name: str) -> str:
        return os.path.join(self.path, name)

    def has(self, name: str) -> bool:
        return self.system.exists(self / name)

    def names(self, inner: str) -> list[str]:
        """The names in an inner folder, or none if it does not exist."""
        with suppress(FileNotFoundError):  # Another writer may have just removed it.
            return [name.rstrip("/") for name in self.system.list_names(self / inner)] if self.has(inner) else []
        return []

    def walk(self) -> Walk:
        return self.system.walk(self.path)

    def size_and_time(self, name: str) -> tuple[int, int]:
        """A file's bytes, and when it last changed: in nanoseconds, or 0 if the file system does not tell."""
        return self.system.size_and_time(self / name)

    def read(self, name: str, last: int = 0) -> bytes:
        """A file's bytes, or only its `last` ones."""
        with self.system.open(self / name, "rb") as file:
            if last:
                file.seek(-last, os.SEEK_END)
            return file.read()

    def write(self, name: str, data: bytes) -> None:
        """Writes a file whole or not at all, and creates its folder. An earlier file gives it its mode."""
        parent = os.path.dirname(self / name)
        temporary = os.path.join(parent, f".tmp-{os.urandom(8).hex()}")
        try:
            self.system.make_folder(parent or ".")
            with self.system.open(temporary, "wb") as file:
                with suppress(OSError):  # Before the data goes in, for the earlier file may be private.
                    shutil.copymode(self / name, temporary)
                file.write(data)
            self.system.replace(temporary, self / name)
        except BaseException:
            with suppress(Exception):
                self.system.remove(temporary)
            raise

    def append(self, name: str, data: bytes) -> None:
        with self.system.open(self / name, "ab") as file:
            file.write(data)

    def remove(self, name: str) -> None:
        with suppress(FileNotFoundError):
            self.system.remove(self / name)

    def remove_tree(self, inner: str) -> None:
        self.system.remove_tree(self / inner)


def folder_to_read(path: str) -> Folder:
    """A folder that is only to be read. A URL goes through fsspec, and so needs no TensorFlow."""
    return Folder(path, FileSystem(files.url_exists, _open_url, _list_url)) if is_remote(path) else Folder(path)


def log_folder(path: str, load_tensorflow: Callable[[], Any], confined: bool = False) -> Folder:
    """A folder as TensorBoard reaches it: a URL goes through `tf.io.gfile`, which needs no package for gs://."""
    if "://" in path:
        return Folder(path, _through_gfile(load_tensorflow().io.gfile))
    return Folder(path, _confined_to(path)) if confined else Folder(path)


@contextmanager
def _open_url(url: str, mode: str) -> Iterator[IO[bytes]]:
    with files.opened(url) as (stream, _):
        yield stream


def _list_url(url: str) -> list[str]:
    with files.reading(url):
        return list(files.entries(url))


def _through_gfile(gfile: Any) -> FileSystem:
    return FileSystem(
        exists=gfile.exists,
        open=gfile.GFile,
        list_names=gfile.listdir,
        walk=gfile.walk,
        size_and_time=lambda path: ((found := gfile.stat(path)).length, getattr(found, "mtime_nsec", 0)),
        make_folder=gfile.makedirs,
        # These are looked up when they are used, because TensorBoard's stand-in for TensorFlow lacks them.
        replace=lambda source, target: gfile.rename(source, target, overwrite=True),
        remove=lambda path: gfile.remove(path),
        remove_tree=lambda path: gfile.rmtree(path),
    )


def _confined_to(root: str) -> FileSystem:
    """The local disk, on which no link is followed out of `root`."""
    real_root = os.path.join(os.path.realpath(root), "")

    def resolved(path: str) -> str:
        if not (real := os.path.realpath(path)).startswith(real_root):
            raise ProfileError(f"{path} links to a place outside the log directory, so it is not read.")
        return real

    def open_file(path: str, mode: str) -> IO[bytes]:
        if not os.path.isfile(real := resolved(path)):  # Opening a pipe would never return.
            raise ProfileError(f"{path} is missing, or is not a file.")
        return open(real, mode)

    return FileSystem(open=open_file, list_names=lambda path: os.listdir(resolved(path)))
