import random
from fractions import Fraction
from math import comb

import pytest

from callgate.core import statistics
from callgate.core.statistics import Rate, rate


def test_a_wilson_interval_ends_where_the_score_test_starts_to_reject():
    chance = random.Random(1)
    for _ in range(200):
        total = chance.randint(2, 5000)
        found = rate(chance.randint(1, total - 1), total)
        for end in (found.low, found.high):
            assert abs(found.value - end) / (end * (1 - end) / total) ** 0.5 == pytest.approx(1.96, abs=1e-3)


def test_an_interval_keeps_a_width_at_either_end_and_is_absent_without_a_count():
    assert (rate(0, 10).low, round(rate(0, 10).high, 4)) == (0, 0.2775)
    assert (round(rate(10, 10).low, 4), rate(10, 10).high) == (0.7225, 1)
    assert rate(0, 0) == Rate(0, 0, None, None, None)


def test_fishers_test_agrees_with_whole_number_arithmetic():
    chance = random.Random(2)
    for _ in range(200):
        a, b = (rate(chance.randint(0, total), total) for total in (chance.randint(1, 30), chance.randint(1, 30)))
        hits = a.hits + b.hits
        ways = [comb(a.total, one) * comb(b.total, hits - one) for one in range(hits + 1)]
        expected = Fraction(sum(one for one in ways if one <= ways[a.hits]), sum(ways))
        assert statistics.p_of_rates(a, b) == pytest.approx(float(expected))


def test_the_shortcut_for_large_counts_carries_on_where_the_exact_test_stops():
    exact = statistics.p_of_rates(rate(959, 50_000), rate(1040, 50_000))
    assert statistics.p_of_rates(rate(960, 50_000), rate(1041, 50_000)) == pytest.approx(exact, rel=0.1)


def test_a_side_with_nothing_counted_differs_from_nothing():
    assert statistics.p_of_rates(Rate(), rate(5, 5)) == statistics.p_of_samples([], [1.0]) == 1


def test_pairs_count_only_what_changed():
    assert statistics.p_of_pairs(6, 0) == pytest.approx(2 / 64)
    assert statistics.p_of_pairs(0, 0) == statistics.p_of_pairs(4, 4) == 1


def test_equal_samples_look_different_one_time_in_twenty_and_shifted_ones_nearly_always():
    chance = random.Random(3)

    def alarms(shift):
        samples = ([[round(chance.gauss(mean, 2)) for _ in range(40)] for mean in (0, shift)] for _ in range(400))
        return sum(statistics.p_of_samples(*pair) < statistics.NOISE for pair in samples) / 400

    assert 0.02 < alarms(0) < 0.08
    assert alarms(2) > 0.95


def test_holms_correction_keeps_the_order_given():
    assert statistics.adjusted([0.04, 0.01, 0.03, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.9])


def test_a_percentile_is_a_value_that_was_seen():
    assert [statistics.percentile(range(1, 11), share) for share in (0, 0.5, 0.95, 1)] == [1, 5, 10, 10]
    assert statistics.percentile([], 0.5) is None
