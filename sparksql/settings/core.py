"""Settings of the RDD core. They are read once, when the context starts."""

import os
import tempfile
from pathlib import Path

from sparksql.settings.base import COUNT, SIZE, TEXT, Setting

_MEMORY_SHARE = 0.6


def _default_memory_limit() -> str:
    available = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    container = Path("/sys/fs/cgroup/memory.max")
    if container.exists() and (limit := container.read_text().strip()).isdigit():
        available = min(available, int(limit))
    return str(int(available * _MEMORY_SHARE))


MASTER = Setting("spark.master", TEXT, "local[*]", "Where tasks run: `local`, `local[N]` or `local[*]`.")
APP_NAME = Setting("spark.app.name", TEXT, "sparksql", "The application's name.")
LOCAL_DIR = Setting(
    "spark.local.dir", TEXT, tempfile.gettempdir, "Where spilled data goes. By default, the temporary folder."
)
TASK_MAX_FAILURES = Setting(
    "spark.task.maxFailures", COUNT, "4", "How often a task may fail for a passing reason before its job fails."
)
MEMORY_LIMIT = Setting(
    "sparksql.memory.limit",
    SIZE,
    _default_memory_limit,
    "Memory for caches, shuffles, joins, aggregates and sorts, past which they spill to disk. "
    "By default, 60% of what the machine or its container has.",
)
