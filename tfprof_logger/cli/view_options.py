"""The options of a view. Each has tfprof's spelling, with underscores, and one with hyphens."""

import argparse
import re
import textwrap
from typing import Any

from tfprof_logger.estimate.roofline import peaks_of
from tfprof_logger.tables.rows import Peaks
from tfprof_logger.views.options import DETAILS, FIGURES, PATTERNS

_PATTERN_HELP = (
    "count only ops with a matching type or tag",
    "start at the rows that match",
    "leave out what is beneath the rows that match",
    "show only the rows that match",
    "hide the rows that match",
)


def spellings(name: str) -> list[str]:
    return list(dict.fromkeys([f"--{name}", f"--{name.replace('_', '-')}"]))


def _truth(text: str) -> bool:
    if text.lower() not in ("true", "false", "1", "0"):
        raise argparse.ArgumentTypeError(f"'{text}' is neither true nor false")
    return text.lower() in ("true", "1")


def _amount(text: str) -> float:
    try:
        return int(text.replace(",", "")) if text.replace(",", "").isdecimal() else float(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"'{text}' is not a number. Write it as 1000000 or 1e6") from None


def _peaks(text: str) -> Peaks:
    try:
        return peaks_of([float(part) * 1e9 for part in re.split(r"[\s,;]+", text.strip())])
    except ValueError:
        raise argparse.ArgumentTypeError(f"'{text}' is not GFLOP/s and GB/s. Write it as 2000,100") from None


def add_peak_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--peaks", type=_peaks, metavar="GFLOPS,GBPS", help="a machine's peak GFLOP/s and GB/s")


def add_view_options(parser: argparse.ArgumentParser) -> None:
    figures = textwrap.fill(f"FIGURE: {', '.join(FIGURES)}", 76, subsequent_indent="  ")
    group = parser.add_argument_group(
        "rows and columns",
        f"{figures}\nREGEXES: comma-separated patterns, each of which must match a whole name\n"
        "An option with underscores may be written with hyphens.",
    )
    names = []

    def add(name: str, help: str, **settings: Any) -> None:
        first, *others = spellings(name)
        group.add_argument(first, dest=name, help=help, default=None, **settings)
        for other in others:
            group.add_argument(other, dest=name, help=argparse.SUPPRESS, default=None, **settings)
        names.append(name)

    add("max_depth", "levels of a tree, whose root is 1, or parts of a layer's name", type=int, metavar="N")
    add("top", "at most this many rows in a list, or under each row of a tree", type=int, metavar="N")
    add("order_by", "name, execution or a FIGURE", metavar="KEY")
    add("select", f"the columns: FIGUREs, {', '.join(DETAILS)}", metavar="A,B")
    add("metric", "the FIGURE that shares, pstats and pprof show (default: flops)", metavar="FIGURE")
    for name in FIGURES:
        help = "hide rows below N; there is a --min_FIGURE for each FIGURE" if name == "flops" else argparse.SUPPRESS
        add(f"min_{name}", help, type=_amount, metavar="N")
    for name, help in zip(PATTERNS, _PATTERN_HELP, strict=True):
        add(name, help, metavar="REGEXES")
    switch = {"type": _truth, "nargs": "?", "const": True, "metavar": "true"}  # tfprof's takes a value.
    add("account_displayed_op_only", "totals cover only the rows shown", **switch)
    add("all_rows", "show rows with no cost too", action="store_true")
    add("all_frames", "show TensorFlow's and Keras's frames in the code view", action="store_true")
    group.add_argument("--no_fold", "--no-fold", dest="fold", action="store_false", help="do not fold only children")
    add("step", "one step of a log directory or of the runs (default: all runs)", type=int, metavar="N")
    add("variant", "which variant of a measured profile", metavar="NAME")
    add("statistic", "how steps are summed up: median, min or mean", metavar="NAME")
    parser.set_defaults(view_option_names=[*names, "fold"])


def view_settings(arguments: argparse.Namespace) -> dict[str, Any]:
    """The keywords for `Profile.view`."""
    return {name: getattr(arguments, name) for name in arguments.view_option_names}
