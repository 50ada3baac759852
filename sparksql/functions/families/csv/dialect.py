"""How the fields of one CSV record are separated and quoted."""

from __future__ import annotations

import re
from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc

from sparksql.catalyst import types as t
from sparksql.columnar.values import is_true
from sparksql.errors import error
from sparksql.functions.families.casts.spellings import SPACES
from sparksql.functions.families.records.options import FormatOptions
from sparksql.functions.vectors import patched

FIXED_OPTIONS = {
    "unescapedQuoteHandling": "stop_at_delimiter",
    "charToEscapeQuoteEscaping": None,
    "comment": None,
    "lineSep": None,
    "singleVariantColumn": None,
}
_ESCAPED = {"t": "\t", "r": "\r", "b": "\b", "f": "\f", '"': '"', "'": "'", "\\": "\\", "u0000": "\0"}


def _separator(text: str) -> str:
    def unescaped(match: re.Match[str]) -> str:
        if match[1] not in _ESCAPED:
            fault = "UNSUPPORTED_SPECIAL_CHARACTER" if match[1] else "SINGLE_BACKSLASH"
            raise error(f"INVALID_DELIMITER_VALUE.{fault}", separator=text)
        return _ESCAPED[match[1]]

    if not text:
        raise error("INVALID_DELIMITER_VALUE.EMPTY_STRING")
    return re.sub(r"(?s)\\(u0000|.?)", unescaped, text)


def _character(options: FormatOptions, name: str, default: str) -> str:
    if len(text := options.text(name, default)) > 1:
        raise error("INVALID_FILE_OPTION", option=name, value=text, expected="one character")
    return text or "\0"


class Dialect:
    def __init__(self, options: FormatOptions, writing: bool) -> None:
        self.separator = _separator(options.text("sep", options.text("delimiter", ",")))
        self.quote, self.escape = _character(options, "quote", '"'), _character(options, "escape", "\\")
        self.null, self.empty = options.text("nullValue", ""), options.text("emptyValue", '""' if writing else "")
        self.leading = SPACES if options.flag("ignoreLeadingWhiteSpace", writing) else ""
        self.trailing = SPACES if options.flag("ignoreTrailingWhiteSpace", writing) else ""

    def trimmed(self, texts: pa.Array) -> pa.Array:
        texts = pc.ascii_ltrim(texts, self.leading) if self.leading else texts
        return pc.ascii_rtrim(texts, self.trailing) if self.trailing else texts

    @cached_property
    def _field(self) -> re.Pattern[str]:
        separator, quote, escape = map(re.escape, (self.separator, self.quote, self.escape))
        spaces, bare = rf"(?:(?!{separator})[\0- ])*+", f"(?:(?!{separator}).)*+"
        inside = f"(?:{escape}[{quote}{escape}]|[^{quote}])*+"
        quoted = f"{quote}(?P<inside>{inside})(?:{quote}{spaces}(?={separator}|\\Z)|\\Z|(?P<stray>{quote}{bare}))"
        return re.compile(
            f"{spaces * bool(self.leading)}(?:{quoted}|(?P<bare>{bare}))(?P<more>{separator})?", re.DOTALL
        )

    def _fields_of(self, record: str) -> list[str]:
        """After a quote that neither ends its field nor is escaped, the field runs to the next separator."""
        fields = []
        for match in self._field.finditer(record):
            if match["inside"] is None:
                fields.append(match["bare"].rstrip(self.trailing))
            else:
                escaped = f"{re.escape(self.escape)}([{re.escape(self.quote + self.escape)}])"
                inside = re.sub(escaped, r"\1", match["inside"])
                fields.append(self.quote + inside + match["stray"] if match["stray"] else inside or self.empty)
            if not match["more"]:
                break
        return fields

    def split(self, records: pa.Array) -> pa.Array:
        """The list of each record's fields."""
        fields = pc.split_pattern(records, self.separator)
        if self.leading or self.trailing:
            fields = pa.ListArray.from_arrays(fields.offsets, self.trimmed(fields.values))
        has_quote = is_true(pc.match_substring(records, self.quote))
        return patched(fields, has_quote, self._fields_of, t.ArrayType(t.STRING), records)
