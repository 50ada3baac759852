"""Runs scripts, and shows their results in the way that suits where they go."""

from __future__ import annotations

import contextlib
import itertools
import os
import re
import stat
import sys
import time
from collections.abc import Callable, Iterator

import pyarrow as pa

from sparksql.catalyst.parser import split_statements
from sparksql.cli.backends import Backend
from sparksql.cli.control_codes import visible
from sparksql.cli.formats import WRITERS, Result
from sparksql.errors import Origin, PySparkException, error
from sparksql.settings import core

_ROWS_ON_A_TERMINAL = 100
_MOST_NESTED_SCRIPTS = 32
_SOURCE = re.compile(r"""source\s+(['"]?)(.+)\1""", re.IGNORECASE)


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


def _place(failure: PySparkException, statement: Origin, path: str | None) -> None:
    origin = failure.origin
    if origin is not None and origin.text == statement.fragment:
        failure.origin = Origin(statement.text, statement.start + origin.start, statement.start + origin.stop)
    if path or (statement.start and failure.origin is origin):
        failure.add_note(f"The statement starts on line {statement.line}{f' of {path}' if path else ''}.")


class _FirstRows:
    """Passes on at most `most` rows, and counts them."""

    def __init__(self, most: int | None) -> None:
        self._most, self.count, self.has_more = most, 0, False

    def of(self, batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            if self._most is not None and self.count + batch.num_rows > self._most:
                batch, self.has_more = batch.slice(0, self._most - self.count), True
            self.count += batch.num_rows
            yield batch
            if self.has_more:
                return


def _plan_in(result: Result, batches: list[pa.RecordBatch]) -> str | None:
    """A plan is lines of text, which one cell would run together."""
    if result.schema.simpleString() != "struct<plan:string>" or [batch.num_rows for batch in batches] != [1]:
        return None
    text = (batches[0].column(0).view(pa.binary())[0].as_py() or b"").decode(errors="replace")
    return text if text.startswith("== ") else None


class Shell:
    """`most_rows` is None for the default: all rows, unless they are drawn on a terminal. 0 is all rows."""

    def __init__(self, backend: Backend, format: str, most_rows: int | None, is_silent: bool) -> None:
        self.backend, self.format, self.most_rows, self.is_silent = backend, format, most_rows, is_silent
        self.is_interactive = False
        self._depth = 0

    def run_file(self, path: str | None) -> bool:
        if self._depth >= _MOST_NESTED_SCRIPTS:
            raise error("CANNOT_READ_SCRIPT", name=path, cause=f"scripts are nested {self._depth} deep")
        self._depth += 1
        try:
            return self.run_script(read_script(path), path)
        finally:
            self._depth -= 1

    def run_script(self, script: str, path: str | None = None) -> bool:
        """False if it says to leave. It stops at an error, whose position then counts from the start of the script."""
        start = 0
        for statement in split_statements(script):
            start = script.index(statement, start)
            if statement.lower() in ("exit", "quit"):
                return False
            try:
                if not (source := _SOURCE.fullmatch(statement)):
                    self._run_statement(statement)
                elif not self.run_file(os.path.expanduser(source[2])):
                    return False
            except PySparkException as failure:
                if not hasattr(failure, "__notes__"):  # or else a script inside this one has placed it
                    _place(failure, Origin(script, start, start + len(statement)), path)
                raise
            start += len(statement)
        return True

    @contextlib.contextmanager
    def _progress(self) -> Iterator[Callable[[], None]]:
        """Gives a function to call before printing. Only while rows go to a file does the bar stay."""
        if self.is_silent or not sys.stderr.isatty() or not self.backend.settings[core.CONSOLE_PROGRESS]:
            yield lambda: None
            return
        from sparksql.core.progress import ProgressBar

        spark = self.backend.spark
        bar = ProgressBar(None if spark is None else spark._application.runtime.tracker, sys.stderr)
        bar.start(time.time())
        try:
            yield (lambda: None) if stat.S_ISREG(os.fstat(sys.stdout.fileno()).st_mode) else bar.stop
        finally:
            bar.stop()

    def _run_statement(self, statement: str) -> None:
        is_watched = sys.stdout.isatty()
        is_for_reading = is_watched and self.format in ("table", "vertical")
        most = (_ROWS_ON_A_TERMINAL * is_for_reading if self.most_rows is None else self.most_rows) or None
        is_drawn = is_watched and self.format == "table" and most is not None
        rows, started, is_whole = _FirstRows(most), time.perf_counter(), True
        with self._progress() as hide_progress, self.backend.run(statement, most and most + 1) as result:
            # Most errors come before the second batch, and then nothing has been printed.
            batches = rows.of(result.batches) if result.schema.fields else iter(())
            first = list(itertools.islice(batches, None if is_drawn else 2))
            seconds = time.perf_counter() - started
            hide_progress()
            result = result._replace(batches=itertools.chain(first, batches))
            plan = _plan_in(result, first) if self.format in ("table", "vertical") else None
            if plan is not None:
                sys.stdout.write(visible(plan))
            elif result.schema.fields and is_drawn:
                from sparksql.cli.terminal import draw_table

                is_whole = draw_table(result)
            elif result.schema.fields:
                WRITERS[self.format](result)
                seconds = time.perf_counter() - started
            sys.stdout.flush()
        if is_watched:
            self._remark(rows if result.schema.fields and plan is None else None, seconds, is_whole)

    def _remark(self, rows: _FirstRows | None, seconds: float, is_whole: bool) -> None:
        """That something was left out is said even when timings are not."""
        from sparksql.cli.terminal import draw_remark

        remarks, count = [], "" if rows is None else f"{rows.count:,} row{'s' * (rows.count != 1)}"
        if rows is not None and rows.has_more:
            option = ".rows" if self.is_interactive else "--max-rows"
            remarks.append(f"The first {count} in {seconds:.3f} s. {option} 0 shows all.")
        elif not self.is_silent and (count or self.is_interactive):
            remarks.append(f"{count or 'Done'} in {seconds:.3f} s.")
        if not is_whole:
            option = ".format" if self.is_interactive else "--format"
            remarks.append(f"Cut to fit; {option} vertical shows whole values.")
        if remarks:
            draw_remark(" ".join(remarks) + "\n" * self.is_interactive)
