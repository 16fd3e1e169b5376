"""The demo: the whole product on a rendered town."""

from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from streetloc.configs.recipes import load_recipe
from streetloc.demo.survey import write_town
from streetloc.errors import InputError
from streetloc.evaluation.evaluate import evaluate
from streetloc.evaluation.report import Outcome
from streetloc.features.weights import find_weights
from streetloc.pipeline.build import BuildSummary, build
from streetloc.progress import Progress

RADIUS_M = 25


@dataclass(frozen=True)
class DemoRun:
    """What was indexed, and how each photo fared."""

    built: BuildSummary
    outcomes: list[Outcome]

    @property
    def right(self) -> int:
        """How many photos were placed within `RADIUS_M`."""
        return sum(o.error_m <= RADIUS_M and o.location.lat is not None for o in self.outcomes)

    @property
    def passed(self) -> bool:
        """Whether that is nine in ten."""
        return 10 * self.right >= 9 * len(self.outcomes)


def run_demo(folder: Path | None, seed: int, device: str, progress: Progress) -> DemoRun:
    """Render, build and locate in `folder`, or in a temporary one."""
    if folder and any(folder.glob("*")):
        raise InputError(f"{folder} is not empty; name a new folder")
    find_weights(load_recipe("default").features)  # A missing model should fail before the rendering.
    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        home = folder or Path(scratch)
        town = write_town(home, seed, progress=progress)
        built = build(home / "index", town.panoramas, roads=town.roads, device=device, progress=progress)
        return DemoRun(
            built, evaluate(home / "index", town.queries, device=device, progress=progress).outcomes
        )
