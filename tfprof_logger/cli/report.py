"""Prints the FLOPs, MACs and parameters of models, one row each.

A path is a model, a folder to search, a glob, a URL, or - for a list of those on standard input.

examples:
  tfprof-logger report saved_model/
  tfprof-logger report models/ 'gs://bucket/hub/*.tar.gz' -o report.html
  tfprof-logger report bert/ --shape ids=1,128 --shape ids=1,512
  tfprof-logger report model.keras --batch 1,8,32 --format csv
  tfprof-logger report models/ --max-macs 4.2G --baseline main.json --max-increase 5%

exit status: 0 fine, 1 over budget, 2 wrong usage or an unreadable model, 3 a count is incomplete
"""

import argparse
import sys
from collections.abc import Iterator

from tfprof_logger.batch.finished_report import REPORT_FORMATS, Report, json_line
from tfprof_logger.batch.model_rows import METRICS, ModelRow
from tfprof_logger.batch.report import report
from tfprof_logger.render.formats import Style, style_for
from tfprof_logger.storage.text import decoded
from .model_options import add_model_options, model_settings
from .output_options import add_output_options, chosen_format, emit, output_file, print_data, spare_output
from .status import Status
from .streams import say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="*", metavar="PATH")
    parser.add_argument("-j", "--jobs", type=int, metavar="N", help="worker processes (default: all cores)")
    add_model_options(parser, sweeps=True)
    add_output_options(parser, REPORT_FORMATS)
    group = parser.add_argument_group("budgets")
    for (metric, title), example in zip(METRICS.items(), ("4.2G", "1e9", "300M"), strict=True):
        group.add_argument(f"--max-{metric}", metavar="N", help=f"the most {title} allowed, such as {example}")
    group.add_argument("--baseline", metavar="FILE", help="an earlier JSON report to compare with")
    group.add_argument(
        "--max-increase", action="append", metavar="P%", help="growth allowed over the baseline: 5%% or macs=5%%"
    )
    group.add_argument("--allow-incomplete", action="store_true", help="exit with 0 in place of 3")


def run(arguments: argparse.Namespace) -> int:
    paths = list(_paths(arguments.paths))
    form, file = chosen_format(arguments, *paths, arguments.baseline, "/dev/stdin"), output_file(arguments)
    streams = form == "jsonl" and not file
    result = report(
        paths,
        **model_settings(arguments),
        **{f"max_{metric}": getattr(arguments, f"max_{metric}") for metric in METRICS},
        baseline=arguments.baseline,
        max_increase=_increases(arguments.max_increase),
        jobs=arguments.jobs,
        progress=False if streams and sys.stdout.isatty() else None,
        on_row=(lambda row: print_data(json_line(row) + "\n")) if streams else None,
        debug=arguments.debug,
    )
    chosen_format(arguments, *{row.path for row in result})  # A glob's matches are only known now.
    if file and (reason := result.reason_to_spare(file)):
        spare_output(arguments, reason)
        form, file = chosen_format(arguments), None
    is_table = form == "table" and not file
    only_an_error = is_table and len(result) == 1 and result[0].error
    if not streams and not only_an_error and result:
        emit(result.render(form, Style() if file else style_for(sys.stdout, arguments.exact)), arguments)
    for line in dict.fromkeys(line for row in result for line in _complaints(row, shows_gaps=is_table)):
        say("tfprof-logger:", line)
    return _status(result, arguments.allow_incomplete)


def _paths(typed: list[str]) -> Iterator[str]:
    for path in typed or ([] if sys.stdin is None or sys.stdin.isatty() else ["-"]):
        if path != "-":
            yield path
            continue
        lines = decoded(sys.stdin.buffer.read(), "surrogateescape").replace("\0", "\n").splitlines()
        yield from (line.strip().strip('"') for line in lines if line.strip() and not line.startswith("#"))


def _increases(typed: list[str] | None) -> dict[str, str] | None:
    """The allowed increase by metric. A value for one metric wins over a value for all."""
    pairs = sorted((metric.strip().lower(), amount) for metric, _, amount in (t.rpartition("=") for t in typed or ()))
    return {key: amount for metric, amount in pairs for key in ([metric] if metric else METRICS)} or None


def _complaints(row: ModelRow, shows_gaps: bool) -> Iterator[str]:
    if row.error:
        yield "error: " + (row.error if row.path.rstrip("/") in row.error else f"{row.path}: {row.error}")
    yield from (f"over budget: {row.path}: {failure}" for failure in row.over_budget)
    if row.gaps and not shows_gaps:
        yield f"incomplete: {row.path}: {row.gaps[0]}"


def _status(result: Report, allow_incomplete: bool) -> Status:
    if result.interrupted:
        return Status.INTERRUPTED
    if any(row.error for row in result):
        return Status.FAILED
    if any(row.over_budget for row in result):
        return Status.OVER_BUDGET
    return Status.FINE if result.ok or allow_incomplete else Status.INCOMPLETE
