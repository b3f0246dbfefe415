"""Compares two models: the change in the totals, and by layer with the largest first.

Each is a model file, a saved profile or a log directory. Layers are matched by name, whatever numbers Keras gave them.

examples:
  tfprof-logger diff models/1 models/2
  tfprof-logger diff baseline.tfprof saved_model/ --format markdown
  tfprof-logger diff old/ new/ --shape input_ids=1,128 --max_depth 3 --top 10
"""

import argparse

from tfprof_logger.api.profiles import Profile, profile
from tfprof_logger.errors import ProfileError, UnknownNameError
from .model_options import add_model_options, model_settings
from .output_options import add_output_options, chosen_format, emit_sheet
from .status import Status
from .view_options import spellings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("old", metavar="OLD")
    parser.add_argument("new", metavar="NEW")
    parser.add_argument(*spellings("max_depth"), type=int, metavar="N", help="compare layers by N parts of their names")
    parser.add_argument("--top", type=int, metavar="N", help="show only the N largest changes")
    add_model_options(parser)
    add_output_options(parser)


def run(arguments: argparse.Namespace) -> int:
    chosen_format(arguments, arguments.old, arguments.new)
    (old, unknown), (new, also_unknown) = (_counted(path, arguments) for path in (arguments.old, arguments.new))
    for key in unknown.keys() & also_unknown.keys():
        raise also_unknown[key]
    emit_sheet(old.diff(new, max_depth=arguments.max_depth, top=arguments.top).sheet, arguments)
    return Status.INCOMPLETE if old.gaps or new.gaps else Status.FINE


def _counted(path: str, arguments: argparse.Namespace) -> tuple[Profile, dict[tuple[str, str], ProfileError]]:
    """Counts a model without the names that it lacks, and returns their errors. The other model may have them."""
    settings = model_settings(arguments)
    unknown: dict[tuple[str, str], ProfileError] = {}
    while True:
        try:
            return profile(path, **settings), unknown
        except UnknownNameError as error:
            if not error.name or settings[error.option].pop(error.name, None) is None:
                raise
            unknown[error.option, error.name] = error
