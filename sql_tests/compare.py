"""Compares each function with Spark's on NULLs, empty and extreme values: `python -m sql_tests.compare [NAME...]`.

Needs PySpark and Java, unless the file of `--answers` has all of Spark's answers already.
"""

from __future__ import annotations

import argparse
import contextlib
import functools
import json
import math
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from sparksql.functions.registry import ENTRIES
from sparksql.sql import SparkSession
from sql_tests.edge_calls import Deriver, seeds
from sql_tests.known_differences import KNOWN
from sql_tests.outcomes import ERROR, Call, Outcome, outcomes
from sql_tests.record import real_spark
from sql_tests.results import TOLERANCE

# Their values depend on the moment, the machine or chance, so only types, NULLs and errors are compared.
_VARYING = {
    *("current_timestamp", "now", "localtimestamp", "current_date", "curdate", "current_time", "localtime"),
    *("current_user", "session_user", "user", "version", "uuid", "shuffle", "randstr", "uniform"),
}
_VARYING_CALLS = ("rand()", "random()", "randn()", "unix_timestamp()")
_LACKING = ("UNRESOLVED_ROUTINE", "AVRO_NOT_LOADED_SQL_FUNCTIONS_UNUSABLE")
_FLOAT_TOLERANCE = 3e-8  # Java 17 prints a needless digit for some floats
_COLUMN_NAME = re.compile(r"\bc\d+\b")  # a field may take it, and it depends on the batch
_FRACTION = re.compile(r"(-?\d+\.\d+(?:E-?\d+)?)")

Runner = Callable[[Sequence[Call], bool, set[Call]], Iterable[tuple[Call, Outcome]]]


def derive(spark: Any, names: Iterable[str]) -> list[Call]:
    session = spark.newSession()
    session.conf.set("spark.sql.timeType.enabled", "true")
    calls = []
    for entry in map(ENTRIES.__getitem__, names):
        aliases = [other.name for other in ENTRIES.values() if other.examples is entry.examples]
        calls += Deriver(session, entry).calls(seeds(entry, aliases), is_alias=aliases[0] != entry.name)
    return calls


def _is_close(ours: str, theirs: str, tolerance: float) -> bool:
    left, right = _FRACTION.split(ours), _FRACTION.split(theirs)
    return left[::2] == right[::2] and all(
        a == b or (float(b) != 0 and math.isclose(float(a), float(b), rel_tol=tolerance))
        for a, b in zip(left[1::2], right[1::2])
    )


def difference(call: Call, ours: Outcome, theirs: Outcome) -> str | None:
    """What the outcomes differ in."""
    if ours == theirs:
        return None
    if ERROR in (ours[0], theirs[0]):
        if ours[0] != theirs[0]:
            return "refused" if ours[0] == ERROR else "accepted"
        # Where Spark fails by accident, it names no condition or an internal one, and any error is as good.
        is_named = theirs[1].isupper() and theirs[1] != "INTERNAL_ERROR"
        return "condition" if is_named or not ours[1].isupper() or ours[1] == "INTERNAL_ERROR" else None
    if _COLUMN_NAME.sub("", ours[0]) != _COLUMN_NAME.sub("", theirs[0]):
        return "type"
    if call.function in _VARYING or str(call) in _VARYING_CALLS:
        return None if [text == "NULL" for text in ours] == [text == "NULL" for text in theirs] else "value"
    tolerance = TOLERANCE if "double" in ours[0] else _FLOAT_TOLERANCE if "float" in ours[0] else None
    is_close = tolerance and len(ours) == len(theirs) and all(_is_close(*pair, tolerance) for pair in zip(ours, theirs))
    return None if is_close or ours[1:] == theirs[1:] else "value"


def _key(call: Call, ansi: bool) -> str:
    return f"{call}{'' if ansi else ' -- not ANSI'}"


class Comparison:
    """Prints each difference. `answers` holds Spark's outcomes, and gains those that it lacks."""

    def __init__(self, spark: Any, run_theirs: Runner, answers: dict[str, Outcome]) -> None:
        self._spark, self._run_theirs, self._answers = spark, run_theirs, answers
        self._answered: set[str] = set()
        self._known: Counter[str] = Counter()
        self.calls = self.differences = 0

    def _fails_in_spark(self, call: Call, ansi: bool) -> bool:
        return (self._answers.get(_key(call, ansi)) or self._answers.get(_key(call, True)) or [""])[0] == ERROR

    def _compare(self, calls: Sequence[Call], ansi: bool) -> list[Call]:
        """Returns the calls that fail on either engine."""
        ours = dict(outcomes(self._spark, calls, ansi, {call for call in calls if self._fails_in_spark(call, ansi)}))
        failing = {call for call in calls if ours[call][0] == ERROR}
        if missing := [call for call in calls if _key(call, ansi) not in self._answers]:
            for call, outcome in self._run_theirs(missing, ansi, failing):
                self._answers[_key(call, ansi)] = outcome
        lacking = {call.function for call in calls if self._answers[_key(call, ansi)][-1] in _LACKING}
        calls = [call for call in calls if call.function not in lacking]
        self.calls += len(calls)
        for call in calls:
            theirs = self._answers[_key(call, ansi)]
            if theirs[0] != ERROR:
                self._answered.add(call.function)
            if kind := difference(call, ours[call], theirs):
                self._report("\t".join([call.function, kind, _key(call, ansi), " ".join(ours[call]), " ".join(theirs)]))
        return [call for call in calls if call in failing or self._fails_in_spark(call, ansi)]

    def _report(self, line: str) -> None:
        if reason := next((reason for reason, pattern in KNOWN.items() if re.search(pattern, line)), None):
            self._known[reason] += 1
        else:
            self.differences += 1
            print(line)

    def _compare_rows(self, calls: Sequence[Call], ansi: bool) -> list[Call]:
        """One row's error hides the other rows, so those of a failing call run again, each alone."""
        failing = self._compare(calls, ansi)
        reached = [call for call in failing if not self._answers[_key(call, ansi)][1].startswith("DATATYPE_MISMATCH")]
        rows = [row for call in reached if call.kind != "aggregate" for row in call.by_rows()]
        self._compare(list(dict.fromkeys(rows)), ansi)
        return failing

    def run(self, names: Sequence[str]) -> None:
        calls = derive(self._spark, names)
        failing = set(self._compare_rows(calls, ansi=True))
        again = [call for call in calls if (call.columns and call.function in self._answered) or call in failing]
        self._compare_rows(again, ansi=False)
        print(f"{len(self._answered)} functions, {self.calls:,} calls, {self.differences:,} unexpected differences")
        for reason, count in self._known.most_common():
            print(f"{count:6,} expected: {reason}")
        if uncovered := [name for name in names if name not in self._answered]:
            print("Spark answered no call of:", ", ".join(uncovered))


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m sql_tests.compare", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="the functions; all by default")
    parser.add_argument("--answers", type=Path, metavar="FILE", help="keeps Spark's answers for the next run")
    parser.add_argument("--compiled", action="store_true", help="compile our expressions, which takes longer")
    options = parser.parse_args()
    if unknown := [name for name in options.names if name not in ENTRIES]:
        parser.error(f"no such function: {', '.join(unknown)}")

    answers = json.loads(options.answers.read_text()) if options.answers and options.answers.exists() else {}
    spark = SparkSession.builder.config(
        "sparksql.codegen.mode", "always" if options.compiled else "never"
    ).getOrCreate()
    with contextlib.ExitStack() as stack:
        if options.answers:
            stack.callback(lambda: options.answers.write_text(json.dumps(answers)))
        theirs = functools.cache(lambda: stack.enter_context(real_spark()))
        comparison = Comparison(spark, lambda *args: outcomes(theirs(), *args), answers)
        comparison.run(options.names or list(ENTRIES))
    return bool(comparison.differences)


if __name__ == "__main__":
    sys.exit(main())
