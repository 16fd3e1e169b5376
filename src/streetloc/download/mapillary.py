"""Mapillary, through version 4 of its API."""

import math
import os
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote, urlsplit

from scipy.spatial.transform import Rotation

from streetloc.download.area import Box
from streetloc.download.client import Client, RefusedError, TooDenseError, check_url, host_of
from streetloc.download.coverage import Coverage
from streetloc.download.options import DownloadOptions
from streetloc.download.service import (
    NEARLY_FULL,
    SEARCH_LIMIT,
    Page,
    Shot,
    list_box,
    parse_each,
    search_params,
)
from streetloc.errors import DownloadError, InputError
from streetloc.workers import batched

TOKEN_VARIABLE = "MAPILLARY_TOKEN"
_FIELDS = (
    "id,camera_type,captured_at,compass_angle,computed_compass_angle,computed_geometry,computed_rotation,"
    "creator,geometry"
)
_PUBLIC_TILES_URL = "https://tiles.mapillary.com/maps/vtp/mly1_public/2"
_IDS_AT_ONCE = 50


class Mapillary:
    """A `Service` that takes its token from the environment."""

    def __init__(self, client: Client, options: DownloadOptions) -> None:
        self._client, self._url = client, _check_private(options.mapillary_url)
        self._size = "thumb_original_url" if options.full_size else "thumb_2048_url"
        self._token = os.environ.get(TOKEN_VARIABLE, "").strip()
        if not (self._token and self._token.isascii() and self._token.isprintable()):
            raise InputError(
                f"set {TOKEN_VARIABLE} to a client token from mapillary.com/dashboard/developers"
            )
        self._panoramas_only = options.panoramas_only
        is_public = self._url == DownloadOptions().mapillary_url
        tiles_url = options.mapillary_tiles_url or (_PUBLIC_TILES_URL if is_public else None)
        self._tiles_url = tiles_url and _check_private(tiles_url)
        self._coverage = Coverage(self._tile, 14, "image", ("is_pano", True))

    def pictures_in(self, box: Box) -> list[Shot | None]:
        """List a box. A search may leave pictures out without a sign, so the coverage says which are missing."""
        ids, lon_lat = self._coverage.within(box, panoramas_only=self._panoramas_only)
        shots = list_box(self._search, box, lambda _: lon_lat)
        missing = sorted(set(ids) - {shot.id for shot in shots if shot})
        for batch in batched(missing, _IDS_AT_ONCE):
            shots += self._look_up(batch)
        return shots

    def _search(self, box: Box) -> Page:
        return self._images(search_params(box) | ({"is_pano": "true"} if self._panoramas_only else {}))

    def _look_up(self, ids: list[str]) -> list[Shot | None]:
        try:
            return self._images({"image_ids": ",".join(ids)}).shots
        except RefusedError, TooDenseError:
            # The coverage lags behind deletions, and one unknown id can spoil a request.
            half = len(ids) // 2
            return self._look_up(ids[:half]) + self._look_up(ids[half:]) if half else [None]

    def _images(self, params: Mapping[str, str | int]) -> Page:
        match self._client.get_json(f"{self._url}/images", {**params, "fields": _FIELDS}, self._token):
            case {"data": list(items), "paging": {"next": str()}}:
                return Page(parse_each(_shot, items), full=True)
            case {"data": list(items)}:
                # The answer does not say when it was cut short, so one near the limit is not trusted.
                return Page(parse_each(_shot, items), full=len(items) >= SEARCH_LIMIT * NEARLY_FULL)
        raise DownloadError(f"{host_of(self._url)} did not answer as Mapillary does")

    def _tile(self, name: str) -> bytes:
        if not self._tiles_url:
            return b""
        return self._client.get(f"{self._tiles_url}/{name}", {"access_token": self._token}, self._token)

    def fetch(self, shot: Shot) -> bytes:
        """Return a picture's file. Its address expires, so it is asked for only now."""
        entity = f"{self._url}/{quote(shot.id, safe='')}"
        answer = self._client.get_json(entity, {"fields": self._size}, self._token)
        if isinstance(answer, dict) and isinstance(url := answer.get(self._size), str):
            return self._client.get(url)
        raise DownloadError(f"{host_of(self._url)} has no file for this picture")


def _check_private(url: str) -> str:
    address = urlsplit(url := check_url(url))
    if address.scheme != "https" and address.hostname not in {"localhost", "127.0.0.1", "::1"}:
        raise InputError("the Mapillary address must be https://, or the token would travel in the clear")
    return url


def _shot(item: Any) -> Shot:
    lon, lat, *_ = (item.get("computed_geometry") or item["geometry"])["coordinates"]
    panorama = item.get("camera_type") in {"spherical", "equirectangular"}
    heading_deg, time_ms = item.get("computed_compass_angle"), item.get("captured_at")
    pitch_deg = roll_deg = None
    if panorama and item.get("computed_rotation"):
        # OpenSfM's rotation takes east, north and up to the camera's right, down and forward.
        right, down, forward = Rotation.from_rotvec(item["computed_rotation"]).apply([0, 0, 1])
        pitch_deg = round(math.degrees(math.atan2(forward, math.hypot(right, down))), 3)
        roll_deg = round(math.degrees(math.atan2(-right, -down)), 3)
    return Shot(
        id=str(item["id"]),
        lat=lat,
        lon=lon,
        sweep=float(panorama),
        heading_deg=item.get("compass_angle") if heading_deg is None else heading_deg,
        pitch_deg=pitch_deg,
        roll_deg=roll_deg,
        captured_at=datetime.fromtimestamp(time_ms / 1000, UTC).isoformat() if time_ms else None,
        credit=f"{(item.get('creator') or {}).get('username') or 'unknown'} on Mapillary",
        licence="CC-BY-SA-4.0",
    )
