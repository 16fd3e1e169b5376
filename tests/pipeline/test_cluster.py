import os
import secrets
import signal
import socket
import sys
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from streetloc import InputError, ModelError, build, load_recipe
from streetloc.features.runtime import choose_device
from streetloc.features.weights import Weights
from streetloc.sources.scan import scan

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs a local Ray cluster")


@pytest.fixture(scope="module")
def cluster():
    """Two nodes on loopback. Their GPUs exist only in Ray's books, so `auto` runs on the CPU there."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # Ray's switch for binding to loopback.
        patch.setenv("RAY_AUTH_TOKEN", secrets.token_hex(32))
        pytest.importorskip("ray")
        from ray._private.node import Node
        from ray.cluster_utils import Cluster

        # Even with no dashboard and no usage statistics, this process asks cloud metadata services.
        patch.setattr(Node, "start_api_server", lambda *_, **__: None)
        assert os.environ["RAY_USAGE_STATS_ENABLED"] == "0"
        nodes = Cluster()
        try:
            for _ in range(2):
                nodes.add_node(num_cpus=1, num_gpus=1, node_ip_address="127.0.0.1", include_dashboard=False)
            yield nodes
        finally:
            nodes.shutdown()


def workers():
    from ray._private.state import actors

    return [actor for actor in actors().values() if actor["State"] == "ALIVE"]


def test_a_cluster_that_loses_a_worker_builds_the_same_bytes(
    cluster, street, folder, quick, during, contents
):
    street.paint(3, panorama=True)
    table, seen = street.table(range(40)), []
    street.path(7).write_bytes(street.path(7).read_bytes()[:5000] + b"\xff\xd9")

    def kill():
        deadline = time.monotonic() + 60  # Work starts as soon as the first worker is up.
        while len(workers()) < 2 and time.monotonic() < deadline:
            time.sleep(0.1)
        seen.extend(workers())
        os.kill(seen[0]["Pid"], signal.SIGKILL)

    summary = build(folder, table, recipe=quick, ray=cluster.address, progress=during("Indexing", 1, kill))
    assert len({worker["Address"]["NodeID"] for worker in seen}) == 2
    assert (summary.indexed, len(summary.skipped)) == (39, 1)
    build(folder.with_name("local"), table, recipe=quick)
    assert contents(folder) == contents(folder.with_name("local"))


def test_the_default_recipe_answers_as_a_local_build_does(cluster, street, folder, run):
    table = street.table(range(4))
    assert run("build", folder, table, "--ray", cluster.address, "--device", "cpu").returncode == 0
    build(folder.with_name("local"), table)
    assert street.answers(folder, range(4)) == street.answers(folder.with_name("local"), range(4))


def test_an_error_on_a_worker_comes_back_in_one_line(cluster, street, folder, quick):
    if choose_device("auto") == "cuda":
        pytest.skip("needs a machine without a GPU")
    with pytest.raises(ModelError, match=r"^on a Ray worker: device cuda: PyTorch sees no such GPU[^\n]*$"):
        build(folder, street.table([0]), recipe=quick, ray=cluster.address, device="cuda")


def test_a_picture_that_only_the_workers_cannot_see_is_an_error_and_not_a_skip(
    cluster, street, quick, monkeypatch
):
    from streetloc.pipeline.cluster import Cluster, connected

    [record] = scan(street.table([0]))
    with connected(cluster.address), closing(Cluster(load_recipe(quick), Weights(""), "cpu", None)) as runner:
        monkeypatch.chdir(street.folder)
        private = replace(record, picture=replace(record.picture, path=Path("0.jpg")))
        with pytest.raises(InputError, match=r"a Ray worker cannot read 0\.jpg"):
            list(runner([private], {}))


@pytest.mark.usefixtures("cluster")
def test_a_wrong_address_fails_before_anything_is_written(street, folder):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        for address in (f"127.0.0.1:{unused.getsockname()[1]}", "127.0.0.1"):
            with pytest.raises(InputError, match="cannot join the Ray cluster"):
                build(folder, street.table([0]), ray=address)
    assert not folder.exists()


@pytest.mark.usefixtures("cluster")
def test_each_gpu_gets_a_worker_and_cores_are_shared_out():
    from streetloc.pipeline.cluster import Share, share_out

    machines = [{"CPU": 4}, {"CPU": 20, "GPU": 2}, {"CPU": 0}]
    assert share_out(machines, "auto") == [Share(10, 1)] * 2
    assert share_out(machines, "cpu:int8") == [Share(6, 0)] * 3 + [Share(4, 0)]
    with pytest.raises(ModelError, match="no GPU"):
        share_out(machines[:1], "cuda")
