"""Panoramax, through the STAC search of an instance or of the federated catalogue."""

from typing import Any
from urllib.parse import urljoin, urlsplit

import numpy as np

from streetloc.arrays import Floats
from streetloc.download.area import Box
from streetloc.download.client import Client, RefusedError, check_url, host_of
from streetloc.download.coverage import Coverage
from streetloc.download.options import DownloadOptions
from streetloc.download.service import SEARCH_LIMIT, Page, Shot, list_box, parse_each, search_params
from streetloc.errors import DownloadError

_MAX_PAGES = 20


class Panoramax:
    """A `Service` that needs no key."""

    def __init__(self, client: Client, options: DownloadOptions) -> None:
        base = check_url(options.panoramax_url)
        api = base if urlsplit(base).path else f"{base}/api"
        self._client, self._url, self._full_size = client, f"{api}/search", options.full_size
        self._filter = {"filter": "field_of_view=360"} if options.panoramas_only else {}
        self._is_dense = False
        self._coverage: Coverage | None = Coverage(
            lambda tile: client.get_once(f"{api}/map/{tile}.mvt"), 15, "pictures", ("type", "equirectangular")
        )

    def pictures_in(self, box: Box) -> list[Shot | None]:
        """List every picture in a box."""
        return list_box(self.search, box, self._known)

    def search(self, box: Box) -> Page:
        """List a box. An instance never pages, but STAC lets a catalogue do so."""
        shots: list[Shot | None] = []
        url = self._url
        for number in range(_MAX_PAGES):
            answer = self._client.get_json(url) if number else self._first_page(box)
            try:
                shots += parse_each(self._shot, answer["features"])
                onward = [link["href"] for link in answer.get("links") or [] if link["rel"] == "next"]
                if not (onward and answer["features"]):
                    full = len(answer["features"]) >= SEARCH_LIMIT
                    self._is_dense |= full
                    return Page(shots, full)
                url = urljoin(url, onward[0])
            except LookupError, TypeError, ValueError:
                raise DownloadError(f"{host_of(url)} did not answer as Panoramax does") from None
        return Page(shots, full=True)

    def fetch(self, shot: Shot) -> bytes:
        """Return a picture's file."""
        return self._client.get(shot.url)

    def _first_page(self, box: Box) -> Any:
        if wanted := self._filter:
            try:
                return self._client.get_json(self._url, search_params(box) | wanted)
            except RefusedError:
                self._filter = {}  # Only the catalogue knows this filter.
        return self._client.get_json(self._url, search_params(box))

    def _known(self, box: Box) -> Floats:
        """Consult the map once a search has come back full: an item takes 7 kB, and a full page is wasted."""
        if self._is_dense and (coverage := self._coverage):
            try:
                return coverage.within(box, panoramas_only=bool(self._filter))[1]
            except DownloadError:
                self._coverage = None
        return np.empty((0, 2))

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
            heading_deg=_centre_deg(properties) if panorama else properties.get("view:azimuth"),
            pitch_deg=properties.get("pers:pitch"),
            roll_deg=properties.get("pers:roll"),
            captured_at=properties.get("datetime"),
            credit=f"{', '.join(authors) or 'unknown'} on Panoramax",
            licence=properties.get("license"),
            url=urljoin(self._url, (assets.get(sizes[0]) or assets[sizes[1]])["href"]),
        )


def _centre_deg(properties: dict[str, Any]) -> float | None:
    """Return the bearing of a panorama's centre, which lies `pers:yaw` anticlockwise of `view:azimuth`."""
    azimuth_deg: float | None = properties.get("view:azimuth")
    yaw_deg = properties.get("pers:yaw")
    # Many cameras write their heading in the tag that the yaw is read from. Panoramax's own viewer
    # therefore heeds it only beside a pitch and a roll, and doubts one that equals the azimuth.
    is_pose = yaw_deg and properties.get("pers:pitch") and properties.get("pers:roll")
    if azimuth_deg is None or not is_pose or abs(azimuth_deg - properties["pers:yaw"]) < 1:
        return azimuth_deg
    return round((azimuth_deg - float(properties["pers:yaw"])) % 360, 3)
