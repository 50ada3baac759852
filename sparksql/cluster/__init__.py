"""Runs an application's tasks on the workers of a Dask cluster. Dask and Arrow Flight stop at this package."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from typing import TYPE_CHECKING

from sparksql.core.masters import BATCH_SYSTEMS
from sparksql.errors import error
from sparksql.settings import core

if TYPE_CHECKING:
    from sparksql.core.remote import Cluster
    from sparksql.core.runtime import Runtime


def _check_installed(master: str) -> None:
    needed = ("distributed", "dask_jobqueue", "cryptography") if master in BATCH_SYSTEMS else ("distributed",)
    if not all(map(find_spec, needed)):
        raise error("PACKAGE_NOT_INSTALLED", what=f"The master '{master}'", extra="dask")


def connect(runtime: Runtime) -> Cluster:
    """Returns once the cluster has a worker."""
    _check_installed(runtime.settings[core.MASTER])
    from sparksql.cluster.executor import ClusterExecutor

    return ClusterExecutor(runtime)


def submit(settings: Mapping[str, str], script: str, arguments: Sequence[str]) -> int:
    """Runs a script beside one of the workers, and gives its exit status."""
    _check_installed(settings[core.MASTER.key])
    from sparksql.cluster import driving

    return driving.submit(settings, script, arguments)
