"""Shortest paths, counted in edges."""

from __future__ import annotations

from collections.abc import Sequence

from sparksql.graph.motifs import as_struct
from sparksql.graph.numbered import NumberedGraph, settled
from sparksql.sql import Column, DataFrame
from sparksql.sql import functions as F


def _reached(starts: DataFrame, edges: DataFrame, most_steps: int | None = None) -> DataFrame:
    """From rows of `id` and `start`, each vertex that leads to a start, with its `distance`."""
    frontier = known = settled(starts.withColumn("distance", F.lit(0)))
    steps = 0
    while steps != most_steps and not frontier.isEmpty():
        steps += 1
        near = edges.join(frontier.selectExpr("id AS dst", "start"), "dst").selectExpr("src AS id", "start").distinct()
        frontier = settled(near.join(known, ["id", "start"], "anti").withColumn("distance", F.lit(steps)))
        known = settled(known.union(frontier))
    return known


def distances_to(graph: NumberedGraph, landmarks: Sequence[int]) -> DataFrame:
    starts = graph.vertices.where(F.col("id").isin(landmarks)).selectExpr("id", "id AS start")
    named = _reached(starts, graph.edges).join(graph.keys.selectExpr("id AS start", "key"), "start")
    found = graph.vertices.join(named.selectExpr("id", "struct(key, distance) AS entry"), "id", "left")
    return found.groupBy("id").agg(F.map_from_entries(F.sort_array(F.collect_list("entry"))).alias("value"))


def shortest_between(
    vertices: DataFrame, edges: DataFrame, is_start: Column | str, is_end: Column | str, most_steps: int
) -> DataFrame:
    """With no path, it has the vertices' columns and no row."""
    links = edges.select("src", "dst").join(vertices.selectExpr("id AS src"), "src", "semi")
    to_go = _reached(vertices.where(is_end).selectExpr("id", "0 AS start"), links, most_steps).drop("start")
    starts = as_struct(vertices.where(is_start), "from").join(to_go, F.col("from.id") == F.col("id"))
    [(length,)] = starts.agg(F.min("distance")).collect()
    if length is None:
        return vertices.limit(0)
    found, last = starts.where(F.col("distance") == length).select("from"), "from"
    for step in range(length):
        edge, vertex = f"e{step}", "to" if step == length - 1 else f"v{step + 1}"
        nearer = vertices.join(
            to_go.where(F.col("distance") == length - step - 1).selectExpr("id AS __id"),
            F.col("id") == F.col("__id"),
            "semi",
        )
        found = found.join(as_struct(edges, edge), F.col(f"{last}.id") == F.col(f"{edge}.src"))
        found, last = found.join(as_struct(nearer, vertex), F.col(f"{edge}.dst") == F.col(f"{vertex}.id")), vertex
    return found if length else found.withColumn("to", F.col("from"))
