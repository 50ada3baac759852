"""Writes Spark's results into `.test` files: `python -m sql_tests.record FILE...`. Needs PySpark and Java."""

from __future__ import annotations

import argparse
import contextlib
import logging
import os
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sql_tests.cases import Case, read_cases, write_cases
from sql_tests.results import Result, error_name, is_error

_QUOTED_OR_COMMENT = re.compile(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|`[^`]*`|--[^\n]*|/\*.*?\*/""", re.DOTALL)


def record(spark: Any, path: str | Path, only_new: bool = False) -> list[str]:
    """Rewrites the file with the results of a new session of `spark`. Returns what its author should look at."""
    path = Path(path)
    cases = read_cases(path)
    session = spark.newSession()
    session.conf.set("spark.sql.session.timeZone", "UTC")
    notes = []
    for case in cases:
        if not case.sql or (only_new and case.is_recorded and not case.is_statement):
            continue
        if note := _record_case(session, case):
            notes.append(f"{path}: {' '.join(case.sql.split())[:100]}\n    {note}")
    write_cases(path, cases)
    return notes


def _record_case(session: Any, case: Case) -> str | None:
    try:
        result = Result(session.sql(case.sql))
    except (NotImplementedError, OverflowError, TypeError, ValueError) as failure:
        case.result = []
        return f"NOT RECORDED, as Python cannot hold the result; cast it to STRING ({failure})"
    except Exception as failure:
        if not hasattr(failure, "getCondition") and not hasattr(failure, "java_exception"):
            raise
        if case.error and is_error(failure, case.error):
            return None
        case.header, case.result = ["query", "error", error_name(failure)], []
        return f"now expects the error {case.error}"
    before = case.error or case.result
    if case.is_statement or not result.has_columns or (not case.header and re.match(r"(?is)SET\s.*=", case.sql)):
        case.header, case.result = ["statement"], []
    else:
        options = [] if case.error else case.header[1:]
        if not {"ordered", "rowsort"} & set(options):
            options.insert(0, "ordered" if _ends_in_order_by(case.sql) else "rowsort")
        case.header, case.result = ["query", *options], result.lines("ordered" in options)
    return "has another result than before" if before and before != case.result else None


def _ends_in_order_by(sql: str) -> bool:
    outermost, removed = _QUOTED_OR_COMMENT.sub(" ", sql), 1
    while removed:
        outermost, removed = re.subn(r"\([^()]*\)", " ", outermost)
    return re.search(r"(?i)\bORDER\s+BY\b", outermost) is not None


@contextlib.contextmanager
def real_spark() -> Iterator[Any]:
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    logging.disable()  # PySpark logs a stack trace for each expected error
    from pyspark.sql import SparkSession

    with tempfile.TemporaryDirectory() as warehouse:
        settings = {
            "spark.driver.host": "127.0.0.1",
            "spark.log.level": "OFF",
            "spark.sql.shuffle.partitions": "1",
            "spark.sql.warehouse.dir": warehouse,
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
        }
        with SparkSession.builder.master("local[1]").config(map=settings).getOrCreate() as spark:
            yield spark


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m sql_tests.record", description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--new", action="store_true", help="keep the results that are recorded already")
    options = parser.parse_args()

    with real_spark() as spark:
        for path in options.files:
            for note in record(spark, path, options.new):
                print(note)


if __name__ == "__main__":
    main()
