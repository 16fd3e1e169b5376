import os
import signal
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest

from streetloc import ModelError, build, load_recipe
from streetloc.features.weights import Weights
from streetloc.pipeline import processes
from streetloc.pipeline.processes import Processes, share_gpus
from streetloc.sources.scan import scan

GB = 2**30


def test_every_gpu_gets_processes_as_far_as_cores_and_its_memory_allow():
    assert share_gpus({}, 64) == []
    assert share_gpus({"a": 80 * GB}, 4) == share_gpus({"a": 4 * GB}, 64) == ["a"]
    assert share_gpus({"a": 80 * GB}, 64) == ["a"] * 4
    assert share_gpus({"a": 80 * GB, "b": 80 * GB}, 2) == ["a", "b"]
    assert share_gpus({"a": 80 * GB, "b": 6 * GB}, 16) == ["a", "b", "a"]


def test_processes_build_the_same_bytes(street, folder, quick, contents, during, monkeypatch):
    street.paint(3, panorama=True)
    table, seen = street.table(range(20)), []
    street.path(7).write_bytes(street.path(7).read_bytes()[:5000] + b"\xff\xd9")
    build(folder.with_name("alone"), table, recipe=quick)
    monkeypatch.setattr(processes, "_TASK_VIEWS", 3)
    monkeypatch.setattr("streetloc.pipeline.build.share_gpus", lambda *_: ["cpu", "cpu"])
    summary = build(
        folder, table, recipe=quick, progress=during("Indexing", 1, lambda: seen.extend(workers()))
    )
    assert (summary.indexed, len(summary.skipped)) == (19, 1)
    assert contents(folder) == contents(folder.with_name("alone"))
    assert seen
    assert not workers()


def workers(parent=None):
    return [
        child for child in psutil.Process(parent).children() if "LokyProcess" in " ".join(child.cmdline())
    ]


def test_a_process_that_dies_is_one_error(street, quick):
    with Processes(load_recipe(quick), Weights(""), ["cpu"], None) as runner:
        workers()[0].kill()
        with pytest.raises(ModelError, match=r"^a worker process died[^\n]*$"):
            list(runner(list(scan(street.table([0]))), {}))


@pytest.mark.skipif(sys.platform == "win32", reason="an orphan keeps its parent's number there")
def test_processes_end_with_a_killed_script_that_has_no_main_guard(tmp_path):
    (tmp_path / "script.py").write_text("""
import streetloc
from streetloc.features.weights import Weights
from streetloc.pipeline.processes import Processes
with Processes(streetloc.load_recipe("orb"), Weights(""), ["cpu"], None):
    input("started\\n")
""")
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, tmp_path / "script.py"], text=True, **pipes) as script:
        assert script.stdout.readline() == "started\n"
        [worker] = workers(script.pid)
        os.kill(script.pid, signal.SIGKILL)
        deadline = time.monotonic() + 20
        with suppress(psutil.NoSuchProcess):
            while worker.status() != psutil.STATUS_ZOMBIE:
                assert time.monotonic() < deadline
                time.sleep(0.1)


def test_tags_that_other_processes_read_are_the_same(street, monkeypatch):
    table = street.table(range(6))
    street.path(4).write_bytes(b"no image")
    alone = list(scan(table))
    monkeypatch.setattr("streetloc.sources.scan._READ_ALONE", 2)
    monkeypatch.setattr("streetloc.workers.all_cores", lambda: 4)
    assert list(scan(table)) == alone
    assert alone[4].reason == "not an image"
