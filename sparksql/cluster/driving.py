"""`--deploy-mode cluster`: the script runs in a process beside a worker, and its output comes back to the submitter.

If the submitter goes away, the script runs on to its end. Only an interrupt ends it early.
"""

from __future__ import annotations

import asyncio
import contextlib
import json
import os
import random
import signal
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from sparksql.cluster.access import Access
from sparksql.cluster.dask_cluster import DaskCluster
from sparksql.cluster.link import Link
from sparksql.errors import error
from sparksql.settings import Settings, cluster, core

_FILE_SETTINGS = ("spark.submit.pyFiles", "spark.files")
_OF_THE_SUBMITTER = ("spark.submit.deployMode", cluster.DRIVER_HOST.key, cluster.BIND_ADDRESS.key)
_TLS_VARIABLES = {"ca_file": "CA_FILE", "cert": "CLIENT__CERT", "key": "CLIENT__KEY"}
_INTERRUPT_GRACE_SECONDS = 5
_OUTPUT_BYTES = 1 << 16
# Settings may hold keys, so they stay off the command line.
_START_DRIVER = """
import json, runpy, sys
sys.argv[1:] = json.load(sys.stdin)
runpy.run_module("sparksql", run_name="__main__")
"""


class _Application(NamedTuple):
    files: Mapping[str, bytes]  # by name
    settings: Mapping[str, str]
    command: Sequence[str]  # the script's name and its arguments


def submit(texts: Mapping[str, str], script: str, arguments: Sequence[str]) -> int:
    """Gives the script's exit status."""
    paths = {key: list(filter(None, texts.get(key, "").split(","))) for key in _FILE_SETTINGS}
    sources: dict[str, str] = {}
    for path in map(os.path.abspath, [script, *(path for listed in paths.values() for path in listed)]):
        if (other := sources.setdefault(name := os.path.basename(path), path)) != path:
            raise error("ADDED_FILE_CONFLICT", path=path, name=name, other=other)
    settings = {key: text for key, text in texts.items() if key not in _OF_THE_SUBMITTER}
    settings |= {key: ",".join(map(os.path.basename, listed)) for key, listed in paths.items()}
    files = {name: Path(path).read_bytes() for name, path in sources.items()}
    application = _Application(files, settings, [f"./{os.path.basename(script)}", *arguments])
    return asyncio.run(_follow(DaskCluster(Settings(texts)), application))


async def _follow(dask: DaskCluster, application: _Application) -> int:
    workers = list(await dask.workers())
    dask.hang_up()
    if not workers:
        raise dask.unreachable("it has no worker to run the driver on")
    link = await dask.open(worker := random.choice(workers), __name__)
    link.send(application)
    showing = asyncio.ensure_future(_show_output(link))
    try:
        return await asyncio.shield(showing)  # Dask closes a connection whose reader is cancelled
    except asyncio.CancelledError:
        link.send(None)
        await showing
        raise
    except OSError:
        raise error("CLUSTER_WORKER_LOST", worker=worker, cause="it was running the driver") from None
    finally:
        link.close()


async def _show_output(link: Link) -> int:
    while not isinstance(message := await link.receive(), int):
        stream = sys.stderr if message[0] == "stderr" else sys.stdout
        stream.buffer.write(message[1])
        stream.flush()
    return message


async def serve(worker: Any, comm: Any) -> None:
    """Dask's handler of a submitter's connection."""
    link = Link(comm)
    try:
        with contextlib.suppress(OSError), tempfile.TemporaryDirectory(dir=worker.local_directory) as folder:
            process = await _start(worker, await link.receive(), Path(folder))
            listening = asyncio.ensure_future(_interrupt_on_request(link, process))
            try:
                await asyncio.gather(*(_forward(process, name, link) for name in ("stdout", "stderr")))
                status = await process.wait()
            finally:
                if process.returncode is None:  # the worker is closing
                    process.kill()
            link.send(status if status >= 0 else 128 - status)
            await listening
    finally:
        link.close()


async def _start(worker: Any, application: _Application, folder: Path) -> asyncio.subprocess.Process:
    (home := folder / "application").mkdir()
    for name, data in application.files.items():
        (home / name).write_bytes(data)
    variables = {**os.environ, "PYTHONUNBUFFERED": "1", "PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
    for part, variable in _TLS_VARIABLES.items() if worker.address.startswith("tls") else ():
        (folder / part).write_bytes(Access("", worker.security, "worker").pem(part))
        variables[f"DASK_DISTRIBUTED__COMM__TLS__{variable}"] = str(folder / part)
    settings = {**application.settings, core.MASTER.key: f"dask://{worker.scheduler.address.partition('://')[2]}"}
    options = [f"--conf={key}={text}" for key, text in settings.items()]
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-P", "-c", _START_DRIVER, cwd=home, env=variables, stdin=pipe, stdout=pipe, stderr=pipe
    )
    assert process.stdin is not None
    process.stdin.write(json.dumps(["submit", *options, *application.command]).encode())
    process.stdin.close()
    return process


async def _forward(process: asyncio.subprocess.Process, name: str, link: Link) -> None:
    while data := await getattr(process, name).read(_OUTPUT_BYTES):
        link.send((name, data))
        await link.drained()


async def _interrupt_on_request(link: Link, process: asyncio.subprocess.Process) -> None:
    with contextlib.suppress(OSError):  # the submitter has gone, or the script has ended
        await link.receive()
        process.send_signal(signal.SIGINT)
        await asyncio.sleep(_INTERRUPT_GRACE_SECONDS)
        process.kill()
