"""SL-CVRSIR (Zhou et al., 2023): two branches that share no weights, and a learned similarity.

Both views are cut into sectors of bearing, clockwise. A photo's heading is unknown, so it is compared with
each tile at the turn that suits that tile best.
"""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from streetloc.arrays import Floats, Ints
from streetloc.features.reduction import unit

KIND = "cross-view model"
SECTORS = 16
_RINGS = 4
_PHOTO_SECTORS = 3
_PANORAMA_FROM_ASPECT = 1.9
_WIDTH = 16
_HIDDEN = 128
_RESCORED = 1000
_BLOCK = 16_384


def cut_sectors(grid: Floats, view: str) -> Floats:
    """Pool a grid of features to (sectors, rings * channels). What a photo does not see is zero.

    A `ground` view is cut into columns and rows, and any other into wedges and rings around its centre.
    """
    rows, columns, _ = grid.shape
    y, x = ((np.indices((rows, columns)) + 0.5) / np.array([rows, columns])[:, None, None]).reshape(2, -1)
    count = SECTORS if view != "ground" or columns >= _PANORAMA_FROM_ASPECT * rows else _PHOTO_SECTORS
    if view != "ground":
        x, y = np.arctan2(x - 0.5, 0.5 - y) / (2 * np.pi), 2 * np.hypot(x - 0.5, y - 0.5)
    turn = x * count - np.arange(count)[:, None] - 0.5
    turn = (turn + SECTORS / 2) % SECTORS - SECTORS / 2
    ring = y * _RINGS - np.arange(_RINGS)[:, None] - 0.5
    weights = np.exp(-2 * (turn[:, None] ** 2 + ring**2), dtype=np.float32)
    pooled = unit(weights @ grid.reshape(rows * columns, -1)).reshape(count, -1)
    return np.pad(pooled, ((0, SECTORS - count), (0, 0)))


class _Branch(nn.Module):
    """Maps (batch, sectors, inputs) to (batch, sectors, width), of length 1 over the sectors that are seen."""

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.each = nn.Sequential(
            nn.LayerNorm(inputs), nn.Dropout(0.3), nn.Linear(inputs, _HIDDEN), nn.GELU()
        )
        self.adjacent = nn.Conv1d(_HIDDEN, _WIDTH, 3, padding=1, padding_mode="circular")

    def first_layer(self, sectors: Tensor) -> Tensor:
        features: Tensor = self.each(sectors.float())
        return features * sectors.any(-1, keepdim=True)

    def forward(self, sectors: Tensor) -> Tensor:
        features = self.adjacent(self.first_layer(sectors).mT).mT * sectors.any(-1, keepdim=True)
        return functional.normalize(features, dim=(1, 2))


class CrossView(nn.Module):
    """The layers that are trained. The backbone beneath them is frozen, as in the paper."""

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.ground, self.overhead = _Branch(inputs), _Branch(inputs)
        self.judge = nn.Sequential(nn.Linear(2 * _WIDTH, 32), nn.GELU(), nn.Linear(32, 1))
        self.slope = nn.Parameter(torch.tensor(5.0))

    @classmethod
    def from_weights(cls, arrays: Mapping[str, NDArray[Any]]) -> Self:
        """Load a trained model."""
        model = cls(len(arrays["ground.each.0.weight"]))
        model.load_state_dict({name: torch.tensor(arrays[name]) for name in model.state_dict()})
        return model.eval().requires_grad_(False)

    def similarity(self, photos: Tensor, turned: Tensor) -> Tensor:
        """Return the log odds, (photos, tiles), that pairs show one place. `turned` is from `align`."""
        photos = photos[:, None].expand_as(turned)
        difference = (photos - turned).square()
        # The photo's own features go in too, so that differences in a blocked sector can be ignored.
        judged: Tensor = self.judge(torch.cat([difference * SECTORS * _WIDTH, photos * _WIDTH], -1))
        return judged.mean((2, 3)) + self.slope * (1 - difference.sum((2, 3)))

    @torch.inference_mode()
    def describe_tile(self, grid: Floats) -> Floats:
        """Return what an archive stores of a tile."""
        return np.asarray(self.overhead(torch.tensor(cut_sectors(grid, "overhead"))[None])[0].half())

    @torch.inference_mode()
    def rank(self, sectors: Floats, tiles: Floats, *, learned: bool = True) -> tuple[Ints, Floats]:
        """Order described tiles by distance, and the nearest by the `learned` similarity. Return their scores."""
        photo, stored = self.ground(torch.tensor(sectors)[None]), torch.from_numpy(tiles)
        cosines = torch.cat([correlate(photo, block.float())[0].amax(-1) for block in stored.split(_BLOCK)])
        scores, order = cosines.sort(descending=True, stable=True)
        if learned:
            best = order[:_RESCORED].clone()
            scores, shuffle = self.similarity(photo, align(photo, stored[best].float()))[0].sort(
                descending=True
            )
            order[:_RESCORED] = best[shuffle]
        return order.numpy(), scores.numpy()


def correlate(photos: Tensor, tiles: Tensor) -> Tensor:
    """Return the cosine of each photo with the sectors of each tile that it would see, (photos, tiles, turns)."""
    turned = torch.stack([photos.roll(turn, 1) for turn in range(SECTORS)], 1)
    lengths = torch.einsum("pts,ns->pnt", turned.any(-1).float(), tiles.square().sum(-1)).sqrt()
    return torch.einsum("ptsw,nsw->pnt", turned, tiles) / lengths


def align(photos: Tensor, tiles: Tensor) -> Tensor:
    """Return the sectors of each tile that suit each photo best, (photos, tiles, sectors, width), of length 1."""
    sectors = (correlate(photos, tiles).argmax(-1, keepdim=True) + torch.arange(SECTORS)) % SECTORS
    turned = tiles[torch.arange(len(tiles))[:, None], sectors] * photos.any(-1, keepdim=True)[:, None]
    return functional.normalize(turned, dim=(2, 3))
