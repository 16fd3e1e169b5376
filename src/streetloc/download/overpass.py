"""OpenStreetMap roads, fetched from Overpass through OSMnx."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import networkx as nx
import osmnx
import platformdirs
import requests
from osmnx._errors import InsufficientResponseError

from streetloc.download.client import USER_AGENT, BusyError, Client, host_of, refusal
from streetloc.drafts import replacing
from streetloc.errors import DownloadError
from streetloc.escaping import safe_line

# OSMnx widens the area by 500 m, and takes what then wraps around for a band across the whole Earth.
_MAX_LON, _MAX_LAT = 179.95, 84


def fetch_roads(shape: Any, path: Path, client: Client, url: str) -> None:
    """Add the roads in `shape`, if it has any, to the GraphML file at `path`."""
    west, south, east, north = shape.bounds
    if max(-west, east) > _MAX_LON or max(-south, north) > _MAX_LAT or east - west > 180:
        raise DownloadError(
            "OSMnx cannot fetch roads at the antimeridian or a pole; use --roads or --no-roads"
        )

    def request() -> Any:
        try:
            # Simplifying would merge a bridge with the streets that lead to it.
            return osmnx.graph_from_polygon(
                shape, network_type="all", simplify=False, retain_all=True, truncate_by_edge=True
            )
        except requests.RequestException as error:
            raise BusyError(f"cannot reach {host_of(url)} ({type(error).__name__})") from None
        except ValueError as error:
            if isinstance(error, InsufficientResponseError) or "no graph nodes" in str(error):
                return None
            raise DownloadError(
                f"the roads from {host_of(url)} are unusable: {safe_line(error)[:200]}"
            ) from None

    with _settings(url):
        graph = client.retry(url, request)
    if graph is None:
        return
    if path.exists():
        try:
            graph = nx.compose(osmnx.load_graphml(path), graph)
        except SyntaxError, ValueError, nx.NetworkXError:
            raise DownloadError(f"{path} is not a graph that OSMnx saved; move it away") from None
    with replacing(path) as partial:
        osmnx.save_graphml(graph, partial)


def _check(response: requests.Response, **_: Any) -> None:
    """Raise where OSMnx would retry without end, or take a query that timed out for a whole answer."""
    if not response.ok:
        raise refusal(response.url, response.status_code, response.headers, response.text)
    if response.is_redirect:
        return
    try:
        answer = response.json()
        remark, _ = answer.get("remark", ""), answer["elements"]
    except AttributeError, KeyError, ValueError:
        raise DownloadError(f"{host_of(response.url)} did not answer as Overpass does") from None
    if "error" in remark:
        raise BusyError(f"{host_of(response.url)} gave up: {safe_line(remark)[:200]}")


@contextmanager
def _settings(url: str) -> Iterator[None]:
    """Configure OSMnx, whose settings are global, and put everything back for the calling program."""
    ours = {
        "cache_folder": platformdirs.user_cache_path("streetloc") / "overpass",
        "doh_url_template": None,  # It would tell Google's DNS the name of a private server.
        "http_referer": USER_AGENT,
        "http_user_agent": USER_AGENT,
        "overpass_rate_limit": False,  # Its check costs a minute where a server has no status page.
        "overpass_url": url,
        "requests_kwargs": {"hooks": {"response": _check}},
        "useful_tags_way": ["bridge", "highway", "junction", "layer", "name", "oneway", "tunnel"],
    }
    settings = vars(osmnx.settings)
    theirs, resolver = {name: settings[name] for name in ours}, socket.getaddrinfo
    settings.update(ours)
    try:
        yield
    finally:
        settings.update(theirs)
        socket.getaddrinfo = resolver  # OSMnx replaces it to pin the server's address.
