"""Locations as text, JSON lines, CSV and GeoJSON. Each writer yields pieces as locations arrive."""

import csv
import io
import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain, islice
from typing import Any

from streetloc.escaping import safe_cell, safe_line, safe_text
from streetloc.query.results import Location

_MATCH_FIELDS = ("id", "path", "score", "inliers", "captured_at", "credit", "licence")


def map_link(lat: float, lon: float) -> str:
    """Return an OpenStreetMap address with a marker."""
    return f"https://www.openstreetmap.org/?mlat={lat:.6f}&mlon={lon:.6f}#map=19/{lat:.6f}/{lon:.6f}"


def as_text(locations: Iterable[Location]) -> Iterator[str]:
    """Write for a person at a terminal. Errors are left to the caller."""
    for location in locations:
        if location.error:
            continue
        lines = [f"{location.photo}: no match in this index"]
        if location.lat is not None and location.lon is not None:
            verdict = "located at" if location.status == "located" else "uncertain, perhaps"
            facing = "" if location.heading is None else f", facing {round(location.heading) % 360}°"
            place = str(location.place)
            if location.status == "located":
                place += f" ± {location.error_radius_m:.0f} m"
            if location.confidence is not None:
                place += f"{facing} (confidence {location.confidence:.2f})"
            lines = [f"{location.photo}: {verdict} {place}", f"  {map_link(location.lat, location.lon)}"]
        lines += [f"  {location.note}"] if location.note else []
        for number, match in enumerate(location.candidates, 1):
            credit = ", ".join(filter(None, [match.credit, match.licence]))
            lines.append(
                f"  {number}. {match.lat:.6f}, {match.lon:.6f}  score {match.score:5.2f}  "
                f"{match.inliers:3} inliers  {match.path}" + (f"  ({credit})" if credit else "")
            )
        yield "".join(f"{safe_line(line)}\n" for line in lines)


def as_json(locations: Iterable[Location]) -> Iterator[str]:
    """Write one object a line."""
    return (f"{json.dumps(location.to_dict())}\n" for location in locations)


def as_csv(locations: Iterable[Location]) -> Iterator[str]:
    """Write one row a photo, with its best candidate."""
    return csv_table(map(_flatten, locations), _flatten(Location("", "error")))


def csv_table(rows: Iterator[Mapping[str, object]], if_empty: Iterable[str] = ()) -> Iterator[str]:
    """Write rows under the first one's keys. Excel needs the byte order mark to read UTF-8."""
    first = list(islice(rows, 1))
    yield f"\ufeff{','.join(first[0] if first else if_empty)}\n"
    for row in chain(first, rows):
        yield _csv_line(row.values())


def as_geojson(locations: Iterable[Location], *, track: bool = False) -> Iterator[str]:
    """Write a FeatureCollection with one point a photo, and no geometry where there is no position.

    With `track`, a line through the points comes last.
    """
    features: list[dict[str, Any]] = [
        {
            "type": "Feature",
            "geometry": None
            if found.lat is None
            else {"type": "Point", "coordinates": [found.lon, found.lat]},
            "properties": _flatten(found),
        }
        for found in locations
    ]
    points = [feature["geometry"]["coordinates"] for feature in features if feature["geometry"]]
    if track and len(points) > 1:
        features.append(
            {"type": "Feature", "geometry": {"type": "LineString", "coordinates": points}, "properties": {}}
        )
    yield f"{json.dumps({'type': 'FeatureCollection', 'features': features})}\n"


WRITERS: dict[str, Callable[[Iterable[Location]], Iterator[str]]] = {
    "text": as_text,
    "json": as_json,
    "csv": as_csv,
    "geojson": as_geojson,
}


def _flatten(location: Location) -> dict[str, Any]:
    fields = location.to_dict()
    best: dict[str, Any] = next(iter(fields.pop("candidates")), {})
    # Columns are only ever added at the end, since spreadsheets refer to them by position.
    last = {name: fields.pop(name) for name in list(fields)[list(fields).index("note") :]}
    del fields["area_images"], fields["better_outside"], fields["undone"]
    return fields | {f"match_{name}": best.get(name) for name in _MATCH_FIELDS} | last


def _csv_line(cells: Iterable[object]) -> str:
    line = io.StringIO()
    # Quoting all text keeps a cell whole in a spreadsheet that also splits at semicolons or tabs.
    csv.writer(line, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n").writerow(
        safe_cell(safe_text(cell)) if isinstance(cell, str) else cell for cell in cells
    )
    return line.getvalue()
