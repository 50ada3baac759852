"""`sparksql submit`, which runs a PySpark script unchanged."""

from __future__ import annotations

import argparse
import os
import re
import runpy
import sys
import traceback
from collections.abc import Callable
from typing import Any

from sparksql.alias import alias_pyspark
from sparksql.errors import error, unsupported

_DEPLOY_MODE = "spark.submit.deployMode"
_PROPERTY = re.compile(r"([^\s=:]+)\s*[=:]?\s*(.*)")
# Options of spark-submit that stand for a setting. The size of the driver's JVM changes nothing here.
_SETTING_OPTIONS = {
    "--master": ("spark.master", "local, local[N], local[*] (the default), dask://HOST:PORT, slurm or pbs"),
    "--name": ("spark.app.name", "the application's name"),
    "--py-files": ("spark.submit.pyFiles", "modules and zip files to import from, separated by commas"),
    "--files": ("spark.files", "files for SparkFiles.get, separated by commas"),
    "--driver-memory": ("spark.driver.memory", argparse.SUPPRESS),
    "--num-executors": ("spark.executor.instances", "the workers to ask Slurm or PBS for (default: 2)"),
    "--executor-cores": ("spark.executor.cores", "the cores of each (default: 1)"),
    "--executor-memory": ("spark.executor.memory", "the memory of each (default: 4g)"),
    "--queue": ("sparksql.cluster.queue", "Slurm's partition or PBS's queue"),
    "--deploy-mode": (_DEPLOY_MODE, "client (the default), or cluster to run a script beside a worker of dask://"),
}


def add_command(commands: Any, setting: Callable[[str], tuple[str, str]]) -> None:
    submit = commands.add_parser(
        "submit", help="run a PySpark script", description="Runs a script in which `import pyspark` gives sparksql."
    )
    add_options(submit, setting)
    submit.add_argument("script", help="a Python file")
    submit.add_argument("arguments", nargs=argparse.REMAINDER, help="the script's own arguments")
    submit.set_defaults(run=_run)


def add_options(parser: argparse.ArgumentParser, setting: Callable[[str], tuple[str, str]]) -> None:
    for option, (key, text) in _SETTING_OPTIONS.items():
        parser.add_argument(option, dest=key, metavar=option[2:].upper(), help=text)
    parser.add_argument(
        "--conf", "-c", type=setting, action="append", default=[], metavar="KEY=VALUE", help="a setting"
    )
    parser.add_argument("--properties-file", metavar="FILE", help="settings, as a key and a value on each line")


def _settings(arguments: argparse.Namespace) -> dict[str, str]:
    """Refuses a bad value before any of the script runs."""
    from sparksql.core.masters import needs_cluster
    from sparksql.settings import Settings

    texts = {} if arguments.properties_file is None else _properties(arguments.properties_file)
    texts |= dict(arguments.conf)
    texts |= {key: text for key, _ in _SETTING_OPTIONS.values() if (text := getattr(arguments, key)) is not None}
    Settings(texts)
    needs_cluster(master := texts.get("spark.master", "local"))
    if (mode := texts.get(_DEPLOY_MODE, "client")) not in ("client", "cluster"):
        raise error("VALUE_NOT_ALLOWED", name="--deploy-mode", value=mode, allowed="client, cluster")
    if mode == "cluster" and not (master.startswith("dask://") and hasattr(arguments, "script")):
        raise unsupported("--deploy-mode cluster, except for a script with --master dask://HOST:PORT")
    return texts


def prepare(arguments: argparse.Namespace, texts: dict[str, str] | None = None) -> None:
    """Makes the options the defaults of this process's contexts and sessions, and `pyspark` an alias."""
    from sparksql.core.runtime import Runtime

    texts = _settings(arguments) if texts is None else texts
    Runtime.submitted |= texts
    # The script imports these before it makes a context.
    for path in filter(None, texts.get("spark.submit.pyFiles", "").split(",")):
        if not os.path.exists(path):
            raise error("PATH_NOT_FOUND", path=path)
        sys.path.insert(1, os.path.abspath(os.path.dirname(path) if path.endswith(".py") else path))
    alias_pyspark()


def _properties(path: str) -> dict[str, str]:
    try:
        with open(path, encoding="utf-8-sig") as file:
            lines = [line.strip() for line in file]
    except (OSError, UnicodeDecodeError) as failure:
        cause = failure.strerror if isinstance(failure, OSError) else "it is not UTF-8. Save it as UTF-8"
        raise error("CANNOT_READ_SCRIPT", name=path, cause=cause) from None
    matches = [_PROPERTY.fullmatch(line) for line in lines if not line.startswith(("#", "!"))]
    return {match[1]: match[2] for match in matches if match}


def _run(arguments: argparse.Namespace) -> None:
    script = os.path.abspath(arguments.script)
    if not os.path.isfile(script):
        raise error("CANNOT_READ_SCRIPT", name=arguments.script, cause="there is no such file")
    texts = _settings(arguments)
    if texts.get(_DEPLOY_MODE) == "cluster":
        from sparksql import cluster

        raise SystemExit(cluster.submit(texts, script, arguments.arguments))
    sys.path.insert(0, os.path.dirname(script))
    prepare(arguments, texts)
    sys.argv = [script, *arguments.arguments]
    try:
        runpy.run_path(script, run_name="__main__")
    except Exception as failure:
        frames = failure.__traceback__
        while frames is not None and frames.tb_frame.f_code.co_filename != script:
            frames = frames.tb_next
        traceback.print_exception(type(failure), failure, frames)
        raise SystemExit(1) from None
