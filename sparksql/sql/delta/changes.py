"""DELETE, UPDATE and MERGE.

One query finds the *changes*, which are kept: for each row that a clause applies to, its file, its place there, the
clause's number and the new values. So every expression and the source are evaluated once. A second query writes the
touched files again without those rows, and adds the new ones.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence

from sparksql.catalog.assignment import assigned, matched_by_name
from sparksql.catalyst import expressions as e
from sparksql.catalyst import types as t
from sparksql.catalyst import unresolved as u
from sparksql.catalyst.analysis.scope import unknown_column
from sparksql.catalyst.function import CallSite
from sparksql.catalyst.plans import Filter, Join, JoinType, LogicalPlan, Project, Scan, SubqueryAlias
from sparksql.catalyst.row_commands import Assignments, When
from sparksql.errors import error, unsupported
from sparksql.functions.registry import BUILT_IN
from sparksql.sources.delta.commits import Change, check_removable
from sparksql.sources.delta.snapshot import DataFile, Snapshot
from sparksql.sources.delta.source import FILE_NUMBER, ROW_NUMBER, DeltaFiles
from sparksql.sql import functions as F
from sparksql.sql.dataframe import DataFrame
from sparksql.sql.delta.transaction import Transaction, resolved, resolved_condition

_CLAUSE = "__delta_clause"
_ROWS_OF_ONE_FILE = 500_000
_JOIN_TYPES = {  # by whether clauses want the target's rows that have no match, and the source's
    (False, False): JoinType.INNER,
    (True, False): JoinType.LEFT,
    (False, True): JoinType.RIGHT,
    (True, True): JoinType.FULL,
}


class RowChange:
    """`find` or `find_in_merge` comes first, then `rewrite`, whose result is to be committed."""

    def __init__(self, transaction: Transaction, qualifier: tuple[str, ...]) -> None:
        assert transaction.base is not None
        self._transaction, self._base, self._context = transaction, transaction.base, transaction.context
        self._schema, self._qualifier = transaction.definition.schema, qualifier
        self._rows = self._scan(self._base.files)
        self._target = SubqueryAlias(qualifier, Project(self._rows.columns[:-2], self._rows))  # what expressions see
        self.counts: Counter[str] = Counter()  # of rows, by action

    def _scan(self, chosen: Sequence[DataFile]) -> Scan:
        places = [t.StructField(FILE_NUMBER, t.INT), t.StructField(ROW_NUMBER, t.LONG)]
        schema = t.StructType([*t.without_lengths(self._schema).toNullable(), *places])
        return Scan.of(DeltaFiles(self._base, schema, chosen))

    def find(self, clause: When) -> None:
        """For DELETE and UPDATE."""
        rows = Filter(resolved_condition(self._context, clause.condition, self._target), self._rows)
        values = [] if clause.action == "DELETE" else self._new_row(clause, self._target, None)
        self._plan = self._changes(rows, e.Literal(0, t.INT), values)
        self._clauses: Sequence[When] = [clause]

    def find_in_merge(self, source: LogicalPlan, condition: e.Expression, clauses: Sequence[When]) -> None:
        context, target, kinds = self._context, self._target, {clause.rows for clause in clauses}
        both = context.analyze(
            u.UnresolvedJoin(context.frame(target)._leaf, context.frame(source)._leaf, JoinType.INNER)
        )
        marked = Project((*source.output, e.alias(e.TRUE, "__delta_source")), source)
        how = _JOIN_TYPES["NOT MATCHED BY SOURCE" in kinds, "NOT MATCHED" in kinds]
        joined = Join(self._rows, marked, how, resolved_condition(context, condition, both))
        in_target, in_source = e.is_not_null(self._rows.columns[-1]), e.is_not_null(marked.output[-1])
        sides = {
            "MATCHED": (e.And((in_target, in_source)), both),
            "NOT MATCHED": (e.Not(in_target), source),
            "NOT MATCHED BY SOURCE": (e.Not(in_source), target),
        }
        numbers, nullable = [e.Literal(place, t.INT) for place in range(len(clauses))], {c.id: c for c in joined.output}
        tests = []
        for clause in clauses:
            applies, scope = sides[clause.rows]
            tests.append(e.CaseWhen((applies,), (resolved_condition(context, clause.condition, scope),), e.FALSE))
        first = e.alias(
            e.substitute(e.CaseWhen(tuple(tests), tuple(numbers), e.Literal(None, t.INT)), nullable), _CLAUSE
        )
        numbered = Project((*nullable.values(), first), joined)
        number = numbered.output[-1]
        rows = {
            e.Comparison("=", number, own): self._new_row(clause, sides[clause.rows][1], source)
            for own, clause in zip(numbers, clauses)
            if clause.action != "DELETE"
        }
        values = [
            e.substitute(e.CaseWhen(tuple(rows), choices, e.Literal(None, column.data_type)), nullable)
            for column, choices in zip(target.output, zip(*rows.values()))
        ]
        self._plan, self._clauses = self._changes(Filter(e.is_not_null(number), numbered), number, values), clauses

    def _changes(self, rows: LogicalPlan, number: e.Expression, values: Sequence[e.Expression]) -> LogicalPlan:
        places = [column for column in rows.output if column.id in {each.id for each in self._rows.columns[-2:]}]
        named = [e.alias(value, f"value{place}") for place, value in enumerate(values)]
        return Project((*places, e.alias(number, _CLAUSE), *named), rows)

    def _new_row(self, clause: When, scope: LogicalPlan, source: LogicalPlan | None) -> list[e.Expression]:
        given = self._starred(source) if clause.assignments is None else self._by_path(clause.assignments)
        if clause.action == "INSERT" and any(len(path) > 1 for path in given):
            raise unsupported("a struct's field among the columns of INSERT")
        old = [e.Literal(None, c.data_type) if clause.action == "INSERT" else c for c in self._target.output]
        return [self._value(field, (field.name,), value, given, scope) for field, value in zip(self._schema, old)]

    def _value(
        self,
        field: t.StructField,
        path: tuple[str, ...],
        old: e.Expression,
        given: Mapping[tuple[str, ...], e.Expression],
        scope: LogicalPlan,
    ) -> e.Expression:
        context, site = self._context, CallSite(self._context.settings)
        if (written := given.get(path)) is not None:
            value = resolved(context, written, scope)
            if isinstance(field.dataType, t.NESTED_TYPES):
                value = resolved(context, matched_by_name(written, value.data_type, field, context.settings), scope)
        elif isinstance(field.dataType, t.StructType) and any(other[: len(path)] == path for other in given):
            parts: list[e.Expression] = []
            for inner in field.dataType:
                name = e.Literal(inner.name, t.STRING)
                parts += [
                    name,
                    self._value(inner, (*path, inner.name), BUILT_IN.extract(old, name, site), given, scope),
                ]
            value = BUILT_IN.resolve("named_struct", parts, site)
        else:
            return old
        return assigned(value, field, context.settings)

    def _starred(self, source: LogicalPlan | None) -> dict[tuple[str, ...], e.Expression]:
        """While the schema may grow, a column that the source lacks is passed over."""
        assert source is not None
        frame, given = self._context.frame(source), dict[tuple[str, ...], e.Expression]()
        for field in self._schema:
            found = [column for column in source.output if frame._folded(column.name) == frame._folded(field.name)]
            if len(found) == 1:
                given[field.name,] = frame._reference(found[0])
            elif found or not self._transaction.evolves:
                resolved(self._context, u.UnresolvedAttribute((field.name,)), source)  # which raises
        return given

    def _by_path(self, assignments: Assignments) -> dict[tuple[str, ...], e.Expression]:
        given: dict[tuple[str, ...], e.Expression] = {}
        for parts, value in assignments:
            path = self._path(parts)
            if any(path[: len(other)] == other[: len(path)] for other in given):
                raise error("DELTA_CONFLICT_SET_COLUMN", column=".".join(path))
            given[path] = value
        return given

    def _path(self, parts: tuple[str, ...]) -> tuple[str, ...]:
        for rest in (unqualified(parts, self._qualifier), parts):
            inside: t.DataType = self._schema
            path: list[str] = []
            for name in rest:
                if (field := self._context.field(inside if isinstance(inside, t.StructType) else (), name)) is None:
                    break
                inside, path = field.dataType, [*path, field.name]
            else:
                return tuple(path)
        raise unknown_column(parts, self._target.output, None)

    def rewrite(self, operation: str, parameters: Mapping[str, str]) -> Change:
        base, changes = self._base, self._context.frame(self._plan).localCheckpoint()
        actions = [clause.action for clause in self._clauses]
        touched = self._count(changes, actions)
        removed = [base.files[number] for number in touched]
        partly = [file for file in removed if base.live_rows(file) != touched[file.number]]
        check_removable(base, removed)
        if base.is_on("delta.enableChangeDataFeed") and (partly or self.counts["UPDATE"]):
            raise unsupported("changes to single rows of a Delta table with a change data feed")
        parts = []
        if partly:
            places = [FILE_NUMBER, ROW_NUMBER]
            parts.append(
                self._context.frame(self._scan(partly)).join(changes.select(places), places, "anti").drop(*places)
            )
        if self.counts["UPDATE"] + self.counts["INSERT"]:
            stays = F.col(_CLAUSE).isin([place for place, action in enumerate(actions) if action != "DELETE"])
            parts.append(changes.where(stays).drop(FILE_NUMBER, ROW_NUMBER, _CLAUSE))
        if parts:
            rows = parts[0].union(parts[1]) if len(parts) > 1 else parts[0]
            is_small = sum(file.rows or _ROWS_OF_ONE_FILE for file in partly) + self.counts.total() < _ROWS_OF_ONE_FILE
            self._transaction.write((rows.coalesce(1) if is_small else rows)._plan)
        metrics = {f"num{action.title().removesuffix('e')}edRows": count for action, count in self.counts.items()}
        return Change(
            operation, parameters, (), removed, False, self._reads, metrics | {"numRemovedFiles": len(removed)}
        )

    def _count(self, changes: DataFrame, actions: Sequence[str]) -> dict[int, int]:
        """Gives how many rows change in each file."""
        matched = [clause for clause in self._clauses if clause.rows == "MATCHED"]
        may_repeat = len(matched) == 1 and matched[0].action == "DELETE" and matched[0].condition is None
        counts = [F.count("*"), F.countDistinct(ROW_NUMBER)]
        counts += [F.count_if(F.col(_CLAUSE) == place) for place in range(len(actions))]
        touched = {}
        for number, rows, distinct, *by_clause in changes.groupBy(FILE_NUMBER).agg(*counts).collect():
            for action, count in zip(actions, by_clause):
                self.counts[action] += count
            if number is not None:
                if rows > distinct and not may_repeat:
                    raise error("DELTA_MULTIPLE_SOURCE_ROW_MATCHING_TARGET_ROW_IN_MERGE")
                self.counts["DELETE"] -= rows - distinct
                touched[number] = distinct
        self.counts = +self.counts
        return touched

    def _reads(self, snapshot: Snapshot) -> Sequence[DataFile]:
        """The files of any version that the query for the changes would read."""
        optimized = self._context.frame(self._plan)._query().optimized
        scans = [scan for scan in optimized.find_all(Scan) if isinstance(scan.relation, DeltaFiles)]
        own = [scan for scan in scans if scan.relation.describe().startswith(f"delta {snapshot.location} ")]
        return [
            file for scan in own for file in DeltaFiles(snapshot, scan.relation.schema, snapshot.files).selected(scan)
        ]


def unqualified(parts: tuple[str, ...], qualifier: tuple[str, ...]) -> tuple[str, ...]:
    for count in range(min(len(qualifier), len(parts) - 1), 0, -1):
        if [part.lower() for part in parts[:count]] == [part.lower() for part in qualifier[-count:]]:
            return parts[count:]
    return parts
