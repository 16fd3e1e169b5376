"""What a recipe can set. These are plain dataclasses, so that extraction runs without pydantic."""

from dataclasses import dataclass, field
from typing import Literal


def _within(low: float, high: float) -> dict[str, float]:
    return {"ge": low, "le": high}


@dataclass(frozen=True)
class ViewSettings:
    """The images that the network sees. A flat photo is scaled to about `photo_pixels` of area."""

    photo_pixels: int = field(metadata=_within(56 * 56, 2_000_000))
    width: int = field(metadata=_within(56, 1024))
    height: int = field(metadata=_within(56, 1024))
    pitch_deg: float = field(metadata=_within(-45, 45))


@dataclass(frozen=True)
class Dinov2Settings:
    """The value vectors of one DINOv2 block, one for each 14-pixel patch."""

    kind: Literal["dinov2"]
    model: str
    block: int = field(metadata=_within(0, 39))


@dataclass(frozen=True)
class ResnetSettings:
    """ResNet-50's conv4 cells over a pyramid, chosen by the attention `head`, or by length if that is empty."""

    kind: Literal["resnet"]
    model: str
    head: str
    scales: tuple[float, ...] = field(metadata={"min_length": 1, "max_length": 16})
    max_overlap: float = field(metadata=_within(0.6, 1))
    limit: int = field(metadata=_within(4, 10_000))

    def __post_init__(self) -> None:
        if not all(0.1 <= scale <= 4 for scale in self.scales):
            raise ValueError("scales must be from 0.1 to 4")


@dataclass(frozen=True)
class OrbSettings:
    """ORB's strongest corners."""

    kind: Literal["orb"]
    limit: int = field(metadata=_within(4, 10_000))


FeatureSettings = Dinov2Settings | ResnetSettings | OrbSettings


@dataclass(frozen=True)
class FilterSettings:
    """Which features the SVM keeps, and how many a view stores.

    The SVM learns from the labels of `segmenter`, unless `classifier` names a trained one.
    """

    keep: Literal["static", "building", "all"]
    threshold: float = field(metadata=_within(-10, 10))
    soft: bool
    dimensions: int = field(metadata=_within(2, 256))
    centres: int = field(metadata=_within(16, 4096))
    min_features: int = field(metadata=_within(4, 10_000))
    photo_features: int = field(metadata=_within(4, 10_000))
    view_features: int = field(metadata=_within(4, 10_000))
    query_features: int = field(metadata=_within(4, 10_000))
    classifier: str = ""
    segmenter: Literal["camvid", "open"] = "camvid"


@dataclass(frozen=True)
class LocalSettings:
    """Local descriptors: PCA axes are scaled by eigenvalue ** -whitening, then product-quantized."""

    dimensions: int = field(metadata=_within(8, 256))
    whitening: float = field(metadata=_within(0, 0.5))
    code_bytes: int = field(metadata=_within(1, 256))
    photo_bytes: int = field(metadata=_within(1, 256))

    def __post_init__(self) -> None:
        if self.dimensions % self.photo_bytes or self.photo_bytes % self.code_bytes:
            raise ValueError("code_bytes must divide photo_bytes, and photo_bytes must divide dimensions")


@dataclass(frozen=True)
class PooledSettings:
    """A shortlist by one vector for each `window` adjacent views, with `damped` directions partly whitened."""

    kind: Literal["pooled"]
    dimensions: int = field(metadata=_within(8, 128))
    damped: int = field(metadata=_within(0, 1024))
    window: int = field(metadata=_within(1, 3))


@dataclass(frozen=True)
class VoteSettings:
    """A shortlist by the votes of each query feature's nearest `neighbours`."""

    kind: Literal["votes"]
    neighbours: int = field(metadata=_within(1, 1000))


@dataclass(frozen=True)
class MomentSettings:
    """A window's vector is the root of its local descriptors' second moments."""

    kind: Literal["moments"]


@dataclass(frozen=True)
class GlobalModelSettings:
    """A window's vector is the sum of those that a user's `model` file gives its views."""

    kind: Literal["model"]
    model: str


@dataclass(frozen=True)
class MegaLocSettings:
    """A window's vector is the sum of MegaLoc's for its views. `features.model` must hold MegaLoc's weights."""

    kind: Literal["megaloc"]


@dataclass(frozen=True)
class VerifySettings:
    """Matching, RANSAC and ranking. These apply to queries only, so changing them extracts nothing.

    `scales` are the (width, height) factors at which a photo is described to be found among panoramas.
    `second_look` is how many candidates of an unsure photo have their keypoints matched.
    """

    scales: tuple[tuple[float, float], ...] = field(metadata={"max_length": 8})
    matcher: Literal["distinctive", "mutual"]
    matched: int = field(metadata=_within(1, 2000))
    verified: int = field(metadata=_within(1, 2000))
    min_similarity: float = field(metadata=_within(-1, 1))
    grid: int = field(metadata=_within(1, 3))
    whole_image: bool
    residual_px: float = field(metadata=_within(1, 200))
    trials: int = field(metadata=_within(1, 100_000))
    outlier_weight: float = field(metadata=_within(0, 1))
    shortlist_weight: float = field(metadata=_within(0, 100))
    place_weight: float = field(metadata=_within(0, 100))
    second_look: int = field(metadata=_within(0, 100))

    def __post_init__(self) -> None:
        if not all(0.2 <= factor <= 2 for scale in self.scales for factor in scale):
            raise ValueError("scales must be factors from 0.2 to 2")


@dataclass(frozen=True)
class Recipe:
    """The parts of every stage. `sample_views` bounds the sample that the SVM and codebooks are fitted on."""

    name: str
    sample_views: int = field(metadata=_within(1, 16_384))
    views: ViewSettings
    features: FeatureSettings = field(metadata={"discriminator": "kind"})
    filter: FilterSettings
    local: LocalSettings
    search: PooledSettings | VoteSettings = field(metadata={"discriminator": "kind"})
    verify: VerifySettings
    global_descriptor: MomentSettings | GlobalModelSettings | MegaLocSettings = field(
        default=MomentSettings("moments"), metadata={"discriminator": "kind"}
    )

    def __post_init__(self) -> None:
        if self.global_descriptor.kind == "megaloc" and self.features.kind != "dinov2":
            raise ValueError("the global descriptor megaloc needs features of the kind dinov2")
        if self.search.kind == "pooled" and self.search.dimensions > self.local.dimensions:
            raise ValueError("search.dimensions must not exceed local.dimensions")
        if self.search.kind == "votes" and self.local.photo_bytes != self.local.code_bytes:
            raise ValueError("a search by votes needs local.photo_bytes to equal local.code_bytes")
