"""Write this format's stored indexes, from a rendered town: python tests/index_build/stored/make.py

Run it when the format number goes up. The folders of released formats stay as they are.
"""

import shutil
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image

import streetloc
from streetloc.demo.survey import write_town
from streetloc.index_build.manifest import FORMAT, read_manifest
from streetloc.index_build.store import writing
from streetloc.pipeline.writer import Writer
from streetloc.preprocessing.views import load_views
from streetloc.progress import silent
from streetloc.sources.decode import open_picture

SMALL = """sample_views = 9
features = {kind = "orb", limit = 150}
filter = {keep = "all"}
local = {dimensions = 16, code_bytes = 8, photo_bytes = 8}
"""
RECIPES = {"pooled": SMALL + "search = {dimensions = 16}", "votes": 'extends = "orb"\n' + SMALL}


def main():
    home = Path(__file__).parent / f"format-{FORMAT}"
    shutil.rmtree(home, ignore_errors=True)
    with TemporaryDirectory() as scratch:
        town = write_town(Path(scratch), panoramas=5, photos=1, panorama_width=1280)
        for name, text in RECIPES.items():
            (recipe := Path(scratch, f"{name}.toml")).write_text(text)
            streetloc.build(home / name, [town.panoramas, town.queries], roads=town.roads, recipe=recipe)
            with writing(home / name) as store:
                writer = Writer(store, read_manifest(store.folder), silent)
                writer.revise(
                    {
                        old.id: replace(old, picture=replace(old.picture, path=Path(old.picture.path.name)))
                        for old in writer.records(writer.manifest.shards)
                    }
                )
                writer.list_cells()
            (home / name / "writer.lock").unlink(missing_ok=True)
        views = load_views(open_picture(town.panoramas / "002.jpg"), streetloc.load_recipe(recipe).views)
        Image.fromarray(list(views.values())[2]).save(home / "view-of-002.jpg", quality=90)


if __name__ == "__main__":
    main()
