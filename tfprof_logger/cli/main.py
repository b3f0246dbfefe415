"""Picks the subcommand, and turns errors into a message and an exit status."""

import argparse
import gc
import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from tfprof_logger import __version__
from tfprof_logger.errors import ProfileError
from tfprof_logger.redaction import without_secrets
from .status import Status
from .streams import say

COMMANDS = {
    "report": ("PATH...", "print the totals of models, one row each"),
    "show": ("PATH [--view V]", "print a view of one model: its layers, ops, code or memory"),
    "log": ("PATH LOG_DIR", "write the op log and TensorBoard's files for a model file"),
    "diff": ("OLD NEW", "compare two models, in total and by layer"),
    "measure": ("PATH", "run a model and print its time and memory by layer"),
}
_DESCRIPTION = """What a TensorFlow model costs. Each command has its own --help.

examples:
  tfprof-logger report saved_model/
  tfprof-logger show saved_model/ --shape input_ids=1,128
  tfprof-logger log saved_model/ logs && tensorboard --logdir logs
"""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        super().error(without_secrets(message))  # It repeats the arguments that it does not take.


def _parser(arguments: Sequence[str]) -> argparse.ArgumentParser:
    verbatim = argparse.RawDescriptionHelpFormatter
    parser = _Parser(prog="tfprof-logger", description=_DESCRIPTION, formatter_class=verbatim)
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, (operands, summary) in COMMANDS.items():
        command = commands.add_parser(
            name, help=summary, usage=f"%(prog)s {operands} [options]", formatter_class=verbatim
        )
        if name in arguments[:1]:  # Only the chosen one is imported.
            module = import_module(f".{name}", __package__)
            command.description = module.__doc__
            module.add_arguments(command)
            command.add_argument("--debug", action="store_true", help="show the traceback of an error")
            command.set_defaults(run=module.run)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    parsed = _parser(arguments).parse_args(arguments or ["--help"])
    # Each is None if the caller closed it.
    sys.stdout, sys.stderr = (stream or open(os.devnull, "w") for stream in (sys.stdout, sys.stderr))  # noqa: SIM115
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")  # TensorFlow's errors reach us as exceptions.
    gc.set_threshold(100_000)  # The tables are many small objects that hold no cycles.
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: _say("warning", message)
        try:
            return int(parsed.run(parsed))
        except KeyboardInterrupt:
            return Status.INTERRUPTED
        except Exception as error:  # noqa: BLE001
            if parsed.debug:
                import traceback

                for line in "".join(traceback.format_exception(error)).splitlines():
                    say(line)
                return Status.FAILED
            expected = isinstance(error, (ProfileError, OSError))
            _say("error", error if expected else f"{type(error).__name__}: {error} (--debug shows the traceback)")
            return Status.FAILED


def _say(kind: str, message: object) -> None:
    """Prints an error or a warning on one line, with any indented lines of detail joined to it."""
    say(f"tfprof-logger: {kind}:", *str(message).split("\n  "))
