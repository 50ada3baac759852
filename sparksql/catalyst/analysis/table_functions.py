"""Calls in FROM: `range`, generators, and table functions written in SQL or Python."""

from __future__ import annotations

from sparksql.catalyst import unresolved as u
from sparksql.catalyst.analysis.arguments import by_position
from sparksql.catalyst.analysis.clause import Clause
from sparksql.catalyst.analysis.collations import resolve_collations
from sparksql.catalyst.analysis.context import Analysis
from sparksql.catalyst.analysis.generators import generate
from sparksql.catalyst.analysis.inlining import inlined_table
from sparksql.catalyst.analysis.python_tables import resolve_python_table
from sparksql.catalyst.analysis.relations import resolve_range
from sparksql.catalyst.analysis.scope import Resolved, Scope, quoted, sealed
from sparksql.catalyst.plans import ONE_ROW, LogicalPlan, SubqueryAlias
from sparksql.catalyst.python import DirectName, Shape
from sparksql.errors import error


def resolve_table_function(analysis: Analysis, node: u.TableFunction) -> Resolved:
    name = node.name if isinstance(node.name, DirectName) else node.name.lower()
    if analysis.functions.is_generator(name):
        return sealed(generate(analysis, u.UnresolvedFunction(name, node.args, origin=node.origin), sealed(ONE_ROW)))
    if name == "range":
        return resolve_range(analysis, node.replace(args=tuple(by_position(analysis, name, node.args, node.origin))))
    if name == "collations":
        return resolve_collations(node)
    routine, function = analysis.routine(name), analysis.python_function(name)
    if function is not None and function.shape is Shape.TABLE:
        return resolve_python_table(analysis, function, node)
    if routine is None or not isinstance(routine.body, LogicalPlan):
        exists = routine or function or analysis.functions.has(name)
        condition = "NOT_A_TABLE_FUNCTION" if exists else "UNRESOLVABLE_TABLE_VALUED_FUNCTION"
        raise error(condition, at=node.origin, name=quoted([node.name]))
    clause = Clause(analysis, Scope(()), "a table function's arguments")
    args = [clause.resolve(arg) for arg in by_position(analysis, name, node.args, node.origin)]
    return sealed(SubqueryAlias(routine.name, inlined_table(analysis, routine, args, node.origin)))
