"""Time zones by their Java names, and conversion between instants and wall clocks.

A wall-clock time that a zone skips moves forward by the length of the gap. One that it repeats is the earlier instant.
"""

from __future__ import annotations

import datetime
import functools
import os
import re
import time
import zoneinfo

import numpy as np
import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.columnar.arrays import arrow_type
from sparksql.columnar.values import Numbers, from_numbers, is_valid, numbers
from sparksql.errors import error

_MICROS = 1_000_000
_DAY = 86_400
_DAY_MICROS = _DAY * _MICROS
_EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)
# In seconds. No zone changed before 1800, and from 2100 on the rules repeat with the calendar, every 400 years.
_FIRST_CHANGE, _CYCLE_START, _CYCLE = -62_091 * _DAY, 47_482 * _DAY, 146_097 * _DAY
_PROBE_STEP = 3 * _DAY  # no zone has changed twice within this time
_ERA = 1000 * _PROBE_STEP
_PERIOD_BITS = 36  # of microseconds: 19 hours
_CHANGING = -1  # no offset has a fraction of a second

_OFFSET = re.compile(r"(?:UTC|GMT|UT)?([+-])(?:(\d)|(\d\d)(\d\d)?(\d\d)?|(\d\d?):(\d\d?)|(\d\d?):(\d\d):(\d\d))", re.A)
_SHORT_NAMES = dict(
    pair.split("=")
    for pair in """
    Z=+0 UT=+0 UTC=+0 GMT=+0 EST=-5 MST=-7 HST=-10 ACT=Australia/Darwin AET=Australia/Sydney
    AGT=America/Argentina/Buenos_Aires ART=Africa/Cairo AST=America/Anchorage BET=America/Sao_Paulo BST=Asia/Dhaka
    CAT=Africa/Harare CNT=America/St_Johns CST=America/Chicago CTT=Asia/Shanghai EAT=Africa/Addis_Ababa
    ECT=Europe/Paris IET=America/Indiana/Indianapolis IST=Asia/Kolkata JST=Asia/Tokyo MIT=Pacific/Apia NET=Asia/Yerevan
    NST=Pacific/Auckland PLT=Asia/Karachi PNT=America/Phoenix PRT=America/Puerto_Rico PST=America/Los_Angeles
    SST=Pacific/Guadalcanal VST=Asia/Ho_Chi_Minh
    """.split()  # noqa: SIM905
)


@functools.lru_cache(maxsize=1024)
def find_zone(name: str) -> datetime.tzinfo | None:
    """The zone of a region, an offset such as `+08:00` or `GMT-3`, or a short name such as `PST`."""
    name = _SHORT_NAMES.get(name, name)
    if offset := _OFFSET.fullmatch(name):
        hours, minutes, seconds, *_ = *(int(part) for part in offset.groups()[1:] if part), 0, 0
        span = datetime.timedelta(hours=hours, minutes=minutes, seconds=seconds)
        if max(minutes, seconds) > 59 or span > datetime.timedelta(hours=18):
            return None
        return datetime.timezone(-span if offset[1] == "-" else span)
    try:
        return zoneinfo.ZoneInfo(name) if re.fullmatch(r"[A-Z][\w/+-]+", name, re.A) else None
    except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError):
        return None


def zone_named(name: str) -> datetime.tzinfo:
    if (zone := find_zone(name)) is None:
        raise error("INVALID_TIMEZONE", zone=name)
    return zone


@functools.lru_cache(maxsize=4096)
def _changes(zone: datetime.tzinfo, era: int) -> list[tuple[int, int]]:
    """The era's first second and those at which the offset changes, each with the offset from then on."""

    def offset_at(second: int) -> int:
        offset = (_EPOCH + datetime.timedelta(seconds=second)).astimezone(zone).utcoffset()
        assert offset is not None
        return int(offset.total_seconds())

    # `zoneinfo` does not list its transitions, so they are found by probing.
    found = [(era * _ERA, offset_at(era * _ERA))]
    for before in range(era * _ERA, (era + 1) * _ERA, _PROBE_STEP):
        after = before + _PROBE_STEP
        if offset_at(after) != found[-1][1]:
            while after - before > 1:
                middle = (before + after) // 2
                before, after = (middle, after) if offset_at(middle) == found[-1][1] else (before, middle)
            found.append((after, offset_at(after)))
    return found


def fixed_offset(name: str) -> int | None:
    """In microseconds. None if the zone is unknown or its offset changes."""
    zone = find_zone(name)
    offset = None if zone is None else zone.utcoffset(None)
    return None if offset is None else int(offset.total_seconds()) * _MICROS


def _offsets(micros: Numbers, name: str, of_wall_clocks: bool) -> Numbers | int:
    zone = zone_named(name)
    if (fixed := fixed_offset(name)) is not None or not len(micros):
        return fixed or 0
    first, cycle_start, cycle = _FIRST_CHANGE * _MICROS, _CYCLE_START * _MICROS, _CYCLE * _MICROS
    least, most = int(micros.min()), int(micros.max())
    if least < first or most >= cycle_start + cycle:
        micros = np.where(micros < cycle_start, np.maximum(micros, first), cycle_start + (micros - cycle_start) % cycle)
        least, most = int(micros.min()), int(micros.max())
    eras = range((least // _MICROS - _DAY) // _ERA, (most // _MICROS + _DAY) // _ERA + 1)
    changes = np.array([change for era in eras for change in _changes(zone, era)]) * _MICROS
    starts, offsets = changes[np.append(True, np.diff(changes[:, 1]) != 0)].T
    starts = starts[1:]
    if of_wall_clocks:
        # Through a gap or an overlap, the old offset holds.
        starts = np.maximum.accumulate(starts + np.maximum(offsets[:-1], offsets[1:]))
    earliest, latest = np.searchsorted(starts, [least, most], side="right")
    if earliest == latest:
        return int(offsets[earliest])
    if (most - least) >> _PERIOD_BITS > len(micros):
        return offsets[np.searchsorted(starts, micros, side="right")]
    # A table gives the offset of each period. Only the rows of a period that holds a change are searched for.
    passed = np.searchsorted(starts, np.arange(least, most + (2 << _PERIOD_BITS), 1 << _PERIOD_BITS), side="right")
    table = np.where(passed[:-1] == passed[1:], offsets[passed[:-1]], _CHANGING)
    found = table.take((micros - least) >> _PERIOD_BITS)
    rows = np.flatnonzero(found == _CHANGING)
    found[rows] = offsets[np.searchsorted(starts, micros[rows], side="right")]
    return found


def wall_clock_micros(instants: Numbers, zone: str) -> Numbers:
    return instants + _offsets(instants, zone, of_wall_clocks=False)


def days_and_times(instants: Numbers, zone: str) -> tuple[Numbers, Numbers]:
    """The wall clock's days, and microseconds since midnight. Unlike their sum, these never overflow."""
    days = instants // _DAY_MICROS  # NumPy's divmod and % are several times slower
    times = instants - days * _DAY_MICROS + _offsets(instants, zone, of_wall_clocks=False)
    carried = times // _DAY_MICROS
    return days + carried, times - carried * _DAY_MICROS


def machine_time_zone() -> str:
    """The name of this machine's zone, or its present offset if it has no name."""
    name = os.environ.get("TZ", "/etc/localtime").removeprefix(":")
    if name.startswith("/"):
        name = (os.readlink(name) if os.path.islink(name) else name).partition("zoneinfo/")[2]
    # Only a region is safe to take: in TZ, "UTC+3" lies west of Greenwich, and to Spark it lies east.
    if "/" in name and find_zone(name) is not None:
        return name
    offset = time.strftime("%z")
    return "UTC" if offset == "+0000" else f"{offset[:3]}:{offset[3:5]}"


def instant_micros(wall_clocks: Numbers, zone: str, preferred_offsets: Numbers | None = None) -> Numbers:
    """Of two instants with one wall-clock time, `preferred_offsets` (in microseconds) may choose the later."""
    instants = wall_clocks - _offsets(wall_clocks, zone, of_wall_clocks=True)
    if preferred_offsets is None:
        return instants
    preferred = wall_clocks - preferred_offsets
    if np.array_equal(preferred, instants):
        return instants
    return np.where(wall_clock_micros(preferred, zone) == wall_clocks, preferred, instants)


def _convert(array: pa.Array, zone: str, target: t.DataType) -> pa.Array:
    if zone_named(zone) == datetime.UTC:
        return array.view(arrow_type(target))
    valid = is_valid(array)
    convert = instant_micros if target == t.TIMESTAMP else wall_clock_micros
    return from_numbers(convert(numbers(array) * valid, zone), arrow_type(target), valid)


def to_wall_clock(array: pa.Array, zone: str) -> pa.Array:
    """From a plain TIMESTAMP array to a TIMESTAMP_NTZ one."""
    return _convert(array, zone, t.TIMESTAMP_NTZ)


def to_instant(array: pa.Array, zone: str) -> pa.Array:
    """From a plain TIMESTAMP_NTZ array to a TIMESTAMP one."""
    return _convert(array, zone, t.TIMESTAMP)
