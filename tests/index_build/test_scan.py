import faiss
import numpy as np
import pytest

from streetloc.index_build import scan
from streetloc.index_build.codebooks import Codebook
from streetloc.index_build.store import Store

VIEWS = 3000
random = np.random.default_rng(0)
CODEBOOK = Codebook(random.normal(size=(128, 16, 4)).astype(np.float32))
CODES = random.integers(256, size=(VIEWS, 64), dtype=np.uint8)
VECTORS = CODEBOOK.decode(CODES)
QUERIES = (VECTORS[::100] + random.normal(size=(30, 512))).astype(np.float32)


@pytest.fixture(params=["whole codes", "two passes", "laid out", "laid out before the last shard"])
def lists(request, stored, monkeypatch, tmp_path):
    monkeypatch.setattr(scan, "WHOLE_CODES_UP_TO", VIEWS if request.param == "whole codes" else 0)
    monkeypatch.setattr(scan, "PART_SHARDS", 8)
    shards, file = stored("pooled", CODES[:, None]), None
    if request.param.startswith("laid out"):
        blocks = scan.lay_out(shards if request.param == "laid out" else shards[:-1], CODEBOOK)
        file = tmp_path / Store(tmp_path).add("cells", blocks)
    if request.param == "laid out":
        monkeypatch.setattr(faiss.IndexIVFPQ, "add_sa_codes", None)  # Nothing is left to rearrange.
    return scan.PooledScan(shards, CODEBOOK, file)


def test_the_true_view_comes_first_and_scores_are_those_of_a_matrix_product(lists):
    similarities, views = lists.search(QUERIES, 10)
    exact = QUERIES @ VECTORS.T
    assert views[:, 0].tolist() == list(range(0, VIEWS, 100))
    np.testing.assert_allclose(similarities, np.take_along_axis(exact, views, 1), rtol=1e-4)
    assert (np.diff(similarities) <= 0).all()


def test_only_allowed_views_are_returned_and_the_rest_is_padding(lists):
    allowed = np.isin(np.arange(VIEWS), [7, 1500, 2999])
    assert sorted(lists.search(QUERIES[:1], 5, allowed)[1][0]) == [-1, -1, 7, 1500, 2999]
    assert lists.search(QUERIES[:1], 2, allowed & False)[1].tolist() == [[-1, -1]]
