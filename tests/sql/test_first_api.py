"""`SQLContext` and `HiveContext`, as the first courses on Spark SQL use them."""

from sparksql.sql import HiveContext, SQLContext


def test_from_json_through_sql_to_parquet(spark, tmp_path):
    (tmp_path / "people.json").write_text('{"name": "Ada", "age": 36}\n{"name": "Linus", "age": 15}\n')
    context = SQLContext(spark.sparkContext).newSession()
    context.jsonFile(str(tmp_path / "people.json")).registerTempTable("people")
    context.cacheTable("people")
    context.registerFunction("shout", str.upper)
    assert "people" in context.tableNames()
    context.sql("SELECT shout(name) AS name FROM people WHERE age < 20").saveAsParquetFile(str(tmp_path / "teens"))
    assert context.parquetFile(str(tmp_path / "teens")).collect() == [("LINUS",)]
    context.dropTempTable("people")
    assert "people" not in context.tableNames()


def test_hql_shares_the_session(spark):
    session = spark.newSession()
    context = HiveContext(spark.sparkContext, session)
    context.setConf("spark.sql.ansi.enabled", False)
    assert session.conf.get("spark.sql.ansi.enabled") == context.getConf("spark.sql.ansi.enabled") == "false"
    assert context.hql("SELECT 1 / 0").collect() == [(None,)]
