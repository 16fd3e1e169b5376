"""Training PSPNet's head on street scenes with pixel labels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from streetloc.arrays import Bytes
from streetloc.configs.recipes import load_recipe
from streetloc.errors import InputError
from streetloc.features.extraction import load_extractor
from streetloc.features.local import Extractor
from streetloc.features.models.pspnet import PyramidHead
from streetloc.features.patches import patch_grid
from streetloc.features.segmenter import CLASSES, SEGMENTERS
from streetloc.outputs import check_output
from streetloc.preprocessing.views import load_views
from streetloc.progress import Progress, silent
from streetloc.sources.decode import open_picture
from streetloc.tensor_files import save_tensors
from streetloc.training.loop import fit, shuffled_batches
from streetloc.training.masks import labelled_images, read_mask
from streetloc.workers import ordered_map

KIND = "segmenter"
_BATCH = 16


@dataclass(frozen=True)
class SegmenterScores:
    """Shares of the test set's labelled pixels."""

    building_recall: float
    building_precision: float
    pixel_accuracy: float


def train_segmenter(
    data: Path | str, out: Path | str, *, epochs: int = 16, device: str = "auto", progress: Progress = silent
) -> SegmenterScores:
    """Train on `data/train`, write the head to `out`, and score it on `data/test`."""
    check_output(out, KIND)
    train, test = (labelled_images(Path(data, part)) for part in ("train", "test"))
    extractor = load_extractor(SEGMENTERS["camvid"].backbone, device)
    grids, masks = _describe(train, extractor, progress)
    if len({grid.shape for grid in grids}) > 1:
        raise InputError(f"{data}: the training images must share one aspect ratio")
    features = torch.stack(grids)
    targets = torch.stack([class_shares(mask, features.shape[1:3]) for mask in masks])
    return _score(fit_head(features, targets, out, epochs, progress), *_describe(test, extractor, progress))


def fit_head(
    features: Tensor, targets: Tensor, out: Path | str, epochs: int, progress: Progress
) -> PyramidHead:
    """Train a head and write it to `out`. Both tensors are (views, rows, columns, channels or classes)."""
    torch.manual_seed(0)
    head = PyramidHead(features.shape[-1], len(CLASSES))

    def loss(batch: Tensor) -> Tensor:
        logits = head(functional.dropout(features[batch], 0.2))
        return functional.cross_entropy(logits.movedim(-1, 1), targets[batch].movedim(-1, 1))

    fit(head, loss, shuffled_batches(len(features), _BATCH, epochs), 3e-3, progress)
    save_tensors(out, KIND, {name: tensor.half() for name, tensor in head.state_dict().items()})
    return head


def _describe(
    pairs: list[tuple[Path, Path]], extractor: Extractor, progress: Progress
) -> tuple[list[Tensor], list[Bytes]]:
    settings = load_recipe("default").views

    def describe(image: Path) -> Tensor:
        [(frame, view)] = load_views(replace(open_picture(image), sphere=None), settings).items()
        columns, rows = patch_grid(frame.width, frame.height)
        return torch.tensor(extractor([view])[0].descriptors).reshape(rows, columns, -1)

    grids = progress(ordered_map(describe, [image for image, _ in pairs]), "Describing", len(pairs))
    return list(grids), [read_mask(mask) for _, mask in pairs]


def class_shares(mask: Bytes, size: Sequence[int]) -> Tensor:
    """Return the share of each cell that each class covers, (rows, columns, classes). Void counts for none."""
    planes = torch.from_numpy(mask == np.arange(len(CLASSES))[:, None, None]).float()
    return functional.adaptive_avg_pool2d(planes, (size[0], size[1])).movedim(0, -1)


@torch.inference_mode()
def _score(head: PyramidHead, grids: list[Tensor], masks: list[Bytes]) -> SegmenterScores:
    count = len(CLASSES)
    confusion = np.zeros((count, count))
    for grid, mask in zip(grids, masks, strict=True):
        logits = functional.interpolate(head(grid[None]).permute(0, 3, 1, 2), mask.shape, mode="bilinear")
        pairs = (mask.astype(int) * count + logits[0].numpy().argmax(0))[mask < count]
        confusion += np.bincount(pairs, minlength=count**2).reshape(count, count)
    building = CLASSES.index("building")
    found = confusion[building, building]
    return SegmenterScores(
        float(found / max(confusion[building].sum(), 1)),
        float(found / max(confusion[:, building].sum(), 1)),
        float(confusion.trace() / max(confusion.sum(), 1)),
    )
