"""Which way the walls in a view run, from the vanishing points of its straight edges.

Matched features cannot tell a turn of the camera from a step along the wall; its edges can. Walls meet at
right angles, so a direction is known only up to a quarter turn. A profile holds the support for each direction
from 0 to 90 degrees, clockwise from the picture's centre.
"""

from collections.abc import Mapping
from typing import NamedTuple

import cv2
import numpy as np

from streetloc.arrays import Bytes, Floats, Pixels
from streetloc.configs.settings import ViewSettings
from streetloc.preprocessing.edges import straightest_cells
from streetloc.preprocessing.projection import Camera, rotation
from streetloc.preprocessing.views import FLAT, ViewSpec, window_camera

STEP_DEG = 2
DIRECTIONS_DEG = np.arange(0, 90, STEP_DEG)
NO_WALLS = np.empty((0, 2), np.uint8)
_MIN_EDGE_PX = 10
_MAX_EDGES = 120
_TOLERANCE_RAD = 0.05
_CELL_TOLERANCE_RAD = 0.08
_PEAK_WIDTH_DEG = 4
_STRENGTH_STEP = 0.25
_SHARPNESS = 0.3
_LEVEL = np.radians([*DIRECTIONS_DEG, *DIRECTIONS_DEG + 90])
_AXES = np.vstack([(0, 0, 1), np.column_stack([np.sin(_LEVEL), np.cos(_LEVEL), 0 * _LEVEL])]).T
# The cameras that a photo may have, as pitch, roll and the log of its focal length over the assumed one.
_GRID = np.stack(np.meshgrid(np.arange(-12, 36, 1.5), np.arange(-6, 7, 1.5), np.linspace(-0.5, 0.7, 7)), -1)
_CAMERAS = _GRID.reshape(-1, 3)
_PRIOR = -2 * np.log1p(((_CAMERAS - (4, 0, 0.08)) / (12, 1.5, 0.35)) ** 2).sum(1)
_TRIED_CAMERAS = 40


def measure_walls(spec: ViewSpec, pixels: Pixels, settings: ViewSettings) -> Bytes:
    """Return a panorama's view's chief direction and its strength, (1, 2). A flat photo's lens is unknown."""
    if spec.slot == FLAT:
        return NO_WALLS
    camera = window_camera([spec], settings)
    axes = rotation(camera.yaw_deg, camera.pitch_deg, 0).T @ _AXES
    [support] = _support(_cell_edges(pixels, camera), axes[None])
    strength = min((support.max() - np.median(support)) / _STRENGTH_STEP, 255)
    return np.array([[DIRECTIONS_DEG[support.argmax()], round(strength)]], np.uint8)


def stored_profile(walls: Bytes, weights: Floats, turn_deg: float = 0) -> Floats:
    """Return the log odds of each direction by some measured views, after turning them clockwise."""
    apart = (DIRECTIONS_DEG - turn_deg - walls[:, :1] + 45) % 90 - 45
    peaks = 1 / (1 + (apart / _PEAK_WIDTH_DEG) ** 2)
    return np.asarray(_SHARPNESS * _STRENGTH_STEP * (weights * walls[:, 1]) @ peaks)


def query_profile(views: Mapping[ViewSpec, Pixels], settings: ViewSettings, camera: Camera) -> Floats:
    """Return the log odds of each direction in a query. A flat one's tilt and lens are searched near `camera`."""
    spec, pixels = next(iter(views.items()))
    if spec.slot != FLAT:
        walls = np.vstack([measure_walls(*view, settings) for view in views.items()])
        return stored_profile(walls, np.ones(len(walls)))
    edges = _segment_edges(pixels, camera)
    pitch, roll, zoom = _CAMERAS.T
    to_camera = rotation(0 * pitch, pitch, roll).mT
    to_camera[:, 1] /= np.exp(zoom)[:, None]
    # Upright edges alone rule out most cameras.
    odds = _PRIOR + _SHARPNESS * edges.weights @ _fits(edges, to_camera[:, :, 2].T)
    tried = np.argsort(-odds)[:_TRIED_CAMERAS]
    joint = _PRIOR[tried, None] + _SHARPNESS * _support(edges, to_camera[tried] @ _AXES)
    return np.asarray(np.logaddexp.reduce(joint))


class Edges(NamedTuple):
    """A view's straight edges, a row each, in focal lengths. `lines` are scaled by their precision."""

    lines: Floats
    middles: Floats
    weights: Floats


def _segment_edges(pixels: Pixels, camera: Camera) -> Edges:
    """Return the longest line segments, which are exact enough to find an unknown camera by."""
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    found = cv2.createLineSegmentDetector(cv2.LSD_REFINE_NONE).detect(grey)
    ends = np.empty((0, 2, 2)) if found[0] is None else found[0].reshape(-1, 2, 2)
    lengths = np.linalg.norm(ends[:, 0] - ends[:, 1], axis=1)
    longest = np.argsort(-lengths)[: min(np.count_nonzero(lengths > _MIN_EDGE_PX), _MAX_EDGES)]
    lengths = lengths[longest, None]
    middles, steps = np.asarray(ends[longest].mean(1), float), (ends[longest, 1] - ends[longest, 0]) / lengths
    return _edges(middles, steps, camera, np.hypot(_TOLERANCE_RAD, 1 / lengths), np.sqrt(lengths[:, 0] / 20))


def _cell_edges(pixels: Pixels, camera: Camera) -> Edges:
    """Return the straightest cells, which cost a sixth of what segments do."""
    middles, normals, weights = straightest_cells(pixels, _MAX_EDGES)
    steps = np.array([-np.sin(normals), np.cos(normals)]).T
    return _edges(middles, steps, camera, _CELL_TOLERANCE_RAD, 0.8 * weights)


def _edges(
    middles: Floats, steps: Floats, camera: Camera, tolerances: Floats | float, weights: Floats
) -> Edges:
    """Describe edges by their middles in pixels and their unit directions."""
    plane, (across, down) = camera.to_plane(middles), steps.T
    lines = np.array([-down, plane[:, 1] * across + plane[:, 0] * down, -across]).T
    return Edges(lines / tolerances, plane, weights)


def _fits(edges: Edges, points: Floats) -> Floats:
    """Return how well each edge aims at each vanishing point, (right, forward, up) by columns, from 0 to 1."""
    lines, middles, _ = edges
    right, forward, up = points = points.astype(np.float32)
    # The squared distance from an edge's middle to a point, expanded into one product.
    by_edge = np.column_stack([np.ones(len(middles)), -2 * middles, (middles**2).sum(1) + 1e-3])
    by_point = np.stack([right**2 + up**2, right * forward, up * forward, forward**2])
    misses = np.square(lines.astype(np.float32) @ points)
    misses /= by_edge.astype(np.float32) @ by_point
    return np.asarray(np.maximum(1 - misses, 0, out=misses))


def _support(edges: Edges, axes: Floats) -> Floats:
    """Return the weight of the edges that each direction explains, for each camera's view of `_AXES`."""
    fits = _fits(edges, np.hstack(list(axes))).reshape(-1, len(axes), _AXES.shape[1])
    upright, along, across = np.split(fits, [1, 1 + len(DIRECTIONS_DEG)], axis=2)
    return np.tensordot(edges.weights.astype(np.float32), np.maximum(np.maximum(along, across), upright), 1)
