"""The names of time zones as Java prints them in English, as far as we know them."""

from __future__ import annotations

from datetime import datetime, timedelta

# The names on which Java and the time zone database agree.
_SHORT_NAMES = (
    "UTC GMT BST WET WEST CET CEST EET EEST MSK IST JST KST HKT EST EDT CST CDT MST MDT PST PDT HST AEST AEDT"
)
_NAMED_OTHERWISE = (
    "America/Adak America/Atka America/Indiana/Tell_City Asia/Gaza Asia/Hebron Pacific/Johnston US/Aleutian"
)
_NAMED_AT = datetime(2025, 1, 15)  # Java gives a place the names that it had then, whatever the date
# A long name belongs to the place and not to the short name: CST is kept in Chicago, Havana, Shanghai and Taipei.
_LONG_NAMES = {
    "UTC Etc/UTC": {"UTC": "Coordinated Universal Time"},
    "GMT Etc/GMT Europe/London": {"GMT": "Greenwich Mean Time", "BST": "British Summer Time"},
    "Europe/Dublin": {"GMT": "Greenwich Mean Time", "IST": "Irish Standard Time"},
    "Europe/Lisbon": {"WET": "Western European Standard Time", "WEST": "Western European Summer Time"},
    "Europe/Amsterdam Europe/Berlin Europe/Brussels Europe/Budapest Europe/Copenhagen Europe/Madrid Europe/Oslo "
    "Europe/Paris Europe/Prague Europe/Rome Europe/Stockholm Europe/Vienna Europe/Warsaw Europe/Zurich": {
        "CET": "Central European Standard Time",
        "CEST": "Central European Summer Time",
    },
    "Europe/Athens Europe/Bucharest Europe/Helsinki Europe/Kyiv": {
        "EET": "Eastern European Standard Time",
        "EEST": "Eastern European Summer Time",
    },
    "Europe/Moscow": {"MSK": "Moscow Standard Time"},
    "Asia/Calcutta Asia/Kolkata": {"IST": "India Standard Time"},
    "Asia/Shanghai": {"CST": "China Standard Time"},
    "Asia/Hong_Kong": {"HKT": "Hong Kong Standard Time"},
    "Asia/Seoul": {"KST": "Korean Standard Time"},
    "Asia/Tokyo": {"JST": "Japan Standard Time"},
    "Australia/Brisbane Australia/Melbourne Australia/Sydney": {
        "AEST": "Australian Eastern Standard Time",
        "AEDT": "Australian Eastern Daylight Time",
    },
    "America/New_York America/Toronto US/Eastern": {"EST": "Eastern Standard Time", "EDT": "Eastern Daylight Time"},
    "America/Chicago US/Central": {"CST": "Central Standard Time", "CDT": "Central Daylight Time"},
    "America/Denver America/Phoenix US/Mountain": {"MST": "Mountain Standard Time", "MDT": "Mountain Daylight Time"},
    "America/Los_Angeles America/Vancouver US/Pacific": {
        "PST": "Pacific Standard Time",
        "PDT": "Pacific Daylight Time",
    },
}


def _standard_offset(moment: datetime) -> timedelta:
    return (moment.utcoffset() or timedelta()) - (moment.dst() or timedelta())


def printed_name(zone: str, moment: datetime, is_long: bool) -> str | None:
    if _standard_offset(moment) != _standard_offset(_NAMED_AT.replace(tzinfo=moment.tzinfo)):
        return None  # the place kept another time then
    short = moment.tzname() or ""
    if is_long:
        return next((names.get(short) for zones, names in _LONG_NAMES.items() if zone in zones.split()), None)
    is_agreed = short in _SHORT_NAMES.split() and zone not in _NAMED_OTHERWISE.split()
    return short if is_agreed and ("/" in zone or short == zone) else None
