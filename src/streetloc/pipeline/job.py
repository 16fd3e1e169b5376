"""Carrying out a plan: thin, sample, fit, encode and commit."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import compress

from streetloc.index_build.batch import Item
from streetloc.index_build.files import read_arrays
from streetloc.pipeline.plan import Plan
from streetloc.pipeline.worker import Runner
from streetloc.pipeline.writer import Writer, draw_sample, in_draw_order
from streetloc.preprocessing.roads import Roads
from streetloc.preprocessing.sparsify import sparsify
from streetloc.preprocessing.views import count_views
from streetloc.sources.record import Problem, Record

Starter = Callable[[], Runner]


@dataclass(frozen=True)
class Outcome:
    """What became of a plan's candidates."""

    indexed: int
    thinned: list[Record]
    problems: list[Problem]


def carry_out(plan: Plan, writer: Writer, runner: Starter) -> Outcome:
    """Bring the index up to date with the plan. `runner` is called only if some picture needs the network."""
    roads = Roads(**stored) if (stored := read_arrays(writer.store.folder, writer.manifest.roads)) else None
    if plan.revised:
        if None in plan.revised.values() and plan.candidates:
            runner()  # A missing model must not cost the index the pictures that it was to replace.
        writer.revise(plan.revised)
    waiting, problems = plan.candidates, []
    while waiting:
        keep = sparsify(waiting, writer.manifest.spacing_m, roads, writer.records(writer.manifest.shards))
        new, waiting = in_draw_order(compress(waiting, keep)), list(compress(waiting, ~keep))
        new, failed = _fit(new, writer, runner) if new and not writer.manifest.frozen else (new, [])
        failed += _extract(new, "shards", writer, runner) if new else []
        problems += failed
        if not failed:  # Otherwise the neighbours that a failed picture thinned get another turn.
            break
    return Outcome(len(plan.candidates) - len(waiting) - len(problems), waiting, problems)


def _fit(new: list[Record], writer: Writer, runner: Starter) -> tuple[list[Record], list[Problem]]:
    """Fill the sample and fit on it. Return the new pictures that were not drawn, and those that failed."""
    # An interrupted build may have sampled pictures that have since changed or left the sources.
    current, problems = {record.id: record for record in writer.records(writer.manifest.shards) + new}, []
    if stale := [old.id for old in writer.records(writer.manifest.sample) if current.get(old.id) != old]:
        writer.revise(dict.fromkeys(stale))
    while True:
        sampled = set(writer.records(writer.manifest.sample))
        new = [record for record in new if record not in sampled]
        due = [record for record in draw_sample([*sampled, *new], writer.recipe) if record not in sampled]
        if not due:
            break
        problems += _extract(due, "sample", writer, runner)
        new = in_draw_order(set(new) - set(due))
    if writer.manifest.sample:
        writer.refit(passed_over=sum(count_views(record.picture) for record in new))
    return new, problems


def _extract(records: list[Record], folder: str, writer: Writer, runner: Starter) -> list[Problem]:
    label, fit = ("Indexing", writer.fit()) if folder == "shards" else ("Sampling", {})
    problems = []

    def sound() -> Iterator[Item]:
        for result in writer.progress(runner()(records, fit), label, len(records)):
            if isinstance(result, Problem):
                problems.append(result)
            else:
                yield result

    writer.extend(folder, sound())
    return problems
