"""The published method's experiments.

    python benchmarks/paper.py tables    DATA WORK [--every N]   recall, time and size of each variant
    python benchmarks/paper.py selection DATA WORK [--every N]   trained attention against feature norm
    python benchmarks/paper.py svm       DATA WORK               the fast SVM against scikit-learn's SVC
    python benchmarks/paper.py plain     DATA WORK [--every N]   a query against the same recipe run plainly

DATA holds references.csv and queries.csv; --every uses one in N of the held-aside queries. Indexes and a
cache of features (2 MB a view) stay in WORK.
"""

import argparse
import time
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch
from scipy.spatial import KDTree
from skimage.measure import ransac
from skimage.transform import AffineTransform
from sklearn.svm import SVC
from streets import Trial, held_aside, read_records, write_table

import streetloc
from streetloc.evaluation.tables import as_tables
from streetloc.features.building_filter import BuildingFilter, fit_filter
from streetloc.features.pyramid import PyramidExtractor, resnet_model
from streetloc.features.weights import find_weights
from streetloc.geodesy import to_xyz
from streetloc.pipeline.extract import extract
from streetloc.pipeline.locate import locate
from streetloc.pipeline.search import Request, search_all
from streetloc.progress import silent
from streetloc.training.classifier import LabelledFeatures, label_features

PAPER = streetloc.load_recipe("paper")
# Consecutive queries share their references, so runs of them need fewer.
_RUN = 30


def index_of(recipe: object, references: Path, folder: Path, args: argparse.Namespace) -> Path:
    """Build or reuse an index."""
    streetloc.build(folder, references, recipe=recipe, feature_cache=args.work / "features")
    return folder


def tables(args: argparse.Namespace) -> None:
    """Print the paper's Tables 6, 7 and 8."""
    queries = write_table(args.work / "queries.csv", held_aside(args.data)[:: args.every])
    for names in (("delf", "paper", "baf2"), ("orb", "ba-orb")):
        indexes = [index_of(name, args.data / "references.csv", args.work / name, args) for name in names]
        print(as_tables(streetloc.compare(indexes, queries, regions=(1, 4, 9))), flush=True)


def selection(args: argparse.Namespace) -> None:
    """Compare both ways of choosing features, among the references within 40 m of a query."""
    queries, references = held_aside(args.data), read_records(args.data / "references.csv")
    queries = [query for number, query in enumerate(queries) if number // _RUN % args.every == 0]
    spots = [to_xyz(*np.array([(r.lat, r.lon) for r in records]).T) for records in (queries, references)]
    near = [references[n] for n in np.flatnonzero(KDTree(spots[0]).query(spots[1])[0] < 40)]
    table = write_table(args.work / "near.csv", near)
    # With 1,000 features nearly every cell that survives suppression is kept, whatever its score.
    limits = (
        replace(PAPER.filter, keep="all"),
        replace(PAPER.filter, keep="all", photo_features=250, query_features=250),
    )
    indexes = []
    for head in ("attention", ""):
        for limit in limits:
            name = f"{head or 'norm'}-{limit.photo_features}"
            recipe = replace(PAPER, name=name, features=replace(PAPER.features, head=head), filter=limit)
            indexes.append(index_of(recipe, table, args.work / name, args))
    print(len(near), "references")
    print(as_tables(streetloc.compare(indexes, write_table(args.work / "few.csv", queries))))


def labelled(args: argparse.Namespace) -> LabelledFeatures:
    """Return 50,000 features of the references, labelled by the segmenter."""
    return label_features(args.data / "references.csv", PAPER, None, 120, "auto", silent)


def fit_both(descriptors: np.ndarray, wanted: np.ndarray) -> tuple[BuildingFilter, BuildingFilter]:
    """Return the fast filter and one with the exact SVM, and print how long each took."""
    started = time.perf_counter()
    fast = fit_filter(descriptors, wanted, PAPER.filter)
    between = time.perf_counter()
    exact = SVC(gamma=float(fast.svm.gamma[0]), cache_size=2000).fit(fast.reduction(descriptors), wanted)
    print(
        f"{len(wanted)} features: fast fit {between - started:.1f} s, exact {time.perf_counter() - between:.1f} s"
    )
    return fast, replace(fast, svm=exact.decision_function)


def svm(args: argparse.Namespace) -> None:
    """Print the agreement on the features of images that neither was fitted on."""
    found = labelled(args)
    held = found.images % 8 == 0
    fast, exact = (
        fitted(found.descriptors[held]) for fitted in fit_both(found.descriptors[~held], found.wanted[~held])
    )
    for threshold in (0, -0.5):
        print(
            f"agreement at {threshold}: {np.mean((fast > threshold) == (exact > threshold)):.1%} of {held.sum()}"
        )
    right = (fast > 0) & found.wanted[held]
    print(
        f"precision {right.sum() / (fast > 0).sum():.1%}, recall {right.sum() / found.wanted[held].sum():.1%}"
    )


class EagerNetwork:
    """The recipe's network in eager fp32 PyTorch."""

    batch = 1

    def __init__(self) -> None:
        self.module = resnet_model(PAPER.features, find_weights(PAPER.features)).make().eval()

    @torch.inference_mode()
    def __call__(self, inputs: list) -> list:
        """Run each input by itself."""
        return [self.module(torch.tensor(pixels)[None])[0].numpy() for pixels in inputs]


def reference_ransac(
    query: np.ndarray,
    reference: np.ndarray,
    _mask: None,
    _method: int,
    residual: float,
    trials: int,
    confidence: float,
    _refine: int,
) -> tuple:
    """Stand in for cv2.estimateAffine2D, with the same limit on trials and the same early stop."""
    model, inliers = ransac(
        (query, reference),
        AffineTransform,
        3,
        residual,
        max_trials=trials,
        stop_probability=confidence,
        rng=0,
    )
    return (model.params[:2], inliers[:, None]) if model and inliers is not None else (None, None)


def plain(args: argparse.Namespace) -> None:
    """Time the same photos both ways, one at a time."""
    locator = streetloc.Locator(index_of(PAPER, args.data / "references.csv", args.work / "paper", args))
    trial = Trial(locator, held_aside(args.data)[:: args.every])
    found, encoder, settings = labelled(args), locator.index.encoder, PAPER.verify
    exact = fit_both(found.descriptors, found.wanted)[1]
    eager = PyramidExtractor(EagerNetwork(), PAPER.features)
    locator.locate(trial.queries[0].picture)
    seconds = {}
    for way in ("fast", "plain"):
        with ExitStack() as swaps:
            if way == "plain":
                swaps.enter_context(patch.object(locator.model, "extractor", lambda **_: eager))
                swaps.enter_context(patch.object(encoder, "filter", exact))
                swaps.enter_context(patch("cv2.estimateAffine2D", reference_ransac))
            started = time.perf_counter()
            results = [
                next(search_all(locator.index, locator.model, [query.picture], Request()))
                if way == "fast"
                # `search_all` would hold PyTorch to one thread.
                else locate(
                    locator.index, extract(locator.index, locator.model, [query.picture])[0], settings
                )
                for query in trial.queries
            ]
            seconds[way] = (time.perf_counter() - started) / len(results)
        errors = trial.tag_errors(results)
        hits = {n: sum(int(row[:n].min() <= 25) for row in errors) for n in (1, 5, 25)}
        print(f"{way}: {seconds[way]:.2f} s a photo; of {len(errors)}, right by rank: {hits}", flush=True)
    print(f"{seconds['plain'] / seconds['fast']:.1f}x")


def main() -> None:
    """Run one experiment."""
    experiments = {experiment.__name__: experiment for experiment in (tables, selection, svm, plain)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("experiment", choices=experiments)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--every", type=int, default=1)
    args = parser.parse_args()
    experiments[args.experiment](args)


if __name__ == "__main__":
    main()
