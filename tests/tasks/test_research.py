import csv
import json
import shutil

import numpy as np
import pytest

import streetloc
from streetloc.geodesy import move
from streetloc.tasks.submissions import read_rankings, read_vectors


@pytest.fixture(scope="module")
def msls(town_photos, tmp_path_factory):
    """A city in the layout of raw MSLS. Rows give a key, a photo, metres north, `pano`, `all` and `d2n`."""
    city = tmp_path_factory.mktemp("train_val") / "cph"
    parts = {
        "database": [
            ("near", 0, 0, False, True, True),
            ("thinned", 1, 1, False, True, False),
            ("far", 2, 500, False, True, True),
            ("sphere", 3, 1000, True, True, True),
            ("unlisted", 4, 1500, False, False, False),
        ],
        "query": [
            ("q-right", 0, 10, False, True, True),
            ("q-wrong", 3, 510, False, True, False),
            ("q-lonely", 4, 1510, False, True, False),
            ("q-sphere", 2, 510, True, True, True),
            ("q-unlisted", 2, 510, False, False, False),
        ],
    }
    for part, rows in parts.items():
        (city / part / "images").mkdir(parents=True)
        raw, subtasks = ",key,lon,lat,ca,captured_at,pano\n", ",key,all,d2n\n"
        for n, (key, photo, north_m, pano, in_all, in_d2n) in enumerate(rows):
            shutil.copy(town_photos[photo], city / part / "images" / f"{key}.jpg")
            lat, lon = move(55.7, 12.5, (0, north_m))
            raw += f"{n},{key},{lon},{lat},0,2017-05-21,{pano}\n"
            subtasks += f"{n},{key},{in_all},{in_d2n}\n"
        (city / part / "raw.csv").write_text(raw)
        (city / part / "subtask_index.csv").write_text(subtasks)
    return city


def test_raw_msls_is_evaluated_by_its_own_rules(msls, tmp_path):
    streetloc.build(tmp_path, msls / "database", recipe="orb")
    result = streetloc.evaluate(tmp_path, msls / "query")
    assert (result.protocol, result.queries, result.unanswerable, result.skipped) == ("MSLS all", 3, 1, 0)
    assert result.missing_references == 1
    assert not {row["match_id"] for row in result.rows()} & {"sphere", "unlisted"}
    assert streetloc.evaluate_shortlist(tmp_path, msls, subtask="d2n").queries == 1


def test_rankings_are_scored_without_the_references_that_msls_leaves_out(run, msls, tmp_path):
    (file := tmp_path / "predictions.csv").write_text(
        "# a, b\nq-right sphere near far\nq-wrong near.jpg far\n"
    )
    done = run("score", msls / "database", msls / "query", "--rankings", file, "--format", "json")
    scores = json.loads(done.stdout)
    assert (scores["recall"]["1"], scores["recall"]["2"], scores["recall_of_all"]["2"]) == (50, 100, 66.67)
    for rankings, cause in (
        ({"q-right": ["near"]}, "no ranking for"),
        ({"q-right": ["x"]}, "x names no reference"),
    ):
        with pytest.raises(streetloc.InputError, match=cause):
            streetloc.score_rankings(msls / "database", msls / "query", rankings)


def test_descriptors_are_ranked_by_cosine(msls):
    references, queries = np.eye(5) * [1, 1, 9, 1, 1], np.tile([0.6, 0, 0.5, 0.9, 0], (5, 1))
    scores = streetloc.score_descriptors(msls / "database", msls / "query", references, queries)
    assert [row["rank"] for row in scores.rows()] == [1, 2, None]
    for bad, cause in (
        (queries[:4], "4 query descriptors for 5"),
        (queries * np.nan, "finite"),
        (queries[:, :3], "lengths"),
    ):
        with pytest.raises(streetloc.InputError, match=cause):
            streetloc.score_descriptors(msls / "database", msls / "query", references, bad)


@pytest.mark.parametrize(
    "text", ['\ufeffa b.jpg,"c d.jpg", e\r\n\r\n', "a b.jpg\tc d.jpg\te\t\n", "a b.jpg;c d.jpg;e"]
)
def test_rankings_may_be_saved_by_a_spreadsheet(text, tmp_path):
    (tmp_path / "r.csv").write_bytes(text.encode())
    assert read_rankings(tmp_path / "r.csv") == {"a b.jpg": ["c d.jpg", "e"]}


def test_our_own_descriptors_can_be_saved_and_scored(locator, town, town_photos, tmp_path):
    [own] = streetloc.describe(locator, town_photos[0])
    assert len(own.points) == len(own.local) == len(own.raw) > 50
    assert ((own.points > 0) & (own.points < 1)).all()
    for _ in range(2):
        assert streetloc.save_descriptors(locator, town_photos, tmp_path / "q.npz", local=True) == 6
    with np.load(tmp_path / "q.npz") as saved:
        np.testing.assert_allclose(saved["local"][: saved["offsets"][1]], own.local, atol=1e-5)
    vectors = read_vectors(tmp_path / "q.npz")
    assert (
        streetloc.score_descriptors(town.queries, town.queries, vectors, vectors, radius_m=1).recall[1] == 100
    )


def test_the_shortlist_holds_the_right_place(town_index, town):
    scores = streetloc.evaluate_shortlist(town_index, town.queries, radius_m=12)
    assert scores.queries == 6
    assert scores.recall[1] >= 60
    assert scores.recall[100] == 100


def test_rows_agree_with_the_figures_and_replace_only_their_own_kind(town_index, town, tmp_path):
    result, file = streetloc.evaluate(town_index, town.queries, quick=True), tmp_path / "rows.csv"
    for _ in range(2):
        streetloc.write_rows(result, file)
    rows = list(csv.DictReader(file.read_text("utf-8-sig").splitlines()))
    assert np.median([float(row["error_m"]) for row in rows]) == pytest.approx(
        result.median_error_m, abs=0.02
    )
    with pytest.raises(streetloc.InputError, match="exists"):
        streetloc.write_rows(result, shutil.copy(town.queries, tmp_path))
