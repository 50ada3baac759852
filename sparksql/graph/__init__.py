"""Graphs as two DataFrames, with the API of GraphFrames."""

from sparksql.graph.frame import GraphFrame

__all__ = ["GraphFrame"]
