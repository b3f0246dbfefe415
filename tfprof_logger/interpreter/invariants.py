"""Guesses at what holds of a loop's variables on every trip."""

from __future__ import annotations

from typing import TypeGuard

from tfprof_logger.ir.dimensions import Origin, Progression, Remainder, Unknown
from tfprof_logger.ir.tensors import Part, Tensor, combine, is_settled

State = list[Tensor]  # One for each loop variable.


class Invariant:
    """A guess at the state on every trip from now on. A number in it is fixed, a `Progression`, or loose."""

    def __init__(self, loop: str, state: State) -> None:
        self.origin, self.state = Origin("loop", loop), state
        self.lost_shapes = False
        self._loose: set[Unknown] = set()  # These stand for any number, so every trip preserves them.

    @classmethod
    def extending(cls, loop: str, before: State, state: State) -> Invariant:
        """The guess that each integer goes on changing as it did from `before` to `state`."""
        guess = cls(loop, state)

        def extended(last: Part, now: Part) -> Part:
            if type(last) is int and type(now) is int and last != now:
                return Progression(guess.origin, now, now - last)
            return now

        guess.state = [combine(a, b, lambda _, dim: dim, extended) for a, b in zip(before, state, strict=True)]
        return guess

    def renewed(self, state: State) -> Invariant:
        """The guess for another entry: the same numbers progress and the same are loose, starting from `state`."""
        guess = Invariant(self.origin.name, state)

        def alike(now: Part, earlier: Part) -> Part:
            if self._progresses(earlier) and type(now) is int:
                return Progression(guess.origin, now, earlier.step)
            return guess._loosened(now, earlier) if self._progresses(earlier) or earlier in self._loose else now

        guess.state = [combine(a, b, alike, alike) for a, b in zip(state, self.state, strict=True)]
        return guess

    def weaken(self, following: State) -> bool:
        """Gives up whatever a trip did not preserve. Returns whether that was nothing."""
        old = self.state
        self.state = [combine(a, b, self._kept_dim, self._kept) for a, b in zip(old, following, strict=True)]
        return self.state == old

    def after(self, trips: int) -> State:
        """The state after so many more trips."""

        def value(number: Part, _: Part) -> Part:
            return number.at(trips) if self._progresses(number) else number

        return [combine(tensor, tensor, lambda dim, _: dim, value) for tensor in self.state]

    def forgets(self, state: State) -> bool:
        """Whether the guess has given up a value that `state` knows."""
        return any(is_settled(now) and not is_settled(last) for now, last in zip(state, self.after(0), strict=True))

    def _progresses(self, number: Part) -> TypeGuard[Progression]:
        return isinstance(number, Progression) and number.origin is self.origin

    def _kept(self, guess: Part, actual: Part) -> Part:
        """The guessed number if the trip preserved it, and otherwise a loose one."""
        if isinstance(guess, Unknown) and guess in self._loose:
            return guess
        if self._progresses(guess):
            if self._progresses(actual) and (actual.start, actual.step) == (guess.at(1), guess.step):
                return guess
        elif guess == actual:
            return guess
        return self._loosened(guess, actual)

    def _loosened(self, *numbers: Part) -> Unknown:
        """A new loose number. It keeps the cause of any of these that is unknown for a reason of its own."""
        cause = next((x for x in numbers if isinstance(x, Unknown) and type(x) in (Unknown, Remainder)), None)
        loose = Unknown(self.origin if cause is None else cause.origin)
        self._loose.add(loose)
        return loose

    def _kept_dim(self, guess: Part, actual: Part) -> Part:
        kept = self._kept(guess, actual)
        self.lost_shapes |= kept is not guess and not isinstance(guess, Unknown)
        return kept
