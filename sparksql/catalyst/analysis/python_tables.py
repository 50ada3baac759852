"""Calls of table functions that are written in Python."""

from __future__ import annotations

from collections.abc import Sequence

from sparksql.catalyst import unresolved as u
from sparksql.catalyst.analysis.clause import Clause
from sparksql.catalyst.analysis.context import Analysis
from sparksql.catalyst.analysis.python import in_groups, keywords_of, packed, without_keywords
from sparksql.catalyst.analysis.scope import Resolved, Scope, sealed
from sparksql.catalyst.analysis.stars import struct_of
from sparksql.catalyst.expressions import Attribute, Expression, OuterReference, alias, new_id
from sparksql.catalyst.plans import ONE_ROW, LogicalPlan, Project
from sparksql.catalyst.python import Argument, Layout, PythonGenerate, TableArgument, TableNeeds, UserFunction
from sparksql.catalyst.subqueries import free_columns
from sparksql.errors import error, unsupported


def resolve_python_table(analysis: Analysis, function: UserFunction, node: u.TableFunction) -> Resolved:
    written, at = without_keywords(function, node.args), node.origin
    tables = [arg for arg in written if isinstance(arg, TableArgument)]
    if len(tables) > 1:
        raise error("TABLE_VALUED_FUNCTION_TOO_MANY_TABLE_ARGUMENTS", at=at, name=function.name, count=len(tables))
    table = analysis.resolve(analysis, tables[0].query) if tables else sealed(ONE_ROW)
    clause = Clause(analysis, Scope(()), "a table function's arguments")
    values = [None if isinstance(arg, TableArgument) else clause.resolve(arg) for arg in written]
    if free_columns(table.plan) or any(value is not None and value.find_all(OuterReference) for value in values):
        if not function.reads_single_rows:
            raise error("LATERAL_JOIN_WITH_ARROW_UDTF_UNSUPPORTED", at=at, name=function.name)
        if tables:
            raise unsupported("a table function that takes both a table and columns of an enclosing query", at)
    arguments = [
        Argument(table.plan.schema, word, is_table=True)
        if value is None
        else Argument(value.data_type, word, analysis.functions.evaluate(value) if value.foldable else None)
        for value, word in zip(values, keywords_of(node.args, len(values)))
    ]
    needs = function.table_needs(arguments, analysis.settings)
    child: LogicalPlan = ONE_ROW
    keys: Sequence[Attribute] = ()
    row = None
    if tables:
        child, keys, row = _prepared(analysis, table, _layout(function, tables[0], needs), needs.selected)
        arguments = [each._replace(data_type=row.data_type) if each.is_table else each for each in arguments]
    parts = [part for value in values if (part := row if value is None else value) is not None]
    source = alias(packed(analysis, [*parts, *keys]), "arguments")
    columns = tuple([Attribute(field.name, field.dataType, field.nullable, new_id()) for field in needs.schema])
    body = needs.body(arguments, [key.data_type for key in keys])
    below = Project((source,), child)
    return sealed(PythonGenerate(source.attribute, columns, tuple(range(len(columns))), below, body=body, origin=at))


def _layout(function: UserFunction, table: TableArgument, needs: TableNeeds) -> Layout:
    if needs.layout.divides and table.layout.divides:
        raise error(
            "TABLE_VALUED_FUNCTION_REQUIRED_METADATA_INCOMPATIBLE_WITH_CALL", at=table.origin, name=function.name
        )
    return needs.layout if needs.layout.divides else table.layout


def _prepared(
    analysis: Analysis, table: Resolved, layout: Layout, selected: Sequence[Expression]
) -> tuple[LogicalPlan, list[Attribute], Expression]:
    """The table as the function wants it, the columns that divide it, and its row as a struct."""
    clause = Clause(analysis, Scope(table.scope.columns, table.scope.lineage), "a table argument")
    terms = [clause.term(item, titled=True) for item in selected]
    fields = [(term.heading, term.expression) for term in terms] or [(c.name, c) for c in table.plan.output]
    row = alias(struct_of(analysis, fields), "row")
    keys = [alias(clause.resolve(key), "key") for key in layout.keys]
    sort_keys = [alias(clause.resolve(order.child), "order") for order in layout.orders]
    plan: LogicalPlan = Project((row, *keys, *sort_keys), table.plan)
    columns = [key.attribute for key in keys]
    if layout.divides:
        plan = in_groups(plan, columns, [o.replace(child=key.attribute) for o, key in zip(layout.orders, sort_keys)])
    return plan, columns, row.attribute
