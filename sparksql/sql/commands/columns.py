"""The columns of a table's record, and their defaults."""

from __future__ import annotations

from sparksql.catalog.records import COMMENT, DEFAULT_TEXT
from sparksql.catalog.resolver import Resolver
from sparksql.catalyst import table_commands as tc
from sparksql.catalyst import types as t
from sparksql.catalyst.coercion import cast_to
from sparksql.catalyst.expressions import Expression, Literal, Mode, unalias
from sparksql.catalyst.function import CallSite
from sparksql.catalyst.parser import parse_expression
from sparksql.catalyst.plans import ONE_ROW
from sparksql.catalyst.subqueries import Subquery
from sparksql.catalyst.unresolved import Select, UnresolvedCast
from sparksql.errors import PySparkException, error
from sparksql.functions.families.environment import fix_query_time
from sparksql.functions.families.storing import fitted
from sparksql.functions.registry import BUILT_IN
from sparksql.sql.commands.base import Context


def new_field(context: Context, column: tc.ColumnDefinition, default: t.StringType = t.STRING) -> t.StructField:
    """Files promise nothing about NULLs, so as in Spark a column's NOT NULL is not kept."""
    notes = {COMMENT: column.comment, DEFAULT_TEXT: column.default}
    data_type = t.with_default_collation(column.data_type.toNullable(), default)
    field = t.StructField(column.name, data_type, True, {k: v for k, v in notes.items() if v is not None})
    default_value(context, field)
    return field


def default_of(context: Context, field: t.StructField) -> Expression:
    """Unresolved."""
    if DEFAULT_TEXT not in field.metadata:
        return Literal(None, t.NULL)
    return UnresolvedCast(parse_expression(field.metadata[DEFAULT_TEXT], context.settings), _query_type(field))


def _query_type(field: t.StructField) -> t.DataType:
    return t.without_lengths(field.dataType)


def default_value(context: Context, field: t.StructField) -> Literal:
    """Its value now. Raises if the default is not a constant that the column can hold."""
    written, site = default_of(context, field), CallSite(context.settings)
    if not isinstance(written, UnresolvedCast):
        return Literal(None, _query_type(field))
    if written.contains(Subquery):
        raise error("INVALID_DEFAULT_VALUE.SUBQUERY_EXPRESSION")
    resolver = Resolver(context.catalog, context.catalog.database, sees_temporaries=False)
    try:
        plan = fix_query_time(resolver.analyze(Select((written.child,), ONE_ROW), context.settings, {}))
    except PySparkException as problem:
        raise error("INVALID_DEFAULT_VALUE.NOT_CONSTANT", column=field.name) from problem
    value, target = unalias(plan.expressions[0]), written.target
    if not value.foldable:
        raise error(
            f"INVALID_DEFAULT_VALUE.{'NOT_CONSTANT' if value.deterministic else 'NON_DETERMINISTIC'}", column=field.name
        )
    mismatch = error(
        "INVALID_DEFAULT_VALUE.DATA_TYPE", column=field.name, source=value.data_type.sql, target=target.sql
    )
    is_text = isinstance(target, t.StringType)
    if t.BOOLEAN in (value.data_type, target) and value.data_type not in (target, t.NULL) and not is_text:
        raise mismatch
    try:
        BUILT_IN.cast(value, target, site)
        constant = BUILT_IN.evaluate(cast_to(value, target, site, Mode.ANSI))
    except PySparkException as problem:
        raise mismatch from problem
    return BUILT_IN.evaluate(fitted(constant, field.dataType, site))
