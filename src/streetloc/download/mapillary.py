"""Mapillary, through version 4 of its API."""

import math
import os
from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote, urlsplit

from scipy.spatial.transform import Rotation

from streetloc.download.area import Box
from streetloc.download.client import Client, check_url, host_of
from streetloc.download.options import DownloadOptions
from streetloc.download.service import SEARCH_LIMIT, Page, Shot, parse_each, search_params
from streetloc.errors import DownloadError, InputError

TOKEN_VARIABLE = "MAPILLARY_TOKEN"
_FIELDS = (
    "id,camera_type,captured_at,compass_angle,computed_compass_angle,computed_geometry,computed_rotation,"
    "creator,geometry"
)
# The answer does not say when it was cut short, so one near the limit is not trusted to be whole.
_NEARLY_FULL = 0.75


class Mapillary:
    """A `Service` that takes its token from the environment."""

    def __init__(self, client: Client, options: DownloadOptions) -> None:
        self._client, self._url = client, check_url(options.mapillary_url)
        self._size = "thumb_original_url" if options.full_size else "thumb_2048_url"
        self._token = os.environ.get(TOKEN_VARIABLE, "").strip()
        if not (self._token and self._token.isascii() and self._token.isprintable()):
            raise InputError(
                f"set {TOKEN_VARIABLE} to a client token from mapillary.com/dashboard/developers"
            )
        address = urlsplit(self._url)
        if address.scheme != "https" and address.hostname not in {"localhost", "127.0.0.1", "::1"}:
            raise InputError("the Mapillary address must be https://, or the token would travel in the clear")

    def search(self, box: Box) -> Page:
        """List a box."""
        params = search_params(box) | {"fields": _FIELDS}
        match self._client.get_json(f"{self._url}/images", params, self._token):
            case {"data": list(items), "paging": {"next": str()}}:
                return Page(parse_each(_shot, items), full=True)
            case {"data": list(items)}:
                return Page(parse_each(_shot, items), full=len(items) >= SEARCH_LIMIT * _NEARLY_FULL)
        raise DownloadError(f"{host_of(self._url)} did not answer as Mapillary does")

    def fetch(self, shot: Shot) -> bytes:
        """Return a picture's file. Its address expires, so it is asked for only now."""
        entity = f"{self._url}/{quote(shot.id, safe='')}"
        answer = self._client.get_json(entity, {"fields": self._size}, self._token)
        if isinstance(answer, dict) and isinstance(url := answer.get(self._size), str):
            return self._client.get(url)
        raise DownloadError(f"{host_of(self._url)} has no file for this picture")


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
