"""The table of output formats, and the choice of one by name or by a file's extension."""

import os
import re
import shutil
from collections.abc import Collection
from importlib import import_module
from typing import NamedTuple, TextIO

from tfprof_logger.errors import ProfileError, listing
from tfprof_logger.views.sheet import Sheet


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
    "json": Format((".json",), "data_formats.render_json"),
    "jsonl": Format((".jsonl", ".ndjson"), "data_formats.render_json_lines"),
    "csv": Format((".csv",), "data_formats.render_csv"),
    "markdown": Format((".md", ".markdown"), "markup_tables.render_markdown"),
    "html": Format((".html", ".htm"), "markup_tables.render_html_table"),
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


def style_for(stream: TextIO | None, exact: bool = False) -> Style:
    """The style that suits a stream which is about to be printed to. It honours COLUMNS and NO_COLOR."""
    is_terminal = stream is not None and hasattr(stream, "isatty") and stream.isatty()
    width = shutil.get_terminal_size((0, 0)).columns if is_terminal or "COLUMNS" in os.environ else 0
    colour = is_terminal and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    encoding = getattr(stream, "encoding", None) or "utf-8"
    return Style(width or None, colour, exact, ascii_only=not encoding.lower().startswith("utf"))
