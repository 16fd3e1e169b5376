"""Building an index: sources, sparsify, project, extract, filter, encode, store."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import asdict, dataclass, replace
from functools import cache, partial
from itertools import chain, islice
from operator import attrgetter
from pathlib import Path
from typing import Any

from safetensors.numpy import load_file

from streetloc.configs.recipes import load_recipe, parse_recipe, recipe_names
from streetloc.configs.settings import Recipe
from streetloc.errors import InputError, StoreError
from streetloc.features.global_descriptors import global_descriptor
from streetloc.features.runtime import check_device_name, choose_device, usable_gpus
from streetloc.features.trained_filter import check_classifier
from streetloc.features.weights import Weights, find_weights
from streetloc.index_build.files import to_arrays
from streetloc.index_build.index import stored_weights
from streetloc.index_build.manifest import DRAFT, LIVE, Manifest, read_manifest
from streetloc.index_build.store import Store, writing
from streetloc.pipeline.job import Outcome, carry_out
from streetloc.pipeline.plan import Plan, plan_build, refuse_to_shrink
from streetloc.pipeline.processes import Processes, share_gpus
from streetloc.pipeline.worker import Runner, Worker
from streetloc.pipeline.writer import Writer
from streetloc.preprocessing.roads import read_roads
from streetloc.preprocessing.sparsify import check_spacing
from streetloc.progress import Progress, silent
from streetloc.sources.options import SourceOptions
from streetloc.sources.record import Problem, Record
from streetloc.sources.scan import Sources, as_paths, scan
from streetloc.workers import all_cores

_OUTLIVES_A_REFIT = ("roads", "spacing_m", "removed_ids", "removed_areas")
_DRAFTED_WITH = attrgetter("backbone_sha256", "global_sha256", "head", "roads", "spacing_m")


@dataclass(frozen=True)
class BuildSummary:
    """What became of each image in the sources, and how large the index now is.

    `updated` images were already indexed and have a new path or tags. `removed` ones were taken out by
    `remove`, and stay out. An index that has `outgrown` its fit is due for a refit.
    """

    indexed: int
    unchanged: int
    updated: int
    thinned: int
    duplicates: int
    removed: int
    skipped: list[Problem]
    total_images: int
    total_views: int
    outgrown: bool
    seconds: float


def build(
    index: Path | str,
    sources: Sources,
    *,
    roads: Path | str | None = None,
    recipe: str | Path | Recipe | None = None,
    spacing_m: float | None = None,
    refit: bool = False,
    shrink: bool = False,
    device: str = "auto",
    ray: str | None = None,
    options: SourceOptions | None = None,
    feature_cache: Path | str | None = None,
    progress: Progress = silent,
) -> BuildSummary:
    """Make the index in the folder `index`, or resume it and add what is new.

    Roads, recipe and spacing default to the index's own, and for a new one to none, `default` and 10 m.
    With `refit`, the index is made again from `sources`, and the old one answers until that is done. It
    is refused if an indexed image is missing from them or unreadable, unless `shrink` says that this is meant.
    Builds that share a `feature_cache` folder and a network extract each view once. `ray` is the address
    of a Ray cluster to spread the work over.
    """
    started = time.perf_counter()
    wanted = None if recipe is None else load_recipe(recipe)
    device = check_device_name(device) if ray else choose_device(device)
    check_spacing(spacing_m or 0)
    if shrink and not refit:
        raise InputError("--shrink needs --refit; any other build keeps images that have left the sources")
    found = scan([path.resolve() for path in as_paths(sources)], options)
    found = chain(list(islice(found, 1)), found)  # A missing source fails here, before any folder is made.
    network = None if roads is None else to_arrays(read_roads(Path(roads)))
    features = None if feature_cache is None else Path(feature_cache)
    with _runners(device, ray, features) as start, writing(Path(index)) as store:
        thinning = {"spacing_m": spacing_m, "roads": network and store.add("roads", network)}
        writer = _begin(store, wanted, thinning, refit, progress)
        if not writer.manifest.frozen:
            check_classifier(writer.recipe, writer.manifest.backbone_sha256)
        held, indexed = [] if shrink else _at_stake(writer), writer.records(writer.manifest.shards)
        tagged = progress(found, "Reading tags")
        plan = plan_build(tagged, indexed, writer.manifest, writer.recipe.views, exclusive=refit)
        refuse_to_shrink(held, plan.offered)
        runner = cache(lambda: start(writer.recipe, stored_weights(store.folder, writer.manifest)))
        outcome = carry_out(plan, writer, runner)
        refuse_to_shrink(held, writer.records(writer.manifest.shards) + outcome.thinned)
        summary = _summarize(plan, outcome, writer.manifest)
        writer.finish()
    return replace(summary, seconds=time.perf_counter() - started)


@contextmanager
def _runners(
    device: str, ray: str | None, cache: Path | None
) -> Iterator[Callable[[Recipe, Weights], Runner]]:
    """Give the function that starts the workers, on this machine or on a cluster."""
    with ExitStack() as running:
        if ray:
            from streetloc.pipeline.cluster import Cluster, connected

            running.enter_context(connected(ray))
            yield lambda r, w: running.enter_context(closing(Cluster(r, w, device, cache)))
        elif len(devices := share_gpus(usable_gpus(device), all_cores())) > 1:
            yield lambda r, w: running.enter_context(Processes(r, w, devices, cache))
        else:
            yield partial(Worker, device=device, cache=cache)


def _begin(
    store: Store, wanted: Recipe | None, thinning: dict[str, Any], refit: bool, progress: Progress
) -> Writer:
    """Return a writer for the manifest to carry on from: the live one, an unfinished refit's or a new one."""
    live, draft = store.read(LIVE), store.read(DRAFT) if refit else None
    if wanted and live and not refit and wanted.name == live.recipe["name"] and wanted.name in recipe_names():
        # A shipped recipe may have changed since, and the index goes on with the one that it has.
        wanted = None if wanted == load_recipe(wanted.name) else wanted
    recipe = wanted or (parse_recipe(live.recipe, str(store.folder)) if live else load_recipe("default"))
    settled: dict[str, Any] = {key: getattr(live, key) for key in _OUTLIVES_A_REFIT if live}
    settled |= {key: value for key, value in thinning.items() if value is not None} | {
        "recipe": asdict(recipe)
    }
    if live and not refit and _same_features(recipe, live, store):
        return Writer(store, replace(live, **settled), progress)
    if live and not refit and live.fit:
        name = live.recipe["name"]
        raise StoreError(f"{store.folder} was built with another recipe ({name}); use --refit to change it")
    weights = find_weights(recipe.features)
    fresh = Manifest(
        backbone_sha256=weights.backbone_sha256,
        backbone_revision=weights.revision,
        global_sha256=global_descriptor(recipe.global_descriptor).identify(),
        head=store.add("head", load_file(weights.head)) if weights.head else None,
        **settled,
    )
    if draft and _same_features(recipe, draft, store) and _DRAFTED_WITH(draft) == _DRAFTED_WITH(fresh):
        return Writer(store, replace(draft, **settled), progress, DRAFT)
    return Writer(store, fresh, progress, DRAFT if live and live.fit else LIVE)


def _at_stake(writer: Writer) -> list[Record]:
    """Return the images that a refit could lose: those of the live index, and those that it has drafted."""
    files = read_manifest(writer.store.folder).shards + writer.manifest.shards if writer.name == DRAFT else []
    return list({record.fingerprint: record for record in writer.records(files)}.values())


def _summarize(plan: Plan, outcome: Outcome, manifest: Manifest) -> BuildSummary:
    """Count what became of the sources' images, or raise `InputError` if none was of use."""
    counts = {key: plan.counts[key] for key in ("unchanged", "updated", "duplicates", "removed")}
    counts |= {"indexed": outcome.indexed, "thinned": len(outcome.thinned)}
    skipped = plan.problems + outcome.problems
    if not manifest.shards or not any(counts.values()):
        why = "every image was removed from this index" if counts["removed"] else "no source was given"
        if skipped:
            why = f"{len(skipped)} skipped, the first being {skipped[0].path}: {skipped[0].detail}"
        raise InputError(f"nothing to index: {why}")
    totals = {"total_images": manifest.images, "total_views": manifest.views}
    return BuildSummary(**counts, **totals, skipped=skipped, outgrown=manifest.outgrown, seconds=0)


def _same_features(recipe: Recipe, manifest: Manifest, store: Store) -> bool:
    stored = parse_recipe(manifest.recipe, str(store.folder))
    return replace(recipe, name=stored.name, verify=stored.verify) == stored
