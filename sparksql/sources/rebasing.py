"""Dates and timestamps as Spark 2 and Hive store them.

They count by the Julian calendar before 1582-10-15, and before 1900 by a zone's present standard offset instead of
its local mean time. Rebasing keeps what the calendar and the clock show.
"""

from __future__ import annotations

import datetime
import re
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.columnar.values import Numbers, from_numbers, is_valid, numbers
from sparksql.columnar.zones import instant_micros, wall_clock_micros, zone_named
from sparksql.errors import error
from sparksql.version import SPARK_VERSION

VERSION_KEY, ZONE_KEY = "org.apache.spark.version", "org.apache.spark.timeZone"
LEGACY_KEY, LEGACY_INT96_KEY = "org.apache.spark.legacyDateTime", "org.apache.spark.legacyINT96"
FIRST_GREGORIAN_DAY = -141_427

_DAY = 86_400_000_000
_YEAR_1900 = -25_567 * _DAY
_JULIAN_DAYS_TO_1970, _GREGORIAN_DAYS_TO_1970 = 719_470, 719_468  # from March 1 of the year 0


def _drift(years: Numbers) -> Numbers:
    """The days by which the Julian calendar is behind, in years that begin in March."""
    return years // 100 - years // 400 - 2


def _from_julian(days: Numbers) -> Numbers:
    years = (4 * (days + _JULIAN_DAYS_TO_1970) + 3) // 1461
    return np.where(days < FIRST_GREGORIAN_DAY, days - _drift(years), days)


def _to_julian(days: Numbers) -> Numbers:
    """The ten days that were skipped in 1582 become the day after them."""
    centuries = (4 * (days + _GREGORIAN_DAYS_TO_1970) + 3) // 146_097
    return np.where(days < FIRST_GREGORIAN_DAY, np.minimum(days + _drift(centuries * 100), FIRST_GREGORIAN_DAY), days)


def _standard_offset(zone: str) -> int:
    moments = [datetime.datetime(2037, month, 1, tzinfo=zone_named(zone)) for month in (1, 7)]
    return min(moment.utcoffset() or datetime.timedelta() for moment in moments) // datetime.timedelta(microseconds=1)


class Rebase(NamedTuple):
    """What is done to ancient values: the `mode` of a setting, which an error names by its key."""

    mode: str
    zone: str
    setting: str = ""
    is_writing: bool = False

    def apply(self, array: pa.Array, data_type: t.DataType) -> pa.Array:
        """Takes a plain array of any atomic type."""
        if self.mode == "CORRECTED" or data_type not in (t.DATE, t.TIMESTAMP):
            return array
        valid, values = is_valid(array), numbers(array)
        ancient = (values < (FIRST_GREGORIAN_DAY if data_type == t.DATE else _YEAR_1900)) & valid
        if not ancient.any():
            return array
        if self.mode == "EXCEPTION":
            action = "WRITE" if self.is_writing else "READ"
            raise error(f"INCONSISTENT_BEHAVIOR_CROSS_VERSION.{action}_ANCIENT_DATETIME", setting=self.setting)
        values = values.astype(np.int64)
        values[ancient] = self._days(values[ancient]) if data_type == t.DATE else self._micros(values[ancient])
        return from_numbers(values, array.type, valid)

    def _days(self, days: Numbers) -> Numbers:
        return _to_julian(days) if self.is_writing else _from_julian(days)

    def _micros(self, micros: Numbers) -> Numbers:
        offset = _standard_offset(self.zone)
        days, times = np.divmod(wall_clock_micros(micros, self.zone) if self.is_writing else micros + offset, _DAY)
        clocks = self._days(days) * _DAY + times
        return clocks - offset if self.is_writing else instant_micros(clocks, self.zone)

    def for_file(self, key_values: Mapping[str, str], is_int96: bool = False) -> Rebase:
        """A file that Spark wrote says itself which calendar it has."""
        release = re.match(r"(\d{1,9})\.(\d{1,9})", key_values.get(VERSION_KEY, ""))
        if release is None:
            return self
        is_old = (int(release[1]), int(release[2])) < ((3, 1) if is_int96 else (3, 0))
        is_legacy = is_old or (LEGACY_INT96_KEY if is_int96 else LEGACY_KEY) in key_values
        return Rebase("LEGACY" if is_legacy else "CORRECTED", key_values.get(ZONE_KEY, self.zone))

    def key_values(self, is_int96: bool = False) -> dict[str, str]:
        """What a written file says of its calendar."""
        legacy = {LEGACY_INT96_KEY if is_int96 else LEGACY_KEY: "", ZONE_KEY: self.zone}
        return {VERSION_KEY: SPARK_VERSION} | (legacy if self.mode == "LEGACY" else {})
