import os
import subprocess
import sys

import pytest

SCRIPT = """
import sys
real, sys.platform = sys.platform, sys.argv[1]
import streetloc
sys.platform = real
from concurrent.futures import ThreadPoolExecutor
import faiss
print(faiss.omp_get_max_threads(), ThreadPoolExecutor().submit(faiss.omp_get_max_threads).result())
"""


@pytest.mark.parametrize(("platform", "threads"), [("darwin", "1"), ("linux", "3")])
def test_openmp_starts_no_threads_on_macos_only(platform, threads):
    command = [sys.executable, "-c", SCRIPT, platform]
    printed = subprocess.check_output(command, text=True, env=os.environ | {"OMP_NUM_THREADS": "3"})
    assert printed.split() == [threads, threads]
