"""Which of a table's columns hold what."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from streetloc.errors import InputError

_NAMES = {
    "path": "path sourcefile filepath imagepath photopath relativepath relpath filename imagename imagefile "
    "photoname file image img photo picture name",
    "key": "key",
    "id": "id imageid photoid pictureid key",
    "lat": "lat latitude gpslatitude gpslat",
    "lon": "lon lng long longitude gpslongitude gpslon gpslng gpslong",
    "lat_ref": "gpslatituderef",
    "lon_ref": "gpslongituderef",
    "lat_lon": "gpsposition latlon latlng latlong",
    "x": "x xcoord pointx",
    "y": "y ycoord pointy",
    "easting": "easting east utmeast utmeasting",
    "northing": "northing north utmnorth utmnorthing",
    "geometry": "geometry geom wkt",
    "heading": "heading poseheadingdegrees compassangle ca azimuth bearing gpsimgdirection direction yaw",
    "pitch": "posepitchdegrees pitch",
    "roll": "poserolldegrees roll",
    "gps_heading": "gpsimgdirection",
    "gps_heading_ref": "gpsimgdirectionref",
    "captured_at": "capturedat capturetime capturedate takenat datetaken subsecdatetimeoriginal "
    "datetimeoriginal datetime timestamp date",
    "time": "time",
    "panorama": "panorama ispanorama ispano pano kind projection projectiontype cameratype",
    "credit": "credit author creator photographer artist attribution",
    "licence": "licence license copyright",
    "confidence": "confidence",
}
"""The names that each field goes by, the most trusted first."""
_UNITS = re.compile(r"[\s_(\[]+(?:decimal degrees|degrees|deg|dd|°|m|wgs ?84|utc)[)\]]?\s*$")
_BLANKS = frozenset(
    {"", "-", "n/a", "#n/a", "na", "nan", "nat", "null", "none", "undef", "0000:00:00 00:00:00"}
)
_POSITIONS = ({"lat", "lon"}, {"x", "y"}, {"easting", "northing"}, {"lat_lon"}, {"geometry"})

Row = dict[str, object]
"""A row's values by field, without the blank ones."""


class NotAnImageTableError(InputError):
    """A table is sound but does not list images and their positions."""


class Columns:
    """The meaning of a header."""

    def __init__(self, header: Sequence[str]) -> None:
        self.header = header
        named = defaultdict(list)
        for place, name in enumerate(header):
            named[_plain(name)].append(place)
        places = {
            field: [place for alias in aliases.split() for place in named[alias]]
            for field, aliases in _NAMES.items()
        }
        self.places = {field: found for field, found in places.items() if found}

    @property
    def has_position(self) -> bool:
        """Whether some columns give a position."""
        return any(fields <= self.places.keys() for fields in _POSITIONS)

    @property
    def has_path(self) -> bool:
        """Whether a column names the images. Raw MSLS names them by key."""
        return "path" in self.places or {"key", "lat"} <= self.places.keys()

    @property
    def used(self) -> list[str]:
        """The names of the columns that mean something."""
        return [self.header[place] for place in sorted(set().union(*self.places.values()))]

    def repeated(self) -> str | None:
        """Return a name that two of the columns in use share."""
        names = [name.strip().lower() for name in self.used]
        return next((name for name in names if names.count(name) > 1), None)

    def pick(self, cells: Sequence[object]) -> Row:
        """Return each field's first value that is not blank."""
        row: Row = {}
        for field, places in self.places.items():
            for place in places:
                value = cells[place] if place < len(cells) else None
                value = value.replace("\0", "").strip() if isinstance(value, str) else value
                if value is not None and str(value).lower() not in _BLANKS:
                    row[field] = value
                    break
        return row


def header_rank(columns: Columns, row_number: int) -> tuple[int, int, int]:
    """Rank a row as a table's header: by the names that are known, then by being early, then by its length."""
    return len(columns.places), -row_number, len(columns.header)


@dataclass(frozen=True, slots=True)
class Sheet:
    """An opened table of any format. `rows` starts a pass, and gives each row's label, such as "row 2"."""

    columns: Columns
    rows: Callable[[], Iterator[tuple[str, Row]]]
    crs: str | None = None


def _plain(name: str) -> str:
    # ExifTool's -G puts a group before each name, and its -TAG# leaves the mark behind.
    name = unicodedata.normalize("NFKC", name[:100]).lower().strip(": ").rpartition(":")[2]
    return re.sub(r"[\W_]", "", _UNITS.sub("", name))
