"""Starts sparksql's server or Spark's, on loopback and in an empty folder. The integration tests use this too."""

from __future__ import annotations

import contextlib
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

HOST = "127.0.0.1"
_START_SECONDS = 180


class Running(NamedTuple):
    port: int
    pid: int
    start_seconds: float

    @property
    def url(self) -> str:
        return f"jdbc:hive2://{HOST}:{self.port}"


def spark_home(python: Path | str) -> Path:
    """The folder of the `pyspark` package, which holds Spark's server, beeline and the Hive JDBC driver."""
    script = "import importlib.util; print(importlib.util.find_spec('pyspark').submodule_search_locations[0])"
    return Path(subprocess.check_output([python, "-c", script], text=True).strip())


def spark_environment(home: Path) -> dict[str, str]:
    return os.environ | {"SPARK_HOME": str(home), "SPARK_LOCAL_IP": HOST, "LC_ALL": "C.UTF-8", "TZ": "UTC"}


def java_command(home: Path, source: Path, *arguments: str) -> list[str]:
    """Runs a Java source file with the Hive JDBC driver at hand."""
    return ["java", "-Dfile.encoding=UTF-8", "-Duser.timezone=UTC", "-cp", f"{home}/jars/*", str(source), *arguments]


def sparksql_server(*options: str) -> contextlib.AbstractContextManager[Running]:
    port = _free_port()
    command = [sys.executable, "-m", "sparksql", "server", "--port", str(port), *options]
    return _running(command, port, os.environ | {"TZ": "UTC"})


def spark_server(home: Path) -> contextlib.AbstractContextManager[Running]:
    port = _free_port()
    settings = {
        "spark.driver.host": HOST,
        "spark.driver.memory": "4g",
        "spark.sql.shuffle.partitions": 2 * (os.cpu_count() or 1),  # the default of 200 suits a cluster
        "spark.ui.enabled": "false",
    }
    command = [str(home / "bin" / "spark-submit"), "--master", "local[*]"]
    command += [part for key, value in settings.items() for part in ("--conf", f"{key}={value}")]
    command += ["--class", "org.apache.spark.sql.hive.thriftserver.HiveThriftServer2", "spark-internal"]
    command += ["--hiveconf", f"hive.server2.thrift.bind.host={HOST}", "--hiveconf", f"hive.server2.thrift.port={port}"]
    return _running(command, port, spark_environment(home))


def _free_port() -> int:
    with socket.create_server((HOST, 0)) as placeholder:
        return placeholder.getsockname()[1]


@contextlib.contextmanager
def _running(command: Sequence[str], port: int, environment: dict[str, str]) -> Iterator[Running]:
    with tempfile.TemporaryDirectory() as folder, Path(folder, "log").open("wb") as log:
        start = time.monotonic()
        process = subprocess.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log)
        try:
            while not _is_listening(port):
                if process.poll() is not None or time.monotonic() - start > _START_SECONDS:
                    raise RuntimeError(f"The server did not start:\n{Path(log.name).read_text()[-4000:]}")
                time.sleep(0.02)
            yield Running(port, process.pid, time.monotonic() - start)
        finally:
            process.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(10)
            process.kill()
            process.wait()


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0
