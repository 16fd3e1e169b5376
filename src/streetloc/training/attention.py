"""Training DELF's attention head to tell a city's places apart."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from streetloc.arrays import Ints
from streetloc.configs.recipes import load_recipe
from streetloc.errors import InputError
from streetloc.features.models.resnet import CHANNELS, AttentionHead
from streetloc.features.pyramid import resnet_model
from streetloc.features.runtime import load_network
from streetloc.features.weights import find_weights
from streetloc.geodesy import east_north_axes, to_xyz
from streetloc.outputs import check_output
from streetloc.preprocessing.views import FLAT, VIEW_FOV_DEG, ViewSpec, load_views
from streetloc.progress import Progress, silent
from streetloc.sources.record import Record
from streetloc.sources.scan import Sources, scan
from streetloc.tensor_files import save_tensors
from streetloc.training.loop import fit, shuffled_batches
from streetloc.workers import ordered_map

_KIND = "attention head"
_PLACE_M = 50
_SECTOR_DEG = 90
_MIN_CLASS_VIEWS = 3
_CELLS_A_VIEW = 256
_CELLS_A_STEP = 96
_LOGIT_SCALE = 30


@dataclass(frozen=True)
class AttentionScores:
    """`accuracy` is the classifier's on its own training views: a sign that it learned, not a test."""

    views: int
    classes: int
    accuracy: float


def train_attention(
    sources: Sources,
    out: Path | str,
    *,
    recipe: str | Path = "paper",
    max_views: int = 4000,
    epochs: int = 12,
    device: str = "auto",
    progress: Progress = silent,
) -> AttentionScores:
    """Learn which cells matter, with place and heading cells as classes. The backbone stays frozen."""
    check_output(out, _KIND)
    settings = load_recipe(recipe)
    if settings.features.kind != "resnet":
        raise InputError(f"the recipe {settings.name} has no attention head")
    records = [found for found in scan(sources) if isinstance(found, Record)]
    backbone = replace(settings.features, head="")
    network = load_network(resnet_model(backbone, find_weights(backbone)), device)

    def describe(record: Record) -> list[tuple[Record, ViewSpec, Tensor]]:
        try:
            views = load_views(record.picture, settings.views)
        except InputError:
            return []
        cells = (grid.reshape(-1, CHANNELS + 1)[:, :-1] for grid in network(list(views.values())))
        drawn = (c[np.resize(np.random.default_rng(0).permutation(len(c)), _CELLS_A_VIEW)] for c in cells)
        return [(record, frame, torch.tensor(c).bfloat16()) for frame, c in zip(views, drawn, strict=True)]

    views = []
    # Whole places come one after another, so that a limit on views leaves classes complete.
    places = _places(records)
    order = np.argsort(np.random.default_rng(0).permutation(len(records))[places], kind="stable")
    for described in progress(ordered_map(describe, [records[n] for n in order]), "Describing", len(records)):
        views += described
        if len(views) >= max_views:
            break
    labels = _classes([record for record, _, _ in views], [frame for _, frame, _ in views])
    if labels.max(initial=0) < 1:
        raise InputError(f"training needs two or more places that each have {_MIN_CLASS_VIEWS} views one way")
    cells = torch.stack([cells for (_, _, cells), label in zip(views, labels, strict=True) if label >= 0])
    return _train(cells, torch.tensor(labels[labels >= 0]), Path(out), epochs, progress)


def _places(records: list[Record]) -> Ints:
    if not records:
        raise InputError("the sources hold no images with positions")
    offsets = (
        to_xyz([r.lat for r in records], [r.lon for r in records])
        @ east_north_axes(records[0].lat, records[0].lon).T
    )
    return np.asarray(np.unique(offsets // _PLACE_M, axis=0, return_inverse=True)[1])


def _classes(records: list[Record], frames: list[ViewSpec]) -> Ints:
    """Return each view's class, or -1 where too few share it."""
    headings = [
        (record.heading_deg or 0) + (0 if frame.slot == FLAT else frame.slot * VIEW_FOV_DEG)
        for record, frame in zip(records, frames, strict=True)
    ]
    keys = _places(records) * 360 + np.array(headings) % 360 // _SECTOR_DEG
    _, labels, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    large = sizes >= _MIN_CLASS_VIEWS
    return np.where(large[labels], (np.cumsum(large) - 1)[labels], -1)


def _train(cells: Tensor, labels: Tensor, out: Path, epochs: int, progress: Progress) -> AttentionScores:
    torch.manual_seed(0)
    head, classifier = AttentionHead(), nn.Linear(CHANNELS, int(labels.max()) + 1)

    def classify(views: Tensor) -> Tensor:
        features = views.float().transpose(1, 2)[..., None]
        scores = head(features)
        pooled = (scores * functional.normalize(features, dim=1)).sum((2, 3)) / scores.sum((2, 3))
        return classifier(_LOGIT_SCALE * pooled)  # type: ignore[no-any-return]

    def loss(batch: Tensor) -> Tensor:
        some = torch.randperm(_CELLS_A_VIEW)[:_CELLS_A_STEP]
        return functional.cross_entropy(classify(cells[batch[:, None], some]), labels[batch])

    fit(nn.ModuleList([head, classifier]), loss, shuffled_batches(len(cells), 32, epochs), 3e-3, progress)
    save_tensors(
        out, _KIND, {n: t.half() if t.is_floating_point() else t for n, t in head.state_dict().items()}
    )
    with torch.inference_mode():
        guesses = torch.cat([classify(views).argmax(1) for views in cells.split(32)])
    return AttentionScores(len(cells), classifier.out_features, float((guesses == labels).float().mean()))
