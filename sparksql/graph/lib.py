"""Messages along edges: one round with `AggregateMessages`, or many with `Pregel`."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

from sparksql.errors import error
from sparksql.graph import motifs
from sparksql.graph.numbered import settled
from sparksql.sql import Column, DataFrame
from sparksql.sql import functions as F
from sparksql.sql.arguments import illegal, whole_number

if TYPE_CHECKING:
    from sparksql.graph.frame import GraphFrame

_MESSAGE = "_pregel_msg_"


def _column(expression: Column | str) -> Column:
    return F.expr(expression) if isinstance(expression, str) else expression


def step_count(name: str, value: int) -> int:
    if (count := whole_number(name, value)) < 0:
        raise illegal(name, value, "a number that is not negative")
    return count


def messages_along(
    triplets: DataFrame, to_source: Sequence[Column | str], to_target: Sequence[Column | str], name: str
) -> DataFrame:
    """Rows of a vertex's `id` and a message to it."""
    sent = [
        triplets.select(F.col(f"{end}.id").alias("id"), _column(message).alias(name))
        for end, messages in (("src", to_source), ("dst", to_target))
        for message in messages
    ]
    return functools.reduce(DataFrame.union, sent)


class AggregateMessages:
    """The columns that `GraphFrame.aggregateMessages` offers."""

    MESSAGE = "MSG"
    src, dst, edge, msg = map(F.col, ("src", "dst", "edge", MESSAGE))

    @staticmethod
    def getCachedDataFrame(df: DataFrame) -> DataFrame:
        return settled(df)


class Pregel:
    """In each round, edges send messages, and each vertex updates its columns from the aggregate of its own."""

    def __init__(self, graph: GraphFrame) -> None:
        self.graph, self._rounds, self._stops_early = graph, 10, False
        self._columns: dict[str, tuple[Column, Column]] = {}
        self._to_source: list[Column] = []
        self._to_target: list[Column] = []
        self._aggregate: Column | None = None

    def setMaxIter(self, value: int) -> Self:
        self._rounds = step_count("maxIter", value)
        return self

    def setCheckpointInterval(self, value: int) -> Self:
        """Changes nothing: each round's result is kept."""
        return self

    def setEarlyStopping(self, value: bool) -> Self:
        """Whether it stops after a round with no message."""
        self._stops_early = value
        return self

    def withVertexColumn(self, colName: str, initialExpr: Any, updateAfterAggMsgsExpr: Any) -> Self:
        self._columns[colName] = _column(initialExpr), _column(updateAfterAggMsgsExpr)
        return self

    def sendMsgToSrc(self, msgExpr: Column | str) -> Self:
        """A NULL is not sent."""
        self._to_source.append(_column(msgExpr))
        return self

    def sendMsgToDst(self, msgExpr: Column | str) -> Self:
        self._to_target.append(_column(msgExpr))
        return self

    def aggMsgs(self, aggExpr: Column | str) -> Self:
        self._aggregate = _column(aggExpr)
        return self

    def run(self) -> DataFrame:
        if self._aggregate is None or not self._columns or not (self._to_source or self._to_target):
            raise error("INVALID_GRAPH", problem="Pregel needs a vertex column, a message and an aggregate")
        edges = settled(self.graph.edges)
        vertices = settled(self.graph.vertices.withColumns({name: first for name, (first, _) in self._columns.items()}))
        for _ in range(self._rounds):
            triplets = motifs.find(vertices, edges, "(src)-[edge]->(dst)")
            sent = messages_along(triplets, self._to_source, self._to_target, _MESSAGE).where(self.msg().isNotNull())
            received = settled(sent.groupBy(F.col("id").alias("__id")).agg(self._aggregate.alias(_MESSAGE)))
            if self._stops_early and received.isEmpty():
                break
            updates = {name: update for name, (_, update) in self._columns.items()}
            informed = vertices.join(received, F.col("id") == F.col("__id"), "left")
            vertices = settled(informed.withColumns(updates).drop("__id", _MESSAGE))
        return vertices

    @staticmethod
    def msg() -> Column:
        return F.col(_MESSAGE)

    @staticmethod
    def src(colName: str) -> Column:
        return F.col("src")[colName]

    @staticmethod
    def dst(colName: str) -> Column:
        return F.col("dst")[colName]

    @staticmethod
    def edge(colName: str) -> Column:
        return F.col("edge")[colName]
