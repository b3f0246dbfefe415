"""Opens and lists paths, local or remote. Only a URL imports fsspec."""

import os
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, Any

from tfprof_logger.errors import ProfileError
from tfprof_logger.redaction import shown_path
from .paths import LOG, MODEL_FILE, is_remote

MOST_GROWTH = 100  # Times an archive's size. Weights hardly compress, and a graph by 10 to 40 times.
MOST_FILE_BYTES = 2 << 30  # Protocol buffers go no further.
MOST_DOWNLOADED_BYTES = 64 << 30
_BLOCK = 1 << 20  # Small, so that reading ahead fetches little of the weights that are skipped.
PATIENCE_SECONDS = 30  # The wait for a connection, and for each next byte. A whole download may take any time.
RETRY_SECONDS = (0.25, 0.5, 1, 2)
_LONGEST_WAIT = 10
_BUSY = (429, 500, 502, 503, 504)


def is_web(path: str) -> bool:
    return path.lower().startswith(("http://", "https://"))


def joined(folder: str, name: str) -> str:
    return f"{folder.removesuffix('/')}/{name}" if is_remote(folder) else os.path.join(folder, name)


@contextmanager
def reading(path: str) -> Iterator[None]:
    """Turns a failure to read `path` into a ProfileError. At a URL any error counts: each store has its own classes."""
    try:
        yield
    except (ProfileError, MemoryError):
        raise
    except Exception as error:
        if not isinstance(error, OSError) and not is_remote(path):
            raise
        # A remote error's own text may hold the URL's secrets.
        raise ProfileError(f"{shown_path(path)} {_problem(error)}.") from None if is_remote(path) else error


def _problem(error: BaseException) -> str:
    """What went wrong, in words that follow the path."""
    is_missing = isinstance(error, FileNotFoundError)
    error = (is_missing and error.__cause__) or error  # fsspec wraps any failure of a web server as a missing file.
    status = getattr(error, "status", None)
    if isinstance(error, FileNotFoundError) or status in (404, 410) or (is_missing and isinstance(error, KeyError)):
        return "does not exist. Check the path"
    if isinstance(status, int) and status >= 400:
        return f"cannot be read: the server answered {status} {getattr(error, 'message', '')}".rstrip()
    reason = getattr(error, "strerror", None) or str(error) or type(error).__name__
    kind = "" if isinstance(error, OSError) else f"{type(error).__name__}: "
    return f"cannot be read: {kind}{reason.rstrip('.')}"


def _remote(url: str) -> tuple[Any, str]:
    """fsspec's file system for a URL, and the path within it."""
    import fsspec

    settings = {"get_client": _web_client} if is_web(url) else {}
    file_system, inner = fsspec.core.url_to_fs(url, **settings)
    return file_system, inner


async def _web_client(**settings: Any) -> Any:
    """An aiohttp session that honours proxy variables and retries a busy server. The user's `settings` win."""
    import aiohttp

    timeout = aiohttp.ClientTimeout(total=None, sock_connect=PATIENCE_SECONDS, sock_read=PATIENCE_SECONDS)
    defaults: dict[str, Any] = {"timeout": timeout, "trust_env": True, "middlewares": (_retrying,)}
    return aiohttp.ClientSession(**defaults | settings)


async def _retrying(request: Any, send: Any) -> Any:
    import asyncio

    for wait in RETRY_SECONDS:
        response = await send(request)
        if response.status not in _BUSY:
            return response
        asked = response.headers.get("Retry-After", "")
        response.release()
        await asyncio.sleep(min(int(asked), _LONGEST_WAIT) if asked.isdecimal() else wait)
    return await send(request)


def url_exists(url: str) -> bool:
    with reading(url):
        file_system, inner = _remote(url)
        return bool(file_system.exists(inner))


def is_file(path: str) -> bool:
    if not is_remote(path):
        return os.path.isfile(path)
    file_system, inner = _remote(path)
    return _web_info(file_system, inner) is not None if is_web(path) else bool(file_system.isfile(inner))


def _web_info(file_system: Any, url: str) -> dict[str, object] | None:
    """What a server tells of a URL, or None if nothing is there. A server that is down raises, to end the asking."""
    try:
        return dict(file_system.info(url))
    except FileNotFoundError as error:
        if getattr(error.__cause__, "status", 500 if error.__cause__ else 404) in (400, 401, 403, 404, 410):
            return None  # A store may refuse to say whether a file exists.
        raise


def is_folder(path: str) -> bool:
    if not is_remote(path):
        return os.path.isdir(path)
    file_system, inner = _remote(path)
    if is_web(path):  # There `isdir` would download a whole model to look for links in it.
        is_plain = "?" not in path and not MODEL_FILE.search(path)
        holds_model = is_plain and any(is_file(joined(path, name)) for name in ("saved_model.pb", LOG))
        return holds_model or (is_plain and (_web_info(file_system, inner) or {}).get("mimetype") == "text/html")
    return bool(file_system.isdir(inner))


def entries(folder: str) -> dict[str, bool]:
    """The names in a folder, each with whether it is a folder too."""
    if not is_remote(folder):
        with os.scandir(folder) as found:
            return {entry.name: os.path.isdir(entry) for entry in found}
    file_system, inner = _remote(joined(folder, ""))
    listed = (item for item in file_system.ls(inner, detail=True) if item["name"].rstrip("/") != inner.rstrip("/"))
    return {item["name"].rstrip("/").rpartition("/")[2]: item["type"] == "directory" for item in listed}


def matches(pattern: str) -> list[str]:
    if not is_remote(pattern):
        import glob

        return glob.glob(pattern, recursive=True)
    file_system, inner = _remote(pattern)
    return [file_system.unstrip_protocol(name) for name in file_system.glob(inner)]


@contextmanager
def opened(path: str) -> Iterator[tuple[IO[bytes], int]]:
    """Opens a file to read. Gives a stream that can seek, and its size."""
    path = os.path.expanduser(path)
    with reading(path), ExitStack() as stack:
        if is_remote(path):
            stream = _remote_stream(path, stack)
        elif stat.S_ISREG(os.stat(path).st_mode):
            stream = stack.enter_context(open(path, "rb"))
        else:
            raise ProfileError(f"{path} is a pipe or a device. Save the model to a file, and pass that.")
        size = stream.seek(0, os.SEEK_END)
        stream.seek(0)
        yield stream, size


def _remote_stream(url: str, stack: ExitStack) -> IO[bytes]:
    """Opens a URL. From a web server that cannot serve a part of a file, the whole is downloaded first."""
    file_system, inner = _remote(url)
    stream: IO[bytes] = stack.enter_context(file_system.open(inner, "rb", block_size=_BLOCK))
    if not is_web(url) or _serves_ranges(stream):
        return stream
    import tempfile

    copy = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    with file_system.open(inner, "rb", block_size=0) as download:
        while block := download.read(_BLOCK):
            copy.write(block)
            if copy.tell() > MOST_DOWNLOADED_BYTES:
                raise ProfileError(f"{url} is over {MOST_DOWNLOADED_BYTES >> 30} GiB, the limit for a download.")
    return copy


def _serves_ranges(stream: IO[bytes]) -> bool:
    try:
        stream.seek(-1, os.SEEK_END)
        stream.read(1)
    except ValueError:
        return False
    return True
