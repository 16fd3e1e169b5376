"""The map tiles that a user may switch on."""

import re
from dataclasses import dataclass

from streetloc.errors import InputError

_TEMPLATE = re.compile(r"(https?://[A-Za-z0-9.-]+(?::\d+)?)/(?:[^{}\s]|\{[xyz]\})+")


@dataclass(frozen=True)
class Basemap:
    """A raster tile service, and the credit that its terms ask for."""

    url: str = "https://tile.openstreetmap.org/{z}/{x}/{y}.png"
    credit: str = "© OpenStreetMap contributors"

    def __post_init__(self) -> None:
        if not (_TEMPLATE.fullmatch(self.url) and all(part in self.url for part in ("{x}", "{y}", "{z}"))):
            raise InputError("a basemap's address looks like https://HOST/{z}/{x}/{y}.png")

    @property
    def origin(self) -> str:
        """The one other place that the page may load from."""
        return "/".join(self.url.split("/")[:3])
