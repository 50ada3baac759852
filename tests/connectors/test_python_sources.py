import json
import os

import pyarrow as pa
import pytest

from sparksql.errors import PythonException
from sparksql.sql import Row
from sparksql.sql import datasource as ds


@pytest.fixture
def yielding(spark):
    def load(items, schema="a INT, b STRING"):
        class Reader(ds.DataSourceReader):
            def read(self, partition):
                yield from items

        class Given(ds.DataSource):
            def reader(self, schema):
                return Reader()

        spark.dataSource.register(Given)
        return spark.read.format("given").schema(schema).load()

    return load


def test_partitions_options_and_filters_reach_a_reader_on_a_worker(spark, rows):
    class Reader(ds.DataSourceReader):
        def __init__(self, count):
            self.count, self.filters = count, []

        def pushFilters(self, filters):
            self.filters += [each for each in filters if not isinstance(each, ds.IsNotNull)]
            return []

        def partitions(self):
            return [ds.InputPartition(number) for number in range(self.count)]

        def read(self, partition):
            yield partition.value, os.getpid(), repr(self.filters)

    class Counter(ds.DataSource):
        def schema(self):
            return "n INT, pid INT, seen STRING"

        def reader(self, schema):
            return Reader(int(self.options["COUNT"]))

    spark.dataSource.register(Counter)
    frame = spark.read.format("Counter").option("count", 3).load()
    (row,) = frame.where("1 < n").collect()
    assert (row.n, row.seen) == (2, "[GreaterThan(attribute=('n',), value=1)]") and row.pid != os.getpid()
    assert rows(frame.select("seen").distinct()) == [("[]",)]
    spark.sql("CREATE TABLE counted USING counter OPTIONS (count 2)")
    assert rows("SELECT n FROM counted") == [(0,), (1,)]


def test_rows_and_batches_are_matched_by_name(yielding):
    items = [(1, "x"), [2, None], Row(b="z", a=3), pa.record_batch({"b": ["w"], "a": [4]})]
    assert yielding(items).collect() == [(1, "x"), (2, None), (3, "z"), (4, "w")]
    assert yielding(items).count() == 4


@pytest.mark.parametrize(
    ("item", "condition"),
    [
        ((1,), "DATA_SOURCE_RETURN_SCHEMA_MISMATCH"),
        (pa.record_batch({"a": [1], "c": ["x"]}), "DATA_SOURCE_RETURN_SCHEMA_MISMATCH"),
        ({"a": 1, "b": "x"}, "DATA_SOURCE_INVALID_RETURN_TYPE"),
    ],
)
def test_a_wrong_item_is_named(yielding, item, condition):
    with pytest.raises(PythonException, match=condition):
        yielding([item]).collect()


@pytest.mark.parametrize("base", [ds.DataSourceWriter, ds.DataSourceArrowWriter])
def test_a_write_is_committed_or_aborted(spark, tmp_path, base, fails):
    class Written(ds.WriterCommitMessage):
        def __init__(self, ids):
            self.ids = ids

    class Writer(base):
        def __init__(self, path, overwrite):
            self.path, self.overwrite = path, overwrite

        def write(self, items):
            ids = [i for item in items for i in ([item.id] if isinstance(item, Row) else item["id"].to_pylist())]
            if -1 in ids:
                raise ValueError("no negatives")
            return Written(ids)

        def note(self, outcome, messages):
            with open(self.path, "w") as file:
                json.dump([outcome, self.overwrite, [each and each.ids for each in messages]], file)

        def commit(self, messages):
            self.note("commit", messages)

        def abort(self, messages):
            self.note("abort", messages)

    class Notes(ds.DataSource):
        def writer(self, schema, overwrite):
            return Writer(self.options["path"], overwrite)

    spark.dataSource.register(Notes)
    path = tmp_path / "notes.json"
    spark.range(0, 4, 1, 2).write.save(path, "notes", "overwrite")
    assert json.loads(path.read_text()) == ["commit", True, [[0, 1], [2, 3]]]
    with pytest.raises(PythonException, match="no negatives"):
        spark.range(-1, 0, 1, 1).write.save(path, "notes", "append")
    assert json.loads(path.read_text()) == ["abort", False, [None]]
    with fails("UNSUPPORTED_DATA_SOURCE_SAVE_MODE"):
        spark.range(1).write.save(path, "notes")
    with fails("PYTHON_DATA_SOURCE_ERROR", "schema"):
        spark.read.format("notes").load()


def test_names(spark, fails):
    with fails("DATA_SOURCE_ALREADY_EXISTS"):
        spark.dataSource.register(type("CSV", (ds.DataSource,), {}))
    with fails("DATA_SOURCE_NOT_FOUND", "Cassandra has no connector.*spark.dataSource.register"):
        spark.read.format("org.apache.spark.sql.cassandra").load()
