"""Runs statements from a script or a prompt, and prints their results as tables."""

from __future__ import annotations

import contextlib
import sys
import time

from sparksql.catalyst.parser import split_statements
from sparksql.catalyst.parser.lexer import tokenize
from sparksql.errors import Origin, PySparkException, error
from sparksql.sql import SparkSession
from sparksql.sql.conversion.to_text import table_text
from sparksql.version import __version__

_PROMPT, _MORE = "sparksql> ", "        > "
_ROWS_AT_THE_PROMPT = 1000


def read_script(path: str | None) -> str:
    """The text of a file, or of standard input."""
    name = "Standard input" if path is None else path
    try:
        with open(0 if path is None else path, encoding="utf-8-sig", closefd=path is not None) as file:
            text = file.read()
    except OSError as failure:
        raise error("CANNOT_READ_SCRIPT", name=name, cause=failure.strerror) from None
    except UnicodeDecodeError as failure:
        line = failure.object.count(b"\n", 0, failure.start) + 1
        raise error("CANNOT_READ_SCRIPT", name=name, cause=f"line {line} is not UTF-8. Save it as UTF-8") from None
    if "\0" in text:
        raise error("CANNOT_READ_SCRIPT", name=name, cause="it holds NUL bytes, as UTF-16 does. Save it as UTF-8")
    return text


def _run_statement(spark: SparkSession, statement: str, most_rows: int | None = None) -> None:
    frame = spark.sql(statement)
    if not frame.columns:
        return
    table = (frame if most_rows is None else frame.limit(most_rows + 1)).toArrow()
    if frame.columns == ["plan"] and table.num_rows == 1 and str(table.column(0)[0]).startswith("== "):
        print(table.column(0)[0], end="", flush=True)  # a plan is lines of text, which one cell would run together
        return
    print(table_text(table.slice(0, most_rows), frame.schema, spark._settings), end="", flush=True)
    if most_rows is not None and table.num_rows > most_rows:
        print(f"only showing top {most_rows} rows")


def run_script(spark: SparkSession, script: str) -> None:
    """Stops at the first error, whose position then counts from the start of the script."""
    start = 0
    for statement in split_statements(script):
        start = script.index(statement, start)
        try:
            _run_statement(spark, statement)
        except PySparkException as failure:
            if failure.origin is not None and failure.origin.text == statement:
                failure.origin = Origin(script, start + failure.origin.start, start + failure.origin.stop)
            raise
        start += len(statement)


def _is_complete(text: str) -> bool:
    """Whether it is blank, or ends in a `;` outside quotes and comments."""
    return [token.key for token in tokenize(text)][-2:-1] in ([], [";"])


def _read_statements() -> list[str]:
    text = input(_PROMPT)
    while not _is_farewell(text) and not _is_complete(text):
        text += "\n" + input(_MORE)
    return split_statements(text)


def _is_farewell(text: str) -> bool:
    return text.strip().lower() in ("exit", "quit")


def run_prompt(spark: SparkSession) -> None:
    with contextlib.suppress(ImportError):
        import readline  # noqa: F401  (importing it gives `input` its editing keys and history)
    print(f"sparksql {__version__}. End a statement with ; and leave with exit or Ctrl-D.")
    while True:
        try:
            for statement in _read_statements():
                if _is_farewell(statement):
                    return
                started = time.perf_counter()
                _run_statement(spark, statement, _ROWS_AT_THE_PROMPT)
                print(f"({time.perf_counter() - started:.3f} s)")
        except EOFError:
            print()
            return
        except KeyboardInterrupt:
            print("\nInterrupted.", file=sys.stderr)
        except PySparkException as failure:
            print(failure, file=sys.stderr)
