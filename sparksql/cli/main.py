"""The `sparksql` command. Nothing heavy is imported until a subcommand needs it."""

from __future__ import annotations

import argparse
import io
import os
import signal
import sys
from collections.abc import Sequence

from sparksql.cli import check, python_shell, server, sql, submit
from sparksql.cli.failures import report
from sparksql.errors import PySparkException
from sparksql.version import SPARK_VERSION, __version__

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

    sql.add_command(commands, _setting)
    submit.add_command(commands, _setting)
    check.add_command(commands)
    python_shell.add_command(commands, _setting)
    example = commands.add_parser(
        "example", help="write a small data set", description="Writes a made-up shop's orders and products as Parquet."
    )
    example.add_argument("folder", metavar="DIR", help="where the folders orders and products go")
    example.set_defaults(run=_write_example)
    server.add_commands(commands, _setting)
    return parser


def _write_example(arguments: argparse.Namespace) -> None:
    from sparksql.cli.example import write_shop
    from sparksql.sql import SparkSession

    with SparkSession.builder.getOrCreate() as spark:
        print(write_shop(spark, arguments.folder))


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")
    try:
        arguments.run(arguments)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return _KILLED_BY + signal.SIGINT
    except BrokenPipeError:
        # Python flushes standard output once more as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _KILLED_BY + signal.SIGPIPE
    except (PySparkException, OSError) as failure:
        report(failure)
        return 1
    return 0
