"""Timing several contenders in one run."""

import time
from collections.abc import Callable, Iterable, Mapping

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
