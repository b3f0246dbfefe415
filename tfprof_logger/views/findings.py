"""One row of the advice view."""

from typing import NamedTuple


class Finding(NamedTuple):
    kind: str
    subject: str
    figure: int | None
    unit: str | None
    share: float | None
    message: str
