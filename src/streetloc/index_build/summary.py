"""What an index holds, from its manifest alone."""

from dataclasses import dataclass
from pathlib import Path

from streetloc.errors import StoreError
from streetloc.index_build.manifest import read_manifest

_NON_COMMERCIAL = "non-commercial: its filter learned from a segmenter trained on CamVid (CC BY-NC)"


@dataclass(frozen=True)
class IndexInfo:
    """`frozen` says that later builds keep the fit. `terms` are those of the weights that made the index."""

    format: int
    recipe: str
    model: str | None
    model_sha256: str
    images: int
    panoramas: int
    views: int
    spacing_m: float
    has_roads: bool
    frozen: bool
    shard_bytes: int
    total_bytes: int
    terms: str


def info(index: Path | str) -> IndexInfo:
    """Describe an index without loading it."""
    folder = Path(index)
    manifest = read_manifest(folder)
    try:
        sizes = {name: (folder / name).stat().st_size for name in manifest.files()}
    except OSError as error:
        raise StoreError(f"{error.filename}: {error.strerror}; run `streetloc check` on the index") from None
    return IndexInfo(
        format=manifest.format,
        recipe=manifest.recipe["name"],
        model=manifest.recipe["features"].get("model"),
        model_sha256=manifest.backbone_sha256,
        images=sum(shard.pictures for shard in manifest.shards),
        panoramas=sum(shard.panoramas for shard in manifest.shards),
        views=sum(shard.views for shard in manifest.shards),
        spacing_m=manifest.spacing_m,
        has_roads=manifest.roads is not None,
        frozen=manifest.frozen,
        shard_bytes=sum(size for name, size in sizes.items() if name.startswith("shards/")),
        total_bytes=sum(sizes.values()),
        terms="those of the backbone" if manifest.recipe["filter"]["keep"] == "all" else _NON_COMMERCIAL,
    )
