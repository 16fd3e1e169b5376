"""Timing several contenders in one run."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np


def take_turns(contenders: Mapping[object, Callable], inputs: Iterable) -> dict[object, np.ndarray]:
    """Return each one's seconds. Turns let a busy machine slow them alike. The first input only warms them up."""
    seconds = {name: [] for name in contenders}
    for one in inputs:
        for name, contender in contenders.items():
            time.sleep(0.2)  # The threads of the one before spin for a while.
            started = time.perf_counter()
            contender(one)
            seconds[name].append(time.perf_counter() - started)
    return {name: np.array(times[1:]) for name, times in seconds.items()}


def median_times(contenders: Mapping[object, Callable], inputs: Iterable) -> dict[object, float]:
    """Return the medians of `take_turns`."""
    return {name: float(np.median(times)) for name, times in take_turns(contenders, inputs).items()}


def cold_times(commands: Mapping[str, Sequence], model: str, photos: Iterable) -> dict[object, float]:
    """Time Python's arguments on each photo in a new process, and as `plain` transformers loading `model`.

    All run offline, so that none waits for the Hub.
    """

    def start(*arguments: object) -> Callable:
        offline = os.environ | {"HF_HUB_OFFLINE": "1"}
        return lambda photo: subprocess.run(
            [sys.executable, *arguments, photo], check=True, capture_output=True, env=offline
        )

    loading = f"from transformers import AutoModel; AutoModel.from_pretrained({model!r})"
    subprocess.run([sys.executable, "-c", loading], check=True, capture_output=True)  # Fetches its config.
    contenders = {name: start(*arguments) for name, arguments in commands.items()}
    return median_times(contenders | {"plain": start("-c", loading)}, photos)
