"""`spark.read`."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

from sparksql.catalyst.expressions import Literal
from sparksql.catalyst.parser import parse_name
from sparksql.catalyst.plans import Scan
from sparksql.catalyst.types import STRING, StructType
from sparksql.catalyst.unresolved import VersionedRelation
from sparksql.errors import error, unsupported
from sparksql.sql.arguments import expect, names_in, unpacked
from sparksql.sql.conversion.sources import engine_type
from sparksql.sql.readwriter.options import FormatOptions, OptionValue, PathLike, Paths, given_options

if TYPE_CHECKING:
    from sparksql.rdd import RDD
    from sparksql.sql.dataframe import DataFrame
    from sparksql.sql.session import SparkSession


class DataFrameReader(FormatOptions):
    def __init__(self, spark: SparkSession) -> None:
        super().__init__()
        self._session = spark
        self._schema: StructType | None = None

    def schema(self, schema: StructType | str) -> Self:
        """Reads these columns with these types, instead of those that the files declare."""
        given = engine_type(schema)
        expect("schema", given, StructType)
        self._schema = given
        return self

    def load(
        self,
        path: PathLike | Sequence[PathLike] | None = None,
        format: str | None = None,
        schema: StructType | str | None = None,
        **options: Any,
    ) -> DataFrame:
        """Reads files, folders or globs. A stream reads one folder or glob."""
        if format is not None:
            self.format(format)
        if schema is not None:
            self.schema(schema)
        return self._loaded(*self._with_paths([] if path is None else unpacked([path]), options))

    def _loaded(self, given: Sequence[str], options: Mapping[str, str]) -> DataFrame:
        from sparksql.sources.formats import open_source
        from sparksql.sql.dataframe import DataFrame

        session = self._session
        source = open_source(self._format, given, options, self._schema, session._settings, session._views.connectors)
        return DataFrame(session, Scan.of(source))

    def parquet(self, *paths: PathLike, **options: Any) -> DataFrame:
        return self.load(unpacked(paths), "parquet", **options)

    def csv(
        self,
        path: Paths | RDD[str] | DataFrame,
        schema: StructType | str | None = None,
        sep: OptionValue = None,
        encoding: OptionValue = None,
        quote: OptionValue = None,
        escape: OptionValue = None,
        comment: OptionValue = None,
        header: OptionValue = None,
        inferSchema: OptionValue = None,
        ignoreLeadingWhiteSpace: OptionValue = None,
        ignoreTrailingWhiteSpace: OptionValue = None,
        nullValue: OptionValue = None,
        nanValue: OptionValue = None,
        positiveInf: OptionValue = None,
        negativeInf: OptionValue = None,
        dateFormat: OptionValue = None,
        timestampFormat: OptionValue = None,
        maxColumns: OptionValue = None,
        maxCharsPerColumn: OptionValue = None,
        maxMalformedLogPerPartition: OptionValue = None,
        mode: OptionValue = None,
        columnNameOfCorruptRecord: OptionValue = None,
        multiLine: OptionValue = None,
        charToEscapeQuoteEscaping: OptionValue = None,
        samplingRatio: OptionValue = None,
        enforceSchema: OptionValue = None,
        emptyValue: OptionValue = None,
        locale: OptionValue = None,
        lineSep: OptionValue = None,
        pathGlobFilter: OptionValue = None,
        recursiveFileLookup: OptionValue = None,
        modifiedBefore: OptionValue = None,
        modifiedAfter: OptionValue = None,
        unescapedQuoteHandling: OptionValue = None,
    ) -> DataFrame:
        """Reads CSV files, or lines that are held as strings."""
        return self._load_text(path, "csv", **given_options(locals()))

    def json(
        self,
        path: Paths | RDD[str] | DataFrame,
        schema: StructType | str | None = None,
        primitivesAsString: OptionValue = None,
        prefersDecimal: OptionValue = None,
        allowComments: OptionValue = None,
        allowUnquotedFieldNames: OptionValue = None,
        allowSingleQuotes: OptionValue = None,
        allowNumericLeadingZero: OptionValue = None,
        allowBackslashEscapingAnyCharacter: OptionValue = None,
        mode: OptionValue = None,
        columnNameOfCorruptRecord: OptionValue = None,
        dateFormat: OptionValue = None,
        timestampFormat: OptionValue = None,
        multiLine: OptionValue = None,
        allowUnquotedControlChars: OptionValue = None,
        lineSep: OptionValue = None,
        samplingRatio: OptionValue = None,
        dropFieldIfAllNull: OptionValue = None,
        encoding: OptionValue = None,
        locale: OptionValue = None,
        pathGlobFilter: OptionValue = None,
        recursiveFileLookup: OptionValue = None,
        modifiedBefore: OptionValue = None,
        modifiedAfter: OptionValue = None,
        allowNonNumericNumbers: OptionValue = None,
        useUnsafeRow: OptionValue = None,
    ) -> DataFrame:
        """Reads JSON files, or documents that are held as strings."""
        return self._load_text(path, "json", **given_options(locals()))

    def xml(
        self,
        path: Paths | RDD[str] | DataFrame,
        rowTag: OptionValue = None,
        schema: StructType | str | None = None,
        excludeAttribute: OptionValue = None,
        attributePrefix: OptionValue = None,
        valueTag: OptionValue = None,
        ignoreSurroundingSpaces: OptionValue = None,
        rowValidationXSDPath: OptionValue = None,
        ignoreNamespace: OptionValue = None,
        wildcardColName: OptionValue = None,
        encoding: OptionValue = None,
        inferSchema: OptionValue = None,
        nullValue: OptionValue = None,
        dateFormat: OptionValue = None,
        timestampFormat: OptionValue = None,
        mode: OptionValue = None,
        columnNameOfCorruptRecord: OptionValue = None,
        multiLine: OptionValue = None,
        samplingRatio: OptionValue = None,
        locale: OptionValue = None,
    ) -> DataFrame:
        """Reads each `rowTag` element as a row."""
        return self._load_text(path, "xml", **given_options(locals()))

    def text(
        self,
        paths: Paths,
        wholetext: OptionValue = None,
        lineSep: OptionValue = None,
        pathGlobFilter: OptionValue = None,
        recursiveFileLookup: OptionValue = None,
        modifiedBefore: OptionValue = None,
        modifiedAfter: OptionValue = None,
    ) -> DataFrame:
        """Reads each line as a row, in the column `value`."""
        return self.load(paths, "text", **given_options(locals()))

    def orc(
        self,
        path: Paths,
        mergeSchema: OptionValue = None,
        pathGlobFilter: OptionValue = None,
        recursiveFileLookup: OptionValue = None,
        modifiedBefore: OptionValue = None,
        modifiedAfter: OptionValue = None,
    ) -> DataFrame:
        """Reads ORC files."""
        return self.load(path, "orc", **given_options(locals()))

    def jdbc(
        self,
        url: str,
        table: str,
        column: str | None = None,
        lowerBound: int | str | None = None,
        upperBound: int | str | None = None,
        numPartitions: int | None = None,
        predicates: Sequence[str] | None = None,
        properties: Mapping[str, str] | None = None,
    ) -> DataFrame:
        """Reads a table of PostgreSQL or SQLite, in ranges of `column` or with one partition for each predicate."""
        from sparksql.sources.jdbc.connector import database_of
        from sparksql.sources.jdbc.source import JdbcSource
        from sparksql.sources.options import Options
        from sparksql.sql.dataframe import DataFrame

        ranges = {
            "partitionColumn": column,
            "lowerBound": lowerBound,
            "upperBound": upperBound,
            "numPartitions": numPartitions,
        }
        given = {**(properties or {}), **(ranges if column is not None else {}), "url": url, "dbtable": table}
        database = database_of(Options(self._with_paths([], given)[1], self._session._settings))
        conditions = None if predicates is None or column is not None else names_in("predicates", predicates)
        return DataFrame(self._session, Scan.of(JdbcSource(database, self._schema, conditions)))

    def _load_text(self, path: Paths | RDD[str] | DataFrame, format: str, **options: Any) -> DataFrame:
        if isinstance(path, str | os.PathLike | Sequence):
            return self.load(path, format, **options)
        from sparksql.sql.readwriter.strings import read_strings

        return read_strings(self._session, path, format, self._with_paths([], options)[1], self._schema)

    def table(self, tableName: str) -> DataFrame:
        """Of the options, it takes `versionAsOf` and `timestampAsOf`."""
        if "true" in (self._options.get(name, "").lower() for name in ("readchangefeed", "readchangedata")):
            raise unsupported("the option readChangeFeed")
        if points := [name for name in ("versionasof", "timestampasof") if name in self._options]:
            from sparksql.sql.dataframe import DataFrame

            if len(points) > 1:
                raise error("INVALID_TIME_TRAVEL_SPEC")
            point, is_time = Literal(self._options[points[0]], STRING), points == ["timestampasof"]
            return DataFrame._of(self._session, VersionedRelation(parse_name(tableName), point, is_time))
        return self._session.table(tableName)
