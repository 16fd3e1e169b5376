"""Fine-tuning ResNet-50 as Shabbir et al. (2021) do."""

import hashlib
import json
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import torch
from safetensors.torch import save
from torch import Tensor, nn
from torch.nn import functional

from streetloc.archive.items import Item, load_item
from streetloc.arrays import Ints, Pixels
from streetloc.drafts import replace_file
from streetloc.errors import InputError
from streetloc.features.backbones import BACKBONE_FILE
from streetloc.features.models.whole import WholeResnet
from streetloc.features.runtime import choose_device, has_bf16
from streetloc.features.whole_images import ImageEncoder
from streetloc.progress import Progress
from streetloc.sources.record import Problem
from streetloc.tensor_files import Arrays, read_tensors, save_tensors
from streetloc.training.loop import descend

_KIND = "checkpoint"
_RATE = 0.001
_HEAD_FACTOR = 20
_DROP = 0.1
_BATCH = 10
_MAX_GRADIENT = 10


def fine_tune(
    folder: Path,
    plan: object,
    encoder: ImageEncoder,
    items: list[Item],
    classes: Ints,
    epochs: int,
    drop_every: int,
    seed: int,
    device: str,
    progress: Progress,
) -> tuple[Arrays, int]:
    """Write the tuned backbone to `folder`; return the head and the epochs run. Only an equal `plan` resumes."""
    torch.manual_seed(seed)
    device = choose_device(device)
    target = torch.device(device if device.startswith("cuda") else "cpu")
    # Batches of ten are too small to renew the trunk's normalization statistics, so it keeps them.
    trunk, head = encoder.make().eval(), nn.Linear(WholeResnet.channels, int(classes.max()) + 1)
    network = nn.ModuleList([trunk, head]).to(target, memory_format=torch.channels_last)  # type: ignore[call-overload]
    groups = [{"params": part.parameters()} for part in network]
    optimizer = torch.optim.SGD(groups, _RATE, momentum=0.9, weight_decay=1e-4)
    optimizer.register_step_pre_hook(lambda *_: _clip(network))
    checkpoint, identity = (
        folder / f"{_KIND}.safetensors",
        hashlib.sha256(json.dumps(plan).encode()).hexdigest(),
    )
    done = _restore(checkpoint, identity, network, optimizer) if checkpoint.exists() else 0
    halved = target.type == "cuda" or has_bf16()

    def loss(batch: tuple[Tensor, Tensor]) -> Tensor:
        with torch.autocast(target.type, torch.bfloat16, enabled=halved):
            return functional.cross_entropy(head(trunk(batch[0].to(target))[0][:, 0]), batch[1].to(target))

    for epoch in range(done, epochs):
        for group, factor in zip(optimizer.param_groups, (1, _HEAD_FACTOR), strict=True):
            group["lr"] = _RATE * factor * _DROP ** (epoch // drop_every)
        count = max(len(items) // _BATCH, 1)
        batches = _batches(items, classes, count, encoder.size_px, np.random.default_rng([seed, epoch]))
        descend(head, loss, progress(batches, f"Epoch {epoch + 1} of {epochs}", count), optimizer)
        momenta = {
            f"momentum.{n}": optimizer.state[p]["momentum_buffer"] for n, p in enumerate(network.parameters())
        }
        save_tensors(
            checkpoint, _KIND, _arrays(network.state_dict() | momenta), plan=identity, epochs=epoch + 1
        )
    replace_file(
        folder / BACKBONE_FILE, save({n: t.cpu().contiguous() for n, t in trunk.state_dict().items()})
    )
    return _arrays(head.state_dict()), max(done, epochs)


def _clip(network: nn.Module) -> None:
    nn.utils.clip_grad_norm_(network.parameters(), _MAX_GRADIENT)


def _restore(checkpoint: Path, identity: str, network: nn.Module, optimizer: torch.optim.Optimizer) -> int:
    facts, arrays = read_tensors(checkpoint, _KIND)
    if facts["plan"] != identity:
        raise InputError(f"{checkpoint} is from other images or settings; name a new folder")
    network.load_state_dict({name: torch.tensor(arrays[name]) for name in network.state_dict()})
    for number, parameter in enumerate(network.parameters()):
        momentum = torch.empty_like(parameter).copy_(torch.tensor(arrays[f"momentum.{number}"]))
        optimizer.state[parameter]["momentum_buffer"] = momentum
    return int(facts["epochs"])


def _batches(
    items: list[Item], classes: Ints, count: int, size_px: int, random: np.random.Generator
) -> Iterator[tuple[Tensor, Tensor]]:
    """Yield one epoch of square images, half of them mirrored."""
    mirrored = random.random(len(items)) < 0.5

    def load(number: int) -> Pixels:
        pixels = load_item(items[number], size_px**2)
        if isinstance(pixels, Problem):
            raise InputError(f"{pixels.path}: {pixels.detail}")
        square = cv2.resize(pixels, (size_px, size_px), interpolation=cv2.INTER_AREA)
        return np.asarray(square[:, ::-1] if mirrored[number] else square, np.uint8)

    for numbers in np.array_split(random.permutation(len(items)), count):
        yield torch.tensor(np.stack([load(number) for number in numbers])), torch.tensor(classes[numbers])


def _arrays(tensors: dict[str, Tensor]) -> Arrays:
    return {name: tensor.cpu().numpy() for name, tensor in tensors.items()}
