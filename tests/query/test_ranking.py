import numpy as np

import streetloc
from streetloc.geodesy import move
from streetloc.query.ranking import rank

SETTINGS = streetloc.load_recipe("default").verify
# Pictures 0 and 1 are neighbours, and the others stand on streets of their own.
LAT_LON = np.column_stack(move(51.5, 0, [[0, 0], [10, 0], *([0, 500 * n] for n in range(1, 5))]))


def order(*windows):
    return [ranked.picture for ranked in rank(windows, LAT_LON, SETTINGS)]


def test_each_picture_is_ranked_once_by_its_best_view(matched):
    assert order([matched(2, range(5)), matched(3, range(20)), matched(2, range(40)), matched(4, [])]) == [
        2,
        3,
        4,
    ]


def test_retrieval_decides_between_equal_evidence(matched):
    assert order([matched(2, range(9), 0.1), matched(3, range(9), 0.2)]) == [3, 2]


def test_neighbours_that_each_see_half_of_the_photo_beat_a_lone_rival(matched):
    halves = [matched(0, range(30)), matched(1, range(30, 59))]
    assert order([matched(2, range(33)), *halves, matched(3, []), matched(4, [])])[:2] == [0, 1]


def test_a_panoramas_windows_add_up(matched):
    windows = [[matched(2, range(20)), matched(rival, range(24)), matched(5, [])] for rival in (3, 4)]
    assert order(*windows)[0] == 2
