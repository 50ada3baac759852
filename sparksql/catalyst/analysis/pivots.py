"""PIVOT, which becomes two aggregations, and UNPIVOT, which becomes a generator."""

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
from sparksql.catalyst.analysis.stars import expand_star, struct_of
from sparksql.catalyst.analysis.titles import Term
from sparksql.catalyst.coercion import cast_to, common_type
from sparksql.catalyst.function import CallSite
from sparksql.catalyst.generators import generated, rows_of
from sparksql.catalyst.plans import Filter, Join, JoinType, LogicalPlan, Project, Values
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
    lacking: list[e.Expression | None] = [None] * len(aggregates)
    if not all(isinstance(each.data_type, t.NumericType | t.BooleanType) for each in aggregates):
        aggregates, lacking = list(map(_skipping_nulls, aggregates)), list(map(_of_no_rows, aggregates))
    key, results = e.alias(key, "key"), [e.alias(aggregate, "result") for aggregate in aggregates]
    per_value = _grouped(analysis, source, [*groups, key], results)
    places = {value: place for place, value in enumerate(dict.fromkeys(value for _, value in headings))}
    per_group = _in_slots(analysis, per_value, len(groups), list(places))

    *columns, slots = per_group.output
    cells, extract = [], analysis.functions.extract
    for title, value in headings:
        slot = extract(slots, e.int_literal(places[value]), analysis.site)
        for number, (term, otherwise) in enumerate(zip(terms, lacking), 1):
            cell = extract(slot, e.Literal(str(number), t.STRING), analysis.site)
            if otherwise is not None:
                cell = analysis.call("when", e.IsNull(slot), otherwise, cell)
            cells.append(e.alias(cell, f"{title}_{term.name or term.title}" if len(terms) > 1 else title))
    return sealed(Project((*columns, *cells), per_group), source.scope.lineage)


def _in_slots(analysis: Analysis, rows: LogicalPlan, key_count: int, values: Sequence[e.Literal]) -> LogicalPlan:
    """From rows of keys, a pivot value and results, makes one row per group with a struct of results per value.

    Its cost does not grow with the product of rows and values, as that of one filtered aggregate per value would.
    """
    keys, (key, *results) = rows.output[:key_count], rows.output[key_count:]
    listed, place = e.Attribute("value", key.data_type, True, e.new_id()), e.Attribute("place", t.INT, True, e.new_id())
    numbered = Values((listed, place), tuple([(value, e.int_literal(n)) for n, value in enumerate(values)]))
    placed = Join(rows, numbered, JoinType.LEFT, analysis.call("<=>", key, listed))
    entry = struct_of(analysis, [(str(number), column) for number, column in enumerate((place, *results))])
    site = CallSite(analysis.settings, filter=e.is_not_null(place))
    slots = analysis.functions.in_slots(analysis.functions.resolve("collect_list", [entry], site), len(values))
    return _grouped(analysis, sealed(placed), keys, [e.alias(slots, "slots")])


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


def _skipping_nulls(aggregate: e.Expression) -> e.Expression:
    """In such a pivot, Spark's `first` and `last` skip NULLs."""

    def restrict(node: e.Expression) -> e.Expression:
        if not isinstance(node, e.AggregateCall) or node.function.name not in ("first", "last"):
            return node
        return node.replace(filter=e.all_of([*e.conjuncts(node.filter), e.is_not_null(node.args[0])]))

    return aggregate.rewrite(up=restrict, needs=e.AggregateCall.kind)


def _of_no_rows(aggregate: e.Expression) -> e.Expression | None:
    """None stands for NULL."""
    value = aggregate.rewrite(down=lambda node: node.value_when_empty if isinstance(node, e.AggregateCall) else node)
    return None if isinstance(value, e.Literal) and value.value is None else value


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
