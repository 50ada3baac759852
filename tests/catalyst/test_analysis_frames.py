"""How the columns of DataFrames are found again after joins, unions and projections."""

import pytest

from sparksql.errors import AnalysisException
from sparksql.sql import functions as F


@pytest.fixture
def staff(spark):
    return spark.sql("VALUES (1, NULL), (2, 1), (3, 1) AS v(id, boss)")


@pytest.fixture
def desks(spark):
    return spark.sql("VALUES (1, 'window'), (4, 'door') AS v(id, place)")


def rows(frame):
    return sorted(map(tuple, frame.collect()), key=repr)


def condition_of(build):
    with pytest.raises(AnalysisException) as raised:
        build()
    return raised.value.getCondition()


def test_a_self_join_tells_its_sides_apart_by_frame(staff):
    juniors = staff.filter("boss IS NOT NULL")
    joined = staff.join(juniors, staff.id == juniors.boss)
    assert rows(joined.select(staff.id, juniors.id)) == [(1, 2), (1, 3)]
    assert rows(juniors.join(staff, staff.id == juniors.boss).select(staff.id, juniors.id)) == [(1, 2), (1, 3)]
    assert rows(joined.drop(juniors.id, staff.boss)) == [(2, 1), (3, 1)]  # Spark drops the left `id`


def test_a_column_equal_to_itself_compares_the_two_sides(staff):
    joined = staff.join(staff, staff.id == staff.id)
    assert rows(joined.drop(staff.id, "boss")) == [(1,), (2,), (3,)]


def test_a_column_of_both_sides_is_ambiguous(staff):
    both = staff.alias("a").join(staff.alias("b"), F.col("a.id") == F.col("b.boss"))
    assert condition_of(lambda: both.select(staff.id)) == "AMBIGUOUS_COLUMN_REFERENCE"
    assert condition_of(lambda: staff.join(staff, staff.id == staff.boss)) == "AMBIGUOUS_COLUMN_REFERENCE"
    assert rows(both.select("b.id")) == [(2,), (3,)]


def test_one_aliased_column_can_serve_two_frames(staff, desks):
    marked = (F.col("id") * 10).alias("mark")
    assert rows(staff.select(marked).filter("mark = 30").crossJoin(desks.select(marked))) == [(30, 10), (30, 40)]


def test_a_column_of_another_frame_is_missing(staff, desks):
    missing = "MISSING_ATTRIBUTES.RESOLVED_ATTRIBUTE_"
    assert condition_of(lambda: staff.select(desks.place)) == missing + "MISSING_FROM_INPUT"
    assert condition_of(lambda: staff.select(desks.id)) == missing + "APPEAR_IN_OPERATION"


def test_a_column_is_nullable_above_an_outer_join(staff, desks):
    joined = staff.join(desks, staff.id == desks.id, "left").select(staff.id, desks.id, desks.id.isNull())
    assert [field.nullable for field in joined.schema] == [False, True, False]
    assert rows(joined) == [(1, 1, False), (2, None, True), (3, None, True)]


def test_the_keys_of_a_join_by_name_stay_within_reach(staff, desks):
    joined = staff.join(desks, "id", "full")
    assert rows(joined.filter(staff.id.isNull())) == [(4, None, "door")]
    assert rows(joined.select("place").select(desks.id).dropna()) == [(1,), (4,)]


def test_a_column_is_found_through_unions_and_deduplication(staff):
    assert rows(staff.union(staff).filter(staff.id > 2).select(staff.boss)) == [(1,), (1,)]
    firsts = staff.filter("id < 3").dropDuplicates(["boss"])
    assert firsts.schema == staff.schema
    assert rows(firsts.select(staff.id)) == [(1,), (2,)]


def test_filters_and_sorts_use_columns_that_were_left_out(staff):
    bosses = staff.select("boss").limit(5)
    assert rows(bosses.filter("id = 2")) == [(1,)]
    assert bosses.sort(staff.id.desc()).collect() == [(1,), (1,), (None,)]
    assert rows(staff.withColumn("id", -staff.id).filter(staff.id == 3)) == [(-3, 1)]
    assert condition_of(lambda: bosses.select("id")) == "UNRESOLVED_COLUMN.WITH_SUGGESTION"
    assert condition_of(lambda: bosses.alias("b").filter("id = 2")) == "UNRESOLVED_COLUMN.WITH_SUGGESTION"


def test_filters_over_groups_use_further_aggregates(staff):
    teams = staff.groupBy("boss").count()
    assert rows(teams.filter(F.max("id") == 3)) == [(1, 2)]
    assert rows(teams.filter(F.max("id") < 3).sort(F.min("id"))) == [(None, 1)]
    assert rows(teams) == [(1, 2), (None, 1)]


def test_group_by_titles_a_cast_in_full(staff):
    as_text = staff.id.cast("string")
    assert (staff.select(as_text).columns, staff.groupBy(as_text).count().columns) == (
        ["id"],
        ["CAST(id AS STRING)", "count"],
    )


def test_union_by_name_matches_struct_fields_too(spark):
    first = spark.sql("SELECT 1 AS a, named_struct('x', 2, 'y', 3) AS s")
    second = spark.sql("VALUES (named_struct('z', 4, 'x', 5), 6), (NULL, 7) AS v(S, b)")
    union = first.unionByName(second, allowMissingColumns=True)
    assert union.schema.simpleString() == "struct<a:int,s:struct<x:int,y:int,z:int>,b:int>"
    assert rows(union) == [(1, (2, 3, None), None), (None, None, 7), (None, (5, None, 4), 6)]
    assert condition_of(lambda: first.unionByName(second)) == "UNRESOLVED_COLUMN_AMONG_FIELD_NAMES"


def test_distinct_over_no_columns(staff):
    assert (staff.select().distinct().count(), staff.limit(0).select().distinct().count()) == (1, 0)


def test_a_long_chain_shares_the_plan_below(staff):
    frame = staff
    for _ in range(3000):
        below, frame = frame, frame.withColumn("boss", frame.boss + staff.id)
    assert frame._plan.child is below._plan
    assert frame.dtypes == staff.dtypes


def test_a_union_by_name_arranges_the_structs_in_arrays(spark):
    first = spark.sql("SELECT array(array(named_struct('a', id, 'b', 'x'))) c FROM range(1)")
    second = spark.sql("SELECT array(array(named_struct('b', 'y', 'a', 2), NULL), NULL) c")
    assert first.unionByName(second).collect() == [([[(0, "x")]],), ([[(2, "y"), None], None],)]
    third = spark.sql("SELECT array(array(named_struct('z', true))) c")
    filled = first.unionByName(third, allowMissingColumns=True)
    assert filled.collect() == [([[(0, "x", None)]],), ([[(None, None, True)]],)]
    with pytest.raises(AnalysisException, match="`a`"):
        first.unionByName(third)
