"""The one training loop."""

from collections.abc import Callable, Iterable, Sequence

import torch
from torch import Tensor, nn

from streetloc.progress import Progress


def shuffled_batches(count: int, size: int, epochs: int) -> list[Tensor]:
    """Return batches of item numbers, each item once an epoch."""
    return [batch for _ in range(epochs) for batch in torch.randperm(count).split(size)]


def fit[Batch](
    module: nn.Module,
    loss: Callable[[Batch], Tensor],
    batches: Sequence[Batch],
    rate: float,
    progress: Progress,
) -> None:
    """Train by AdamW, with a rate that rises to `rate` and falls again."""
    optimizer = torch.optim.AdamW([p for p in module.parameters() if p.requires_grad], weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, rate, total_steps=max(len(batches), 10))
    descend(module, loss, progress(batches, "Training", len(batches)), optimizer, schedule.step)


def descend[Batch](
    module: nn.Module,
    loss: Callable[[Batch], Tensor],
    batches: Iterable[Batch],
    optimizer: torch.optim.Optimizer,
    after_step: Callable[[], None] = lambda: None,
) -> None:
    """Take a step on each batch. Leaves `module` in evaluation mode."""
    module.train()
    for batch in batches:
        optimizer.zero_grad()
        loss(batch).backward()
        optimizer.step()
        after_step()
    module.eval()
