"""PEP 249's type objects and constructors."""

from __future__ import annotations

import datetime
import re

from sparksql.client.errors import NotSupportedError


class _TypeGroup:
    """Equal to the names of some of Spark's types, which are the type codes in a cursor's `description`."""

    def __init__(self, names: str) -> None:
        self._names = frozenset(names.split())

    def __eq__(self, other: object) -> bool:
        return other is self or (isinstance(other, str) and re.split(r"[(< ]", other)[0] in self._names)

    def __hash__(self) -> int:
        return hash(self._names)


STRING = _TypeGroup("string")
BINARY = _TypeGroup("binary")
NUMBER = _TypeGroup("tinyint smallint int bigint float double decimal")
DATETIME = _TypeGroup("date timestamp timestamp_ntz interval")
ROWID = _TypeGroup("")

Binary = bytes
Date, DateFromTicks = datetime.date, datetime.date.fromtimestamp
Timestamp, TimestampFromTicks = datetime.datetime, datetime.datetime.fromtimestamp


def Time(hour: int, minute: int, second: int) -> datetime.time:
    raise NotSupportedError("sparksql has no type for a time of day.", "0A000")


def TimeFromTicks(ticks: float) -> datetime.time:
    moment = TimestampFromTicks(ticks)
    return Time(moment.hour, moment.minute, moment.second)
