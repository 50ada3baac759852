"""Function calls: their stars, the rules for aggregates, and the few functions that need more than their values."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from sparksql.catalyst import types as t
from sparksql.catalyst import unresolved as u
from sparksql.catalyst.analysis.arguments import by_position
from sparksql.catalyst.analysis.context import Analysis
from sparksql.catalyst.analysis.grouping import GroupingBits
from sparksql.catalyst.analysis.inlining import inlined_call
from sparksql.catalyst.analysis.lambdas import closed_argument
from sparksql.catalyst.analysis.python import resolve_python_call, without_keywords
from sparksql.catalyst.analysis.scope import is_qualified_by, quoted
from sparksql.catalyst.analysis.stars import expand_star, struct_of
from sparksql.catalyst.analysis.titles import Term, call_title
from sparksql.catalyst.display import expression_text
from sparksql.catalyst.expressions import (
    AggregateCall,
    Expression,
    OuterReference,
    SortOrder,
    alias,
    int_literal,
    references_of,
)
from sparksql.catalyst.function import CallSite
from sparksql.catalyst.generators import GeneratorCall
from sparksql.catalyst.lambdas import UnresolvedLambda
from sparksql.catalyst.parser.data_types import MAX_TYPE_NESTING
from sparksql.catalyst.windows import Over, WindowCall
from sparksql.errors import error

if TYPE_CHECKING:
    from sparksql.catalyst.analysis.clause import Clause

_NESTING_FUNCTIONS = frozenset(
    {"array", "array_agg", "array_repeat", "arrays_zip", "collect_list", "collect_set", "map", "named_struct", "struct"}
)
GROUPING_FUNCTIONS = {"grouping": t.BYTE, "grouping_id": t.LONG}
_TAKE_NO_STAR = frozenset(("div", "and", "or", "not", "when", "between", "like", "ilike", "rlike"))
_ONE = Term(int_literal(1), "1")


def call_arguments(clause: Clause, node: u.UnresolvedFunction) -> Sequence[Expression | Term]:
    """The arguments and then the filter, with stars expanded."""
    if node.kinds & u.NamedArgument.kind:
        if function := clause.analysis.python_function(node.name):
            node = node.replace(args=without_keywords(function, node.args))
        else:
            node = node.replace(args=tuple(by_position(clause.analysis, node.name, node.args, node.origin)))
    if not node.kinds & u.Star.kind or node.name in _TAKE_NO_STAR or not node.name.isidentifier():
        return node.children
    star = node.args[0] if node.name == "count" and len(node.args) == 1 else None
    if isinstance(star, u.Star) and not star.excluded:
        if not star.target and not node.distinct:
            return (_ONE, *node.children[1:])
        key, columns = clause.analysis.key, clause.scope.columns
        if len(star.target) == 1 and any(is_qualified_by(column, star.target, key) for column in columns):
            raise error(
                "INVALID_USAGE_OF_STAR_WITH_TABLE_IDENTIFIER_IN_COUNT", at=node.origin, table=quoted(star.target)
            )
    expanded: list[Expression | Term] = []
    for arg in node.args:
        expanded += expand_star(clause, arg) if isinstance(arg, u.Star) else [arg]
    return [*expanded, *node.children[len(node.args) :]]


def resolve_call(clause: Clause, node: u.UnresolvedFunction, args: list[Term], has_window: bool = False) -> Term:
    analysis, name = clause.analysis, node.name
    if not analysis.functions.has(name) and (function := analysis.python_function(name)):
        term = resolve_python_call(clause, function, node, args)
        if has_window or not analysis.is_aggregate(name):
            return term
        inputs = [arg.expression for arg in args]
        _check_aggregate(node, inputs, None)
        return term._replace(expression=_placed(clause, node, term.expression, inputs))
    condition = None if node.filter is None else args.pop()
    has_order = node.kinds & u.WithinGroup.kind
    keys = [arg for arg in args if isinstance(arg.expression, u.WithinGroup)] if has_order else []
    if keys:
        args = args[: -len(keys)]
        if not analysis.functions.is_aggregate(name):
            syntax = "WITHIN GROUP"
            raise error("INVALID_SQL_SYNTAX.FUNCTION_WITH_UNSUPPORTED_SYNTAX", at=node.origin, name=name, syntax=syntax)
    values = [arg.expression for arg in args]
    order = tuple([SortOrder(*key.expression.values) for key in keys]) if keys else ()
    if name in GROUPING_FUNCTIONS:
        return Term(_grouping_bits(clause, node, values), f"{name}({', '.join(arg.title for arg in args)})")
    if name in _NESTING_FUNCTIONS:
        _check_nesting(node, values)
    if name == "struct" and condition is None and not node.distinct:
        return _struct(analysis, node, args)
    if not analysis.functions.has(name) and (routine := analysis.routine(name)):
        return inlined_call(clause, routine, node, args)
    if name == "range":
        raise error("NOT_A_SCALAR_FUNCTION", at=node.origin, name=quoted([name]))
    if name == "arrays_zip":
        values = [arg.expression if arg.name is None else alias(arg.expression, arg.name) for arg in args]
    guard = None if condition is None else condition.expression
    is_aggregate = analysis.functions.is_aggregate(name) and not has_window
    if is_aggregate:
        _check_aggregate(node, [*values, *order], guard)
    elif has_window and guard is not None and guard.data_type != t.BOOLEAN:
        raise error("INVALID_AGGREGATE_FILTER.NOT_BOOLEAN", at=node.origin, call=_call_text(node))
    site = CallSite(analysis.settings, node.origin, node.distinct, guard, node.ignore_nulls, order)
    result = analysis.functions.resolve(name, values, site)
    if result.__class__ is GeneratorCall:
        raise clause.misplaced_generator(name, node.origin)
    if result.__class__ is WindowCall and not has_window:
        raise error("WINDOW_FUNCTION_WITHOUT_OVER_CLAUSE", at=node.origin, name=name)
    if is_aggregate:
        result = _placed(clause, node, result, [*values, *order] if guard is None else [*values, *order, guard])
    if name == "from_json" and isinstance(result.data_type, t.MapType):
        return Term(result, "entries")
    if node.kinds & UnresolvedLambda.kind:
        args = list(map(closed_argument, args))
    return Term(result, call_title(analysis, node, args, condition, keys) if clause.titled else "")


def _check_nesting(node: u.UnresolvedFunction, values: Sequence[Expression]) -> None:
    level = [value.data_type for value in values]
    for _ in range(MAX_TYPE_NESTING):
        if not (level := [inner for data_type in level for inner in _types_inside(data_type)]):
            return
    raise error(
        "QUERY_TOO_COMPLEX", at=node.origin, limit=f"nests arrays, maps or structs over {MAX_TYPE_NESTING} deep"
    )


def _types_inside(data_type: t.DataType) -> Sequence[t.DataType]:
    if isinstance(data_type, t.StructType):
        return [field.dataType for field in data_type.fields]
    if isinstance(data_type, t.MapType):
        return data_type.keyType, data_type.valueType
    return (data_type.elementType,) if isinstance(data_type, t.ArrayType) else ()


def _struct(analysis: Analysis, node: u.UnresolvedFunction, args: Sequence[Term]) -> Term:
    names = [arg.name or arg.field_name or f"col{place}" for place, arg in enumerate(args, 1)]
    struct = struct_of(analysis, zip(names, [arg.expression for arg in args]), node.origin)
    if node.is_row:
        return Term(struct, f"named_struct({', '.join(f'{name}, {arg.title}' for name, arg in zip(names, args))})")
    return Term(struct, f"struct({', '.join(arg.title for arg in args)})")


def _grouping_bits(clause: Clause, node: u.UnresolvedFunction, args: Sequence[Expression]) -> Expression:
    if node.name == "grouping" and len(args) != 1:
        raise error(
            "WRONG_NUM_ARGS.WITHOUT_SUGGESTION", at=node.origin, function=node.name, expected=1, actual=len(args)
        )
    if not clause.allows_aggregates:
        raise error("UNSUPPORTED_GROUPING_EXPRESSION", at=node.origin)
    return GroupingBits(tuple(args), GROUPING_FUNCTIONS[node.name], origin=node.origin)


def holds_aggregate(expression: Expression) -> bool:
    """Aggregates inside its subqueries do not count."""
    return bool(expression.kinds & AggregateCall.kind and expression.find_all(AggregateCall))


def _call_text(node: u.UnresolvedFunction) -> str:
    return node.origin.fragment if node.origin else expression_text(node, ids=False).replace("'", "")


def _check_aggregate(node: u.UnresolvedFunction, args: Sequence[Expression], guard: Expression | None) -> None:
    for arg in args:
        if holds_aggregate(arg):
            raise error("NESTED_AGGREGATE_FUNCTION", at=node.origin, call=_call_text(node))
        if arg.find_all(Over):
            raise error("WINDOW_FUNCTION_INSIDE_AGGREGATE", at=node.origin, call=_call_text(node))
        if not arg.deterministic:
            raise error("AGGREGATE_FUNCTION_WITH_NONDETERMINISTIC_EXPRESSION", at=node.origin, call=_call_text(node))
    if guard is not None:
        for fault, present in (
            ("NON_DETERMINISTIC", not guard.deterministic),
            ("NOT_BOOLEAN", guard.data_type != t.BOOLEAN),
            ("CONTAINS_AGGREGATE", holds_aggregate(guard)),
            ("CONTAINS_WINDOW_FUNCTION", guard.find_all(Over)),
        ):
            if present:
                raise error(f"INVALID_AGGREGATE_FILTER.{fault}", at=node.origin, call=_call_text(node))


def _placed(clause: Clause, node: u.UnresolvedFunction, call: Expression, inputs: Sequence[Expression]) -> Expression:
    """Gives an aggregate to the query whose columns it reads, which may be the enclosing one."""
    enclosing = clause.analysis.enclosing
    if enclosing and any(value.find_all(OuterReference) for value in inputs):
        category = "UNSUPPORTED_SUBQUERY_EXPRESSION_CATEGORY"
        if references_of(inputs):
            condition = f"{category}.AGGREGATE_FUNCTION_MIXED_OUTER_LOCAL_REFERENCES"
            raise error(condition, at=node.origin, call=_call_text(node))
        if not clause.allows_outer_aggregates:
            raise error(f"{category}.CORRELATED_REFERENCE", at=node.origin, clause=clause.name)
        return enclosing[-1].aggregate(call, _call_text(node), node.origin)
    if not clause.allows_aggregates:
        raise clause.misplaced_aggregate(_call_text(node), node.origin)
    clause.has_aggregate = True
    return call
