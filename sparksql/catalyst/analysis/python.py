"""Calls of functions that are written in Python, and the plans that map partitions or groups through one."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from sparksql.catalyst import unresolved as u
from sparksql.catalyst.analysis.context import Analysis
from sparksql.catalyst.analysis.scope import Resolved, quoted, sealed
from sparksql.catalyst.analysis.stars import struct_of
from sparksql.catalyst.analysis.titles import Term
from sparksql.catalyst.collations.tags import tagged, uncollated
from sparksql.catalyst.expressions import Attribute, Expression, SortOrder, int_literal, new_id
from sparksql.catalyst.plans import LogicalPlan, Repartition, Sort
from sparksql.catalyst.python import (
    Argument,
    MapPython,
    PythonCall,
    PythonFunction,
    Shape,
    UnresolvedMapPython,
    UserFunction,
)
from sparksql.catalyst.types import is_orderable
from sparksql.errors import Origin, error, unsupported

if TYPE_CHECKING:
    from sparksql.catalyst.analysis.clause import Clause


def without_keywords(function: UserFunction, args: Sequence[Expression]) -> tuple[Expression, ...]:
    """The values of the arguments. Python matches their names with parameters when it calls the function."""
    seen: set[str] = set()
    for arg in args:
        if isinstance(arg, u.NamedArgument):
            if arg.name in seen:
                condition = "DUPLICATE_ROUTINE_PARAMETER_ASSIGNMENT.DOUBLE_NAMED_ARGUMENT_REFERENCE"
                raise error(condition, at=arg.origin, function=function.name, name=quoted([arg.name]))
            seen.add(arg.name)
        elif seen:
            raise error("UNEXPECTED_POSITIONAL_ARGUMENT", at=arg.origin, function=function.name)
    return tuple([arg.child if isinstance(arg, u.NamedArgument) else arg for arg in args])


def keywords_of(written: Sequence[Expression], count: int) -> list[str | None]:
    """For each of `count` arguments, once stars are expanded."""
    names = [arg.name for arg in written if isinstance(arg, u.NamedArgument)]
    return [*[None] * (count - len(names)), *names]


def packed(analysis: Analysis, values: Sequence[Expression]) -> Expression:
    """A struct, which needs at least one field."""
    return struct_of(analysis, [(f"_{place}", value) for place, value in enumerate(values or [int_literal(0)])])


def resolve_python_call(clause: Clause, function: UserFunction, node: u.UnresolvedFunction, args: list[Term]) -> Term:
    """An aggregate collects its arguments, and the function is called on that. So it works wherever others do."""
    analysis, name = clause.analysis, function.name
    if function.shape is Shape.TABLE:
        raise error("NOT_A_SCALAR_FUNCTION", at=node.origin, name=quoted([name]))
    for syntax, present in (
        ("DISTINCT", node.distinct),
        ("FILTER", node.filter is not None),
        ("IGNORE NULLS", node.ignore_nulls),
        ("WITHIN GROUP", any(isinstance(arg, u.WithinGroup) for arg in node.args)),
    ):
        if present:
            raise error("INVALID_SQL_SYNTAX.FUNCTION_WITH_UNSUPPORTED_SYNTAX", at=node.origin, name=name, syntax=syntax)
    values, keywords = [uncollated(arg.expression) for arg in args], keywords_of(node.args, len(args))
    body = function.value_body([Argument(v.data_type, word) for v, word in zip(values, keywords)], analysis.settings)
    if function.shape is Shape.AGGREGATE:
        values = [analysis.call("collect_list", packed(analysis, values), origin=node.origin)]
    bound = PythonFunction(name, body, function.deterministic, function.shape is Shape.ITERATOR)
    titles = [arg.title if word is None else f"{word} => {arg.title}" for arg, word in zip(args, keywords)]
    call = PythonCall(bound, tuple(values), function.data_type, origin=node.origin)
    return Term(tagged(call), f"{name}({', '.join(titles)})")


def in_groups(
    plan: LogicalPlan, keys: Sequence[Attribute], orders: Sequence[SortOrder] = (), at: Origin | None = None
) -> LogicalPlan:
    """Rows with the same keys lie side by side in one partition."""
    if any(key.data_type.is_collated for key in keys):
        raise unsupported("collated strings as the keys of groups that go to Python", at)
    orders = (*map(SortOrder, keys), *orders)
    for order in orders:
        if not is_orderable(order.data_type):
            raise error("EXPRESSION_TYPE_IS_NOT_ORDERABLE", at=at, type=order.data_type.sql)
    plan = Repartition(None if keys else 1, tuple(keys), plan)
    return Sort(orders, plan, is_global=False) if orders else plan


def resolve_map(analysis: Analysis, node: UnresolvedMapPython, source: Resolved) -> Resolved:
    args = source.plan.output
    child = source.plan if node.keys is None else in_groups(source.plan, args[: node.keys])
    columns = tuple([Attribute(field.name, field.dataType, field.nullable, new_id()) for field in node.result])
    return sealed(MapPython(node.bind([arg.data_type for arg in args]), args, columns, child))
