"""A graph whose vertices are numbered from 0 in the order of their ids, so that joins index them directly.

An algorithm gives a frame of `id`, which is such a number, and `value`.
"""

from __future__ import annotations

from typing import Any

from sparksql.errors import error
from sparksql.sql import DataFrame, Window
from sparksql.sql import functions as F
from sparksql.sql.types import IntegralType


def settled(frame: DataFrame) -> DataFrame:
    """Its rows, computed now, so that the plan of each round stays small."""
    return frame.localCheckpoint()


class NumberedGraph:
    def __init__(self, vertices: DataFrame, edges: DataFrame) -> None:
        self._vertices = vertices
        counted = vertices.groupBy(F.col("id").alias("key")).count()
        self.keys = settled(counted.withColumn("id", F.row_number().over(Window.orderBy("key")) - 1))
        if bad := self.keys.where("key IS NULL OR count > 1").first():
            problem = "a vertex has no id" if bad.key is None else f"more than one vertex has the id {bad.key!r}"
            raise error("INVALID_GRAPH", problem=problem)
        ends = edges.select(F.col("src").alias("src_key"), F.col("dst").alias("dst_key"))
        for end in ("src", "dst"):
            ends = ends.join(
                self.keys.select(F.col("key").alias(f"{end}_key"), F.col("id").alias(end)), f"{end}_key", "left"
            )
        self.edges = settled(ends.select("src", "dst"))
        if not self.edges.where("src IS NULL OR dst IS NULL").isEmpty():
            [loose] = ends.where("src IS NULL OR dst IS NULL").take(1)
            problem = f"the edge from {loose.src_key!r} to {loose.dst_key!r} has an end that is no vertex"
            raise error("INVALID_GRAPH", problem=problem)
        self.vertices = self.keys.select("id")

    @property
    def both_ways(self) -> DataFrame:
        return self.edges.union(self.edges.select("dst", "src"))

    def number_of(self, key: Any) -> int:
        if found := self.keys.where(F.col("key") == F.lit(key)).first():
            return found.id
        raise error("INVALID_GRAPH", problem=f"no vertex has the id {key!r}")

    def as_labels(self, values: DataFrame) -> DataFrame:
        """Values that are numbers of vertices, as those vertices' ids if the ids are integers."""
        if not isinstance(self.keys.schema["key"].dataType, IntegralType):
            return values.withColumn("value", F.col("value").cast("long"))
        named = values.join(self.keys.selectExpr("id AS value", "key"), "value")
        return named.selectExpr("id", "bigint(key) AS value")

    def beside_vertices(self, values: DataFrame, name: str) -> DataFrame:
        by_key = values.join(self.keys, "id").select(F.col("key").alias("__key"), F.col("value").alias(name))
        return self._vertices.drop(name).join(by_key, F.col("id") == F.col("__key")).drop("__key")
