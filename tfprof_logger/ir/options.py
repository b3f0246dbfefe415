"""What a user can say about how a model is run."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from .program import EMPTY

Shapes = Mapping[str, Sequence[int | None]]


class Options(NamedTuple):
    """In each mapping the name "" stands for the model's only input, or its only loop."""

    shapes: Shapes = EMPTY
    batch: int | None = None
    values: Mapping[str, Any] = EMPTY
    trips: Mapping[str, int] = EMPTY
    outputs: Sequence[str] | None = None
    has_run: bool = False  # Whether a run is given too, which will tell the inputs' sizes.


NO_OPTIONS = Options()


def given_for(name: str, given: Mapping[str, Any], alone: bool = True) -> Any:
    """An input's entry in `shapes` or `values`, or None. `alone` says whether it may be the one with no name."""
    return given.get(name, given.get(f"{name}:0", given.get("") if alone else None))
