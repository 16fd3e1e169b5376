"""A loopback server that plays Panoramax, Mapillary, Nominatim and Overpass, and another for pictures."""

import io
import json
import math
import re
from collections import defaultdict
from dataclasses import replace
from datetime import datetime
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import parse_qsl, quote, unquote, urlsplit

import pytest
from PIL import Image

from streetloc.download import client
from streetloc.download.options import DownloadOptions
from streetloc.download.run import download_imagery as download
from streetloc.geodesy import move


@cache
def jpeg(width):
    file = io.BytesIO()
    Image.effect_noise((width, 32), 50).save(file, "JPEG")
    return file.getvalue()


def error(status, message):
    return status, {"error": {"message": message, "type": "MLYApiException"}}


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(tag, value):
    return (
        varint(tag << 3) + varint(value)
        if isinstance(value, int)
        else varint(tag << 3 | 2) + varint(len(value)) + value
    )


def vector_tile(name, layer, pictures, properties):
    """Encode the pictures in the tile "zoom/x/y" as the Mapbox Vector Tile specification says."""
    zoom, left, top = map(int, name.split("/"))
    keys, values, features = {}, {}, b""
    for picture in pictures:
        x = ((picture["lon"] + 180) / 360 * 2**zoom - left) * 4096
        y = (
            (1 - math.log(math.tan(math.radians(45 + picture["lat"] / 2))) / math.pi) / 2 * 2**zoom - top
        ) * 4096
        if 0 <= x < 4096 and 0 <= y < 4096:
            tags = b""
            for key, value in properties(picture).items():
                coded = (
                    field(1, value.encode())
                    if isinstance(value, str)
                    else field(7 if isinstance(value, bool) else 4, int(value))
                )
                tags += varint(keys.setdefault(key, len(keys))) + varint(
                    values.setdefault(coded, len(values))
                )
            features += field(
                2,
                field(2, tags)
                + field(3, 1)
                + field(4, b"\x09" + varint(2 * round(x)) + varint(2 * round(y))),
            )
    names = b"".join([*(field(3, key.encode()) for key in keys), *(field(4, value) for value in values)])
    return (
        field(3, field(15, 2) + field(1, layer.encode()) + features + names + field(5, 4096))
        if features
        else b""
    )


class World:
    """The servers' content. `faults[path]` are answers to give first; `log` has (path, query, headers)."""

    token = "MLY|1234|secret"
    box = (2.349, 48.849, 2.353, 48.852)

    def __init__(self, folder):
        self.folder, self.pictures, self.places, self.ways = folder, {}, {}, []
        self.faults, self.log, self.page_size, self.heavy = defaultdict(list), [], None, 10**6
        self.is_catalogue, self.sampled, self.items_sent = True, 1, 0
        self.servers = [ThreadingHTTPServer(("127.0.0.1", 0), self.handler()) for _ in range(2)]
        self.url, self.files = (f"http://127.0.0.1:{server.server_port}" for server in self.servers)
        self.urls = {
            f"{name}_url": f"{self.url}/{name}"
            for name in ("panoramax", "mapillary", "nominatim", "overpass")
        }
        for server in self.servers:
            Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()

    def add(self, name, east, north=0, year=2024, home=(48.85, 2.35), **extra):
        lat, lon = map(float, move(*home, (east, north)))
        plain = {"pano": True, "heading": 90, "author": "Zoé", "stac": {}, "graph": {}}
        self.pictures[name] = (
            plain | extra | {"id": name, "lat": lat, "lon": lon, "time": f"{year}-06-01T12:00:00+00:00"}
        )
        return lat, lon

    def add_way(self, points, **tags):
        self.ways.append((list(zip(*move(48.85, 2.35, points), strict=True)), {"highway": "primary", **tags}))

    def download(self, where=box, progress=lambda items, *_: items, **choices):
        options = replace(DownloadOptions(roads=False, **self.urls), **choices)
        return download(self.folder, where, options, progress)

    def transferred(self):
        return sorted(path.removeprefix("/files/") for path, _, _ in self.log if path.startswith("/files/"))

    def within(self, bbox):
        west, south, east, north = map(float, bbox.split(","))
        return [p for p in self.pictures.values() if west <= p["lon"] <= east and south <= p["lat"] <= north]

    def file_url(self, picture, size):
        host = picture.get("host", self.files)
        return f"{host}/files/{quote(picture['id'], safe='').replace('.', '%2E')}?size={size}"

    def panoramax(self, path, query, _headers):
        if path.startswith("map/"):
            kinds = {True: "equirectangular", False: "flat"}
            return 200, vector_tile(
                path[4:-4],
                "pictures",
                self.pictures.values(),
                lambda p: {"id": p["id"], "type": kinds[p["pano"]]},
            )
        if "filter" in query and not (self.is_catalogue and query["filter"] == "field_of_view=360"):
            return 400, {"message": "Unsupported filter parameter"}
        limit, start = int(query.get("limit", 10)), int(query.get("start", 0))
        if not 1 <= limit <= 10_000:
            return 400, {"message": "Parameter limit must be between 1 and 10000"}
        found = [p for p in self.within(query["bbox"]) if p["pano"] or "filter" not in query]
        end = start + (self.page_size or limit)
        self.items_sent += len(found[start:end])
        onward = {"rel": "next", "href": f"search?bbox={query['bbox']}&start={end}"}
        links = [{"rel": "root", "href": self.url}] + [onward] * bool(self.page_size and end < len(found))
        return 200, {
            "type": "FeatureCollection",
            "features": [*map(self.item, found[start:end])],
            "links": links,
        }

    def item(self, p):
        properties = {
            "datetime": p["time"],
            "license": "etalab-2.0",
            "geovisio:producer": p["author"],
            "view:azimuth": p["heading"],
            "pers:interior_orientation": {"field_of_view": 360} if p["pano"] else {},
        }
        return {
            "id": p["id"],
            "geometry": {"type": "Point", "coordinates": [p["lon"], p["lat"]]},
            "providers": [{"name": p["author"], "roles": ["producer"]}],
            "properties": properties | p["stac"],
            "assets": {size: {"href": self.file_url(p, size)} for size in ("hd", "sd", "thumb")},
        }

    def mapillary(self, path, query, headers):
        if headers.get("Authorization") != f"OAuth {self.token}":
            return error(401, f"Invalid OAuth access token: {headers.get('Authorization')}")
        fields = query.get("fields", "id,geometry").split(",")
        if path != "images":
            return 200, self.entity(self.pictures[path], fields)
        if "image_ids" in query:
            ids = query["image_ids"].split(",")
            if any(self.pictures[name].get("deleted") for name in ids):
                return error(400, "Unsupported get request")
            return 200, {"data": [self.entity(self.pictures[name], fields) for name in ids]}
        west, south, east, north = map(float, query["bbox"].split(","))
        if max(east - west, north - south) >= 0.01 or int(query["limit"]) > 2000:
            return error(400, "Bounding box area or limit is too large")
        if len(found := self.within(query["bbox"])) > self.heavy:
            return error(500, "Please reduce the amount of data you're asking for, then retry your request")
        return 200, {"data": [self.entity(p, fields) for p in found[:: self.sampled][: int(query["limit"])]]}

    def tiles(self, path, query, _headers):
        if query.get("access_token") != self.token:
            return error(401, "Invalid access token")
        return 200, vector_tile(
            path, "image", self.pictures.values(), lambda p: {"id": int(p["id"]), "is_pano": p["pano"]}
        )

    def entity(self, p, fields):
        known = {
            "id": p["id"],
            "geometry": {"type": "Point", "coordinates": [p["lon"], p["lat"]]},
            "camera_type": "spherical" if p["pano"] else "perspective",
            "captured_at": int(datetime.fromisoformat(p["time"]).timestamp() * 1000),
            "compass_angle": p["heading"],
            "creator": {"username": p["author"], "id": "7"},
            "thumb_2048_url": self.file_url(p, "sd"),
            "thumb_original_url": self.file_url(p, "hd"),
        } | p["graph"]
        return {name: value for name, value in known.items() if name in {"id", *fields}}

    def nominatim(self, _path, query, _headers):
        return 200, [self.places[query["q"]]] if query["q"] in self.places else []

    def overpass(self, _path, query, _headers):
        corners = re.search(r"poly:'([^']+)'", query["data"])[1].split()
        lons = [float(lon) for lon in corners[1::2]]
        elements = []
        for number, (points, tags) in enumerate(self.ways, 1):
            if any(min(lons) <= lon <= max(lons) for _, lon in points):
                nodes = [
                    {"type": "node", "id": number * 100 + i, "lat": p[0], "lon": p[1]}
                    for i, p in enumerate(points)
                ]
                elements += [
                    *nodes,
                    {"type": "way", "id": number, "nodes": [n["id"] for n in nodes], "tags": tags},
                ]
        return 200, {"version": 0.6, "elements": elements}

    def answer(self, target, form, headers):
        path, query = unquote(urlsplit(target).path), dict(parse_qsl(urlsplit(target).query or form))
        self.log.append((path, query, headers))
        if self.faults[path]:
            return self.faults[path].pop(0)
        _, service, rest = path.split("/", 2)
        return (200, jpeg(64)) if service == "files" else getattr(self, service)(rest, query, headers)

    def handler(self):
        world = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                form = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
                status, body, *extra = world.answer(self.path, form, self.headers)
                body = body if isinstance(body, bytes) else json.dumps(body).encode()
                self.send_response(status)
                for header in ({"Content-Length": len(body)} | dict(*extra)).items():
                    self.send_header(*header)
                self.end_headers()
                self.wfile.write(body)

            def do_POST(self):
                self.do_GET()

            def log_message(self, *_):
                pass

        return Handler


@pytest.fixture
def waits(monkeypatch):
    """The pauses that the client asks for, none of which takes any time."""
    asked = []
    monkeypatch.setattr(client.Client, "pause", lambda _, seconds: seconds > 0 and asked.append(seconds))
    return asked


@pytest.fixture
def world(tmp_path, monkeypatch, waits):  # noqa: ARG001
    monkeypatch.setattr("platformdirs.user_cache_path", lambda name: tmp_path / "cache" / name)
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setenv("MAPILLARY_TOKEN", World.token)
    (tmp_path / "cwd").mkdir()
    monkeypatch.chdir(tmp_path / "cwd")
    world = World(tmp_path / "ma ville")
    yield world
    for server in world.servers:
        server.shutdown()
        server.server_close()
