"""Spark adds a column with a DEFAULT without writing it into the old files, and fills it in as it reads them."""

from __future__ import annotations

from sparksql.catalog.records import Table
from sparksql.catalyst.plans import Scan
from sparksql.errors import unsupported
from sparksql.sources.base import Source

DEFAULT_OF_OLD_ROWS = "EXISTS_DEFAULT"  # a key in a column's metadata


def _filled_columns(table: Table) -> set[str]:
    return {f.name.lower() for f in table.data_fields if f.metadata.get(DEFAULT_OF_OLD_ROWS, "NULL").upper() != "NULL"}


def options_that_keep_nulls(table: Table) -> dict[str, str]:
    """Spark would read the default where JSON leaves a NULL out."""
    return {"ignoreNullFields": "false"} if _filled_columns(table) else {}


def check_no_added_defaults(table: Table, source: Source) -> None:
    """We would read NULL in its place. In CSV, a row that is too short is an error anyway."""
    names = _filled_columns(table)
    if not names:
        return
    from sparksql.catalog.table_source import literal_pattern
    from sparksql.sources.files import FileSource

    if isinstance(source, FileSource) and source.format in ("parquet", "orc", "avro", "json"):
        for file in source.select_files(Scan.of(source)).files:
            held = type(source)([literal_pattern(file.entry.path)], source.options, None).schema.names
            if held and (missing := names - set(map(str.lower, held))):
                raise unsupported(f"the DEFAULT of `{min(missing)}` for the rows of {file.entry.path}, which lacks it")
