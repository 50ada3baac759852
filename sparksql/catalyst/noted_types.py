"""Types that ORC and Avro have no names for. Spark notes them beside the integers that they are stored as."""

from sparksql.catalyst import types as t

NOTED_TYPES: dict[str, t.DataType] = {
    noted.simpleString(): noted
    for noted in (
        *[
            kind(first, last)
            for kind in (t.YearMonthIntervalType, t.DayTimeIntervalType)
            for last in range(len(kind.units))
            for first in range(last + 1)
        ],
        *map(t.TimeType, range(t.MAX_TIME_PRECISION + 1)),
        t.TIMESTAMP_NTZ,
    )
}
NOTE_KEY = "spark.sql.catalyst.type"


def integer_for(noted: t.DataType) -> t.DataType:
    return t.INT if isinstance(noted, t.YearMonthIntervalType) else t.LONG
