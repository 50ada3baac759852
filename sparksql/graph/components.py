"""Groups of vertices. A component's label is its least vertex."""

from __future__ import annotations

from sparksql.graph.numbered import NumberedGraph, settled
from sparksql.sql import DataFrame
from sparksql.sql import functions as F


def _own_labels(vertices: DataFrame) -> DataFrame:
    return vertices.selectExpr("id", "id AS value")


def _least_upstream(vertices: DataFrame, edges: DataFrame, is_symmetric: bool = False) -> DataFrame:
    """For each vertex, the least one that reaches it.

    A vertex also takes its label's label and, if edges go both ways, hands its neighbours' labels to its own. The
    rounds then grow with the logarithm of a path's length, not with the length.
    """
    labels = settled(_own_labels(vertices))
    while True:
        heard = edges.join(labels.toDF("src", "value"), "src").groupBy(F.col("dst").alias("id"))
        offers = heard.agg(F.min("value").alias("value"))
        if is_symmetric:
            offers = offers.union(offers.join(labels.toDF("id", "label"), "id").select("label", "value"))
        inherited = labels.toDF("id", "label").join(labels.toDF("label", "value"), "label").select("id", "value")
        best = offers.union(inherited).groupBy("id").agg(F.min("value").alias("offer"))
        next_labels = settled(labels.join(best, "id").selectExpr("id", "least(value, offer)", "offer < value AS moved"))
        labels = next_labels.drop("moved").toDF("id", "value")
        if next_labels.where("moved").isEmpty():
            return labels


def connected(graph: NumberedGraph) -> DataFrame:
    return _least_upstream(graph.vertices, graph.both_ways, is_symmetric=True)


def strongly_connected(graph: NumberedGraph) -> DataFrame:
    """The vertices of a component agree in the least vertex that reaches them and in the least that they reach.

    Edges between those that disagree lie on no cycle, and go. Once none does, what is still connected is a component.
    """
    edges = settled(graph.edges.where("src <> dst").distinct())
    while True:
        before = _least_upstream(graph.vertices, edges)
        after = _least_upstream(graph.vertices, edges.select("dst", "src").toDF("src", "dst"))
        labels = before.toDF("id", "before").join(after.toDF("id", "after"), "id")
        pairs = edges.join(labels.withColumnRenamed("id", "src"), "src")
        # As a semi join it must come last. Joining the labels first would pair all vertices of a component.
        alike = pairs.join(labels.withColumnRenamed("id", "dst"), ["dst", "before", "after"], "semi")
        kept = settled(alike.select("src", "dst"))
        if kept.count() == edges.count():
            return before
        # An edge whose ends have no way in or no way out lies on no cycle either.
        entered, left = kept.selectExpr("dst AS src"), kept.selectExpr("src AS dst")
        edges = settled(kept.join(entered, "src", "semi").join(left, "dst", "semi").select("src", "dst"))


def propagated_labels(graph: NumberedGraph, rounds: int) -> DataFrame:
    labels = _own_labels(graph.vertices)
    for _ in range(rounds):
        votes = (
            graph.both_ways.join(labels.toDF("src", "value"), "src").groupBy(F.col("dst").alias("id"), "value").count()
        )
        winners = votes.groupBy("id").agg(F.expr("min_by(value, value - shiftleft(count, 31)) AS winner"))
        labels = settled(labels.join(winners, "id", "left").selectExpr("id", "nvl(winner, value) AS value"))
    return labels
