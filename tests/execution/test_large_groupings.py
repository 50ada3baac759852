"""The ways of grouping and joining that only many rows call for, against DuckDB."""

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from sparksql.catalyst.optimizer import distinct
from sparksql.errors import PySparkException
from sparksql.execution import join_reduction

ROWS = 700_000
CALLS = "count(*), count(v), sum(v), min(word), count(*) FILTER (WHERE v > 20)"


def with_nulls(random, values):
    return pa.array(values, mask=random.random(len(values)) < 0.02)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    random, places, folder = np.random.default_rng(5), np.arange(ROWS), tmp_path_factory.mktemp("groupings")
    words = pa.array([f"w{number}" for number in range(40)])
    facts = {
        "ordered": with_nulls(random, places // 3),
        "shuffled_nearby": places // 50_000 * 20_000 + random.integers(0, 20_000, ROWS),
        "line": places % 3,
        "parent": places // 3,
        "few": with_nulls(random, random.integers(-3, 4, ROWS)),
        "drifting": places // 9000 + random.integers(0, 50, ROWS),
        "extreme": random.integers(0, 5, ROWS) + np.where(places < 300_000, 2**63 - 5, -(2**63)),
        "many": random.integers(0, 2**40, ROWS),
        "cyclic": places % 90_000,
        "word": words.take(with_nulls(random, random.integers(0, 10, ROWS) + places // 25_000)),
        "v": with_nulls(random, random.integers(0, 40, ROWS)),
    }
    pq.write_table(pa.table(facts), folder / "facts.parquet", row_group_size=50_000)
    keys = np.arange(5000)
    names = {"id": keys, "name": [f"name {key % 70}" for key in keys], "share": keys % 7 / 2, "odd": keys * 2 + 1}
    pq.write_table(pa.table(names), folder / "names.parquet")
    return folder


@pytest.fixture
def check(spark, folder):
    peer = duckdb.connect()
    for name in ("facts", "names"):
        spark.read.parquet(f"{folder}/{name}.parquet").createOrReplaceTempView(name)
        peer.read_parquet(f"{folder}/{name}.parquet").create_view(name)

    def check(query, shows=""):
        ours, expected = spark.sql(query).toArrow(), peer.sql(query)
        ours = ours.rename_columns([f"c{place}" for place in range(ours.num_columns)])
        peer.register("ours", ours)
        differing = f"(FROM ours EXCEPT ALL ({query})) UNION ALL (({query}) EXCEPT ALL FROM ours) LIMIT 5"
        assert (peer.sql(differing).fetchall(), ours.num_columns) == ([], len(expected.columns))
        assert shows in spark.sql(f"EXPLAIN {query}").first()[0]

    return check


@pytest.mark.parametrize(
    "keys", ["few", "drifting, few", "extreme", "word, few > 0", "length(word), line", "cyclic", "many"]
)
def test_keys_of_every_habit(check, keys):
    check(f"SELECT {keys}, {CALLS} FROM facts GROUP BY {keys}")


@pytest.mark.parametrize("how", ["INNER", "LEFT"])
def test_keys_that_a_build_side_decides(check, how):
    check(f"SELECT share, odd % 3, few, {CALLS} FROM facts {how} JOIN names ON cyclic = id GROUP BY 1, 2, 3")


@pytest.mark.parametrize("keys", ["ordered", "shuffled_nearby", "few, ordered"])
def test_clustered_groups_skip_the_shuffle(check, keys):
    check(f"SELECT {keys}, {CALLS} FROM facts GROUP BY {keys}", "GroupsOfOneBatch")


@pytest.mark.parametrize(
    "sets",
    [
        "ROLLUP (word, few, line)",
        "CUBE (word, few, line)",
        "GROUPING SETS ((word, few), (word), (word), (line), ())",
    ],
)
def test_grouping_sets_come_from_finer_ones(check, sets):
    check(f"SELECT word, few, line, grouping(few), count(*), sum(v), max(many) FROM facts GROUP BY {sets}", "Reuse")


@pytest.mark.parametrize(
    "condition",
    [
        "a.parent = b.parent AND a.line = b.line",  # sorted by one key
        "a.many = b.many AND a.few = b.few",  # hashed, and indexed by region
        "a.cyclic = b.cyclic AND a.word = b.word",  # with long chains
    ],
)
@pytest.mark.parametrize("how", ["INNER", "FULL"])
def test_joins_on_several_keys(check, condition, how):
    check(f"SELECT count(*), sum(a.v * b.drifting), count(b.line) FROM facts a {how} JOIN facts b ON {condition}")


@pytest.mark.parametrize("key", ["id", "odd", "4999 - id", "id % 3000"])
@pytest.mark.parametrize("how", ["INNER", "LEFT"])
def test_joins_on_keys_in_any_order(check, key, how):
    check(
        f"SELECT count(*), sum(odd), sum(k) FROM facts {how} JOIN (SELECT *, {key} AS k FROM names) ON cyclic - 9 = k"
    )


def test_a_later_join_filters_before_an_earlier_one_multiplies(check):
    pairs = "SELECT a.parent FROM facts a JOIN facts b ON a.parent = b.parent WHERE a.v <> b.v"
    check(f"SELECT count(*), sum(id) FROM names WHERE odd IN ({pairs})")


def test_distinct_counts_of_a_rare_and_a_common_value(check):
    check("SELECT count(DISTINCT many), count(DISTINCT word), sum(v) FROM facts")


@pytest.mark.parametrize(
    "query",
    [
        "SELECT count(DISTINCT cyclic), count(DISTINCT word), sum(v) FROM facts WHERE line < 2",
        """SELECT few + 1, count(DISTINCT v) FILTER (WHERE few > 0), count(*), sum(DISTINCT v) FILTER (WHERE few > 1),
                  max(DISTINCT word), min(v) FILTER (WHERE few < 0) FROM facts GROUP BY 1""",
        "SELECT count(DISTINCT v), count(*), sum(v) FROM facts WHERE line % 7 + 1 = 9 OR v > 99",
    ],
)
def test_distinct_aggregates_read_a_large_table_once_each(check, monkeypatch, query):
    monkeypatch.setattr(distinct, "_LEAST_ROWS_READ_AGAIN", 0)
    monkeypatch.setattr(distinct, "_LEAST_SHARE_READ_AGAIN", 0)
    check(query, "Union")


def test_rows_that_are_passed_on_meet_the_states_of_their_groups(spark):
    """A task's first rows become states, and the later ones with the same keys go past its table."""
    groups = spark.sql(
        """SELECT k, first(id) AS head, last(id) AS tail, count(array(id)) AS n, avg(int(id)) AS mean, sum(1) AS ones,
                  max(100 DIV (id % 2)) FILTER (WHERE id % 2 = 1) AS guarded
           FROM (SELECT id, string(id % 150001) AS k FROM range(0, 600004, 1, 2)) GROUP BY k"""
    )
    right = "head = k AND tail = head + 450003 AND n = 4 AND mean = head + 225001.5 AND ones = 4 AND guarded = 100"
    assert groups.selectExpr("count(*)", f"count_if({right})").first() == (150001, 150001)


def test_a_small_value_that_is_passed_on_can_overflow_a_state(spark):
    large = "SELECT -1L AS k, 9223372036854775807 AS v"
    small = "SELECT if(id < 299999, id, -1), bigint(tinyint(id % 2)) FROM range(0, 300000, 1, 1)"
    sums = spark.sql(f"SELECT k, try_sum(v) AS total FROM ({large} UNION ALL {small}) GROUP BY k")
    assert sums.selectExpr("count(*)", "count(total)").first() == (300000, 299999)


def test_string_keys_of_every_length_are_told_apart_by_every_byte(spark):
    words = ["\0" * length for length in range(35)]
    words += [word[:place] + "a" + word[place + 1 :] for word in words for place in range(len(word))]
    rows = spark.createDataFrame([(word,) for word in [None, *words] * 2], "w string")
    found = rows.groupBy("w").agg({"*": "count"}).collect()
    assert dict(found) == dict.fromkeys([None, *words], 2)
    rows.createOrReplaceTempView("words")
    ends = spark.sql("SELECT min(w), max(w) FROM words WHERE w <> '' GROUP BY length(w) ORDER BY 1").collect()
    assert ends == [("\0" * length, "a" + "\0" * (length - 1)) for length in range(1, 35)]


def test_the_best_rows_so_far_filter_the_scan(check):
    check(
        "SELECT many, word FROM facts WHERE many <> parent OR line < 3 ORDER BY few NULLS FIRST, many DESC LIMIT 7",
        "TopK",
    )


@pytest.mark.parametrize("how", ["INNER", "LEFT"])
@pytest.mark.parametrize(("share", "is_reduced"), [(499, True), (2, False)])
def test_a_small_side_spares_an_aggregate_its_groups(check, spark, monkeypatch, how, share, is_reduced):
    monkeypatch.setattr(join_reduction, "_LEAST_GROUPS", 1000)
    spark.conf.set("spark.sql.optimizer.excludedRules", "reduce_aggregate_inputs")
    groups = "(SELECT cyclic % 9000 AS k, few, word, count(*) AS n FROM facts GROUP BY 1, 2, 3)"
    query = f"SELECT id, few, word, n FROM (SELECT id FROM names WHERE id % {share} = 1) {how} JOIN {groups} ON id = k"
    check(query)
    assert ("LeftSemi" in spark.sql(f"EXPLAIN ANALYZE {query}").first()[0]) == is_reduced


@pytest.mark.parametrize("keys", ["", "GROUP BY k"])
def test_small_values_after_large_ones_overflow_a_sum(spark, tmp_path, keys):
    large, small = np.zeros(30_000, np.int64), np.ones(30_000, np.int64)
    large[0] = 2**63 - 10
    for name, values in (("1", large), ("2", small)):
        pq.write_table(pa.table({"k": small, "v": values}), tmp_path / f"{name}.parquet")
    spark.read.parquet(str(tmp_path)).coalesce(1).createTempView("t")

    with pytest.raises(PySparkException, match="ARITHMETIC_OVERFLOW"):
        spark.sql(f"SELECT sum(v) FROM t {keys}").collect()


def test_distinct_aggregates_compute_a_cached_query_once(spark, monkeypatch):
    monkeypatch.setattr(distinct, "_LEAST_ROWS_READ_AGAIN", 0)
    spark.range(9).selectExpr("id % 3 AS v").cache().createTempView("t")
    query = "SELECT count(DISTINCT v), sum(v) FROM t"

    def scans():
        return spark.sql(f"EXPLAIN {query}").first()[0].count("Scan cached")

    assert scans() == 1  # two would each compute the rows that are not kept yet
    assert spark.sql(query).first() == (3, 9)
    assert scans() == 2
