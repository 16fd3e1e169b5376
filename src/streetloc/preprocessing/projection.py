"""Cuts level pinhole views out of equirectangular panoramas.

Directions use the photo sphere specification's axes: x right (east), y forward (north), z up. Pixel
coordinates put the centre of the top left pixel at (0, 0).
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import ArrayLike

from streetloc.arrays import Floats, Mask, Pixels
from streetloc.sources.record import Sphere

_GREY = 128
_MIN_COVERAGE = 0.5
# Bilinear sampling filters this much surplus resolution by itself.
_MAX_OVERSAMPLING = 1.25
# Away from the poles, a map interpolated between rays this far apart errs by a few hundredths of a pixel.
_NODE_SPACING_RAD = 0.02
_MAX_INTERPOLATED_LATITUDE_RAD = math.radians(65)


@dataclass(frozen=True, slots=True)
class Camera:
    """A pinhole camera whose horizontal field of view is `fov_deg`.

    Yaw turns it clockwise, pitch raises it, and roll lowers its right side.
    """

    width: int
    height: int
    fov_deg: float
    yaw_deg: float = 0.0
    pitch_deg: float = 0.0
    roll_deg: float = 0.0

    @property
    def focal_px(self) -> float:
        """The focal length in pixels."""
        return self.width / 2 / math.tan(math.radians(self.fov_deg) / 2)

    def rays(self) -> Floats:
        """Return the unit direction of every pixel, (height, width, 3)."""
        return self.rays_at(np.arange(self.width), np.arange(self.height)[:, None])

    def rays_at(self, x: ArrayLike, y: ArrayLike) -> Floats:
        """Return the unit directions, (..., 3), at pixel coordinates that broadcast together."""
        right = (np.asarray(x, float) - (self.width - 1) / 2) / self.focal_px
        up = ((self.height - 1) / 2 - np.asarray(y, float)) / self.focal_px
        forward = 1 / np.sqrt(1 + right**2 + up**2)
        rays = np.stack([right * forward, forward, up * forward], axis=-1)
        return np.asarray(rays @ rotation(self.yaw_deg, self.pitch_deg, self.roll_deg).T)

    def to_plane(self, points: ArrayLike) -> Floats:
        """Return pixel coordinates, (..., 2), as right and up from the centre, in focal lengths."""
        centre = (self.width - 1) / 2, (self.height - 1) / 2
        return np.asarray(np.subtract(points, centre) * (1, -1) / self.focal_px)

    def project(self, rays: Floats) -> Floats:
        """Return the pixel coordinates, (..., 2), of directions in front of the camera."""
        local = rays @ rotation(self.yaw_deg, self.pitch_deg, self.roll_deg)
        centre = (self.width - 1) / 2, (self.height - 1) / 2
        return np.asarray(local[..., ::2] / local[..., 1:2] * (self.focal_px, -self.focal_px) + centre)


def cut_views(pixels: Pixels, sphere: Sphere, cameras: Sequence[Camera]) -> list[Pixels | None]:
    """Return what each camera sees of a panorama, or None where most of that lies outside its crop.

    Yaw counts from the full panorama's centre column, after levelling. What the crop lacks is grey.
    """
    reduced = {focal: _reduce(pixels, sphere, focal) for focal in {camera.focal_px for camera in cameras}}
    return [_cut_view(reduced[camera.focal_px], sphere, camera) for camera in cameras]


def pixels_needed(sphere: Sphere, camera: Camera) -> int:
    """Return the area at which a panorama's crop is as sharp as the centre of the camera's view."""
    return math.ceil(math.prod(_size_needed(sphere, camera.focal_px)))


def _size_needed(sphere: Sphere, focal_px: float) -> tuple[float, float]:
    return math.tau * focal_px * sphere.width, math.pi * focal_px * sphere.height


def rotation(yaw_deg: ArrayLike, pitch_deg: ArrayLike, roll_deg: ArrayLike) -> Floats:
    """Return the specification's Rz(-yaw) Rx(pitch) Ry(roll), which takes a camera's axes to the world's.

    Three arrays of n angles give (n, 3, 3).
    """
    angles = np.radians(np.array([yaw_deg, pitch_deg, roll_deg], float))
    (cy, cp, cr), (sy, sp, sr) = np.cos(angles), np.sin(angles)
    right = cy * cr + sy * sp * sr, cy * sp * sr - sy * cr, -cp * sr
    forward = sy * cp, cy * cp, sp
    up = cy * sr - sy * sp * cr, -sy * sr - cy * sp * cr, cp * cr
    return np.array([right, forward, up]).T


def _reduce(pixels: Pixels, sphere: Sphere, focal_px: float) -> Pixels:
    """Remove the detail that a view cannot hold.

    Averaging by a whole factor and blurring away the rest is several times faster than a fractional resize.
    """
    size, needed = np.array(pixels.shape[1::-1]), np.array(_size_needed(sphere, focal_px))
    factor = np.clip(size // needed, 1, size).astype(int)
    if factor.max() > 1:
        size //= factor
        pixels = np.asarray(cv2.resize(pixels, size.tolist(), interpolation=cv2.INTER_AREA), np.uint8)
    surplus = (size / needed).max()
    if surplus > _MAX_OVERSAMPLING:
        pixels = np.asarray(cv2.GaussianBlur(pixels, (3, 3), 0.4 * surplus), np.uint8)
    return pixels


def _cut_view(pixels: Pixels, sphere: Sphere, camera: Camera) -> Pixels | None:
    lookup = _lookup(camera, sphere, pixels.shape[1], pixels.shape[0])
    if lookup is None:
        return None
    x, y, outside = lookup
    border = cv2.BORDER_WRAP if sphere.width >= 1 else cv2.BORDER_REPLICATE
    view = np.asarray(cv2.remap(pixels, x, y, cv2.INTER_LINEAR, borderMode=border), np.uint8)
    if outside is not None:
        view[outside] = _GREY
    return view


@lru_cache(maxsize=64)
def _lookup(
    camera: Camera, sphere: Sphere, width: int, height: int
) -> tuple[Floats, Floats, Mask | None] | None:
    """Return each view pixel's column and row in the panorama, and which pixels, if any, it lacks."""
    turns, drop = _sphere_coordinates(camera, sphere, max(int(camera.focal_px * _NODE_SPACING_RAD), 1))
    turns = turns - sphere.left
    across = (turns - np.floor(turns)) / sphere.width
    down = (drop - sphere.top) / sphere.height
    outside = (across > 1) | (down < 0) | (down > 1)
    missing = np.count_nonzero(outside) / outside.size
    if 1 - missing < _MIN_COVERAGE:
        return None
    # Rows are clamped because the wrapping border would otherwise join the two poles.
    return across * width - 0.5, np.clip(down * height - 0.5, 0, height - 1), outside if missing else None


def _sphere_coordinates(camera: Camera, sphere: Sphere, step: int) -> tuple[Floats, Floats]:
    """Return each view pixel's place in the full panorama, as fractions from its left (modulo 1) and top.

    Only every `step`th ray is traced, which keeps a panorama with a pose of its own quick.
    """
    x, y = (
        (np.arange(-1, length // step + 2) + 0.5) * step - 0.5 for length in (camera.width, camera.height)
    )
    rays = camera.rays_at(x, y[:, None]) @ rotation(0, sphere.pitch_deg, sphere.roll_deg)
    right, forward, up = np.ascontiguousarray(np.moveaxis(rays, -1, 0), np.float32)
    latitude = np.arctan2(up, np.sqrt(right**2 + forward**2))
    if step > 1 and np.abs(latitude).max() > _MAX_INTERPOLATED_LATITUDE_RAD:
        return _sphere_coordinates(camera, sphere, 1)
    turns = np.arctan2(right, forward) / math.tau + 0.5
    # Interpolation must not run across the jump in longitude.
    turns -= np.rint(turns - turns[len(y) // 2, len(x) // 2])
    view = np.s_[step : step + camera.height, step : step + camera.width]
    across, down = (cv2.resize(nodes, None, fx=step, fy=step) for nodes in (turns, 0.5 - latitude / math.pi))
    return np.asarray(across[view]), np.asarray(down[view])
