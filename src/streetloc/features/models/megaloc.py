"""MegaLoc (Berton and Masone, 2025): DINOv2-base, optimal-transport aggregation (SALAD) and a projection."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional

from streetloc.features.models.dinov2 import Block, Dinov2, count_blocks, layer_norm, linear, renamed

_SINKHORN_STEPS = 3


class MegaLoc(Dinov2):
    """One pass gives the value vectors of `block`, as `Dinov2` does, and MegaLoc's unit vector, (batch, 8448)."""

    def __init__(self, weights: Mapping[str, Tensor], block: int) -> None:
        super().__init__(weights, block)
        weights = renamed(weights)
        later = (Block(weights, number) for number in range(block, count_blocks(weights)))
        self.rest = nn.Sequential(*later, layer_norm(weights, "layernorm"))
        self.token, self.features, self.scores = (
            nn.Sequential(linear(weights, f"{name}.0"), nn.ReLU(), linear(weights, f"{name}.{last}"))
            for name, last in (
                ("aggregator.agg.token_features", 2),
                ("aggregator.agg.cluster_features", 3),
                ("aggregator.agg.score", 3),
            )
        )
        self.dustbin = nn.Parameter(weights["aggregator.agg.dust_bin"])
        self.project = linear(weights, "aggregator.linear")

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """Describe a batch."""
        tokens = self.blocks(self.embed(pixels))
        last = self.rest(tokens)
        shares = assign(self.scores(last[:, 1:]).float(), self.dustbin)
        clusters = self.features(last[:, 1:]).transpose(1, 2) @ shares
        parts = functional.normalize(self.token(last[:, 0])), functional.normalize(clusters).flatten(1)
        vector = self.project(functional.normalize(torch.cat(parts, 1)))
        return self.to_grid(self.values(tokens[:, 1:]), pixels), functional.normalize(vector)


def assign(scores: Tensor, dustbin: Tensor) -> Tensor:
    """Share patches among clusters by Sinkhorn's algorithm. Both arrays are (batch, patches, clusters).

    Each cluster takes one patch's worth and a dustbin the rest, or one patch where an image has too few.
    """
    ones = torch.ones_like(scores[..., :1])
    spare = (ones.sum(1, keepdim=True) - scores.shape[2]).clamp(min=1)
    capacity = torch.cat([torch.zeros_like(scores[:, :1]), spare.log()], 2)
    plan = torch.cat([scores, dustbin * ones], 2)
    for _ in range(_SINKHORN_STEPS):
        plan = (plan.log_softmax(1) + capacity).log_softmax(2)
    return plan[..., :-1].exp()
