import streetloc


def test_a_verdict_is_that_of_the_python_interface(client, locator, photo, town_photos):
    [expected] = streetloc.verify(locator, town_photos[0], "North Street")
    answer = client.post("/api/verify", params={"at": "north st"}, files=photo).json()
    assert answer == expected.to_dict() | {"photo": town_photos[0].name}
    explained = client.post("/api/explain", params={"at": "north st"}, files=photo).json()
    assert explained["location"] == answer
    assert explained["at_claim"]["candidate"]["lat"] > answer["candidates"][0]["lat"]
    assert "North Street" in client.post("/api/export/csv", json=[answer]).text


def test_streets_are_listed_drawn_and_searched(client, photo):
    assert client.get("/api/streets", params={"q": "th"}).json() == ["North Street", "South Street"]
    assert len(client.get("/api/place", params={"name": "east st"}).json()["lines"]) == 3
    near = client.post("/api/locate", params={"near": "East Street", "radius": 3}, files=photo).json()
    assert 0 < near["area_images"] < 9
    for route, name in ("locate", "near"), ("verify", "at"), ("report", "at"):
        refused = client.post(f"/api/{route}", params={name: "Nowhere"}, files=photo)
        assert refused.status_code == 422
        assert "no street called Nowhere" in refused.json()["error"]


def test_a_report_covers_several_uploads(client, photo):
    files = [("photo", photo["photo"]), ("photo", ("<b>.jpg", b"text"))]
    page = client.post("/api/report", params={"at": "0,0"}, files=files)
    assert page.headers["content-disposition"].startswith("attachment")
    assert "1 not covered" in page.text
    assert "1 unreadable" in page.text
    assert "<b>" not in page.text
