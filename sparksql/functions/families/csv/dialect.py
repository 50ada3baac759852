"""The options that say how the fields of a CSV record are separated and quoted."""

from __future__ import annotations

import re

import pyarrow as pa
import pyarrow.compute as pc

from sparksql.errors import error
from sparksql.functions.families.casts.spellings import SPACES
from sparksql.functions.families.records.options import FormatOptions

FIXED_OPTIONS: dict[str, str | None] = {"singleVariantColumn": None}
_ESCAPED = {"t": "\t", "r": "\r", "b": "\b", "f": "\f", '"': '"', "'": "'", "\\": "\\", "u0000": "\0"}
_STRAY_QUOTE_RULES = ("STOP_AT_DELIMITER", "STOP_AT_CLOSING_QUOTE", "BACK_TO_DELIMITER", "SKIP_VALUE", "RAISE_ERROR")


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
    """A character that is turned off is NUL."""

    def __init__(self, options: FormatOptions, writing: bool) -> None:
        self.separator = _separator(options.text("sep", options.text("delimiter", ",")))
        self.quote, self.escape = _character(options, "quote", '"'), _character(options, "escape", "\\")
        self.second_escape = _character(options, "charToEscapeQuoteEscaping", self.escape)
        self.comment = _character(options, "comment", "#" * writing)
        if self.quote == self.separator != "\0":
            raise error("INVALID_FILE_OPTION", option="sep", value=self.separator, expected="anything but the quote")
        self.null, self.empty = options.text("nullValue", ""), options.text("emptyValue", '""' if writing else "")
        trims = writing and not options.is_careful
        self.leading = SPACES if options.flag("ignoreLeadingWhiteSpace", trims) else ""
        self.trailing = SPACES if options.flag("ignoreTrailingWhiteSpace", trims) else ""
        self.stray_rule = options.text("unescapedQuoteHandling", _STRAY_QUOTE_RULES[0]).upper()
        if self.stray_rule not in _STRAY_QUOTE_RULES:
            expected = "one of " + ", ".join(_STRAY_QUOTE_RULES)
            raise error(
                "INVALID_FILE_OPTION", option="unescapedQuoteHandling", value=self.stray_rule, expected=expected
            )

    def trimmed(self, texts: pa.Array) -> pa.Array:
        texts = pc.ascii_ltrim(texts, self.leading) if self.leading else texts
        return pc.ascii_rtrim(texts, self.trailing) if self.trailing else texts
