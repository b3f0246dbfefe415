"""The limits on how far calls may expand. They are checked before any op is made."""

from typing import NamedTuple

from tfprof_logger.errors import ProfileError
from tfprof_logger.ir.graph import MOST_OPS, Function
from tfprof_logger.ir.traits import CONTAINERS

MOST_NAME_BYTES = 1_000_000_000
MOST_NESTING = 100


class _Extent(NamedTuple):
    """The size of a function or call, once every call in it is replaced by its body."""

    ops: int = 0
    name_bytes: int = 0
    depth: int = 0


class Expansion:
    """Adds up the sizes of the top-level calls, branches and loops that are linked."""

    def __init__(self) -> None:
        self._extents: dict[Function, _Extent] = {}
        self._ops = self._name_bytes = 0

    def admit(self, caller: Function, place: int) -> None:
        """Adds one, and refuses it if that passes a limit."""
        extent = self._of_call(caller, place, ())
        self._ops += extent.ops
        self._name_bytes += extent.name_bytes
        if self._ops > MOST_OPS:
            raise ProfileError(f"The model's calls expand to over {MOST_OPS:,} ops, the limit.")
        if self._name_bytes > MOST_NAME_BYTES:
            raise ProfileError(f"The paths of the model's ops come to over {MOST_NAME_BYTES:,} characters, the limit.")

    def _of_call(self, caller: Function, place: int, callers: tuple[Function, ...]) -> _Extent:
        bodies = _sum([self._of_function(function, callers) for _, function in caller.bodies(place)])
        if len(callers) + bodies.depth > MOST_NESTING:
            raise _too_deep()
        return bodies._replace(name_bytes=bodies.name_bytes + bodies.ops * (len(caller.names[place]) + 1))

    def _of_function(self, function: Function, callers: tuple[Function, ...]) -> _Extent:
        if function in callers:
            raise ProfileError(f"The function '{function.name}' calls itself. Recursive functions cannot be counted.")
        if len(callers) > MOST_NESTING:
            raise _too_deep()
        if function not in self._extents:
            places = (place for place, rule in enumerate(function.rules) if rule.kind in CONTAINERS)
            ops, name_bytes, depth = _sum([self._of_call(function, place, (*callers, function)) for place in places])
            self._extents[function] = _Extent(
                ops + function.size(), name_bytes + sum(map(len, function.names)), depth + 1
            )
        return self._extents[function]


def _sum(extents: list[_Extent]) -> _Extent:
    ops, name_bytes, depths = zip(_Extent(), *extents, strict=True)
    return _Extent(sum(ops), sum(name_bytes), max(depths))


def _too_deep() -> ProfileError:
    return ProfileError(f"Calls, loops and branches are nested more than {MOST_NESTING} deep, the limit.")
