import shutil

import streetloc
from streetloc.pipeline import extract


def test_commits_are_followed_and_the_model_loads_again_only_for_another_network(
    serve, marked, town_photos, tmp_path, monkeypatch
):
    folder = shutil.copytree(marked.locator.index.folder, tmp_path / "index")
    client, loads, load = serve(streetloc.Locator(folder)), [], extract.load_models
    monkeypatch.setattr(extract, "load_models", lambda *a, **k: loads.append(a) or load(*a, **k))
    table, added = tmp_path / "more.csv", town_photos[3]
    table.write_text(f"path,lat,lon\n{added},41.001,-35\n")

    def ask():
        return client.post("/api/locate", files={"photo": added.read_bytes()})

    before = client.get("/api/index").json()
    assert ask().json()["candidates"][0]["lat"] == 41
    streetloc.build(folder, table)
    assert ask().json()["candidates"][0]["lat"] == 41.001
    after = client.get("/api/index").json()
    assert (before["images"], after["images"]) == (1, 2)
    assert before["commit"] != after["commit"]
    assert not loads

    shutil.rmtree(folder)
    assert ask().status_code == client.get("/api/health").status_code == 503

    streetloc.build(folder, table, recipe="orb")
    assert ask().json()["candidates"][0]["lat"] == 41.001
    assert loads
