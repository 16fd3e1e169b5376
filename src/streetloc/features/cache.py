"""Keeping extracted features on disk, so that recipes which share a network run it once."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

from safetensors.numpy import load_file, save_file

from streetloc.arrays import Pixels
from streetloc.drafts import replacing
from streetloc.features.local import Extractor, Features


class CachedExtractor:
    """Files are named for `identity`, which must cover the extractor's settings and weights, and the pixels."""

    def __init__(self, extractor: Extractor, identity: str, folder: Path) -> None:
        self._extractor, self._identity, self._folder = extractor, identity, folder
        self.batch = extractor.batch
        folder.mkdir(parents=True, exist_ok=True)

    def __call__(self, views: Sequence[Pixels]) -> list[Features]:
        """Return each view's features, extracting those that are not on disk."""
        keys = (hashlib.sha256(f"{self._identity}{view.shape}".encode() + view.tobytes()) for view in views)
        paths = [self._folder / f"{key.hexdigest()}.safetensors" for key in keys]
        missing = {path: view for path, view in zip(paths, views, strict=True) if not path.exists()}
        for path, found in zip(missing, self._extractor(list(missing.values())), strict=True):
            with replacing(path) as draft:
                save_file(found.to_arrays(), draft)
        return [Features(**load_file(path)) for path in paths]
