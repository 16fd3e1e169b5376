"""Say where in a city a street photo was taken."""

import os

# These libraries send usage data unless told otherwise before they are imported.
os.environ.update(OPENVINO_TELEMETRY_OPTOUT="1", NNCF_CI="1", HF_HUB_DISABLE_TELEMETRY="1")
