"""The errors and warnings that users see."""

import sys
import warnings
from collections.abc import Iterable

from .redaction import without_secrets

_NAMES_SHOWN = 20


class ProfileError(ValueError):
    """A model, run or option that cannot be used. The message names the cause."""

    def __init__(self, *details: object) -> None:
        super().__init__(*(without_secrets(each) if isinstance(each, str) else each for each in details))


class UnknownNameError(ProfileError):
    """`shapes`, `values` or `trips` names something that the model does not have."""

    def __init__(self, option: str, name: str, known: list[str]) -> None:
        super().__init__(option, name, known)
        self.option, self.name, self.known = option, name, known

    def __str__(self) -> str:
        kind = "loop" if self.option == "trips" else "input"
        if not self.known:
            return f"{self.option}: the model has no {kind}" + (
                f", and no op named '{self.name}'." if self.name else "."
            )
        problem = f"has no {kind} named '{self.name}'" if self.name else f"needs the {kind}'s name"
        return f"{self.option}: the model {problem}. Its {kind}s are: {listing(self.known)}."


class MissingTensorFlowError(ProfileError, ImportError):
    """The job needs TensorFlow, which is not installed."""


class ProfileWarning(UserWarning):
    """The result was produced, but is incomplete or ignores something that was passed."""


def warn(message: str) -> None:
    """Gives a ProfileWarning, attributed to the user's line that called us."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] in ("tfprof_logger", "contextlib"):
        frame, level = frame.f_back, level + 1
    warnings.warn(without_secrets(message), ProfileWarning, stacklevel=level)


def listing(names: Iterable[str], most: int = _NAMES_SHOWN) -> str:
    """Joins names with commas for a message, and cuts a long list short."""
    names = list(names)
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return (", ".join(names[:most]) or "none") + more


def damaged(problem: str) -> ProfileError:
    """The error for a graph that no framework could have written."""
    return ProfileError(f"The graph is damaged: {problem}. Export the model again.")
