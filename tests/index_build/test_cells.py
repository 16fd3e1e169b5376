import numpy as np
import pytest

from streetloc.features.reduction import unit
from streetloc.index_build.cells import InvertedIndex, count_cells, update_cells
from streetloc.index_build.codebooks import fit_codebook
from streetloc.progress import silent

VIEWS, FEATURES = 400, 25


@pytest.fixture
def city(stored):
    vectors = unit(np.random.default_rng(0).normal(size=(VIEWS * FEATURES, 16)).astype(np.float32))
    codebook = fit_codebook(vectors[:500], 8, 8)
    codes = codebook.encode(vectors).reshape(VIEWS, FEATURES, -1)
    return vectors[::FEATURES], codebook, stored([{"codes": rows} for rows in codes])


def test_cells_follow_the_data_up_to_the_papers_number():
    assert [count_cells(entries) for entries in (0, 1000, 2**16, 800_000_000)] == [1, 1, 1024, 2**16]


def test_a_feature_finds_its_own_view_also_in_shards_that_came_after_the_cells(city):
    queries, codebook, shards = city
    cells = update_cells(shards[:3], "codes", codebook, {}, silent)
    assert len(cells["centroids"]) == 256
    lists = InvertedIndex(shards, "codes", codebook, cells)
    assert np.mean(lists.search(queries, 1)[1][:, 0] == np.arange(VIEWS)) > 0.98
    assert set(lists.search(queries[:5], 10, np.arange(VIEWS) == 333)[1].ravel()) == {333}


def test_cells_are_fitted_again_only_after_much_growth(city):
    _, codebook, shards = city
    small = update_cells(shards[:0], "codes", codebook, {}, silent)
    grown = update_cells(shards[:2], "codes", codebook, small, silent)
    assert (len(small["centroids"]), len(grown["centroids"])) == (1, 256)
    assert update_cells(shards, "codes", codebook, grown, silent)["centroids"] is grown["centroids"]
