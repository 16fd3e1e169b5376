import numpy as np
import pytest
from safetensors.numpy import load_file

from streetloc import StoreError, load_recipe
from streetloc.features.reduction import unit
from streetloc.index_build import inverted
from streetloc.index_build.codebooks import fit_codebook
from streetloc.index_build.store import Store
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


@pytest.fixture
def update(city, tmp_path):
    _, votes, shards = city
    return lambda count, old: (
        tmp_path / Store(tmp_path).add("cells", votes.update(shards[:count], old, silent))
    )


def test_a_feature_finds_its_own_view_also_in_shards_that_came_after_the_cells(city, update):
    queries, votes, shards = city
    cells = update(3, None)
    assert len(load_file(cells)["centroids"]) == 256
    lists = votes.open(shards, cells)
    assert np.mean(lists.search(queries, 1)[1][:, 0] == np.arange(VIEWS)) > 0.98
    assert set(lists.search(queries[:5], 10, np.arange(VIEWS) == 333)[1].ravel()) == {333}


@pytest.mark.parametrize("listed", [2, 3, 4])
@pytest.mark.parametrize("allowed", [None, np.arange(VIEWS) % 3 == 0, np.arange(VIEWS) == 333])
def test_lists_on_disk_answer_as_loaded_ones_do(city, update, monkeypatch, listed, allowed):
    queries, votes, shards = city
    plain = update(listed, None)
    expected = votes.open(shards, plain).search(queries, 5, allowed)
    monkeypatch.setattr(inverted, "RUN_SHARDS", 2)
    for cells in (update(listed, update(listed, plain)), plain):
        for found, wanted in zip(
            votes.open(shards, cells).search(queries, 5, allowed), expected, strict=True
        ):
            np.testing.assert_array_equal(found, wanted)


def test_a_start_reads_no_codes_of_listed_runs_and_still_notices_damaged_cells(city, update, monkeypatch):
    _, votes, shards = city
    monkeypatch.setattr(inverted, "RUN_SHARDS", 2)
    cells = update(4, None)
    assert votes.open(shards, cells)._loaded.ntotal == 0
    graph = load_file(cells)["graph"].tobytes()
    cells.write_bytes(cells.read_bytes().replace(graph, graph[::-1]))
    with pytest.raises(StoreError, match="is damaged"):
        votes.open(shards, cells)


def test_cells_are_fitted_again_only_after_much_growth(update):
    small = update(0, None)
    grown = update(2, small)
    first, second, third = (load_file(path)["centroids"] for path in (small, grown, update(4, grown)))
    assert (len(first), len(second)) == (1, 256)
    np.testing.assert_array_equal(third, second)
