import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from circuitsim.verify.intervals import proportion_interval


@given(st.integers(1, 60), st.floats(0, 1) | st.floats(0, 0.05))
def test_coverage_is_at_least_as_claimed(trials, truth):
    spans = {hits: proportion_interval(hits, trials) for hits in range(trials + 1)}
    covering = [hits for hits, (low, high) in spans.items() if low <= truth <= high]
    assert (
        sum(math.comb(trials, hits) * truth**hits * (1 - truth) ** (trials - hits) for hits in covering)
        >= 0.95
    )


def test_intervals_are_tight():
    assert proportion_interval(500_000, 10**6) == pytest.approx((0.5 - 0.00098, 0.5 + 0.00098), abs=2e-6)
    assert proportion_interval(0, 10**9) == pytest.approx((0, 4.4e-9), rel=0.01)
    assert proportion_interval(0, 0) is None
