"""The table of output formats, and the choice of one by name or by a file's extension."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Collection
from importlib import import_module
from typing import Any, NamedTuple

from tfprof_logger.errors import ProfileError, listing
from tfprof_logger.storage.atomic import write_atomically
from tfprof_logger.storage.paths import MODEL_FILE, SAVED_MODEL_FILES, is_remote
from tfprof_logger.views.sheet import Sheet

_OPEN_STREAM = re.compile(r"/dev/std\w+|/(dev|proc/\w+)/fd/\d+")
_IN_SAVED_MODEL = re.compile(r"(.*[\\/])(assets|variables)[\\/]")
_PSTATS_OR_UTF16 = re.compile(rb"[{\xfb][()\xa8\xa9]|\xff\xfe")
_BINARY = re.compile(rb"[\0-\x08]")
_HEAD_BYTES = 8192


class Style(NamedTuple):
    width: int | None = None  # None when there is no terminal to fit.
    colour: bool = False
    exact: bool = False  # Never shorten a number.
    ascii_only: bool = False


class Format(NamedTuple):
    extensions: tuple[str, ...]
    writer: str | None = None  # "module.function" in this package. None if it is not written from a sheet.


FORMATS = {
    "table": Format((".txt", ".text", ".log"), "terminal.render"),
    "json": Format((".json",), "data.render_json"),
    "jsonl": Format((".jsonl", ".ndjson"), "data.render_json_lines"),
    "csv": Format((".csv",), "data.render_csv"),
    "markdown": Format((".md", ".markdown"), "markup.render_markdown"),
    "html": Format((".html", ".htm"), "markup.render_html_table"),
    "pstats": Format((".pstats", ".prof"), "call_graphs.render_pstats"),
    "pprof": Format((".pprof", ".pb.gz"), "call_graphs.render_pprof"),
    "timeline": Format((".trace.json", ".trace")),
    "profile": Format((".tfprof", ".pb", ".pbtxt", ".txtpb", ".textproto")),
}
TABLE_FORMATS = ("table", "json", "jsonl", "csv", "markdown")
SHEET_FORMATS = (*TABLE_FORMATS, "html", "pstats", "pprof")
ALIASES = {"md": "markdown", "text": "table", "txt": "table", "ndjson": "jsonl"}


def format_for(name: str | None, path: str | None, allowed: Collection[str]) -> str:
    """The named format, else the one that the path's extension stands for, else the first that is allowed."""
    if name is not None:
        name = ALIASES.get(name.strip().lower(), name.strip().lower())
        if name not in allowed:
            raise ProfileError(f"There is no format '{name}' here. The formats are: {listing(allowed)}.")
        return name
    if path is None or not os.path.splitext(path)[1]:
        return next(iter(allowed))
    by_extension = {extension: key for key in allowed for extension in FORMATS[key].extensions}
    if matches := [extension for extension in by_extension if path.lower().endswith(extension)]:
        return by_extension[max(matches, key=len)]
    known = listing(FORMATS[key].extensions[0] for key in allowed)
    raise ProfileError(f"The extension of '{path}' names no format. Use one of {known}, or name the format.")


def tfprof_output(text: str | None) -> tuple[str | None, str | None] | None:
    """The format and path in a value of tfprof's option `output`, such as "pprof:outfile=x.pb.gz"."""
    if text in ("", "stdout", "stdout:"):
        return None, None
    if text in ("none", "none:"):
        return None, os.devnull
    match = re.fullmatch("(file|pprof|timeline):outfile=(.+)", text or "")
    return match and ("table" if match[1] == "file" else match[1], match[2])


def render(sheet: Sheet, name: str, style: Style | None = None) -> str | bytes:
    module, _, function = str(FORMATS[name].writer).partition(".")
    rendered: str | bytes = getattr(import_module(f".{module}", __package__), function)(sheet, style or Style())
    return rendered


def style_for(stream: Any, exact: bool = False) -> Style:
    """What suits a stream that is about to be printed to. It honours COLUMNS and NO_COLOR."""
    is_terminal = hasattr(stream, "isatty") and stream.isatty()
    width = shutil.get_terminal_size((0, 0)).columns if is_terminal or "COLUMNS" in os.environ else 0
    colour = is_terminal and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    encoding = getattr(stream, "encoding", None) or "utf-8"
    return Style(width or None, colour, exact, ascii_only=not encoding.lower().startswith("utf"))


def writable_path(path: str | os.PathLike[str]) -> str:
    """The local path of an output. It is refused if there is a file which no output of ours could have left."""
    path = os.path.expanduser(path)
    if is_remote(path):
        raise ProfileError(f"{path} is a URL. Write to a local file, and copy that.")
    if os.path.isfile(path) and not _OPEN_STREAM.fullmatch(path) and _may_be_a_models(os.path.realpath(path)):
        raise ProfileError(f"The output would overwrite {path}, which looks like a model's. Name another file.")
    return path


def _may_be_a_models(file: str) -> bool:
    from tfprof_logger.tables.saved_profile import is_saved_profile

    if (part := _IN_SAVED_MODEL.match(file)) and any(os.path.exists(part[1] + name) for name in SAVED_MODEL_FILES):
        return True
    with open(file, "rb") as stream:
        head = stream.read(_HEAD_BYTES)
    is_pprof = head.startswith(b"\x1f\x8b") and not file.lower().endswith((".tar.gz", ".tgz"))
    if not head or is_saved_profile(head) or is_pprof or _PSTATS_OR_UTF16.match(head):
        return False
    return bool(MODEL_FILE.search(file) or os.path.basename(file) == "checkpoint" or _BINARY.search(head))


def write_file(path: str | os.PathLike[str], content: str | bytes) -> None:
    path = writable_path(path)
    data = content.encode(errors="backslashreplace") if isinstance(content, str) else content
    try:
        if _OPEN_STREAM.fullmatch(path) or (os.path.exists(path) and not os.path.isfile(path)):
            with open(path, "ab") as file:  # A pipe, a device or what one is redirected to must not be replaced.
                file.write(data)
        else:
            write_atomically(os.path.realpath(path), data)
    except OSError as error:
        raise ProfileError(f"{path} cannot be written: {error.strerror}.") from error
