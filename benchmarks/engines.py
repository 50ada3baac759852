"""The SQL engines, each in its best ordinary set-up. Each imports its library in its own process."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Mapping
from importlib import metadata
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks import servers
from benchmarks.answers import Answer
from benchmarks.queries import Query
from benchmarks.server_clients import Impyla


class Setup(NamedTuple):
    tables: Mapping[str, Path]
    in_memory: bool
    settings: Mapping[str, str]  # for sparksql alone


def _files(table: Path) -> str:
    return str(table / "*.parquet" if table.is_dir() else table)


class SqlEngine:
    """`run` takes what `case` makes of a query, and gives all its rows as Python objects."""

    distribution: str
    modes: tuple[str, ...] = ("parquet",)

    def __init__(self, setup: Setup) -> None:
        raise NotImplementedError

    @classmethod
    def case(cls, query: Query) -> Any:
        """None if this engine cannot run the query."""
        return query.dialects.get(cls.distribution, query.sql)

    @property
    def version(self) -> str:
        return metadata.version(self.distribution)

    def run(self, case: str) -> Any:
        raise NotImplementedError

    def answer(self, result: Any) -> Answer:
        return Answer(result)

    def spilled_bytes(self) -> int | None:
        return None


class SparkApi(SqlEngine):
    def _open(self, session: Any, setup: Setup) -> None:
        self._session = session
        for name, path in setup.tables.items():
            session.read.parquet(str(path)).createOrReplaceTempView(name)
            if setup.in_memory:
                session.sql(f"CACHE TABLE {name}")

    def run(self, case: str) -> Any:
        frame = self._session.sql(case)
        return frame, frame.collect()

    def answer(self, result: Any) -> Answer:
        frame, rows = result
        columns = [(field.name, field.dataType.simpleString()) for field in frame.schema.fields]
        return Answer([tuple(row) for row in rows], columns)


class Sparksql(SparkApi):
    distribution = "sparksql"
    modes = ("parquet", "scancache", "memory", "limited", "spill")

    def __init__(self, setup: Setup) -> None:
        from sparksql.sql import SparkSession

        self._open(SparkSession.builder.config(map=dict(setup.settings)).getOrCreate(), setup)

    def spilled_bytes(self) -> int:
        return self._session._application.runtime.blocks.spilled_bytes


class SparksqlFrames(Sparksql):
    @classmethod
    def case(cls, query: Query) -> Any:
        return query.frame

    def run(self, case: Any) -> Any:
        frame = case(self._session)
        return frame, frame.collect()


class SparksqlServer(SqlEngine):
    """`sparksql server` in a process of its own, and a client that speaks the Hive JDBC driver's protocol."""

    distribution = "sparksql"
    modes = ("parquet", "scancache", "memory", "limited")

    def __init__(self, setup: Setup) -> None:
        options = [part for key, value in setup.settings.items() for part in ("--conf", f"{key}={value}")]
        with contextlib.ExitStack() as stack:
            self._client = Impyla(stack.enter_context(servers.sparksql_server(*options)))
            for name, path in setup.tables.items():
                self.run(f"CREATE TEMPORARY VIEW {name} AS SELECT * FROM parquet.`{path}`")
                if setup.in_memory:
                    self.run(f"CACHE TABLE {name}")
            self.close = stack.pop_all().close

    def run(self, case: str) -> Any:
        return self._client.fetch(case)

    def answer(self, result: Any) -> Answer:
        rows, description = result
        columns = [
            (name, f"decimal({precision},{scale})" if kind == "DECIMAL" else kind.lower())
            for name, kind, _, _, precision, scale, _ in description
        ]
        return Answer(rows, columns)


class PySpark(SparkApi):
    distribution = "pyspark"

    def __init__(self, setup: Setup) -> None:
        from pyspark.sql import SparkSession

        machine_memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
        settings = {
            "spark.driver.host": "127.0.0.1",
            "spark.driver.memory": f"{machine_memory // 3 >> 20}m",
            "spark.sql.session.timeZone": "UTC",
            "spark.sql.shuffle.partitions": str(2 * (os.cpu_count() or 1)),  # the default of 200 suits a cluster
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
        }
        self._open(SparkSession.builder.master("local[*]").config(map=settings).getOrCreate(), setup)


class Sail(SparkApi):
    distribution = "pysail"

    def __init__(self, setup: Setup) -> None:
        os.environ.setdefault("SAIL_OPTIMIZER__ENABLE_JOIN_REORDER", "true")
        from pysail.spark import SparkConnectServer
        from pyspark.sql import SparkSession

        self._server = SparkConnectServer("127.0.0.1", 0)
        self._server.start()
        host, port = self._server.listening_address
        self._open(SparkSession.builder.remote(f"sc://{host}:{port}").getOrCreate(), setup)


class DuckDB(SqlEngine):
    distribution = "duckdb"
    modes = ("parquet", "memory")

    def __init__(self, setup: Setup) -> None:
        import duckdb

        self._connection = duckdb.connect()
        self._connection.execute("SET parquet_metadata_cache = true")
        self._connection.execute("SET default_null_order = 'nulls_first_on_asc_last_on_desc'")  # as in Spark
        for name, path in setup.tables.items():
            table = self._connection.read_parquet(_files(path))
            if setup.in_memory:
                table.create(name)
            else:
                table.create_view(name)

    def run(self, case: str) -> Any:
        quoted = case.replace("`", '"').replace(") at,", ') "at",')  # DuckDB reserves AT
        return self._connection.execute(quoted).fetchall()


class Polars(SqlEngine):
    distribution = "polars"
    modes = ("parquet", "memory")

    def __init__(self, setup: Setup) -> None:
        import polars

        read = polars.read_parquet if setup.in_memory else polars.scan_parquet
        self._context = polars.SQLContext({name: read(_files(path)) for name, path in setup.tables.items()})

    def run(self, case: str) -> Any:
        return self._context.execute(case).collect(engine="streaming").rows()


ENGINES: dict[str, type[SqlEngine]] = {
    "sparksql": Sparksql,
    "sparksql-frames": SparksqlFrames,
    "sparksql-server": SparksqlServer,
    "duckdb": DuckDB,
    "polars": Polars,
    "sail": Sail,
    "pyspark": PySpark,
}
