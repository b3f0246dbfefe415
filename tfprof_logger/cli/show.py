"""Shows where a model's cost is. PATH is a model file, a saved profile or a log directory.

examples:
  tfprof-logger show saved_model/
  tfprof-logger show saved_model/ --order_by flops --top 10
  tfprof-logger show saved_model/ --css '#encoder > Dense'
  tfprof-logger show saved_model/ --view scope --max_depth 4 --shape input_ids=1,128
  tfprof-logger show saved_model/ --view scope -o flops.pstats && snakeviz flops.pstats
  tfprof-logger show saved_model/ -o model.html --no-source
  tfprof-logger show saved_model/ -o model.tfprof
  tfprof-logger show graph.pbtxt --op_log_path tfprof_log --run_meta_path run.pb --view op --select micros
"""

import argparse
import os
from typing import Any

from tfprof_logger.api.profiles import Profile, load, profile
from tfprof_logger.errors import ProfileError
from tfprof_logger.render.formats import SHEET_FORMATS, tfprof_output
from tfprof_logger.storage.paths import LOG
from tfprof_logger.tables.source_lines import without_source
from tfprof_logger.views.catalogue import VIEWS, view_name
from tfprof_logger.views.options import view_options
from .model_options import add_model_options, model_settings
from .output_options import PROFILE_FORMATS, add_output_options, chosen_format, emit_profile, emit_sheet
from .status import Status
from .view_options import add_peak_option, add_view_options, spellings, view_settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "views:\n" + "\n".join(f"  {name:10}{view.summary}" for name, view in VIEWS.items())
    parser.add_argument("path", metavar="PATH", nargs="?")
    parser.add_argument("--view", default="layers", metavar="V", help=f"{', '.join(VIEWS)} (default: layers)")
    parser.add_argument("--css", metavar="SELECTOR", help="highlight and add up layers or ops: #name, Type, A > B")
    parser.add_argument(*spellings("no_source")[::-1], action="store_true", help="leave out source paths and lines")
    add_model_options(parser)
    add_view_options(parser)
    add_peak_option(parser)
    files = parser.add_argument_group("tfprof's files")
    files.add_argument(*spellings("graph_path"), dest="graph_path", help=argparse.SUPPRESS)
    files.add_argument(*spellings("op_log_path"), metavar="FILE", help="an op log, for its stacks and tags")
    files.add_argument(*spellings("run_meta_path"), metavar="A,B", help="RunMetadata files, which are steps 0, 1, ...")
    add_output_options(parser, (*SHEET_FORMATS, "timeline", "profile"))


def run(arguments: argparse.Namespace) -> int:
    if named := tfprof_output(arguments.output):
        arguments.format, arguments.output = arguments.format or named[0], named[1]
    runs = [path for part in (arguments.run_meta_path or "").split(",") if (path := part.strip())]
    format = chosen_format(arguments, arguments.path, arguments.graph_path, arguments.op_log_path, *runs)
    name, settings = view_name(arguments.view), view_settings(arguments)
    view_options(settings)  # A wrong option is refused before the model is read.
    result = _opened(arguments, runs, settings)
    if arguments.no_source:
        result = Profile(without_source(result.tables))
    if arguments.peaks:
        result = Profile(result.tables._replace(peaks=arguments.peaks))
    if format in PROFILE_FORMATS:
        checked = view_options(settings)
        emit_profile(result, arguments, checked.step, checked.variant)
    else:
        view = result.view(name, css=arguments.css, **settings)
        emit_sheet(view.sheet_for(format), arguments)
    return Status.INCOMPLETE if result.gaps else Status.FINE


def _opened(arguments: argparse.Namespace, runs: list[str], view: dict[str, Any]) -> Profile:
    path, settings = arguments.path or arguments.graph_path, model_settings(arguments)
    if not path:
        raise ProfileError("Name a model file, a saved profile or a log directory: tfprof-logger show PATH.")
    if arguments.op_log_path or arguments.run_meta_path:
        from tfprof_logger.api.tfprof_files import tables_with

        log = arguments.op_log_path and os.path.expanduser(arguments.op_log_path)
        log = os.path.join(log, LOG) if log and os.path.isdir(log) else log
        return Profile(tables_with(path, log, runs, **settings))
    if view["step"] is not None and view["step"] >= 0:
        from tfprof_logger.logdir.directory import may_have_steps

        if may_have_steps(os.path.expanduser(path)):
            return load(path, step=view.pop("step"))
    return profile(path, **settings)
