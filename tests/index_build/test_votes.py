import numpy as np
import pytest

from streetloc import load_recipe
from streetloc.features.reduction import unit
from streetloc.index_build.codebooks import fit_codebook
from streetloc.index_build.votes import VoteRetriever, count_cells
from streetloc.progress import silent

VIEWS, FEATURES = 400, 25


@pytest.fixture
def city(stored):
    vectors = unit(np.random.default_rng(0).normal(size=(VIEWS * FEATURES, 16)).astype(np.float32))
    codebook = fit_codebook(vectors[:500], 8, 8)
    codes = codebook.encode(vectors).reshape(VIEWS, FEATURES, -1)
    votes = VoteRetriever(load_recipe("paper"), {"local_codes.centroids": codebook.centroids})
    return vectors[::FEATURES], votes, stored("codes", codes)


def test_cells_follow_the_data_up_to_the_papers_number():
    assert [count_cells(entries) for entries in (0, 1000, 2**16, 800_000_000)] == [1, 1, 1024, 2**16]


def test_a_feature_finds_its_own_view_also_in_shards_that_came_after_the_cells(city):
    queries, votes, shards = city
    cells = votes.update(shards[:3], {}, silent)
    assert len(cells["centroids"]) == 256
    lists = votes.open(shards, cells)
    assert np.mean(lists.search(queries, 1)[1][:, 0] == np.arange(VIEWS)) > 0.98
    assert set(lists.search(queries[:5], 10, np.arange(VIEWS) == 333)[1].ravel()) == {333}


def test_cells_are_fitted_again_only_after_much_growth(city):
    _, votes, shards = city
    small = votes.update(shards[:0], {}, silent)
    grown = votes.update(shards[:2], small, silent)
    assert (len(small["centroids"]), len(grown["centroids"])) == (1, 256)
    assert votes.update(shards, grown, silent)["centroids"] is grown["centroids"]
