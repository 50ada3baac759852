"""Resolves the expressions of one clause. Subclasses say where else a name may be found."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from sparksql.catalyst import unresolved as u
from sparksql.catalyst.analysis import titles
from sparksql.catalyst.analysis.calls import GROUPING_FUNCTIONS, call_arguments, resolve_call
from sparksql.catalyst.analysis.context import Analysis
from sparksql.catalyst.analysis.lambdas import find_variable, open_lambda
from sparksql.catalyst.analysis.literals import resolve_typed_literal
from sparksql.catalyst.analysis.metadata import anchored_here, find_metadata
from sparksql.catalyst.analysis.scope import NameIndex, Scope, quoted, unknown_column
from sparksql.catalyst.analysis.subqueries import resolve_subquery, with_distinct_subqueries
from sparksql.catalyst.analysis.titles import Term
from sparksql.catalyst.analysis.windows import resolve_window, window_operands
from sparksql.catalyst.collations.tags import in_default_collation, tagged, written_type
from sparksql.catalyst.display import expression_text
from sparksql.catalyst.expressions import Alias, Attribute, Expression, Literal, SortOrder
from sparksql.catalyst.file_facts import FileFact
from sparksql.catalyst.lambdas import LambdaVariable, OpenLambda, UnresolvedLambda
from sparksql.catalyst.scripts import local_key
from sparksql.catalyst.subqueries import Subquery
from sparksql.catalyst.types import STRING
from sparksql.catalyst.windows import UnresolvedWindow
from sparksql.errors import Origin, PySparkException, error

_MOST_NODES = 1_000_000
_SMALL_HEIGHT = 12
_CALLED_WITHOUT_PARENTHESES = {
    "current_date": "current_date",
    "current_timestamp": "current_timestamp",
    "current_time": "current_time",
    "localtime": "current_time",
    "current_path": "current_path",
    "current_user": "current_user",
    "session_user": "current_user",
    "user": "current_user",
    "grouping__id": "grouping_id",
}


class Clause:
    """Expressions over the columns of `scope`. `name` is the clause as error messages call it."""

    allows_aggregates = allows_windows = False
    allows_outer_aggregates = False  # those of the enclosing query, which stand for values here
    allows_routines = allows_correlated_routines = True  # calls of SQL functions, and of those with a subquery
    nests_generators = False  # a generator that is found here stands inside an expression

    def __init__(self, analysis: Analysis, scope: Scope, name: str) -> None:
        self.analysis, self.scope, self.name = analysis, scope, name
        self.in_aggregate = 0  # how many aggregate calls stand around the node at hand
        self.has_aggregate = False
        self.reaches_inside = False  # some column has to be exposed
        self.titled = False
        self.lambda_scopes: list[dict[str, LambdaVariable]] = []  # of each lambda that is open, innermost last
        self._ids: dict[int, dict[int, Attribute]] = {}

    def resolve(self, root: Expression) -> Expression:
        return self.term(root).expression

    def term(self, root: Expression, titled: bool = False, in_aggregate: int = 0) -> Term:
        """Resolves a whole expression. Without `titled` the titles are left incomplete, which saves time."""
        self.titled, self.in_aggregate = titled, in_aggregate
        done: list[Term] = []
        pending: list[Any] = [root]
        while pending:
            node = pending.pop()
            kind = node.__class__
            if kind is u.UnresolvedAttribute:
                done.append(find_variable(self, node) or self._name(node))
            elif kind is int:  # the operands of the next node start at this place
                done[node:] = [self._combine(pending.pop(), done[node:])]
            elif kind is u.UnresolvedFunction:
                pending += (node, len(done), *call_arguments(self, node)[::-1])
                self.in_aggregate += self._aggregates(node)
            elif kind is UnresolvedLambda:
                done.append(open_lambda(self, node))
            elif kind is UnresolvedWindow:
                pending += (node, len(done), *window_operands(self, node)[::-1])
            elif kind is Term:
                done.append(node)
            elif node.children:
                if kind is u.Star:
                    raise misplaced_star(node)
                pending += (node, len(done), *node.children[::-1])
            else:
                done.append(self._leaf(node))
        term = done[0]
        if term.expression.kinds & OpenLambda.kind:
            raise term.expression.find_all(OpenLambda)[0].misplaced()
        if term.expression.height > _SMALL_HEIGHT and _written_out_size(term.expression) > _MOST_NODES:
            limit = f"has an expression of more than {_MOST_NODES:,} operations, once its functions are written out"
            raise error("QUERY_TOO_COMPLEX", at=root.origin, limit=limit)
        if term.expression.kinds & Subquery.kind:
            return term._replace(expression=with_distinct_subqueries(self.analysis, term.expression))
        return term

    def _aggregates(self, node: u.UnresolvedFunction) -> bool:
        return self.analysis.is_aggregate(node.name) or node.name in GROUPING_FUNCTIONS

    def _leaf(self, node: Expression) -> Term:
        if isinstance(node, u.Parameter):
            parameters = self.analysis.context.parameters
            if node.key not in parameters:
                name = f":{node.key}" if isinstance(node.key, str) else f"? number {node.key + 1}"
                raise error("UNBOUND_SQL_PARAMETER", at=node.origin, name=name)
            node = parameters[node.key]
        elif isinstance(node, u.TypedLiteral):
            node = resolve_typed_literal(self.analysis, node)
        if isinstance(node, Literal):
            title = titles.literal_title(self.analysis, node) if self.titled else ""
            return Term(in_default_collation(node, self.analysis.settings), title)
        if isinstance(node, u.FrameColumn):
            found = self.column(node)
            if found is None and self.analysis.enclosing:
                found = self.analysis.enclosing[-1].column(node, self.in_aggregate)
            if found is None:
                raise self._missing(node)
            return found
        if isinstance(node, Attribute):
            return Term(node, node.name, node.name)
        if isinstance(node, FileFact) and node.anchor is not None:
            return Term(anchored_here(self.analysis, node, self.scope.lineage.has_twins), node.name, node.name)
        if isinstance(node, u.Star):
            raise misplaced_star(node)
        return self._combine(node, [])

    def _combine(self, node: Expression, operands: list[Term]) -> Term:
        analysis = self.analysis
        if isinstance(node, u.UnresolvedFunction):
            self.in_aggregate -= self._aggregates(node)
            return resolve_call(self, node, operands)
        if isinstance(node, UnresolvedWindow):
            return resolve_window(self, node, operands)
        if isinstance(node, u.UnresolvedCast):
            (child,) = operands
            target = written_type(node.target, analysis.settings)
            cast = analysis.functions.cast(child.expression, target, analysis.at(node.origin), node.is_try)
            return Term(cast, titles.cast_title(node, child), column_name=child.name)
        if isinstance(node, u.UnresolvedExtract):
            return self.extract(operands[0], operands[1], node.origin)
        if isinstance(node, Alias):
            return Term(operands[0].expression, f"{operands[0].title} AS {node.name}", node.name)
        if isinstance(node, Subquery):
            return resolve_subquery(self, node, operands)
        if isinstance(node, u.MaybeOuter):
            return operands[0]
        if isinstance(node, u.MultiAlias):
            raise error("MULTI_ALIAS_WITHOUT_GENERATOR", at=node.origin)
        if isinstance(node, u.WithinGroup):
            return Term(node.replace(child=operands[0].expression), operands[0].title)
        if isinstance(node, SortOrder):
            raise self.unsupported("a sort direction", node.origin)
        resolved = node.with_children([operand.expression for operand in operands])
        return Term(resolved, expression_text(resolved, ids=False) if self.titled else "")

    def extract(self, child: Term, key: Term, at: Origin | None) -> Term:
        part = self.analysis.functions.extract(child.expression, key.expression, self.analysis.at(at))
        text = key.expression.value if isinstance(key.expression, Literal) else None
        return Term(part, titles.extract_title(child, key), field_name=text if isinstance(text, str) else None)

    def fields(self, term: Term, names: Sequence[str], at: Origin | None) -> Term:
        for name in names:
            term = self.extract(term, Term(Literal(name, STRING), name), at)._replace(name=name)
        return term

    def _name(self, node: u.UnresolvedAttribute) -> Term:
        found = self.column(node) or self.alias(node) or self.metadata(node)
        if found is not None:
            return found
        function = _CALLED_WITHOUT_PARENTHESES.get(node.parts[0].lower()) if len(node.parts) == 1 else None
        if function is not None:
            found = resolve_call(self, u.UnresolvedFunction(function, (), origin=node.origin), [])
            return found._replace(title="grouping__id") if function == "grouping_id" else found
        if self.analysis.enclosing and (found := self.analysis.enclosing[-1].column(node, self.in_aggregate)):
            return found
        if found := self._variable(node):
            return found
        raise unknown_column(node.parts, self.suggestions(), node.origin)

    def metadata(self, node: u.UnresolvedAttribute) -> Term | None:
        """A file's hidden column, or a field of it."""
        if (found := find_metadata(self.analysis, self.scope, node)) is None:
            return None
        fact, place = found
        return self.fields(Term(fact, fact.name, fact.name), node.parts[place + 1 :], node.origin)

    def _variable(self, node: u.UnresolvedAttribute) -> Term | None:
        definitions = self.analysis.context.definitions
        for length in range(len(node.parts), 0, -1):
            value, owner = self.analysis.context.parameters.get(local_key(node.parts[:length])), "local"
            if value is None and definitions:
                value, owner = definitions.variable(node.parts[:length], self.analysis.settings), "system.session"
            if value is not None:
                name = node.parts[length - 1]
                text = titles.literal_title(self.analysis, value) if self.titled else ""
                term = Term(tagged(value), f"variablereference({owner}.{name}={text})", name)
                return self.fields(term, node.parts[length:], node.origin)
        return None

    def column(self, node: u.UnresolvedAttribute | u.FrameColumn) -> Term | None:
        return self.find(self.scope, node)

    def column_for_subquery(self, node: u.UnresolvedAttribute | u.FrameColumn, in_aggregate: int) -> Term | None:
        return self.find(self.scope, node)

    def alias(self, node: u.UnresolvedAttribute) -> Term | None:
        """What a name means if no column has it."""
        return None

    def lend_aggregate(self, call: Expression) -> Expression | None:
        """A column that holds an aggregate which a subquery computes over this clause's input, if that is allowed."""
        return None

    def suggestions(self) -> Sequence[Attribute]:
        return self.scope.columns

    def unsupported(self, what: str, at: Origin | None) -> PySparkException:
        return error("UNSUPPORTED_EXPR_FOR_OPERATOR", at=at, expression=what, clause=self.name)

    def misplaced_aggregate(self, call: str, at: Origin | None) -> PySparkException:
        return self.unsupported(f"the aggregate {call}", at)

    def misplaced_generator(self, call: str, at: Origin | None) -> PySparkException:
        detail = "NESTED_IN_EXPRESSIONS" if self.nests_generators else "OUTSIDE_SELECT"
        return error(f"UNSUPPORTED_GENERATOR.{detail}", at=at, name=call, clause=self.name)

    def find(self, scope: Scope, node: u.UnresolvedAttribute | u.FrameColumn) -> Term | None:
        """Looks among the scope's columns, then among its hidden ones. A column takes the name as it was written."""
        if isinstance(node, u.FrameColumn):
            column, name = self._frame_column(scope, node), node.name
            if column is None:
                return None
            return Term(column if column.name == name else column.replace(name=name), name, name)
        found = self._index(scope.columns).find(node.parts, node.origin)
        if found is None:
            found = self._index(scope.hidden).find(node.parts, node.origin, qualified=True) if scope.hidden else None
            if found is None:
                return None
            self.reaches_inside = True
        column, place = found
        name, fields = node.parts[place], node.parts[place + 1 :]
        term = Term(column if column.name == name else column.replace(name=name), name, name)
        return self.fields(term, fields, node.origin) if fields else term

    def _index(self, columns: Sequence[Attribute]) -> NameIndex:
        # Indexes live only as long as the analysis: a long chain of wide DataFrames would otherwise keep one each.
        index = self.analysis.indexes.get(id(columns))
        if index is None:
            index = self.analysis.indexes[id(columns)] = NameIndex(columns, self.analysis.key)
        return index

    def _by_id(self, columns: Sequence[Attribute]) -> dict[int, Attribute]:
        if id(columns) not in self._ids:
            self._ids[id(columns)] = {column.id: column for column in columns}
        return self._ids[id(columns)]

    def _frame_column(self, scope: Scope, node: u.FrameColumn) -> Attribute | None:
        visible = self._by_id(scope.columns)
        if node.id in visible and not scope.lineage.has_twins:
            return visible[node.id]
        occurrences = scope.lineage.trace(node)
        for columns in (visible, self._by_id(scope.hidden)):
            self.reaches_inside |= columns is not visible
            found = [occurrence for occurrence in occurrences if occurrence.id in columns]
            if len(found) > 1:
                found = [occurrence for occurrence in found if not occurrence.outranked]
                if len(found) != 1:
                    raise error("AMBIGUOUS_COLUMN_REFERENCE", at=node.origin, name=quoted([node.name]))
            column = columns.get(found[0].id if found else node.id)
            if column is not None:
                return column
        return None

    def _missing(self, node: u.FrameColumn) -> PySparkException:
        namesake = self.analysis.key(node.name) in self._index(self.scope.columns).by_name
        detail = "APPEAR_IN_OPERATION" if namesake else "MISSING_FROM_INPUT"
        return error(f"MISSING_ATTRIBUTES.RESOLVED_ATTRIBUTE_{detail}", at=node.origin, name=quoted([node.name]))


def _written_out_size(root: Expression) -> int:
    """A function that uses its argument twice doubles the tree each time that it is nested, but not its objects."""
    sizes: dict[int, int] = {}
    pending = [root]
    while pending:
        uncounted = [child for child in pending[-1].children if id(child) not in sizes]
        if uncounted:
            pending += uncounted
        else:
            node = pending.pop()
            sizes[id(node)] = 1 + sum(sizes[id(child)] for child in node.children)
    return sizes[id(root)]


def misplaced_star(star: Expression) -> PySparkException:
    return error("INVALID_USAGE_OF_STAR_OR_REGEX", at=star.origin)
