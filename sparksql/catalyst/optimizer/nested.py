"""Narrows the structs that a scan gives to the fields that the query reads."""

from __future__ import annotations

from typing import Any, TypeAlias

from sparksql.catalyst import expressions as e
from sparksql.catalyst import plans as p
from sparksql.catalyst import types as t
from sparksql.catalyst.generators import ELEMENT, POSITION, Generate
from sparksql.catalyst.hints import JoinHint
from sparksql.catalyst.optimizer.rules import Context, Order, rule
from sparksql.catalyst.relation import FileRelation
from sparksql.catalyst.tree import Done
from sparksql.catalyst.windows import Window

# What is read of a value: None for all of it, or else of each field by position. Of an array it says so for the
# elements, and of a map for the values. With no field, only whether there is a value matters.
Need: TypeAlias = "dict[int, Need] | None"

_FIELD_GETTERS = ("get_struct_field", "get_array_struct_fields")
_GETTERS = (*_FIELD_GETTERS, "get_array_item", "get_map_value")
# These read no column but through their expressions.
_PLAIN_READERS = (p.Filter, p.Sort, p.Limit, p.Repartition, p.Join, p.Aggregate, p.Expand, Window, JoinHint)


@rule(p.Scan, order=Order.WHOLE_PLAN)
def prune_nested_fields(plan: p.LogicalPlan, context: Context) -> p.LogicalPlan:
    """It changes the types of columns, and so comes last."""
    if not any(_prunable(scan) for scan in plan.find_all(p.Scan)):
        return plan
    return plan.rewrite(up=_Narrowing(_Needs(plan).by_column).plan_node)


def _prunable(scan: p.Scan) -> list[int]:
    relation = scan.relation
    nested = [place for place, column in enumerate(scan.columns) if isinstance(column.data_type, t.CONTAINER_TYPES)]
    if not nested or not isinstance(relation, FileRelation):
        return []
    return [place for place in nested if relation.can_narrow(scan.ordinals[place])]


def _is_getter(node: e.Expression) -> bool:
    return isinstance(node, e.Call) and node.function.name in _GETTERS


def _position(getter: e.Call) -> Any:
    return dict(getter.options)["position"]


def _both(left: Need, right: Need) -> Need:
    if left is None or right is None:
        return None
    return {place: _both(left.get(place, {}), right.get(place, {})) for place in (*left, *right)}


class _Needs:
    def __init__(self, plan: p.LogicalPlan) -> None:
        self.by_column: dict[int, Need] = dict.fromkeys(plan.output_ids)
        for node in plan.walk():  # readers come before what they read
            if isinstance(node, p.Project):
                for column in node.columns:
                    if isinstance(column, e.Alias):
                        self._add(column.child, self.by_column.get(column.id, {}))
            elif isinstance(node, Generate):
                self._add_elements(node)
            elif isinstance(node, (p.Scan, *_PLAIN_READERS)):
                for root in node.filters if isinstance(node, p.Scan) else node.expressions:
                    self._add(root, None)
            else:
                self.by_column |= dict.fromkeys(column.id for child in node.children for column in child.output)

    def _add_elements(self, node: Generate) -> None:
        self._add(node.source, {} if isinstance(node.source.data_type, t.ArrayType) else None)
        for column, part in zip(node.columns, node.parts):
            if part != POSITION:
                self._add(node.source, self.by_column.get(column.id, {}) if part == ELEMENT else None)

    def _add(self, root: e.Expression, need: Need) -> None:
        pending: list[tuple[Any, Need]] = [(root, need)]
        while pending:
            node, need = pending.pop()
            if isinstance(node, e.Attribute):
                self.by_column[node.id] = _both(self.by_column.get(node.id, {}), need)
            elif _is_getter(node):
                pending.append(
                    (node.args[0], {_position(node): need} if node.function.name in _FIELD_GETTERS else need)
                )
                pending += [(key, None) for key in node.args[1:]]
            else:
                pending += [(child, {} if isinstance(node, e.IsNull) else None) for child in node.children]


def _narrowed(data_type: t.DataType, need: Need) -> t.DataType:
    if need is None:
        return data_type
    if isinstance(data_type, t.ArrayType):
        return t.ArrayType(_narrowed(data_type.elementType, need), data_type.containsNull)
    if isinstance(data_type, t.MapType):
        return t.MapType(data_type.keyType, _narrowed(data_type.valueType, need), data_type.valueContainsNull)
    if not isinstance(data_type, t.StructType) or len(set(data_type.names)) < len(data_type):
        return data_type
    kept = [(field, need.get(place, {})) for place, field in enumerate(data_type) if place in (need or (0,))]
    return t.StructType([t.StructField(f.name, _narrowed(f.dataType, own), f.nullable, f.metadata) for f, own in kept])


class _Narrowing:
    def __init__(self, needs: dict[int, Need]) -> None:
        self._needs = needs
        self._types: dict[int, t.DataType] = {}  # of the columns that have changed

    def plan_node(self, node: p.LogicalPlan) -> p.LogicalPlan:
        if isinstance(node, p.Scan):
            node = self._scan(node)
        elif isinstance(node, Generate) and isinstance(source := self._types.get(node.source.id), t.ArrayType):
            self._types |= {c.id: source.elementType for c, part in zip(node.columns, node.parts) if part == ELEMENT}
        changed = node.map_expressions(self._expression)
        if isinstance(changed, p.Project):
            for old, new in zip(node.output, changed.output):
                if old.data_type != new.data_type:
                    self._types[new.id] = new.data_type
        return changed

    def _scan(self, scan: p.Scan) -> p.Scan:
        by_ordinal = {}
        for place in _prunable(scan):
            column = scan.columns[place]
            if (narrow := _narrowed(column.data_type, self._needs.get(column.id, {}))) != column.data_type:
                self._types[column.id] = by_ordinal[scan.ordinals[place]] = narrow
        if not by_ordinal:
            return scan
        assert isinstance(scan.relation, FileRelation)
        return scan.replace(relation=scan.relation.narrowed(by_ordinal))

    def _expression(self, root: e.Expression) -> e.Expression:
        if root.references.isdisjoint(self._types):
            return root
        return root.rewrite(down=lambda node: Done(self._path(node)) if _is_path(node) else node)

    def _path(self, node: Any) -> e.Expression:
        """A column under any number of getters."""
        if isinstance(node, e.Attribute):
            return node.replace(data_type=self._types[node.id]) if node.id in self._types else node
        old, new = node.args[0], self._path(node.args[0])
        args, options = (new, *map(self._expression, node.args[1:])), dict(node.options)
        if new.data_type == old.data_type:
            return node.with_children(args)
        before, after = _contents(old.data_type), _contents(new.data_type)
        if node.function.name in _FIELD_GETTERS:
            options["position"] = _new_position(before, after, _position(node))
            after = after.fields[options["position"]].dataType
        if node.function.name == "get_array_struct_fields":
            after = t.ArrayType(after, node.data_type.containsNull)
        return node.replace(args=args, data_type=after, options=tuple(options.items()))


def _new_position(before: t.StructType, after: t.StructType, position: int) -> int:
    return position if len(before) == len(after) else after.names.index(before.names[position])


def _is_path(node: Any) -> bool:
    while _is_getter(node):
        node = node.args[0]
    return isinstance(node, e.Attribute)


def _contents(data_type: t.DataType) -> Any:
    if isinstance(data_type, t.MapType):
        return data_type.valueType
    return data_type.elementType if isinstance(data_type, t.ArrayType) else data_type
