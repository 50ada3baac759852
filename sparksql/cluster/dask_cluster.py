"""Finds the Dask cluster that a master names, or starts it, and opens connections to its workers."""

from __future__ import annotations

import asyncio
import importlib
import pickle
from collections.abc import Mapping
from typing import Any

from distributed import Security, default_client
from distributed.comm.addressing import get_address_host
from distributed.comm.core import connect
from distributed.core import clean_exception, send_recv
from distributed.versions import get_package_info

from sparksql.cluster.batch import queue_workers
from sparksql.cluster.link import Link
from sparksql.core.masters import BATCH_SYSTEMS, clients
from sparksql.errors import error
from sparksql.settings import Settings, core

_CONNECT_SECONDS = 10
# How many parts of its version each must share with the driver's. Pickles hold bytecode, and our own classes.
_SHARED_PARTS = {"python": 2, "sparksql": None, "distributed": 2, "cloudpickle": 1, "numpy": 1, "pyarrow": 1}


class DaskCluster:
    def __init__(self, settings: Settings) -> None:
        self.master, self.jobs = settings[core.MASTER], None
        self._refusals: list[str] = []  # of jobs, by a batch system
        known: Any = clients.get(self.master)
        if self.master in BATCH_SYSTEMS:
            known = self.jobs = queue_workers(settings, self._refusals)
        elif self.master == "dask":
            try:
                known = default_client()
            except ValueError:
                raise self.unreachable("this process has no distributed.Client; use dask://HOST:PORT") from None
        if known is not None and known.scheduler is not None:  # or it has been closed
            self.security = known.security
            self.address = known.scheduler.address if self.jobs is None else self.jobs.scheduler_address
        else:
            self.security, location = Security(), self.master.removeprefix("dask://")
            if not location.rpartition(":")[0] or not location.rpartition(":")[2].isdigit():
                raise self.unreachable("it is not of the form dask://HOST:PORT")
            uses_tls = self.security.require_encryption or self.security.tls_client_cert
            self.address = f"{'tls' if uses_tls else 'tcp'}://{location}"
        self.own_host = "127.0.0.1"  # from which the scheduler was reached
        self._scheduler: Any = None

    def unreachable(self, cause: object) -> Exception:
        return error("CLUSTER_NOT_REACHABLE", master=self.master, cause=cause)

    async def workers(self) -> Mapping[str, int]:
        """The threads of those that take tasks, by address."""
        if self._refusals:
            raise self.unreachable(self._refusals.pop())
        try:
            if self._scheduler is None or self._scheduler.closed():
                self._scheduler = await self._connect(self.address)
                if not self.address.startswith("inproc"):
                    self.own_host = get_address_host(self._scheduler.local_address)
            return await asyncio.wait_for(send_recv(self._scheduler, op="ncores_running"), _CONNECT_SECONDS)
        except (OSError, RuntimeError, TypeError) as failure:  # Dask's for a wrong TLS setting too
            self.hang_up()
            raise self.unreachable(f"Dask's scheduler at {self.address} did not answer ({failure!r})") from None

    async def open(self, worker: str, module: str) -> Link:
        """A link to the `serve` of one of our modules, in a worker whose versions are the driver's."""
        comm = await self._connect(worker)
        try:
            theirs = await send_recv(comm, op="versions", packages=list(_SHARED_PARTS)[1:])
            _check_versions(worker, theirs["packages"])
            installed = await send_recv(comm, op="run", function=pickle.dumps(_install), args=pickle.dumps((module,)))
            if installed["status"] != "OK":
                raise error("CLUSTER_WORKER_NOT_USABLE", worker=worker, cause=repr(clean_exception(**installed)[1]))
            await comm.write({"op": module, "reply": False})
        except BaseException:
            comm.abort()
            raise
        return Link(comm)

    async def _connect(self, address: str) -> Any:
        return await connect(address, _CONNECT_SECONDS, **self.security.get_connection_args("client"))

    def hang_up(self) -> None:
        if self._scheduler is not None:
            self._scheduler.abort()

    def close(self) -> None:
        """Ends the workers that it asked a batch system for."""
        if self.jobs is not None:
            self.jobs.close()


async def _install(module: str, dask_worker: Any) -> None:
    serve = (await asyncio.to_thread(importlib.import_module, module)).serve

    async def handler(comm: Any) -> None:
        await serve(dask_worker, comm)

    dask_worker.handlers[module] = handler


def _check_versions(worker: str, theirs: Mapping[str, str | None]) -> None:
    ours = get_package_info(list(_SHARED_PARTS)[1:])
    differences = []
    for name, parts in _SHARED_PARTS.items():
        there, here = (".".join((versions.get(name) or "").split(".")[: parts and 3]) for versions in (theirs, ours))
        if there.split(".")[:parts] != here.split(".")[:parts]:
            differences.append(f"{f'{name} {there}' if there else f'no {name}'} where the driver has {here or 'none'}")
    if differences:
        raise error("CLUSTER_VERSION_MISMATCH", worker=worker, differences=", and ".join(differences))
