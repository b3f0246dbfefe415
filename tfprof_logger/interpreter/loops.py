"""Counts a loop: trip by trip while its shapes change, and in one leap once they provably do not.

To leap, we guess that each integer goes on changing as it did on the last trip, and walk the body
once on those `Progression`s. What the walk confirms holds for every trip, by induction. The condition,
walked on the same numbers, gives the trip on which the loop ends.

A step and a proof are two walks of the body, which in a nest of loops would double the work at each level.
So during a proof, a loop that holds others starts from the guess that held for it before, and takes no step.
"""

from collections.abc import Mapping
from typing import NamedTuple

from tfprof_logger.ir import dtypes
from tfprof_logger.ir.caveats import Missing
from tfprof_logger.ir.dimensions import Number, Origin, Threshold, Unknown
from tfprof_logger.ir.graph import Op
from tfprof_logger.ir.tensors import Tensor
from .evaluation import tensor_at
from .invariants import Invariant, State
from .tally import Tally, one_run
from .walk import MOST_STEPPED_OPS, Walk

# A leap forgets values that are not progressions. A loop this short is stepped instead, to keep them.
_CHEAP_TO_STEP = 20_000
_MOST_ITEMISED_OPS = 200_000
_MERGE_INDEX = Tensor(dtypes.INT32, ())


class CannotStep(Exception):  # noqa: N818
    """A walk that must step through every trip met a loop that is too long, or has no known end."""


class _Proof(NamedTuple):
    """A guess that a trip preserves, with the cost of that trip and the value of its condition."""

    invariant: Invariant
    trip: Tally
    goes_on: Number


class Loops:
    """Counts the loops of one walk. `trips` are those that the user gave. `stepping` forbids leaps."""

    def __init__(self, trips: Mapping[Op, int], stepping: bool) -> None:
        self.trips, self.stepping = trips, stepping
        self.proofs_under_way = 0
        self.last_proofs: dict[tuple[Op, bool], _Proof] = {}  # Of each loop that holds others, by whether it leaps.
        self.wasted: dict[Op, int] = {}  # The steps that each loop's last failed proof took.

    def count(self, walk: Walk, op: Op, tally: Tally) -> None:
        """Adds one entry into a loop to the tally, and leaves the last values in the outputs of its carried ops."""
        _Entry(self, walk, op, tally).run()


class _Entry:
    def __init__(self, loops: Loops, walk: Walk, op: Op, tally: Tally) -> None:
        self._loops, self._walk, self._op, self._loop, self._tally = loops, walk, op, op.loop, tally
        self._observed = walk.observation and walk.observation.entries_and_trips(op)
        self._given = loops.trips.get(op)
        if self._observed:
            entries, trips = self._observed
            self._given = trips if entries == 1 or not trips else None
        self._done = 0
        self._endless = False

    def run(self) -> None:
        state = [tensor_at(carried.sources[0]) for carried in self._loop.carried]
        earlier = self._earlier_proof(leaps=True)
        while True:
            stepped = self._walk.stepped
            trip, goes_on = self._check(state)
            by_data = isinstance(goes_on, Unknown)
            if earlier and (self._given if by_data else goes_on):
                proof, earlier = self._prove(earlier.invariant.renewed(state), earlier.trip), None
                state = self._after(proof, self._trips_left(proof, by_data), state) if proof else state
                continue
            self._tally.add(trip)
            if isinstance(goes_on, Unknown) and self._given is None:
                return self._run_open_ended(state, goes_on.origin, "")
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
            if self._loops.stepping:
                if self._walk.stepped > _MOST_ITEMISED_OPS:
                    raise CannotStep
            elif self._done.bit_count() == 1:  # Try again after 2, 4, 8... trips: the first ones may differ.
                trip.add(body)
                following = self._leap(state, following, trip, self._walk.stepped - stepped, by_data)
            state = following

    def _earlier_proof(self, leaps: bool) -> _Proof | None:
        """Takes the proof of the last entry, if this one is part of the proof of a loop around it."""
        return self._loops.last_proofs.pop((self._op, leaps), None) if self._loops.proofs_under_way else None

    def _check(self, state: State) -> tuple[Tally, Number]:
        """Walks the condition on these values of the loop variables. Returns its cost and its value."""
        for carried, tensor in zip(self._loop.carried, state, strict=True):
            carried.outputs = [tensor, _MERGE_INDEX]
        return self._walk.block(self._loop.condition), self._walk.scalar(self._loop.predicate)

    def _step(self) -> tuple[Tally, State]:
        """Walks the body, after `_check`. Returns its cost and the next values of the loop variables."""
        return self._walk.block(self._loop.body), [tensor_at(carried.next) for carried in self._loop.carried]

    def _prove(self, guess: Invariant, like: Tally | None = None) -> _Proof | None:
        """Weakens the guess until a trip preserves it.

        For a leap, the trip must be `like` one that was counted: no shape may change, and no new doubt arise.
        """
        loops, stepped = self._loops, self._walk.stepped
        loops.proofs_under_way += 1
        held = failed = False
        while not (held or failed):
            trip, goes_on = self._check(guess.state)
            body, following = self._step()
            trip.add(body)
            held = guess.weaken(following)
            failed = like is not None and (guess.lost_shapes or not trip.doubts() <= like.doubts())
        loops.proofs_under_way -= 1
        if failed:
            loops.wasted[self._op] = self._walk.stepped - stepped
            return None
        return _Proof(guess, trip, goes_on)

    def _keep(self, proof: _Proof, leaps: bool) -> None:
        """Keeps a proof that was used, for the next entry. Only a loop that holds others needs that."""
        if any(op.kind == "loop" for op in proof.trip.counts):
            self._loops.last_proofs[self._op, leaps] = proof

    def _leap(self, before: State, state: State, last_trip: Tally, last_steps: int, by_data: bool) -> State:
        """The state after as many more trips as can be counted at once, which may be none."""
        guess = Invariant.extending(self._op.name, before, state)
        goes_on = self._check(guess.state)[1]
        if isinstance(goes_on, Threshold):
            is_worth_it = goes_on.before and goes_on.trip * last_steps > self._loops.wasted.get(self._op, 0)
        else:
            is_worth_it = goes_on is not False
        if not (is_worth_it and (proof := self._prove(guess, last_trip))):
            return state
        self._endless = not isinstance(proof.goes_on, Unknown) and bool(proof.goes_on)
        trips = self._trips_left(proof, by_data)
        loses = guess.forgets(state) or not proof.trip.unsized() <= last_trip.unsized()
        return state if loses and trips * last_steps < _CHEAP_TO_STEP else self._after(proof, trips, state)

    def _trips_left(self, proof: _Proof, by_data: bool) -> int:
        """How many trips the condition, or else the user, says are still to come. 0 if neither does."""
        goes_on = proof.goes_on
        bound = goes_on if isinstance(goes_on, Threshold) and goes_on.origin is proof.invariant.origin else None
        limits = [] if bound is None else [bound.trip if bound.before else 0]
        if bound is None or not bound.exact:
            if not (isinstance(goes_on, Unknown) and by_data) or self._given is None:
                return 0
            limits.append(self._given - self._done)
        return min(limits)

    def _after(self, proof: _Proof, trips: int, state: State) -> State:
        if trips < 1:
            return state
        self._keep(proof, leaps=True)
        self._tally.add(proof.trip, trips)
        self._done += trips
        return proof.invariant.after(trips)

    def _run_open_ended(self, state: State, origin: Origin | None, reason: str) -> None:
        """Finds what holds after any number of further trips. Only a run can say how many there were."""
        if self._loops.stepping:
            raise CannotStep
        earlier = self._earlier_proof(leaps=False)
        proof = self._prove(earlier.invariant.renewed(state) if earlier else Invariant(self._op.name, state))
        assert proof  # Only one for a leap can fail.
        self._keep(proof, leaps=False)
        trip = proof.trip
        if self._observed and origin:
            self._tally.add(trip)
            self._walk.decided_by_run.add(self._loop.condition)
            return
        self._tally.add(trip, times=0)
        flops, missing = trip.flops(), trip.missing()
        if flops or missing:
            detail = f" ({'at least ' if missing else ''}{flops:,} FLOPs a trip)" if flops else ""
            hides_macs = bool(trip.macs()) or any(gap.hides_macs for gap in missing.values())
            self._tally.counts[self._op] = one_run(self._op, missing=Missing(origin, reason, hides_macs, "", detail))
