"""Settings of a cluster. They are read once, when the context starts."""

import re

from sparksql.settings.base import COUNT, INTEGER, TEXT, Kind, Setting
from sparksql.settings.core import LOCALITY_WAIT


def _name(text: str) -> str:
    if not re.fullmatch(r"[\w.,@-]*", text):  # it goes into a job's script
        raise ValueError(text)
    return text


_NAME = Kind("a name of letters, digits and . , @ _ -", _name)

DRIVER_HOST = Setting(
    "spark.driver.host",
    TEXT,
    "",
    "Where a cluster's workers reach the driver. By default, the address from which it reaches Dask's scheduler.",
)
BIND_ADDRESS = Setting(
    "spark.driver.bindAddress", TEXT, "", "Where the driver of a cluster listens, if not at `spark.driver.host`."
)
WORKER_WAIT = Setting(
    "sparksql.cluster.workerWait",
    LOCALITY_WAIT.kind,
    "2min",
    "How long a job waits while its cluster has no worker. Unless it is set, the first from Slurm or PBS may "
    "take any time.",
)
EXECUTORS = Setting("spark.executor.instances", INTEGER, "2", "The workers to ask Slurm or PBS for.")
EXECUTOR_CORES = Setting("spark.executor.cores", COUNT, "1", "The cores of each worker from Slurm or PBS.")
EXECUTOR_MEMORY = Setting("spark.executor.memory", TEXT, "4g", "The memory of each worker from Slurm or PBS.")
QUEUE = Setting("sparksql.cluster.queue", _NAME, "", "Slurm's partition or PBS's queue.")
SETTINGS = (WORKER_WAIT, QUEUE)
