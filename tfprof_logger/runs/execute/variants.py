"""The ways of executing a model, and the names that they go by."""

import os
import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from tfprof_logger.errors import ProfileError, listing


class Variant(NamedTuple):
    name: str = "default"
    optimizer: bool = True
    onednn: bool | None = None  # None leaves a setting as it is.
    xla: bool | None = None
    threads: int | None = None
    cpus: tuple[int, ...] | None = None

    @property
    def needs_worker(self) -> bool:
        """Whether it needs a new process, because it sets something that TensorFlow reads only when it starts."""
        return (self.onednn, self.threads, self.cpus) != (None, None, None)


_CHANGES: dict[str, dict[str, Any]] = {
    "default": {},
    "no-optimizer": {"optimizer": False},
    "no-onednn": {"onednn": False},
    "onednn": {"onednn": True},
    "xla": {"xla": True},
    "no-xla": {"xla": False},
}
_ALL = ("default", "no-optimizer", "no-onednn", "xla", "threads=1")
MOST_THREADS = 1024


def variants_named(names: Iterable[str] | str, base: Variant) -> list[Variant]:
    """Parses variants' names. "+" joins changes, "all" stands for the usual five, and a leading "-" takes one out."""
    chosen: dict[str, Variant] = {}
    for typed in re.split(r"[,\s]+", (names if isinstance(names, str) else ",".join(names)).strip(", ")):
        name = typed.lower().replace("_", "-").replace("optimiser", "optimizer")
        for each in _ALL if name == "all" else [name.removeprefix("-")]:
            chosen[each] = _variant(each, base)
            if name.startswith("-"):
                del chosen[each]
    if not chosen:
        raise ProfileError("No variant is left to measure.")
    return list(chosen.values())


def _variant(name: str, variant: Variant) -> Variant:
    for part in name.split("+"):
        if threads := re.fullmatch(r"threads=([0-9]{1,9})", part):
            variant = variant._replace(threads=checked_threads(int(threads[1])))
        elif part in _CHANGES:
            variant = variant._replace(**_CHANGES[part])
        else:
            raise ProfileError(f"There is no variant '{part}'. Use: {listing([*_CHANGES, 'threads=N', 'all'])}.")
    return variant._replace(name=name)


def checked_threads(threads: int) -> int:
    if not 1 <= threads <= MOST_THREADS:
        raise ProfileError(f"threads must be from 1 to {MOST_THREADS}, not {threads}.")
    return threads


def cpus_of(given: Iterable[int] | int | str) -> tuple[int, ...]:
    """The checked numbers of the CPUs in a list, a mask, or text such as "0,2-3", "0xd" or "0b1101"."""
    if not hasattr(os, "sched_setaffinity"):
        raise ProfileError("This system does not let a process choose its CPUs. Leave cpus out.")
    allowed = os.sched_getaffinity(0)
    try:
        cpus = set(_numbers(given))
    except (TypeError, ValueError):
        raise ProfileError(
            f"cpus: {given!r} is neither a list such as 0,2-3 nor a mask such as 0xd or 0b1101."
        ) from None
    if not cpus or not cpus <= allowed:
        problem = f"CPU {min(cpus - allowed, key=str)!r} is not available" if cpus else "no CPU is chosen"
        raise ProfileError(f"cpus: {problem}. This process may use: {listing(map(str, sorted(allowed)))}.")
    return tuple(sorted(map(int, cpus)))


def _numbers(given: Iterable[int] | int | str) -> Iterable[int]:
    if isinstance(given, str) and given.strip().lower().startswith(("0x", "0b")):
        given = int(given, 0)
    if isinstance(given, int):
        if given < 0:
            raise ValueError
        return [cpu for cpu in range(given.bit_length()) if given >> cpu & 1]
    if not isinstance(given, str):
        return given
    cpus: list[int] = []
    for part in re.split(r"[,\s]+", given.strip("[], ")):
        if not (span := re.fullmatch(r"([0-9]{1,5})(?:-([0-9]{1,5}))?", part)):
            raise ValueError
        cpus += range(int(span[1]), int(span[2] or span[1]) + 1)
    return cpus
