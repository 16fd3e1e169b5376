"""Measure an index of 789,219 views: the real London references among synthetic distractors. Linux only.

python benchmarks/scale.py LONDON WORK [--percent 1 10 100] [--only STEP ...] [--recipe NAME --references N]

LONDON holds references.csv and queries.csv. WORK needs 3 GB, and what it already holds is not made again.
A recipe that searches by votes has only the steps from `memory` on. --references indexes a draw of the real ones.
"""

import argparse
import math
import multiprocessing
import os
import re
import shutil
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import faiss
import numpy as np
from accuracy import report
from scale_city import Distractors, extract, grow, other_streets, pooled_vectors
from scipy.spatial import KDTree
from streets import Trial, read_records, split_streets, write_table
from timing import cold_times, median_times

import streetloc
from streetloc.configs.settings import Recipe
from streetloc.geodesy import to_xyz
from streetloc.index_build.codebooks import k_means
from streetloc.index_build.index import Index, read_index
from streetloc.index_build.shards import Shard
from streetloc.index_build.store import Store
from streetloc.pipeline.search import Request, search_all
from streetloc.query.photo import UNSCALED, describe_query
from streetloc.sources.scan import scan
from streetloc.web.live import LiveIndex
from streetloc.workers import ordered_map, single_threaded

DEFAULT = streetloc.load_recipe("default")
VIEWS = 789_219
RADIUS_M = 25
SHORTLIST = 100
TIMED_PHOTOS = 20
STEPS = ("realism", "shortlist", "tenfold", "recall", "memory", "warm", "cold", "commits")


def _peak_gb_after(work: Callable[[], object]) -> float:
    work()
    return int(re.findall(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())[0]) * 1024 / 1e9


def peak_gb(work: Callable[[], object]) -> float:
    """Return the most resident memory that `work` takes in a process of its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_peak_gb_after, work).result()


class PlainScript:
    """Eager fp32 DINOv2, a flat Faiss search of 384-number vectors, 100 views matched, and RANSAC at our budget.

    A flat search takes as long whatever it holds, so the vectors are random. The 100 views are real, and
    already in memory.
    """

    def __init__(self, recipe: Recipe, views: int, references: list[Path]) -> None:
        from transformers import AutoModel

        self.model = AutoModel.from_pretrained(recipe.features.model).eval()
        self.settings = recipe.verify
        self.flat = faiss.IndexFlatIP(self.model.config.hidden_size)
        self.flat.add(np.random.default_rng(0).random((views, self.flat.d), np.float32))
        self.references = [self.describe(path)[1:] for path in references]
        self.xy = np.indices((18, 24), np.float32).reshape(2, -1).T * 14

    def describe(self, photo: Path) -> np.ndarray:
        """Return the class token and the patch tokens, as unit vectors."""
        import torch

        pixels = cv2.resize(cv2.imread(str(photo), cv2.IMREAD_COLOR_RGB), (336, 252))
        batch = torch.tensor((pixels / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)).float()
        with torch.inference_mode():
            tokens = self.model(batch.permute(2, 0, 1)[None]).last_hidden_state[0]
        kept = torch.cat([tokens[:1], tokens[-18 * 24 :]])  # Any registers lie between the two.
        return torch.nn.functional.normalize(kept, dim=1).numpy()

    def __call__(self, photo: Path) -> None:
        """Do the work of locating a photo."""
        tokens = self.describe(photo)
        pairs = []
        for view in self.flat.search(tokens[:1], SHORTLIST)[1][0]:
            similarity = tokens[1:] @ self.references[view % len(self.references)].T
            nearest = similarity.argmax(1)
            mutual = similarity.argmax(0)[nearest] == np.arange(len(nearest))
            pairs.append((self.xy[mutual], self.xy[nearest[mutual]]))
        settings = self.settings
        trials = settings.trials * (settings.grid**2 + settings.whole_image)
        for here, there in sorted(pairs, key=lambda pair: -len(pair[0]))[: settings.verified]:
            cv2.estimateAffine2D(here, there, None, cv2.RANSAC, settings.residual_px, trials)


class Benchmark:
    """Each of `STEPS` is a method that prints its figures."""

    def __init__(self, london: Path, work: Path, percents: list[float], queries: int) -> None:
        self.london, self.work, self.count = london, work, queries
        self.folders = {percent: work / f"{percent:g}-percent" for percent in sorted(percents)}
        self.all_queries = list(scan(london / "queries.csv"))
        self.all_xyz = to_xyz(*np.array([(query.lat, query.lon) for query in self.all_queries]).T)

    def build(self, recipe: str, references: int | None) -> None:
        """Index London, then grow a copy of it to each size in turn."""
        last = self.work / "london"
        if not last.exists():
            records = read_records(self.london / "references.csv")
            drawn = sorted(np.random.default_rng(0).permutation(len(records))[:references])
            table = write_table(self.work / "references.csv", [records[number] for number in drawn])
            peak = peak_gb(
                partial(streetloc.build, last, table, recipe=recipe, feature_cache=self.work / "features")
            )
            print(f"London, with the network and the fit: peak {peak:.2f} GB")
        for percent, folder in self.folders.items():
            if not folder.exists():
                draft, started = self.work / "growing", time.perf_counter()
                shutil.rmtree(draft, ignore_errors=True)
                shutil.copytree(last, draft, copy_function=os.link)
                peak = peak_gb(partial(self._grow, draft, round(VIEWS * percent / 100)))
                draft.rename(folder)
                print(f"{percent:g}%: grown in {time.perf_counter() - started:.0f} s, peak {peak:.2f} GB")
            last, real, grown = folder, streetloc.info(self.work / "london"), streetloc.info(folder)
            per_view = (grown.shard_bytes - real.shard_bytes) / (grown.views - real.views)
            print(f"{percent:g}%: {grown.views:,} views, {grown.total_bytes / 1e6:,.0f} MB, ", end="")
            print(f"{per_view:,.0f} bytes of shards for each view of a panorama")

    def realism(self) -> None:
        """Compare distractors with as many real views of other streets, and try k-means cells on them."""
        real, index = self.real, read_index(next(iter(self.folders.values())))
        references, others = pooled_vectors(real, real.shards), other_streets(real, self.all_xyz)
        synthetic = pooled_vectors(index, index.shards[len(real.shards) :][:2])[: len(others)]
        for name, rivals in ("real other streets", references[others]), ("distractors", synthetic):
            best = np.sort(self.vectors @ rivals.T)[:, [-1, -10]].mean(0)
            print(f"{len(rivals):,} {name}: best and tenth best similarity to a query {best.round(3)}")
        nearest = np.sort(references @ references.T)[:, -2], (synthetic @ references.T).max(1)
        for name, similarities in zip(("a reference", "a distractor"), nearest, strict=True):
            middle, most = np.median(similarities), similarities.max()
            print(f"{name} to its nearest reference: median {middle:.2f}, most {most:.2f}")
        centroids = k_means(references[others], 256, spherical=True)
        cells = (references @ centroids.T).argmax(1)
        order = np.argsort(np.argsort(-self.vectors @ centroids.T))[:, cells]
        exact = np.argsort(np.argsort(-self.vectors @ references.T)) < SHORTLIST
        for probes in (32, 128):
            kept = (order < probes)[exact & self.true].mean()
            print(f"London alone, {probes} of 256 k-means cells: {kept:.1%} of true places kept")

    def shortlist(self) -> None:
        """Compare the shortlist with the best by an exact product with every stored vector."""
        for percent, folder in self.folders.items():
            index = read_index(folder)
            best = faiss.ResultHeap(len(self.vectors), SHORTLIST, keep_max=True)
            first = 0
            for similarities in ordered_map(partial(self._similarities, index), index.shards):
                best.add_result_subset(
                    np.arange(len(similarities)), similarities, first + np.arange(similarities.shape[1])
                )
                first += similarities.shape[1]
            best.finalize()
            exact = self._true_among(best.I)
            ours = self._true_among(index.lists.search(self.vectors, SHORTLIST)[1])
            print(
                f"{percent:g}%: kept {(ours & exact).sum() / exact.sum():.1%} of {exact.sum():,} true places; ",
                end="",
            )
            print(f"queries with one: {ours.any(1).mean():.1%}, by exact search {exact.any(1).mean():.1%}")

    def tenfold(self) -> None:
        """Time the shortlist alone, and with every shard searched ten times over."""
        index = read_index(self.folders[max(self.folders)])
        tenfold = index.encoder.retriever.open(index.shards * 10, None, None)
        with single_threaded():
            once, ten = median_times(
                {n: partial(lists.search, count=SHORTLIST) for n, lists in enumerate((index.lists, tenfold))},
                self.vectors[: TIMED_PHOTOS + 1, None],
            ).values()
        print(f"{1000 * once:.0f} ms, and {1000 * ten:.0f} ms at ten times the size: {ten / once:.1f}x")

    def recall(self) -> None:
        """Locate the photos, and check their confidence."""
        for percent, folder in {0: self.work / "london", **self.folders}.items():
            trial = Trial(streetloc.Locator(folder), [self.all_queries[number] for number in self.chosen])
            report(f"{percent:g}%", trial, trial.search())

    def memory(self) -> None:
        """Open an index and locate a batch of photos."""
        for percent, folder in self.folders.items():
            print(f"{percent:g}%: peak {peak_gb(partial(_locate_all, folder, self.photos)):.2f} GB")

    def warm(self) -> None:
        """Time `Locator.locate` on one photo after another."""
        contenders = {f"{percent:g}%": streetloc.Locator(f).locate for percent, f in self.folders.items()}
        references = [self.real.record(number).picture.path for number in range(10)]
        views = streetloc.info(self.folders[max(self.folders)]).views
        plain = PlainScript(DEFAULT, views, references)
        times = median_times(contenders | {"plain": plain}, self.photos)
        print(f"plain script at {views:,} views: {1000 * times['plain']:.0f} ms")
        for name in contenders:
            print(
                f"{name}: {1000 * times[name]:.0f} ms, {times['plain'] / times[name]:.1f}x as fast, ", end=""
            )
            print(f"{times[name] / times[next(iter(contenders))]:.2f}x the time of the smallest")

    def cold(self) -> None:
        """Time a new process, with the model exported and the files in the page cache."""
        contenders = {f"{p:g}%": ("-m", "streetloc", "locate", f) for p, f in self.folders.items()}
        times = cold_times(contenders, DEFAULT.features.model, self.photos[:4])
        print(f"importing transformers and loading the model: {times['plain']:.2f} s")
        for name in contenders:
            print(f"{name}: {times[name]:.2f} s, {times['plain'] / times[name]:.1f}x as fast")

    def commits(self) -> None:
        """Answer one photo as the server does, with another shard committed before every fourth answer."""
        with TemporaryDirectory(dir=self.work) as scratch:
            folder = shutil.copytree(
                self.folders[max(self.folders)], Path(scratch, "index"), copy_function=os.link
            )
            store, full, seconds = Store(folder), read_index(folder).manifest, []
            store.commit(replace(full, shards=full.shards[:-6]))
            locator = streetloc.Locator(folder)
            live = LiveIndex(locator.index, locator.model)
            for number in range(25):
                store.commit(replace(full, shards=full.shards[: len(full.shards) - 6 + number // 4]))
                started = time.perf_counter()
                list(search_all(*live.current(), self.photos[:1], Request()))
                seconds.append(time.perf_counter() - started)
        median, slowest = np.median(seconds[1:]), max(seconds[1:])
        print(f"median {1000 * median:.0f} ms, slowest {1000 * slowest:.0f} ms: {slowest / median:.1f}x")

    @cached_property
    def real(self) -> Index:
        """London alone. Its pictures are flat, and come first in every larger index."""
        return read_index(self.work / "london")

    @cached_property
    def chosen(self) -> np.ndarray:
        """A seeded draw of the held-aside queries that have a reference in range."""
        answerable = KDTree(to_xyz(*self.real.lat_lon.T)).query(self.all_xyz)[0] <= RADIUS_M
        held = set(split_streets(self.all_queries)[1])
        answerable &= [query in held for query in self.all_queries]
        return np.random.default_rng(0).permutation(np.flatnonzero(answerable))[: self.count]

    @cached_property
    def true(self) -> np.ndarray:
        """Which references are right, (queries, references)."""
        return (
            np.linalg.norm(self.all_xyz[self.chosen, None] - to_xyz(*self.real.lat_lon.T), axis=-1)
            <= RADIUS_M
        )

    @property
    def photos(self) -> list[Path]:
        """The photos to time."""
        return [self.all_queries[number].picture.path for number in self.chosen[: TIMED_PHOTOS + 1]]

    @cached_property
    def features(self) -> list:
        """The raw features of each query."""
        return extract(self.real, [self.all_queries[n].picture for n in self.chosen], self.work / "features")

    @cached_property
    def vectors(self) -> np.ndarray:
        """The pooled vector of each query."""
        return np.stack(
            [
                describe_query({UNSCALED: views}, self.real.encoder, self.real.recipe)[0].pooled
                for views in self.features
            ]
        )

    def _grow(self, folder: Path, views: int) -> None:
        distractors = Distractors(self.real, self.all_xyz, self.work / "features")
        grow(folder, distractors, math.ceil((views - self.real.manifest.views) / len(distractors.frames)))

    def _similarities(self, index: Index, shard: Shard) -> np.ndarray:
        return self.vectors @ pooled_vectors(index, [shard]).T

    def _true_among(self, views: np.ndarray) -> np.ndarray:
        return self.true & np.array([np.isin(np.arange(self.true.shape[1]), row) for row in views])


def _locate_all(folder: Path, photos: list[Path]) -> None:
    list(streetloc.Locator(folder).locate_all(photos))


def main() -> None:
    """Build what is missing, and run the steps."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("london", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--percent", type=float, nargs="+", default=[1, 10, 100])
    parser.add_argument("--queries", type=int, default=300)
    parser.add_argument("--recipe", default="default")
    parser.add_argument("--references", type=int)
    parser.add_argument("--only", nargs="*", choices=STEPS, default=STEPS)
    options = parser.parse_args()
    benchmark = Benchmark(options.london.resolve(), options.work, options.percent, options.queries)
    benchmark.build(options.recipe, options.references)
    for step in options.only:
        print(f"\n{step}", flush=True)
        getattr(benchmark, step)()


if __name__ == "__main__":
    main()
