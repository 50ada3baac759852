"""Workers as jobs of Slurm or PBS."""

from __future__ import annotations

import os
import re
import socket
from typing import Any

import dask
from distributed.core import Status

from sparksql.errors import error
from sparksql.settings import Settings, cluster, core
from sparksql.settings.base import SIZE

_NO_DASHBOARD = ("--no-dashboard", "--dashboard-address", "127.0.0.1:0")


def queue_workers(settings: Settings, refusals: list[str]) -> Any:
    """Dask's scheduler runs in this process. New certificates keep the network's other users from running code on it.

    Jobs are submitted in the background, and what goes wrong there is added to `refusals`.
    """
    from dask_jobqueue.pbs import PBSCluster
    from dask_jobqueue.slurm import SLURMCluster

    master = settings[core.MASTER]
    kind: Any = SLURMCluster if master == "slurm" else PBSCluster

    class Job(kind.job_cls):  # type: ignore[misc]
        async def start(self) -> None:
            try:
                await super().start()
            except Exception as failure:
                refusals.append(str(failure).rpartition("stderr:")[2].strip())
                self.status = Status.running  # or Dask would log a failure of its own

        async def close(self) -> None:
            await super().close()
            self.status = Status.closed

    if (count := settings[cluster.EXECUTORS]) < 1:
        raise error("VALUE_NOT_ALLOWED", name=cluster.EXECUTORS.key, value=count, allowed="numbers above zero")
    try:
        host = settings[cluster.DRIVER_HOST] or socket.gethostbyname(socket.gethostname())
        return kind(
            n_workers=count,
            job_cls=Job,
            cores=settings[cluster.EXECUTOR_CORES],
            memory=f"{SIZE.parse(settings[cluster.EXECUTOR_MEMORY])}B",
            processes=1,
            job_name=re.sub(r"[^\w.-]", "_", settings[core.APP_NAME], flags=re.ASCII) or None,  # it goes into a script
            queue=settings[cluster.QUEUE] or None,
            security=True,
            protocol="tls://",
            shared_temp_directory=dask.config.get(f"jobqueue.{master}.shared-temp-directory", None) or os.getcwd(),
            scheduler_options={"host": host, "dashboard": False, "dashboard_address": "127.0.0.1:0"},
            worker_extra_args=[*_NO_DASHBOARD, *(dask.config.get(f"jobqueue.{master}.worker-extra-args", None) or ())],
        )
    except (OSError, RuntimeError, ValueError) as failure:
        raise error("CLUSTER_NOT_REACHABLE", master=master, cause=repr(failure)) from None
