"""An index that follows its folder."""

import copy
import threading

import numpy as np

from streetloc.index_build.index import Index, read_index
from streetloc.index_build.manifest import read_manifest
from streetloc.pipeline.locate import Locator


class LiveIndex:
    """Gives a locator for the last commit. Work under way keeps the one it started with."""

    def __init__(self, locator: Locator) -> None:
        self._locator = _loaded(locator)
        self._lock = threading.Lock()

    def current(self) -> Locator:
        """Raise `StoreError` if the last commit is unusable: an older one could show images since removed."""
        with self._lock:
            old = self._locator.index
            if read_manifest(old.folder) != old.manifest:
                # The copy shares the loaded model.
                locator = copy.copy(self._locator)
                locator.index = read_index(old.folder)
                if _network(locator.index) != _network(old):
                    locator = _loaded(Locator(old.folder, device=locator.device))
                self._locator = locator
            return self._locator


def _network(index: Index) -> object:
    return index.recipe.features, index.manifest.backbone_sha256, index.manifest.head


def _loaded(locator: Locator) -> Locator:
    # A first run sets up the runtime, which is slow, and unsafe for the threads of a batch to do at once.
    for parallel in (False, True):
        locator.extractor(parallel=parallel)([np.zeros((224, 224, 3), np.uint8)])
    return locator
