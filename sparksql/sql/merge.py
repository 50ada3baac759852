"""`df.mergeInto`, which builds the same statement as MERGE."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Self

from sparksql.catalyst import row_commands as rc
from sparksql.catalyst.parser import parse_name
from sparksql.catalyst.parser.row_changes import check_clauses
from sparksql.errors import error, unsupported
from sparksql.sql.arguments import expect
from sparksql.sql.column import Column
from sparksql.sql.commands import run_command
from sparksql.sql.readwriter.table_writer import expression_of, table_parts

if TYPE_CHECKING:
    from sparksql.sql.dataframe.base import Frame


class _Clause:
    def __init__(self, writer: MergeIntoWriter, rows: str, condition: Column | None) -> None:
        self._writer, self._rows = writer, rows
        self._condition = None if condition is None else expression_of(condition)

    def _does(self, action: str, assignments: rc.Assignments | None) -> MergeIntoWriter:
        command, clause = self._writer._command, rc.When(self._rows, action, self._condition, assignments)
        self._writer._command = replace(command, clauses=(*command.clauses, clause))
        return self._writer

    def _assigns(self, action: str, assignments: Mapping[str, Column]) -> MergeIntoWriter:
        expect("assignments", assignments, dict)
        return self._does(action, tuple((parse_name(name), expression_of(new)) for name, new in assignments.items()))


class _ChangingClause(_Clause):
    def updateAll(self) -> MergeIntoWriter:
        return self._does("UPDATE", None)

    def update(self, assignments: Mapping[str, Column]) -> MergeIntoWriter:
        return self._assigns("UPDATE", assignments)

    def delete(self) -> MergeIntoWriter:
        return self._does("DELETE", ())


class MergeIntoWriter:
    """Nothing changes until `merge`."""

    class WhenMatched(_ChangingClause):
        pass

    class WhenNotMatchedBySource(_ChangingClause):
        def updateAll(self) -> MergeIntoWriter:
            raise unsupported("updateAll for rows that the source lacks")

    class WhenNotMatched(_Clause):
        def insertAll(self) -> MergeIntoWriter:
            return self._does("INSERT", None)

        def insert(self, assignments: Mapping[str, Column]) -> MergeIntoWriter:
            return self._assigns("INSERT", assignments)

    def __init__(self, df: Frame, table: str, condition: Column) -> None:
        self._session = df._session
        self._command = rc.Merge(table_parts(table), df._leaf, expression_of(condition), ())

    def whenMatched(self, condition: Column | None = None) -> WhenMatched:
        return self.WhenMatched(self, "MATCHED", condition)

    def whenNotMatched(self, condition: Column | None = None) -> WhenNotMatched:
        return self.WhenNotMatched(self, "NOT MATCHED", condition)

    def whenNotMatchedBySource(self, condition: Column | None = None) -> WhenNotMatchedBySource:
        return self.WhenNotMatchedBySource(self, "NOT MATCHED BY SOURCE", condition)

    def withSchemaEvolution(self) -> Self:
        self._command = replace(self._command, evolves=True)
        return self

    def merge(self) -> None:
        if not self._command.clauses:
            raise error("NO_MERGE_ACTION_SPECIFIED")
        check_clauses(self._command.clauses)
        run_command(self._session, self._command)
