"""Compare a build on a GPU with a batched eager fp32 script that only extracts, in views a second.

python benchmarks/scale_gpu.py SOURCE [--device cuda] [--queries QUERIES]

With QUERIES, also score the index on that device.
"""

import argparse
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
import torch
from torch.utils.data import DataLoader
from transformers import AutoModel

import streetloc
from streetloc.preprocessing.views import load_views
from streetloc.sources.record import Record
from streetloc.sources.scan import scan
from streetloc.workers import all_cores

PLAIN_VIEWS = 12_000
PLAIN_BATCH = 128
RECIPE = streetloc.load_recipe("default")


def load_batches(records: Sequence[Record]) -> list[torch.Tensor]:
    """Decode and cut pictures, and stack their views by size."""
    cv2.setNumThreads(1)
    by_size = defaultdict(list)
    for record in records:
        for view in load_views(record.picture, RECIPE.views).values():
            by_size[view.shape].append(view)
    return [torch.from_numpy(np.stack(views)) for views in by_size.values()]


@torch.inference_mode()
def plain_views_per_second(source: Path, device: str) -> float:
    """Feed transformers' model from a loader on every core. Starting up and the first batches are not timed."""
    model = AutoModel.from_pretrained(RECIPE.features.model).eval().to(device)
    records = [found for found in islice(scan(source), PLAIN_VIEWS) if isinstance(found, Record)]
    each = len(load_views(records[0].picture, RECIPE.views))
    loader = DataLoader(
        records[: PLAIN_VIEWS // each],
        PLAIN_BATCH // each,
        num_workers=all_cores(),
        collate_fn=load_batches,
        pin_memory=True,
    )
    views, times = [], []
    for batches in loader:
        for batch in batches:
            model(batch.to(device, non_blocking=True).permute(0, 3, 1, 2) / 255).pooler_output.cpu()
        views.append(sum(map(len, batches)))
        times.append(time.perf_counter())
    warm = len(views) // 4
    return sum(views[warm + 1 :]) / (times[-1] - times[warm])


def main() -> None:
    """Print both speeds and their ratio."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--queries", type=Path)
    options, times = parser.parse_args(), defaultdict(list)

    def progress(items: Iterable, label: str, _: int | None = None) -> Iterator:
        times[label].append(time.perf_counter())
        for item in items:
            times[label].append(time.perf_counter())
            yield item

    plain = plain_views_per_second(options.source, options.device)
    print(f"plain script: {plain:,.0f} views/s")
    torch.cuda.empty_cache()
    with TemporaryDirectory() as index:
        started = time.perf_counter()
        built = streetloc.build(index, options.source, device=options.device, spacing_m=0, progress=progress)
        for label, own in times.items():
            print(f"  {label}: from {own[0] - started:.1f} to {own[-1] - started:.1f} s")
        warm = times["Indexing"][len(times["Indexing"]) // 4 :]
        running = len(warm) / (warm[-1] - warm[0]) * built.total_views / built.total_images
        whole = built.total_views / built.seconds
        print(f"indexing, after its first quarter: {running:,.0f} views/s, {running / plain:.1f}x")
        print(f"the whole build of {built.total_views:,} views: {whole:,.0f} views/s, {whole / plain:.1f}x")
        if options.queries:
            outcomes = streetloc.evaluate(index, options.queries, device=options.device).outcomes
            ranks = [outcome.rank for outcome in outcomes if outcome.answerable]
            print(f"R@1 of {len(ranks)} queries: {sum(rank <= 1 for rank in ranks) / len(ranks):.1%}")


if __name__ == "__main__":
    main()
