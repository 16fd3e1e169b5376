"""Compare a whole build on a GPU with an eager fp32 script that only extracts, in views a second.

python benchmarks/scale_gpu.py SOURCE [--device cuda] [--queries QUERIES]

With QUERIES, also score the index on that device and on the CPU at each precision.
"""

import argparse
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from transformers import AutoModel

import streetloc
from streetloc.preprocessing.views import load_views
from streetloc.sources.record import Record
from streetloc.sources.scan import scan

PLAIN_PICTURES = 200


def plain_views_per_second(source: Path, device: str) -> float:
    """Decode and cut one picture after another, and run each one's views as a batch."""
    recipe = streetloc.load_recipe("default")
    model = AutoModel.from_pretrained(recipe.features.model).eval().to(device)
    pictures = [record.picture for record in scan(source) if isinstance(record, Record)][:PLAIN_PICTURES]

    @torch.inference_mode()
    def describe(picture: object) -> int:
        batch = torch.stack([torch.from_numpy(view) for view in load_views(picture, recipe.views).values()])
        return len(model(batch.to(device).permute(0, 3, 1, 2) / 255).last_hidden_state.cpu())

    describe(pictures[0])
    started = time.perf_counter()
    return sum(map(describe, pictures)) / (time.perf_counter() - started)


def main() -> None:
    """Print both speeds and their ratio."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--queries", type=Path)
    options = parser.parse_args()
    plain = plain_views_per_second(options.source, options.device)
    with TemporaryDirectory() as index:
        built = streetloc.build(index, options.source, device=options.device, spacing_m=0)
        ours = built.total_views / built.seconds
        print(f"build {ours:.1f} views/s, plain script {plain:.1f} views/s: {ours / plain:.1f}x")
        for device in (options.device, "cpu:fp32", "cpu:int8", "cpu") if options.queries else ():
            outcomes = streetloc.evaluate(index, options.queries, device=device).outcomes
            ranks = [outcome.rank for outcome in outcomes if outcome.answerable]
            print(f"answered on {device}: R@1 {sum(rank <= 1 for rank in ranks) / len(ranks):.1%}")


if __name__ == "__main__":
    main()
