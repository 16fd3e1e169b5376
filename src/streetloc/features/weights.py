"""The weights that an extractor runs, and telling one set from another."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from streetloc.configs.settings import FeatureSettings
from streetloc.errors import ModelError
from streetloc.features.backbones import digest as digest
from streetloc.features.backbones import find_backbone, identify_backbone

if TYPE_CHECKING:
    from torch import Tensor

SHIPPED = Path(__file__).parents[1] / "weights"


@dataclass(frozen=True)
class Weights:
    """Which weights an extractor runs: a published backbone, and a file of trained ones on top.

    `revision` is the backbone's commit on the Hub, where that is known. `global_sha256` identifies the weights
    of the global descriptor, if it has its own.
    """

    backbone_sha256: str
    head: Path | None = None
    revision: str = ""
    global_sha256: str = ""

    @property
    def identity(self) -> str:
        """Text that changes whenever the weights do."""
        return f"{self.backbone_sha256} {self.head and digest(self.head)}"

    @property
    def ranges(self) -> Path:
        """The shipped file that lets the backbone run in int8. Most backbones have none."""
        return SHIPPED / f"ranges-{self.backbone_sha256[:12]}.safetensors"

    @contextmanager
    def loaded(self, model: str, expected: str) -> Iterator[list[dict[str, Tensor]]]:
        """Give the backbone's tensors and the head's, and report it if the block finds that they do not fit."""
        from safetensors import SafetensorError
        from safetensors.torch import load_file

        try:
            files = find_backbone(model, self.backbone_sha256, self.revision), self.head
            yield [{name: t.float() for name, t in load_file(file).items()} if file else {} for file in files]
        except KeyError, RuntimeError, SafetensorError:
            raise ModelError(f"model {model}: these are not the weights of {expected}") from None


def find_weights(settings: FeatureSettings) -> Weights:
    """Identify the weights that `settings` names."""
    if settings.kind == "orb":
        return Weights("")
    backbone, revision = identify_backbone(settings.model, settings.kind)
    head = find_trained(settings.head) if settings.kind == "resnet" and settings.head else None
    return Weights(backbone, head, revision)


def find_trained(name: str) -> Path:
    """Return a file of trained weights: one that ships with the package, by its name, or any by its path."""
    for path in (SHIPPED / f"{name}.safetensors", Path(name)):
        if path.is_file():
            return path
    raise ModelError(f"{name}: no such file of trained weights")
