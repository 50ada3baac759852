"""Settings of the RDD core. They are read once, when the context starts."""

import functools
import os
import re
import tempfile
from pathlib import Path

from sparksql.settings.base import BOOLEAN, COUNT, NUMBER, SIZE, TEXT, Kind, Setting

_MEMORY_SHARE = 0.6
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")  # cgroups 2 and 1


@functools.cache
def _default_memory_limit() -> str:
    available = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    for path in map(Path, _CONTAINER_LIMITS):
        if path.exists() and (limit := path.read_text().strip()).isdigit():
            available = min(available, int(limit))
    return str(int(available * _MEMORY_SHARE))


def _seconds(text: str) -> float:
    match = re.fullmatch(r"(\d+)\s*([a-z]*)", text.strip().lower())
    if not match:
        raise ValueError(text)
    return int(match[1]) * {"": 0.001, "ms": 0.001, "s": 1, "m": 60, "min": 60, "h": 3600}[match[2]]


_DURATION = Kind("a time such as 500ms or 3s", _seconds)

MASTER = Setting(
    "spark.master", TEXT, "local[*]", "Where tasks run: `local[*]`, `local[N]`, `dask://HOST:PORT`, `slurm` or `pbs`."
)
APP_NAME = Setting("spark.app.name", TEXT, "sparksql", "The application's name.")
LOCAL_DIR = Setting(
    "spark.local.dir", TEXT, tempfile.gettempdir, "Where spilled data goes. By default, the temporary folder."
)
TASK_MAX_FAILURES = Setting(
    "spark.task.maxFailures",
    COUNT,
    "4",
    "How often a task may fail for a passing reason, such as a dead worker, before its job fails. "
    "If it is set, an exception in the user's Python counts as such a reason.",
)
MEMORY_LIMIT = Setting(
    "sparksql.memory.limit",
    SIZE,
    _default_memory_limit,
    "Memory for caches, shuffles, joins, aggregates and sorts, past which they spill to disk. "
    "By default, 60% of what the machine or its container has.",
)
MAX_RESULT_SIZE = Setting(
    "spark.driver.maxResultSize",
    SIZE,
    _default_memory_limit,
    "The largest result that a DataFrame brings into the process; 0 for no limit. "
    "By default, 60% of what the machine or its container has, counting the Python objects of `collect`.",
)
SPARE_SLOTS = Setting(
    "sparksql.scheduler.spareSlots",
    Kind("a whole number", lambda text: max(0, int(text))),
    "0",
    "Threads beyond the cores, for jobs that would otherwise have none. The server keeps one for each statement.",
)
DEFAULT_PARALLELISM = Setting(
    "spark.default.parallelism",
    COUNT,
    lambda: str(os.cpu_count() or 1),
    "The partitions of `parallelize` and of an RDD's shuffles. Unless it is set, they follow the master and the input.",
)
LOCALITY_WAIT = Setting(
    "spark.locality.wait", _DURATION, "3s", "How long a task waits for the worker that has cached its partition."
)
SPECULATION = Setting("spark.speculation", BOOLEAN, "false", "Whether an idle worker runs a copy of a slow task.")
SPECULATION_QUANTILE = Setting(
    "spark.speculation.quantile", NUMBER, "0.9", "The share of a stage's tasks that must be done before any is copied."
)
SPECULATION_MULTIPLIER = Setting(
    "spark.speculation.multiplier", NUMBER, "3", "How many times the median time a task must have run to be copied."
)
CONSOLE_PROGRESS = Setting(
    "spark.ui.showConsoleProgress", BOOLEAN, "true", "Whether a `SparkContext` shows long jobs' progress on a terminal."
)
SCHEDULING = (LOCALITY_WAIT, SPECULATION, SPECULATION_QUANTILE, SPECULATION_MULTIPLIER)
