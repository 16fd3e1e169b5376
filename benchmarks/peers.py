"""AnyLoc's method and ASMK beside streetloc, on the same references and queries.

    pip install asmk
    python benchmarks/peers.py DATA INDEX... [--every N]

Both peers get the default recipe's own features, DINOv2-small's value vectors. Their recall is computed
with our exported network to save time; their time a photo is taken with eager PyTorch, as they are run.
"""

import argparse
import statistics
import time
from collections.abc import Callable
from pathlib import Path

import faiss
import numpy as np
import torch
from asmk.asmk_method import ASMKMethod
from streets import held_aside, read_records, write_table

import streetloc
from streetloc.arrays import Floats, Ints
from streetloc.evaluation.measures import first_hits
from streetloc.features.extraction import load_extractor
from streetloc.features.patches import dinov2_model, whole_patches
from streetloc.features.reduction import fit_reduction, unit
from streetloc.features.weights import find_weights
from streetloc.geodesy import distance_m
from streetloc.index_build.codebooks import k_means
from streetloc.preprocessing.views import load_views
from streetloc.sources.record import Record
from streetloc.workers import ordered_map

DEFAULT = streetloc.load_recipe("default")
BACKBONE = DEFAULT.features
Search = Callable[[Floats], Ints]


def anyloc(references: list[Floats]) -> tuple[Search, int]:
    """Index by VLAD with 32 words and hard assignment; return a flat search and its bytes."""
    words = k_means(unit(np.concatenate(references[::8]).astype(np.float32)), 32, 2000, spherical=True)

    def vlad(tokens: Floats) -> Floats:
        tokens = unit(tokens.astype(np.float32))
        members = np.eye(len(words), dtype=np.float32)[(tokens @ words.T).argmax(1)].T
        return unit(unit(members @ tokens - members.sum(1, keepdims=True) * words).ravel())

    flat = faiss.IndexFlatIP(words.size)
    flat.add(np.stack(list(ordered_map(vlad, references))))
    return lambda tokens: flat.search(vlad(tokens)[None], 25)[1][0], flat.ntotal * flat.code_size


def asmk(references: list[Floats]) -> tuple[Search, int]:
    """Index 128 whitened dimensions with 4,096 words and the package's published kernel settings."""
    sample = np.concatenate(references[::10]).astype(np.float32)
    whiten = fit_reduction(sample, 128, 0.5)
    steps = {
        "index": {"gpu_id": None},
        "train_codebook": {"codebook": {"size": 4096}},
        "build_ivf": {
            "kernel": {"binary": True},
            "ivf": {"use_idf": False},
            "quantize": {"multiple_assignment": 1},
            "aggregate": {},
        },
        "query_ivf": {
            "quantize": {"multiple_assignment": 5},
            "aggregate": {},
            "search": {"topk": 25},
            "similarity": {"similarity_threshold": 0.0, "alpha": 3.0},
        },
    }
    vectors = np.concatenate([whiten(tokens.astype(np.float32)) for tokens in references])
    images = np.repeat(np.arange(len(references)), [len(tokens) for tokens in references])
    method = ASMKMethod.initialize_untrained(steps).train_codebook(whiten(sample)).build_ivf(vectors, images)

    def search(tokens: Floats) -> Ints:
        return method.query_ivf(whiten(tokens.astype(np.float32)), np.zeros(len(tokens), int))[2][0]

    return search, int(method.inverted_file.counts.sum()) * (128 // 8 + 4)


def median_ms(work: Callable[[Record], object], queries: list[Record]) -> float:
    """Time 20 photos, one at a time."""
    times = []
    for query in queries[:: len(queries) // 22 + 1]:
        started = time.perf_counter()
        work(query)
        times.append(1000 * (time.perf_counter() - started))
    return statistics.median(times[2:])


def main() -> None:
    """Print one table."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("indexes", type=Path, nargs="+")
    parser.add_argument("--every", type=int, default=1)
    args = parser.parse_args()

    references = read_records(args.data / "references.csv")
    queries = held_aside(args.data)[:: args.every]
    extract = load_extractor(BACKBONE, "auto")
    eager = dinov2_model(BACKBONE, find_weights(BACKBONE)).make().eval().requires_grad_(False)

    def views(record: Record) -> list:
        return list(load_views(record.picture, DEFAULT.views).values())

    def tokens(record: Record) -> Floats:
        return extract(views(record))[0].descriptors.astype(np.float16)

    def eager_tokens(record: Record) -> Floats:
        return eager(torch.tensor(whole_patches(views(record)[0]))[None]).flatten(0, 2).numpy()

    indexed, asked = (list(ordered_map(tokens, records)) for records in (references, queries))
    lat_lon = np.array([(record.lat, record.lon) for record in references])
    apart = np.stack([distance_m(query.lat, query.lon, *lat_lon.T) for query in queries])
    print("| Method | R@1 | R@5 | R@25 | ms a photo | Index, MB |\n| --- | --- | --- | --- | --- | --- |")

    def row(name: str, recall: list[float], ms: float, size: int) -> None:
        print(
            f"| {name} |",
            *(f"{value:.1f} |" for value in recall),
            f"{ms:.0f} | {size / 1e6:.0f} |",
            flush=True,
        )

    for peer in (anyloc, asmk):
        search, size = peer(indexed)
        found = np.take_along_axis(apart, np.stack([search(query) for query in asked]), 1)
        ranks = first_hits(found, 25)[apart.min(1) <= 25]
        ms = median_ms(lambda query, search=search: search(eager_tokens(query)), queries)
        row(peer.__name__, [100 * np.mean(ranks <= n) for n in (1, 5, 25)], ms, size)
    for index in args.indexes:
        result = streetloc.evaluate(index, write_table(index.parent / "queries.csv", queries))
        locator = streetloc.Locator(index)
        ms = median_ms(lambda query, locator=locator: locator.locate(query.picture), queries)
        row(result.recipe, [result.recall[n] for n in (1, 5, 25)], ms, result.shard_bytes)


if __name__ == "__main__":
    main()
