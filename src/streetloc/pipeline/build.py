"""Building an index: sources, sparsify, project, extract, filter, encode, store."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from itertools import compress
from pathlib import Path

from safetensors.numpy import load_file

from streetloc.configs.recipes import load_recipe, parse_recipe
from streetloc.configs.settings import Recipe
from streetloc.errors import InputError, StoreError
from streetloc.features.runtime import choose_device
from streetloc.features.weights import find_weights
from streetloc.index_build.encoder import from_arrays, to_arrays
from streetloc.index_build.index import stored_weights
from streetloc.index_build.manifest import DRAFT, LIVE, Manifest
from streetloc.index_build.shards import Entry
from streetloc.index_build.store import Store, writing
from streetloc.pipeline.plan import Plan, plan_build
from streetloc.pipeline.worker import Worker
from streetloc.pipeline.writer import Writer, draw_sample, in_draw_order
from streetloc.preprocessing.roads import Roads, read_roads
from streetloc.preprocessing.sparsify import check_spacing, sparsify
from streetloc.progress import Progress, silent
from streetloc.sources.options import SourceOptions
from streetloc.sources.record import Problem, Record
from streetloc.sources.scan import Sources, as_paths, scan


@dataclass(frozen=True)
class BuildSummary:
    """What became of each image in the sources, and how large the index now is.

    `updated` images were already indexed and have a new path or tags. `removed` ones were taken out by
    `remove`, and stay out.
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
    seconds: float


def build(
    index: Path | str,
    sources: Sources,
    *,
    roads: Path | str | None = None,
    recipe: str | Path | Recipe | None = None,
    spacing_m: float | None = None,
    refit: bool = False,
    device: str = "auto",
    options: SourceOptions | None = None,
    feature_cache: Path | None = None,
    progress: Progress = silent,
) -> BuildSummary:
    """Make the index in the folder `index`, or resume it and add what is new.

    Roads, recipe and spacing default to the index's own, and for a new one to none, `default` and 10 m.
    With `refit`, the index is made again from `sources`, and the old one answers until that is done.
    Builds that share a `feature_cache` folder and a network extract each view once.
    """
    started = time.perf_counter()
    paths = [path.resolve() for path in as_paths(sources)]
    wanted, device = None if recipe is None else load_recipe(recipe), choose_device(device)
    check_spacing(spacing_m or 0)
    found = scan(paths, options)
    network = None if roads is None else read_roads(Path(roads))
    with writing(Path(index)) as store:
        writer, settings = _begin(store, wanted, refit, progress)
        if spacing_m is not None:
            writer.manifest = replace(writer.manifest, spacing_m=spacing_m)
        if network is not None:
            writer.manifest = replace(writer.manifest, roads=store.add("roads", to_arrays(network)))
        elif writer.manifest.roads:
            network = from_arrays(Roads, load_file(store.folder / writer.manifest.roads))
        indexed = writer.records(writer.manifest.shards)
        plan = plan_build(progress(found, "Reading tags"), indexed, writer.manifest, settings.views)
        job = _Job(writer, settings, device, plan, feature_cache)
        job.run(network)
        shards, counts = writer.manifest.shards, plan.counts
        return BuildSummary(
            **{
                key: counts[key]
                for key in ("indexed", "unchanged", "updated", "thinned", "duplicates", "removed")
            },
            skipped=plan.problems,
            total_images=sum(shard.pictures for shard in shards),
            total_views=sum(shard.views for shard in shards),
            seconds=time.perf_counter() - started,
        )


def _begin(store: Store, wanted: Recipe | None, refit: bool, progress: Progress) -> tuple[Writer, Recipe]:
    """Return a writer for the manifest to carry on from, and its recipe."""
    live = store.read(LIVE)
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
    fresh = Manifest(asdict(recipe), weights.backbone_sha256, head=head)
    if live is None or not live.fit:
        return Writer(store, fresh, progress), recipe
    draft = store.read(DRAFT)
    if (
        draft
        and parse_recipe(draft.recipe, DRAFT) == recipe
        and (draft.backbone_sha256, draft.head) == (fresh.backbone_sha256, head)
    ):
        return Writer(store, draft, progress, DRAFT), recipe
    carried = {key: getattr(live, key) for key in ("roads", "spacing_m", "removed_ids", "removed_areas")}
    return Writer(store, replace(fresh, **carried), progress, DRAFT), recipe


def _same_features(one: Recipe, other: Recipe) -> bool:
    return replace(one, name=other.name, verify=other.verify) == other


class _Job:
    def __init__(self, writer: Writer, recipe: Recipe, device: str, plan: Plan, cache: Path | None) -> None:
        self.cache = cache
        self.writer, self.recipe, self.device, self.plan = writer, recipe, device, plan

    @cached_property
    def worker(self) -> Worker:
        return Worker(
            self.recipe,
            stored_weights(self.writer.store.folder, self.writer.manifest),
            self.device,
            self.cache,
        )

    def run(self, roads: Roads | None) -> None:
        writer, plan = self.writer, self.plan
        if plan.revised:
            writer.revise(plan.revised)
        candidates = plan.candidates
        while candidates:
            known_problems = len(plan.problems)
            kept = writer.records(writer.manifest.shards)
            keep = sparsify(candidates, writer.manifest.spacing_m, roads, kept)
            new, candidates = list(compress(candidates, keep)), list(compress(candidates, ~keep))
            self.add(kept, in_draw_order(new))
            failed = len(plan.problems) - known_problems
            plan.counts["indexed"] += len(new) - failed
            if not failed:  # Otherwise the neighbours that a failed picture thinned get another turn.
                break
        plan.counts["thinned"] = len(candidates)
        if not writer.manifest.shards or not sum(plan.counts.values()):
            raise InputError(f"nothing to index: {_why_nothing(plan)}")
        writer.list_cells()
        writer.name = LIVE
        writer.commit()

    def add(self, kept: list[Record], new: list[Record]) -> None:
        writer = self.writer
        if new and not writer.manifest.frozen:
            new = self.fill_sample(kept, new)
            if writer.manifest.sample:
                writer.refit(self.recipe)
        if new:
            writer.extend(
                "shards", self.sound(self.worker.encode(new, writer.encoder()), "Indexing", len(new))
            )

    def fill_sample(self, kept: list[Record], new: list[Record]) -> list[Record]:
        """Extract the new pictures that belong in the sample, and return the others."""
        writer = self.writer
        # An interrupted build may have sampled pictures that have since changed or left the sources.
        current = {record.id: record for record in kept + new}
        stale = [
            record for record in writer.records(writer.manifest.sample) if current.get(record.id) != record
        ]
        if stale:
            writer.revise(dict.fromkeys(record.id for record in stale))
        while True:
            sampled = set(writer.records(writer.manifest.sample))
            new = [record for record in new if record not in sampled]
            due = [record for record in draw_sample([*sampled, *new], self.recipe) if record not in sampled]
            if not due:
                return new
            writer.extend("sample", self.sound(self.worker.sample(due), "Sampling", len(due)))
            new = in_draw_order(set(new) - set(due))

    def sound(self, results: Iterable[Entry | Problem], label: str, total: int) -> Iterator[Entry]:
        for result in self.writer.progress(results, label, total):
            if isinstance(result, Problem):
                self.plan.problems.append(result)
            else:
                yield result


def _why_nothing(plan: Plan) -> str:
    if plan.problems:
        return f"{len(plan.problems)} skipped, the first being {plan.problems[0].path}: {plan.problems[0].detail}"
    return (
        "every image was removed from this index" if plan.counts["removed"] else "the sources hold no images"
    )
