"""Select lists with their GROUP BY and HAVING, and the DataFrame calls that add, drop and rename columns."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import TypeGuard

from sparksql.catalyst import unresolved as u
from sparksql.catalyst.analysis.calls import holds_aggregate
from sparksql.catalyst.analysis.clause import Clause
from sparksql.catalyst.analysis.context import Analysis
from sparksql.catalyst.analysis.grouping import Grouping, GroupingBits
from sparksql.catalyst.analysis.having import Having
from sparksql.catalyst.analysis.patterns import with_patterns
from sparksql.catalyst.analysis.scope import Resolved, Scope, expose, quoted
from sparksql.catalyst.analysis.sets import check_distinct_names
from sparksql.catalyst.analysis.stars import expand_star
from sparksql.catalyst.analysis.titles import Term
from sparksql.catalyst.analysis.windows import check_lateral_aliases, projection, windows_in
from sparksql.catalyst.display import expression_text
from sparksql.catalyst.expressions import (
    AggregateCall,
    Alias,
    Attribute,
    Expression,
    NamedExpression,
    OuterReference,
    alias,
    new_id,
    references_of,
    substitute,
    unalias,
)
from sparksql.catalyst.plans import ONE_ROW, Filter, LogicalPlan, Project
from sparksql.catalyst.subqueries import ScalarSubquery, Subquery
from sparksql.errors import AnalysisException, Origin, PySparkException, error
from sparksql.settings import frames, language


class _SelectList(Clause):
    """A name that no input column has may be the alias of an earlier item."""

    allows_aggregates = allows_windows = True
    nests_generators = True

    def __init__(self, analysis: Analysis, scope: Scope) -> None:
        super().__init__(analysis, scope, "the select list")
        self.columns: list[NamedExpression] = []
        self.shared: set[int] = set()  # the aliases that later items use
        self._aliases: dict[str, list[Alias]] = {}
        self._quotes_patterns = analysis.settings[frames.REGEX_COLUMN_NAMES]

    def add(self, item: Expression, is_key: bool) -> None:
        if self._quotes_patterns or item.kinds & u.Star.kind:
            item = with_patterns(self.analysis, item, self.scope.starred, self._quotes_patterns)
        if isinstance(item, Alias):
            self.add_alias(item, item.name, item.origin)
        elif isinstance(item, u.Star):
            self.columns += [named_column(term, item.origin) for term in expand_star(self, item)]
        else:
            term = self.term(item, titled=True)
            # `groupBy` titles a cast of a column in full.
            self.columns.append(named_column(term._replace(column_name=None) if is_key else term, item.origin))

    def add_alias(self, child: Expression, name: str, origin: Origin | None) -> None:
        written = unalias(child)
        metadata = child.metadata if isinstance(child, Alias) else None
        if metadata is None and written.children and not isinstance(written, Alias):
            metadata = ""  # an idle cast resolves to its column, but is not that column
        column = Alias(self.resolve(written), name, new_id(), metadata, origin=origin)
        self._aliases.setdefault(self.analysis.key(name), []).append(column)
        self.columns.append(column)

    def places(self, keys: Collection[str]) -> list[int]:
        """Where the input columns of these names stand."""
        return self._index(self.scope.columns).places(keys)

    def alias(self, node: u.UnresolvedAttribute) -> Term | None:
        name = node.parts[0]
        found = self._aliases.get(self.analysis.key(name))
        if found is None:
            return None
        if len(found) > 1:
            raise error("AMBIGUOUS_LATERAL_COLUMN_ALIAS", at=node.origin, name=quoted([name]), count=len(found))
        self.shared.add(found[0].id)
        term = self.fields(Term(found[0].attribute.replace(name=name), name, name), node.parts[1:], node.origin)
        return term._replace(title=f"lateralAliasReference({node.parts[-1]})")


class _GroupBy(Clause):
    """A name that no input column has may be that of a select item."""

    def __init__(self, select: _SelectList) -> None:
        super().__init__(select.analysis, select.scope, "GROUP BY")
        self._select = select
        named = select.columns if self.analysis.settings[language.GROUP_BY_ALIASES] else []
        self._items = {self.analysis.key(column.name): column for column in reversed(named)}

    def misplaced_aggregate(self, call: str, at: Origin | None) -> PySparkException:
        return error("GROUP_BY_AGGREGATE", at=at, call=call)

    def alias(self, node: u.UnresolvedAttribute) -> Term | None:
        item = self._items.get(self.analysis.key(node.parts[0])) if len(node.parts) == 1 else None
        if item is None:
            return None
        if holds_aggregate(item):
            raise self.misplaced_aggregate(quoted([item.name]), node.origin)
        return Term(self._key(item), item.name, item.name)

    def keys(self, node: u.Select) -> list[Expression]:
        written = node.group_by or ()
        if len(written) == 1 and is_all(written[0]) and not (self.column(written[0]) or self.alias(written[0])):
            return self._all_keys(written[0])
        has_star = any(isinstance(item, u.Star) for item in node.items)
        # `groupBy` lists its keys as items too. Resolved twice, a rand() among them would get two seeds.
        items = {} if has_star else {id(item): column for item, column in zip(node.items, self._select.columns)}
        keys = []
        for key in written:
            if isinstance(key, u.Ordinal):
                keys.append(self._at_position(key, has_star))
            elif id(key) in items and not holds_aggregate(items[id(key)]):
                keys.append(self._key(items[id(key)]))
            else:
                keys.append(self.resolve(key))
        return keys

    def _key(self, item: NamedExpression) -> Expression:
        if self._select.shared and item.references & self._select.shared:
            raise error(
                "UNSUPPORTED_FEATURE.LATERAL_COLUMN_ALIAS_IN_GROUP_BY", at=item.origin, name=quoted([item.name])
            )
        if windows_in(item):
            raise self.unsupported("a window function", item.origin)
        if item.find_all(GroupingBits):
            raise error("UNSUPPORTED_GROUPING_EXPRESSION", at=item.origin)
        return unalias(item)

    def _at_position(self, ordinal: u.Ordinal, has_star: bool) -> Expression:
        columns = self._select.columns
        if has_star:
            raise error("STAR_GROUP_BY_POS", at=ordinal.origin)
        if not 1 <= ordinal.position <= len(columns):
            raise error("GROUP_BY_POS_OUT_OF_RANGE", at=ordinal.origin, position=ordinal.position, count=len(columns))
        if holds_aggregate(columns[ordinal.position - 1]):
            raise error("GROUP_BY_POS_AGGREGATE", at=ordinal.origin, position=ordinal.position)
        return self._key(columns[ordinal.position - 1])

    def _all_keys(self, written: Expression) -> list[Expression]:
        columns = self._select.columns
        keys = [self._key(column) for column in columns if not holds_aggregate(column)]
        if not keys:
            trial = Grouping(Resolved(ONE_ROW, self.scope), ())
            if any(trial.lift(self.analysis, column, self._select.shared)[1] for column in columns):
                raise error("UNRESOLVED_ALL_IN_GROUP_BY", at=written.origin)
        return keys


def is_all(node: Expression) -> TypeGuard[u.UnresolvedAttribute]:
    return isinstance(node, u.UnresolvedAttribute) and len(node.parts) == 1 and node.parts[0].lower() == "all"


def named_column(term: Term, origin: Origin | None) -> NamedExpression:
    """A column that is only passed on keeps its id. `coalesce(a)` may resolve to a column too, but is a new one."""
    if isinstance(term.expression, Attribute) and term.name is not None:
        return term.expression
    return Alias(term.expression, term.heading, new_id(), "", origin=origin)


def resolve_select(analysis: Analysis, node: u.Select, source: Resolved) -> Resolved:
    scope = source.scope
    if node.grouping_sets is not None:
        # Any column may turn out to be a key, and so NULL. The types of `array(a)` and `struct(a)` depend on that.
        hidden = [column.as_nullable() for column in scope.hidden]
        scope = Scope([column.as_nullable() for column in scope.columns], scope.lineage, hidden)
    select = _SelectList(analysis, scope)
    written_keys = set(map(id, node.group_by or ()))
    for item in node.items:
        select.add(item, id(item) in written_keys)
    if node.group_by is None and node.having is None:
        return _finish(select, select.columns, source)
    keys = _GroupBy(select).keys(node)
    grouping = Grouping(Resolved(source.plan, scope), keys, node.grouping_sets)
    return _aggregate(select, select.columns, grouping, node.having)


def _finish(select: _SelectList, columns: Sequence[NamedExpression], source: Resolved) -> Resolved:
    if select.has_aggregate or any(column.find_all(GroupingBits) for column in select.columns if column.children):
        return _aggregate(select, columns, Grouping(source, ()), None)
    check_lateral_aliases(columns, select.shared, has_having=False)
    child = expose(source.plan, columns) if select.reaches_inside else source.plan
    return _projected(_project(columns, child, select.shared), source)


def _projected(plan: LogicalPlan, source: Resolved) -> Resolved:
    return Resolved(plan, Scope(plan.output, source.scope.lineage, source.scope.hidden, below=source.scope))


def _aggregate(
    select: _SelectList, items: Sequence[NamedExpression], grouping: Grouping, having: Expression | None
) -> Resolved:
    check_lateral_aliases(items, select.shared, has_having=having is not None)
    columns = [_over_groups(select, item, grouping) for item in items]
    lineage, shared, condition = select.scope.lineage, select.shared, None
    if having is not None:
        output = Scope([column.attribute for column in columns if not windows_in(column)], lineage)
        condition = Having(select.analysis, output, grouping).condition(having)
        shared = shared | (condition.references & {column.id for column in columns if isinstance(column, Alias)})
    aggregate = grouping.plan()
    if aggregate.kinds & OuterReference.kind and any(key.find_all(OuterReference) for key in aggregate.keys):
        raise error("UNSUPPORTED_SUBQUERY_EXPRESSION_CATEGORY.CORRELATED_REFERENCE", clause="GROUP BY")
    plan = _project(columns, aggregate, shared, condition)
    return Resolved(plan, Scope(plan.output, lineage, below=Scope(grouping.columns, lineage), grouping=grouping))


def _over_groups(select: _SelectList, item: NamedExpression, grouping: Grouping) -> NamedExpression:
    if select.shared and references_of(item.find_all(AggregateCall)) & select.shared:
        condition = "UNSUPPORTED_FEATURE.LATERAL_COLUMN_ALIAS_IN_AGGREGATE_FUNC"
        raise error(condition, at=item.origin, name=quoted([item.name]))
    lifted, strays = grouping.lift(select.analysis, unalias(item), select.shared)
    if strays:
        if not grouping.columns:
            raise error("MISSING_GROUP_BY", at=item.origin, name=quoted([item.name]))
        if isinstance(strays[0], ScalarSubquery):
            raise error("SCALAR_SUBQUERY_IS_IN_GROUP_BY_OR_AGGREGATE_FUNCTION", at=strays[0].origin)
        name = "a subquery" if isinstance(strays[0], Subquery) else quoted([expression_text(strays[0], ids=False)])
        raise error("MISSING_AGGREGATION", at=item.origin, name=name)
    if isinstance(item, Alias):
        return item.replace(child=lifted)
    assert isinstance(lifted, Attribute)
    return lifted if lifted.name == item.name else lifted.replace(name=item.name)


def _project(
    columns: Sequence[NamedExpression], child: LogicalPlan, shared: Collection[int], condition: Expression | None = None
) -> LogicalPlan:
    """Computes the `shared` aliases first, each above those that it reads, then filters, then computes the rest."""
    if shared:
        depths: dict[int, int] = {}
        layers: dict[int, list[Alias]] = {}
        computed: dict[int, Attribute] = {}
        final: list[NamedExpression] = []
        for column in columns:
            if isinstance(column, Attribute):
                final.append(computed[column.id].replace(name=column.name) if column.id in computed else column)
                continue
            # Grouping sets may have made an alias nullable since it was read.
            column = column.replace(child=substitute(column.child, computed))
            if column.id in shared:
                depths[column.id] = 1 + max((depths.get(read, 0) for read in column.references), default=0)
                layers.setdefault(depths[column.id], []).append(column)
                computed[column.id] = column.attribute
            final.append(computed.get(column.id, column))
        for layer in layers.values():
            child = projection((*child.output, *layer), child)
        columns = final
    return projection(columns, child if condition is None else Filter(condition, child))


def resolve_with_columns(analysis: Analysis, node: u.WithColumns, source: Resolved) -> Resolved:
    key = analysis.key
    check_distinct_names(analysis, node.names)
    select = _SelectList(analysis, source.scope)
    definitions = {key(name): (child, name) for name, child in zip(node.names, node.columns)}
    appended = dict(definitions)
    columns: list[NamedExpression] = list(source.scope.columns)
    for place in select.places(definitions):
        appended.pop(key(columns[place].name), None)
        select.add_alias(*definitions[key(columns[place].name)], node.origin)
        columns[place] = select.columns[-1]
    for child, name in appended.values():
        select.add_alias(child, name, node.origin)
        columns.append(select.columns[-1])
    return _finish(select, columns, source)


def resolve_drop(analysis: Analysis, node: u.DropColumns, source: Resolved) -> Resolved:
    clause = Clause(analysis, source.scope, "drop")
    dropped = {_dropped_id(clause, column) for column in node.columns}
    names = set(map(analysis.key, node.names))
    kept = [c for c in source.scope.columns if analysis.key(c.name) not in names and c.id not in dropped]
    return _projected(Project(tuple(kept), source.plan), source)


def _dropped_id(clause: Clause, written: Expression) -> int | None:
    if not isinstance(written, u.UnresolvedAttribute | u.FrameColumn):
        return None
    if isinstance(written, u.FrameColumn) and any(column.id == written.id for column in clause.scope.columns):
        return written.id  # where both sides of a self-join have it, Spark drops the left one
    try:
        found = clause.column(written)
    except AnalysisException:
        if isinstance(written, u.FrameColumn):
            return None
        raise
    return found.expression.id if found is not None and isinstance(found.expression, Attribute) else None


def resolve_rename(analysis: Analysis, node: u.RenameColumns, source: Resolved) -> Resolved:
    columns = source.scope.columns
    if len(node.names) != len(columns):
        condition = {
            u.InlineTable: "INVALID_INLINE_TABLE.NUM_COLUMNS_MISMATCH",
            u.TableFunction: "NUM_TABLE_VALUE_ALIASES_MISMATCH",
        }.get(type(node.child), "ASSIGNMENT_ARITY_MISMATCH")
        raise error(condition, at=node.origin, expected=len(node.names), actual=len(columns))
    return _projected(Project(tuple(map(alias, columns, node.names)), source.plan), source)
