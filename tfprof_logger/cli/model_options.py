"""The options that say how a model is run, which every subcommand takes."""

import argparse
import json
import re
from typing import Any

from tfprof_logger.errors import ProfileError


def _named(text: str) -> tuple[str, str]:
    name, _, rest = text.rpartition("=")
    return name.strip(), rest.strip()


def _shape(text: str) -> tuple[str, list[int | None]]:
    name, dimensions = _named(text)
    if re.search(r"=[\s\[(]*\d", name):
        raise argparse.ArgumentTypeError(f"'{text}' holds several shapes. Repeat --shape for each input")
    parts = [part for part in re.split(r"[\s,;x×*]+", dimensions.lower().strip("[]()")) if part]  # noqa: RUF001
    if not dimensions or not all(re.fullmatch(r"[0-9]{1,18}|-1|none|\?", part) for part in parts):
        raise argparse.ArgumentTypeError(f"'{text}' is not a shape. Write it as NAME=1,128 (NAME=[] for a scalar)")
    return name, [int(part) if part.isdigit() else None for part in parts]


def _value(text: str) -> tuple[str, object]:
    name, value = _named(text)
    try:
        return name, json.loads(f"[{value}]" if "," in value and "[" not in value else value.lower())
    except ValueError:
        raise argparse.ArgumentTypeError(f"'{text}' is not a value. Write NAME=false, NAME=3 or NAME=[2,3]") from None


def _trips(text: str) -> tuple[str, int]:
    name, count = _named(text)
    if not count.isdecimal():
        raise argparse.ArgumentTypeError(f"'{text}' is not a trip count. Write it as NAME=20")
    return name, int(count)


def _batches(text: str) -> list[int]:
    if not re.fullmatch(r"[0-9]{1,18}([\s,;]+[0-9]{1,18})*", sizes := text.strip("[]() ,")):
        raise argparse.ArgumentTypeError(f"'{text}' is not a batch size. Write 8, or 1,8,32 for a row each")
    return [int(size) for size in re.findall("[0-9]+", sizes)]


def add_model_options(parser: argparse.ArgumentParser, sweeps: bool = False) -> None:
    """Adds `--shape`, `--batch` and the like. With `sweeps`, those two may each be given several values."""
    group = parser.add_argument_group("how the model is run")
    repeated: dict[str, Any] = {"action": "append", "default": []}
    several = "; several give a row each" if sweeps else ""
    group.add_argument("--shape", type=_shape, metavar="NAME=1,128", help=f"an input's dimensions{several}", **repeated)
    batch: dict[str, Any] = {"type": _batches, "action": "extend"} if sweeps else {"type": int}
    group.add_argument("--batch", metavar="N", help=f"an open first dimension (default: 1){several}", **batch)
    group.add_argument("--value", type=_value, metavar="NAME=V", help="an input's value, such as false", **repeated)
    group.add_argument("--trips", type=_trips, metavar="NAME=N", help="a loop's trip count", **repeated)
    group.add_argument("--signature", metavar="KEY", help="the SavedModel signature (default: serving_default)")
    if sweeps:
        group.add_argument("--all-signatures", action="store_true", help="give a row for each signature")
    group.add_argument("--tags", metavar="A,B", help="the SavedModel's graph (default: serve, or the only one)")
    group.add_argument("--fetch", metavar="NAME", help="count only what this output or op needs", **repeated)
    parser.set_defaults(sweeps=sweeps)


def model_settings(arguments: argparse.Namespace) -> dict[str, Any]:
    """The keywords for `profile` or, with sweeps, for `report`."""
    if len(dict(arguments.value)) < len({(name, repr(value)) for name, value in arguments.value}):
        raise ProfileError("--value gives an input several values. Only shapes and batch sizes can be swept.")
    settings = {
        "shapes": _shapes(arguments),
        "batch": arguments.batch,
        "values": dict(arguments.value),
        "trips": dict(arguments.trips),
        "signature": arguments.signature,
        "outputs": arguments.fetch or None,
    }
    if arguments.tags is not None:
        settings["tags"] = arguments.tags
    if arguments.sweeps:
        settings["all_signatures"] = arguments.all_signatures
    return settings


def _shapes(arguments: argparse.Namespace) -> dict[str, Any]:
    spellings: dict[str, str] = {}  # "x" and "x:0" are one input.
    shapes: dict[str, list[list[int | None]]] = {}
    for name, shape in arguments.shape:
        shapes.setdefault(spellings.setdefault(name.removesuffix(":0"), name), []).append(shape)
    if arguments.sweeps:
        return shapes
    for name, given in shapes.items():
        if any(shape != given[0] for shape in given):
            raise ProfileError(f"--shape gives {name or 'the input'} several shapes. Only `report` sweeps over them.")
    return {name: given[0] for name, given in shapes.items()}
