"""Training a scene classifier, and scoring it on the images that it did not see."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
from scipy.special import log_softmax
from sklearn.linear_model import RidgeCV
from sklearn.metrics import confusion_matrix, precision_recall_fscore_support
from sklearn.preprocessing import StandardScaler

from streetloc.archive.classify import FILE, KIND, classify
from streetloc.archive.items import Item, list_items, load_item
from streetloc.arrays import Ints, Mask
from streetloc.configs.recipes import load_recipe
from streetloc.drafts import replace_file
from streetloc.errors import InputError
from streetloc.features.backbones import BACKBONE_FILE, digest
from streetloc.features.whole_images import ImageEncoder
from streetloc.outputs import check_output
from streetloc.progress import Progress, silent
from streetloc.sources.record import Problem
from streetloc.sources.tables.labels import read_labels
from streetloc.stores import locked
from streetloc.tensor_files import Arrays, save_tensors
from streetloc.workers import ordered_map

_TRAINING_SHARE = 0.7
_PENALTY = 0.1
_SHARPNESSES = range(1, 21)


@dataclass(frozen=True)
class SceneScores:
    """Shares of the test images. `by_class` holds each class's precision, recall, F-score and test images.

    `confusion` counts true classes in rows and predicted ones in columns, in the order of `by_class`.
    """

    training_images: int
    test_images: int
    epochs: int | None
    accuracy: float
    by_class: dict[str, dict[str, float]]
    confusion: list[list[int]]
    skipped: list[Problem]


def train_scenes(
    images: Path | str,
    out: Path | str,
    *,
    labels: Path | str | None = None,
    quick: bool = False,
    recipe: str | Path | None = None,
    epochs: int = 10,
    drop_every: int = 4,
    size_px: int = 224,
    seed: int = 0,
    device: str = "auto",
    progress: Progress = silent,
) -> SceneScores:
    """Fine-tune ResNet-50 on 70% of each class, resuming what `out` holds. `quick` trains only a head.

    `recipe` names the backbone: by default that of `paper`, or with `quick` that of `default`.
    """
    if min(epochs, drop_every) < 1 or not 64 <= size_px <= 1024 or seed < 0:
        raise InputError("epochs must be 1 or more, the size from 64 to 1,024 pixels, and the seed 0 or more")
    folder = Path(out)
    items, skipped = _readable(Path(images), progress)
    truth = read_labels([item.id for item in items], labels)
    if not truth.single:
        raise InputError(f"{labels}: a classifier needs one label for each image")
    labelled = np.flatnonzero(truth.carried.any(1))
    items, classes = [items[n] for n in labelled], truth.carried[labelled].argmax(1)
    if (sizes := np.bincount(classes)).min() < 2:
        raise InputError(f"the class {truth.names[sizes.argmin()]} needs two or more images")
    named = load_recipe(recipe or ("default" if quick else "paper"))
    encoder = ImageEncoder.from_recipe(named, size_px=size_px, turns=2 if quick else 1)
    if not quick and encoder.kind != "resnet":
        raise InputError("fine-tuning needs a ResNet recipe; any backbone takes a head, with --quick")
    training = _split(classes, seed)
    taught, tested = ([items[n] for n in np.flatnonzero(part)] for part in (training, ~training))
    with locked(folder / f"{KIND}.lock", KIND, main_file=FILE):
        check_output(folder / FILE, KIND)
        root = Path(images).absolute()
        split = {
            part: [_relative(i, root) for i in own] for part, own in (("train", taught), ("test", tested))
        }
        if quick:
            head, done = _fit_head(encoder, taught, classes[training], device, progress), None
        else:
            from streetloc.training.fine_tune import fine_tune

            plan = [encoder.sha256, size_px, seed, drop_every, split["train"], classes[training].tolist()]
            head, done = fine_tune(
                folder, plan, encoder, taught, classes[training], epochs, drop_every, seed, device, progress
            )
            encoder = replace(encoder, sha256=digest(folder / BACKBONE_FILE), revision="")
        _write_json(folder / "split.json", {"seed": seed, **split})
        save_tensors(folder / FILE, KIND, head, backbone=encoder, classes=truth.names, tuned=not quick)
        answers = progress(classify(folder, [i.path for i in tested], device=device), "Testing", len(tested))
        guesses = [answer.label for answer in answers]
        scores = _score([truth.names[n] for n in classes[~training]], guesses, truth.names)
        scores = replace(scores, training_images=len(taught), epochs=done, skipped=skipped)
        _write_json(folder / "report.json", asdict(scores) | {"skipped": [p.to_dict() for p in skipped]})
    return scores


def _readable(images: Path, progress: Progress) -> tuple[list[Item], list[Problem]]:
    """Return the images that decode, and the others."""

    def check(item: Item | Problem) -> Item | Problem:
        loaded = item if isinstance(item, Problem) else load_item(item, 1)
        return loaded if isinstance(loaded, Problem) else item

    found = list(progress(ordered_map(check, list_items([images], 0, 0)), "Reading"))
    skipped = [item for item in found if isinstance(item, Problem)]
    return [item for item in found if isinstance(item, Item)], skipped


def _split(classes: Ints, seed: int) -> Mask:
    random, training = np.random.default_rng(seed), np.zeros(len(classes), bool)
    for label in np.unique(classes):
        members = random.permutation(np.flatnonzero(classes == label))
        training[members[: round(_TRAINING_SHARE * len(members))]] = True
    return training


def _fit_head(
    encoder: ImageEncoder, items: list[Item], classes: Ints, device: str, progress: Progress
) -> Arrays:
    described = encoder.describe(items, load_item, lambda features: features.layers, device)
    vectors = np.array(list(progress(described, "Describing", len(items))))
    scaler, targets = StandardScaler().fit(vectors), np.eye(classes.max() + 1)[classes]
    # With a scorer, scikit-learn keeps each image's scores by the fit that left it out.
    model = RidgeCV([_PENALTY * vectors.shape[1]], scoring="neg_mean_squared_error", store_cv_results=True)
    left_out = model.fit(scaler.transform(vectors).astype(float), targets).cv_results_[..., 0]
    # Least squares ranks classes better than logistic regression here, but its scores need a scale.
    sharpness = max(_SHARPNESSES, key=lambda scale: (log_softmax(scale * left_out, 1) * targets).sum())
    weight = model.coef_ / scaler.scale_
    head = {"weight": weight, "bias": model.intercept_ - weight @ scaler.mean_}
    return {name: (sharpness * part).astype(np.float32) for name, part in head.items()}


def _score(truths: Sequence[str], guesses: Sequence[str | None], names: list[str]) -> SceneScores:
    confusion = confusion_matrix(truths, guesses, labels=names)
    measured = precision_recall_fscore_support(truths, guesses, labels=names, average=None, zero_division=0)
    by_class = {
        name: {"precision": round(p, 4), "recall": round(r, 4), "f_score": round(f, 4), "images": int(count)}
        for name, (p, r, f, count) in zip(names, np.transpose(measured).tolist(), strict=True)
    }
    accuracy = round(float(confusion.trace() / len(truths)), 4)
    return SceneScores(0, len(truths), None, accuracy, by_class, confusion.tolist(), [])


def _relative(item: Item, root: Path) -> str:
    path = Path(item.path)
    return (path.relative_to(root) if path.is_relative_to(root) else path).as_posix()


def _write_json(path: Path, content: object) -> None:
    replace_file(path, json.dumps(content, indent=1).encode())
