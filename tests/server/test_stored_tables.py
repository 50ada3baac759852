"""Lasting tables, as a server's clients see them."""

import pytest

import sparksql
from sparksql.server import metadata
from sparksql.server.messages import GetColumns, GetSchemas, GetTables


def test_a_confined_client_creates_loads_and_queries_tables(serve, tmp_path):
    (tmp_path / "open").mkdir()
    served = serve(allowed_paths=[str(tmp_path / "open")])
    with sparksql.connect(served.url) as connection:
        connection.execute("CREATE DATABASE shop")
        connection.execute("CREATE TABLE shop.t (code VARCHAR(4), p INT) PARTITIONED BY (p)")
        connection.execute("INSERT INTO shop.t VALUES (?, ?)", ["ab", 1])
        with pytest.raises(sparksql.client.Error, match="PATH_NOT_ALLOWED"):
            connection.execute(f"CREATE TABLE u LOCATION '{tmp_path}/closed' AS TABLE shop.t")
    assert served.client(configuration={"use:database": "shop"}).query("TABLE t") == [("ab", 1)]


def test_metadata_calls_list_stored_tables(spark):
    spark.sql("CREATE DATABASE shop")
    spark.sql("CREATE TABLE shop.t (code VARCHAR(4) COMMENT 'short') COMMENT 'codes'")
    spark.sql("CREATE VIEW shop.v AS TABLE shop.t")

    def listed(call, request):
        return metadata.LISTINGS[call].rows(spark, request)

    assert listed("GetSchemas", GetSchemas(None, schema="sh%")) == [("shop", "")]
    tables = listed("GetTables", GetTables(None, schema="shop"))
    assert [row[1:5] for row in tables] == [("shop", "t", "TABLE", "codes"), ("shop", "v", "VIEW", "")]
    (column,) = listed("GetColumns", GetColumns(None, schema="shop", name="t"))
    assert (*column[3:7], column[11]) == ("code", 12, "VARCHAR(4)", 4, "short")
