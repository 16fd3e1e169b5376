"""Road networks, read from OpenStreetMap, GraphML, GeoJSON, GeoPackage or shapefiles."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from streetloc.areas import MAX_NAME
from streetloc.arrays import Bytes, Floats, Ints
from streetloc.errors import InputError

MAX_FILE_BYTES = 2 * 10**9
_NOT_ROADS = frozenset({"abandoned", "corridor", "elevator", "platform", "proposed", "razed"})
_ROAD_LAYER = re.compile("road|street|highway|edges|^lines$", re.IGNORECASE)
_TAGS = ("highway", "layer", "bridge", "tunnel", "name")
_NAME_COLUMNS = ("name", "fullname", "name1", "street", "street_name")
_GRAPHML = "{http://graphml.graphdrawing.org/xmlns}"

_Line = tuple[Floats, Mapping[str, Any]]
"""Longitudes and latitudes, (n, 2), and OpenStreetMap tags."""


@dataclass(frozen=True, slots=True, eq=False)
class Roads:
    """Polylines: road `i` has the vertices `offsets[i]:offsets[i + 1]` of `lat` and `lon`, two or more.

    `level[i]` is 0 on the ground, positive on a bridge and negative in a tunnel. `names` is UTF-8, with a line
    for each road; an index of format 1 has none.
    """

    lat: Floats
    lon: Floats
    offsets: Ints
    level: Ints
    names: Bytes = field(default_factory=lambda: np.zeros(0, np.uint8))

    def name_list(self) -> list[str]:
        """Return each road's name, which may be empty. Semicolons part several."""
        return self.names.tobytes().decode().split("\n") if self.names.size else [""] * len(self.level)


def read_roads(path: Path) -> Roads:
    """Read an .osm.pbf, .osm, GraphML, GeoJSON, GeoPackage or .shp file, or raise `InputError`."""
    read = next((read for ending, read in _READERS.items() if path.name.lower().endswith(ending)), None)
    if read is None:
        raise InputError(f"{path}: a road file's name must end in one of {', '.join(_READERS)}")
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path}: over {MAX_FILE_BYTES // 10**9} GB; cut out your area first")
        lines = [
            (np.ascontiguousarray(points, float), _level(tags), _name(tags))
            for points, tags in read(path)
            if len(points) > 1 and str(tags.get("highway")) not in _NOT_ROADS
        ]
    except OSError as error:
        raise InputError(f"{path}: cannot read roads: {error.strerror}") from error
    except KeyError as error:
        raise InputError(f"{path}: cannot read roads: {error} is missing") from error
    except (AttributeError, IndexError, RuntimeError, SyntaxError, TypeError, ValueError) as error:
        raise InputError(f"{path}: cannot read roads: {' '.join(str(error).split())[:200]}") from error
    if not lines:
        raise InputError(f"{path}: holds no roads")
    lon, lat = np.concatenate([line[0] for line in lines]).T.copy()
    if not ((np.abs(lat) <= 90) & (np.abs(lon) <= 360)).all():
        raise InputError(f"{path}: coordinates are not longitude and latitude; save the file as EPSG:4326")
    offsets = np.cumsum([0, *(len(line[0]) for line in lines)])
    names = np.frombuffer("\n".join(line[2] for line in lines).encode(errors="replace"), np.uint8)
    return Roads(lat, lon, offsets, np.array([line[1] for line in lines], np.int8), names)


def _name(tags: Mapping[str, Any]) -> str:
    name = next(filter(None, (tags.get(key) or tags.get(key.upper()) for key in _NAME_COLUMNS)), "")
    # OSMnx gives merged ways a list of names, and saves that as Python prints it.
    if isinstance(name, str) and name.startswith("["):
        name = [single or double for single, double in re.findall(r"""'([^']*)'|"([^"]*)\"""", name)] or name
    text = ";".join(map(str, name)) if isinstance(name, list) else str(name)
    return "" if text in ("nan", "None") else " ".join(text.split())[:MAX_NAME]


def _level(tags: Mapping[str, Any]) -> int:
    # OSMnx writes the tags of merged ways as a list, and GeoPandas writes absent ones as "nan".
    if layer := re.search(r"(?<![\d.])-?[1-9](?!\d)", str(tags.get("layer"))):
        return int(layer[0])
    absent = {"none", "nan", "", "no", "false", "f", "0", "0.0", "building_passage"}
    bridge, tunnel = (str(tags.get(key)).lower() not in absent for key in ("bridge", "tunnel"))
    return bridge - tunnel


def _read_osm(path: Path) -> Iterator[_Line]:
    import osmium

    name = path.name.lower()
    file = osmium.io.File(
        path.absolute(), "pbf" if name.endswith(".pbf") else name[name.rindex(".osm") + 1 :]
    )
    locations = osmium.NodeLocationsForWays(osmium.index.create_map("flex_mem"))
    locations.ignore_errors()
    ways = osmium.FileProcessor(file, osmium.osm.WAY).with_filter(osmium.filter.KeyFilter("highway"))

    @cache
    def drawn() -> dict[int, Any]:
        """Locate the nodes that an editor has not uploaded, whose negative ids osmium does not index."""
        nodes: Any = osmium.FileProcessor(file, osmium.osm.NODE)
        return {node.id: osmium.osm.Location(node.lon, node.lat) for node in nodes if node.id < 0}

    try:
        # Nodes get a pass of their own because Overpass may list them after the ways.
        with osmium.io.Reader(file, osmium.osm.NODE) as nodes:
            osmium.apply(nodes, locations)
        for way in ways.with_filter(locations):
            assert isinstance(way, osmium.osm.Way)
            tags = {key: way.tags.get(key) for key in _TAGS}
            places = (drawn().get(n.ref, n.location) if n.ref < 0 else n.location for n in way.nodes)
            # An extract lacks the nodes beyond its edge.
            for known, run in groupby(places, osmium.osm.Location.valid):
                if known:
                    yield np.array([(place.lon, place.lat) for place in run]), tags
    except osmium.InvalidLocationError as error:
        raise ValueError(error) from error


def _read_graphml(path: Path) -> Iterator[_Line]:
    from defusedxml.ElementTree import iterparse

    names, nodes, edges, crs = {}, {}, [], None
    for _, element in iterparse(path):
        kind = element.tag.removeprefix(_GRAPHML)
        if kind == "key":
            names[element.get("id")] = element.get("attr.name")
        elif kind in {"node", "edge", "graph"}:
            data = {names[item.get("key")]: item.text for item in element.iterfind(f"{_GRAPHML}data")}
            if kind == "node":
                nodes[element.get("id")] = float(data["x"] or ""), float(data["y"] or "")
            elif kind == "edge":
                tags = {key: data.get(key) for key in _TAGS}
                edges.append((element.get("source"), element.get("target"), data.get("geometry"), tags))
            else:
                crs = data.get("crs")
            element.clear()
    unproject, seen = _unprojection(crs), set()
    for source, target, wkt, tags in edges:
        points = (
            tuple(
                tuple(map(float, pair.split()[:2])) for pair in wkt.partition("(")[2].strip(" )").split(",")
            )
            if wkt
            else (nodes[source], nodes[target])
        )
        # A two-way street is saved once in each direction.
        if points[::-1] not in seen:
            seen.add(points)
            yield unproject(np.array(points)), tags


def _read_geojson(path: Path) -> Iterator[_Line]:
    document = json.loads(path.read_bytes())
    # RFC 7946 has no "crs", but GDAL and QGIS write one for projected layers.
    unproject = _unprojection(document["crs"]["properties"]["name"] if document.get("crs") else None)

    def lines(item: Any, tags: Mapping[str, Any]) -> Iterator[_Line]:
        match item["type"]:
            case "FeatureCollection" | "GeometryCollection":
                for part in item.get("features", item.get("geometries")):
                    yield from lines(part, tags)
            case "Feature" if item["geometry"]:
                yield from lines(item["geometry"], _unpacked(item.get("properties") or {}))
            case "LineString" | "MultiLineString" as kind:
                for line in filter(
                    None, [item["coordinates"]] if kind == "LineString" else item["coordinates"]
                ):
                    yield unproject(np.array([(x, y) for x, y, *_ in line], float)), tags
            case kind if kind not in ("Feature", "Point", "MultiPoint", "Polygon", "MultiPolygon"):
                raise ValueError(f"{kind!r} is not a GeoJSON type")

    return lines(document, {})


def _read_layers(path: Path) -> Iterator[_Line]:
    import pyogrio
    import shapely

    layers = [
        name for name, kind in pyogrio.list_layers(path.absolute()) if re.search("Line|Unknown", kind or "")
    ]
    # A GeoPackage may hold rivers and railways too.
    for layer in [name for name in layers if _ROAD_LAYER.search(name)] or layers:
        meta, _, shapes, columns = pyogrio.raw.read(path.absolute(), layer=layer, force_2d=True)
        unproject, names = _unprojection(meta["crs"]), [name.lower() for name in meta["fields"]]
        for part, row in zip(
            *shapely.get_parts(shapely.from_wkb(shapes, "ignore"), return_index=True), strict=True
        ):
            if part.geom_type == "LineString":
                tags = {name: column[row] for name, column in zip(names, columns, strict=True)}
                yield unproject(shapely.get_coordinates(part)), _unpacked(tags)


def _unpacked(tags: dict[str, Any]) -> dict[str, Any]:
    """Add the rarer tags, which GDAL's OpenStreetMap driver packs into one string."""
    return dict(re.findall(r'"(\w+)"=>"([^"]*)"', tags.get("other_tags") or "")) | tags


def _unprojection(crs: str | None) -> Callable[[Floats], Floats]:
    if crs is None or crs.lower() == "epsg:4326":
        return lambda points: points
    from pyproj import Transformer

    transformer = Transformer.from_crs(crs, "EPSG:4326", always_xy=True)
    return lambda points: np.column_stack(transformer.transform(points[:, 0], points[:, 1]))


_READERS = {
    ".pbf": _read_osm,
    ".osm": _read_osm,
    ".osm.gz": _read_osm,
    ".osm.bz2": _read_osm,
    ".graphml": _read_graphml,
    ".geojson": _read_geojson,
    ".json": _read_geojson,
    ".gpkg": _read_layers,
    ".shp": _read_layers,
}
