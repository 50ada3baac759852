"""What the options of a CSV reader mean, with our defaults or Spark's."""

from __future__ import annotations

import dataclasses
import enum
from dataclasses import dataclass

from sparksql.catalyst import types as t
from sparksql.errors import error
from sparksql.functions.families.csv.dialect import FIXED_OPTIONS, Dialect
from sparksql.functions.families.csv.syntax import NO_BYTE, Breaks, Syntax
from sparksql.functions.families.records.options import FormatOptions
from sparksql.settings import language, text_files
from sparksql.settings.base import BOOLEAN, INTEGER
from sparksql.sources.options import Options
from sparksql.sources.records import RecordRules

_MOST_COLUMNS = 20480
_QUOTING_OPTIONS = ("escape", "charToEscapeQuoteEscaping", "unescapedQuoteHandling")


class Mode(enum.Enum):
    """What becomes of a malformed record."""

    PERMISSIVE = enum.auto()
    DROPMALFORMED = enum.auto()
    FAILFAST = enum.auto()
    UNSET = enum.auto()  # an error, since there is no mode and no column for corrupt records


def check_types(schema: t.StructType) -> None:
    for field in schema:
        if isinstance(field.dataType, (*t.NESTED_TYPES, t.NullType)) or field.dataType.typeName() == "variant":
            raise error(
                "UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE", format="CSV", column=field.name, type=field.dataType.sql
            )


@dataclass(frozen=True)
class ReadOptions:
    values: FormatOptions
    mode: Mode
    has_header: bool
    infers_types: bool
    enforces_schema: bool | None
    is_multi_line: bool | None
    prunes_columns: bool
    skipped_lines: int
    most_columns: int
    most_characters: int
    is_case_sensitive: bool
    timestamp_type: t.DataType

    @classmethod
    def of(cls, options: Options, schema: t.StructType | None = None) -> ReadOptions:
        settings, rules = options.settings, RecordRules(options, FIXED_OPTIONS, schema or t.StructType([]))
        values = rules.options
        Dialect(values, writing=False)  # checks its options
        lenient = Mode.DROPMALFORMED if rules.drops else Mode.PERMISSIVE
        mode = Mode.UNSET if rules.is_strict else Mode.FAILFAST if rules.fails else lenient

        def flag(name: str) -> bool | None:
            return None if options.text(name) is None else options.parsed(name, BOOLEAN, False)

        return cls(
            values,
            mode,
            bool(flag("header")),
            bool(flag("inferSchema")),
            flag("enforceSchema"),
            flag("multiLine"),
            options.parsed("columnPruning", BOOLEAN, settings[text_files.CSV_COLUMN_PRUNING] and not flag("multiLine")),
            max(0, options.parsed("skipRows", INTEGER, 0)),
            options.parsed("maxColumns", INTEGER, _MOST_COLUMNS),
            options.parsed("maxCharsPerColumn", INTEGER, -1),
            settings[language.CASE_SENSITIVE],
            rules.timestamp,
        )

    @property
    def detects_separator(self) -> bool:
        is_given = self.values.get("sep") is not None or self.values.get("delimiter") is not None
        return self.values.is_careful and self.has_header and not is_given

    def with_separator(self, separator: str) -> ReadOptions:
        values = dataclasses.replace(self.values, given=(*self.values.given, ("sep", separator)))
        return dataclasses.replace(self, values=values)

    def syntax(self, path: str | None) -> Syntax:
        """Of a file or, with None, of strings that are one record each."""
        values, separator = self.values, self.values.get("lineSep")
        is_tolerant = values.is_careful and all(values.get(name) is None for name in _QUOTING_OPTIONS)
        dialect = Dialect(values, writing=False)
        if path is None:
            return Syntax(dialect, NO_BYTE, Breaks.NEVER, is_tolerant, is_tolerant)
        breaks = Breaks.IF_CLOSED if values.is_careful and self.is_multi_line is None else Breaks.NEVER
        # Spark and we double each backslash within quotes, and nobody else names files so.
        is_from_spark = path.rpartition("/")[2].startswith("part-")
        return Syntax(
            dialect,
            None if separator is None else separator.encode(),
            Breaks.ALWAYS if self.is_multi_line else breaks,
            is_tolerant,
            is_tolerant and not is_from_spark,
        )
