import numpy as np
import pytest

from streetloc.archive import measures

# Three relevant images, at ranks 1, 4 and 8 of 10.
RELEVANT = np.isin(np.arange(1, 11), [1, 4, 8])


def test_nmrr_charges_a_rank_beyond_twice_the_relevant_count_as_two_and_a_half_times_it():
    assert measures.nmrr(RELEVANT) == pytest.approx(((1 + 4 + 7.5) / 3 - 2) / (7.5 - 2))
    assert measures.nmrr(np.arange(10) < 3) == 0
    assert measures.nmrr(np.arange(10) > 6) == 1


def test_precision():
    assert measures.average_precision(RELEVANT) == pytest.approx((1 + 2 / 4 + 3 / 8) / 3)
    assert [measures.precision_at(RELEVANT, count) for count in (1, 2, 5, 10)] == [1, 0.5, 0.4, 0.3]


def test_eleven_points_take_the_best_precision_at_any_higher_recall():
    assert measures.interpolated_precision(RELEVANT).tolist() == [1] * 4 + [0.5] * 3 + [0.375] * 4
    assert measures.interpolated_precision(np.array([0, 1, 1], bool)) == pytest.approx([2 / 3] * 11)


def test_recall_by_count_and_by_percentage():
    third = np.arange(250) == 2
    assert [measures.recall_at(third, count) for count in (2, 3)] == [0, 1]
    assert [measures.recall_at_top(third[:size], 1) for size in (200, 201)] == [0, 1]


def test_the_five_multi_label_measures():
    found = measures.multi_label(np.array([1, 1, 0, 0], bool), np.array([[1, 1, 1, 0], [0, 1, 0, 0]], bool))
    assert found == pytest.approx(
        {
            "accuracy": (2 / 3 + 1 / 2) / 2,
            "precision": (2 / 3 + 1) / 2,
            "recall": (1 + 1 / 2) / 2,
            "f1": (4 / 5 + 2 / 3) / 2,
            "hamming_loss": 1 / 4,
        }
    )
