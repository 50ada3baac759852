"""Settings of a cluster. They are read once, when the context starts."""

from sparksql.settings.base import COUNT, INTEGER, TEXT, Setting
from sparksql.settings.core import LOCALITY_WAIT

DRIVER_HOST = Setting(
    "spark.driver.host",
    TEXT,
    "",
    "Where a cluster's workers reach the driver. By default, the address from which it reaches Dask's scheduler.",
)
WORKER_WAIT = Setting(
    "sparksql.cluster.workerWait",
    LOCALITY_WAIT.kind,
    "2min",
    "How long a job waits while its cluster has no worker. Unless it is set, Slurm's and PBS's queues have no limit.",
)
EXECUTORS = Setting("spark.executor.instances", INTEGER, "2", "The workers to ask Slurm or PBS for.")
EXECUTOR_CORES = Setting("spark.executor.cores", COUNT, "1", "The cores of each worker from Slurm or PBS.")
EXECUTOR_MEMORY = Setting("spark.executor.memory", TEXT, "4g", "The memory of each worker from Slurm or PBS.")
QUEUE = Setting("sparksql.cluster.queue", TEXT, "", "Slurm's partition or PBS's queue.")
SETTINGS = (DRIVER_HOST, WORKER_WAIT, QUEUE)
