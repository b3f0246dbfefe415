"""The local disk behind the interface of `tf.io.gfile`, so that one code path serves both."""

from __future__ import annotations

import os
from contextlib import suppress
from typing import Any, NamedTuple


class _Statistics(NamedTuple):
    length: int
    mtime_nsec: int


class LocalFiles:
    GFile = staticmethod(open)
    exists = staticmethod(os.path.exists)
    walk = staticmethod(os.walk)

    @staticmethod
    def listdir(path: str) -> list[str]:
        with suppress(FileNotFoundError):  # Another writer may have removed it, here and below.
            return os.listdir(path)
        return []

    @staticmethod
    def makedirs(path: str) -> None:
        os.makedirs(path or ".", exist_ok=True)

    @staticmethod
    def rename(source: str, target: str, overwrite: bool) -> None:
        os.replace(source, target)

    @staticmethod
    def remove(path: str) -> None:
        with suppress(FileNotFoundError):
            os.remove(path)

    @staticmethod
    def rmtree(path: str) -> None:
        import shutil

        shutil.rmtree(path, ignore_errors=True)

    @staticmethod
    def stat(path: str) -> _Statistics:
        found = os.stat(path)
        return _Statistics(found.st_size, found.st_mtime_ns)


class Folder(NamedTuple):
    path: str
    files: Any = LocalFiles

    def __truediv__(self, name: str) -> str:
        return os.path.join(self.path, name)

    def has(self, name: str) -> bool:
        return bool(self.files.exists(self / name))

    def read(self, name: str) -> bytes:
        with self.files.GFile(self / name, "rb") as file:
            return bytes(file.read())

    def names(self, inner: str) -> list[str]:
        """Those in an inner folder, which need not exist."""
        return [name.rstrip("/") for name in self.files.listdir(self / inner)] if self.has(inner) else []
