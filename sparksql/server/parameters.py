"""Bound parameters as JSON, on their way from our client to the server. They never become SQL text."""

from __future__ import annotations

import base64
import datetime
import decimal
import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

from sparksql.errors import error

Parameters: TypeAlias = Mapping[str, Any] | Sequence[Any] | None

_MICROSECOND = datetime.timedelta(microseconds=1)
_MOST_DEPTH = 50

_READERS: dict[str, Callable[[Any], Any]] = {
    "binary": base64.b64decode,
    "decimal": decimal.Decimal,
    "timestamp": datetime.datetime.fromisoformat,
    "date": datetime.date.fromisoformat,
    "interval": lambda micros: micros * _MICROSECOND,
}


def _written(value: Any) -> Any:
    match value:
        case None | bool() | int() | float() | str():
            return value
        case list() | tuple():
            return list(map(_written, value))
        case bytes() | bytearray():
            return {"binary": base64.b64encode(value).decode()}
        case decimal.Decimal():
            return {"decimal": str(value)}
        case datetime.datetime():
            # A time with no zone is on the client's clock. At the ends of the calendar, Python cannot tell the offset.
            near = value.replace(year=2000) if value.year in (datetime.MINYEAR, datetime.MAXYEAR) else value
            zoned = value if value.utcoffset() is not None else value.replace(tzinfo=_machine_zone(near))
            return {"timestamp": datetime.datetime.isoformat(zoned)}
        case datetime.date():
            return {"date": value.isoformat()}
        case datetime.timedelta():
            return {"interval": value // _MICROSECOND}
    if type(value).__module__ == "numpy" and value.dtype.kind in "biufU":
        return value.tolist()
    raise error("UNSUPPORTED_DATA_TYPE", type=type(value).__name__)


def _machine_zone(moment: datetime.datetime) -> datetime.tzinfo:
    instant = datetime.datetime.astimezone(moment, datetime.UTC)
    return datetime.timezone(moment - instant.replace(tzinfo=None))


def _read(item: Any, depth: int = 0) -> Any:
    if depth > _MOST_DEPTH:
        raise ValueError(f"they nest more than {_MOST_DEPTH} deep")
    if isinstance(item, dict):
        [(kind, content)] = item.items()
        return _READERS[kind](content)
    return [_read(element, depth + 1) for element in item] if isinstance(item, list) else item


def write_parameters(parameters: Mapping[str, Any] | Sequence[Any]) -> str:
    if isinstance(parameters, Mapping):
        return json.dumps({name: _written(value) for name, value in parameters.items()})
    return json.dumps(list(map(_written, parameters)))


def read_parameters(text: str) -> Parameters:
    try:
        items = json.loads(text)
        return {name: _read(item) for name, item in items.items()} if isinstance(items, dict) else _read(list(items))
    except (ValueError, TypeError, LookupError, ArithmeticError, RecursionError) as failure:
        raise error("INVALID_SERVER_REQUEST", problem=f"its parameters cannot be read ({failure})") from None
