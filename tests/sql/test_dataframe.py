import pytest

from sparksql import StorageLevel
from sparksql.errors import PySparkException
from sparksql.sql import Row
from sparksql.sql import functions as F

NAN = float("nan")


@pytest.fixture
def boats(spark):
    rows = [(1, "tern", "north", 4.5), (2, "gull", "north", 11.0), (3, "skua", "south", None), (4, None, None, 7.0)]
    return spark.createDataFrame(rows, "hull int, name string, dock string, metres double")


@pytest.fixture
def docks(spark):
    return spark.createDataFrame([("north", 30), ("east", 12)], "dock string, fee int")


def rows(frame):
    return [tuple(row) for row in frame.collect()]


def bag(frame):
    return sorted(rows(frame), key=repr)


def condition_of(action):
    with pytest.raises(PySparkException) as caught:
        action()
    return caught.value.getCondition().partition(".")[0]


def test_select_takes_names_columns_lists_and_stars(boats):
    assert boats.select("HULL", boats.name, F.col("metres") * 2).columns == ["HULL", "name", "(metres * 2)"]
    assert boats.select(["dock", boats[0]]).columns == boats[["dock", "hull"]].columns == ["dock", "hull"]
    assert boats.alias("b").select("b.*").columns == boats.select("*").columns == boats.columns
    assert rows(boats.selectExpr("hull + 1 AS next").where("next > 4")) == [(5,)]


def test_names_with_dots_spaces_and_backticks_stay_names(spark):
    frame = spark.createDataFrame([(1, 2, 3, (4,))], "`a.b` int, `c d` int, `e``f` int, a struct<b:int>")
    assert rows(frame.select("`a.b`", "c d", "`e``f`", "a.b", frame["a.b"], frame.a.b)) == [(1, 2, 3, 4, 4, 4)]
    assert frame.select(frame["a.b"]).columns == ["b"]
    assert frame.withColumnRenamed("a.b", "x").drop("c d").columns == ["x", "e`f", "a"]


def test_with_column_replaces_in_place_and_appends(boats):
    changed = boats.withColumns({"NAME": F.lit("x"), "twice": boats.hull * 2}).drop("dock", boats.metres, "absent")
    assert changed.columns == ["hull", "NAME", "twice"]
    assert changed.orderBy("hull").first() == Row(hull=1, NAME="x", twice=2)


def test_renames_apply_one_after_the_other(boats):
    assert boats.withColumnsRenamed({"hull": "name", "name": "z", "absent": "q"}).columns[:2] == ["z", "z"]


def test_a_long_chain_of_calls(spark):
    frame = spark.range(2)
    for _ in range(300):
        frame = frame.withColumn("id", frame.id + 1)
    assert bag(frame) == [(300,), (301,)]


def test_one_named_column_used_twice_gives_two_columns(spark):
    doubled = (F.col("id") * 2).alias("id")
    assert rows(spark.range(3, 4).select(doubled).select(doubled, doubled)) == [(12, 12)]


def test_operators(boats):
    hull = boats.hull
    computed = boats.where(hull == 3).select(10 - hull, hull / 2, 7 % hull, -hull, 2**hull, hull.bitwiseXOR(1))
    assert rows(computed) == [(7, 1.5, 1, -3, 8.0, 2)]
    assert bag(boats[(hull != 1) & ~hull.isin(2, 9) | boats.name.startswith("te")].select(hull)) == [(1,), (3,), (4,)]
    assert boats.where(hull.between(2, 3) & boats.metres.eqNullSafe(None)).count() == 1
    assert boats.where(hull.isin([])).count() == 0


def test_when_chains(boats):
    size = F.when(boats.metres > 10, "long").when(boats.metres > 5, "middling")
    assert rows(boats.orderBy("hull").select(size, size.otherwise("short"))) == [
        (None, "short"),
        ("long", "long"),
        (None, "short"),
        ("middling", "middling"),
    ]


@pytest.mark.parametrize(
    ("keys", "options", "hulls"),
    [
        (["metres"], {}, [3, 1, 4, 2]),
        (["metres"], {"ascending": False}, [2, 4, 1, 3]),
        ([["dock", "hull"]], {"ascending": [0, 1]}, [3, 1, 2, 4]),
        ([-4], {}, [2, 4, 1, 3]),
    ],
)
def test_sort_forms(boats, keys, options, hulls):
    assert [row.hull for row in boats.sort(*keys, **options).collect()] == hulls


def test_null_placement_limit_offset_and_tail(boats):
    ordered = boats.orderBy(F.desc_nulls_first("metres")).select("hull")
    assert rows(ordered.offset(1).limit(2)) == [(2,), (4,)]
    assert ordered.tail(2) == [Row(hull=4), Row(hull=1)]
    assert (ordered.head(), ordered.take(0), ordered.limit(0).first()) == (Row(hull=3), [], None)
    assert (ordered.isEmpty(), ordered.where("hull > 9").isEmpty()) == (False, True)


@pytest.mark.parametrize(
    ("how", "count"),
    [("inner", 2), ("left_outer", 4), ("RIGHT", 3), ("outer", 5), ("leftsemi", 2), ("anti", 2), ("cross", 2)],
)
def test_join_types(boats, docks, how, count):
    assert boats.join(docks, "dock", how).count() == count
    assert boats.join(docks, [boats.dock == docks.dock, docks.fee > 0], how).count() == count


def test_columns_of_a_join_are_told_apart_by_their_frames(boats, docks):
    joined = boats.join(F.broadcast(docks), boats.dock == docks.dock, "right")
    assert bag(joined.select(docks["*"], boats.dock).distinct()) == [("east", 12, None), ("north", 30, "north")]
    assert joined.select(F.struct(docks["*"])).columns == ["struct(dock, fee)"]
    assert joined.drop(boats.dock).columns == ["hull", "name", "metres", "dock", "fee"]
    assert condition_of(lambda: joined.select("dock")) == "AMBIGUOUS_REFERENCE"


def test_self_joins(boats):
    long = boats.where("metres > 5")
    assert boats.join(long, boats.hull == long.hull).count() == 2
    one, other = boats.alias("a"), boats.alias("b")
    assert bag(one.join(other, F.col("a.hull") + 3 == F.col("b.hull")).select("a.hull", "b.hull")) == [(1, 4)]


def test_grouping(boats):
    assert bag(boats.groupBy("dock").count()) == [("north", 2), ("south", 1), (None, 1)]
    assert boats.groupBy(3).max().columns == ["dock", "max(hull)", "max(metres)"]
    assert rows(boats.agg({"metres": "mean"})) == [(7.5,)]
    assert rows(boats.agg(F.countDistinct("dock"), F.count("*"), F.count("name"))) == [(2, 4, 3)]
    parity = boats.groupBy((boats.hull % 2).alias("odd"), F.lit(2)).agg(F.sum("hull").alias("total"))
    assert (parity.columns, bag(parity)) == (["odd", "2", "total"], [(0, 2, 6), (1, 2, 4)])


def test_rollup_and_cube(boats):
    known = boats.where("hull < 3")
    assert bag(known.rollup("dock", "hull").count()) == [
        ("north", 1, 1),
        ("north", 2, 1),
        ("north", None, 2),
        (None, None, 2),
    ]
    assert bag(known.rollup("dock").agg(F.grouping("dock"), F.grouping_id())) == [("north", 0, 0), (None, 1, 1)]
    assert known.cube("dock", "hull").count().count() == 6
    assert known.groupingSets([["hull"], []], "hull").count().count() == 3


def test_set_operations(spark):
    left, right = spark.createDataFrame([1, 1, 1, 2], "int"), spark.createDataFrame([1, 1, 3], "int")
    assert left.union(right).count() == 7
    assert (bag(left.intersect(right)), bag(left.subtract(right))) == ([(1,)], [(2,)])
    other = spark.sql("SELECT 'x' AS tag, 9 AS value")
    assert bag(right.distinct().unionByName(other, allowMissingColumns=True)) == [(1, None), (3, None), (9, "x")]


def test_duplicates_and_partitions_keep_the_rows(boats):
    assert boats.dropDuplicates(["dock"]).count() == 3
    for spread in (boats.repartition(3), boats.repartition(5, "dock"), boats.repartition("hull").coalesce(1)):
        assert sorted(spread.toLocalIterator()) == sorted(boats.collect())


def test_missing_values(spark):
    rows_in = [(1, 1.5, "a", True), (None, NAN, None, None), (2, None, "b", False)]
    frame = spark.createDataFrame(rows_in, "n int, x double, s string, b boolean")
    assert [frame.dropna().count(), frame.na.drop("all").count(), frame.dropna(thresh=3).count()] == [1, 2, 2]
    assert frame.dropna(subset="x").count() == 1
    assert rows(frame.fillna(2.7))[1] == (2, 2.7, None, None)
    assert rows(frame.na.fill("?").fillna(True).fillna(0, ["x"]))[1] == (None, 0.0, "?", True)
    assert rows(frame.fillna({"n": "5", "S": 3}).select("n", "s"))[1] == (5, "3")
    assert rows(frame.replace([1, 2], [2, 1]).replace("a", None).select("n", "s")) == [
        (2, None),
        (None, None),
        (1, "b"),
    ]
    assert rows(frame.na.replace({NAN: 0.5}, subset="x").select("x")) == [(1.5,), (0.5,), (None,)]


def test_caching(spark, boats):
    assert boats.persist(StorageLevel.DISK_ONLY).cache().storageLevel == StorageLevel.DISK_ONLY
    assert boats.where("hull > 2").count() == 2
    assert not boats.unpersist().is_cached


@pytest.mark.parametrize(
    ("mistake", "condition"),
    [
        (lambda df: df["hul"], "UNRESOLVED_COLUMN"),
        (lambda df: df.select("hul"), "UNRESOLVED_COLUMN"),
        (lambda df: df.fillna(0, ["hul"]), "UNRESOLVED_COLUMN"),
        (lambda df: df.hul, "ATTRIBUTE_NOT_SUPPORTED"),
        (lambda df: df.select(1), "NOT_EXPECTED_TYPE"),
        (lambda df: df.withColumn("one", 1), "NOT_EXPECTED_TYPE"),
        (lambda df: df.select("a..b"), "INVALID_ATTRIBUTE_NAME_SYNTAX"),
        (lambda df: df.join(df, "hull", "sideways"), "UNSUPPORTED_JOIN_TYPE"),
        (lambda df: df.toDF("one"), "ASSIGNMENT_ARITY_MISMATCH"),
        (lambda df: df.take(-1), "INVALID_LIMIT_LIKE_EXPRESSION"),
        (lambda df: df.sort(0), "ZERO_INDEX"),
        (lambda df: df.where(df.hull > 1 and df.hull < 3), "CANNOT_CONVERT_COLUMN_INTO_BOOL"),
        (lambda df: df.replace(1, "one"), "MIXED_TYPE_REPLACEMENT"),
        (lambda df: df.write.mode("merge"), "INVALID_SAVE_MODE"),
    ],
)
def test_mistakes_raise_at_once(boats, mistake, condition):
    assert condition_of(lambda: mistake(boats)) == condition
