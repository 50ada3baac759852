"""Rids a plan of collated types, so that no rule, source or generated code can take such a string for its bytes.

Whatever compares, orders or groups collated values gets their *keys*: plain strings whose bytes compare as the values
do. The values themselves travel on as plain strings.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from sparksql.catalyst import expressions as e
from sparksql.catalyst import types as t
from sparksql.catalyst.collations.tags import Collate
from sparksql.catalyst.expressions import AggregateCall, Alias, Attribute, Call, Expression, SortOrder
from sparksql.catalyst.function import CallSite, Functions
from sparksql.catalyst.ids import rebound, renewed
from sparksql.catalyst.non_null import never_null
from sparksql.catalyst.plans import Aggregate, LogicalPlan, Project, Repartition
from sparksql.catalyst.python import MapPython, PythonCall, PythonGenerate
from sparksql.catalyst.subqueries import InSubquery, Subquery
from sparksql.catalyst.windows import Window, WindowCall
from sparksql.errors import unsupported

# Primitives that only move values about, or count them.
_INDIFFERENT = frozenset(
    {"array", "named_struct", "array_repeat", "arrays_zip", "concat_arrays", "reverse_array", "flatten", "slice"}
    | {"array_compact", "array_insert", "array_append", "array_prepend", "array_size", "shuffle", "element_at"}
    | {"get_struct_field", "get_array_struct_fields", "get_array_item", "update_fields", "in_slots", "in_order"}
    | {"map_keys", "map_values", "map_entries", "map_filter", "transform_values", "transform", "filter", "quantify"}
    | {"fold", "zip_with", "sort_by_comparator", "pad_chars", "fit_lengths", "collation_key"}
    | {"count", "first", "last", "min", "max", "collect_list", "shift", "nth_value"}
)
# Primitives whose kernels compare through `functions.comparisons`, by a type in their options.
_AWARE = frozenset(
    {"array_contains", "array_position", "array_remove", "array_distinct", "array_select", "arrays_overlap"}
    | {"sort_array", "array_extreme", "greatest", "least", "get_map_value", "map_from_arrays", "map_from_entries"}
    | {"transform_keys", "map_zip_with", "str_to_map", "mode", "top_k"}
)


def has_collations(plan: LogicalPlan) -> bool:
    """A collated value comes from a tag, a leaf or the rows that Python makes."""
    if plan.kinds & Collate.kind:
        return True
    for node in plan.walk():
        makes_columns = not node.children or isinstance(node, MapPython | PythonGenerate)
        if makes_columns and any(column.data_type.is_collated for column in node.output):
            return True
        if node.kinds & Subquery.kind:
            queries = [query for root in node.expressions for query in root.find_all(Subquery)]
            if any(has_collations(query.plan) for query in queries):
                return True
    return False


def lowered(expression: Expression, key_of: Callable[[Expression], Expression]) -> Expression:
    """For an expression that has no subquery."""
    return expression.rewrite(down=lambda node: _with_keys(node, key_of), up=_erased)


def _with_keys(node: Expression, key_of: Callable[[Expression], Expression]) -> Expression:
    """The node, comparing keys in place of its collated operands."""
    if not node.children or not any(child.data_type.is_collated for child in node.children):
        return node
    if isinstance(node, e.Comparison | e.In | SortOrder):
        return node.with_children(list(map(key_of, node.children)))
    if isinstance(node, InSubquery):
        keys = [e.alias(key_of(column), column.name) for column in node.plan.output]
        return node.replace(plan=Project(tuple(keys), node.plan), operands=tuple(map(key_of, node.operands)))
    if not isinstance(node, Call | AggregateCall | WindowCall) or isinstance(node, PythonCall):
        return node
    name = node.function.name
    if name not in _INDIFFERENT and name not in _AWARE:
        raise unsupported(f"`{name}` on collated strings", node.origin)
    if name in ("min", "max") and node.args[-1].data_type.is_collated:
        return node.replace(args=(node.args[0], key_of(node.args[-1])))
    if name == "count" and isinstance(node, AggregateCall) and node.distinct:
        return node.replace(args=tuple(map(key_of, node.args)))
    return node


def _erased(node: Expression) -> Expression:
    if isinstance(node, Collate):
        return node.child
    if "data_type" not in node.field_names or not node.data_type.is_collated:
        return node
    plain = t.without_collations(node.data_type)
    if isinstance(node, Call) and node.function.name in _AWARE:
        return node.replace(data_type=plain, options=(*node.options, ("data_type", node.data_type)))
    return node.replace(data_type=plain)


def without_collations(plan: LogicalPlan, functions: Functions, site: CallSite) -> LogicalPlan:
    """The result has the same output ids."""
    return _Lowering(functions, site).plan(plan)


class _Lowering:
    def __init__(self, functions: Functions, site: CallSite) -> None:
        self._functions, self._site, self._key = functions, site, functions.collation_key

    def plan(self, plan: LogicalPlan) -> LogicalPlan:
        return plan.rewrite(up=self._keyed).rewrite(up=lambda node: node.map_expressions(self._expression))

    def _expression(self, root: Expression) -> Expression:
        def finish(node: Expression) -> Expression:
            return node.replace(plan=self.plan(node.plan)) if isinstance(node, Subquery) else _erased(node)

        return root.rewrite(down=lambda node: _with_keys(node, self._key), up=finish)

    def _keyed(self, node: LogicalPlan) -> LogicalPlan:
        if isinstance(node, Aggregate) and _any_collated(node.keys):
            return self._grouped(node)
        if isinstance(node, Window) and _any_collated((*node.keys, *node.orders)):
            return self._windowed(node)
        if isinstance(node, Repartition) and _any_collated(node.keys):
            return node.replace(keys=tuple(k if isinstance(k, SortOrder) else self._key(k) for k in node.keys))
        return node

    def _grouped(self, node: Aggregate) -> LogicalPlan:
        """A group shows the first of its spellings, under the key's id. So the input needs new ones."""
        copy = renewed(node.child)
        inputs = {old.id: new for old, new in zip(node.child.output, copy.plan.output)}
        spellings: dict[int, Alias] = {}
        keys, aggregates = [], [rebound(each, inputs) for each in node.aggregates]
        for key in node.keys:
            value = rebound(e.unalias(key), inputs)
            if not value.deterministic:
                computed = e.alias(value, key.name)
                copy, value = copy._replace(plan=Project((*copy.plan.output, computed), copy.plan)), computed.attribute
            if key.data_type.is_collated:
                keys.append(e.alias(self._key(value), key.name))
                (first,) = self._functions.resolve("first", [value], self._site).find_all(AggregateCall)
                aggregates.append(spelling := e.alias(first, key.name))
                value = spelling.attribute if key.nullable else never_null(spelling.attribute)
                spellings[key.id] = Alias(value, key.name, key.id)
            else:
                keys.append(Alias(value, key.name, key.id))
        columns = tuple([spellings.get(column.id, column) for column in node.output])
        return Project(columns, Aggregate(tuple(keys), tuple(aggregates), copy.plan, origin=node.origin))

    def _windowed(self, node: Window) -> LogicalPlan:
        computed: dict[Expression, Alias] = {}

        def column(value: Expression) -> Expression:
            if not value.data_type.is_collated:
                return value
            key: Attribute = computed.setdefault(value, e.alias(self._key(value), "key")).attribute
            return key

        keys = tuple(map(column, node.keys))
        orders = tuple([order.replace(child=column(order.child)) for order in node.orders])
        child = Project((*node.child.output, *computed.values()), node.child)
        return Project(node.output, node.replace(keys=keys, orders=orders, child=child))


def _any_collated(values: Sequence[Expression]) -> bool:
    return any(value.data_type.is_collated for value in values)
