"""The shapes of a report's map, in the pixels of its SVG element."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from streetloc.areas import Circle
from streetloc.arrays import Floats
from streetloc.city.streets import streets_of
from streetloc.geodesy import east_north_axes, to_lat_lon, to_xyz
from streetloc.index_build.index import Index
from streetloc.query.results import Location
from streetloc.tasks.claims import Claim, spoken_distance

_SIZE = np.array([1000, 480])
_MIN_SPAN_M, _MAX_CLAIM_M, _MAX_ROADS_M = 220, 30_000, 8_000
_MAX_ROADS, _MAX_LABELS = 4000, 14


def draw_map(
    index: Index, answers: Sequence[tuple[int, Location]], claim: Claim | None
) -> dict[str, Any] | None:
    """Lay out numbered answers over the roads and references, with the claim unless that is far away."""
    placed = [(number, answer) for number, answer in answers if answer.lat is not None]
    spots = to_xyz(*np.array([(a.lat, a.lon) for _, a in placed], float).reshape(-1, 2).T)
    claimed = _claimed_lines(index, claim)
    nearest = _nearest(claimed, spots)
    if not len(shown := np.vstack([spots, nearest])):
        return None
    lat, lon = map(float, to_lat_lon((shown.min(0) + shown.max(0)) / 2))
    origin, axes = to_xyz(lat, lon), east_north_axes(lat, lon) * [[1], [-1]]
    radius_m = min(claim.area.radius_m, _MAX_CLAIM_M) if claim and len(nearest) else 0
    spans_m = np.maximum(2.5 * (np.abs((shown - origin) @ axes.T).max(0) + radius_m), _MIN_SPAN_M)
    scale = float((_SIZE / spans_m).min())

    def pixels(lat_lon: Floats) -> Floats:
        return np.asarray((to_xyz(*lat_lon.T) - origin) @ axes.T * scale + _SIZE / 2)

    streets, reach_m = streets_of(index), _SIZE[0] / scale * 0.56
    roads = streets.around(lat, lon, reach_m)[:_MAX_ROADS] if reach_m < _MAX_ROADS_M else np.zeros(0, int)
    lines = [(streets.names[road], pixels(streets.line(road))) for road in roads]
    references = pixels(index.lat_lon)
    dots = np.unique(np.round(references[_visible(references)] / 3) * 3, axis=0)
    bar_m = max(step * 10**n for n in range(8) for step in (1, 2, 5) if step * 10**n * scale < 200)
    return {
        "roads": "".join(_path(line) for _, line in lines),
        "labels": _labels(lines),
        "references": "".join(f"M{x:.0f} {y:.0f}h0" for x, y in dots),
        "claim": "".join(_path(pixels(line)) + "h0" for line in claimed) if len(nearest) else "",
        "claim_width": claim and max(2 * claim.area.radius_m * scale, 14),
        "answers": [
            (
                number,
                answer,
                *pixels(np.array([answer.lat, answer.lon])).round(1),
                (answer.error_radius_m or 0) * scale,
            )
            for number, answer in placed
        ],
        "bar": (spoken_distance(bar_m), round(bar_m * scale)),
    }


def _claimed_lines(index: Index, claim: Claim | None) -> list[Floats]:
    if claim is None:
        return []
    if isinstance(claim.area, Circle):
        return [np.array([[claim.area.lat, claim.area.lon]])]
    streets = streets_of(index)
    return [streets.line(road) for road in streets.find(claim.area.name)[1]]


def _nearest(claimed: list[Floats], spots: Floats) -> Floats:
    """Return the claim's vertex that is nearest to the first answer, (1, 3), or none if that is far away."""
    vertices = to_xyz(*np.vstack([np.zeros((0, 2)), *claimed]).T)
    if not len(spots) or not claimed:
        return vertices[:1]
    gaps_m = np.linalg.norm(vertices - spots[0], axis=1)
    return vertices[[gaps_m.argmin()] if gaps_m.min() < _MAX_CLAIM_M else []]


def _labels(lines: list[tuple[str, Floats]]) -> list[tuple[str, float, float, float]]:
    """Name streets along their longest visible segments, clear of one another."""
    options: list[tuple[Any, ...]] = []
    for name, line in lines:
        middles, spans = (line[1:] + line[:-1]) / 2, np.diff(line, axis=0) @ (1, 1j)
        lengths = np.abs(spans) * _visible(middles, 40)
        if name and lengths[best := lengths.argmax()]:
            options.append(
                (lengths[best], name, *middles[best], (np.angle(spans[best], deg=True) + 90) % 180 - 90)
            )
    labels: list[tuple[str, float, float, float]] = []
    for _, name, x, y, angle in sorted(options, reverse=True):
        if len(labels) < _MAX_LABELS and all(
            name != n and np.hypot(x - a, y - b) > 110 for n, a, b, _ in labels
        ):
            labels.append((name, round(x), round(y), round(angle)))
    return labels


def _visible(points: Floats, margin: float = 0) -> Any:
    return ((points >= margin) & (points <= _SIZE - margin)).all(1)


def _path(points: Floats) -> str:
    return "M" + " ".join(f"{x:.0f} {y:.0f}" for x, y in points)
