"""What is sent to a Hive Metastore. tests_integration has a real one."""

import socket
from dataclasses import replace

import pytest

from sparksql.catalog.hive import functions, tables
from sparksql.catalog.hive.connection import structs
from sparksql.catalog.hive.serdes import BUCKETED_FILES
from sparksql.catalog.names import Name
from sparksql.catalog.warehouse import Warehouse
from sparksql.errors import PySparkException
from sparksql.settings import Settings

NAME = Name("default", "t")
WIDE = ", ".join(f"column_{number} INT" for number in range(100))


@pytest.mark.parametrize(
    "rest",
    [
        "TABLE t (A CHAR(2) COMMENT 'c', s STRUCT<`b c`: VARCHAR(1)>, P DATE) USING orc PARTITIONED BY (P) COMMENT 'x'",
        "TABLE t (a INT DEFAULT 1, i INTERVAL DAY) USING json OPTIONS (k 'v') CLUSTER BY (a) LOCATION 'else where'",
        f"TABLE t ({WIDE}) CLUSTERED BY (column_0) INTO 2 BUCKETS TBLPROPERTIES (k = 'v')",
        "TABLE t (a MAP<INT, STRING>) ROW FORMAT DELIMITED FIELDS TERMINATED BY ',' STORED AS TEXTFILE",
        "VIEW t (x COMMENT 'c') WITH SCHEMA BINDING AS SELECT 1 AS a",
    ],
    ids=range(5),
)
def test_records_come_back_the_same_and_publish_no_buckets(spark, rest):
    spark.sql(f"CREATE {rest}")
    record = replace(spark._views.warehouse.find(NAME), created=0)
    stored = tables.encoded(record)
    assert tables.decoded(stored) == record
    assert stored.sd.numBuckets == -1 and not any("Bucket" in key for key in stored.parameters)
    assert max(map(len, stored.parameters.values())) <= 4000


def test_hives_own_columns_and_buckets_win(spark):
    spark.sql("CREATE TABLE t (A INT) STORED AS ORC")
    stored = tables.encoded(spark._views.warehouse.find(NAME))
    stored.sd.cols.append(structs.FieldSchema("b", "struct<x y:decimal(3,1),z:map<int,char(2)>>"))
    stored.sd.numBuckets, stored.sd.bucketCols = 4, ["a"]
    table = tables.decoded(stored)
    assert table.schema.simpleString() == "struct<a:int,b:struct<x y:decimal(3,1),z:map<int,char(2)>>>"
    assert BUCKETED_FILES in table.properties
    assert tables.encoded(replace(table, properties={}), stored).sd.numBuckets == 4


def test_a_long_function_comes_back_the_same(spark):
    spark.sql(f"CREATE FUNCTION t() RETURN '{'é' * 2000}'")
    function = replace(spark._views.warehouse.store.function(NAME), created=0)
    assert functions.decoded(functions.encoded(function)) == function


def test_a_metastore_that_is_not_there_is_named():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        uri = "thrift://{}:{}".format(*unused.getsockname())
        for given, problem in {f"{uri},{uri}": "cannot be reached", uri[9:]: "needs the form thrift://"}.items():
            with pytest.raises(PySparkException, match=problem):
                Warehouse(Settings({"hive.metastore.uris": given})).database("default")
