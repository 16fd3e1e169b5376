"""From a row's values to claims about its image."""

import os
import re
import unicodedata
from collections.abc import Callable
from functools import partial
from pathlib import Path

from streetloc.escaping import safe_cell
from streetloc.sources.claims import Facts, UnusableError, tagged_heading
from streetloc.sources.coordinates import ReferenceSystem, checked
from streetloc.sources.numbers import parse_degrees, parse_length, parse_number
from streetloc.sources.tables.columns import Row
from streetloc.sources.times import parse_time

_PANORAMA = dict.fromkeys(["true", "yes", "y", "1", "1.0", "360", "panorama", "pano"], True)
_PANORAMA |= dict.fromkeys(["spherical", "equirectangular"], True)
_PANORAMA |= dict.fromkeys(["false", "no", "n", "0", "0.0", "flat", "photo"], False)
_PANORAMA |= dict.fromkeys(["perspective", "rectilinear", "fisheye", "cylindrical"], False)
_COMPASS = ("n", "ne", "e", "se", "s", "sw", "w", "nw")


def row_path(row: Row, folder: Path) -> Path | None:
    """Return the file that a row names, relative to the table's `folder`."""
    if "path" not in row:
        return folder / "images" / f"{_text(row['key'])}.jpg" if "key" in row else None
    name = _unescaped(str(row["path"]))
    path = folder / name.replace("\\", "/")
    if name.isascii():
        return path
    # macOS and archives spell accents apart from their letters, and spreadsheets join them.
    spellings = (folder / unicodedata.normalize(form, name.replace("\\", "/")) for form in ("NFC", "NFD"))
    return next(filter(os.path.exists, (path, *spellings)), path)


def row_position(row: Row, system: ReferenceSystem | None) -> tuple[float, float] | None:
    """Return a row's latitude and longitude, if it has them. `system` is that of its x and y."""
    if "flaw" in row:
        raise UnusableError("bad row", str(row["flaw"]))
    if point := _field(row, "geometry", _point):
        return system.to_lat_lon(*point) if system else checked(point[1], point[0])
    planar = next((pair for pair in (("easting", "northing"), ("x", "y")) if row.keys() >= set(pair)), None)
    if planar and (system or not row.keys() & {"lat", "lon", "lat_lon"}):
        x, y = _pair(row, planar, parse_length if system and system.is_projected else parse_degrees)
        return system.to_lat_lon(x, y) if system else checked(y, x)
    if "lat_lon" in row and "lat" not in row:
        halves = re.split(r"[,;]\s+|;", text := str(row["lat_lon"]))
        row = row | dict(zip(("lat", "lon"), halves if halves[1:] else _split_pair(text), strict=False))
    if not row.keys() & {"lat", "lon"}:
        return None
    lat, lon = _coordinate(row, "lat", "ns"), _coordinate(row, "lon", "ew")
    # Columns named for degrees sometimes hold metres.
    if system and (not system.is_projected or max(abs(lat), abs(lon)) > 360):
        return system.to_lat_lon(lon, lat)
    return checked(lat, lon)


def row_facts(row: Row, position: tuple[float, float] | None, day_first: bool | None) -> Facts:
    """Return all that a row claims."""
    if "time" in row and ":" not in str(row.get("captured_at", "")):
        row = row | {"captured_at": f"{row.get('captured_at', '')} {row['time']}".strip()}
    if row.get("heading") == row.get("gps_heading"):
        heading = tagged_heading(
            _field(row, "heading", _degrees_or_point), str(row.get("gps_heading_ref", ""))
        )
    else:
        heading = Facts(heading_deg=_field(row, "heading", _heading))
    return heading._replace(
        id=_field(row, "id", _text),
        position=position,
        pitch_deg=_field(row, "pitch", parse_degrees),
        roll_deg=_field(row, "roll", parse_degrees),
        captured_at=_field(row, "captured_at", partial(parse_time, day_first=day_first)),
        credit=_field(row, "credit", _text),
        licence=_field(row, "licence", _text),
        panorama=_field(row, "panorama", _panorama),
    )


def _field[T](row: Row, field: str, parse: Callable[[object], T]) -> T | None:
    return _required(row, field, parse) if field in row else None


def _required[T](row: Row, field: str, parse: Callable[[object], T]) -> T:
    if field not in row:
        raise UnusableError("bad row", f"{field} is empty")
    try:
        return parse(row[field])
    except ValueError as error:
        raise UnusableError("bad row", f"{field} {str(row[field])[:60]!r} {error}") from None


def _pair(row: Row, fields: tuple[str, str], parse: Callable[[object], float]) -> tuple[float, float]:
    return _required(row, fields[0], parse), _required(row, fields[1], parse)


def _split_pair(text: str) -> list[str]:
    halves = text.split() if " " in text else text.split(",")
    if len(halves) != 2:
        raise UnusableError("bad row", f"position {text[:60]!r} is not a latitude and a longitude")
    return halves


def _coordinate(row: Row, field: str, hemispheres: str) -> float:
    degrees = _required(row, field, partial(parse_degrees, hemispheres=hemispheres))
    return -abs(degrees) if str(row.get(f"{field}_ref", "")).lower().startswith(hemispheres[1]) else degrees


def _point(value: object) -> tuple[float, float]:
    """Return the x and y of a point in GeoJSON, GeoArrow, WKB or WKT."""
    match value:
        case {"type": "Point", "coordinates": [x, y, *_]} | {"x": x, "y": y}:
            return parse_number(x), parse_number(y)
        case {"type": "MultiPoint", "coordinates": [[x, y, *_]]}:
            return parse_number(x), parse_number(y)
        case bytes() | str():
            import shapely

            shape = (shapely.from_wkb if isinstance(value, bytes) else shapely.from_wkt)(value, "ignore")
            if len(points := shapely.get_coordinates(shape)) == 1:
                return parse_number(points[0, 0]), parse_number(points[0, 1])
    raise ValueError("is not a point")


def _degrees_or_point(value: object) -> float:
    point = str(value).lower()
    return 45.0 * _COMPASS.index(point) if point in _COMPASS else parse_degrees(value)


def _heading(value: object) -> float:
    if abs(degrees := _degrees_or_point(value)) > 360:
        raise ValueError("is not between -360 and 360 degrees")
    return degrees


def _panorama(value: object) -> bool:
    if (word := unicodedata.normalize("NFKC", str(value)).lower().rstrip(".")) not in _PANORAMA:
        raise ValueError("is not true, false, panorama or flat")
    return _PANORAMA[word]


def _text(value: object) -> str:
    return unicodedata.normalize("NFC", _unescaped(str(value)))


def _unescaped(text: str) -> str:
    """Drop the apostrophe that keeps a spreadsheet from running text as a formula."""
    return text[1:] if text.startswith("'") and safe_cell(text[1:]) == text else text
