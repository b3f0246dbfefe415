"""Runs a model on made-up inputs and prints its time and memory by layer.

Unlike the other commands, this one executes the model, so run only files that you trust.
Ctrl-C stops early and prints what was measured.

examples:
  tfprof-logger measure resnet50 --batch 8 --threads 1 --cpus 0x1
  tfprof-logger measure bert --shape input_ids=1,128 --variants default,no-onednn,xla,threads=2
  tfprof-logger measure resnet50 -o resnet50.trace.json
  tfprof-logger measure resnet50 --keep times.tfprof --reset 'conv5*' --runs 50
"""

import argparse
import os
import sys

from tfprof_logger.api.measuring import measure
from tfprof_logger.api.profiles import Profile, load
from tfprof_logger.errors import ProfileError
from tfprof_logger.render.formats import TABLE_FORMATS
from tfprof_logger.runs.measurement_edits import reset
from tfprof_logger.storage.output_files import writable_path
from tfprof_logger.tables.source_lines import without_source
from tfprof_logger.tables.timings import STATISTICS
from .model_options import add_model_options, model_settings
from .output_options import (
    PROFILE_FORMATS,
    add_output_options,
    chosen_format,
    emit_profile,
    emit_sheet,
    output_file,
    spare_output,
)
from .status import Status
from .view_options import add_peak_option, spellings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", metavar="PATH", help="a SavedModel, a frozen graph, a .meta file or a Keras file")
    add = parser.add_argument_group("measuring").add_argument
    add("--runs", type=int, default=10, metavar="N", help="timed runs (default: 10)")
    add("--warmup", type=int, default=2, metavar="N", help="untimed runs before them (default: 2)")
    add("--threads", type=int, metavar="N", help="the size of TensorFlow's thread pools")
    add("--cpus", metavar="LIST", help="the CPUs to run on: 0,2-3 or a mask, 0xd or 0b1101")
    add("--statistic", type=str.lower, choices=list(STATISTICS), default="median", help="(default: median)")
    add(
        "--variants",
        action="append",
        metavar="NAMES",
        help="default, no-optimizer, no-onednn, onednn, xla, no-xla, threads=N or all; all,-xla leaves one out",
    )
    add("--layer", action="append", metavar="NAME", help="keep only this layer's times; * and ? are wildcards")
    add("--top", type=int, metavar="N", help="print only the N slowest layers")
    add(*spellings("max_depth"), type=int, metavar="N", help="add up layers by N parts of their names")
    add(*spellings("no_source")[::-1], action="store_true", help="leave out source paths and lines")
    add_peak_option(parser)
    add = parser.add_argument_group("saved measurements").add_argument
    add("--keep", metavar="FILE", help="add the runs to those in this profile, which is created if need be")
    add("--reset", action="append", nargs="?", metavar="LAYER", help="first forget its runs, or one layer's times")
    add("--remove-variant", action="append", metavar="NAME", help="first forget a variant (--runs 0 does only that)")
    add_model_options(parser)
    add_output_options(parser, (*TABLE_FORMATS, *PROFILE_FORMATS))


def run(arguments: argparse.Namespace) -> int:
    chosen_format(arguments, arguments.path, arguments.keep)
    earlier = _earlier(arguments)
    if earlier and not arguments.runs:
        result = earlier
    else:
        result = measure(
            arguments.path,
            **{key: getattr(arguments, key) for key in ("runs", "warmup", "threads", "cpus", "statistic")},
            variants=arguments.variants or "default",
            layers=arguments.layer,
            peaks=arguments.peaks or True,
            progress=sys.stderr.isatty(),
            add_to=earlier,
            **model_settings(arguments),
        )
    new = [each for each in result.tables.measurements if not earlier or each not in earlier.tables.measurements]
    is_interrupted = any(measurement.cancelled for measurement in new)
    if is_interrupted and (file := output_file(arguments)) and os.path.isfile(writable_path(file)):
        spare_output(arguments, "measuring was interrupted")
    if arguments.no_source:
        result = Profile(without_source(result.tables))
    try:
        _show(result, chosen_format(arguments), arguments)
    finally:  # Whichever of the two fails, the other keeps the measurement.
        if arguments.keep:
            result.save(arguments.keep)
    if is_interrupted:
        return Status.INTERRUPTED
    return Status.INCOMPLETE if result.gaps else Status.FINE


def _show(result: Profile, form: str, arguments: argparse.Namespace) -> None:
    if form in PROFILE_FORMATS:
        emit_profile(result, arguments)
    elif result.tables.measurements:
        view = result.view("time", statistic=arguments.statistic, top=arguments.top, max_depth=arguments.max_depth)
        emit_sheet(view.sheet, arguments)


def _earlier(arguments: argparse.Namespace) -> Profile | None:
    if not arguments.keep and (arguments.reset or arguments.remove_variant):
        raise ProfileError("--reset and --remove-variant change saved measurements. Name their file with --keep.")
    if not arguments.keep or not os.path.exists(writable_path(arguments.keep)):
        return None
    tables = load(arguments.keep).tables
    if arguments.remove_variant:
        tables = reset(tables, variants=arguments.remove_variant)
    if arguments.reset:
        tables = reset(tables, layers=None if None in arguments.reset else arguments.reset)
    return Profile(tables)
