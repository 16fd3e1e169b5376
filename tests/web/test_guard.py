import socket

import pytest

import streetloc

TOKEN = "a-token-for-these-tests"


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Host": "localhost:9000", "Origin": "http://localhost:9000"}, 200),
        ({"Host": "[::1]:9000"}, 200),
        ({"Host": "other.example"}, 403),
        ({"Host": "127.0.0.1.other.example", "Origin": "http://127.0.0.1.other.example"}, 403),
        ({"Origin": "https://other.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
    ],
)
def test_only_the_own_page_and_plain_clients_are_answered(client, headers, status):
    assert client.get("/api/index", headers=headers).status_code == status


def test_a_link_from_another_site_opens_the_page_but_cannot_frame_it(client):
    page = client.get("/", headers={"Sec-Fetch-Site": "cross-site"})
    assert page.status_code == 200
    assert "frame-ancestors 'none'" in page.headers["Content-Security-Policy"]


def test_a_token_guards_every_route_but_health(serve, locator):
    client = serve(locator, token=TOKEN)
    routes = client.get("/openapi.json").json()["paths"]
    assert "/api/locate" in routes
    for headers in ({}, {"Authorization": f"Bearer {TOKEN}x"}, {"Authorization": b"Bearer \xe9"}):
        for path, [method] in routes.items():
            status = client.request(method, path, headers=headers).status_code
            assert status == (200 if path == "/api/health" else 401)
    named = {"Authorization": f"Bearer {TOKEN}", "Host": "maps.example"}
    assert client.get("/api/index", headers=named).status_code == 200


@pytest.mark.parametrize(
    ("token", "message"), [(None, "needs a token"), ("short", "16 or more"), (TOKEN, "not in a test")]
)
@pytest.mark.parametrize("host", ["0.0.0.0", "::"])
def test_binding_beyond_loopback_is_tried_only_with_a_sound_token(locator, monkeypatch, host, token, message):
    def refuse(*_, **__):
        raise OSError("not in a test")

    monkeypatch.setattr(socket, "create_server", refuse)
    with pytest.raises(streetloc.InputError, match=message):
        streetloc.Server(locator, host=host, token=token)


@pytest.mark.parametrize(
    "url", ["tiles/{z}/{x}/{y}", "https://a.example;script-src/{z}/{x}/{y}", "https://a/b"]
)
def test_a_basemap_address_cannot_widen_the_policy(url):
    with pytest.raises(streetloc.InputError, match="looks like"):
        streetloc.Basemap(url)
