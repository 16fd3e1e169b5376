"""Say where in a city a street photo was taken.

The names in `__all__` are the public API. Each is imported when first used, which keeps start-up quick.
"""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

# These libraries send usage data unless told otherwise before they are imported.
os.environ.update(OPENVINO_TELEMETRY_OPTOUT="1", HF_HUB_DISABLE_TELEMETRY="1", RAY_USAGE_STATS_ENABLED="0")
# A damaged video is reported in one line of ours.
os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")

if TYPE_CHECKING:
    from streetloc.areas import Circle
    from streetloc.configs.recipes import load_recipe
    from streetloc.download.options import DownloadOptions
    from streetloc.download.run import download_imagery
    from streetloc.errors import DownloadError, InputError, ModelError, StoreError, StreetlocError
    from streetloc.evaluation.evaluate import compare, evaluate
    from streetloc.evaluation.recipes import build_each
    from streetloc.evaluation.report import Evaluation
    from streetloc.evidence.picture import explain
    from streetloc.evidence.report import write_report
    from streetloc.index_build.check import CheckReport, check
    from streetloc.index_build.summary import IndexInfo, info
    from streetloc.pipeline.build import BuildSummary, build
    from streetloc.pipeline.locate import Locator
    from streetloc.pipeline.remove import RemoveSummary, remove
    from streetloc.pipeline.repair import RepairSummary, repair
    from streetloc.query.results import Candidate, Location
    from streetloc.sources.inspection import inspect
    from streetloc.sources.options import SourceOptions
    from streetloc.sources.video import video_frames
    from streetloc.web.basemap import Basemap
    from streetloc.web.server import Server

__version__ = "0.1.0"
__all__ = [
    "Basemap",
    "BuildSummary",
    "Candidate",
    "CheckReport",
    "Circle",
    "DownloadError",
    "DownloadOptions",
    "Evaluation",
    "IndexInfo",
    "InputError",
    "Location",
    "Locator",
    "ModelError",
    "RemoveSummary",
    "RepairSummary",
    "Server",
    "SourceOptions",
    "StoreError",
    "StreetlocError",
    "build",
    "build_each",
    "check",
    "compare",
    "download_imagery",
    "evaluate",
    "explain",
    "info",
    "inspect",
    "load_recipe",
    "remove",
    "repair",
    "video_frames",
    "write_report",
]  # fmt: skip
_HOMES = {
    "areas": "Circle",
    "configs.recipes": "load_recipe",
    "download.options": "DownloadOptions",
    "download.run": "download_imagery",
    "errors": "DownloadError InputError ModelError StoreError StreetlocError",
    "evaluation.evaluate": "compare evaluate",
    "evaluation.recipes": "build_each",
    "evaluation.report": "Evaluation",
    "evidence.picture": "explain",
    "evidence.report": "write_report",
    "index_build.check": "CheckReport check",
    "index_build.summary": "IndexInfo info",
    "pipeline.build": "BuildSummary build",
    "pipeline.locate": "Locator",
    "pipeline.remove": "RemoveSummary remove",
    "pipeline.repair": "RepairSummary repair",
    "query.results": "Candidate Location",
    "sources.inspection": "inspect",
    "sources.options": "SourceOptions",
    "sources.video": "video_frames",
    "web.basemap": "Basemap",
    "web.server": "Server",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        for module, names in _HOMES.items():
            if name in names.split():
                return getattr(import_module(f"{__name__}.{module}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
