"""What the options of a reader say of records, above all of malformed ones."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.columnar.arrays import from_numpy, make_batch
from sparksql.columnar.values import Mask
from sparksql.errors import error, unsupported
from sparksql.functions.families.records.options import FormatOptions, check_supported
from sparksql.settings import files as file_settings
from sparksql.settings import language, text_files
from sparksql.settings.base import NUMBER
from sparksql.sources.options import Options

_MODES = ("PERMISSIVE", "DROPMALFORMED", "FAILFAST")
OTHER_MODES = "To read on, set the option mode to PERMISSIVE or DROPMALFORMED"


def format_options(options: Options, fixed: Mapping[str, str | None], **defaults: str) -> FormatOptions:
    """`fixed` has the options of which only one value is supported, or none."""
    settings = options.settings
    defaults["columnNameOfCorruptRecord"] = settings[text_files.CORRUPT_RECORD_COLUMN]
    given = tuple(({name.lower(): text for name, text in defaults.items()} | options.texts).items())
    is_careful = not settings[file_settings.SPARK_DEFAULTS]
    found = FormatOptions(given, settings[language.TIME_ZONE], settings[language.BINARY_STYLE], is_careful)
    check_supported(found, fixed)
    return found


class RecordRules:
    """Tasks get it pickled."""

    def __init__(self, options: Options, fixed: Mapping[str, str | None], schema: t.StructType | None) -> None:
        self.options = given = format_options(options, fixed)
        mode, settings = options.text("mode"), options.settings
        if given.is_careful and mode is not None and mode.upper() not in _MODES:
            raise error("INVALID_FILE_OPTION", option="mode", value=mode, expected=" or ".join(_MODES))
        patterns = ("dateFormat", "timestampFormat", "timestampNTZFormat")
        if settings[language.TIME_PARSER_POLICY] == "LEGACY" and any(map(options.text, patterns)):
            raise unsupported(f"reading files with a date pattern under {language.TIME_PARSER_POLICY.key}")
        is_named = options.text("columnNameOfCorruptRecord") or text_files.CORRUPT_RECORD_COLUMN.key in settings.texts
        has_column = is_named if schema is None else given.corrupt_column in schema.names
        self.is_strict = given.is_careful and mode is None and not has_column
        # Where none is asked for, a column that has its name is data like any other.
        self.corrupt_column = None if self.is_strict else given.corrupt_column
        self.drops = given.text("mode", "").upper() == "DROPMALFORMED"
        self.fails = self.is_strict or self.options.fails_fast
        self.timestamp = (
            t.TIMESTAMP_NTZ if options.settings[language.TIMESTAMP_TYPE] == "TIMESTAMP_NTZ" else t.TIMESTAMP
        )
        self._share = options.parsed("samplingRatio", NUMBER, 1.0)
        if not self._share > 0:
            raise error("INVALID_FILE_OPTION", option="samplingRatio", value=self._share, expected="a number above 0")
        self.samples = self._share < 1
        for field in schema or ():
            if field.name == self.corrupt_column and field.dataType != t.STRING:
                raise error("INVALID_CORRUPT_RECORD_TYPE", column=field.name, type=field.dataType.sql)

    def sample(self, count: int) -> Mask:
        """Which of so many records inference looks at. The first is always among them."""
        if not self.samples:
            return np.ones(count, np.bool_)
        return (np.random.default_rng(count).random(count) < self._share) | (np.arange(count) == 0)

    def parsed_fields(self, wanted: t.StructType, schema: t.StructType) -> t.StructType:
        """Only they can make a record malformed. They are all fields if only the corrupt records are wanted."""
        source = schema if wanted.names == [self.corrupt_column] else wanted
        return t.StructType([field for field in source if field.name != self.corrupt_column])

    def batch(
        self, wanted: t.StructType, fields: list[pa.Array], malformed: Mask, corrupt: pa.Array | None
    ) -> pa.RecordBatch:
        """In a mode that fails, it holds the rows before the first malformed one."""
        given = iter(fields)
        columns = [corrupt if field.name == self.corrupt_column else next(given) for field in wanted]
        batch = make_batch([pa.nulls(len(malformed), pa.string()) if c is None else c for c in columns], len(malformed))
        if not malformed.any() or not (self.fails or self.drops):
            return batch
        kept = np.arange(malformed.argmax()) if self.fails else np.flatnonzero(~malformed)
        return make_batch([column.take(from_numpy(kept)) for column in batch.columns], len(kept))
