"""A picture as the network sees it: one view of a photo, or nine of a panorama."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from streetloc.arrays import Floats, Pixels
from streetloc.configs.settings import ViewSettings
from streetloc.errors import InputError
from streetloc.preprocessing.projection import Camera, cut_views, pixels_needed, rotation
from streetloc.preprocessing.stitching import load_pixels
from streetloc.sources.files import enough_memory
from streetloc.sources.record import Picture, Sphere

VIEWS_PER_PANORAMA = 9
VIEW_FOV_DEG = 360 / VIEWS_PER_PANORAMA
FLAT = -1
"""The slot of a flat photo's only view. A panorama's views have slots 0 to 8, clockwise from its centre."""
ASSUMED_PHOTO_FOV_DEG = 65.0
"""Across the longer side: a phone's main camera."""
MAX_ASPECT_RATIO = 30


@dataclass(frozen=True, slots=True)
class ViewSpec:
    """Which view of its picture this is, and its size."""

    slot: int
    width: int
    height: int


def count_views(picture: Picture) -> int:
    """Return the most views that a picture can give."""
    return VIEWS_PER_PANORAMA if picture.sphere else 1


def check_shape(picture: Picture) -> None:
    """Refuse a sliver, which scaled to a usable height would be too long for the network."""
    if max(picture.width, picture.height) > MAX_ASPECT_RATIO * min(picture.width, picture.height):
        raise InputError(f"{picture.path}: one side is over {MAX_ASPECT_RATIO} times as long as the other")


def load_views(picture: Picture, settings: ViewSettings) -> dict[ViewSpec, Pixels]:
    """Decode and cut a picture, or raise `InputError`."""
    with enough_memory(picture.path):
        views = _cut(picture, picture.sphere, settings) if picture.sphere else _scale(picture, settings)
    if not views:
        raise InputError(f"{picture.path}: its panorama tags leave no view of the horizon")
    return {ViewSpec(slot, view.shape[1], view.shape[0]): view for slot, view in views.items()}


def _scale(picture: Picture, settings: ViewSettings) -> dict[int, Pixels]:
    check_shape(picture)
    return {FLAT: scale_to_area(load_pixels(picture, settings.photo_pixels), settings.photo_pixels)}


def _cut(picture: Picture, sphere: Sphere, settings: ViewSettings) -> dict[int, Pixels]:
    specs = (ViewSpec(slot, settings.width, settings.height) for slot in range(VIEWS_PER_PANORAMA))
    cameras = [window_camera([spec], settings) for spec in specs]
    # A tenth less width than the views' centres ask for costs them no detail that the network uses.
    pixels = load_pixels(picture, round(0.8 * pixels_needed(sphere, cameras[0])))
    return {slot: view for slot, view in enumerate(cut_views(pixels, sphere, cameras)) if view is not None}


def window_members(specs: Sequence[ViewSpec], first: int, span: int) -> list[int]:
    """Return the numbers in `specs` of the view `first` and of those that follow it clockwise."""
    numbers = {spec.slot: number for number, spec in enumerate(specs)}
    members = [first]
    while len(members) < span and specs[first].slot != FLAT:
        following = numbers.get((specs[members[-1]].slot + 1) % VIEWS_PER_PANORAMA)
        if following is None:
            break
        members.append(following)
    return members


def assumed_focal_px(width: int, height: int) -> float:
    """Return the focal length of a photo whose lens is unknown."""
    return max(width, height) / 2 / math.tan(math.radians(ASSUMED_PHOTO_FOV_DEG) / 2)


def window_camera(specs: Sequence[ViewSpec], settings: ViewSettings) -> Camera:
    """Return the pinhole camera that sees adjacent views at once; its yaw counts from the picture's centre."""
    first = specs[0]
    if first.slot == FLAT:
        half = first.width / 2 / assumed_focal_px(first.width, first.height)
        return Camera(first.width, first.height, 2 * math.degrees(math.atan(half)))
    fov_deg = VIEW_FOV_DEG * len(specs)
    width = first.width * math.tan(math.radians(fov_deg) / 2) / math.tan(math.radians(VIEW_FOV_DEG) / 2)
    yaw_deg = VIEW_FOV_DEG * (first.slot + (len(specs) - 1) / 2)
    return Camera(round(width), first.height, fov_deg, yaw_deg, settings.pitch_deg)


def window_points(specs: Sequence[ViewSpec], xy: Sequence[Floats], settings: ViewSettings) -> Floats:
    """Return where points of adjacent views, as fractions of each, fall in `window_camera`'s pixels."""
    pixels = [points * (spec.width, spec.height) - 0.5 for spec, points in zip(specs, xy, strict=True)]
    if len(specs) == 1:
        return pixels[0].astype(np.float32)
    maps = _homographies(tuple(specs), settings)
    mapped = np.concatenate([points @ h[:2] + h[2] for points, h in zip(pixels, maps, strict=True)])
    return np.asarray(mapped[:, :2] / mapped[:, 2:], np.float32)


@lru_cache(maxsize=256)
def _homographies(specs: tuple[ViewSpec, ...], settings: ViewSettings) -> list[Floats]:
    """Return the matrices that take each view's pixels, as rows (x, y, 1), to their window's."""

    def from_rays(camera: Camera) -> Floats:
        focal, x, y = camera.focal_px, (camera.width - 1) / 2, (camera.height - 1) / 2
        lens: Floats = np.array([[focal, 0, 0], [x, y, 1], [0, -focal, 0]])
        return rotation(camera.yaw_deg, camera.pitch_deg, 0) @ lens

    window = from_rays(window_camera(specs, settings))
    return [np.linalg.solve(from_rays(window_camera([spec], settings)), window) for spec in specs]


def stretched(view: Pixels, factors: tuple[float, float]) -> Pixels:
    """Resize by factors of width and height."""
    size = [max(round(side * factor), 1) for side, factor in zip(view.shape[1::-1], factors, strict=True)]
    # Down to a half, bilinear sampling leaves out no pixel, and is several times faster than averaging.
    method = (
        cv2.INTER_AREA if min(factors) < 0.5 else cv2.INTER_LINEAR if min(factors) < 1 else cv2.INTER_CUBIC
    )
    return np.asarray(cv2.resize(view, size, interpolation=method), np.uint8)


def scale_to_area(pixels: Pixels, area: int) -> Pixels:
    """Resize to about `area` pixels, keeping the shape."""
    factor = math.sqrt(area / (pixels.shape[0] * pixels.shape[1]))
    return stretched(pixels, (factor, factor))
