"""Clusters."""

from sparksql.errors import exceptions as e
from sparksql.errors.catalog import Condition

CONDITIONS = {
    "CLUSTER_NOT_REACHABLE": Condition(e.SparkException, "08001", "Cannot use the cluster '{master}': {cause}."),
    "CLUSTER_VERSION_MISMATCH": Condition(
        e.SparkException,
        "08004",
        "The worker {worker} has {differences}. Install the driver's versions on every worker.",
    ),
    "CLUSTER_WORKER_NOT_USABLE": Condition(e.SparkException, "08004", "The worker {worker} cannot be used: {cause}."),
    "CLUSTER_HAS_NO_WORKERS": Condition(
        e.SparkException,
        "08006",
        "The cluster '{master}' has had no usable worker for {seconds} seconds. Start one, or raise {setting}.",
    ),
    "CLUSTER_WORKER_LOST": Condition(
        e.SparkException, "58000", "The worker {worker} was lost while it ran a task: {cause}."
    ),
    "CLUSTER_BLOCK_LOST": Condition(
        e.SparkException, "58000", "Rows that the job needs were lost with a worker. Run the job again."
    ),
}
