"""What a user can say about sources that the files do not say themselves."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, slots=True)
class SourceOptions:
    """How to read positions.

    `crs` names the system of a table's x and y, such as `EPSG:27700`. `gpx` is a track that places
    untagged photos by their time. `clock_offset_s` is how far the camera's clock was ahead of UTC.
    Photos between track points more than `gpx_max_gap_s` apart are not placed. `keep_outliers` accepts
    table rows that lie far from all the others.
    """

    crs: str | None = None
    gpx: Path | None = None
    clock_offset_s: float | None = None
    gpx_max_gap_s: float = 60.0
    keep_outliers: bool = False
