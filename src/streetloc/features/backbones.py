"""The published backbones, and fetching exactly the weights that an index or archive was made with."""

import hashlib
import logging
from pathlib import Path
from typing import NamedTuple

from streetloc.errors import ModelError

BACKBONE_FILE = "model.safetensors"


class Backbone(NamedTuple):
    """`family` is the `features.kind` that runs it, and `channels` the length of its local descriptors.

    `revision` is the commit on the Hugging Face Hub whose `BACKBONE_FILE` has the digest `sha256`.
    """

    family: str
    channels: int
    revision: str = ""
    sha256: str = ""


# fmt: off
BACKBONES = {
    "facebook/dinov2-small": Backbone("dinov2", 384, "ed25f3a31f01632728cabb09d1542f84ab7b0056",
        "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1"),
    "facebook/dinov2-base": Backbone("dinov2", 768, "f9e44c814b77203eaa57a6bdbbd535f21ede1415",
        "d73036b56966966d07975d696bde331762f37297e2f095de8cea0040c3aa0841"),
    "facebook/dinov2-with-registers-small": Backbone("dinov2", 384, "0d9846e56b43a21fa46d7f3f5070f0506a5795a9",
        "78e7f952c5af83cf6da38f08ff52b062bbe00c1adf39c4c7e0361969f27abae7"),
    "facebook/dinov2-with-registers-base": Backbone("dinov2", 768, "a1d738ccfa7ae170945f210395d99dde8adb1805",
        "7a6f7b3b9fa4b8732e707476a03cd6cdce210048582f21aafb7991c17d98e362"),
    "microsoft/resnet-50": Backbone("resnet", 1024, "34c2154c194f829b11125337b98c8f5f9965ff19",
        "9c6061af1f450bb0847e529fd742aa5066017be379c71bbf5546b198e5b13a1e"),
    "gberton/MegaLoc": Backbone("dinov2", 768),  # Unpinned, so each index records the revision that it got.
}
# fmt: on


def identify_backbone(model: str, family: str) -> tuple[str, str]:
    """Return the SHA-256 of the weights that a Hub name or folder gives now, and their revision on the Hub."""
    known = BACKBONES.get(model, Backbone(family, 0))
    if known.family != family:
        raise ModelError(f"model {model}: it needs features.kind = {known.family!r}")
    path = find_backbone(model, known.sha256)
    return digest(path), "" if _is_folder(model) else path.parent.name


def find_backbone(model: str, sha256: str = "", revision: str = "") -> Path:
    """Return a folder's or Hub name's weights file, which must have any `sha256` given. It is downloaded once."""
    known = BACKBONES.get(model)
    if known and sha256 in ("", known.sha256):
        revision = known.revision or revision
    path = Path(model, BACKBONE_FILE) if _is_folder(model) else _from_hub(model, revision or None)
    if not path.is_file():
        raise ModelError(f"model {model}: {path} does not exist")
    if sha256 and sha256 != digest(path):
        if known and sha256 == known.sha256:
            raise ModelError(f"model {model}: {path.resolve()} is not the published file; delete it")
        raise ModelError(f"model {model}: these are not the weights that the index was built with")
    return path


def digest(path: Path) -> str:
    """Return a file's SHA-256."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _is_folder(model: str) -> bool:
    return Path(model).is_dir() or Path(model).is_absolute()


def _from_hub(model: str, revision: str | None) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    # The client logs each retry; the error below says it once.
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    try:
        found = try_to_load_from_cache(model, BACKBONE_FILE, revision=revision)
        return Path(
            found if isinstance(found, str) else hf_hub_download(model, BACKBONE_FILE, revision=revision)
        )
    except Exception as error:  # The client passes on whatever its HTTP library raises.
        raise ModelError(
            f"model {model} is not on this machine and could not be downloaded ({type(error).__name__}); "
            "check the name and the network, or name a folder that holds it in the recipe"
        ) from error
