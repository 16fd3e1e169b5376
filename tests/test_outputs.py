import io
import resource
import shutil
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure
from PIL import Image

import streetloc
from streetloc import InputError
from streetloc.outputs import check_output, save_output
from streetloc.tensor_files import save_tensors

PAGE = b"<!doctype html>\n<html><head><title>%s</title></head></html>"


def chart(height_px):
    Figure((10.4, height_px / 100), dpi=100).savefig(content := io.BytesIO(), format="png")
    return content.getvalue()


def test_a_saved_file_can_be_replaced_by_its_own_kind_only(tmp_path):
    for height in (100, 200):
        save_output(tmp_path / "a", "picture", chart(height))
        save_output(tmp_path / "b", "report", PAGE % str(height).encode())
        save_tensors(tmp_path / "c", "filter", {"numbers": np.ones(height)})
    Image.open(tmp_path / "a").verify()
    assert Image.open(tmp_path / "a").height == 200
    assert b"<title>200" in (tmp_path / "b").read_bytes()
    for name in "abc":
        with pytest.raises(InputError, match="no segmenter that streetloc saved"):
            check_output(tmp_path / name, "segmenter")


@pytest.mark.parametrize(
    ("kind", "ours", "theirs"),
    [
        ("picture", chart(618), chart(480)),
        ("report", PAGE % b"streetloc evaluation", PAGE % b"streetloc notes"),
    ],
    ids=["picture", "report"],
)
def test_an_unmarked_file_is_replaced_only_if_the_first_release_wrote_it(kind, ours, theirs, tmp_path):
    (path := tmp_path / "file").write_bytes(theirs)
    with pytest.raises(InputError, match="choose another name"):
        save_output(path, kind, ours)
    assert path.read_bytes() == theirs
    for old in (ours, b""):
        path.write_bytes(old)
        save_output(path, kind, theirs)
        assert b"Saved by streetloc" in path.read_bytes()


@pytest.mark.parametrize(
    ("name", "kind"), [("attention", "attention head"), ("ranges-ae1e99fcefd5", "ranges")]
)
def test_weights_that_the_first_release_trained_are_known_by_their_tensors(name, kind, tmp_path):
    path = shutil.copy(Path(streetloc.__file__).parent / "weights" / f"{name}.safetensors", tmp_path)
    with pytest.raises(InputError):
        check_output(path, "segmenter")
    save_tensors(path, kind, {"numbers": np.ones(3)})
    assert Path(path).stat().st_size < 1000


def test_a_write_that_fails_half_way_leaves_the_old_file_and_no_other(tmp_path):
    save_output(path := tmp_path / "report.html", "report", PAGE)
    before, limits = path.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        with pytest.raises(OSError, match=r"File too large.*report\.html"):
            save_output(path, "report", PAGE * 100)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [before]


def test_a_link_and_a_private_mode_are_kept(tmp_path):
    (target := tmp_path / "target").touch(0o600)
    (link := tmp_path / "link").symlink_to(target)
    save_output(link, "report", PAGE)
    assert (link.is_symlink(), target.stat().st_mode & 0o777) == (True, 0o600)
    assert target.read_bytes().startswith(b"<!doctype html>")
    with pytest.raises(InputError, match="no report"):
        check_output(tmp_path, "report")
