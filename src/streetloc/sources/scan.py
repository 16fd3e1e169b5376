"""Folders, image files, videos and tables, read into records."""

import math
import os
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from streetloc.errors import InputError
from streetloc.sources.at_names import is_sf_xl_crop, read_at_name, sf_xl_heading_deg
from streetloc.sources.claims import Facts, SourceImage, UnusableError
from streetloc.sources.coordinates import checked, reference_system
from streetloc.sources.declination import declination_deg
from streetloc.sources.decode import read_image
from streetloc.sources.drives import scan_video
from streetloc.sources.files import FORMAT_NAMES
from streetloc.sources.fingerprints import picture_fingerprint
from streetloc.sources.folders import UNSTITCHED, Walk, unsupported
from streetloc.sources.gpx import Track
from streetloc.sources.options import SourceOptions
from streetloc.sources.part_names import find_parts
from streetloc.sources.record import Problem, Record
from streetloc.sources.tables.table import READERS, Table
from streetloc.sources.video import is_video
from streetloc.sources.xmp import read_sidecar
from streetloc.workers import spread

_OTHER_TABLES = (".xls", ".ods", ".numbers", ".shp", ".gpkg", ".kml", ".kmz")
_SAME_PLACE_DEG = 0.01
# So many headers take about as long to read as other processes take to start.
_READ_ALONE = 1000
Sources = Path | str | Sequence[Path | str]


def as_paths(sources: Sources) -> list[Path]:
    """Return one source or several as a list."""
    return [Path(source) for source in ([sources] if isinstance(sources, str | Path) else sources)]


def scan(
    sources: Sources, options: SourceOptions | None = None, *, keep_frames: bool = True
) -> Iterator[Record | Problem]:
    """Yield a record or a problem for each image, and for frames of each video, in a stable order.

    A missing source, or an unusable table or track, raises `InputError` before anything is yielded.
    `keep_frames` holds the frames on disk, for a caller that will decode them.
    """
    options = options or SourceOptions()
    if options.crs:
        reference_system(options.crs)
    track = Track(options.gpx, options.clock_offset_s, options.gpx_max_gap_s) if options.gpx else None
    for source, items in [(source, _open(source, options)) for source in as_paths(sources)]:
        item = None
        for item in spread(partial(_read, options=options, track=track), items, _READ_ALONE):
            if isinstance(item, SourceImage):
                yield from scan_video(item.path, track, keep_frames=keep_frames)
            else:
                yield item
        if item is None:
            yield Problem(source, "no images", f"it holds no {FORMAT_NAMES} images")


def _open(source: Path, options: SourceOptions) -> Iterator[SourceImage | Problem]:
    if os.path.isdir(source):  # noqa: PTH112 - Path's tests raise where access is denied.
        return Walk(options, videos=True).entries(source)
    parts, suffix = find_parts(source), source.suffix.lower()
    if not parts and not os.path.exists(source):  # noqa: PTH110
        raise InputError(f"{source}: no such file or folder")
    if suffix in _OTHER_TABLES:
        raise InputError(f"{source}: save this table as CSV, XLSX, GeoJSON or Parquet")
    if suffix in UNSTITCHED:
        return iter([unsupported(source)])
    if suffix == ".gpx":
        raise InputError(f"{source}: give a track with --gpx, and the photos or video as the source")
    return Table(source, options).entries() if suffix in READERS else iter([SourceImage(source, parts=parts)])


def _read(
    image: SourceImage | Problem, options: SourceOptions, track: Track | None
) -> Record | Problem | SourceImage:
    """Read an image's tags. A problem or a video is passed on as it is."""
    if isinstance(image, Problem) or (is_video(image.path) and not image.origin):
        return image
    picture = None
    try:
        named = Facts() if image.facts.position else read_at_name(image.path.name, options.crs)
        stated = image.facts.over(named)
        sidecar = read_sidecar(image.path)
        # The tags' position is kept apart, as the one witness to a table whose two columns are swapped.
        picture, facts = read_image(image._replace(facts=stated._replace(position=None).over(sidecar)))
        if named.heading_deg is not None and image.facts.heading_deg is None and is_sf_xl_crop(picture):
            facts = facts._replace(heading_deg=sf_xl_heading_deg(named.heading_deg))
        lat, lon = _position(stated.position, facts, track)
        content = picture_fingerprint(picture)
    except UnusableError as error:
        part = error.path.name if error.path and error.path != image.path else ""
        detail = ": ".join(filter(None, [image.origin, part, error.detail]))
        return Problem(image.path, error.reason, detail, picture)
    return Record(
        id=facts.id or content,
        fingerprint=content,
        picture=picture,
        lat=lat,
        lon=lon,
        heading_deg=_heading_deg(facts, lat, lon),
        captured_at=facts.captured_at,
        credit=facts.credit,
        licence=facts.licence,
    )


def _heading_deg(facts: Facts, lat: float, lon: float) -> float | None:
    if facts.heading_deg is not None:
        return facts.heading_deg % 360
    if facts.magnetic_heading_deg is not None:
        return round(facts.magnetic_heading_deg + declination_deg(lat, lon, facts.captured_at), 2) % 360
    return None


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
