"""`sparksql shell`, a Python prompt with `spark` and `sc`."""

from __future__ import annotations

import argparse
import contextlib
import os
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

from sparksql.cli import submit
from sparksql.version import __version__


def add_command(commands: Any, setting: Callable[[str], tuple[str, str]]) -> None:
    shell = commands.add_parser(
        "shell", help="open a Python prompt", description="Opens a Python prompt with `spark` and `sc`."
    )
    submit.add_options(shell, setting)
    shell.set_defaults(run=_run)


def _run(arguments: argparse.Namespace) -> None:
    import code

    from sparksql.sql import SparkSession

    sys.path.insert(0, "")
    submit.prepare(arguments)
    with SparkSession.builder.getOrCreate() as spark:
        main = sys.modules["__main__"] = ModuleType("__main__")
        names = vars(main)
        names.update(spark=spark, sc=spark.sparkContext, sql=spark.sql)
        if not os.isatty(0):  # as `python` does, so that a block needs no blank line after it
            exec(compile(sys.stdin.buffer.read(), "<stdin>", "exec", dont_inherit=True), names)
            return
        with contextlib.suppress(ImportError):
            import readline
            import rlcompleter

            readline.set_completer(rlcompleter.Completer(names).complete)
            readline.parse_and_bind("tab: complete")
        banner = (
            f"sparksql {__version__} on Python {sys.version.split()[0]}. `spark` and `sc` are ready; Ctrl-D leaves."
        )
        if url := spark.sparkContext.uiWebUrl:
            banner += f"\nWeb UI: {url}"
        code.InteractiveConsole(names).interact(banner, exitmsg="")
