"""Running under a limit on address space, which `ulimit -v` and some batch schedulers set."""

import ctypes
import os
import sys

_M_ARENA_MAX = -8


def reserve_less_if_limited() -> None:
    """Keep OpenBLAS and glibc from reserving half a gigabyte for threads. This must run before NumPy loads."""
    if sys.platform == "linux":
        import resource

        if resource.getrlimit(resource.RLIMIT_AS)[0] != resource.RLIM_INFINITY:
            os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
            ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)
