"""What an index holds, from its manifest alone."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

from streetloc.errors import StoreError
from streetloc.index_build.manifest import DRAFT, Manifest, on_latest

_SEGMENTER = "its filter learned from a segmenter trained on CamVid (CC BY-NC)"
_ATTENTION = "its attention head was trained on Mapillary Street-Level Sequences (CC BY-NC-SA)"


@dataclass(frozen=True)
class IndexInfo:
    """An index in figures. `terms` are those of the weights that made it.

    Later builds keep a `frozen` fit. It is `outgrown` once most views came after it, and a refit is then due.
    """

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
    outgrown: bool
    unfinished_refit: bool
    calibrated: bool
    shard_bytes: int
    total_bytes: int
    terms: str


def info(index: Path | str) -> IndexInfo:
    """Describe an index without loading it."""
    return on_latest(Path(index), partial(_describe, Path(index)))


def _describe(folder: Path, manifest: Manifest) -> IndexInfo:
    try:
        sizes = {name: (folder / name).stat().st_size for name in manifest.files()}
    except OSError as error:
        raise StoreError(f"{error.filename}: {error.strerror}; run `streetloc check` on the index") from None
    return IndexInfo(
        format=manifest.format,
        recipe=manifest.recipe["name"],
        model=manifest.recipe["features"].get("model"),
        model_sha256=manifest.backbone_sha256,
        images=manifest.images,
        panoramas=sum(shard.panoramas for shard in manifest.shards),
        views=manifest.views,
        spacing_m=manifest.spacing_m,
        has_roads=manifest.roads is not None,
        frozen=manifest.frozen,
        outgrown=manifest.outgrown,
        unfinished_refit=(folder / DRAFT).exists(),
        calibrated=manifest.calibration is not None,
        shard_bytes=sum(size for name, size in sizes.items() if name.startswith("shards/")),
        total_bytes=sum(sizes.values()),
        terms=_terms(manifest),
    )


def _terms(manifest: Manifest) -> str:
    settings = manifest.recipe["filter"]
    reasons = [_SEGMENTER] if settings["keep"] != "all" and settings.get("segmenter") != "open" else []
    reasons += [_ATTENTION] if manifest.recipe["features"].get("head") == "attention" else []
    if reasons:
        return f"non-commercial: {'; '.join(reasons)}"
    classifier = settings["keep"] != "all" and settings.get("classifier")
    return "those of the backbone" + (", and of the labels that its classifier learned" if classifier else "")
