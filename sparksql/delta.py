"""The common calls of delta-spark's Python API. `DeltaTable` only builds the statements that SQL has too."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, TypeAlias

from sparksql.catalyst import row_commands as rc
from sparksql.catalyst import table_commands as tc
from sparksql.catalyst.commands import Command
from sparksql.catalyst.expressions import Expression
from sparksql.catalyst.parser import parse_expression, parse_name
from sparksql.catalyst.parser.row_changes import check_clauses
from sparksql.catalyst.types import DataType, StructField
from sparksql.catalyst.unresolved import FrameColumn, UnresolvedAttribute, UnresolvedRelation
from sparksql.errors import error
from sparksql.sources.delta.log import Log
from sparksql.sources.formats import DELTA, is_delta
from sparksql.sources.options import Options
from sparksql.sql import Column, DataFrame, SparkSession
from sparksql.sql.arguments import expect, names_in, unpacked
from sparksql.sql.commands import run_command
from sparksql.sql.commands.base import Context
from sparksql.sql.conversion.sources import engine_type
from sparksql.sql.functions import lit
from sparksql.storage import paths

__all__ = [
    "DeltaMergeBuilder",
    "DeltaOptimizeBuilder",
    "DeltaTable",
    "DeltaTableBuilder",
    "configure_spark_with_delta_pip",
]

Written: TypeAlias = str | Column
Values: TypeAlias = Mapping[str, Written]


def configure_spark_with_delta_pip(spark_session_builder: Any, extra_packages: list[str] | None = None) -> Any:
    """Gives the builder as it is, since there are no jars to fetch."""
    return spark_session_builder


class DeltaTable:
    def __init__(self, spark: SparkSession, name: tuple[str, ...], alias: str | None = None) -> None:
        if not is_delta(Context(spark, {}).table(name).format):
            raise error("DELTA_MISSING_DELTA_TABLE", path=".".join(name))
        self._session, self._name, self._alias = spark, name, alias
        self._given_out: set[int] = set()  # the ids of the columns of `toDF`

    @classmethod
    def forPath(cls, sparkSession: SparkSession, path: str, hadoopConf: Mapping[str, str] | None = None) -> Self:
        Log(str(path), Options(hadoopConf or {}, sparkSession._settings)).snapshot()
        return cls(sparkSession, ("delta", str(path)))

    @classmethod
    def forName(cls, sparkSession: SparkSession, tableOrViewName: str) -> Self:
        return cls(sparkSession, parse_name(tableOrViewName))

    @classmethod
    def isDeltaTable(cls, sparkSession: SparkSession, identifier: str) -> bool:
        return bool(Log(str(identifier), Options({}, sparkSession._settings)).commits())

    @classmethod
    def create(cls, sparkSession: SparkSession | None = None) -> DeltaTableBuilder:
        return DeltaTableBuilder(sparkSession, "error")

    @classmethod
    def createIfNotExists(cls, sparkSession: SparkSession | None = None) -> DeltaTableBuilder:
        return DeltaTableBuilder(sparkSession, "ignore")

    @classmethod
    def createOrReplace(cls, sparkSession: SparkSession | None = None) -> DeltaTableBuilder:
        return DeltaTableBuilder(sparkSession, "replace")

    def alias(self, aliasName: str) -> Self:
        aliased = type(self)(self._session, self._name, aliasName)
        aliased._given_out = self._given_out
        return aliased

    def toDF(self) -> DataFrame:
        frame = DataFrame(self._session, self._session._analyze(UnresolvedRelation(self._name)))
        self._given_out.update(frame._plan.output_ids)
        return frame if self._alias is None else frame.alias(self._alias)

    def _expression(self, written: Written | None, source: DataFrame | None = None) -> Any:
        """None for None. A column of `toDF` stands for the table's, unless the source has it too."""
        if written is None:
            return None
        expect("expression", written, str, Column)
        if isinstance(written, str):
            return parse_expression(written, self._session._settings)
        own = self._given_out - (source._plan.output_ids if source is not None else set())
        qualifier = self._alias or self._name[-1]

        def by_name(node: Expression) -> Expression:
            return (
                UnresolvedAttribute((qualifier, node.name))
                if isinstance(node, FrameColumn) and node.id in own
                else node
            )

        return written._expression.rewrite(up=by_name)

    def _assignments(self, values: Values | None, source: DataFrame | None = None) -> rc.Assignments:
        expect("set", values, dict)
        return tuple((parse_name(name), self._expression(value, source)) for name, value in (values or {}).items())

    def _run(self, command: Command) -> DataFrame:
        return DataFrame(self._session, run_command(self._session, command))

    def delete(self, condition: Written | None = None) -> None:
        self._run(rc.Delete(self._name, self._alias, self._expression(condition)))

    def update(self, condition: Written | None = None, set: Values | None = None) -> None:
        self._run(rc.Update(self._name, self._assignments(set), self._alias, self._expression(condition)))

    def merge(self, source: DataFrame, condition: Written) -> DeltaMergeBuilder:
        expect("source", source, DataFrame)
        command = rc.Merge(self._name, source._leaf, self._expression(condition, source), (), self._alias)
        return DeltaMergeBuilder(self, source, command)

    def history(self, limit: int | None = None) -> DataFrame:
        return self._run(rc.DescribeHistory(self._name, limit))

    def detail(self) -> DataFrame:
        return self._run(rc.DescribeDetail(self._name))

    def vacuum(self, retentionHours: float | None = None) -> DataFrame:
        return self._run(rc.Vacuum(self._name, retentionHours))

    def restoreToVersion(self, version: int) -> DataFrame:
        return self._run(rc.Restore(self._name, lit(version)._expression, is_time=False))

    def restoreToTimestamp(self, timestamp: str) -> DataFrame:
        return self._run(rc.Restore(self._name, lit(timestamp)._expression, is_time=True))

    def optimize(self) -> DeltaOptimizeBuilder:
        return DeltaOptimizeBuilder(self)


class DeltaTableBuilder:
    """Needs a name, a location or both."""

    def __init__(self, spark: SparkSession | None, if_exists: str) -> None:
        self._session = spark or SparkSession.active()
        self._command = tc.CreateTable((), tc.TableClauses(DELTA), if_exists=if_exists)

    def _with(self, **clauses: Any) -> Self:
        self._command = replace(self._command, clauses=replace(self._command.clauses, **clauses))
        return self

    def tableName(self, identifier: str) -> Self:
        self._command = replace(self._command, name=parse_name(identifier))
        return self

    def location(self, location: str) -> Self:
        return self._with(location=paths.resolve(str(location)))

    def comment(self, comment: str) -> Self:
        return self._with(comment=comment)

    def partitionedBy(self, *cols: str | Sequence[str]) -> Self:
        return self._with(partition_by=names_in("cols", unpacked(cols)))

    def property(self, key: str, value: str) -> Self:
        return self._with(properties={**self._command.clauses.properties, key: value})

    def addColumn(
        self, colName: str, dataType: str | DataType, nullable: bool = True, comment: str | None = None
    ) -> Self:
        column = tc.ColumnDefinition(colName, engine_type(dataType), nullable, comment)
        self._command = replace(self._command, columns=(*self._command.columns, column))
        return self

    def addColumns(self, cols: Iterable[StructField]) -> Self:
        for field in cols:
            self.addColumn(field.name, field.dataType, field.nullable, field.metadata.get("comment"))
        return self

    def execute(self) -> DeltaTable:
        name = self._command.name or (DELTA, self._command.clauses.location or "")
        run_command(self._session, replace(self._command, name=name))
        return DeltaTable(self._session, name)


@dataclass(frozen=True)
class DeltaOptimizeBuilder:
    _table: DeltaTable
    _condition: str | None = None

    def where(self, partitionFilter: str) -> Self:
        return replace(self, _condition=partitionFilter)

    def executeCompaction(self) -> DataFrame:
        return self._table._run(rc.Optimize(self._table._name, self._table._expression(self._condition)))


@dataclass(frozen=True, eq=False)
class DeltaMergeBuilder:
    _table: DeltaTable
    _source: DataFrame
    _command: rc.Merge

    def _when(self, rows: str, action: str, condition: Written | None, assignments: rc.Assignments | None) -> Self:
        clause = rc.When(rows, action, self._table._expression(condition, self._source), assignments)
        return replace(self, _command=replace(self._command, clauses=(*self._command.clauses, clause)))

    def whenMatchedUpdate(self, condition: Written | None = None, set: Values | None = None) -> Self:
        return self._when("MATCHED", "UPDATE", condition, self._table._assignments(set, self._source))

    def whenMatchedUpdateAll(self, condition: Written | None = None) -> Self:
        return self._when("MATCHED", "UPDATE", condition, None)

    def whenMatchedDelete(self, condition: Written | None = None) -> Self:
        return self._when("MATCHED", "DELETE", condition, ())

    def whenNotMatchedInsert(self, condition: Written | None = None, values: Values | None = None) -> Self:
        return self._when("NOT MATCHED", "INSERT", condition, self._table._assignments(values, self._source))

    def whenNotMatchedInsertAll(self, condition: Written | None = None) -> Self:
        return self._when("NOT MATCHED", "INSERT", condition, None)

    def whenNotMatchedBySourceUpdate(self, condition: Written | None = None, set: Values | None = None) -> Self:
        return self._when("NOT MATCHED BY SOURCE", "UPDATE", condition, self._table._assignments(set))

    def whenNotMatchedBySourceDelete(self, condition: Written | None = None) -> Self:
        return self._when("NOT MATCHED BY SOURCE", "DELETE", condition, ())

    def withSchemaEvolution(self) -> Self:
        return replace(self, _command=replace(self._command, evolves=True))

    def execute(self) -> DataFrame:
        check_clauses(self._command.clauses)
        return self._table._run(self._command)
