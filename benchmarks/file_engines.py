"""How each engine reads and writes the files. Each imports its library in its own process."""

from __future__ import annotations

import datetime
from collections.abc import Callable
from pathlib import Path
from typing import Any

from benchmarks import engines

COLUMNS = {
    "id": "BIGINT",
    "customer": "INT",
    "quantity": "INT",
    "price": "DOUBLE",
    "discount": "DOUBLE",
    "day": "DATE",
    "status": "STRING",
    "city": "STRING",
    "note": "STRING",
}
CASES = ("csv", "csv, inferred", "json", "json, inferred", "parquet write")
_SUMMARY = "SELECT count(*) AS n, sum(quantity) AS total, " + ", ".join(f"max({name}) AS {name}" for name in COLUMNS)
_WRITTEN = "written.parquet"
_NO_TABLES = engines.Setup({}, False, {})


class FileEngine:
    """A case's answer is a summary of all columns, of the rows that it read or of those that it wrote."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def _summary(self, format: str, path: str, infers: bool) -> Any:
        raise NotImplementedError

    def _copy(self, source: str, target: str) -> None:
        raise NotImplementedError

    def run(self, case: str) -> Any:
        if case == "parquet write":
            return self._copy(str(self._folder / "rows.parquet"), _WRITTEN)
        format, _, inferred = case.partition(", ")
        return self._summary(format, str(self._folder / f"rows.{format}"), bool(inferred))

    def answer(self, result: Any) -> Any:
        rows = self._summary("parquet", _WRITTEN, True) if result is None else result
        return [tuple(str(value) if isinstance(value, datetime.date) else value for value in row) for row in rows]


class _SparkApi(FileEngine):
    _session: Any

    def _summary(self, format: str, path: str, infers: bool) -> Any:
        reader = self._session.read.format(format).options(header=True, inferSchema=infers)
        schema = None if infers else ", ".join(f"{name} {kind}" for name, kind in COLUMNS.items())
        reader.load(path, schema=schema).createOrReplaceTempView("file")
        return self._session.sql(f"{_SUMMARY} FROM file").collect()

    def _copy(self, source: str, target: str) -> None:
        self._session.read.parquet(source).write.parquet(target, mode="overwrite")


class Sparksql(_SparkApi, engines.Sparksql):
    def __init__(self, folder: Path) -> None:
        FileEngine.__init__(self, folder)
        engines.Sparksql.__init__(self, _NO_TABLES)


class PySpark(_SparkApi, engines.PySpark):
    def __init__(self, folder: Path) -> None:
        FileEngine.__init__(self, folder)
        engines.PySpark.__init__(self, _NO_TABLES)


class DuckDB(FileEngine, engines.DuckDB):
    def __init__(self, folder: Path) -> None:
        FileEngine.__init__(self, folder)
        engines.DuckDB.__init__(self, _NO_TABLES)

    def _summary(self, format: str, path: str, infers: bool) -> Any:
        given = "" if infers else f", columns = {COLUMNS}" + ", header = true, auto_detect = false" * (format == "csv")
        return self._connection.execute(f"{_SUMMARY} FROM read_{format}(?{given})", [path]).fetchall()

    def _copy(self, source: str, target: str) -> None:
        self._connection.read_parquet(source).write_parquet(target, compression="snappy")


class Polars(FileEngine, engines.Polars):
    def _summary(self, format: str, path: str, infers: bool) -> Any:
        import polars as pl

        types = {"BIGINT": pl.Int64, "INT": pl.Int32, "DOUBLE": pl.Float64, "DATE": pl.Date, "STRING": pl.String}
        scan: Any = {"csv": pl.scan_csv, "json": pl.scan_ndjson, "parquet": pl.scan_parquet}[format]
        file = scan(path, schema=None if infers else {name: types[kind] for name, kind in COLUMNS.items()})
        return pl.SQLContext(file=file).execute(f"{_SUMMARY} FROM file").collect(engine="streaming").rows()

    def _copy(self, source: str, target: str) -> None:
        import polars as pl

        pl.scan_parquet(source).sink_parquet(target, compression="snappy")


ENGINES: dict[str, Callable[[Path], Any]] = {
    "sparksql": Sparksql,
    "duckdb": DuckDB,
    "polars": Polars,
    "pyspark": PySpark,
}
