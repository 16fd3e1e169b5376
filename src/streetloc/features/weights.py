"""Finding weights, on disk or on the Hugging Face Hub, and telling one set from another."""

import hashlib
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from streetloc.configs.settings import FeatureSettings
from streetloc.errors import ModelError

if TYPE_CHECKING:
    from torch import Tensor

SHIPPED = Path(__file__).parents[1] / "weights"
BACKBONE_FILE = "model.safetensors"


@dataclass(frozen=True)
class Weights:
    """Which weights an extractor runs: a published backbone, and a file of trained ones on top.

    With a user's global model, `backbone_sha256` is the backbone's digest, a plus sign and that model's.
    """

    backbone_sha256: str
    head: Path | None = None

    @property
    def identity(self) -> str:
        """Text that changes whenever the weights do."""
        return f"{self.backbone_sha256} {self.head and digest(self.head)}"

    @property
    def ranges(self) -> Path:
        """The shipped file that lets the backbone run in int8. Most backbones have none."""
        return SHIPPED / f"ranges-{self.backbone_sha256[:12]}.safetensors"

    @contextmanager
    def loaded(self, model: str, expected: str) -> "Iterator[list[dict[str, Tensor]]]":
        """Give the backbone's tensors and the head's, and report it if the block finds that they do not fit."""
        from safetensors import SafetensorError
        from safetensors.torch import load_file

        try:
            files = find_backbone(model, self.backbone_sha256.partition("+")[0]), self.head
            yield [{name: t.float() for name, t in load_file(file).items()} if file else {} for file in files]
        except (KeyError, RuntimeError, SafetensorError):
            raise ModelError(f"model {model}: these are not the weights of {expected}") from None


def find_weights(settings: FeatureSettings) -> Weights:
    """Identify the weights that `settings` names."""
    if settings.kind == "orb":
        return Weights("")
    backbone = digest(find_backbone(settings.model))
    if settings.kind == "resnet":
        return Weights(backbone, find_trained(settings.head) if settings.head else None)
    return Weights(
        f"{backbone}+{digest(find_trained(settings.global_model))}" if settings.global_model else backbone
    )


def find_trained(name: str) -> Path:
    """Return a file of trained weights: one that ships with the package, by its name, or any by its path."""
    for path in (SHIPPED / f"{name}.safetensors", Path(name)):
        if path.is_file():
            return path
    raise ModelError(f"{name}: no such file of trained weights")


def find_backbone(model: str, expected_digest: str | None = None) -> Path:
    """Return the weights file of a folder or Hub name, downloading it only if it is not on this machine."""
    path = (
        Path(model) / BACKBONE_FILE if Path(model).is_dir() or Path(model).is_absolute() else _from_hub(model)
    )
    if not path.is_file():
        raise ModelError(f"model {model}: {path} does not exist")
    if expected_digest not in (None, digest(path)):
        raise ModelError(f"model {model}: these are not the weights that the index was built with")
    return path


def digest(path: Path) -> str:
    """Return a file's SHA-256."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _from_hub(model: str) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    # The client logs each retry; the error below says it once.
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    try:
        cached = try_to_load_from_cache(model, BACKBONE_FILE)
        return Path(cached if isinstance(cached, str) else hf_hub_download(model, BACKBONE_FILE))
    except Exception as error:  # The client passes on whatever its HTTP library raises.
        raise ModelError(
            f"model {model} is not on this machine and could not be downloaded ({type(error).__name__}); "
            "check the name and the network, or name a folder that holds it in the recipe"
        ) from error
