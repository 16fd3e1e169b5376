import os
import subprocess
import sys

from streetloc import workers

# The limits belong to a process, so each case gets its own, with pools of three threads on any machine.
SETUP = """
import threading
import faiss, numpy
from threadpoolctl import ThreadpoolController
from streetloc.workers import ordered_map, single_threaded

pools = ThreadpoolController()
with pools.limit(limits=3) as limit:
    limit.restore_original_limits = lambda: None
sizes = lambda _=None: {pool["num_threads"] for pool in pools.info()}
assert sizes() == {3}
"""


def check(script):
    done = subprocess.run([sys.executable, "-c", SETUP + script], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr


def test_overlapping_limits_hold_until_the_last_ends_and_are_then_lifted():
    check("""
turn, seen = threading.Barrier(2), []
def second():
    with single_threaded():
        turn.wait()
        turn.wait()
        seen.append(sizes())
with single_threaded():
    (thread := threading.Thread(target=second)).start()
    turn.wait()
turn.wait()
thread.join()
assert (seen, sizes()) == ([{1}], {3}), (seen, sizes())
""")


def test_maps_that_are_interleaved_or_left_half_way_leave_no_limit():
    check("""
import time
first, second = ordered_map(sizes, range(500)), ordered_map(sizes, range(500))
assert next(first) == next(second) == {1}
assert all(size == {1} for size in first)
deadline = time.monotonic() + 20
while sizes() != {3}:
    assert time.monotonic() < deadline
    time.sleep(0.01)
""")


def test_work_past_the_first_items_is_spread_over_processes_and_comes_back_in_order(monkeypatch):
    monkeypatch.setattr(workers, "all_cores", lambda: 4)
    found = list(workers.spread(lambda number: (number, os.getpid()), range(3000), 10))
    assert [number for number, _ in found] == list(range(3000))
    assert [process == os.getpid() for _, process in found] == [True] * 10 + [False] * 2990
