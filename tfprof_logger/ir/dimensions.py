"""Numbers that the walk does not know.

An `Unknown` absorbs arithmetic and remembers where it came from, so a rule is written as plain
arithmetic on dimensions. One object stands for one number: a rule must never hand on an input's
`Unknown` for a quantity that may differ from it.
"""

from __future__ import annotations

from typing import Literal, NamedTuple, NoReturn, cast


class Origin(NamedTuple):
    """Why a number is unknown, and the input or op that it came from."""

    kind: Literal["input", "value", "data", "rule", "invalid", "loop", "branch"]
    name: str


class Undecided(Exception):  # noqa: N818 (a signal to the walk, not an error)
    """A rule needs a number that is unknown. The walk catches this and looks elsewhere."""

    def __init__(self, unknown: Unknown) -> None:
        self.unknown = unknown


class Unknown:
    __slots__ = ("origin",)

    def __init__(self, origin: Origin) -> None:
        self.origin = origin

    def other(self, _: object = None) -> Unknown:
        """Another number that is unknown for the same reason."""
        return Unknown(self.origin)

    def __add__(self, other: Number) -> Dim:
        if type(other) is Remainder and other.part is self:
            return other.whole
        return self if other == 0 else self.other()

    def __mul__(self, other: Number) -> Dim:
        return 0 if other == 0 else self if other == 1 else self.other()

    def __floordiv__(self, other: Number) -> Dim:
        return self if other == 1 else self.other()

    def __neg__(self) -> Dim:
        return self * -1

    def __radd__(self, other: Number) -> Dim:
        return self + other

    def __rmul__(self, other: Number) -> Dim:
        return self * other

    def __sub__(self, other: Number) -> Dim:
        return self + -other

    def __rsub__(self, other: Number) -> Dim:
        return Remainder(other, self) if type(other) is int and type(self) is Unknown else cast(Dim, -self + other)

    __rfloordiv__ = __mod__ = __rmod__ = __pow__ = other

    def _undecided(self, _: object = None) -> NoReturn:
        raise Undecided(self)

    __bool__ = __index__ = __lt__ = __le__ = __gt__ = __ge__ = _undecided

    def __repr__(self) -> str:
        return "?"


Dim = int | Unknown
Number = int | float | Unknown  # An element of a tensor. A truth value is an int.


class Remainder(Unknown):
    """`whole - part`, which gives `whole` again when `part` is added, as when a detector pads its boxes."""

    __slots__ = ("part", "whole")

    def __init__(self, whole: int, part: Unknown) -> None:
        self.origin, self.whole, self.part = part.origin, whole, part

    def __add__(self, other: Number) -> Dim:
        return self.whole if other is self.part else super().__add__(other)


class Progression(Unknown):
    """`start + step * t` on trip t of the loop that is its origin."""

    __slots__ = ("start", "step")

    def __init__(self, origin: Origin, start: int, step: int) -> None:
        self.origin, self.start, self.step = origin, start, step

    def at(self, trip: int) -> int:
        return self.start + self.step * trip

    def _line(self, start: int, step: int) -> Dim:
        return Progression(self.origin, start, step) if step else start

    def __add__(self, other: Number) -> Dim:
        if isinstance(other, int):
            return self._line(self.start + other, self.step)
        if isinstance(other, Progression) and other.origin is self.origin:
            return self._line(self.start + other.start, self.step + other.step)
        return (other if isinstance(other, Unknown) else self).other()

    def __mul__(self, other: Number) -> Dim:
        if isinstance(other, int):
            return self._line(self.start * other, self.step * other)
        return (other if isinstance(other, Unknown) else self).other()


class Threshold(Unknown):
    """A truth value that is `before` until it first changes, on trip `trip` of its origin.

    If it is not `exact`, data may change it sooner.
    """

    __slots__ = ("before", "exact", "trip")

    def __init__(self, origin: Origin, before: bool, trip: int, exact: bool = True) -> None:
        self.origin, self.before, self.trip, self.exact = origin, before, trip, exact


def less(a: Number, b: Number) -> bool | Unknown:
    """`a < b`, where either may be unknown."""
    difference = a - b
    if not isinstance(difference, Unknown):
        return bool(difference < 0)
    if not isinstance(difference, Progression):
        return difference.other()
    start, step = difference.start, difference.step
    if (start < 0) == (step < 0):
        return start < 0
    trip = -(start // step) if start < 0 else start // -step + 1
    return Threshold(difference.origin, start < 0, trip)


def equal(a: Number, b: Number) -> bool | Unknown:
    """`a == b`, where either may be unknown."""
    difference = a - b
    if not isinstance(difference, Unknown):
        return bool(difference == 0)
    if not isinstance(difference, Progression):
        return difference.other()
    trip, remainder = divmod(-difference.start, difference.step)
    if remainder or trip < 0:
        return False
    return Threshold(difference.origin, trip == 0, trip or 1)


def negate(a: Number) -> bool | Unknown:
    if isinstance(a, Threshold):
        return Threshold(a.origin, not a.before, a.trip, a.exact)
    return a.other() if isinstance(a, Unknown) else not a


def both(a: Number, b: Number) -> bool | Unknown:
    """`a and b`, where either may be unknown."""
    if not isinstance(a, Unknown):
        return (b if isinstance(b, Unknown) else bool(b)) if a else False
    if not isinstance(b, Unknown):
        return a if b else False
    bounds = [x for x in (a, b) if isinstance(x, Threshold) and x.before]
    if not bounds or bounds[0].origin is not bounds[-1].origin:
        return a.other()
    exact = len(bounds) == 2 and bounds[0].exact and bounds[1].exact
    return Threshold(bounds[0].origin, True, min(x.trip for x in bounds), exact)


def either(a: Number, b: Number) -> bool | Unknown:
    return negate(both(negate(a), negate(b)))
