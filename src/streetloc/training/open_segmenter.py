"""Training the segmenter with no labelled photos: from rendered labels, carried over to real images."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from streetloc.arrays import Bytes, Floats, Ints, Pixels
from streetloc.errors import InputError
from streetloc.features.extraction import load_extractor
from streetloc.features.patches import patch_grid
from streetloc.features.segmenter import CLASSES, SEGMENTERS
from streetloc.outputs import check_output
from streetloc.preprocessing.projection import Camera, cut_views, pixels_needed
from streetloc.preprocessing.stitching import load_pixels
from streetloc.progress import Progress, silent
from streetloc.sources.record import Picture
from streetloc.sources.scan import Sources, scan
from streetloc.training.detector import Detector
from streetloc.training.segmenter import KIND, class_shares, fit_head

MAX_IMAGES = 2000
"""Each takes about 2 MB of memory."""
_SIZE = (336, 252)
_GRID = patch_grid(*_SIZE)[::-1]
_TREE, _CAR, _PEDESTRIAN = map(CLASSES.index, ("tree", "car", "pedestrian"))
_COCO_PERSON, _COCO_VEHICLES = [1], [2, 3, 4, 6, 7, 8]  # Bicycle, car, motorcycle, bus, train and truck.
# Rendered trees are few and in full leaf, so real ones would otherwise pass for sky.
_TREE_BIAS = 0.1
# To keep a bus costs more than to lose a patch of wall.
_WEIGHTS = {"tree": 1.5, "car": 4.0, "pedestrian": 4.0}


def train_open_segmenter(
    rendered: Iterable[tuple[Pixels, Bytes]],
    sources: Sources,
    out: Path | str,
    *,
    epochs: int = 5,
    device: str = "auto",
    progress: Progress = silent,
) -> None:
    """Train on `rendered` views with their labels, and on the images in `sources`, which need none."""
    check_output(out, KIND)
    pictures = [item.picture for item in scan(sources) if item.picture]
    if not 0 < len(pictures) <= MAX_IMAGES:
        raise InputError(f"training needs 1 to {MAX_IMAGES:,} images; the sources hold {len(pictures):,}")
    photos = [view for number, picture in enumerate(pictures) for view in _views(picture, 37 * number)]
    detect, extract = Detector(), load_extractor(SEGMENTERS["open"].backbone, device)
    renders, masks = zip(*rendered, strict=True)
    views = progress([*map(_resized, renders), *photos], "Describing", len(renders) + len(photos))
    features = torch.stack([torch.tensor(extract([v])[0].descriptors).unflatten(0, _GRID) for v in views])
    boxes = [detect(photo) for photo in progress(photos, "Detecting", len(photos))]
    exact = torch.stack([class_shares(mask, _GRID) for mask in masks])
    weights = torch.tensor([_WEIGHTS.get(name, 1.0) for name in CLASSES])
    fit_head(features, propagate_labels(features, exact, boxes) * weights, out, epochs, progress)


def propagate_labels(features: Tensor, exact: Tensor, boxes: Sequence[tuple[Ints, Floats]]) -> Tensor:
    """Extend the `exact` class shares of the first views to the rest, each of which has a detector's `boxes`.

    Tensors are (views, rows, columns, channels or classes). A cell in doubt has no share in any class.
    """
    features = functional.normalize(features, dim=-1)
    vehicle, person = (
        torch.stack([_box_distance(box[np.isin(kinds, wanted)], exact.shape[1:3]) for kinds, box in boxes])
        for wanted in (_COCO_VEHICLES, _COCO_PERSON)
    )
    shares = exact
    # The first classifier has seen rendered views alone, and the second learns from its guesses too.
    for balance in (0.8, 0.5):
        scores = _smoothed(features[len(exact) :] @ _fit_ridge(features[: len(shares)], shares, balance))
        scores[..., _TREE] += _TREE_BIAS
        classes = scores.argmax(-1)
        guessed = functional.one_hot(classes, len(CLASSES)).float()
        # What moves is the detector's to say, and only the middle of a box surely shows its object.
        guessed[(classes >= _CAR) | (torch.minimum(vehicle, person) < 1.05)] = 0
        guessed[(vehicle < 0.8) & (person > 1), _CAR] = 1
        guessed[person < 0.6, _PEDESTRIAN] = 1
        shares = torch.cat([exact, guessed])
    return shares


def _views(picture: Picture, yaw_deg: float) -> list[Pixels]:
    """Return a photo, or two opposite views of a panorama."""
    if picture.sphere is None:
        return [_resized(load_pixels(picture, _SIZE[0] * _SIZE[1]))]
    cameras = [Camera(*_SIZE, 70, yaw_deg + turn_deg, 3) for turn_deg in (0, 180)]
    pixels = load_pixels(picture, round(pixels_needed(picture.sphere, cameras[0])))
    return [view for view in cut_views(pixels, picture.sphere, cameras) if view is not None]


def _resized(pixels: Pixels) -> Pixels:
    return np.asarray(cv2.resize(pixels, _SIZE, interpolation=cv2.INTER_AREA), np.uint8)


def _box_distance(boxes: Floats, grid: Sequence[int]) -> Tensor:
    """Return each cell's distance from the nearest box's centre, on a scale that is 1 at that box's edge."""
    xy = (np.moveaxis(np.indices(grid)[::-1], 0, -1) + 0.5) / grid[::-1]
    distances = np.abs(xy[:, :, None] - boxes[:, :2]) / (boxes[:, 2:] / 2)
    return torch.tensor(distances.max(-1).min(-1, initial=np.inf))


def _fit_ridge(features: Tensor, shares: Tensor, balance: float) -> Tensor:
    """Return a linear classifier, (channels, classes). A class weighs as its size to the power of -`balance`."""
    features, shares = features.flatten(0, 2), shares.flatten(0, 2)
    weights = shares @ (shares.sum(0) + 1) ** -balance
    weighted = features.T * (weights / weights.sum())
    gram = weighted @ features + 1e-3 * torch.eye(features.shape[1])
    classifier: Tensor = torch.linalg.solve(gram, weighted @ shares)
    return classifier


def _smoothed(scores: Tensor) -> Tensor:
    around = functional.avg_pool2d(scores.movedim(-1, 1), 3, 1, 1, count_include_pad=False)
    return (scores + 2 * around.movedim(1, -1)) / 3
