"""How each engine holds the rows in memory, and computes a query's result without keeping it."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from benchmarks import engines
from benchmarks.function_calls import MORE_COLUMNS, SHARE_OF_ROWS

WARM_UP = 500  # it reads one row in so many
_SHARES = sorted({WARM_UP, *SHARE_OF_ROWS.values()})
_NO_TABLES = engines.Setup({}, False, {})


def table_of(share: int) -> str:
    return f"one_in_{share}"


class _SparkApi(engines.SparkApi):
    def _load(self, folder: Path) -> None:
        self._session.conf.set("spark.sql.timeType.enabled", "true")
        self._session.conf.set("spark.sql.session.timeZone", "UTC")
        self._session.read.parquet(str(folder)).createOrReplaceTempView("file")
        for share in (1, *_SHARES):
            rows = f"SELECT *, {MORE_COLUMNS} FROM file WHERE id % {share} = 0"
            self._session.sql(f"CACHE TABLE {table_of(share)} AS {rows}")

    def run(self, case: str) -> None:
        self._session.sql(case).write.format("noop").mode("overwrite").save()

    def answer(self, result: Any) -> Any:
        return None


class Sparksql(_SparkApi, engines.Sparksql):
    def __init__(self, folder: Path) -> None:
        super().__init__(_NO_TABLES)
        self._load(folder)


class PySpark(_SparkApi, engines.PySpark):
    def __init__(self, folder: Path) -> None:
        super().__init__(_NO_TABLES)
        self._load(folder)


class DuckDB(engines.DuckDB):
    def __init__(self, folder: Path) -> None:
        super().__init__(_NO_TABLES)
        self._connection.execute("SET TimeZone = 'UTC'")
        file = self._connection.read_parquet(str(folder / "*.parquet"))
        for share in (1, *_SHARES):
            file.filter(f"id % {share} = 0").create(table_of(share))

    def run(self, case: str) -> None:
        self._connection.execute(f"EXPLAIN ANALYZE {case}").fetchall()


ENGINES: dict[str, type[Any]] = {"sparksql": Sparksql, "duckdb": DuckDB, "pyspark": PySpark}
