"""ORC files."""

import importlib.resources
import os

# Arrow's ORC library needs a folder of time zones, even for UTC, and slim systems have none.
if "TZDIR" not in os.environ and not os.path.exists("/usr/share/zoneinfo/GMT"):
    os.environ["TZDIR"] = str(importlib.resources.files("tzdata") / "zoneinfo")
