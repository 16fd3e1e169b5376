"""Store an archive, a classifier and their answers: python tests/archive/stored/make.py FORMAT

Run it when the format number goes up. The folders of released formats stay as they are.
"""

import json
import runpy
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from safetensors.numpy import load_file, save_file

import streetloc

HERE, QUERY = Path(__file__).parent, "orchard/tile_1_1.png"


def main():
    home = HERE / f"format-{sys.argv[1]}"
    home.mkdir()
    with TemporaryDirectory() as scratch, TemporaryDirectory() as work:
        fields = runpy.run_path(HERE.parent / "conftest.py")["write_fields"](Path(scratch))
        streetloc.build_archive(Path(work, "archive"), fields, device="cpu:fp32")
        streetloc.train_scenes(fields, Path(work, "classifier"), quick=True, size_px=112, device="cpu:fp32")
        for kind in ("archive", "classifier"):
            arrays = load_file(Path(work, kind, f"{kind}.safetensors"))
            relative = arrays["about"].tobytes().replace(f"{fields}/".encode(), b"")
            save_file(arrays | {"about": np.frombuffer(relative, np.uint8)}, home / f"{kind}.safetensors")
        [found] = streetloc.Archive(home, device="cpu:fp32").search([fields / QUERY], top=21)
        [named] = streetloc.classify(home, [fields / QUERY], device="cpu:fp32")
    scores = {similar.path: similar.score for similar in found.candidates}
    answers = {"query": QUERY, "scores": scores, "probabilities": named.probabilities}
    (home / "answers.json").write_text(json.dumps(answers, indent=1))


if __name__ == "__main__":
    main()
