"""`GraphFrame`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NoReturn

from sparksql.catalyst.types.nested import quoted
from sparksql.errors import error, unsupported
from sparksql.graph import components, motifs, paths, ranking
from sparksql.graph.lib import AggregateMessages, Pregel, messages_along, step_count
from sparksql.graph.numbered import NumberedGraph
from sparksql.sql import Column, DataFrame
from sparksql.sql import functions as F
from sparksql.sql.arguments import expect, illegal
from sparksql.storagelevel import StorageLevel


class GraphFrame:
    """Vertices with a unique `id`, and directed edges from `src` to `dst`. Both may have further columns."""

    def __init__(self, v: DataFrame, e: DataFrame) -> None:
        for name, frame, columns in (("vertices", v, ["id"]), ("edges", e, ["src", "dst"])):
            expect(name, frame, DataFrame)
            if missing := [column for column in columns if column not in frame.columns]:
                raise error("INVALID_GRAPH", problem=f"its {name} have no column `{missing[0]}`")
        self.vertices, self.edges = v, e

    def __repr__(self) -> str:
        vertices, edges = (repr(frame).removeprefix("DataFrame") for frame in (self.vertices, self.edges))
        return f"GraphFrame(v:{vertices}, e:{edges})"

    def persist(self, storageLevel: StorageLevel = StorageLevel.MEMORY_AND_DISK) -> GraphFrame:
        self.vertices.persist(storageLevel)
        self.edges.persist(storageLevel)
        return self

    def cache(self) -> GraphFrame:
        return self.persist()

    def unpersist(self, blocking: bool = False) -> GraphFrame:
        self.vertices.unpersist(blocking)
        self.edges.unpersist(blocking)
        return self

    @property
    def outDegrees(self) -> DataFrame:
        """Like the other degrees, it leaves out the vertices that would have 0."""
        return self._degrees(F.col("src"), "outDegree")

    @property
    def inDegrees(self) -> DataFrame:
        return self._degrees(F.col("dst"), "inDegree")

    @property
    def degrees(self) -> DataFrame:
        return self._degrees(F.explode(F.array("src", "dst")), "degree")

    def _degrees(self, ends: Column, name: str) -> DataFrame:
        return self.edges.select(ends.alias("id")).groupBy("id").agg(F.count("*").cast("int").alias(name))

    @property
    def triplets(self) -> DataFrame:
        """Each edge between its two vertices, as the structs `src`, `edge` and `dst`."""
        return self.find("(src)-[edge]->(dst)")

    def find(self, pattern: str) -> DataFrame:
        """The matches of a motif such as `(a)-[e]->(b); !(b)-[]->(a)`, with a struct for each name."""
        return motifs.find(self.vertices, self.edges, pattern)

    def filterVertices(self, condition: Column | str) -> GraphFrame:
        """Also drops the edges that lose an end."""
        vertices, edges = self.vertices.filter(condition), self.edges
        for end in ("src", "dst"):
            edges = edges.join(vertices.select(F.col("id").alias(end)), end, "semi")
        return GraphFrame(vertices, edges.select(*map(quoted, self.edges.columns)))

    def filterEdges(self, condition: Column | str) -> GraphFrame:
        return GraphFrame(self.vertices, self.edges.filter(condition))

    def dropIsolatedVertices(self) -> GraphFrame:
        linked = self.degrees.select(F.col("id").alias("__linked"))
        return GraphFrame(self.vertices.join(linked, F.col("id") == F.col("__linked"), "semi"), self.edges)

    def aggregateMessages(
        self,
        aggCol: Column | str | Sequence[Column | str],
        sendToSrc: Column | str | None = None,
        sendToDst: Column | str | None = None,
    ) -> DataFrame:
        """Sends a value along each edge to one end or both, and aggregates what each vertex gets."""
        to_source, to_target = ([] if each is None else [each] for each in (sendToSrc, sendToDst))
        if not to_source and not to_target:
            raise illegal("sendToSrc", None, "a message, unless `sendToDst` is one")
        aggregates = [aggCol] if isinstance(aggCol, Column | str) else aggCol
        messages = messages_along(self.triplets, to_source, to_target, AggregateMessages.MESSAGE)
        return messages.groupBy("id").agg(*[F.expr(each) if isinstance(each, str) else each for each in aggregates])

    @property
    def pregel(self) -> Pregel:
        return Pregel(self)

    def bfs(
        self,
        fromExpr: Column | str,
        toExpr: Column | str,
        edgeFilter: Column | str | None = None,
        maxPathLength: int = 10,
    ) -> DataFrame:
        """All the shortest paths between two sets of vertices, as the structs `from`, `e0`, `v1`, ..., `to`."""
        edges = self.edges if edgeFilter is None else self.edges.filter(edgeFilter)
        return paths.shortest_between(
            self.vertices, edges, fromExpr, toExpr, step_count("maxPathLength", maxPathLength)
        )

    def pageRank(
        self,
        resetProbability: float = 0.15,
        sourceId: Any = None,
        maxIter: int | None = None,
        tol: float | None = None,
    ) -> GraphFrame:
        """Adds `pagerank` to the vertices and `weight` to the edges.

        The ranks add up to the number of vertices or, if all walks start at `sourceId`, to 1. It runs `maxIter` rounds,
        or until no rank moves by more than `tol`.
        """
        if maxIter is not None and tol is not None:
            raise error("CANNOT_SET_TOGETHER", one="`maxIter`", other="`tol`")
        if maxIter is not None:
            step_count("maxIter", maxIter)
        elif tol is None:
            raise error("ARGUMENT_REQUIRED", name="maxIter", when="unless `tol` is given")
        elif not tol >= 0:
            raise illegal("tol", tol, "a number that is not negative")
        if not 0 < resetProbability <= 1:
            raise illegal("resetProbability", resetProbability, "a number above 0 and at most 1")
        graph = self._numbered()
        source = None if sourceId is None else graph.number_of(sourceId)
        ranks = ranking.page_ranks(graph, resetProbability, source, maxIter, tol)
        weights = self.outDegrees.select(F.col("id").alias("__src"), (1.0 / F.col("outDegree")).alias("weight"))
        edges = self.edges.drop("weight").join(weights, F.col("src") == F.col("__src")).drop("__src")
        return GraphFrame(graph.beside_vertices(ranks, "pagerank"), edges)

    def connectedComponents(
        self, algorithm: str = "graphframes", checkpointInterval: int = 2, broadcastThreshold: int = 1_000_000
    ) -> DataFrame:
        """The vertices with their `component`, whichever way edges point. The arguments change nothing."""
        graph = self._numbered()
        return graph.beside_vertices(graph.as_labels(components.connected(graph)), "component")

    def stronglyConnectedComponents(self, maxIter: int | None = None) -> DataFrame:
        """The vertices with their `component`. It runs until they are exact, whatever `maxIter` says."""
        graph = self._numbered()
        return graph.beside_vertices(graph.as_labels(components.strongly_connected(graph)), "component")

    def labelPropagation(self, maxIter: int) -> DataFrame:
        """In each round a vertex takes the commonest `label` of its neighbours, and the least of those that tie."""
        rounds, graph = step_count("maxIter", maxIter), self._numbered()
        return graph.beside_vertices(graph.as_labels(components.propagated_labels(graph, rounds)), "label")

    def shortestPaths(self, landmarks: Sequence[Any]) -> DataFrame:
        """The vertices with their `distances`: a map from each landmark that they reach to the edges on the way."""
        if isinstance(landmarks, str):
            raise illegal("landmarks", landmarks, "a list of ids")
        graph = self._numbered()
        return graph.beside_vertices(paths.distances_to(graph, list(map(graph.number_of, landmarks))), "distances")

    def triangleCount(self, storage_level: StorageLevel | None = None) -> DataFrame:
        """The vertices with the `count` of triangles through each, whichever way edges point."""
        graph = self._numbered()
        return graph.beside_vertices(ranking.triangle_counts(graph), "count")

    def parallelPersonalizedPageRank(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise unsupported("parallelPersonalizedPageRank")

    def svdPlusPlus(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise unsupported("svdPlusPlus")

    def powerIterationClustering(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise unsupported("powerIterationClustering")

    def _numbered(self) -> NumberedGraph:
        return NumberedGraph(self.vertices, self.edges)
