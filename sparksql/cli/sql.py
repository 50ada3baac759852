"""`sparksql sql`: its flags, and the choice between a script and the prompt."""

from __future__ import annotations

import argparse
import contextlib
import os
from collections.abc import Callable
from typing import Any

_FORMATS = ("table", "vertical", "csv", "json", "markdown")


def _row_count(text: str) -> int:
    if not text.isdecimal() or len(text) > 9:
        raise argparse.ArgumentTypeError(f"'{text}' is not a number of rows")
    return int(text)


def add_command(commands: Any, setting: Callable[[str], tuple[str, str]]) -> None:
    sql = commands.add_parser(
        "sql", help="run SQL", description="Runs SQL from -e, from -f, from standard input, or at a prompt."
    )
    pairs = {"type": setting, "action": "append", "default": [], "metavar": "KEY=VALUE"}
    source = sql.add_mutually_exclusive_group()
    source.add_argument("-e", dest="text", metavar="SQL", help="statements to run, separated by ;")
    source.add_argument("-f", dest="file", metavar="FILE", help="a UTF-8 file of statements to run")
    sql.add_argument("-i", dest="init", action="append", default=[], metavar="FILE", help="statements to run first")
    sql.add_argument("--format", choices=_FORMATS, default="table", help="how results are printed (default: table)")
    sql.add_argument(
        "--max-rows", type=_row_count, metavar="N", help="rows of each result (default: all, or 100 on a terminal)"
    )
    sql.add_argument("-S", "--silent", action="store_true", help="no progress bar and no timings")
    sql.add_argument("--database", metavar="NAME", help="the database to use")
    sql.add_argument("-c", "--conf", "--hiveconf", **pairs, help="a setting")
    sql.add_argument("-d", "--hivevar", "--define", dest="variables", **pairs, help="a value for ${KEY}")
    place = sql.add_mutually_exclusive_group()
    place.add_argument("--master", help="local, local[N], local[*] (the default), dask://HOST:PORT, slurm or pbs")
    place.add_argument("--connect", metavar="URL", help="run on a server, such as jdbc:hive2://localhost:10000")
    sql.add_argument("--user", help="for --connect; the password is asked for, or read from $SPARKSQL_PASSWORD")
    sql.add_argument("--ca-file", metavar="FILE", help="for --connect: the certificates to trust, which turns TLS on")
    sql.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    from sparksql.cli.backends import Backend, LocalBackend, RemoteBackend
    from sparksql.cli.shell import Shell
    from sparksql.settings import core, ui
    from sparksql.sql import SparkSession

    is_interactive = arguments.text is None and arguments.file is None and os.isatty(0)
    settings = dict(arguments.conf) | {f"hivevar:{name}": value for name, value in arguments.variables}
    with contextlib.ExitStack() as stack:
        backend: Backend
        if arguments.connect is None:
            defaults = {ui.ENABLED.key: "true"} if is_interactive else {}
            master = {} if arguments.master is None else {core.MASTER.key: arguments.master}
            spark = SparkSession.builder.config(map=defaults | settings | master).getOrCreate()
            backend = LocalBackend(stack.enter_context(spark))
        else:
            remote = RemoteBackend(arguments.connect, settings, arguments.user, arguments.ca_file)
            backend = stack.enter_context(contextlib.closing(remote))
        shell = Shell(backend, arguments.format, arguments.max_rows, arguments.silent)
        if arguments.database is not None:
            shell.run_script(f"USE `{arguments.database.replace('`', '``')}`")
        if not all(map(shell.run_file, arguments.init)):
            return
        if is_interactive:
            from sparksql.cli.prompt import run_prompt

            run_prompt(shell)
        elif arguments.text is not None:
            shell.run_script(arguments.text)
        else:
            shell.run_file(arguments.file)
