"""IPython and Jupyter: the `%%sparksql` magic, and a progress bar below the running cell."""

from __future__ import annotations

import argparse
import html
import sys
import weakref
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from sparksql.catalyst.parser.lexer import split_statements
from sparksql.core.progress import ProgressBar
from sparksql.errors import AnalysisException
from sparksql.settings import core, frames
from sparksql.sql.arguments import illegal
from sparksql.sql.dataframe import DataFrame
from sparksql.sql.session import SparkSession

if TYPE_CHECKING:
    from sparksql.core.runtime import Runtime

_watched: weakref.WeakSet[Runtime] = weakref.WeakSet()


class CellProgress(ProgressBar):
    """One output of the cell, which is drawn over and over and left empty at the end."""

    _output: Any = None

    def _show(self, line: str) -> None:
        from IPython.display import display

        shown = {"text/plain": line, "text/html": f"<pre>{html.escape(line)}</pre>" if line else ""}
        if self._output is not None:
            self._output.update(shown, raw=True)
        elif line:
            self._output = display(shown, raw=True, display_id=True)
        if not line:
            self._output = None


def show_progress(runtime: Runtime) -> None:
    """Does nothing outside a notebook's kernel."""
    shell = sys.modules["IPython"].get_ipython()
    if hasattr(shell, "kernel") and runtime.settings[core.CONSOLE_PROGRESS] and runtime not in _watched:
        _watched.add(runtime)
        runtime.add_listener(CellProgress(runtime.tracker, sys.stderr))


def _options(line: str, rows: int) -> argparse.Namespace:
    parser = argparse.ArgumentParser(add_help=False, exit_on_error=False)
    parser.add_argument("variable", nargs="?")
    parser.add_argument("--limit", "-l", type=int, default=rows)
    parser.add_argument("--view", "-v")
    try:
        options, unknown = parser.parse_known_args(line.split())
        if not unknown and (options.variable is None or options.variable.isidentifier()):
            return options
    except argparse.ArgumentError:
        pass
    raise illegal("%%sparksql", line, "[VARIABLE] [--limit ROWS] [--view NAME]")


def _with_variables(spark: SparkSession, statement: str, variables: Mapping[str, Any]) -> DataFrame:
    """Only the analyzer can tell a `:name` marker from the colon in a type, so it is asked which values it needs."""
    values: dict[str, Any] = {}
    while True:
        try:
            return spark.sql(statement, values)
        except AnalysisException as problem:
            name = (problem.getMessageParameters() or {}).get("name", "").removeprefix(":")
            if problem.getCondition() != "UNBOUND_SQL_PARAMETER" or name in values or name not in variables:
                raise
            values[name] = variables[name]


def register_magic(shell: Any) -> None:
    def run(line: str, cell: str | None = None) -> None:
        """Runs SQL and shows the first rows: `%%sparksql [VARIABLE] [--limit ROWS] [--view NAME]`, or `%sparksql SQL`.

        `:name` in the SQL stands for the value of the notebook's variable of that name.
        """
        from IPython.display import display

        spark = SparkSession.getActiveSession() or SparkSession.builder.getOrCreate()
        options = _options("" if cell is None else line, spark._settings[frames.DISPLAYED_ROWS])
        frame = None
        for statement in split_statements(line if cell is None else cell):
            frame = _with_variables(spark, statement, shell.user_ns)
        if frame is None or not frame.columns:
            return
        if options.variable:
            shell.user_ns[options.variable] = frame
        if options.view:
            frame.createOrReplaceTempView(options.view)
        if options.limit > 0:
            display(frame._displayed(options.limit), raw=True)

    shell.register_magic_function(run, "line_cell", "sparksql")
