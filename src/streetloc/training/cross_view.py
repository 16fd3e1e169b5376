"""Training SL-CVRSIR, and comparing it with the survey's baselines."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from streetloc.archive.cross_view import KIND, CrossView, align, correlate, cut_sectors
from streetloc.archive.items import Item, load_item
from streetloc.archive.measures import mean_of, recall_at, recall_at_top
from streetloc.arrays import Floats, Ints
from streetloc.configs.recipes import load_recipe
from streetloc.errors import InputError
from streetloc.features.reduction import unit
from streetloc.features.whole_images import ImageEncoder, ImageFeatures
from streetloc.outputs import check_output
from streetloc.progress import Progress, silent
from streetloc.sources.record import Problem
from streetloc.tensor_files import save_tensors
from streetloc.training.loop import fit, shuffled_batches
from streetloc.training.pairs import Pairs, read_pairs

_BATCH = 64
_MARGIN = 1.2


@dataclass(frozen=True)
class CrossViewScores:
    """For each method, the share of test photos whose tile is among the first few, or the top few percent.

    `FM` matches the backbone's own vectors, and `IFM` those of each trained branch's first layer. `distance`
    is SL-CVRSIR without its learned similarity.
    """

    training_photos: int
    test_photos: int
    test_tiles: int
    recall: dict[str, dict[str, float]]


@dataclass(frozen=True)
class _Described:
    vectors: Floats
    sectors: Floats


def train_cross_view(
    data: Path | str,
    out: Path | str,
    *,
    view: str = "ground",
    recipe: str | Path = "default",
    epochs: int = 30,
    device: str = "auto",
    progress: Progress = silent,
) -> CrossViewScores:
    """Train on the training pairs of `data`, write the model to `out`, and score it on the test pairs."""
    if view not in ("ground", "drone"):
        raise InputError(f"the view is ground or drone, not {view}")
    check_output(out, KIND)
    train, test = read_pairs(Path(data), view)
    if len(set(train.places)) < 2 or not test.photos:
        raise InputError(f"{data}: training needs photos of two or more places, and a test photo")
    if missing := next(
        (p for pairs in (train, test) for p in pairs.photos + pairs.tiles if not p.is_file()), None
    ):
        raise InputError(f"{missing}: no such file")
    encoder = ImageEncoder.from_recipe(load_recipe(recipe), turns=1)
    photos, tiles, test_photos, test_tiles = (
        _describe(encoder, paths, kind, device, progress)
        for pairs in (train, test)
        for paths, kind in ((pairs.photos, view), (pairs.tiles, "overhead"))
    )
    model = _train(photos.sectors, tiles.sectors, torch.tensor(train.places), epochs, progress)
    save_tensors(out, KIND, model.state_dict(), backbone=encoder, view=view)
    recall = _compare(model, test_photos, test_tiles, test)
    return CrossViewScores(len(train.photos), len(test.photos), len(test.tiles), recall)


def pair_loss(distances: Tensor, logits: Tensor, same: Tensor) -> Tensor:
    """Return contrastive plus cross-entropy loss, with matching and other pairs counting half each."""
    contrastive = torch.where(same, distances, (_MARGIN - distances).relu()).square() / 2
    each = contrastive + functional.binary_cross_entropy_with_logits(logits, same.float(), reduction="none")
    return (each[same].mean() + each[~same].sum() / (~same).sum().clamp(min=1)) / 2


def _describe(
    encoder: ImageEncoder, paths: list[Path], view: str, device: str, progress: Progress
) -> _Described:
    def keep(features: ImageFeatures) -> tuple[Floats, Floats]:
        vector = unit(np.concatenate([unit(features.summaries[0]), unit(features.mean)]))
        return vector, cut_sectors(features.grid, view).astype(np.float16)

    found = encoder.describe((Item(str(path)) for path in paths), load_item, keep, device)
    kept = []
    for result in progress(found, "Describing", len(paths)):
        if isinstance(result, Problem):
            raise InputError(f"{result.path}: {result.detail}")
        kept.append(result)
    return _Described(*map(np.array, zip(*kept, strict=True)))


def _train(photos: Floats, tiles: Floats, places: Tensor, epochs: int, progress: Progress) -> CrossView:
    torch.manual_seed(0)
    model, ground, overhead = CrossView(photos.shape[2]), torch.from_numpy(photos), torch.from_numpy(tiles)

    def loss(batch: Tensor) -> Tensor:
        below, above = model.ground(ground[batch]), model.overhead(overhead[places[batch]])
        turned = align(below, above)
        distances = ((below[:, None] - turned).square().sum((2, 3)) + 1e-6).sqrt()
        return pair_loss(distances, model.similarity(below, turned), places[batch, None] == places[batch])

    fit(model, loss, shuffled_batches(len(places), _BATCH, epochs), 3e-3, progress)
    return model.requires_grad_(False)


def _compare(
    model: CrossView, photos: _Described, tiles: _Described, test: Pairs
) -> dict[str, dict[str, float]]:
    blocks = torch.from_numpy(tiles.sectors).split(1024)
    stored = torch.cat([model.overhead(block) for block in blocks]).numpy()
    first_layers = torch.cat([model.overhead.first_layer(block) for block in blocks])

    def by_first_layer(photo: int) -> Ints:
        features = model.ground.first_layer(torch.tensor(photos.sectors[photo])[None])
        return np.argsort(-correlate(features, first_layers)[0].amax(-1).numpy())

    methods: dict[str, Callable[[int], Ints]] = {
        "FM": lambda n: np.argsort(-(tiles.vectors @ photos.vectors[n])),
        "IFM": by_first_layer,
        "distance": lambda n: model.rank(photos.sectors[n], stored, learned=False)[0],
        "SL-CVRSIR": lambda n: model.rank(photos.sectors[n], stored)[0],
    }
    recall = {}
    for name, order in methods.items():
        rows = [
            {f"R@{count}": recall_at(right, count) for count in (1, 5, 10)}
            | {f"R@top {percent}%": recall_at_top(right, percent) for percent in (1, 10)}
            for right in (order(n) == place for n, place in enumerate(test.places))
        ]
        recall[name] = mean_of(rows)
    return recall
