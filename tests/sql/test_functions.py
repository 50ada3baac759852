import datetime

import pytest

from sparksql.sql import functions as F


@pytest.mark.parametrize(
    ("make", "value"),
    [
        (lambda: F.upper("s"), "A-B"),
        (lambda: F.concat("s", "sep"), "a-ba"),
        (lambda: F.concat_ws("sep", "s", "sep"), "a-bsepa"),
        (lambda: F.lpad("sep", 3, "s"), "ssa"),
        (lambda: F.instr("s", "b"), 3),
        (lambda: F.locate("b", "s", pos=2), 3),
        (lambda: F.trim("s", "sep"), "-b"),
        (lambda: F.round("x", scale=1), 2.3),
        (lambda: F.round(F.col("x"), None), 2.0),
        (lambda: F.pow(2, "n"), 8.0),
        (lambda: F.log(3.0, "n"), 1.0),
        (lambda: F.array(["n", "n"]), [3, 3]),
        (lambda: F.array_contains(F.array("sep"), "a"), True),
        (lambda: F.element_at(F.create_map("sep", "n"), "a"), 3),
        (lambda: F.struct("n", F.lit(1).alias("one")).one, 1),
        (lambda: F.date_add(F.lit(datetime.date(2030, 1, 30)), "n"), datetime.date(2030, 2, 2)),
        (lambda: F.make_dt_interval(hours="n"), datetime.timedelta(hours=3)),
        (lambda: F.timestamp_diff("hour", F.timestamp_seconds("n"), F.timestamp_seconds(F.lit(7203))), 2),
        (lambda: F.expr("n + 1"), 4),
        (lambda: F.call_function("ABS", "n"), 3),
    ],
)
def test_a_string_names_a_column_unless_pyspark_takes_it_as_a_value(spark, make, value):
    frame = spark.createDataFrame([("a-b", "a", 3, 2.25)], "s string, sep string, n int, x double")
    assert frame.select(make()).first()[0] == value


def test_star_import_leaves_pythons_own_names_alone():
    names = {}
    exec("from sparksql.sql.functions import *", names)
    assert {"col", "lit", "sum", "upper", "countDistinct"} <= names.keys()
    assert not {"int", "float", "len", "map", "range", "date", "any"} & names.keys()


def test_a_missing_function_is_named():
    with pytest.raises(AttributeError, match=r"upper.*`uper`"):
        F.uper("s")


def test_an_unknown_keyword_is_refused():
    with pytest.raises(TypeError, match="digits"):
        F.round("x", digits=2)
    with pytest.raises(TypeError, match="'col'"):
        F.round(scale=2)
