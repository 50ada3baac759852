"""Expands `*`, `table.*` and `struct.*`, with their EXCEPT lists."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from sparksql.catalyst import unresolved as u
from sparksql.catalyst.analysis.context import Analysis
from sparksql.catalyst.analysis.patterns import matching_columns
from sparksql.catalyst.analysis.scope import NameIndex, is_qualified_by, quoted, unknown_column
from sparksql.catalyst.analysis.titles import Term
from sparksql.catalyst.display import listed
from sparksql.catalyst.expressions import Attribute, Expression, Literal
from sparksql.catalyst.types import STRING, StructType
from sparksql.errors import Origin, error

if TYPE_CHECKING:
    from sparksql.catalyst.analysis.clause import Clause


def struct_of(analysis: Analysis, fields: Iterable[tuple[str, Expression]], at: Origin | None = None) -> Expression:
    args = [arg for name, value in fields for arg in (Literal(name, STRING), value)]
    return analysis.call("named_struct", *args, origin=at)


def fields_of(analysis: Analysis, struct: Expression) -> list[tuple[str, Expression]]:
    assert isinstance(struct.data_type, StructType)
    extract = analysis.functions.extract
    return [(name, extract(struct, Literal(name, STRING), analysis.site)) for name in struct.data_type.names]


def expand_star(clause: Clause, star: u.Star, reaches_outside: bool = True) -> list[Term]:
    terms = _targeted(clause, star, reaches_outside)
    return _without(clause, terms, star.excluded, star.origin) if star.excluded else terms


def _targeted(clause: Clause, star: u.Star, reaches_outside: bool) -> list[Term]:
    scope, columns = clause.scope, clause.scope.starred
    if star.pattern is not None:
        return [Term(column, column.name, column.name) for column in matching_columns(clause.analysis, star, columns)]
    if star.target:
        hidden = [column for column in scope.hidden if is_qualified_by(column, star.target, clause.analysis.key)]
        clause.reaches_inside |= bool(hidden)
        seen = {column.id for column in hidden}
        visible = (column for column in columns if column.id not in seen)
        columns = hidden + [column for column in visible if is_qualified_by(column, star.target, clause.analysis.key)]
    if columns or not star.target:
        return [Term(column, column.name, column.name) for column in columns]
    name = u.UnresolvedAttribute(star.target, origin=star.origin)
    struct = clause.find(scope, name) or clause.metadata(name)
    if struct is None and reaches_outside and clause.analysis.enclosing:
        return clause.analysis.enclosing[-1].star(star.replace(excluded=()))
    if struct is None or not isinstance(struct.expression.data_type, StructType):
        names = listed([quoted([column.name]) for column in scope.columns])
        raise error("CANNOT_RESOLVE_STAR_EXPAND", at=star.origin, target=quoted(star.target), columns=names or "none")
    return _field_terms(clause.analysis, struct)


def _field_terms(analysis: Analysis, struct: Term) -> list[Term]:
    fields = fields_of(analysis, struct.expression)
    return [Term(value, f"{struct.title}.{name} AS {name}", name) for name, value in fields]


def _without(
    clause: Clause, terms: Sequence[Term], excluded: Sequence[u.UnresolvedAttribute], at: Origin | None
) -> list[Term]:
    stand_ins = [
        term.expression
        if isinstance(term.expression, Attribute)
        else Attribute(term.heading, term.expression.data_type, True, -place)
        for place, term in enumerate(terms)
    ]
    index = NameIndex(stand_ins, clause.analysis.key)
    paths: dict[int, list[u.UnresolvedAttribute]] = {}  # what follows each column's name
    for name in excluded:
        found = index.find(name.parts, name.origin)
        if found is None:
            raise unknown_column(name.parts, stand_ins, name.origin)
        column, rest = found[0], name.parts[found[1] + 1 :]
        clause.fields(Term(column, column.name), rest, name.origin)  # raises if there is no such field
        paths.setdefault(column.id, []).append(name.replace(parts=rest))

    kept = []
    for term, column in zip(terms, stand_ins):
        inner = paths.get(column.id)
        if inner is None:
            kept.append(term)
        elif all(path.parts for path in inner):
            if not isinstance(column.data_type, StructType):
                name_text, type_text = quoted([column.name]), column.data_type.sql
                raise error("EXCEPT_NESTED_COLUMN_INVALID_TYPE", at=at, name=name_text, type=type_text)
            fields = _without(clause, _field_terms(clause.analysis, term), inner, at)
            struct = struct_of(clause.analysis, [(field.heading, field.expression) for field in fields], at)
            kept.append(term._replace(expression=struct))
        elif len(inner) > 1:
            raise error("EXCEPT_OVERLAPPING_COLUMNS", at=at, name=quoted([column.name]))
    return kept
