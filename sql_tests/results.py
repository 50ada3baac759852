"""Results as text. The same code serves PySpark's rows and ours, so it imports neither."""

from __future__ import annotations

import datetime
import math
import re
from collections import Counter
from decimal import Decimal
from typing import Any

TOLERANCE = 1e-12

_FLOAT_MARK = "\0"  # stands on both sides of a float; in a string it would be escaped


class Result:
    """A query's schema and rows."""

    def __init__(self, frame: Any) -> None:
        types = [field.dataType for field in frame.schema.fields]
        self.has_columns = bool(types)
        self.schema = _escaped(frame.schema.simpleString())
        self._marked = [" | ".join(map(_value_text, row, types)) or "()" for row in frame.collect()]

    def lines(self, ordered: bool) -> list[str]:
        rows = [_unmarked(row) for row in self._marked]
        return [self.schema, *(rows if ordered else sorted(rows))]

    def matches(self, expected: list[str], ordered: bool, tolerance: float) -> bool:
        schema, *rows = expected
        if schema != self.schema or len(rows) != len(self._marked):
            return False
        if ordered:
            return all(_is_close(actual, row, tolerance) for actual, row in zip(self._marked, rows))
        unclaimed = Counter(rows)
        inexact = []
        for actual in self._marked:
            if unclaimed[_unmarked(actual)]:
                unclaimed[_unmarked(actual)] -= 1
            else:
                inexact.append(actual)
        for actual in inexact:
            partner = next((row for row in +unclaimed if _is_close(actual, row, tolerance)), None)
            if partner is None:
                return False
            unclaimed[partner] -= 1
        return True


def error_name(failure: BaseException) -> str:
    """The error's condition, or its class where Spark has not named one."""
    source: Any = getattr(failure, "java_exception", failure)
    condition = source.getCondition() if "getCondition" in dir(source) else None
    if condition and not condition.startswith("_LEGACY_ERROR"):
        return str(condition)
    return type(failure).__name__ if source is failure else str(source.getClass().getSimpleName())


def is_error(failure: BaseException, expected: str) -> bool:
    """Whether the failure has this condition, a subcondition of it, or a class of this name."""
    return f"{error_name(failure)}.".startswith(f"{expected}.") or expected == type(failure).__name__


def _value_text(value: Any, data_type: Any) -> str:
    match value:
        case None:
            return "NULL"
        case bool():
            return str(value).lower()
        case int():
            return str(value)
        case float():
            return f"{_FLOAT_MARK}{value!r}{_FLOAT_MARK}" if math.isfinite(value) and value else repr(value)
        case Decimal():  # PySpark's trailing zeros do not always follow the scale
            scaled = f"{value:.{data_type.scale}f}"
            return scaled if Decimal(scaled) == value else f"{value:f}"
        case str():
            return "'" + _escaped(value).replace("'", "\\'") + "'"
        case bytes() | bytearray():
            return f"X'{value.hex().upper()}'"
        case datetime.datetime() if data_type.typeName() == "timestamp":  # collected in this machine's zone
            return f"{value.astimezone(datetime.UTC).replace(tzinfo=None)}Z"
        case datetime.date() | datetime.time():
            return str(value)
        case datetime.timedelta():
            return f"{Decimal(value // datetime.timedelta.resolution).scaleb(-6).normalize():f}s"
        case list():
            return f"[{', '.join(_value_text(item, data_type.elementType) for item in value)}]"
        case dict():  # PySpark loses the order of entries
            entries = [
                f"{_value_text(key, data_type.keyType)}: {_value_text(item, data_type.valueType)}"
                for key, item in value.items()
            ]
            return f"{{{', '.join(sorted(entries))}}}"
        case tuple():
            return f"({', '.join(map(_value_text, value, [field.dataType for field in data_type.fields]))})"
    raise NotImplementedError(f"a value of type {data_type.simpleString()} has no text form")


def _escaped(text: str) -> str:
    return "".join(c if c.isprintable() and c != "\\" else c.encode("unicode_escape").decode() for c in text)


def _unmarked(row: str) -> str:
    return row.replace(_FLOAT_MARK, "")


def _is_close(marked: str, expected: str, tolerance: float) -> bool:
    if _unmarked(marked) == expected:
        return True
    pieces = marked.split(_FLOAT_MARK)
    match = re.fullmatch(r"(-?\d+(?:\.\d+)?(?:e[-+]\d+)?)".join(map(re.escape, pieces[::2])), expected)
    return match is not None and all(
        math.isclose(float(ours), float(theirs), rel_tol=tolerance)
        for ours, theirs in zip(pieces[1::2], match.groups())
    )
