"""A suite's tables as other programs write Parquet by default."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from pathlib import Path

from benchmarks import report
from benchmarks.engines import ENGINES, Setup
from benchmarks.processes import run_engine
from benchmarks.workspace import made_once


def tables_in(folder: Path) -> dict[str, Path]:
    """Each is a file, or a folder of files."""
    return {path.stem: path for path in sorted(folder.glob("*.parquet"))}


def rewritten(data: Path, writer: str) -> Path:
    return made_once(f"{data.name}-{writer}", functools.partial(WRITERS[writer], tables_in(data)))


def _by_pyarrow(tables: dict[str, Path], folder: Path) -> None:
    """As `write_table` would, without holding the whole table."""
    import pyarrow.parquet as pq

    for path in tables.values():
        with pq.ParquetFile(path) as source, pq.ParquetWriter(folder / path.name, source.schema_arrow) as writer:
            for batch in source.iter_batches(batch_size=1 << 20):  # the default size of a row group
                writer.write_batch(batch)


def _by_engine(engine: str, statement: str, tables: dict[str, Path], folder: Path) -> None:
    statements = {name: statement.format(table=name, path=folder / path.name) for name, path in tables.items()}
    run = run_engine(engine, "writing", functools.partial(ENGINES[engine], Setup(tables, False, {})), statements, 1)
    if run.problems:
        sys.exit("\n".join([f"{engine} did not write the tables.", *report.problem_lines(run)]))


WRITERS: dict[str, Callable[[dict[str, Path], Path], None]] = {
    "pyarrow": _by_pyarrow,
    "duckdb": functools.partial(_by_engine, "duckdb", "COPY (FROM {table}) TO $${path}$$ (FORMAT parquet)"),
    "spark": functools.partial(
        _by_engine, "pyspark", 'INSERT OVERWRITE DIRECTORY r"{path}" USING parquet TABLE {table}'
    ),
}
