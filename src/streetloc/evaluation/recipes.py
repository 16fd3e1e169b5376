"""Building an index for each of several recipes, so that they can be compared."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory

from streetloc.configs.recipes import load_recipe
from streetloc.configs.settings import Recipe
from streetloc.errors import InputError
from streetloc.pipeline.build import build
from streetloc.progress import Progress, silent
from streetloc.sources.options import SourceOptions
from streetloc.sources.scan import Sources


def build_each(
    folder: Path | str,
    references: Sources,
    recipes: Sequence[str | Path | Recipe],
    *,
    device: str = "auto",
    options: SourceOptions | None = None,
    progress: Progress = silent,
) -> list[Path]:
    """Build or resume `folder/NAME` for each recipe, and return those folders.

    Recipes that share a network extract once, through a cache in `folder` that goes when they are done.
    """
    loaded = [load_recipe(recipe) for recipe in recipes]
    indexes = {recipe: Path(folder, recipe.name) for recipe in loaded}
    if len(set(indexes.values())) < len(loaded) or any(
        Path(r.name).name != r.name or r.name == ".." for r in loaded
    ):
        raise InputError("each recipe needs a name of its own that can name a folder")
    Path(folder).mkdir(parents=True, exist_ok=True)
    networks = {recipe: str((recipe.views, recipe.features)) for recipe in loaded}
    for _, group in groupby(sorted(loaded, key=networks.__getitem__), networks.get):
        sharing = list(group)
        with TemporaryDirectory(dir=folder, prefix="features-") as scratch:
            cache = Path(scratch) if len(sharing) > 1 else None
            for recipe in sharing:
                build(
                    indexes[recipe],
                    references,
                    recipe=recipe,
                    device=device,
                    options=options,
                    feature_cache=cache,
                    progress=progress,
                )
    return list(indexes.values())
