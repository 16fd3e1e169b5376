import json
import socket
import subprocess
import sys

import pytest

import streetloc


def test_bad_files_get_a_line_each_and_do_not_stop_the_batch(run, town_index, town_photos, tmp_path):
    good = tmp_path / "улица 東京.JPG"
    good.write_bytes(town_photos[0].read_bytes())
    (tmp_path / "cut.jpg").write_bytes(good.read_bytes()[:5000])
    (tmp_path / "text.jpg").write_text("hello")
    photos = [tmp_path / "gone.jpg", tmp_path / "cut.jpg", good, tmp_path / "text.jpg"]
    done = run("locate", town_index, *photos, "--format", "json", "--top", 2)
    answers = [json.loads(line) for line in done.stdout.splitlines()]
    assert done.returncode == 1
    assert [answer["photo"] for answer in answers] == list(map(str, photos))
    assert [answer["status"] == "error" for answer in answers] == [True, True, False, True]
    assert {"id", "lat", "lon", "score", "inliers", "path", "captured_at"} <= answers[2]["candidates"][
        1
    ].keys()
    for line, cause in zip(done.stderr.splitlines(), ("no such file", "truncated", "not a"), strict=True):
        assert cause in line


def test_a_folder_located_together_gives_a_track(run, town_index, town_photos):
    done = run("locate", town_index, town_photos[0].parent, "--together", "--format", "geojson")
    *points, line = json.loads(done.stdout)["features"]
    assert done.returncode == 0
    assert [point["properties"]["photo"] for point in points] == list(map(str, town_photos))
    assert line["geometry"]["type"] == "LineString"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["a.jpg", "--near", "51,0"], "--near and --radius go together"),
        (["a.jpg", "--near", "151,0", "--radius", "9"], "latitude within"),
        (["a.jpg", "--device", "cuda:63"], "no such GPU"),
        (["a.jpg", "--top", "0"], "top must be"),
        (["walk.mp4"], "--together"),
    ],
)
def test_a_mistake_is_one_line(run, town_index, arguments, cause):
    done = run("locate", town_index, *arguments)
    [line] = done.stderr.splitlines()
    assert done.returncode == 1
    assert cause in line


def test_a_missing_model_without_a_network_is_one_line(run, town_index, town_photos, tmp_path):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        hub = {"HF_ENDPOINT": f"http://127.0.0.1:{silent.getsockname()[1]}", "HF_HUB_CACHE": str(tmp_path)}
        done = run("locate", town_index, town_photos[0], STREETLOC_CACHE=str(tmp_path), **hub)
    [line] = done.stderr.splitlines()
    assert done.returncode == 1
    assert "facebook/dinov2-with-registers-small is not on this machine" in line


def imported(run, *arguments):
    done = run(*arguments, PYTHONPROFILEIMPORTTIME="1")
    assert done.returncode == 0
    return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


def test_commands_import_only_what_they_need(run, town_index, town_photos):
    for arguments in (["--help"], ["info", town_index]):
        assert not imported(run, *arguments) & {"numpy", "torch", "openvino", "faiss", "cv2", "scipy"}
    modules = imported(run, "locate", town_index, town_photos[0], "--device", "cpu")
    assert "openvino" in modules
    assert not modules & {"torch", "transformers", "sklearn", "huggingface_hub"}


def test_usage_data_is_off_before_any_library_loads():
    script = "import streetloc, openvino_telemetry as t, huggingface_hub.constants as c\n"
    script += "print(t.Telemetry.opted_out_by_env(), c.HF_HUB_DISABLE_TELEMETRY)"
    done = subprocess.run([sys.executable, "-c", script], env={}, capture_output=True, text=True, check=True)
    assert done.stdout.split() == ["True", "True"]


@pytest.mark.parametrize("name", streetloc.__all__)
def test_each_public_name_is_documented(name):
    assert getattr(streetloc, name).__doc__


@pytest.mark.skipif(sys.platform != "linux", reason="needs a limit on address space")
def test_a_picture_too_large_for_the_memory_costs_only_its_own_answer(shared_data, town_index, town_photos):
    photos = shared_data / "awkward" / "242mp.png", town_photos[0]
    limited = ["sh", "-c", 'ulimit -v 1500000; unset OPENBLAS_NUM_THREADS; STREETLOC_CORES=2 exec "$@"', "sh"]
    command = [*limited, sys.executable, "-m", "streetloc", "locate", town_index, *photos, "--format", "json"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert json.loads(done.stdout.splitlines()[1])["status"] == "located"
    assert "Traceback" not in done.stderr
