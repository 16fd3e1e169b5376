"""An index that follows its folder."""

import threading

import numpy as np

from streetloc.city.districts import open_index
from streetloc.index_build.index import Index
from streetloc.pipeline.extract import QueryModel, network_of


class LiveIndex:
    """Gives the last commit and its model. Work under way keeps the ones that it started with."""

    def __init__(self, index: Index, model: QueryModel) -> None:
        self._current = index, _loaded(model)
        self._lock = threading.Lock()

    def current(self) -> tuple[Index, QueryModel]:
        """Raise `StoreError` if the last commit is unusable: an older one could show images since removed."""
        with self._lock:
            index, model = self._current
            if (index := open_index(index.folder, index)) is not self._current[0]:
                if network_of(index) != model.network:
                    model = _loaded(QueryModel(index, model.device))
                self._current = index, model
            return self._current


def _loaded(model: QueryModel) -> QueryModel:
    # A first run sets up the runtime, which is slow, and unsafe for the threads of a batch to do at once.
    for alone in (False, True):
        model.extractor(alone=alone)([np.zeros((224, 224, 3), np.uint8)])
    return model
