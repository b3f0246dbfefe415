"""What every front end makes of a source: a model, which yields a program for each way of calling it."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from typing import IO, NamedTuple

from tfprof_logger.ir.options import NO_OPTIONS, Options
from tfprof_logger.ir.program import Program

Tags = Collection[str] | str | None  # As text, they are separated by commas.


class ModelFile(NamedTuple):
    """An open file, or a member of an archive, as a reader is given it."""

    stream: IO[bytes]
    size: int
    stored: int  # Its own size, or that of the archive that holds it.
    name: str  # For messages.
    member: str  # Its path within an archive, or "".
    head: bytes
    tags: Tags  # Which of several graphs to read.
    constants: bool  # Whether to keep large constants. Counting needs none, and running needs all.


class Invocation(NamedTuple):
    """How a model is called, and how much is wanted of its program."""

    signature: str | None = None
    examples: Sequence[object] = ()
    training: bool = False
    options: Options = NO_OPTIONS  # A model that is traced takes its inputs' sizes from these.
    labelled: bool = True  # Whether layer types and stacks are wanted. Totals need neither.
    stacks: bool = True


class Model(ABC):
    """A source that has been opened, and can be counted any number of times."""

    path = ""  # As it was given, less a URL's secrets. "" for an object in memory.
    file = ""  # The path itself, or the saved_model.pb in it.
    is_traced = False  # Whether it is called with its inputs, and not fed them by name.

    @abstractmethod
    def program(self, invocation: Invocation) -> Program: ...

    def signatures(self) -> list[str]:
        return []
