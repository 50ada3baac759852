"""What a test suite or a notebook asks of a session. The same code runs in each engine's process."""

from __future__ import annotations

import datetime
import functools
import os
import time
from collections.abc import Callable
from itertools import chain
from typing import Any

from benchmarks.engines import PySpark, Sail, Setup, Sparksql

ENGINES = {"sparksql": Sparksql, "sail": Sail, "pyspark": PySpark}

_STAFF = "id INT, name STRING, team STRING, pay DOUBLE, hired DATE, skills ARRAY<STRING>"
_QUERIES = (
    "SELECT name, pay * 1.1 FROM staff WHERE pay > 1200",
    "SELECT team, count(*), avg(pay) FROM staff GROUP BY team",
    "SELECT s.name, t.floor FROM staff s JOIN teams t USING (team)",
    "SELECT name, rank() OVER (PARTITION BY team ORDER BY pay DESC) FROM staff",
    "SELECT upper(name), substring(team, 1, 2), length(name) FROM staff",
    "SELECT year(hired), max(pay), min(name) FROM staff GROUP BY 1",
    "SELECT name FROM staff WHERE pay > (SELECT avg(pay) FROM staff)",
    "SELECT id, explode(skills) FROM staff",
    "SELECT team FROM staff UNION SELECT team FROM teams",
    "SELECT name, CASE WHEN pay > 1500 THEN 'high' ELSE 'low' END FROM staff ORDER BY pay DESC LIMIT 3",
    "SELECT t.team, sum(s.pay) FROM teams t LEFT JOIN staff s ON s.team = t.team GROUP BY t.team",
    "SELECT count(DISTINCT team), sum(id) FROM staff",
    "SELECT regexp_replace(name, '[0-9]', '#'), date_add(hired, id) FROM staff",
    "SELECT id, sum(pay) OVER (ORDER BY id) FROM staff",
    "SELECT team FROM teams WHERE NOT EXISTS (SELECT 1 FROM staff WHERE staff.team = teams.team)",
    "SELECT team, sum(pay) FROM staff GROUP BY ROLLUP (team)",
)
_CALLS: tuple[Callable[[Any, Any, Any], Any], ...] = (
    lambda F, staff, teams: staff.filter(F.col("id") % 2 == 0).select("name", F.round("pay", -2)),
    lambda F, staff, teams: staff.groupBy("team").agg(F.max("hired"), F.sum("id")),
    lambda F, staff, teams: staff.join(teams, "team", "left_anti").select("id"),
    lambda F, staff, teams: staff.withColumn("tag", F.concat_ws("-", "team", "name")).drop("skills"),
    lambda F, staff, teams: staff.select("team", F.size("skills")).distinct(),
    lambda F, staff, teams: staff.fillna({"team": "none"}).orderBy("team", F.desc("id")).select("id", "team"),
    lambda F, staff, teams: staff.join(teams, "team").groupBy("floor").count(),
    lambda F, staff, teams: staff.select(F.array_contains("skills", "sql"), F.date_format("hired", "yyyy-MM")),
)
SMALL_QUERIES = len(_QUERIES) + len(_CALLS)


class Session:
    """A case is the name of a method and its arguments. Each gives rows by which the engines are compared."""

    def __init__(self, engine: str, code_cache: str, started: float) -> None:
        os.environ["SPARKSQL_CACHE_DIR"] = code_cache
        self._started = started
        self._engine = ENGINES[engine](Setup({}, False, {}))
        self._spark = self._engine._session
        self._rows: list[tuple[int, float, str]] = []
        if engine == "sparksql":
            from sparksql.sql import functions
        else:
            from pyspark.sql import functions
        self._functions = functions

    @property
    def version(self) -> str:
        return self._engine.version

    def run(self, case: tuple[Any, ...]) -> Any:
        return getattr(self, case[0])(*case[1:])

    def answer(self, result: Any) -> list[tuple[Any, ...]]:
        return list(map(tuple, result))

    def spilled_bytes(self) -> None:
        return None

    def first_result(self) -> Any:
        """Gives the seconds since the process was started, before its rows."""
        rows = self._spark.sql("SELECT s, sum(n) FROM VALUES (1, 'a'), (2, 'a') AS t(n, s) GROUP BY s").collect()
        return [(time.time() - self._started,), *rows]

    @functools.cached_property
    def _tables(self) -> tuple[Any, Any]:
        teams = ["red", "green", "blue", None]
        people = [
            (
                n,
                f"person {n}",
                teams[n % 4],
                1000.0 + 75 * n,
                datetime.date(2020 + n % 3, 1 + n, 9),
                ["sql", "r"][n % 2 :],
            )
            for n in range(12)
        ]
        staff = self._spark.createDataFrame(people, _STAFF)
        floors = self._spark.createDataFrame([("red", 1), ("green", 2), ("grey", 2)], "team STRING, floor INT")
        staff.createOrReplaceTempView("staff")
        floors.createOrReplaceTempView("teams")
        return staff, floors

    def small_queries(self) -> Any:
        staff, teams = self._tables
        frames = chain(map(self._spark.sql, _QUERIES), (call(self._functions, staff, teams) for call in _CALLS))
        return [row for frame in frames for row in sorted(map(tuple, frame.collect()), key=repr)]

    def chain(self, calls: int) -> Any:
        """Each call adds a column."""
        frame = self._spark.range(3)
        for number in range(calls):
            frame = frame.withColumn(f"c{number}", self._functions.col("id") + number)
        return frame.collect()

    def udf(self, rows: int) -> Any:
        F = self._functions
        digits = F.udf(lambda number: len(str(number * 7)), "int")
        return self._spark.range(rows).select(F.sum(digits("id"))).collect()

    def _numbers(self, rows: int) -> Any:
        return self._spark.range(rows).selectExpr("id", "id / 4 AS quarter", "concat('name ', id) AS name")

    def collect(self, rows: int) -> Any:
        return self._numbers(rows).collect()[-1:]

    def to_pandas(self, rows: int) -> Any:
        return self._numbers(rows).toPandas().tail(1).to_numpy().tolist()

    def make_rows(self, rows: int) -> Any:
        self._rows = [(number, number / 4, f"name {number}") for number in range(rows)]
        return []

    def create(self) -> Any:
        """With a query, since PySpark leaves most of the work until then."""
        frame = self._spark.createDataFrame(self._rows, "id BIGINT, quarter DOUBLE, name STRING")
        return frame.selectExpr("sum(id)", "sum(quarter)", "max(name)").collect()
