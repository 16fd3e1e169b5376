import errno
import json
import random
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from streetloc import StoreError, build, check, remove

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs fork and /dev/full")
KILLS = 4


@pytest.fixture(scope="module")
def signalled():
    command = [sys.executable, "-P", Path(__file__).with_name("signalled.py")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:

        def run_command(folder, fatal, number, arguments):
            print(json.dumps([folder, fatal, number, arguments], default=str), file=server.stdin, flush=True)
            return json.loads(server.stdout.readline())

        yield run_command


@pytest.mark.parametrize(
    ("quick", "earlier", "change", "number"),
    [
        ("pooled", 0, "build", signal.SIGKILL),
        ("votes", 3, "build", signal.SIGKILL),
        ("pooled", 8, "edit", signal.SIGKILL),
        ("pooled", 8, "refit", signal.SIGKILL),
        ("pooled", 5, "remove", signal.SIGKILL),
        ("pooled", 3, "build", signal.SIGINT),
    ],
    indirect=["quick"],
)
def test_a_signal_at_any_moment_leaves_a_whole_index_that_resumes_to_the_same_bytes(
    street, folder, quick, signalled, contents, tmp_path, earlier, change, number
):
    start = tmp_path / "start"
    start.mkdir()
    if earlier:
        build(start, street.table(range(earlier)), recipe=quick)
    table = street.table(range(15))
    if change == "edit":
        street.paint(1, seed=99)
    arguments = ["build", folder, table, "--recipe", quick, *(["--refit"] if change == "refit" else [])]
    arguments = ["remove", folder, "pic1", "pic2"] if change == "remove" else arguments

    def attempt(fatal):
        shutil.rmtree(folder, ignore_errors=True)
        shutil.copytree(start, folder)
        return signalled(folder, fatal, number, arguments)

    code, operations = attempt(0)
    assert code == 0
    expected = contents(folder)
    for fatal in random.Random(f"{earlier} {change}").sample(range(1, operations + 1), KILLS):
        assert attempt(fatal)[0] == (-number if number == signal.SIGKILL else 130)
        if earlier:
            assert street.finds(folder, [0]) == [0]
        if (folder / "manifest.json").exists():
            assert check(folder).ok
        assert signalled(folder, 0, number, arguments)[0] == 0
        assert contents(folder) == expected, fatal


def test_an_interruption_loses_less_than_a_shard(street, folder, quick, interrupted):
    table = street.table(range(20))
    interrupted("Indexing", 11, folder, table, recipe=quick)
    summary = build(folder, table)
    assert (summary.unchanged, summary.indexed) == (6 + 8, 6)


def test_a_full_disk_is_one_error_and_loses_nothing(street, folder, quick, during, contents, monkeypatch):
    def write_half(path, content):
        with path.open("wb") as file:
            file.write(content[: len(content) // 2])
        raise OSError(errno.ENOSPC, "No space left on device")

    def fill():
        monkeypatch.setattr(Path, "write_bytes", write_half)

    build(folder, street.table(range(8)), recipe=quick)
    before, table, write = contents(folder), street.table(range(14)), Path.write_bytes
    with pytest.raises(StoreError, match="No space left on device; the last committed index is unharmed"):
        build(folder, table, progress=during("Indexing", 1, fill))
    with pytest.raises(StoreError, match="No space left"):
        remove(folder, "pic1")
    monkeypatch.setattr(Path, "write_bytes", write)
    assert contents(folder) == before
    assert build(folder, table).indexed == 6
