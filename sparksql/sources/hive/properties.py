"""What a table's SerDe properties say of its text."""

from __future__ import annotations

import re

from sparksql.columnar.zones import machine_time_zone
from sparksql.errors import PySparkException, error, unsupported
from sparksql.functions.families.csv.dialect import Dialect
from sparksql.functions.families.csv.syntax import Syntax
from sparksql.functions.families.records.options import FormatOptions
from sparksql.settings import files as file_settings
from sparksql.settings.base import BOOLEAN, INTEGER, one_of
from sparksql.sources.options import Options
from sparksql.sources.text.blocks import Block

DEFAULT_NULL = "\\N"

_DEEPER_SEPARATORS = bytes([4, 5, 6, 7, 8, 11, *range(14, 27), *range(28, 32)])
_REFUSED = ("timestamp.formats", "dots.in.keys", "hive.lazysimple.extended_boolean_literal")


def with_general_names(options: Options) -> Options:
    """With the options that all text files have, from Hive's names for them."""
    general = {
        "encoding": options.text("serialization.encoding"),
        "mode": "PERMISSIVE" if options.parsed("ignore.malformed.json", BOOLEAN, False) else None,
    }
    return Options(general | options.texts, options.settings)


def _byte(options: Options, default: bytes, *names: str) -> bytes:
    """As in Hive, a number is a byte's code, and of other text only the first character counts."""
    for name in names:
        if text := options.text(name):
            code = int(text) if re.fullmatch(r"[+-]?[0-9]{1,3}", text) and -128 <= int(text) < 128 else ord(text[0])
            if not 0 <= code < 128 or code in b"\r\n":
                raise unsupported(f"{text!r} as {name}, which must be an ASCII character other than a line break")
            return bytes([code])
    return default


class Properties:
    """Tasks get it pickled."""

    def __init__(self, options: Options) -> None:
        options.refuse([*_REFUSED, *(name for name in options.texts if name.startswith("mapping."))])
        if options.text("line.delim") not in (None, "\n", "10"):
            raise error("INVALID_FILE_OPTION", option="line.delim", value=options.text("line.delim"), expected="'\\n'")
        self.serde = options.parsed("serde", one_of("DELIMITED", "CSV", "JSON", "REGEX"), "DELIMITED")
        default_mode = "PERMISSIVE" if options.settings[file_settings.SPARK_DEFAULTS] else "FAILFAST"
        self.is_strict = options.parsed("mode", one_of("PERMISSIVE", "FAILFAST"), default_mode) == "FAILFAST"
        self.header_lines = max(0, options.parsed("skip.header.line.count", INTEGER, 0))
        self.footer_lines = max(0, options.parsed("skip.footer.line.count", INTEGER, 0))
        # As in Spark, it is not the session's zone, so that all sessions read the same instants.
        self.values = FormatOptions((), options.text("timeZone") or machine_time_zone(), is_careful=True)
        self.null = options.texts.get("serialization.null.format", DEFAULT_NULL)
        self.last_takes_rest = options.parsed("serialization.last.column.takes.rest", BOOLEAN, False)
        self._texts = options.texts
        if self.serde == "DELIMITED":
            self.escape = _byte(options, b"\\" * ("escape.delim" in options.texts), "escape.delim")
            self.separators = (  # for each depth of nesting
                _byte(options, b"\1", "field.delim", "serialization.format")
                + _byte(options, b"\2", "colelction.delim", "collection.delim")
                + _byte(options, b"\3", "mapkey.delim")
                + _DEEPER_SEPARATORS
            )

    def separator(self, depth: int) -> bytes:
        if depth >= len(self.separators):
            raise unsupported(f"delimited text with more than {len(self.separators)} levels of nesting")
        return self.separators[depth : depth + 1]

    def csv_options(self) -> FormatOptions:
        """OpenCSV reads a backslash as the escape, also where a double quote is named as that."""
        separator, quote, escape = (
            self._texts.get(f"{name}char", "")[:1] or default
            for name, default in (("separator", ","), ("quote", '"'), ("escape", '"'))
        )
        given = {"sep": separator.replace("\\", "\\\\"), "quote": quote, "escape": escape.replace('"', "\\")}
        given |= {"quoteall": "true", "ignoreleadingwhitespace": "false", "ignoretrailingwhitespace": "false"}
        return FormatOptions((*given.items(), ("emptyvalue", "")), self.values.zone)

    def csv_syntax(self) -> Syntax:
        return Syntax(Dialect(self.csv_options(), writing=False), is_tolerant=True)

    def pattern(self) -> str:
        """For a whole line."""
        if "input.regex" not in self._texts:
            raise error("INVALID_FILE_OPTION", option="input.regex", value="", expected="a regular expression")
        ignores_case = self._texts.get("input.regex.case.insensitive", "").lower() == "true"
        return rf"(?s{'i' * ignores_case})\A(?:{self._texts['input.regex']})\z"


def malformed(block: Block, row: int, problem: str) -> PySparkException:
    return block.failure(row, f"{problem}. To read on as Hive does, set the SerDe property mode to PERMISSIVE")
