"""Unknown numbers, against the integers that they stand for."""

import operator

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tfprof_logger.ir.dimensions import Origin, Progression, Threshold, Undecided, Unknown, both, equal, less, negate

LOOP = Origin("loop", "while")
LINES = st.builds(Progression, st.just(LOOP), st.integers(-20, 20), st.integers(-4, 4).filter(bool))
NUMBERS = LINES | st.integers(-20, 20)
TRIPS = range(60)


def on_trip(number, trip):
    return number.at(trip) if isinstance(number, Progression) else number


def check_truth(ours, truths):
    """A threshold promises only the first change."""
    if isinstance(ours, Threshold):
        assert truths[: ours.trip + 1] == [ours.before] * ours.trip + [not ours.before]
    else:
        assert truths == [ours] * len(truths)


@given(NUMBERS, NUMBERS, st.integers(-3, 3))
def test_sums_and_multiples_of_progressions(a, b, factor):
    ours = (a - b) * factor + a
    assert [on_trip(ours, t) for t in TRIPS] == [
        (on_trip(a, t) - on_trip(b, t)) * factor + on_trip(a, t) for t in TRIPS
    ]


@pytest.mark.parametrize(("ours", "pythons"), [(less, operator.lt), (equal, operator.eq)])
@given(a=NUMBERS, b=NUMBERS)
def test_a_comparison_changes_on_the_right_trip(ours, pythons, a, b):
    truths = [pythons(on_trip(a, trip), on_trip(b, trip)) for trip in TRIPS]
    check_truth(ours(a, b), truths)
    check_truth(negate(ours(a, b)), [not truth for truth in truths])


def test_a_condition_on_data_leaves_only_a_bound():
    counter, data = Progression(LOOP, 0, 2), Unknown(Origin("data", "x"))
    exact, bound = both(less(counter, 9), less(counter, 20)), both(less(counter, 9), data)
    assert [(each.trip, each.exact) for each in (exact, bound)] == [(5, True), (5, False)]


def test_an_unknown_keeps_its_cause_and_decides_nothing():
    length = Unknown(Origin("input", "tokens"))
    assert (length * 3 + 1).origin == Origin("input", "tokens")
    assert (length * 0, length * 1, (100 - length) + length) == (0, length, 100)
    with pytest.raises(Undecided):
        range(length)
