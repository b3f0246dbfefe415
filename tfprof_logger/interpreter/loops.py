"""Counts a loop: trip by trip while its shapes change, and in one leap once they provably do not.

To leap, we guess that each integer goes on changing as it did on the last trip, and walk the body
once on those `Counter`s. What the walk confirms holds for every trip, by induction. The condition,
walked on the same counters, gives the trip on which the loop ends.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from tfprof_logger.ir import dtypes
from tfprof_logger.ir.dimensions import Counter, Origin, Remainder, Threshold, Unknown
from tfprof_logger.ir.tensors import Tensor, combine, is_settled
from .nodes import Node
from .tally import Count, Missing, Tally

if TYPE_CHECKING:
    from .walk import Walk

MOST_STEPPED_OPS = 1_000_000
# A leap forgets values that are not counters. A loop this short is stepped instead, to keep them.
_CHEAP_TO_STEP = 20_000
_MOST_ITEMISED_OPS = 200_000
_MERGE_INDEX = Tensor(dtypes.INT32, ())

State = list[Tensor]


class CannotStep(Exception):  # noqa: N818
    """A walk that must step through every trip met a loop that is too long, or has no known end."""


class LoopRun:
    """One entry into a loop. It leaves the last values in the outputs of the carried nodes."""

    def __init__(self, walk: Walk, node: Node, tally: Tally) -> None:
        self._walk, self._node, self._loop, self._tally = walk, node, node.loop, tally
        self._observed = walk.observation and walk.observation.entries_and_trips(node)
        self._given = walk.trips.get(node)
        if self._observed:
            entries, trips = self._observed
            self._given = trips if entries == 1 or not trips else None
        self._done = 0
        self._endless = False

    def run(self) -> None:
        state = [self._walk.fact(carried.sources[0]) for carried in self._loop.carried]
        while True:
            last_trip, goes_on = self._check(state)
            self._tally.add(last_trip)
            by_data = isinstance(goes_on, Unknown)
            if by_data and self._given is None:
                return self._run_open_ended(state, goes_on.origin, "its trip count depends on data")
            if not (self._done < (self._given or 0) if by_data else goes_on):
                return None
            if self._endless:
                return self._run_open_ended(state, None, "its condition never becomes false")
            if self._walk.stepped > MOST_STEPPED_OPS:
                reason = f"its cost changes from trip to trip, and stepping stops at {MOST_STEPPED_OPS:,} ops"
                return self._run_open_ended(state, None, reason)
            body, following = self._step()
            self._tally.add(body)
            self._done += 1
            if self._walk.stepping:
                if self._walk.stepped > _MOST_ITEMISED_OPS:
                    raise CannotStep
            elif self._done.bit_count() == 1:  # Try again after 2, 4, 8... trips: the first ones may differ.
                following = self._leap(state, following, last_trip.doubts() | body.doubts(), by_data)
            state = following

    def _check(self, state: State) -> tuple[Tally, Any]:
        for carried, tensor in zip(self._loop.carried, state, strict=True):
            carried.outputs = [tensor, _MERGE_INDEX]
        return self._walk.block(self._loop.condition), self._walk.scalar(self._loop.predicate)

    def _step(self) -> tuple[Tally, State]:
        return self._walk.block(self._loop.body), [self._walk.fact(carried.next) for carried in self._loop.carried]

    def _fixed_point(self, guess: _Invariant, stable_shapes: bool) -> tuple[Tally, Any] | None:
        """Weakens the guess until a trip preserves it. Returns that trip's costs and its condition."""
        while True:
            trip, goes_on = self._check(guess.state)
            body, following = self._step()
            held = guess.weaken(following)
            if stable_shapes and guess.lost_shapes:
                return None
            if held:
                trip.add(body)
                return trip, goes_on

    def _leap(self, before: State, state: State, doubts: set[Any], by_data: bool) -> State:
        """The state after as many more trips as can be counted at once, which may be none."""
        guess = _Invariant(self._node, state, before)
        if self._nearly_over(guess):
            return state
        stepped = self._walk.stepped
        proof = self._fixed_point(guess, stable_shapes=True)
        if proof is None or not proof[0].doubts() <= doubts:
            return state
        trip, goes_on = proof
        if not isinstance(goes_on, Unknown):
            self._endless = bool(goes_on)
            return state
        bound = goes_on if isinstance(goes_on, Threshold) and goes_on.origin is guess.origin else None
        limits = [] if bound is None else [bound.trip if bound.before else 0]
        if bound is None or not bound.exact:
            if not by_data or self._given is None:
                return state
            limits.append(self._given - self._done)
        trips = min(limits)
        if trips < 2 or (guess.forgets(state) and trips * (self._walk.stepped - stepped) < _CHEAP_TO_STEP):
            return state
        self._tally.add(trip, trips)
        self._done += trips
        return guess.after(trips)

    def _nearly_over(self, guess: _Invariant) -> bool:
        """Saves a walk of the body, which in nested loops would double the work at each level."""
        goes_on = self._check(guess.state)[1]
        return goes_on.trip < 2 or not goes_on.before if isinstance(goes_on, Threshold) else goes_on is False

    def _run_open_ended(self, state: State, origin: Origin | None, reason: str) -> None:
        """Finds what holds after any number of further trips. Only a run can say how many there were."""
        if self._walk.stepping:
            raise CannotStep
        proof = self._fixed_point(_Invariant(self._node, state), stable_shapes=False)
        trip = proof[0] if proof else Tally()
        if self._observed and origin:
            self._tally.add(trip)
            self._walk.decided_by_run.add(self._loop.condition)
            return
        self._tally.add(trip, times=0)
        flops, missing = trip.flops(), trip.missing()
        if flops or missing:
            if flops:
                reason += f" ({'at least ' if missing else ''}{flops:,} FLOPs a trip)"
            hides_macs = bool(trip.macs()) or any(gap.hides_macs for gap in missing.values())
            self._tally.counts[self._node] = Count(1, 0, 0, [], Missing(origin, reason, hides_macs))


class _Invariant:
    """A guess at what holds of the loop variables on every trip from now on."""

    def __init__(self, node: Node, state: State, before: State | None = None) -> None:
        self.origin = Origin("loop", node.name)
        self.lost_shapes = False
        self._loose: set[Unknown] = set()  # These stand for any number, so every trip preserves them.
        self.state = state
        if before is not None:
            self.state = [combine(a, b, lambda _, dim: dim, self._extended) for a, b in zip(before, state, strict=True)]

    def weaken(self, following: State) -> bool:
        """Gives up whatever a trip did not preserve. Returns whether that was nothing."""
        old = self.state
        self.state = [combine(a, b, self._kept_dim, self._kept) for a, b in zip(old, following, strict=True)]
        return self.state == old

    def after(self, trips: int) -> State:
        def value(number: Any, _: Any) -> Any:
            return number.at(trips) if self._counts_trips(number) else number

        return [combine(tensor, tensor, lambda dim, _: dim, value) for tensor in self.state]

    def forgets(self, state: State) -> bool:
        return any(is_settled(now) and not is_settled(last) for now, last in zip(state, self.after(0), strict=True))

    def _counts_trips(self, number: Any) -> bool:
        return isinstance(number, Counter) and number.origin is self.origin

    def _extended(self, before: Any, now: Any) -> Any:
        moved = type(before) is int and type(now) is int and before != now
        return Counter(self.origin, now, now - before) if moved else now

    def _kept(self, guess: Any, actual: Any) -> Any:
        if isinstance(guess, Unknown) and guess in self._loose:
            return guess
        if self._counts_trips(guess):
            if self._counts_trips(actual) and (actual.start, actual.step) == (guess.at(1), guess.step):
                return guess
        elif guess == actual:
            return guess
        cause = next((x for x in (guess, actual) if type(x) in (Unknown, Remainder)), None)
        loose = Unknown(self.origin if cause is None else cause.origin)
        self._loose.add(loose)
        return loose

    def _kept_dim(self, guess: Any, actual: Any) -> Any:
        kept = self._kept(guess, actual)
        self.lost_shapes |= kept is not guess and not isinstance(guess, Unknown)
        return kept
