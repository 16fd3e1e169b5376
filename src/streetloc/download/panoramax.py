"""Panoramax, through the STAC search of an instance or of the federated catalogue."""

from typing import Any
from urllib.parse import urljoin, urlsplit

from streetloc.download.area import Box
from streetloc.download.client import Client, check_url, host_of
from streetloc.download.options import DownloadOptions
from streetloc.download.service import SEARCH_LIMIT, Page, Shot, parse_each, search_params
from streetloc.errors import DownloadError

_MAX_PAGES = 20


class Panoramax:
    """A `Service` that needs no key."""

    def __init__(self, client: Client, options: DownloadOptions) -> None:
        base = check_url(options.panoramax_url)
        self._url = f"{base}/search" if urlsplit(base).path else f"{base}/api/search"
        self._client, self._full_size = client, options.full_size

    def search(self, box: Box) -> Page:
        """List a box. An instance never pages, but STAC lets a catalogue do so."""
        shots: list[Shot | None] = []
        url, params = self._url, search_params(box)
        for number in range(_MAX_PAGES):
            answer = self._client.get_json(url, None if number else params)
            try:
                shots += parse_each(self._shot, answer["features"])
                onward = [link["href"] for link in answer.get("links") or [] if link["rel"] == "next"]
                if not (onward and answer["features"]):
                    return Page(shots, full=len(answer["features"]) >= SEARCH_LIMIT)
                url = urljoin(url, onward[0])
            except (LookupError, TypeError, ValueError):
                raise DownloadError(f"{host_of(url)} did not answer as Panoramax does") from None
        return Page(shots, full=True)

    def fetch(self, shot: Shot) -> bytes:
        """Return a picture's file."""
        return self._client.get(shot.url)

    def _shot(self, item: Any) -> Shot:
        properties, assets = item["properties"], item["assets"]
        camera = properties.get("pers:interior_orientation") or {}
        # Only equirectangular pictures are tiled.
        panorama = camera.get("field_of_view") == 360 or "tiles:tile_matrix_sets" in properties
        sweep, margins = float(panorama), camera.get("visible_area") if panorama else None
        if margins:
            sweep -= (margins[0] + margins[2]) / camera["sensor_array_dimensions"][0]
        # The reduced copy loses the GPano tags that say where a cropped panorama lies.
        sizes = ("hd", "sd") if self._full_size or margins else ("sd", "hd")
        producers = [p["name"] for p in item.get("providers") or [] if "producer" in p.get("roles", ())]
        authors = dict.fromkeys(filter(None, [properties.get("geovisio:producer"), *producers]))
        lon, lat, *_ = item["geometry"]["coordinates"]
        return Shot(
            id=item["id"],
            lat=lat,
            lon=lon,
            sweep=sweep,
            heading_deg=properties.get("view:azimuth"),
            pitch_deg=properties.get("pers:pitch"),
            roll_deg=properties.get("pers:roll"),
            captured_at=properties.get("datetime"),
            credit=f"{', '.join(authors) or 'unknown'} on Panoramax",
            licence=properties.get("license"),
            url=urljoin(self._url, (assets.get(sizes[0]) or assets[sizes[1]])["href"]),
        )
