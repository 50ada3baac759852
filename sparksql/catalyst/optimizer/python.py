"""Arranges the calls of Python functions, which cost far more than any other expression. It runs last."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from sparksql.catalyst import expressions as e
from sparksql.catalyst import plans as p
from sparksql.catalyst.lambdas import Lambda, LambdaVariable
from sparksql.catalyst.optimizer.building import filtered, with_output
from sparksql.catalyst.optimizer.rules import Context, Order, rule
from sparksql.catalyst.python import EvalPython, PythonCall
from sparksql.catalyst.tree import Done
from sparksql.catalyst.windows import Window

_LAZY = (e.And, e.Or, e.CaseWhen, e.Coalesce, e.In, Lambda)
_LONGEST_CHAIN = 32


@rule(PythonCall, order=Order.WHOLE_PLAN, required=True)
def arrange_python_calls(plan: p.LogicalPlan, context: Context) -> p.LogicalPlan:
    """An iterator gets an operator, a call in several terms of a filter a column, and a chain of calls one trip."""
    return plan.rewrite(up=_extracted, needs=PythonCall.kind).rewrite(up=_chained, needs=PythonCall.kind)


def _calls(expressions: Sequence[e.Expression]) -> list[PythonCall]:
    """Each comes before those inside it."""
    return [call for expression in expressions for call in expression.find_all(PythonCall)]


def _is_same(call: PythonCall, other: e.Expression) -> bool:
    return call is other or (call.deterministic and call == other)


def _innermost_iterator(expressions: Sequence[e.Expression]) -> PythonCall | None:
    found = (call for call in reversed(_calls(expressions)) if call.function.is_iterator)
    return next((call for call in found if not call.contains(LambdaVariable)), None)


def _moved_down(
    call: PythonCall, expressions: Sequence[e.Expression], child: p.LogicalPlan
) -> tuple[list[e.Expression], p.LogicalPlan]:
    column = e.alias(call, call.function.title)

    def read(node: e.Expression) -> e.Expression | Done:
        return Done(column.attribute) if _is_same(call, node) else node

    child = EvalPython(column, child) if call.function.is_iterator else p.Project((*child.output, column), child)
    return [expression.rewrite(down=read, needs=PythonCall.kind) for expression in expressions], child


def _extracted(plan: p.LogicalPlan) -> p.LogicalPlan:
    """An iterator that stays where it is, as in a join's condition, is called once for each batch."""
    if isinstance(plan, p.Filter):
        return _filter(plan)
    if not isinstance(plan, p.Project | p.Aggregate | p.Sort | p.Expand | p.Repartition | Window):
        return plan
    expressions, child = list(plan.expressions), plan.child
    while call := _innermost_iterator(expressions):
        expressions, child = _moved_down(call, expressions, child)
    return with_output(plan.with_foreign(expressions).with_children([child]), plan.output)


def _filter(plan: p.Filter) -> p.LogicalPlan:
    """The terms before a call still guard it."""
    child, terms = plan.child, e.conjuncts(plan.condition)
    earlier: list[e.Expression] = []
    while terms:
        if call := _innermost_iterator(terms[:1]) or _repeated(terms):
            terms, child = _moved_down(call, terms, filtered(child, earlier))
            earlier = []
        else:
            earlier.append(terms.pop(0))
    return plan if child is plan.child else with_output(filtered(child, earlier), plan.output)


def _repeated(terms: Sequence[e.Expression]) -> PythonCall | None:
    """A call that the first term makes for every row, and a later term makes again."""
    pending = [terms[0]]
    later = _calls(terms[1:]) if terms[0].kinds & PythonCall.kind else []
    while pending:
        node = pending.pop()
        if isinstance(node, PythonCall) and any(_is_same(node, other) for other in later):
            return node
        if node.kinds & PythonCall.kind:
            pending += node.children[:1] if isinstance(node, _LAZY) else node.children
    return None


def _chained(plan: p.LogicalPlan) -> p.LogicalPlan:
    """A call that stands twice is left alone, so that it still runs once."""
    counts = Counter(_calls(plan.expressions))
    if len(counts) < 2:
        return plan

    def joins(arg: e.Expression, room: int) -> bool:
        return isinstance(arg, PythonCall) and counts[arg] == 1 and not arg.function.is_iterator and room > 0

    def chain(call: PythonCall, room: int) -> PythonCall:
        inner = [
            chain(arg, room - 1) if isinstance(arg, PythonCall) and joins(arg, room) else None for arg in call.args
        ]
        if call.function.is_iterator or not any(inner):
            return call
        body = call.function.body.after([(each.function.body, len(each.args)) if each else None for each in inner])
        args = [part for arg, each in zip(call.args, inner) for part in (each.args if each else (arg,))]
        functions = [call.function, *[each.function for each in inner if each]]
        title, deterministic = ">".join(f.title for f in functions[::-1]), all(f.deterministic for f in functions)
        function = call.function._replace(title=title, body=body, deterministic=deterministic)
        return call.replace(function=function, args=tuple(args))

    def visit(node: e.Expression) -> e.Expression:
        return chain(node, _LONGEST_CHAIN) if isinstance(node, PythonCall) else node

    return plan.map_expressions(lambda expression: expression.rewrite(down=visit, needs=PythonCall.kind))
