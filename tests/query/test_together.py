import numpy as np

from streetloc.geodesy import move
from streetloc.query.ranking import Ranked
from streetloc.query.together import rank_together

# Pictures 0 to 4 stand 10 m apart on one street, and 5 to 9 on streets of their own.
LAT_LON = np.column_stack(
    move(51.5, 179.9997, [[10 * n, 0] for n in range(5)] + [[0, 500 * n] for n in range(1, 6)])
)


def ranking(*scores):
    return [Ranked(picture, score, score, []) for picture, score in scores]


def best(rankings):
    return [ranked[0].picture if ranked else None for ranked in rank_together(rankings, LAT_LON)]


def test_a_consistent_path_beats_scattered_favourites():
    assert best([ranking((5 + n, 5), (n, 4)) for n in range(5)]) == [0, 1, 2, 3, 4]


def test_unreadable_and_blocked_photos_do_not_break_the_path():
    rankings = [ranking((0, 9), (5, 0)), [], ranking((6, 1), (7, 0)), ranking((8, 5), (2, 4), (9, 0))]
    assert best(rankings)[::3] == [0, 2]
    assert best(rankings)[1] is None


def test_strong_evidence_can_jump_to_another_street():
    assert best([ranking((0, 14), (5, 0))] * 3 + [ranking((7, 14), (1, 0))] * 3) == [0, 0, 0, 7, 7, 7]
