import numpy as np
import pytest

from streetloc.evaluation import measures
from streetloc.geodesy import move


def test_recall_counts_the_first_candidate_in_range():
    ranks = measures.first_hits(np.array([[25, 1, 1], [26, 90, 3], [40, 40, 40], [30, 2, 99]]), 25)
    assert ranks.tolist() == [1, 3, np.inf, 2]
    assert [measures.recall_curve(ranks)[n] for n in (1, 2, 3, 25)] == [25, 50, 75, 75]


def test_photos_chain_into_streets():
    streets = measures.group_streets(*move(0, 180, [[0, 0], [80, 0], [160, 0], [300, 0], [-70, 0]]))
    assert (streets == streets[0]).tolist() == [True, True, True, False, True]


def test_the_interval_is_wide_when_whole_streets_fail_together():
    streets = np.repeat(np.arange(10), 100)
    assert measures.street_interval(np.arange(1000) % 2 == 0, streets) == (50, 50)
    assert measures.street_interval(streets % 2 == 0, streets) == (20, 80)
    assert measures.street_interval(streets % 2 == 0, streets * 0) is None


def test_precision_and_calibration_worked_by_hand():
    confidence, right = np.array([0.15, 0.95, 0.95, 0.15]), np.array([False, True, True, True])
    assert measures.precision_by_coverage(confidence, right)[50] == 100
    assert measures.precision_by_coverage(confidence, right)[100] == 75
    assert measures.calibration_error(confidence, right) == pytest.approx((0.05 + 0.35) / 2)
