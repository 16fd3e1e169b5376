import numpy as np
import pytest
from PIL import Image

from streetloc.evidence.views import reference_view
from streetloc.preprocessing.projection import Camera
from streetloc.sources.scan import scan

_PARTS = {
    "file": ["p.png"],
    "tiles": [f"p_x{column}_y{row}.png" for column in range(4) for row in range(2)],
    "faces": [f"p_{side}.png" for side in ("front", "right", "back", "left")],
}


@pytest.mark.parametrize("kind", _PARTS)
def test_a_reference_is_shown_only_while_its_files_are_unchanged(tmp_path, kind):
    files = [tmp_path / name for name in _PARTS[kind]]
    for number, file in enumerate(files):
        Image.new("RGB", (64, 64), (200, number, 0)).save(file)
    (tmp_path / "table.csv").write_text(f"path,lat,lon\n{'p.png' if kind == 'file' else 'p'},41,-35\n")
    [record], camera = scan(tmp_path / "table.csv"), Camera(80, 60, 60)
    assert np.median(reference_view(record, camera)[..., 0]) == 200
    Image.new("RGB", (64, 64), "blue").save(files[-1])
    assert reference_view(record, camera) is None
    files[-1].unlink()
    assert reference_view(record, camera) is None
