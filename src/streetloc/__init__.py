"""Say where in a city a street photo was taken.

The public API is the names in `__init__.pyi`. Each is imported when first used, which keeps start-up quick.
"""

import os
import sys

import lazy_loader

# These libraries send usage data unless told otherwise before they are imported.
os.environ.update(OPENVINO_TELEMETRY_OPTOUT="1", HF_HUB_DISABLE_TELEMETRY="1", RAY_USAGE_STATS_ENABLED="0")
# Users of a model mirror may set this to years, which overflows in httpcore2 2.19. A day serves as well.
if (_wait_s := os.environ.get("HF_HUB_ETAG_TIMEOUT", "")).isdecimal():
    os.environ["HF_HUB_ETAG_TIMEOUT"] = str(min(int(_wait_s), 86_400))
# A damaged video is reported in one line of ours.
os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
# On macOS, the wheels of PyTorch, Faiss and scikit-learn each bring LLVM's OpenMP runtime. A second copy aborts
# as it starts, or else crashes in its first worker thread (pytorch/pytorch#149201). Our own threads use the cores.
if sys.platform == "darwin":
    os.environ.update(OMP_NUM_THREADS="1", KMP_DUPLICATE_LIB_OK="TRUE")

__version__ = "0.2.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
