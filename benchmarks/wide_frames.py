"""Some queries of the wide suite as DataFrame calls. Each function is named after its query."""

from __future__ import annotations

from collections.abc import Callable

from sparksql.sql import Column, DataFrame, SparkSession, Window
from sparksql.sql import functions as F


def _count() -> Column:
    return F.count("*").alias("n")


def _commonest(groups: DataFrame, key: str, limit: int = 10) -> DataFrame:
    return groups.orderBy(F.desc("n"), key).limit(limit)


def q3(spark: SparkSession) -> DataFrame:
    measures = F.count_distinct("user_id").alias("users"), _count(), F.avg("duration").alias("duration")
    return spark.table("visits").groupBy("region_id").agg(*measures).orderBy(F.desc("users"), "region_id").limit(10)


def q6(spark: SparkSession) -> DataFrame:
    return _commonest(spark.table("visits").groupBy("url").agg(_count(), F.sum("bytes").alias("sent")), "url")


def q7(spark: SparkSession) -> DataFrame:
    videos = spark.table("visits").where(F.col("url").like("%/video/%") & ~F.col("url").like("%.org/%"))
    return videos.groupBy("device").agg(_count(), F.min("url").alias("first_url")).orderBy("device")


def q9(spark: SparkSession) -> DataFrame:
    host = F.regexp_extract("referrer", "://(?:www[.])?([^/]+)/", 1)
    hosts = spark.table("visits").dropna(subset="referrer").withColumn("host", host)
    return _commonest(hosts.groupBy("host").agg(_count(), F.avg(F.length("referrer")).alias("characters")), "host", 20)


def q11(spark: SparkSession) -> DataFrame:
    loads = spark.table("visits").where(~F.col("is_reload")).select("visit_id", "url", "phrase", "bytes")
    return loads.orderBy(F.desc("bytes"), "visit_id").limit(10)


def q18(spark: SparkSession) -> DataFrame:
    sensors = spark.table("measures").groupBy("sensor").agg(F.sum("grade").alias("grades"), F.avg("x").alias("mean"))
    return sensors.agg(
        _count(), F.sum(sensors.grades * sensors.grades).alias("squares"), F.max("mean").alias("highest")
    )


def q19(spark: SparkSession) -> DataFrame:
    cells = spark.table("measures").groupBy("line", "slot").agg(F.median("x").alias("m"), F.stddev("x").alias("s"))
    return cells.agg(_count(), F.sum("m").alias("middles"), F.sum("s").alias("spreads"))


def q22(spark: SparkSession) -> DataFrame:
    place = F.row_number().over(Window.partitionBy("batch").orderBy(F.desc("x")))
    return (
        spark.table("measures").withColumn("place", place).where("place <= 2").agg(_count(), F.sum("x").alias("total"))
    )


def _joined(spark: SparkSession, name: str, key: str, how: str) -> DataFrame:
    facts, other = spark.table("facts"), spark.table(name)
    measures = _count(), F.sum(facts.amount * other.weight).alias("total"), F.max("kind").alias("kind")
    return facts.join(other, facts[key] == other.id, how).agg(*measures)


def q26(spark: SparkSession) -> DataFrame:
    return _joined(spark, "medium", "medium_id", "left")


def q29(spark: SparkSession) -> DataFrame:
    return _joined(spark, "big", "big_id", "inner")


def q30(spark: SparkSession) -> DataFrame:
    countries = spark.table("visits").join(spark.table("users"), "user_id").groupBy("country")
    return countries.agg(_count(), F.sum(F.col("bytes") * F.col("age")).alias("weighted")).orderBy("country")


def q34(spark: SparkSession) -> DataFrame:
    moving = F.avg("x").over(Window.partitionBy("line").orderBy("row_id").rowsBetween(-9, Window.currentRow))
    means = spark.table("measures").where(F.col("grade") <= 2).select(moving.alias("moving"))
    return means.agg(F.sum(means.moving * means.moving).alias("squares"), F.max("moving").alias("highest"))


def q35(spark: SparkSession) -> DataFrame:
    ordered = spark.table("measures").select("row_id", "sensor", "x").orderBy("x", "row_id").offset(1)
    return ordered.agg(*(F.last(name).alias(name) for name in ordered.columns))


def q37(spark: SparkSession) -> DataFrame:
    members = spark.table("baskets").select("buyer.*").where(F.col("is_member"))
    return _commonest(members.groupBy("city").agg(_count(), F.avg("age").alias("age")), "city")


def q38(spark: SparkSession) -> DataFrame:
    sold = spark.table("baskets").select(F.explode("items").alias("item"))
    return _commonest(sold.groupBy("item").agg(_count()), "item")


FRAMES: dict[str, Callable[[SparkSession], DataFrame]] = {
    frame.__name__: frame for frame in (q3, q6, q7, q9, q11, q18, q19, q22, q26, q29, q30, q34, q35, q37, q38)
}
