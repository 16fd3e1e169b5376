"""Building an index: sources, sparsify, project, extract, filter, encode, store."""

import time
from contextlib import ExitStack, closing
from dataclasses import asdict, dataclass, replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

from safetensors.numpy import load_file

from streetloc.configs.recipes import load_recipe, parse_recipe
from streetloc.configs.settings import Recipe
from streetloc.errors import InputError, StoreError
from streetloc.features.runtime import check_device_name, choose_device
from streetloc.features.weights import find_weights
from streetloc.index_build.encoder import from_arrays, to_arrays
from streetloc.index_build.files import read_arrays
from streetloc.index_build.index import stored_weights
from streetloc.index_build.manifest import DRAFT, LIVE, Manifest, read_manifest
from streetloc.index_build.store import Store, writing
from streetloc.pipeline.job import Job
from streetloc.pipeline.plan import plan_build
from streetloc.pipeline.worker import Runner, Worker
from streetloc.pipeline.writer import Writer
from streetloc.preprocessing.roads import Roads, read_roads
from streetloc.preprocessing.sparsify import check_spacing
from streetloc.progress import Progress, silent
from streetloc.sources.options import SourceOptions
from streetloc.sources.record import Problem
from streetloc.sources.scan import Sources, as_paths, scan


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
    feature_cache: Path | None = None,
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
    paths = [path.resolve() for path in as_paths(sources)]
    wanted = None if recipe is None else load_recipe(recipe)
    device = check_device_name(device) if ray else choose_device(device)
    check_spacing(spacing_m or 0)
    if shrink and not refit:
        raise InputError(
            "--shrink needs --refit; without it, a build keeps images that have left the sources"
        )
    found = scan(paths, options)
    found = chain(list(islice(found, 1)), found)  # A missing source fails here, before any folder is made.
    network = None if roads is None else read_roads(Path(roads))
    with ExitStack() as running:
        if ray:
            from streetloc.pipeline import cluster

            running.enter_context(cluster.connected(ray))
        store = running.enter_context(writing(Path(index)))
        thinning: dict[str, Any] = {} if spacing_m is None else {"spacing_m": spacing_m}
        if network is not None:
            thinning["roads"] = store.add("roads", to_arrays(network))
        writer, settings = _begin(store, wanted, thinning, refit, progress)
        if network is None and writer.manifest.roads:
            network = from_arrays(Roads, read_arrays(store.folder, writer.manifest.roads))
        indexed = writer.records(writer.manifest.shards)
        tagged = progress(found, "Reading tags")
        plan = plan_build(tagged, indexed, writer.manifest, settings.views, exclusive=refit)

        def start() -> Runner:
            weights = stored_weights(store.folder, writer.manifest)
            if ray:
                return running.enter_context(
                    closing(cluster.Cluster(settings, weights, device, feature_cache))
                )
            return Worker(settings, weights, device, feature_cache)

        guarded = writer.name == DRAFT and not shrink
        held = writer.records(read_manifest(store.folder).shards) + indexed if guarded else []
        Job(writer, settings, plan, start).run(network, list({r.fingerprint: r for r in held}.values()))
        manifest, counts = writer.manifest, plan.counts
        return BuildSummary(
            **{
                key: counts[key]
                for key in ("indexed", "unchanged", "updated", "thinned", "duplicates", "removed")
            },
            skipped=plan.problems,
            total_images=manifest.images,
            total_views=manifest.views,
            outgrown=manifest.outgrown,
            seconds=time.perf_counter() - started,
        )


def _begin(
    store: Store, wanted: Recipe | None, thinning: dict[str, Any], refit: bool, progress: Progress
) -> tuple[Writer, Recipe]:
    """Return a writer for the manifest to carry on from, and its recipe."""
    live = store.read(LIVE)
    live = live and replace(live, **thinning)
    stored = live and parse_recipe(live.recipe, str(store.folder / LIVE))
    recipe = wanted or stored or load_recipe("default")
    if live and stored and not refit and (live.fit or _same_features(recipe, stored)):
        if not _same_features(recipe, stored):
            raise StoreError(
                f"{store.folder} was built with another recipe ({stored.name}); use --refit to change it"
            )
        return Writer(store, replace(live, recipe=asdict(recipe)), progress), recipe
    weights = find_weights(recipe.features)
    head = store.add("head", load_file(weights.head)) if weights.head else None
    fresh = Manifest(asdict(recipe), weights.backbone_sha256, head=head, **thinning)
    if live is None:
        return Writer(store, fresh, progress), recipe
    draft = store.read(DRAFT)
    if (
        draft
        and _same_features(recipe, parse_recipe(draft.recipe, str(store.folder / DRAFT)))
        and (draft.backbone_sha256, draft.head) == (fresh.backbone_sha256, head)
        and (draft.roads, draft.spacing_m) == (live.roads, live.spacing_m)
    ):
        return Writer(store, replace(draft, recipe=fresh.recipe), progress, DRAFT), recipe
    carried = {key: getattr(live, key) for key in ("roads", "spacing_m", "removed_ids", "removed_areas")}
    return Writer(store, replace(fresh, **carried), progress, DRAFT if live.fit else LIVE), recipe


def _same_features(one: Recipe, other: Recipe) -> bool:
    return replace(one, name=other.name, verify=other.verify) == other
