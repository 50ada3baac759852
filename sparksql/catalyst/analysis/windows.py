"""Resolves calls with OVER, and moves them from a select list into `Window` plans below it."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, TypeVar

from sparksql.catalyst import expressions as e
from sparksql.catalyst import types as t
from sparksql.catalyst import unresolved as u
from sparksql.catalyst.analysis.calls import call_arguments, resolve_call
from sparksql.catalyst.analysis.titles import Term
from sparksql.catalyst.analysis.window_frames import ResolvedFrame, resolve_frame
from sparksql.catalyst.display import expression_text
from sparksql.catalyst.plans import LogicalPlan, Project
from sparksql.catalyst.tree import Done
from sparksql.catalyst.windows import (
    Framed,
    Over,
    UnresolvedWindow,
    Window,
    WindowCall,
    WindowDefinition,
    WindowFrame,
    WindowName,
)
from sparksql.errors import Origin, error

if TYPE_CHECKING:
    from sparksql.catalyst.analysis.clause import Clause

E = TypeVar("E", bound=e.Expression)

_WHOLE, _UP_TO_TIES = WindowFrame(False, None, None), WindowFrame(True, None, 0)
_TREAT_NULLS = frozenset(
    {"lag", "lead", "nth_value", "first", "last", "first_value", "last_value", "any_value"}
    | {"collect_list", "collect_set", "collect_union", "array_agg"}
)
_TAKE_NO_FRAME = frozenset(("median", "percentile_cont", "percentile_disc"))


def windows_in(expression: e.Expression) -> list[Over]:
    """Those inside its subqueries do not count."""
    return expression.find_all(Over)


def _parts(node: UnresolvedWindow) -> tuple[u.UnresolvedFunction, WindowDefinition]:
    if isinstance(node.window, WindowName):
        raise error("MISSING_WINDOW_SPECIFICATION", at=node.window.origin, name=node.window.name)
    if not isinstance(node.call, u.UnresolvedFunction):
        raise error("UNSUPPORTED_EXPR_FOR_WINDOW", at=node.origin, call=expression_text(node.call, ids=False))
    assert isinstance(node.window, WindowDefinition)
    return node.call, node.window


def _window_operands(window: WindowDefinition) -> list[e.Expression]:
    offsets = [bound.offset for bound in window.bounds if bound.offset is not None]
    return [*window.keys, *[order.child for order in window.orders], *offsets]


def window_operands(clause: Clause, node: UnresolvedWindow) -> list[e.Expression | Term]:
    """What `resolve_window` needs to have resolved."""
    call, window = _parts(node)
    if not clause.allows_windows:
        if clause.name in ("WHERE", "HAVING"):
            raise error("WINDOW_FUNCTION_NOT_ALLOWED_IN_CLAUSE", at=node.origin, clause=clause.name)
        raise clause.unsupported(f"the window function {call.name}", node.origin)
    return [*_window_operands(window), *call_arguments(clause, call)]


def resolve_window(clause: Clause, node: UnresolvedWindow, operands: list[Term]) -> Term:
    (written, window), at = _parts(node), node.origin
    key_count, first_arg = len(window.keys), len(_window_operands(window))
    first_offset = key_count + len(window.orders)
    keys, sort_keys = operands[:key_count], operands[key_count:first_offset]
    orders = tuple([order.replace(child=key.expression) for order, key in zip(window.orders, sort_keys)])
    _check_keys(keys, sort_keys, at)

    call = resolve_call(clause, written, operands[first_arg:], has_window=True)
    _check_call(clause, written, call.expression, window, at)
    if window.bounds:
        frame = resolve_frame(clause.analysis, window, orders, operands[first_offset:first_arg])
    else:
        frame = _default_frame(call.expression, bool(orders))
    _check_own_frame(written.name, call.expression, frame.frame if window.bounds else None, at)

    value = call.expression.rewrite(down=_over_a_frame, needs=e.AggregateCall.kind)
    framed = Framed(value, frame.frame, frame.lower, frame.upper, origin=at)
    over = Over(framed, tuple([key.expression for key in keys]), orders, origin=at)
    if over.find_all(e.OuterReference):
        raise error("UNSUPPORTED_SUBQUERY_EXPRESSION_CATEGORY.CORRELATED_REFERENCE", at=at, clause="a window function")

    shown = [f"PARTITION BY {', '.join(key.title for key in keys)}"] * bool(keys)
    shown += [f"ORDER BY {', '.join(map(_order_title, orders, sort_keys))}"] * bool(orders)
    skips_nulls = written.name == "nth_value" and ("ignore_nulls", True) in getattr(value, "options", ())
    return Term(over, f"{call.title}{' ignore nulls' * skips_nulls} OVER ({' '.join([*shown, frame.title])})")


def _order_title(order: e.SortOrder, key: Term) -> str:
    return f"{key.title} {'ASC' if order.ascending else 'DESC'} NULLS {'FIRST' if order.nulls_first else 'LAST'}"


def _check_keys(keys: Sequence[Term], sort_keys: Sequence[Term], at: Origin | None) -> None:
    for key in (*sort_keys, *keys):
        found = key.expression.data_type
        if not t.is_orderable(found):
            if key in sort_keys:
                raise error("DATATYPE_MISMATCH.INVALID_ORDERING_TYPE", at=at, function="ORDER BY", type=found.sql)
            raise error("EXPRESSION_TYPE_IS_NOT_ORDERABLE", at=at, type=found.sql)


def _check_call(
    clause: Clause, written: u.UnresolvedFunction, call: e.Expression, window: WindowDefinition, at: Origin | None
) -> None:
    name = written.name
    if written.ignore_nulls and name not in _TREAT_NULLS:
        raise error("INVALID_SQL_SYNTAX.FUNCTION_WITH_UNSUPPORTED_SYNTAX", at=at, name=name, syntax="IGNORE NULLS")
    if isinstance(call, WindowCall):
        if not window.orders:
            raise error("WINDOW_FUNCTION_FRAME_NOT_ORDERED", at=at, name=name)
    elif not clause.analysis.is_aggregate(name):
        raise error("UNSUPPORTED_EXPR_FOR_WINDOW", at=at, call=name)
    elif written.distinct:
        raise error("DISTINCT_WINDOW_FUNCTION_UNSUPPORTED", at=at, name=name)
    elif (
        name in _TAKE_NO_FRAME or (name != "mode" and any(isinstance(arg, u.WithinGroup) for arg in written.args))
    ) and (window.orders or any(bound.offset or bound.side == "CURRENT ROW" for bound in window.bounds)):
        raise error("INVALID_WINDOW_SPEC_FOR_AGGREGATION_FUNC", at=at, name=name)


def _default_frame(call: e.Expression, is_ordered: bool) -> ResolvedFrame:
    if not isinstance(call, WindowCall) or call.own_frame is None:
        frame = _UP_TO_TIES if is_ordered else _WHOLE
    elif (frame := call.own_frame).start is not None:
        return ResolvedFrame(frame, f"ROWS BETWEEN {frame.start} FOLLOWING AND {frame.end} FOLLOWING")
    return ResolvedFrame(frame, str(frame))


def _check_own_frame(name: str, call: e.Expression, given: WindowFrame | None, at: Origin | None) -> None:
    if given is None or not isinstance(call, WindowCall) or call.own_frame is None:
        return
    if call.own_frame.start is not None:
        raise error("WINDOW_FUNCTION_TAKES_NO_FRAME", at=at, name=name)
    if given != call.own_frame:
        raise error("WINDOW_FUNCTION_TAKES_ONE_FRAME", at=at, name=name, frame=call.own_frame)


def _over_a_frame(node: e.Expression) -> e.Expression | Done:
    """Aggregates among the arguments belong to the query's groups, and stay as they are."""
    if not isinstance(node, e.AggregateCall):
        return Done(node) if isinstance(node, WindowCall) else node
    fields = node.function, node.args, node.data_type, node.nullable, node.options
    return Done(WindowCall(*fields, distinct=node.distinct, filter=node.filter, origin=node.origin))


def check_lateral_aliases(columns: Sequence[e.NamedExpression], shared: Collection[int], has_having: bool) -> None:
    """`shared` are the aliases of the select list that its later items use."""
    for over in [over for column in columns for over in windows_in(column)] if shared else ():
        if has_having:
            raise error("UNSUPPORTED_FEATURE.LATERAL_COLUMN_ALIAS_IN_AGGREGATE_WITH_WINDOW_AND_HAVING", at=over.origin)
        if not over.references.isdisjoint(shared):
            raise error("UNSUPPORTED_FEATURE.LATERAL_COLUMN_ALIAS_IN_WINDOW", at=over.origin)


def projection(columns: Sequence[e.NamedExpression], child: LogicalPlan) -> Project:
    """A `Project` above the `Window`s that its columns need."""
    extraction = WindowExtraction()
    columns = tuple([extraction.extract(column) if column.kinds & Over.kind else column for column in columns])
    return Project(columns, extraction.plan(child))


class _Level:
    """Window functions of which none reads another."""

    def __init__(self) -> None:
        self.computed_keys: dict[e.Expression, e.Alias] = {}
        self.windows: dict[tuple[tuple[e.Expression, ...], tuple[e.SortOrder, ...]], dict[Framed, e.Alias]] = {}

    def add(self, over: Over) -> e.Attribute:
        keys = tuple(dict.fromkeys(map(self._column, over.keys)))
        orders = tuple([order.replace(child=self._column(order.child)) for order in over.orders])
        framed = over.framed
        if orders and (key := over.orders[0].child) is not orders[0].child:
            # A key may be random, so the frame's ends read the very values that were sorted.
            def read_column(node: e.Expression) -> e.Expression | Done:
                return Done(orders[0].child) if node == key else node

            lower, upper = [end and end.rewrite(down=read_column) for end in (framed.lower, framed.upper)]
            framed = framed if key.foldable else framed.replace(lower=lower, upper=upper)
        functions = self.windows.setdefault((keys, orders), {})
        return functions.setdefault(framed, e.alias(framed, "window")).attribute

    def _column(self, key: e.Expression) -> e.Attribute:
        return (
            key if isinstance(key, e.Attribute) else self.computed_keys.setdefault(key, e.alias(key, "key")).attribute
        )

    def plan(self, child: LogicalPlan) -> LogicalPlan:
        """A shuffle also serves windows with more keys, and a sort those with fewer orders, so these come later."""
        if self.computed_keys:
            child = Project((*child.output, *self.computed_keys.values()), child)
        places = {keys: place for place, keys in enumerate(dict.fromkeys(frozenset(keys) for keys, _ in self.windows))}
        for keys, orders in sorted(
            self.windows, key=lambda w: (not w[0], len(w[0]), places[frozenset(w[0])], -len(w[1]))
        ):
            child = Window(tuple(self.windows[keys, orders].values()), keys, orders, child)
        return child


class WindowExtraction:
    """Takes the window functions out of expressions, and then gives the plan that computes them."""

    def __init__(self) -> None:
        self._levels: list[_Level] = []
        self._depths: dict[int, int] = {}  # of each column that holds a window function: how many levels it needs

    def extract(self, expression: E) -> E:
        return expression.rewrite(up=_absorb, needs=Over.kind).rewrite(up=self._replace, needs=Over.kind)

    def _replace(self, node: e.Expression) -> e.Expression:
        if not isinstance(node, Over):
            return node
        depth = max([self._depths.get(read, 0) for read in node.references], default=0)
        if depth == len(self._levels):
            self._levels.append(_Level())
        column = self._levels[depth].add(node)
        self._depths[column.id] = depth + 1
        return column

    def plan(self, child: LogicalPlan) -> LogicalPlan:
        for level in self._levels:
            child = level.plan(child)
        return child


def _absorb(node: e.Expression) -> e.Expression:
    """Computes `size(collect_set(x) OVER w)` and its like once per frame, so that no row gets a copy of the array."""
    if not isinstance(node, e.Call) or not node.args or not isinstance(over := node.args[0], Over):
        return node
    is_safe = node.function.deterministic and not node.function.can_fail(node)
    if not is_safe or not isinstance(over.data_type, t.ArrayType) or not all(arg.foldable for arg in node.args[1:]):
        return node
    return over.replace(framed=over.framed.replace(value=node.with_children([over.framed.value, *node.args[1:]])))
