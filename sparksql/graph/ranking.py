"""PageRank and triangle counts."""

from __future__ import annotations

import itertools

from sparksql.graph.numbered import NumberedGraph, settled
from sparksql.sql import DataFrame
from sparksql.sql import functions as F

_LEAST_TOLERANCE = 1e-13  # of the largest rank; below it, rounding alone keeps ranks moving


def page_ranks(
    graph: NumberedGraph, reset: float, source: int | None, rounds: int | None, tolerance: float | None
) -> DataFrame:
    """What flows into a vertex with no way out is lost, and the ranks are scaled up in the end, as in GraphX."""
    start = F.lit(1.0) if source is None else (F.col("id") == source).cast("double")
    degrees = graph.edges.groupBy(F.col("src").alias("id")).agg(F.count("*").alias("degree"))
    ranks = settled(graph.vertices.join(degrees, "id", "left").withColumn("value", start))
    for _ in itertools.count() if rounds is None else range(rounds):
        shares = ranks.selectExpr("id AS src", "value / degree AS share")
        inflow = graph.edges.join(shares, "src").groupBy(F.col("dst").alias("id")).agg(F.sum("share").alias("inflow"))
        rank = reset * start + (1 - reset) * F.coalesce("inflow", F.lit(0.0))
        moved = F.abs(rank - F.col("value")).alias("moved")
        ranks = settled(ranks.join(inflow, "id", "left").select("id", "degree", rank.alias("value"), moved))
        if tolerance is not None:
            [(most_moved, largest)] = ranks.agg(F.max("moved"), F.max("value")).collect()
            if most_moved is None or most_moved <= max(tolerance, _LEAST_TOLERANCE * largest):
                break
    [(total, wanted)] = ranks.agg(F.sum("value"), F.sum(start)).collect()
    return ranks.select("id", (F.col("value") * (wanted / total if total else 1.0)).alias("value"))


def triangle_counts(graph: NumberedGraph) -> DataFrame:
    """Each edge points to its end of higher degree, so that no vertex has many pairs of edges to try."""
    links = settled(graph.both_ways.where("src <> dst").distinct())
    degrees = links.groupBy("src").count()
    ranked = links.join(degrees, "src").join(degrees.toDF("dst", "other"), "dst")
    upward = settled(ranked.where("count < other OR (count = other AND src < dst)").select("src", "dst"))
    wedges = upward.toDF("a", "b").join(upward.toDF("b", "c"), "b")
    # As a semi join it must come last. Joining on `c` first would pair all edges into a hub.
    closed = wedges.join(upward.toDF("a", "c"), ["a", "c"], "semi")
    corners = closed.select(F.explode(F.array("a", "b", "c")).alias("id"))
    return graph.vertices.join(corners.groupBy("id").count(), "id", "left").selectExpr("id", "nvl(count, 0) AS value")
