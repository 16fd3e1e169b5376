"""What to download, and from where."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

ServiceName = Literal["panoramax", "mapillary"]


@dataclass(frozen=True, slots=True)
class DownloadOptions:
    """The choices of a download.

    `roads` is a road file to thin along, True to fetch one, or False to thin by distance alone.
    `mapillary_tiles_url` is by default the public one with the public API, and none with another.
    `dry_run` lists and thins the pictures but transfers none.
    """

    service: ServiceName = "panoramax"
    spacing_m: float = 10.0
    roads: Path | bool = True
    panoramas_only: bool = False
    full_size: bool = False
    dry_run: bool = False
    max_pictures: int = 500_000
    panoramax_url: str = "https://api.panoramax.xyz/api"
    mapillary_url: str = "https://graph.mapillary.com"
    nominatim_url: str = "https://nominatim.openstreetmap.org"
    overpass_url: str = "https://overpass-api.de/api"
    mapillary_tiles_url: str | None = None
