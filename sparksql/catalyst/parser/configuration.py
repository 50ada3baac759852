"""SET and RESET, whose keys and values are raw text, and the `${key}` references that read those values."""

from __future__ import annotations

import re

from sparksql.catalyst import commands as c
from sparksql.catalyst import types as t
from sparksql.catalyst.parser.cursor import Cursor
from sparksql.catalyst.parser.definitions import VARIABLE_WORDS, read_set_variables
from sparksql.catalyst.parser.intervals import read_interval
from sparksql.catalyst.parser.lexer import END, STRING
from sparksql.errors import Origin, error, unsupported
from sparksql.settings import Settings, language

_KEY = r"(?P<key>[\w.:]++|`(?:[^`]|``)++`)"
_SET = re.compile(rf"{_KEY}(?:\s*+=\s*+(?P<value>`(?:[^`]|``)*+`|[^;]*+))?", re.ASCII)
_REFERENCE = re.compile(r"\$\{(?:(?:spark|sparkconf|hiveconf|hivevar):)?([^\s${}]++)\}")
_SECOND = 1_000_000
_LARGEST_OFFSET = 18 * 3600 * _SECOND


def substitute_variables(text: str, settings: Settings) -> str:
    """A reference to a key that was never set stays as it is."""
    if "${" not in text or not settings[language.SUBSTITUTE_VARIABLES]:
        return text
    values = settings.texts
    return _REFERENCE.sub(lambda found: values.get(found[1], values.get(f"hivevar:{found[1]}", found[0])), text)


def sets_variables(cursor: Cursor, ahead: int = 0) -> bool:
    return cursor.peek(ahead) in VARIABLE_WORDS and (cursor.at_name(ahead + 1) or cursor.peek(ahead + 1) == "(")


def read_set(cursor: Cursor) -> c.Command:
    if cursor.accept("TIME", "ZONE"):
        return c.SetSetting(language.TIME_ZONE.key, _time_zone(cursor))
    if sets_variables(cursor):
        cursor.expect_any(*VARIABLE_WORDS)
        return read_set_variables(cursor)
    if (cursor.at_name(1) or cursor.peek() == STRING) and cursor.accept("CATALOG"):
        return c.SetCatalog(cursor.string() if cursor.key == STRING else cursor.name())
    if cursor.key in ("ROLE", "PATH") and (cursor.at_name(1) or cursor.peek() == "("):
        raise unsupported(f"SET {cursor.key}", cursor.here())
    if cursor.accept("-", "V"):
        return c.ListSettings()
    rest = _rest(cursor)
    if not rest.fragment:
        return c.SetSetting()
    if (match := _SET.fullmatch(rest.fragment)) is None:
        raise error("INVALID_SET_SYNTAX", at=rest)
    return c.SetSetting(_unquoted(match["key"]), None if match["value"] is None else _unquoted(match["value"]))


def read_reset(cursor: Cursor) -> c.Command:
    rest = _rest(cursor)
    if rest.fragment and not re.fullmatch(_KEY, rest.fragment, re.ASCII):
        raise error("INVALID_RESET_COMMAND_FORMAT", at=rest)
    return c.ResetSetting(_unquoted(rest.fragment) or None)


def _rest(cursor: Cursor) -> Origin:
    """Passes all remaining text, comments included, and gives it without the semicolons at the end."""
    start = cursor.here().start
    cursor.index = cursor.keys.index(END, cursor.index)
    stop = cursor.here().start
    return Origin(cursor.text, start, start + len(cursor.text[start:stop].rstrip("; \t\r\n")))


def _unquoted(text: str) -> str:
    return text[1:-1].replace("``", "`") if len(text) > 1 and text[0] == text[-1] == "`" else text


def _time_zone(cursor: Cursor) -> str:
    if cursor.accept("LOCAL"):
        return language.TIME_ZONE.default_text
    if cursor.key == STRING:
        return cursor.string()
    if cursor.key != "INTERVAL":
        raise cursor.syntax_error()
    offset = read_interval(cursor)
    seconds, fraction = divmod(abs(offset.value), _SECOND)
    if not isinstance(offset.data_type, t.DayTimeIntervalType) or fraction or abs(offset.value) > _LARGEST_OFFSET:
        raise error("INVALID_INTERVAL_FORMAT.TIMEZONE_INTERVAL_OUT_OF_RANGE", at=offset.origin)
    clock = f"{seconds // 3600:02}:{seconds // 60 % 60:02}" + (f":{seconds % 60:02}" if seconds % 60 else "")
    return ("-" if offset.value < 0 else "+") + clock if seconds else "Z"
