"""AnyLoc's method, ASMK and VLAD with RANSAC beside streetloc, on the same references and queries.

    pip install asmk
    python benchmarks/peers.py DATA INDEX... [--every N] [--cache FOLDER]

Every peer gets the default recipe's own features, from the same exported network. Each is timed with that
network too, and again with the eager fp32 PyTorch in which research scripts run it.
"""

import argparse
import statistics
import time
from collections.abc import Callable
from dataclasses import replace
from itertools import product
from pathlib import Path

import faiss
import numpy as np
import torch
from asmk.asmk_method import ASMKMethod
from streets import Trial, held_aside, read_records

import streetloc
from streetloc.arrays import Floats, Ints
from streetloc.evaluation.measures import first_hits
from streetloc.features.extraction import load_extractor
from streetloc.features.local import Features
from streetloc.features.patches import dinov2_model, whole_patches
from streetloc.features.reduction import fit_reduction, unit
from streetloc.features.weights import find_weights
from streetloc.geodesy import distance_m
from streetloc.index_build.codebooks import k_means
from streetloc.preprocessing.views import load_views
from streetloc.query.matching import mutual_pairs
from streetloc.query.regions import affine_inliers
from streetloc.sources.record import Record
from streetloc.workers import ordered_map

DEFAULT = streetloc.load_recipe("default")
BACKBONE = DEFAULT.features
Search = Callable[[Features], Ints]


def vlad_index(
    references: list[Floats], prepare: Callable[[Floats], Floats], count: int
) -> tuple[Search, int]:
    """Index by VLAD with 32 words and hard assignment; return a flat search for `count` views, and its bytes."""
    words = k_means(prepare(np.concatenate(references[::8]).astype(np.float32)), 32, 2000, spherical=True)

    def vlad(tokens: Floats) -> Floats:
        tokens = prepare(tokens.astype(np.float32))
        members = np.eye(len(words), dtype=np.float32)[(tokens @ words.T).argmax(1)].T
        return unit(unit(members @ tokens - members.sum(1, keepdims=True) * words).ravel())

    flat = faiss.IndexFlatIP(words.size)
    flat.add(np.stack(list(ordered_map(vlad, references))))
    return lambda found: flat.search(vlad(found.descriptors)[None], count)[1][0], flat.ntotal * flat.code_size


def anyloc(references: list[Features]) -> tuple[Search, int]:
    """Index the raw features by VLAD."""
    return vlad_index([found.descriptors for found in references], unit, 25)


def vlad_and_ransac(references: list[Features]) -> tuple[Search, int]:
    """Shortlist by VLAD of whitened features, then rank by affine inliers, with streetloc's own RANSAC budget."""
    tokens, budget = [found.descriptors for found in references], DEFAULT.verify
    whiten = fit_reduction(np.concatenate(tokens[::10]).astype(np.float32), DEFAULT.local.dimensions, 0.5)
    shortlist, size = vlad_index(tokens, whiten, budget.matched)
    stored = [whiten(own.astype(np.float32)) for own in tokens]
    scale = np.sqrt(DEFAULT.views.photo_pixels, dtype=np.float32)

    def search(found: Features) -> Ints:
        views, own = shortlist(found), whiten(found.descriptors.astype(np.float32))

        def inliers(view: int) -> int:
            here, there, _ = mutual_pairs(stored[view] @ own.T, budget.min_similarity)[0]
            return affine_inliers(found.xy[here] * scale, references[view].xy[there] * scale, budget).sum()

        return views[np.argsort([-inliers(view) for view in views], kind="stable")[:25]]

    return search, size + sum(own.size * 2 for own in stored)


def asmk(features: list[Features]) -> tuple[Search, int]:
    """Index 128 whitened dimensions with 4,096 words and the package's published kernel settings."""
    references = [found.descriptors for found in features]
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

    def search(found: Features) -> Ints:
        tokens = found.descriptors
        return method.query_ivf(whiten(tokens.astype(np.float32)), np.zeros(len(tokens), int))[2][0]

    return search, int(method.inverted_file.counts.sum()) * (128 // 8 + 4)


def mean_ms(work: Callable[[Record], object], queries: list[Record]) -> float:
    """Time 40 photos, one at a time."""
    times = []
    for query in queries[:: len(queries) // 42 + 1]:
        started = time.perf_counter()
        work(query)
        times.append(1000 * (time.perf_counter() - started))
    return statistics.mean(times[2:])


def main() -> None:
    """Print one table."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("indexes", type=Path, nargs="+")
    parser.add_argument("--every", type=int, default=1)
    parser.add_argument("--cache", type=Path, help="a folder to keep features in")
    args = parser.parse_args()

    references = read_records(args.data / "references.csv")
    queries = held_aside(args.data)[:: args.every]
    extract, alone = (
        load_extractor(BACKBONE, "auto", cache=args.cache),
        load_extractor(BACKBONE, "auto", parallel=False),
    )
    eager = dinov2_model(BACKBONE, find_weights(BACKBONE)).make().eval().requires_grad_(False)

    def views(record: Record) -> list:
        return list(load_views(record.picture, DEFAULT.views).values())

    def features(record: Record) -> Features:
        [found] = extract(views(record))
        return replace(found, descriptors=found.descriptors.astype(np.float16))

    indexed, asked = (list(ordered_map(features, records)) for records in (references, queries))
    lat_lon = np.array([(record.lat, record.lon) for record in references])
    apart = np.stack([distance_m(query.lat, query.lon, *lat_lon.T) for query in queries])
    exported_ms = mean_ms(lambda query: alone(views(query)), queries)
    eager_ms = mean_ms(lambda query: eager(torch.tensor(whole_patches(views(query)[0]))[None]), queries)
    print(f"Decoding and the network: {exported_ms:.0f} ms exported, {eager_ms:.0f} ms in eager fp32")
    print("| Method | R@1 | R@5 | R@25 | ms a photo | In eager fp32 | Index, MB |")

    def row(name: str, recall: list[float], ms: float, eager_total: str, size: int) -> None:
        figures = (f"{value:.1f} |" for value in recall)
        print(f"| {name} |", *figures, f"{ms:.0f} | {eager_total} | {size / 1e6:.0f} |", flush=True)

    by_query = dict(zip(queries, asked, strict=True))
    for peer in (anyloc, asmk, vlad_and_ransac):
        search, size = peer(indexed)
        found = np.take_along_axis(apart, np.stack([search(query) for query in asked]), 1)
        ranks = first_hits(found, 25)[apart.min(1) <= 25]
        ms = mean_ms(lambda query, search=search: search(by_query[query]), queries)
        row(
            peer.__name__,
            [100 * np.mean(ranks <= n) for n in (1, 5, 25)],
            ms + exported_ms,
            f"{ms + eager_ms:.0f}",
            size,
        )
    for index, quick in product(args.indexes, (True, False)):
        trial = Trial(streetloc.Locator(index), queries, args.cache)
        ranks = trial.ranks(trial.search(quick=quick))
        ms = mean_ms(
            lambda query, t=trial, quick=quick: t.locator.locate(query.picture, quick=quick), queries
        )
        name, size = (
            f"{trial.locator.index.recipe.name}{' --quick' * quick}",
            streetloc.info(index).shard_bytes,
        )
        row(name, [100 * np.mean(ranks <= n) for n in (1, 5, 25)], ms, "", size)


if __name__ == "__main__":
    main()
