"""Carrying out a plan: thin, sample, fit, encode and commit."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import compress

from streetloc.configs.settings import Recipe
from streetloc.errors import InputError
from streetloc.index_build.shards import Entry
from streetloc.pipeline.plan import Plan, refuse_to_shrink
from streetloc.pipeline.worker import Runner
from streetloc.pipeline.writer import Writer, draw_sample, in_draw_order
from streetloc.preprocessing.roads import Roads
from streetloc.preprocessing.sparsify import sparsify
from streetloc.preprocessing.views import count_views
from streetloc.sources.record import Problem, Record


class Job:
    """Adds what became of each candidate to `plan`. `start` is called only if some picture needs the network."""

    def __init__(self, writer: Writer, recipe: Recipe, plan: Plan, start: Callable[[], Runner]) -> None:
        self.writer, self.recipe, self.plan, self.runner = writer, recipe, plan, cache(start)

    def run(self, roads: Roads | None, held: Sequence[Record] = ()) -> None:
        """Bring the index up to date with the plan, unless that would lose any of `held`."""
        writer, plan = self.writer, self.plan
        refuse_to_shrink(held, plan.offered)
        if plan.revised:
            if None in plan.revised.values() and plan.candidates:
                self.runner()  # A missing model must not cost the index the pictures that it was to replace.
            writer.revise(plan.revised)
        candidates = plan.candidates
        while candidates:
            known_problems = len(plan.problems)
            kept = writer.records(writer.manifest.shards)
            keep = sparsify(candidates, writer.manifest.spacing_m, roads, kept)
            new, candidates = list(compress(candidates, keep)), list(compress(candidates, ~keep))
            self._add(kept, in_draw_order(new))
            failed = len(plan.problems) - known_problems
            plan.counts["indexed"] += len(new) - failed
            if not failed:  # Otherwise the neighbours that a failed picture thinned get another turn.
                break
        plan.counts["thinned"] = len(candidates)
        if not writer.manifest.shards or not sum(plan.counts.values()):
            raise InputError(f"nothing to index: {_why_nothing(plan)}")
        refuse_to_shrink(held, writer.records(writer.manifest.shards) + candidates)
        writer.finish()

    def _add(self, kept: list[Record], new: list[Record]) -> None:
        writer = self.writer
        if new and not writer.manifest.frozen:
            new = self._fill_sample(kept, new)
            if writer.manifest.sample:
                writer.refit(self.recipe, passed_over=sum(count_views(record.picture) for record in new))
        if new:
            encoded = self.runner().encode(new, writer.encoder())
            writer.extend("shards", self._sound(encoded, "Indexing", len(new)))

    def _fill_sample(self, kept: list[Record], new: list[Record]) -> list[Record]:
        """Extract the new pictures that belong in the sample, and return the others."""
        writer = self.writer
        # An interrupted build may have sampled pictures that have since changed or left the sources.
        current = {record.id: record for record in kept + new}
        stale = [old.id for old in writer.records(writer.manifest.sample) if current.get(old.id) != old]
        if stale:
            writer.revise(dict.fromkeys(stale))
        while True:
            sampled = set(writer.records(writer.manifest.sample))
            new = [record for record in new if record not in sampled]
            due = [record for record in draw_sample([*sampled, *new], self.recipe) if record not in sampled]
            if not due:
                return new
            writer.extend("sample", self._sound(self.runner().sample(due), "Sampling", len(due)))
            new = in_draw_order(set(new) - set(due))

    def _sound(self, results: Iterable[Entry | Problem], label: str, total: int) -> Iterator[Entry]:
        for result in self.writer.progress(results, label, total):
            if isinstance(result, Problem):
                self.plan.problems.append(result)
            else:
                yield result


def _why_nothing(plan: Plan) -> str:
    if plan.problems:
        first = plan.problems[0]
        return f"{len(plan.problems)} skipped, the first being {first.path}: {first.detail}"
    return "every image was removed from this index" if plan.counts["removed"] else "no source was given"
