"""Writes what write_op_log writes, for a model file or a saved profile. It needs no TensorFlow.

examples:
  tfprof-logger log saved_model/ logs/ && tensorboard --logdir logs/
  tfprof-logger log saved_model/ logs/ --batch 32 --step 1000
  tfprof-logger log measured.tfprof logs/measured
"""

import argparse
import os
import shlex

from tfprof_logger.api.logger import write_op_log
from tfprof_logger.errors import ProfileError
from .model_options import add_model_options, model_settings
from .status import Status
from .streams import say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", metavar="PATH", help="a SavedModel, a graph file or a saved profile")
    parser.add_argument("log_dir", metavar="LOG_DIR", help="the folder to write to, created if need be")
    parser.add_argument("--step", type=int, metavar="N", help="keep this profile beside those of other steps")
    parser.add_argument("--log-only", action="store_true", help="write tfprof_log and nothing else")
    parser.add_argument("--no-trace", "--no-source", action="store_true", help="leave out Python stacks and paths")
    add_model_options(parser)


def run(arguments: argparse.Namespace) -> int:
    if os.path.isfile(arguments.log_dir):
        raise ProfileError(f"LOG_DIR must be a folder, but {arguments.log_dir} is a file.")
    result = write_op_log(
        arguments.path,
        arguments.log_dir,
        add_trace=not arguments.no_trace,
        step=arguments.step,
        log_only=arguments.log_only,
        **model_settings(arguments),
    )
    for assumption in result.assumptions:
        say("Assumed:", str(assumption))
    say("To see it, run: tensorboard --logdir", shlex.quote(arguments.log_dir))
    return Status.INCOMPLETE if result.gaps else Status.FINE
