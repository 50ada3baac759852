"""What the text of a master means."""

from __future__ import annotations

import os
import re
from typing import Any, NamedTuple

from sparksql.errors import unsupported

BATCH_SYSTEMS = ("slurm", "pbs")

_LOCAL = re.compile(r"local(?:\[(\*|[1-9]\d*)(?:\s*,\s*(\d+))?\])?")
_BY_HAND = "run `dask scheduler` on one and `dask worker tcp://HOST:8786` on the others"
_DASK_WAYS = {
    "spark://": f"On the same machines, {_BY_HAND}",
    "yarn": f"On the cluster's machines, {_BY_HAND}",
    "mesos://": f"As long-running Mesos tasks, {_BY_HAND}",
    "k8s://": "Start a cluster with the dask-kubernetes operator",
}

clients: dict[str, Any] = {}  # of Dask, by their masters' text


class LocalMaster(NamedTuple):
    slots: int
    attempts: int | None


def master_text(master: Any) -> Any:
    """A `distributed.Client` stands for its cluster. It is noted, for its TLS settings."""
    address = getattr(getattr(master, "scheduler", None), "address", None)
    if not isinstance(address, str):
        return master
    text = f"dask://{address.partition('://')[2]}"
    clients[text] = master
    return text


def needs_cluster(master: str) -> bool:
    """Refuses one that is neither local nor a cluster's."""
    if _LOCAL.fullmatch(master):
        return False
    if master in ("dask", *BATCH_SYSTEMS) or master.startswith("dask://"):
        return True
    if way := next((way for start, way in _DASK_WAYS.items() if master.startswith(start)), None):
        raise unsupported(f"the master '{master}', since its clusters are Dask's. {way}; then use dask://HOST:8786")
    raise unsupported(f"the master '{master}'; use local, local[N], local[*], dask://HOST:PORT, slurm or pbs")


def local_master(master: str) -> LocalMaster:
    """The driver of a cluster has a thread for each of its own cores."""
    match = _LOCAL.fullmatch(master)
    count, attempts = match.groups() if match else ("*", None)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return LocalMaster(cores if count == "*" else int(count or 1), int(attempts) if attempts else None)
