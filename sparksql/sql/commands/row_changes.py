"""DELETE, UPDATE and MERGE, which only a Delta table takes."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sparksql.catalyst import row_commands as rc
from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Expression
from sparksql.catalyst.plans import LogicalPlan, Values
from sparksql.errors import UnsupportedOperationException, error
from sparksql.sources.formats import is_delta
from sparksql.sql.commands.base import Context, result, runs

if TYPE_CHECKING:
    from sparksql.catalyst.table_commands import Parts
    from sparksql.sql.delta.changes import RowChange
    from sparksql.sql.delta.transaction import Transaction


def begin(context: Context, name: Parts, operation: str, removes_rows: bool = True) -> tuple[Transaction, Parts]:
    """And the qualifier of the table's columns."""
    table = context.table(name)
    if not is_delta(table.format):
        raises = UnsupportedOperationException if operation in ("UPDATE", "MERGE") else None
        raise error("UNSUPPORTED_FEATURE.TABLE_OPERATION", raises=raises, operation=operation)
    from sparksql.sql.delta.transaction import Transaction

    log = context.warehouse.log_of(table, context.settings)
    base = log.snapshot()
    base.check_writable(removes_rows)
    return Transaction(context, log, base), table.name.parts


def _parameters(condition: Expression | None) -> dict[str, str]:
    return {"predicate": condition.origin.fragment} if condition is not None and condition.origin else {}


def _finish(transaction: Transaction, change: RowChange, operation: str, condition: Expression | None) -> int:
    with transaction.cleaning():
        made = change.rewrite(operation, _parameters(condition))
    if change.counts:
        transaction.commit(made)
    return change.counts.total()


def _change_rows(context: Context, name: Parts, alias: str | None, clause: rc.When) -> Values:
    transaction, qualifier = begin(context, name, clause.action)
    from sparksql.sql.delta.changes import RowChange

    change = RowChange(transaction, (alias,) if alias else qualifier)
    change.find(clause)
    return result([[_finish(transaction, change, clause.action, clause.condition)]], num_affected_rows=t.LONG)


@runs
def delete(context: Context, command: rc.Delete) -> Values:
    return _change_rows(context, command.name, command.alias, rc.When("MATCHED", "DELETE", command.condition))


@runs
def update(context: Context, command: rc.Update) -> Values:
    clause = rc.When("MATCHED", "UPDATE", command.condition, command.assignments)
    return _change_rows(context, command.name, command.alias, clause)


@runs
def merge(context: Context, command: rc.Merge) -> Values:
    transaction, qualifier = begin(context, command.name, "MERGE", any(c.action != "INSERT" for c in command.clauses))
    from sparksql.sql.delta.changes import RowChange
    from sparksql.sql.delta.transaction import merges_by_default

    source, qualifier = context.analyze(command.source), (command.alias,) if command.alias else qualifier
    if command.evolves or merges_by_default(context):
        transaction.evolves = True
        transaction.grow(_evolved(context, transaction.definition.schema, command, source, qualifier))
    change = RowChange(transaction, qualifier)
    change.find_in_merge(source, command.condition, command.clauses)
    counts = [_finish(transaction, change, "MERGE", command.condition)]
    counts += [change.counts[action] for action in ("UPDATE", "DELETE", "INSERT")]
    names = [f"num_{word}_rows" for word in ("affected", "updated", "deleted", "inserted")]
    return result([counts], (), **dict.fromkeys(names, t.LONG))


def _evolved(
    context: Context, schema: t.StructType, command: rc.Merge, source: LogicalPlan, qualifier: Parts
) -> t.StructType:
    """With the columns of the source that the table lacks and a clause assigns."""
    from sparksql.sql.delta.changes import unqualified

    has_star = any(clause.assignments is None for clause in command.clauses)
    named = [unqualified(parts, qualifier)[0] for clause in command.clauses for parts, _ in clause.assignments or ()]
    new = [
        field
        for field in source.schema.toNullable()
        if context.field(schema, field.name) is None and (has_star or any(context.field([field], n) for n in named))
    ]
    return t.StructType([*schema, *new])
