"""Checks what a caller passed, and turns it into the options of an analysis."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from operator import index
from typing import Any

from tfprof_logger.errors import ProfileError, listing
from tfprof_logger.ir.options import Options

Dimensions = Sequence[int | None]


def options_of(
    shapes: Mapping[str, Dimensions] | Dimensions | None = None,
    batch: int | None = None,
    values: Mapping[str, Any] | None = None,
    trips: Mapping[str, int] | int | None = None,
    outputs: Any = None,
    has_run: bool = False,
) -> Options:
    """Checks the keywords of `profile`. A tensor or op may stand for its name, and a lone input or loop needs none."""
    if outputs is not None:
        outputs = _fetched(outputs)
        if not outputs:
            raise ProfileError("outputs is empty, so nothing would be counted. Leave it out to count them all.")
    return Options(
        _by_name(shapes),
        None if batch is None else whole_number("batch", batch, least=1),
        _by_name(values),
        {name: whole_number("trips", count, least=0) for name, count in _by_name(trips).items()},
        outputs,
        has_run,
    )


def keywords_of(function: Callable[..., Any]) -> list[str]:
    return list(getattr(function, "__wrapped__", function).__kwdefaults__ or ())


def check_keywords(caller: str, given: Iterable[str], taker: Callable[..., Any], *others: str) -> None:
    """Refuses a keyword that `caller` was given, and that neither `taker` takes nor `others` lists."""
    known = [*keywords_of(taker), *others]
    for name in given:
        if name not in known:
            raise ProfileError(f"{caller} has no option '{name}'. The options are: {listing(known)}.")


def _fetched(fetches: Any) -> list[str]:
    """The names in any nest that `Session.run` would take."""
    fetches = list(fetches.values()) if isinstance(fetches, Mapping) else fetches
    if isinstance(fetches, (list, tuple, set)):
        return [name for part in fetches for name in _fetched(part)]
    return [_name(fetches)]


def _name(item: Any) -> str:
    return item if isinstance(item, str) else str(getattr(item, "name", item))


def _by_name(given: Any) -> dict[str, Any]:
    if given is None:
        return {}
    return {_name(key): value for key, value in given.items()} if isinstance(given, Mapping) else {"": given}


def whole_number(option: str, given: Any, least: int) -> int:
    if not hasattr(given, "__index__") or index(given) < least:
        raise ProfileError(f"{option} must be a whole number of at least {least}, not {given!r}.")
    return index(given)
