"""The `sparksql` command. Nothing heavy is imported until a subcommand needs it."""

from __future__ import annotations

import argparse
import io
import os
import signal
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

from sparksql.cli import server
from sparksql.errors import PySparkException
from sparksql.version import SPARK_VERSION, __version__

if TYPE_CHECKING:
    from sparksql.sql import SparkSession

_KILLED_BY = 128  # a shell's exit status for a signal is this plus its number


def _setting(text: str) -> tuple[str, str]:
    key, sign, value = text.partition("=")
    if not sign or not key.strip():
        raise argparse.ArgumentTypeError(f"'{text}' is not of the form KEY=VALUE")
    return key.strip(), value


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="sparksql", description="Spark SQL with no JVM.")
    parser.add_argument("--version", action="version", version=f"sparksql {__version__} (Spark {SPARK_VERSION})")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    sql = commands.add_parser(
        "sql", help="run SQL", description="Runs SQL from -e, from -f, from standard input, or at a prompt."
    )
    source = sql.add_mutually_exclusive_group()
    source.add_argument("-e", dest="text", metavar="SQL", help="statements to run, separated by ;")
    source.add_argument("-f", dest="file", metavar="FILE", help="a UTF-8 file of statements to run")
    sql.add_argument("--conf", type=_setting, action="append", default=[], metavar="KEY=VALUE", help="a setting")
    sql.add_argument("--master", help="local, local[N] or local[*] (the default)")

    example = commands.add_parser(
        "example", help="write a small data set", description="Writes a made-up shop's orders and products as Parquet."
    )
    example.add_argument("folder", metavar="DIR", help="where the folders orders and products go")
    example.set_defaults(conf=[], master=None)
    server.add_commands(commands, _setting)
    return parser


def _session(arguments: argparse.Namespace) -> SparkSession:
    from sparksql.sql import SparkSession

    builder = SparkSession.builder.config(map=dict(arguments.conf))
    return (builder if arguments.master is None else builder.master(arguments.master)).getOrCreate()


def _run(arguments: argparse.Namespace) -> None:
    from sparksql.cli import example, shell

    with _session(arguments) as spark:
        if arguments.command == "example":
            print(example.write_shop(spark, arguments.folder))
        elif arguments.text is not None:
            shell.run_script(spark, arguments.text)
        elif arguments.file is not None or not os.isatty(0):
            shell.run_script(spark, shell.read_script(arguments.file))
        else:
            shell.run_prompt(spark)
    sys.stdout.flush()


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")
    try:
        getattr(arguments, "run", _run)(arguments)
    except KeyboardInterrupt:
        return _KILLED_BY + signal.SIGINT
    except BrokenPipeError:
        # Python flushes standard output once more as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _KILLED_BY + signal.SIGPIPE
    except (PySparkException, OSError) as failure:
        print(failure, file=sys.stderr)
        return 1
    return 0
