"""`df.write`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

from sparksql.catalyst import table_commands as tc
from sparksql.errors import error
from sparksql.sql.arguments import expect, names_in, unpacked
from sparksql.sql.commands import run_command
from sparksql.sql.readwriter.options import OptionValue, PathLike, WriterOptions, given_options
from sparksql.sql.readwriter.table_writer import save_as_table, table_parts

if TYPE_CHECKING:
    from sparksql.sql.dataframe.base import Frame

_SAVE_MODES = {"errorifexists": "error", "default": "error"} | {
    mode: mode for mode in ("append", "overwrite", "ignore", "error")
}


class DataFrameWriter(WriterOptions):
    def __init__(self, df: Frame) -> None:
        super().__init__()
        self._frame = df
        self._mode = "error"
        self._buckets: tc.Buckets | None = None
        self._sort_by: tuple[str, ...] = ()

    def mode(self, saveMode: str | None) -> Self:
        """What to do if the path or the table exists: `error`, `append`, `overwrite` or `ignore`."""
        if saveMode is not None:
            expect("saveMode", saveMode, str)
            if saveMode.lower() not in _SAVE_MODES:
                raise error("INVALID_SAVE_MODE", mode=saveMode)
            self._mode = _SAVE_MODES[saveMode.lower()]
        return self

    def bucketBy(self, numBuckets: int, col: str | Sequence[str], *cols: str) -> Self:
        """The table's description keeps the buckets. Its files are not split by them."""
        expect("numBuckets", numBuckets, int)
        if not 0 < numBuckets <= tc.MOST_BUCKETS:
            raise error("INVALID_BUCKET_COUNT", number=numBuckets, most=tc.MOST_BUCKETS)
        self._buckets = tc.Buckets(numBuckets, names_in("cols", unpacked((col, *cols))))
        return self

    def sortBy(self, col: str | Sequence[str], *cols: str) -> Self:
        """Goes with `bucketBy`, and like it is kept only in the table's description."""
        self._sort_by = names_in("cols", unpacked((col, *cols)))
        return self

    def _choose(self, format: str | None, mode: str | None, partitionBy: str | Sequence[str] | None) -> None:
        self.mode(mode)
        if format is not None:
            self.format(format)
        if partitionBy is not None:
            self.partitionBy(partitionBy)

    def saveAsTable(
        self,
        name: str,
        format: str | None = None,
        mode: str | None = None,
        partitionBy: str | Sequence[str] | None = None,
        **options: Any,
    ) -> None:
        """`append` matches columns by name, and `overwrite` replaces the table. A `path` makes it external."""
        self._choose(format, mode, partitionBy)
        if self._sort_by and self._buckets is None:
            raise error("SORT_BY_WITHOUT_BUCKETING")
        paths, others = self._with_paths([], options)
        layout = self._partition_by, self._buckets and self._buckets._replace(sort_by=self._sort_by), self._cluster_by
        clauses = tc.TableClauses(self._format if self._has_format else None, others, next(iter(paths), None), *layout)
        save_as_table(self._frame, table_parts(name), clauses, self._mode)

    def insertInto(self, tableName: str, overwrite: bool | None = None) -> None:
        """Adds rows to a table that exists, and matches columns by position."""
        if self._partition_by or self._buckets or self._sort_by:
            raise error("INVALID_TABLE_LAYOUT", problem="insertInto takes the partitions and buckets from the table")
        replaces = self._mode == "overwrite" if overwrite is None else overwrite
        command = tc.Insert(table_parts(tableName), self._frame._leaf, replaces, options=self._options)
        run_command(self._frame._session, command)

    def save(
        self,
        path: PathLike | None = None,
        format: str | None = None,
        mode: str | None = None,
        partitionBy: str | Sequence[str] | None = None,
        **options: Any,
    ) -> None:
        from sparksql.sql.readwriter.saving import save_rows

        self._choose(format, mode, partitionBy)
        if self._buckets or self._sort_by:
            raise error("INVALID_TABLE_LAYOUT", problem="Only saveAsTable takes bucketBy and sortBy")
        paths, others = self._with_paths([] if path is None else [path], options)
        save_rows(self._frame, self._format, next(iter(paths), None), self._mode, self._partition_by, others)

    def jdbc(self, url: str, table: str, mode: str | None = None, properties: Mapping[str, str] | None = None) -> None:
        """Writes to a table of PostgreSQL or SQLite, in one transaction."""
        self.options(**(properties or {})).save(format="jdbc", mode=mode, url=url, dbtable=table)

    def parquet(
        self,
        path: PathLike,
        mode: str | None = None,
        partitionBy: str | Sequence[str] | None = None,
        compression: str | None = None,
    ) -> None:
        self.save(path, "parquet", mode, partitionBy, compression=compression)

    def csv(
        self,
        path: PathLike,
        mode: str | None = None,
        compression: OptionValue = None,
        sep: OptionValue = None,
        quote: OptionValue = None,
        escape: OptionValue = None,
        header: OptionValue = None,
        nullValue: OptionValue = None,
        escapeQuotes: OptionValue = None,
        quoteAll: OptionValue = None,
        dateFormat: OptionValue = None,
        timestampFormat: OptionValue = None,
        ignoreLeadingWhiteSpace: OptionValue = None,
        ignoreTrailingWhiteSpace: OptionValue = None,
        charToEscapeQuoteEscaping: OptionValue = None,
        encoding: OptionValue = None,
        emptyValue: OptionValue = None,
        lineSep: OptionValue = None,
    ) -> None:
        """Writes CSV files."""
        self.save(path, "csv", **given_options(locals()))

    def json(
        self,
        path: PathLike,
        mode: str | None = None,
        compression: OptionValue = None,
        dateFormat: OptionValue = None,
        timestampFormat: OptionValue = None,
        lineSep: OptionValue = None,
        encoding: OptionValue = None,
        ignoreNullFields: OptionValue = None,
    ) -> None:
        """Writes one JSON object per line."""
        self.save(path, "json", **given_options(locals()))

    def xml(
        self,
        path: PathLike,
        rowTag: OptionValue = None,
        mode: str | None = None,
        attributePrefix: OptionValue = None,
        valueTag: OptionValue = None,
        rootTag: OptionValue = None,
        declaration: OptionValue = None,
        arrayElementName: OptionValue = None,
        nullValue: OptionValue = None,
        dateFormat: OptionValue = None,
        timestampFormat: OptionValue = None,
        compression: OptionValue = None,
        encoding: OptionValue = None,
        validateName: OptionValue = None,
    ) -> None:
        """Writes one `rowTag` element per row."""
        self.save(path, "xml", **given_options(locals()))

    def text(
        self,
        path: PathLike,
        compression: OptionValue = None,
        lineSep: OptionValue = None,
    ) -> None:
        """Writes each value of the one string column as a line."""
        self.save(path, "text", **given_options(locals()))

    def orc(
        self,
        path: PathLike,
        mode: str | None = None,
        partitionBy: str | Sequence[str] | None = None,
        compression: OptionValue = None,
    ) -> None:
        """Writes ORC files."""
        self.save(path, "orc", **given_options(locals()))
