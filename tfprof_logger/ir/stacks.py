"""The lines of Python that made an op."""

from typing import NamedTuple


class Frame(NamedTuple):
    file: str
    line: int
    function: str
    text: str


Stack = tuple[Frame, ...]  # Outermost frame first.
