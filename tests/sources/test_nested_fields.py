import pytest

from sparksql.catalyst.plans import Scan

ROWS = """SELECT id, if(id = 2, NULL, s) s, array(s, NULL) a, map('k', s) m
FROM (SELECT id, named_struct('x', if(id = 1, NULL, id), 'big', repeat(md5(string(id)), 9),
                              'in', named_struct('y', -id, 'z', string(id))) s FROM range(4))"""


@pytest.fixture(scope="module", params=["parquet", "orc"])
def stored(request, tmp_path_factory):
    return request.param, tmp_path_factory.mktemp("nested") / "t"


@pytest.fixture
def table(spark, stored):
    format, path = stored
    spark.sql(ROWS).write.mode("ignore").format(format).save(str(path))
    return f"{format}.`{path}`"


@pytest.mark.parametrize(
    ("query", "scanned"),
    [
        ("SELECT s.in.z FROM {t} WHERE s.x > 0", ["struct<x:bigint,in:struct<z:string>>"]),
        ("SELECT s IS NULL, s.in IS NULL FROM {t}", ["struct<in:struct<y:bigint>>"]),
        (
            "SELECT a.in.y, a[0].in.y, m['k'].x FROM {t}",
            ["array<struct<in:struct<y:bigint>>>", "map<string,struct<x:bigint>>"],
        ),
        ("SELECT e.in.z FROM {t} LATERAL VIEW explode(a) AS e", ["array<struct<in:struct<z:string>>>"]),
        ("SELECT i.z FROM (SELECT s.in i FROM {t} ORDER BY s.x LIMIT 9)", ["struct<x:bigint,in:struct<z:string>>"]),
        ("SELECT s.in FROM {t} WHERE s.in.y < 0", ["struct<in:struct<y:bigint,z:string>>"]),
        ("SELECT transform(a, e -> e.x + s.in.y) FROM {t}", None),
        ("SELECT s.x FROM (SELECT s FROM {t} UNION SELECT s FROM {t})", None),
        # The two aggregates must not be taken for one.
        (
            "SELECT * FROM (SELECT max(s.in.y) FROM {t}) UNION ALL SELECT * FROM (SELECT max(s.in.y) FROM {t} "
            "WHERE s.x > 0) UNION ALL SELECT length(max(s.big)) FROM {t} UNION ALL SELECT length(max(s.in.z)) FROM {t}",
            None,
        ),
    ],
)
def test_only_the_named_fields_are_scanned(spark, table, query, scanned):
    frame = spark.sql(query.format(t=table))
    expected = spark.sql(query.format(t=f"({ROWS})"))
    assert sorted(map(repr, frame.collect())) == sorted(map(repr, expected.collect()))
    if scanned:
        (scan,) = frame._query().optimized.find_all(Scan)
        assert [column.data_type.simpleString() for column in scan.columns] == scanned


def test_other_fields_are_not_read(spark, table):
    def bytes_read(column):
        frame = spark.sql(f"SELECT {column} FROM {table}")
        frame.collect()
        return frame._scan_metrics[0]["bytes_read"]

    assert 0 < bytes_read("s.x") < bytes_read("s.big") < bytes_read("s")


def test_a_struct_that_lacks_the_field_is_still_there(spark, table, stored):
    frame = spark.read.schema("id LONG, s STRUCT<new: INT>").format(stored[0]).load(str(stored[1]))
    assert [row.s for row in frame.orderBy("id").collect()] == [(None,), (None,), None, (None,)]
