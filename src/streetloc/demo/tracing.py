"""Finds the panel that each ray meets first, and its colour there.

Rays are grouped into square cells, and a panel is tried only on the cells whose cone it may cross and that
are not yet filled by something nearer.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from streetloc.arrays import Bytes, Floats, Ints
from streetloc.demo.panels import Panel, Texture, stack_edges

_CELL = 16
_BATCH = 32
_MAX_HALVINGS = 7


@dataclass(frozen=True, slots=True)
class Hits:
    """For each ray: the panel's number (or -1), its inverse distance in metres (or 0), and its RGBA."""

    panel: Ints
    nearness: Floats
    texels: Bytes


def trace(panels: list[Panel], origin: Floats, rays: Floats) -> Hits:
    """Trace an image of unit rays, float32 (3, rows, columns), from one point."""
    cells = _to_cells(rays)
    axes = cells[:, :, _CELL * (_CELL + 1) // 2]
    radii = np.sqrt(np.maximum(2 - 2 * (axes[:, None] @ cells).min(axis=(1, 2)), 0) + 1e-6)
    cones = np.vstack([axes.T, radii])
    shape = len(cells), _CELL**2
    hits = Hits(np.full(shape, -1, np.int32), np.zeros(shape, np.float32), np.zeros((*shape, 4), np.uint8))
    farthest = np.zeros(len(cells), np.float32)
    sights = _sights(panels, origin, float(np.median(radii)) / _CELL * 2**0.5)
    for batch in (sights[start : start + _BATCH] for start in range(0, len(sights), _BATCH)):
        unfilled = np.flatnonzero(farthest < max(sight.nearness for sight in batch))
        crossed = (np.array([sight.bounds for sight in batch]) @ cones.take(unfilled, axis=1)).min(axis=1) > 0
        for sight, mask in zip(batch, crossed, strict=True):
            chosen = unfilled[mask]
            chosen = chosen[farthest[chosen] < sight.nearness]
            if len(chosen):
                farthest[chosen] = _draw(sight, cells, chosen, hits)
    size = rays.shape[1:]
    return Hits(
        _from_cells(hits.panel, *size), _from_cells(hits.nearness, *size), _from_cells(hits.texels, *size)
    )


@dataclass(frozen=True, slots=True)
class _Sight:
    """A panel as seen from the origin.

    `homography` takes a ray to (u, v, 1) / distance, where u and v run from 0 to 1 over the panel. The rows
    of `bounds` all have a positive product with (axis, radius) for a cone that crosses the panel.
    """

    number: int
    homography: Floats
    bounds: Floats
    nearness: float
    texture: Texture
    halvings: list[int]


def _sights(panels: list[Panel], origin: Floats, pixel_rad: float) -> list[_Sight]:
    """Return the panels that face the origin, roughly from near to far."""
    corner, right, up, normal = stack_edges(panels)
    corner = corner - origin
    side = -np.vecdot(corner, normal)
    facing = np.flatnonzero(np.where([panel.cutout for panel in panels], np.abs(side), side) > 1e-3)
    facing = facing[np.argsort(np.linalg.norm([corner, corner + right + up], axis=2).max(axis=0)[facing])]
    corner, edges = corner[facing, None], np.stack([right, up], axis=1)[facing]
    homography = np.linalg.inv(np.concatenate([edges, corner], axis=1).mT)
    planes = np.array([[1, 0, 0], [0, 1, 0], [-1, 0, 1], [0, -1, 1], [0, 0, 1]]) @ homography
    planes /= np.linalg.norm(planes, axis=2, keepdims=True)
    bounds = np.dstack([planes, np.ones(planes.shape[:2])]).astype(np.float32)
    nearest = corner + np.clip(-np.vecdot(corner, edges) / np.vecdot(edges, edges), 0, 1)[:, None] @ edges
    distance = np.linalg.norm(nearest, axis=2)
    # Each texture is reduced, along each edge, until a texel spans about a pixel at its nearest point.
    span_px = np.linalg.norm(np.cross(edges, nearest), axis=2) / distance**2 / pixel_rad
    sizes = np.reshape([panels[number].texture.texels.shape[1::-1] for number in facing], (-1, 2))
    halvings = np.clip(np.log2(sizes / (span_px + 1e-9)) + 0.7, 0, _MAX_HALVINGS).astype(int).tolist()
    return [
        _Sight(
            number,
            homography[i].astype(np.float32),
            bounds[i],
            1 / distance[i].item(),
            panels[number].texture,
            halvings[i],
        )
        for i, number in enumerate(facing.tolist())
    ]


def _draw(sight: _Sight, cells: Floats, chosen: Ints, hits: Hits) -> Floats:
    """Record where a panel is the nearest so far, and return each chosen cell's least nearness."""
    u, v, nearness = (sight.homography @ cells[chosen]).swapaxes(0, 1)
    before = hits.nearness[chosen]
    hit = (nearness > before) & (np.minimum(u, v) >= 0) & (np.maximum(u, v) <= nearness)
    live = hit.any(axis=1)
    if live.any():
        picture = sight.texture.reduced(*sight.halvings)
        rows, columns = picture.shape[:2]
        hit, nearness, changed = hit[live], nearness[live], chosen[live]
        distance = hit / np.maximum(nearness, 1e-9)
        x, y = u[live] * distance * columns - 0.5, rows - 0.5 - v[live] * distance * rows
        texels = cv2.remap(picture, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        hit &= texels[..., 3] > 127
        packed = hits.texels.view(np.uint32)[..., 0]
        packed[changed] = np.where(hit, texels.view(np.uint32)[..., 0], packed[changed])
        hits.panel[changed] = np.where(hit, sight.number, hits.panel[changed])
        hits.nearness[changed] = before[live] = np.where(hit, nearness, before[live])
    return np.asarray(before.min(axis=1))


def _to_cells(rays: Floats) -> Floats:
    """Return rays as (cells, 3, rays in a cell), with the last row and column repeated to fill the cells."""
    rays = np.pad(rays, [(0, 0), *((0, -length % _CELL) for length in rays.shape[1:])], "edge")
    grid = rays.reshape(3, rays.shape[1] // _CELL, _CELL, -1, _CELL)
    return grid.transpose(1, 3, 0, 2, 4).reshape(-1, 3, _CELL**2)


def _from_cells[T: np.generic](values: NDArray[T], rows: int, columns: int) -> NDArray[T]:
    down, across = -(-rows // _CELL), -(-columns // _CELL)
    grid = values.reshape(down, across, _CELL, -1).swapaxes(1, 2)
    return grid.reshape(down * _CELL, across * _CELL, *values.shape[2:])[:rows, :columns]
