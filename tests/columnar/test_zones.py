import datetime
import zoneinfo

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sparksql.columnar.zones import find_zone, instant_micros, wall_clock_micros

EPOCH = datetime.datetime(1970, 1, 1)
MICROSECOND = datetime.timedelta(microseconds=1)
AROUND_CHANGES = st.builds(
    lambda day, minutes: datetime.datetime.fromisoformat(day) + datetime.timedelta(minutes=30 * minutes),
    st.sampled_from(["2024-03-10", "2024-11-03", "2024-04-06", "2024-10-05", "2011-12-29", "1883-11-18", "2824-03-10"]),
    st.integers(0, 100),
)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.sampled_from(["America/Los_Angeles", "Australia/Lord_Howe", "Pacific/Apia"]),
    st.lists(AROUND_CHANGES | st.datetimes(datetime.datetime(2, 1, 1), datetime.datetime(9998, 1, 1)), max_size=8),
)
def test_conversions_agree_with_zoneinfo(name, moments):
    zone = zoneinfo.ZoneInfo(name)
    micros = np.array([(moment - EPOCH) // MICROSECOND for moment in moments], np.int64)
    ahead = [moment.replace(tzinfo=datetime.UTC).astimezone(zone).utcoffset() // MICROSECOND for moment in moments]
    assert (wall_clock_micros(micros, name) - micros).tolist() == ahead
    assert (micros - instant_micros(micros, name)).tolist() == [zone.utcoffset(m) // MICROSECOND for m in moments]


@pytest.mark.parametrize("name", ["America/Los_Angeles", "Pacific/Apia"])
def test_a_dense_batch_agrees_with_zoneinfo(name):
    zone = zoneinfo.ZoneInfo(name)
    moments = [datetime.datetime(2011, 1, 1) + datetime.timedelta(hours=hours) for hours in range(24 * 400)]
    micros = np.array([(moment - EPOCH) // MICROSECOND for moment in moments], np.int64)
    ahead = [moment.replace(tzinfo=datetime.UTC).astimezone(zone).utcoffset() // MICROSECOND for moment in moments]
    assert (wall_clock_micros(micros, name) - micros).tolist() == ahead
    assert (micros - instant_micros(micros, name)).tolist() == [zone.utcoffset(m) // MICROSECOND for m in moments]


@pytest.mark.parametrize(
    ("name", "minutes"), [("Z", 0), ("+8", 480), ("GMT-03:30", -210), ("UTC+0545", 345), ("+1:3", 63), ("IST", 330)]
)
def test_java_names(name, minutes):
    assert find_zone(name).utcoffset(datetime.datetime(2020, 1, 1)) == datetime.timedelta(minutes=minutes)


@pytest.mark.parametrize("name", ["", "utc", "+19:00", "+01:60", "Europe", "Mars/Olympus", "Europe/../UTC"])
def test_other_names_are_no_zone(name):
    assert find_zone(name) is None
