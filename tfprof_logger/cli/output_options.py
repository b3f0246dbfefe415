"""`--format` and `-o`, which every subcommand that prints takes."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

from tfprof_logger.errors import ProfileError
from tfprof_logger.logdir.names import OURS
from tfprof_logger.render.formats import TABLE_FORMATS, Style, format_for, render, style_for
from tfprof_logger.storage.output_files import writable_path, write_file
from tfprof_logger.storage.paths import MODEL_FILE, SAVED_MODEL_FILES
from tfprof_logger.views.sheet import Sheet
from .streams import say, until_closed

if TYPE_CHECKING:
    from tfprof_logger.api.profiles import Profile

PROFILE_FORMATS = ("html", "timeline", "profile")  # These hold a whole profile, and not one view of it.


def add_output_options(parser: argparse.ArgumentParser, formats: Sequence[str] = TABLE_FORMATS) -> None:
    """Adds `--format`, `-o` and `--exact`. The first of the `formats` is the default."""
    group = parser.add_argument_group("output")
    group.add_argument("--format", metavar="F", help=f"{', '.join(formats)} (default: by -o, else {formats[0]})")
    group.add_argument("-o", "--output", metavar="FILE", help="write to a file; its extension picks the format")
    group.add_argument("--exact", action="store_true", help="never shorten a number in a table")
    parser.set_defaults(formats=formats)


def chosen_format(arguments: argparse.Namespace, *inputs: str | None) -> str:
    """The output's format. Raises if -o names one of the `inputs`. Call it first, so that a mistake costs no time."""
    path = (given := output_file(arguments)) and writable_path(given)
    if path and os.path.isfile(path) and any(_is_read_with(path, os.path.expanduser(each)) for each in inputs if each):
        raise ProfileError(f"-o would overwrite {path}, which is an input. Name another file.")
    return format_for(arguments.format, output_file(arguments), arguments.formats)


def _is_read_with(file: str, given: str) -> bool:
    """Whether a file is the path that was given, or a profile or a part of a log that is read from that folder."""
    if not os.path.isdir(given):
        return os.path.exists(given) and os.path.samefile(file, given)
    folder = os.path.join(os.path.realpath(given), "")
    file = os.path.realpath(file)
    if not file.startswith(folder) or any(os.path.exists(folder + name) for name in SAVED_MODEL_FILES):
        return False
    return bool(MODEL_FILE.search(file)) or file.startswith(folder + OURS + os.sep)


def spare_output(arguments: argparse.Namespace, reason: str) -> None:
    """Sends the result to standard output in place of the file, and as a table unless it is text for programs."""
    say("tfprof-logger:", f"{arguments.output} is left as it was, because {reason}.")
    form = chosen_format(arguments)
    arguments.format, arguments.output = form if form in TABLE_FORMATS else "table", None


def emit_sheet(sheet: Sheet, arguments: argparse.Namespace) -> None:
    style = Style(exact=arguments.exact) if output_file(arguments) else style_for(sys.stdout, arguments.exact)
    emit(render(sheet, chosen_format(arguments), style), arguments)


def emit_profile(
    result: Profile, arguments: argparse.Namespace, step: int | None = None, variant: str | None = None
) -> None:
    form = chosen_format(arguments)
    if form == "profile":
        from tfprof_logger.tables.saved_profile import is_text_name, to_bytes

        emit(to_bytes(result.tables, is_text_name(arguments.output or "")), arguments)
    else:
        emit(result.to_html() if form == "html" else result.to_timeline(None, step, variant), arguments)


def emit(content: str | bytes, arguments: argparse.Namespace) -> None:
    if path := output_file(arguments):
        write_file(path, content)
    elif isinstance(content, bytes) and sys.stdout.isatty():
        raise ProfileError(f"The format '{chosen_format(arguments)}' is binary. Name a file for it with -o.")
    else:
        print_data(content)


def print_data(content: str | bytes) -> None:
    with until_closed(sys.stdout):
        if isinstance(content, str):
            encoding = sys.stdout.encoding or "utf-8"
            sys.stdout.write(content.encode(encoding, "backslashreplace").decode(encoding))
        else:
            sys.stdout.buffer.write(content)


def output_file(arguments: argparse.Namespace) -> str | None:
    return None if arguments.output in (None, "-", "/dev/stdout") else str(arguments.output)
