"""The evidence picture: a photo beside its best match."""

import textwrap
from pathlib import Path
from typing import Unpack

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from streetloc.arrays import Pixels
from streetloc.errors import InputError
from streetloc.escaping import safe_line
from streetloc.evidence.figures import drawing, encode
from streetloc.evidence.gather import KEPT_COLOUR, Evidence, gather
from streetloc.evidence.views import MOVED, camera_view, whole_view
from streetloc.index_build.index import Index
from streetloc.outputs import check_output, save_output
from streetloc.pipeline.answers import to_location
from streetloc.pipeline.extract import Photo, photo_name
from streetloc.pipeline.locate import Result
from streetloc.pipeline.locator import Locator
from streetloc.pipeline.search import Options, Request, search_all
from streetloc.preprocessing.projection import Camera
from streetloc.query.results import Location
from streetloc.sources.record import Picture

_HEIGHT, _GAP, _MARGIN, _HEAD, _FOOT = 480, 16, 20, 76, 62
_MIN_WIDTH, _MAX_WIDTH = 1000, 4000
_LEGEND = (
    "Lines: inliers, coloured by patch region; white for keypoints.   Green dots: features that the filter kept.   "
    "Dark dots: those it dropped."
)


def explain(locator: Locator, photo: Photo, file: Path | str, **options: Unpack[Options]) -> Location:
    """Locate `photo` and save the evidence as a PNG `file`. An unreadable photo leaves no file."""
    if Path(photo_name(photo)).resolve() == Path(file).resolve():
        raise InputError(f"{file}: the evidence would overwrite the photo")
    check_output(file, "picture")
    index, request = locator.index, Request(**options)
    [result] = search_all(index, locator.model, [photo], request)
    if picture := result.query.picture:
        save_output(file, "picture", draw(index, picture, result, index.recipe.verify.grid, "png"))
    return to_location(index, result, request.top)


def draw(index: Index, picture: Picture, result: Result, grid: int, kind: str) -> bytes:
    """Return the picture as a png or jpeg file. With no candidate, it shows the photo alone."""
    location = to_location(index, result, 1)
    evidence = gather(index, result.query, result.ranking[0]) if result.ranking else None
    shapes: list[Camera | Picture] = (
        [evidence.photo_camera, evidence.reference_camera] if evidence else [picture]
    )
    aspects = np.array([shape.width / shape.height for shape in shapes])
    height = min(_HEIGHT, _MAX_WIDTH / aspects.sum())
    widths = height * aspects
    full_width, full_height = max(widths.sum() + _GAP, _MIN_WIDTH) + 2 * _MARGIN, height + _HEAD + _FOOT
    with drawing(full_width / 100, full_height / 100) as figure:
        axes = figure.add_axes((0, 0, 1, 1))
        if evidence:
            _show(axes, camera_view(picture, evidence.photo_camera), 0, widths[0], height)
            _show(axes, evidence.reference, widths[0] + _GAP, widths[1], height)
            _overlay(axes, evidence, grid, widths[0], widths[1], height)
            axes.text(0, height + 22, _describe_match(location), size=10)
            axes.text(0, height + 44, _LEGEND, size=9, color="#555555")
        else:
            _show(axes, whole_view(picture), 0, widths[0], height)
        axes.text(0, -42, _describe_answer(location), size=14, weight="bold")
        axes.text(0, -16, safe_line(f"{picture.path.name}   {location.note or ''}"), size=10)
        axes.set(xlim=(-_MARGIN, full_width - _MARGIN), ylim=(height + _FOOT, -_HEAD))
        axes.set_axis_off()
        return encode(figure, kind)


def _show(axes: Axes, pixels: Pixels | None, left: float, width: float, height: float) -> None:
    if pixels is None:
        pixels = np.full((1, 1, 3), 70, np.uint8)
        note = textwrap.fill(MOVED, 34)
        axes.text(left + width / 2, 16, note, ha="center", va="top", color="white", size=11, zorder=5)
    axes.imshow(pixels, extent=(left, left + width, height, 0), aspect="auto")


def _overlay(axes: Axes, evidence: Evidence, grid: int, left: float, right: float, height: float) -> None:
    cuts = np.arange(1, grid) / grid
    axes.vlines(cuts * left, 0, height, colors="white", linestyles="--", linewidth=1)
    axes.hlines(cuts * height, 0, left, colors="white", linestyles="--", linewidth=1)
    for points, fill, edge in (
        (evidence.features, "#222222", "white"),
        (evidence.kept, KEPT_COLOUR, "black"),
    ):
        axes.scatter(
            points[:, 0] * left, points[:, 1] * height, s=10, c=fill, edgecolors=edge, linewidths=0.3
        )
    starts = evidence.photo_points * (left, height)
    ends = evidence.reference_points * (right, height) + (left + _GAP, 0)
    lines = list(np.stack([starts, ends], axis=1))
    axes.add_collection(LineCollection(lines, colors=evidence.colours, linewidths=0.9, alpha=0.8))
    for x, y in (starts.T, ends.T):
        axes.scatter(x, y, s=16, c=evidence.colours, edgecolors="black", linewidths=0.4, zorder=3)


def _describe_answer(location: Location) -> str:
    if location.lat is None:
        return "Not found in this index"
    verdict = "Located at" if location.status == "located" else "Unsure; perhaps"
    facing = "" if location.heading is None else f", facing {round(location.heading) % 360}°"
    return f"{verdict} {safe_line(location.place)}{facing} (confidence {location.confidence:.2f})"


def _describe_match(location: Location) -> str:
    best = location.candidates[0]
    parts = [Path(best.path).name, f"{best.inliers} inliers", best.captured_at, best.credit, best.licence]
    return safe_line(f"Best candidate: {', '.join(filter(None, parts))}")
