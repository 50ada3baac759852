import pytest

from sparksql.errors import PySparkException

BOTH_SEASONS = "SELECT date_format(make_timestamp(2020, m, 1, 0, 0, 0), 'zzzz') FROM VALUES 1, 7 t(m)"


@pytest.mark.parametrize(
    ("zone", "names"),
    [
        ("UTC", ["Coordinated Universal Time"] * 2),
        ("America/Chicago", ["Central Standard Time", "Central Daylight Time"]),
        ("Asia/Shanghai", ["China Standard Time"] * 2),
        ("Europe/Paris", ["Central European Standard Time", "Central European Summer Time"]),
    ],
)
def test_long_names(spark, zone, names):
    spark.conf.set("spark.sql.session.timeZone", zone)
    assert [name for (name,) in spark.sql(BOTH_SEASONS).collect()] == names


@pytest.mark.parametrize(("zone", "pattern"), [("Asia/Taipei", "zzzz"), ("America/Whitehorse", "z")])
def test_a_name_that_may_not_be_javas_is_refused(spark, zone, pattern):
    spark.conf.set("spark.sql.session.timeZone", zone)
    with pytest.raises(PySparkException, match=f"pattern {pattern} for this time in the zone {zone}"):
        spark.sql(BOTH_SEASONS.replace("zzzz", pattern)).collect()
