"""PIVOT, which becomes aggregates with filters, and UNPIVOT, which becomes a generator."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from sparksql.catalyst import expressions as e
from sparksql.catalyst import types as t
from sparksql.catalyst import unresolved as u
from sparksql.catalyst.analysis.clause import Clause
from sparksql.catalyst.analysis.context import Analysis
from sparksql.catalyst.analysis.grouping import Grouping
from sparksql.catalyst.analysis.scope import Resolved, expose, sealed
from sparksql.catalyst.analysis.select import named_column
from sparksql.catalyst.analysis.stars import expand_star
from sparksql.catalyst.analysis.titles import Term
from sparksql.catalyst.coercion import cast_to, common_type
from sparksql.catalyst.function import CallSite
from sparksql.catalyst.generators import generated, rows_of
from sparksql.catalyst.plans import Filter, LogicalPlan, Project
from sparksql.errors import AnalysisException, error


class _Aggregates(Clause):
    allows_aggregates = True


def _terms(clause: Clause, written: Iterable[e.Expression]) -> list[Term]:
    return [
        term
        for item in written
        for term in (expand_star(clause, item) if isinstance(item, u.Star) else [clause.term(item, titled=True)])
    ]


def _columns(clause: Clause, written: Iterable[e.Expression]) -> list[e.NamedExpression]:
    return [_column(term) for term in _terms(clause, written)]


def _column(term: Term) -> e.NamedExpression:
    is_renamed = isinstance(term.expression, e.Attribute) and term.expression.name != term.heading
    return e.alias(term.expression, term.heading) if is_renamed else named_column(term, None)


def _others(source: Resolved, used: Iterable[e.Expression]) -> list[e.NamedExpression]:
    ids = e.references_of(used)
    return [column for column in source.scope.columns if column.id not in ids]


def resolve_pivot(analysis: Analysis, node: u.Pivot, source: Resolved) -> Resolved:
    clause = Clause(analysis, source.scope, "PIVOT")
    key = clause.resolve(node.key)
    if not t.is_orderable(key.data_type):
        raise error("INCOMPARABLE_PIVOT_COLUMN", at=node.key.origin, type=key.data_type.sql)
    terms = _terms(_Aggregates(analysis, source.scope, "PIVOT"), node.aggregates)
    for term in terms:
        if Grouping(source, ()).lift(analysis, term.expression)[1]:
            raise error("PIVOT_WITHOUT_AGGREGATE", at=node.origin, value=term.title)
    headings = [_heading(clause, value, key.data_type) for value in node.key_values]
    aggregates = [term.expression for term in terms]
    groups = _others(source, [key, *aggregates]) if node.group_by is None else _columns(clause, node.group_by)

    # As in Spark, a value that a group lacks gives NULL if all results are numbers or booleans, even for `count`.
    in_two_steps = all(isinstance(each.data_type, t.NumericType | t.BooleanType) for each in aggregates)
    if in_two_steps:
        computed = [e.alias(value, "pivot") for value in (key, *aggregates)]
        source = sealed(_grouped(analysis, source, [*groups, computed[0]], computed[1:]), source.scope.lineage)
        groups = [column.attribute for column in groups]
        key, aggregates = computed[0].attribute, [column.attribute for column in computed[1:]]
    cells = []
    for title, value in headings:
        site = CallSite(analysis.settings, filter=analysis.call("<=>", key, value))
        for term, aggregate in zip(terms, aggregates):
            cell = analysis.functions.resolve("first", [aggregate], site) if in_two_steps else _only(aggregate, site)
            cells.append(e.alias(cell, f"{title}_{term.name or term.title}" if len(terms) > 1 else title))
    return sealed(_grouped(analysis, source, groups, cells), source.scope.lineage)


def _heading(clause: Clause, written: e.Expression, data_type: t.DataType) -> tuple[str, e.Literal]:
    """The title of a value's columns, and the value in the type of the pivot column."""
    functions, site = clause.analysis.functions, clause.analysis.at(written.origin)
    term = clause.term(e.unalias(written), titled=True)
    if not term.expression.foldable:
        raise error("NON_LITERAL_PIVOT_VALUES", at=written.origin, value=term.title)
    try:
        value = functions.cast(term.expression, data_type, site)
    except AnalysisException:
        raise error("PIVOT_VALUE_DATA_TYPE_MISMATCH", at=written.origin, value=term.title, type=data_type.sql) from None
    if isinstance(written, e.Alias):
        return written.name, functions.evaluate(value)
    text = functions.evaluate(functions.cast(term.expression, t.STRING, site)).value
    return "null" if text is None else text, functions.evaluate(value)


def _only(aggregate: e.Expression, site: CallSite) -> e.Expression:
    """The aggregate of the rows that pass the site's filter. In a pivot, `first` and `last` skip NULLs."""

    def restrict(node: e.Expression) -> e.Expression:
        if not isinstance(node, e.AggregateCall):
            return node
        known = [e.is_not_null(node.args[0])] if node.function.name in ("first", "last") else []
        return node.replace(filter=e.all_of([*e.conjuncts(site.filter), *e.conjuncts(node.filter), *known]))

    return aggregate.rewrite(up=restrict, needs=e.AggregateCall.kind)


def _grouped(
    analysis: Analysis, source: Resolved, keys: Sequence[e.NamedExpression], results: Sequence[e.Alias]
) -> LogicalPlan:
    grouping = Grouping(source, list(map(e.unalias, keys)))
    columns = [
        column.replace(child=grouping.lift(analysis, column.child)[0]) if isinstance(column, e.Alias) else column
        for column in (*keys, *results)
    ]
    return Project(tuple(columns), grouping.plan())


def resolve_unpivot(analysis: Analysis, node: u.Unpivot, source: Resolved) -> Resolved:
    clause = Clause(analysis, source.scope, "UNPIVOT")
    ids = _columns(clause, node.ids or ())
    sets = [_columns(clause, written) for written in node.sets or ()]
    if len(node.names) == 1:
        sets = [[column] for columns in sets for column in columns]  # a star may have given several
    if node.ids is None or node.sets is None:
        listed = [*ids, *[column for columns in sets for column in columns]]
        for column in listed:
            if not isinstance(column, e.Attribute):
                raise error("UNPIVOT_REQUIRES_ATTRIBUTES", at=node.origin, value=column.name)
        if node.ids is None:
            ids = _others(source, listed)
        else:
            sets = [[column] for column in _others(source, listed)]
    if not sets:
        raise error("UNPIVOT_REQUIRES_VALUE_COLUMNS", at=node.origin)
    if any(len(columns) != len(node.names) for columns in sets):
        raise error("UNPIVOT_VALUE_SIZE_MISMATCH", at=node.origin, count=len(node.names))

    fields = [_common_field(analysis, node, name, columns) for name, columns in zip(node.names, zip(*sets))]
    rows = []
    for columns, label in zip(sets, node.labels or [None] * len(sets)):
        values = [cast_to(e.unalias(column), field.dataType, analysis.site) for column, field in zip(columns, fields)]
        title = "_".join(column.name for column in columns) if label is None else label
        rows.append([e.Literal(title, t.STRING), *values])
    call = rows_of(rows, [t.StructField(node.label_name, t.STRING, False), *fields], analysis.call)
    made = generated(call, expose(source.plan, [call, *ids]))
    plan: LogicalPlan = made
    if not node.keeps_nulls:
        plan = Filter(e.any_of(map(e.is_not_null, made.columns[1:])), plan)
    return sealed(Project((*ids, *made.columns), plan), source.scope.lineage)


def _common_field(
    analysis: Analysis, node: u.Unpivot, name: str, columns: Sequence[e.NamedExpression]
) -> t.StructField:
    data_types = list(dict.fromkeys(column.data_type for column in columns))
    common = common_type(data_types, analysis.site.ansi, promote_strings=False)
    if common is None:
        found = ", ".join(data_type.sql for data_type in data_types)
        raise error("UNPIVOT_VALUE_DATA_TYPE_MISMATCH", at=node.origin, types=found)
    return t.StructField(name, common, any(column.nullable for column in columns))
