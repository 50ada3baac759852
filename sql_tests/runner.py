"""Checks a `.test` file against a session, under one variant of the settings."""

from __future__ import annotations

import difflib
import re
import textwrap
import traceback
from pathlib import Path
from typing import Any

from sql_tests.cases import Case, read_cases
from sql_tests.results import TOLERANCE, Result, is_error

VARIANTS = {
    "kernels": {
        "sparksql.codegen.mode": "never",
        "spark.sql.planChangeValidation": "true",
        "spark.sql.shuffle.partitions": "1",
    },
    # With the optimizer on, constant folding would keep most expressions from the compiler.
    "compiled": {"sparksql.codegen.mode": "always", "spark.sql.optimizer.excludedRules": "*"},
    "shuffled": {
        "sparksql.codegen.mode": "never",
        "spark.sql.adaptive.coalescePartitions.enabled": "false",
        "spark.sql.autoBroadcastJoinThreshold": "-1",
        "spark.sql.leafNodeDefaultParallelism": "3",
        "spark.sql.shuffle.partitions": "3",
    },
}

_ONE_ROW_SELECT = re.compile(r"(?is)SELECT\b(?!.*\b(?:FROM|SELECT|VALUES|TABLE)\b)")


def check_file(spark: Any, path: Path, variant: str) -> list[str]:
    """A report on each case that fails. The file runs in a new session of `spark`."""
    session = spark.newSession()
    for key, value in {"spark.sql.session.timeZone": "UTC", **VARIANTS[variant]}.items():
        session.conf.set(key, value)
    reports = []
    for case in read_cases(path):
        if not case.sql or (variant == "shuffled" and _ONE_ROW_SELECT.match(case.sql)):
            continue
        if problem := _problem(session, case, variant):
            reports.append(f"{path}:{case.line}: [{variant}]\n{case.sql}\n{textwrap.indent(problem, '    ')}")
    return reports


def _problem(session: Any, case: Case, variant: str) -> str | None:
    if not case.is_recorded:
        return "This case has no result yet. Run `python -m sql_tests.record` on its file."
    if unknown := set(case.gap_variants) - set(VARIANTS):
        return f"The gap names {', '.join(sorted(unknown))}, but the variants are {', '.join(VARIANTS)}."
    difference = _difference(session, case)
    if case.is_gap(variant):
        return None if difference else f"This case passes, so remove its gap: {case.gap_reason}"
    return difference


def _difference(session: Any, case: Case) -> str | None:
    try:
        result = Result(session.sql(case.sql))
    except Exception as failure:
        if case.error and is_error(failure, case.error):
            return None
        frames = 0 if hasattr(failure, "getCondition") else -4
        raised = "".join(traceback.format_exception(failure, limit=frames, chain=False)).rstrip()
        return f"Expected {case.error or 'no error'}, but got:\n{raised}"
    ordered = "ordered" in case.header
    if case.error:
        return "\n".join([f"Expected {case.error}, but got:", *result.lines(ordered=True)[:10]])
    if case.is_statement or result.matches(case.result, ordered, 0 if "exact" in case.header else TOLERANCE):
        return None
    return "\n".join(difflib.unified_diff(case.result, result.lines(ordered), "Spark", "sparksql", lineterm=""))
