"""What qualifies a count: the work that it lacks, and the choices that it rests on."""

from typing import Literal, NamedTuple

from .dimensions import Origin


class Gap(NamedTuple):
    """Work or weights that could not be counted."""

    op: str
    type: str
    cause: str
    remedy: str
    hides_macs: bool
    hides_params: bool = False
    hides_flops: bool = True

    def __str__(self) -> str:
        return f"{self.op} ({self.type}): {self.cause}. {self.remedy}"


class Assumption(NamedTuple):
    """A stated choice that leaves the count complete."""

    kind: Literal["batch", "branch", "example", "step", "parameters", "file"]
    name: str
    message: str

    def __str__(self) -> str:
        return self.message


class Missing(NamedTuple):
    """A gap as the walk finds it, before it has words: a number that came from `origin`, or else `reason`."""

    origin: Origin | None
    reason: str
    hides_macs: bool
    remedy: str = ""  # Where the origin does not tell it.
    detail: str = ""  # For a loop: what one trip costs.
