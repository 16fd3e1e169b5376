from types import SimpleNamespace

import numpy as np
import pytest

import streetloc
from streetloc.query.matching import MATCHERS, Reference, count_agreeing, match_distinctive, match_mutual

SETTINGS = streetloc.load_recipe("default").verify


def reference(points, descriptors, voters=None):
    return Reference(SimpleNamespace(voters=voters), SimpleNamespace(points=points), descriptors)


@pytest.mark.parametrize("matcher", MATCHERS.values())
def test_features_are_paired_whatever_their_order(photo, matcher):
    query, order = photo(), np.random.default_rng(1).permutation(192)
    [pairs] = matcher(query, [reference(query.points[order] + 5, query.descriptors[order])], SETTINGS)
    assert len(pairs.query) == 192
    assert (order[pairs.reference] == pairs.query).all()


def test_only_a_views_voters_are_paired(photo):
    query = photo()
    [pairs] = match_mutual(query, [reference(query.points, query.descriptors, np.array([3, 7]))], SETTINGS)
    assert sorted(pairs.query) == [3, 7]


def test_what_every_view_shows_counts_for_none_of_them(photo):
    query, common = photo(), np.arange(192) < 96
    others = [np.where(common[:, None], query.descriptors, photo(n).descriptors) for n in range(1, 40)]
    own, *_ = match_distinctive(
        query, [reference(query.points, d) for d in (query.descriptors, *others)], SETTINGS
    )
    assert own.weights[common[own.query]].sum() < 1e-3 < own.weights[~common[own.query]].min()


def test_in_a_short_list_each_view_is_weighed_by_its_own_pairs_alone(photo):
    query, random = photo(), np.random.default_rng(2)
    kept = [random.permutation(192)[:count] for count in (0, 150, 1, 0, 60)]
    views = [reference(query.points[rows] * 1.1, query.descriptors[rows]) for rows in kept]
    for view, together in zip(views, match_distinctive(query, views, SETTINGS), strict=True):
        [alone] = match_distinctive(query, [view], SETTINGS)
        for column, expected in zip(together, alone, strict=True):
            np.testing.assert_array_equal(column, expected)
        agreeing = count_agreeing(query.points[alone.query], view.window.points[alone.reference])
        np.testing.assert_allclose(alone.weights, 0.7 * np.sqrt(agreeing), rtol=1e-4)
    assert match_distinctive(query, [], SETTINGS) == []


def test_a_pair_that_moves_against_its_neighbours_has_no_support():
    here = np.array([[0, 0], [20, 0], [0, 20], [20, 20]], np.float32)
    there = here + np.array([[50, 0], [50, 0], [50, 0], [-10, 0]], np.float32)
    assert count_agreeing(here, there).tolist() == [2, 2, 2, 0]
