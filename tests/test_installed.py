import os
import re
import subprocess
import sys
from pathlib import Path

import streetloc

ROOT = Path(__file__).parents[1]


def test_the_demo_passes_from_a_wheel_outside_the_checkout(tmp_path):
    site = tmp_path / "site"
    install = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-build-isolation"]
    subprocess.run([*install, "--target", site, ROOT], check=True, capture_output=True)

    def python(*arguments):
        environment = os.environ | {"PYTHONPATH": str(site)}
        return subprocess.run(
            [sys.executable, *arguments],
            cwd=tmp_path,
            env=environment,
            capture_output=True,
            text=True,
            check=True,
        ).stdout

    assert python("-c", "import streetloc; print(streetloc.__file__)").startswith(str(site))
    errors = [
        float(line.split()[1]) for line in python("-m", "streetloc", "demo").splitlines() if ".jpg" in line
    ]
    assert len(errors) == 20
    assert sum(error <= 25 for error in errors) >= 18


def test_the_python_reference_lists_every_public_name():
    words = set(re.findall(r"\w+", (ROOT / "docs" / "api.md").read_text()))
    assert set(streetloc.__all__) <= words
