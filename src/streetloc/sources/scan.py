"""Folders, image files and tables, read into records."""

import math
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from streetloc.errors import InputError
from streetloc.sources.at_names import read_at_name
from streetloc.sources.coordinates import checked, reference_system
from streetloc.sources.decode import read_entry
from streetloc.sources.entry import Entry, Facts, UnusableError
from streetloc.sources.files import fingerprint
from streetloc.sources.folders import Walk
from streetloc.sources.gpx import Track
from streetloc.sources.options import SourceOptions
from streetloc.sources.part_names import find_parts
from streetloc.sources.record import Problem, Record
from streetloc.sources.tables.table import READERS, Table

_OTHER_TABLES = (".xlsx", ".xls", ".ods", ".numbers", ".shp", ".gpkg", ".kml", ".kmz")
_SAME_PLACE_DEG = 0.01
Sources = Path | str | Sequence[Path | str]


def as_paths(sources: Sources) -> list[Path]:
    """Return one source or several as a list."""
    return [Path(source) for source in ([sources] if isinstance(sources, str | Path) else sources)]


def scan(sources: Sources, options: SourceOptions | None = None) -> Iterator[Record | Problem]:
    """Yield a record or a problem for each image, in a stable order, reading only headers.

    A missing source, or an unusable table or track, raises `InputError` before anything is yielded.
    """
    options = options or SourceOptions()
    if options.crs:
        reference_system(options.crs)
    track = Track(options.gpx, options.clock_offset_s, options.gpx_max_gap_s) if options.gpx else None
    for source, items in [(source, _open(source, options)) for source in as_paths(sources)]:
        item = None
        for item in items:
            yield item if isinstance(item, Problem) else _read(item, options, track)
        if item is None:
            yield Problem(source, "no images", "it holds no JPEG, PNG, WebP, TIFF or HEIC images")


def _open(source: Path, options: SourceOptions) -> Iterator[Entry | Problem]:
    if os.path.isdir(source):  # noqa: PTH112 - Path's tests raise where access is denied.
        return Walk(options).entries(source)
    parts, suffix = find_parts(source), source.suffix.lower()
    if not parts and not os.path.exists(source):  # noqa: PTH110
        raise InputError(f"{source}: no such file or folder")
    if suffix in _OTHER_TABLES:
        raise InputError(f"{source}: save this table as CSV, GeoJSON or Parquet")
    if suffix == ".gpx":
        raise InputError(f"{source}: give a track with --gpx, and the photos as the source")
    return Table(source, options).entries() if suffix in READERS else iter([Entry(source, parts=parts)])


def _read(entry: Entry, options: SourceOptions, track: Track | None) -> Record | Problem:
    picture = None
    try:
        named = Facts() if entry.facts.position else read_at_name(entry.path.name, options.crs)
        stated = entry.facts.over(named)
        # The tags' position is kept apart, as the one witness to a table whose two columns are swapped.
        picture, facts = read_entry(entry._replace(facts=stated._replace(position=None)))
        lat, lon = _position(stated.position, facts, track)
        content = fingerprint(
            [path for _, path in sorted(entry.parts.files.items())] if entry.parts else [entry.path]
        )
    except UnusableError as error:
        part = error.path.name if error.path and error.path != entry.path else ""
        detail = ": ".join(filter(None, [entry.origin, part, error.detail]))
        return Problem(entry.path, error.reason, detail, picture)
    return Record(
        id=facts.id or content,
        fingerprint=content,
        picture=picture,
        lat=lat,
        lon=lon,
        heading_deg=None if facts.heading_deg is None else facts.heading_deg % 360,
        altitude_m=facts.altitude_m,
        captured_at=facts.captured_at,
        credit=facts.credit,
        licence=facts.licence,
    )


def _position(stated: tuple[float, float] | None, tags: Facts, track: Track | None) -> tuple[float, float]:
    tagged = tags.position
    if (
        stated
        and tagged
        and math.dist(stated[::-1], tagged) < _SAME_PLACE_DEG < math.dist(stated, tagged) / 10
    ):
        raise UnusableError(
            "swapped coordinates", "latitude and longitude are swapped, by the image's own tags"
        )
    if position := stated or (tagged and checked(*tagged)):
        return position
    if track is None:
        raise UnusableError("no position", "it has no GPS position")
    return track.position_at(tags.captured_at)
