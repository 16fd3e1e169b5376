import json
from dataclasses import replace

import pytest

import streetloc
from streetloc.features.orb import OrbExtractor
from streetloc.sources.scan import scan


def test_queries_out_of_range_or_unreadable_are_counted_and_left_out_of_recall(town, town_index, tmp_path):
    first, second = list(scan(town.queries))[:2]
    rows = [
        f"{first.picture.path},{first.lat},{first.lon}",
        f"{second.picture.path},{second.lat + 0.01},{second.lon}",
    ]
    (tmp_path / "q.csv").write_text("\n".join(["path,lat,lon", *rows, f"gone.jpg,{first.lat},{first.lon}"]))
    result = streetloc.evaluate(town_index, tmp_path / "q.csv")
    assert (result.queries, result.unanswerable, result.skipped, result.duplicates) == (2, 1, 1, 0)
    assert result.recall == dict.fromkeys(range(1, 26), 100)
    assert result.outcomes[1].error_m == pytest.approx(1110, abs=30)
    assert {"decode", "extract", "shortlist", "verify"} <= result.stage_ms.keys()


def test_recipes_that_share_features_extract_each_view_once(town, tmp_path, monkeypatch):
    described, describe = [], OrbExtractor._describe
    monkeypatch.setattr(
        OrbExtractor, "_describe", lambda self, view: described.append(1) or describe(self, view)
    )
    filtered = streetloc.load_recipe("ba-orb")
    # Nearly every corner in the rendered town is on a building, so the usual threshold would drop none.
    strict = replace(filtered, filter=replace(filtered.filter, threshold=1))
    indexes = streetloc.build_each(tmp_path, town.queries, ["orb", strict])
    results = streetloc.compare(indexes, town.queries, regions=[1, 4, 9])
    assert len(described) == 6 + 6
    assert sorted(path.name for path in tmp_path.iterdir()) == ["ba-orb", "orb"]
    assert [(r.recipe, r.regions) for r in results] == [(n, g) for n in ("orb", "ba-orb") for g in (1, 4, 9)]
    assert results[3].filter_rate == pytest.approx(
        100 - 100 * results[3].shard_bytes / results[0].shard_bytes, abs=0.1
    )
    assert results[3].features < results[0].features


def test_the_command_compares_recipes_and_warns_of_duplicates(run, town, tmp_path):
    arguments = ("evaluate", tmp_path, town.queries, "--recipe", "orb", "--references", town.queries)
    done = run(*arguments, "--regions", 1, "--regions", 4, "--format", "json")
    assert "6 queries have the content or exact position of a reference" in done.stderr
    assert [json.loads(line)["recall"]["1"] for line in done.stdout.splitlines()] == [100, 100]
    assert "Oracle: the best region, chosen by the answer" in run(*arguments).stdout
