import json
import os
import struct
import zlib

import deltalake
import pyarrow as pa
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from sparksql.delta import DeltaTable
from sparksql.errors import PySparkException
from sparksql.sql import MergeIntoWriter
from sparksql.sql import functions as F
from sparksql.sql.delta.transaction import Transaction
from sparksql.storage.access import confined_to, real_folders


class Table:
    def __init__(self, spark, path):
        self.spark, self.path, self.name = spark, path, f"delta.`{path}`"

    def write(self, query, mode="append", **options):
        self.spark.sql(query).write.save(self.path, "delta", mode, **options)

    def read(self, **options):
        return self.spark.read.load(self.path, "delta", **options)

    def sql(self, statement):
        return self.spark.sql(statement.replace("$t", self.name))

    def as_others_read_it(self, columns="*", where="true"):
        reader = deltalake.QueryBuilder().register("t", deltalake.DeltaTable(self.path.as_uri()))
        table = pa.table(reader.execute(f"SELECT {columns} FROM t WHERE {where}").read_all())
        return sorted((tuple(row.values()) for row in table.to_pylist()), key=repr)

    def edit_log(self, version, edit):
        file = self.path / "_delta_log" / f"{version:020}.json"
        actions = [json.loads(line) for line in file.read_text().splitlines()]
        for action in actions:
            edit(action)
        file.write_text("\n".join(map(json.dumps, actions)))

    def data_files(self):
        return sorted(self.path.rglob("part-*.parquet"))


@pytest.fixture
def table(spark, tmp_path):
    return Table(spark, tmp_path / "my table #1")


@pytest.fixture
def people(table):
    table.write("VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', 0), (4, NULL, NULL) t(id, p, v)", partitionBy="p")
    return table


def test_types_and_partition_values_go_both_ways(spark, table):
    spark.conf.set("spark.sql.session.timeZone", "Asia/Tokyo")
    query = """
        SELECT 'a/b:%20 ü' text, DATE '2024-02-29' day, TIMESTAMP '2024-01-01 09:00:00.000001' ts, 1.50 money,
            true flag, 1Y y, 0.5F f, X'00' bin, TIMESTAMP_NTZ '2024-01-01 00:00:00.000999' ntz,
            array(named_struct('a', 1)) items, map('k', 1L) m
    """
    table.write(query, partitionBy=["text", "day", "ts", "money", "flag"])
    assert table.read().collect() == spark.sql(query).collect()
    assert table.read().where("ntz > TIMESTAMP_NTZ '2024-01-01 00:00:00.0005' AND year(day) = 2024").count() == 1
    assert table.as_others_read_it("text, arrow_cast(ts, 'Int64')") == [("a/b:%20 ü", 1_704_067_200_000_001)]
    table.sql("UPDATE $t SET y = 2")
    assert table.as_others_read_it("y") == [(2,)]


def test_modes_and_versions(people, rows, fails):
    latest = people.read()
    with fails("DELTA_PATH_EXISTS"):
        people.write("SELECT 1 id", "error")
    people.write("SELECT 1 id", "ignore")
    people.write("SELECT 'c' P, 5Y id")
    assert latest.count() == 5
    people.write("SELECT 6 id, 'a' p", "overwrite", partitionOverwriteMode="dynamic")
    assert rows(latest.select("id")) == [(3,), (4,), (5,), (6,)]
    with fails("DELTA_REPLACE_WHERE_MISMATCH"):
        people.write("SELECT 1 id", "overwrite", replaceWhere="id > 4")
    people.write("SELECT 7 id", "overwrite", replaceWhere="id > 4")
    assert people.as_others_read_it("id") == [(3,), (4,), (7,)]
    people.write(f"SELECT * FROM {people.name} WHERE id = 3", "overwrite")
    assert rows(latest) == [(3, "b", 0)]
    for version in range(5):
        os.utime(people.path / "_delta_log" / f"{version:020}.json", (0, 86400 * version))
    assert people.read(versionAsOf=1).count() == people.read(timestampAsOf="1970-01-02 12:00").count() == 5
    query = (
        "SELECT count(*) FROM $t VERSION AS OF 0 a JOIN $t FOR TIMESTAMP AS OF date_add('1970-01-01', 3) b USING (id)"
    )
    assert rows(people.sql(query)) == [(2,)]
    with fails("DELTA_VERSION_NOT_FOUND"):
        people.read(versionAsOf=9)
    with fails("DELTA_TIMESTAMP_EARLIER_THAN_COMMIT_RETENTION"):
        people.read(timestampAsOf="1969-01-01")
    people.sql("RESTORE $t TO VERSION AS OF 0")
    assert latest.count() == 4


def test_a_schema_changes_only_when_asked(table, rows, fails):
    table.write("SELECT 1 id, array(named_struct('a', 1)) s")
    wider = "SELECT array(named_struct('b', 'x')) s, TIMESTAMP_NTZ '2020-01-01' new"
    with fails("DELTA_METADATA_MISMATCH", "mergeSchema"):
        table.write(wider)
    with fails("DELTA_FAILED_TO_MERGE_FIELDS"):
        table.write("SELECT 1L id", mergeSchema=True)
    table.write(wider, mergeSchema=True)
    assert rows(table.read().selectExpr("id", "s[0].a", "s[0].b", "year(new)")) == [
        (1, 1, None, None),
        (None, None, "x", 2020),
    ]
    table.write("SELECT 'x' id, 1 p", "overwrite", overwriteSchema=True, partitionBy="p")
    assert rows(table.read()) == table.as_others_read_it() == [("x", 1)]
    assert table.read(versionAsOf=0).columns == ["id", "s"]


def test_files_are_skipped_by_their_statistics(table):
    for start in (0, 10, 20):
        table.write(f"SELECT /*+ COALESCE(1) */ id, repeat('z', 40) || (100 + id) s FROM range({start}, {start + 10})")
    for condition in ("id = 15", "s = repeat('z', 40) || '129'"):
        frame = table.read().where(condition)
        assert len(frame.collect()) == 1 and frame._scan_metrics[0]["files_skipped"] == 2
    assert len(table.read().inputFiles()) == 3
    assert table.sql("OPTIMIZE $t").first().metrics == (1, 3)
    table.spark.conf.set("spark.databricks.delta.retentionDurationCheck.enabled", "false")
    table.sql("VACUUM $t RETAIN 0 HOURS")
    assert len(table.data_files()) == 1 and table.read().count() == 30


def test_delete_and_update(people, rows, fails):
    assert rows(people.sql("UPDATE $t t SET t.v = 100 DIV v, p = 'c' WHERE v != 0 AND id IN (SELECT 1)")) == [(1,)]
    assert rows(people.sql("DELETE FROM $t WHERE v > 10")) == [(1,)]
    assert rows(people.sql("DELETE FROM $t WHERE id > 100")) == [(0,)]
    before = people.data_files()
    with fails("DIVIDE_BY_ZERO"):
        people.sql("UPDATE $t SET v = 1 / v")
    with fails("CAST_OVERFLOW_IN_TABLE_INSERT"):
        people.sql("UPDATE $t SET v = 10000000000")
    with fails("UNSUPPORTED_MERGE_CONDITION.AGGREGATE"):
        people.sql("UPDATE $t SET v = max(v)")
    with fails("DELTA_CONFLICT_SET_COLUMN"):
        people.sql("UPDATE $t SET v = 1, V = 2")
    assert people.data_files() == before
    assert rows(people.read()) == people.as_others_read_it() == [(1, "c", 10), (3, "b", 0), (4, None, None)]
    history = people.sql("DESCRIBE HISTORY $t LIMIT 2").selectExpr(
        "version", "operation", "operationMetrics.numDeletedRows"
    )
    assert history.collect() == [(2, "DELETE", "1"), (1, "UPDATE", None)]


def test_update_of_nested_fields(table, rows):
    table.write("SELECT named_struct('a', 1, 'b', named_struct('c', 2, 'd', 3)) s")
    table.sql("UPDATE $t SET s.b.c = s.a + 10")
    assert rows(table.read()) == [((1, (11, 3)),)]
    table.sql("UPDATE $t SET s.b = named_struct('d', 5, 'c', 4)")
    assert rows(table.read()) == [((1, (4, 5)),)]


def test_merge_takes_the_first_clause_that_applies(people, rows, fails):
    counts = people.sql("""
        MERGE INTO $t t USING (VALUES (1, 1), (2, 0), (5, 5), (6, 0), (NULL, 7)) s(id, v) ON t.id = s.id
        WHEN MATCHED AND s.v = 0 THEN DELETE
        WHEN MATCHED THEN UPDATE SET v = t.v / s.v + 1
        WHEN NOT MATCHED AND v > 0 THEN INSERT (id, v) VALUES (id, 35 / v)
        WHEN NOT MATCHED BY SOURCE AND v IS NULL THEN UPDATE SET p = 'gone'
    """)
    assert rows(counts) == [(5, 2, 1, 2)]
    expected = [(1, "a", 11), (3, "b", 0), (4, "gone", None), (5, None, 7), (None, None, 5)]
    assert rows(people.read()) == people.as_others_read_it() == expected
    twice = "MERGE INTO $t t USING (VALUES (1), (1)) s(id) ON t.id = s.id WHEN MATCHED THEN "
    with fails("DELTA_MULTIPLE_SOURCE_ROW_MATCHING_TARGET_ROW_IN_MERGE"):
        people.sql(twice + "UPDATE SET v = 0")
    with fails("UNRESOLVED_COLUMN.WITH_SUGGESTION"):
        people.sql(twice + "UPDATE SET *")
    with fails("NON_LAST_MATCHED_CLAUSE_OMIT_CONDITION"):
        people.sql(twice + "DELETE WHEN MATCHED THEN DELETE")
    assert rows(people.sql(twice + "DELETE")) == [(1, 0, 1, 0)]


def test_the_python_api(spark, people, rows):
    table = DeltaTable.forPath(spark, people.path)
    assert DeltaTable.isDeltaTable(spark, people.path) and not DeltaTable.isDeltaTable(spark, people.path.parent)
    table.delete(table.toDF().id > 2)
    table.update("id = 1", {"v": F.col("v") + 1})
    source = spark.sql("VALUES (2, 'x'), (9, 'y') s(id, note)")
    merge = table.alias("t").merge(source, F.col("t.id") == source.id).withSchemaEvolution()
    merge.whenMatchedUpdateAll().whenNotMatchedInsertAll().execute()
    assert rows(table.toDF()) == [(1, "a", 11, None), (2, "a", 20, "x"), (9, None, None, "y")]
    assert table.history(1).first().operation == "MERGE"
    assert table.detail().first().partitionColumns == ["p"]


def test_a_table_is_defined_at_a_path(spark, table, rows, fails):
    for _ in range(2):
        builder = DeltaTable.createIfNotExists(spark).location(table.path).addColumn("id", "INT", nullable=False)
        assert builder.addColumn("p", "STRING").partitionedBy("p").execute().history().count() == 1
    with fails("TABLE_OR_VIEW_ALREADY_EXISTS"):
        table.sql("CREATE TABLE $t (a INT) USING delta")
    table.sql("CREATE OR REPLACE TABLE $t USING delta AS SELECT 1 a")
    assert rows(table.read()) == [(1,)] and rows("SHOW TABLES") == []


def test_a_table_of_the_catalog(spark, rows, fails):
    spark.sql("CREATE TABLE t (p STRING, id INT NOT NULL, s VARCHAR(2)) USING delta PARTITIONED BY (p)")
    spark.sql("INSERT INTO t VALUES ('a', 1, 'x'), ('b', 2, 'y')")
    spark.sql("CACHE TABLE t")
    spark.sql("INSERT OVERWRITE t PARTITION (p = 'a') VALUES (3, 'z')")
    spark.sql("INSERT INTO t REPLACE WHERE id = 2 VALUES ('c', 2, 'w')")
    with fails("DELTA_NOT_NULL_CONSTRAINT_VIOLATED"):
        spark.sql("UPDATE default.t SET default.t.id = NULL")
    with fails("EXCEED_LIMIT_LENGTH"):
        spark.sql("UPDATE t SET s = 'long'")
    spark.sql("SELECT 4 id, 'c' p").write.option("replaceWhere", "p = 'c'").saveAsTable("t", mode="overwrite")
    spark.sql("ALTER TABLE t ADD COLUMNS (n INT)")
    assert rows("TABLE t") == [("a", 3, "z", None), ("c", 4, None, None)]
    assert [row[0] for row in spark.sql("DESCRIBE t").collect()[:4]] == ["p", "id", "s", "n"]
    assert spark.read.option("versionAsOf", 0).table("t").count() == 0
    spark.sql("CREATE OR REPLACE TABLE t USING delta AS SELECT max(id) top FROM t")
    assert rows("SELECT top, id FROM t, t VERSION AS OF 1 old") == [(4, 1), (4, 2)]
    spark.sql("ALTER TABLE t SET TBLPROPERTIES (delta.appendOnly = true)")
    with fails("DELTA_CANNOT_MODIFY_APPEND_ONLY"):
        spark.sql("TRUNCATE TABLE t")
    spark.sql("ALTER TABLE t RENAME TO u")
    assert rows("TABLE u") == [(4,)]
    spark.sql("DROP TABLE u")


def test_an_external_table_and_other_formats(spark, people, rows, fails):
    spark.sql(f"CREATE TABLE outside USING delta LOCATION '{people.path}'")
    spark.sql("DELETE FROM outside WHERE p = 'a'")
    spark.sql("DROP TABLE outside")
    people.sql("INSERT INTO $t (id) VALUES (8)")
    assert people.read().count() == 3
    spark.sql("CREATE TABLE plain USING parquet AS SELECT 1 id")
    for statement in ("DELETE FROM plain", "UPDATE plain SET id = 1", "INSERT INTO plain REPLACE WHERE true SELECT 1"):
        with fails("UNSUPPORTED_FEATURE.TABLE_OPERATION"):
            spark.sql(statement)
    with fails("UNSUPPORTED_FEATURE.TIME_TRAVEL"):
        spark.sql("SELECT * FROM plain VERSION AS OF 0")
    with fails("DELTA_PATH_EXISTS"):
        spark.range(1).write.save(people.path.parent, "delta", "append")


@pytest.mark.parametrize(
    ("ours", "theirs", "ids"),
    [
        ("INSERT INTO $t (id) VALUES (5)", "DELETE FROM $t", [5]),
        ("DELETE FROM $t WHERE id = 1", "INSERT INTO $t VALUES (1, 'a', 0)", [1, 2, 3, 4]),
        ("DELETE FROM $t WHERE p = 'a' AND id = 1", "UPDATE $t SET id = 7 WHERE p = 'b'", [2, 4, 7]),
        ("DELETE FROM $t WHERE id = 1", "DELETE FROM $t WHERE id = 2", None),
        ("INSERT INTO $t (id) VALUES (5)", "ALTER TABLE $t ADD COLUMNS (n INT)", None),
    ],
)
def test_another_writer_commits_first(people, monkeypatch, fails, ours, theirs, ids):
    commit = Transaction.commit

    def late(*args):
        monkeypatch.undo()
        people.sql(theirs)
        commit(*args)

    monkeypatch.setattr(Transaction, "commit", late)
    if ids is None:
        with fails("DELTA_CONCURRENT_WRITE"):
            people.sql(ours)
        assert people.sql("DESCRIBE HISTORY $t").count() == 2
    else:
        people.sql(ours)
        assert sorted(row.id for row in people.read().collect()) == ids


def test_a_write_with_an_application_id_is_made_once(table):
    for version in (0, 1, 1, 0):
        table.write("SELECT 1 id", txnAppId="job", txnVersion=version)
    assert table.read().count() == 2


def test_constraints_have_our_meaning(table, fails):
    deltalake.write_deltalake(table.path.as_uri(), pa.table({"id": [1]}))
    deltalake.DeltaTable(table.path.as_uri()).alter.add_constraint({"positive": "id > 0"})
    with fails("DELTA_VIOLATE_CONSTRAINT_WITH_VALUES"):
        table.write("SELECT id FROM range(-1, 5)")
    assert len(table.data_files()) == 1


def test_paths_as_other_writers_escape_them(table, rows, fails):
    table.write("VALUES (1, 'Zürich'), (2, 'a b!$&(+),;@~<|>') t(id, p)", partitionBy="p")

    def as_java_does(action):
        if "add" in action:
            action["add"]["path"] = action["add"]["path"].replace("%C3%BC", "ü")

    table.edit_log(0, as_java_does)
    table.sql("DELETE FROM $t WHERE id = 2")
    for statement in ("UPDATE $t SET id = 3", "INSERT OVERWRITE $t VALUES (4, 'x')"):
        with fails("NOT_SUPPORTED_BY_SPARKSQL", "Zürich"):
            table.sql(statement)
    assert rows(table.read()) == [(1, "Zürich")]


def test_column_mapping(table, rows, fails):
    data = pa.table({"a b": [1, 2], "p": [1, 2], "s": [[{"x": 1}], None]})
    mapping = {"delta.columnMapping.mode": "name"}
    deltalake.write_deltalake(table.path.as_uri(), data, partition_by=["p"], configuration=mapping)
    assert rows(table.read().where("`a b` = 1").selectExpr("p", "s[0].x", "`a b`")) == [(1, 1, 1)]
    with fails("NOT_SUPPORTED_BY_SPARKSQL", "column mapping"):
        table.sql("DELETE FROM $t")


@pytest.mark.parametrize("kind", ["bigint", "int"])
def test_deletion_vectors(table, tmp_path, rows, fails, kind):
    enabled = {"delta.enableDeletionVectors": "true"}
    deltalake.write_deltalake(table.path.as_uri(), pa.table({"id": range(5)}), configuration=enabled)
    bitmap = struct.pack("<IQI", 1681511377, 1, 0) + struct.pack("<IIHHI2H", 12346, 1, 0, 1, 16, 1, 3)
    vector = tmp_path / "vector.bin"
    vector.write_bytes(b"\1" + struct.pack(">I", len(bitmap)) + bitmap + struct.pack(">I", zlib.crc32(bitmap)))
    place = {"storageType": "p", "pathOrInlineDv": vector.as_uri(), "offset": 1}
    described = {**place, "sizeInBytes": len(bitmap), "cardinality": 2}
    table.edit_log(0, lambda action: action.get("add", {}).update(deletionVector=described))
    assert rows(table.read()) == [(0,), (2,), (4,)]
    assert table.read().count() == 3
    with fails("NOT_SUPPORTED_BY_SPARKSQL", "deletion vector"):
        table.sql("DELETE FROM $t WHERE id = 0")
    with confined_to(real_folders([table.path])), fails("NOT_SUPPORTED_BY_SPARKSQL", "deletion vectors"):
        table.read()
    table.write(f"SELECT {kind}(9) id", "overwrite", overwriteSchema=True)
    assert rows(table.read()) == [(9,)]


def test_a_confined_user_stays_in_its_folders(spark, people, tmp_path, fails):
    inside = tmp_path / "inside"
    own, linked = Table(spark, inside / "own"), Table(spark, inside / "linked")
    linked.path.mkdir(parents=True)
    (linked.path / "_delta_log").symlink_to(people.path / "_delta_log")
    with confined_to(real_folders([inside])):
        own.write("SELECT 1 id, 2 v")
        own.sql("UPDATE $t SET v = 3")
        deltalake.DeltaTable(own.path.as_uri()).create_checkpoint()
        own.write("SELECT 1 id, 2 v")
        assert own.read().count() == 2
        own.edit_log(2, lambda action: action.get("add", {}).update(path=people.data_files()[0].as_uri()))
        for table in (people, linked, own):
            for statement in ("TABLE $t", "DELETE FROM $t", "DESCRIBE HISTORY $t", "INSERT INTO $t (id) VALUES (1)"):
                with fails("PATH_NOT_ALLOWED"):
                    table.sql(statement)
    assert own.read().count() > 1


VALUES = st.none() | st.integers(0, 3)


@settings(max_examples=6, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(
    st.lists(st.tuples(VALUES, VALUES), min_size=1, max_size=8),
    st.dictionaries(VALUES, VALUES, max_size=4),
    st.sets(st.sampled_from(["matched", "new", "gone"]), min_size=1),
)
def test_merge_agrees_with_a_loop_over_rows(spark, tmp_path_factory, rows, target, source, kinds):
    table = Table(spark, tmp_path_factory.mktemp("merged"))
    spark.createDataFrame(target, "k INT, v INT").write.save(table.path, "delta", partitionBy="v")
    spark.createDataFrame(list(source.items()), "k INT, v INT").createOrReplaceTempView("s")
    clauses = {
        "matched": "WHEN MATCHED AND s.v > 1 THEN DELETE WHEN MATCHED THEN UPDATE SET *",
        "new": "WHEN NOT MATCHED THEN INSERT *",
        "gone": "WHEN NOT MATCHED BY SOURCE AND v != 0 THEN UPDATE SET v = 6 DIV v",
    }
    table.sql(f"MERGE INTO $t t USING s ON t.k = s.k {' '.join(clauses[kind] for kind in sorted(kinds))}")
    expected = [(k, v) for k, v in source.items() if "new" in kinds and (k is None or k not in dict(target))]
    for k, v in target:
        if k is None or k not in source:
            expected.append((k, 6 // v if v and "gone" in kinds else v))
        elif "matched" not in kinds or (source[k] or 0) <= 1:
            expected.append((k, source[k] if "matched" in kinds else v))
    assert rows(table.read()) == sorted(expected, key=repr)


def test_merge_into_from_a_dataframe(spark):
    spark.sql("CREATE TABLE stock USING delta AS SELECT * FROM VALUES (1, 'a'), (2, 'b'), (3, 'c'), (4, 'd') t(id, v)")
    news = spark.sql("SELECT * FROM VALUES (1, 'x'), (2, 'y'), (5, 'z'), (6, 'w') t(id, v)").alias("news")
    writer = news.mergeInto("stock", news.id == F.col("stock.id"))
    assert isinstance(writer, MergeIntoWriter)
    with pytest.raises(PySparkException, match="NO_MERGE_ACTION_SPECIFIED"):
        writer.merge()
    writer.whenMatched(F.expr("news.id = 1")).updateAll().whenMatched().update({"v": F.upper(news.v)})
    writer.whenNotMatched(news.id == 5).insertAll().whenNotMatched().insert({"id": news.id})
    writer.whenNotMatchedBySource(F.col("id") == 3).delete().merge()
    assert sorted(spark.table("stock").collect()) == [(1, "x"), (2, "Y"), (4, "d"), (5, "z"), (6, None)]
