"""Groups by small numbers in the place of strings that come from the small side of a join.

That side runs first, and each of its distinct strings gets a number. The many joined rows then hash, compare and
shuffle only numbers, and the strings come back once the groups are final.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple, TypeAlias, cast

import pyarrow as pa

from sparksql.catalyst import expressions as e
from sparksql.catalyst import plans as p
from sparksql.catalyst import types as t
from sparksql.catalyst.ids import canonical
from sparksql.catalyst.optimizer import properties
from sparksql.catalyst.optimizer.pruning import pruned
from sparksql.catalyst.optimizer.values import is_null
from sparksql.columnar.arrays import make_batch
from sparksql.execution.small_sides import SideTooLarge, SmallSides
from sparksql.functions.numbering import Numbering, number_of, string_of

_LEAST_GROUPED_ROWS = 200_000
_LEAST_ROWS_PER_SIDE_ROW = 5
_MOST_STEPS = 40


class _Numbered(NamedTuple):
    column: e.Attribute
    numbering: Numbering


_Found: TypeAlias = tuple[p.LogicalPlan, dict[int, _Numbered]]


def with_numbered_keys(plan: p.LogicalPlan, sides: SmallSides) -> p.LogicalPlan:
    marked = plan.rewrite(up=_Marker(sides).visit, needs=p.Aggregate.kind)
    if marked is plan:
        return plan

    def run_side(node: p.LogicalPlan) -> p.LogicalPlan:
        if not isinstance(node, p.Project) or not any(_calls(number_of, column) for column in node.columns):
            return node

        def numbered(batch: pa.RecordBatch) -> pa.RecordBatch:
            pairs = zip(node.columns, batch.columns)
            arrays = [_numbering_of(each).number(array) if _calls(number_of, each) else array for each, array in pairs]
            return make_batch(arrays, batch.num_rows)

        return sides.run(node, node.replace(columns=tuple(map(_strings_of, node.columns))), numbered)[0]

    try:
        return pruned(marked).rewrite(up=run_side, needs=p.Project.kind)
    except SideTooLarge:
        return plan


def _calls(function: object, column: e.Expression) -> bool:
    value = e.unalias(column)
    return isinstance(value, e.Call) and value.function is function


def _numbering_of(column: e.Expression) -> Numbering:
    return cast(Numbering, dict(cast(e.Call, e.unalias(column)).options)["numbering"])


def _strings_of(column: e.NamedExpression) -> e.NamedExpression:
    return e.Alias(e.unalias(column).children[0], column.name, column.id) if _calls(number_of, column) else column


class _Marker:
    """Adds calls of `number_of` to the small sides, and hands their results up to the aggregates."""

    def __init__(self, sides: SmallSides) -> None:
        self._sides, self._estimator = sides, sides.estimator
        self._numberings: dict[p.LogicalPlan, Numbering] = {}  # shared, so that repeated subplans stay equal

    def visit(self, node: p.LogicalPlan) -> p.LogicalPlan:
        match node:
            case p.Filter(condition, p.Project(columns, p.Aggregate() as groups)):
                if any(_calls(string_of, column) for column in columns) and condition.references <= groups.output_ids:
                    return p.Project(columns, p.Filter(condition, groups))
            case p.Aggregate() if node.kinds & p.Join.kind:
                return self._aggregate(node)
        return node

    def _aggregate(self, node: p.Aggregate) -> p.LogicalPlan:
        wanted = {key.id: e.unalias(key) for key in node.keys if key.data_type == t.STRING}
        if not wanted or (rows := self._estimator.rows(node.child)) < _LEAST_GROUPED_ROWS:
            return node
        child, found = self._numbered(node.child, wanted, rows / _LEAST_ROWS_PER_SIDE_ROW, _MOST_STEPS)
        if not found:
            return node
        keys = [e.alias(found[key.id].column, key.name) if key.id in found else key for key in node.keys]
        strings = {
            key.id: e.Alias(
                e.Call(string_of, (new.attribute,), t.STRING, (("numbering", found[key.id].numbering),)),
                key.name,
                key.id,
            )
            for key, new in zip(node.keys, keys)
            if key.id in found
        }
        columns = tuple([strings.get(column.id, column) for column in node.output])
        return p.Project(columns, p.Aggregate(tuple(keys), node.aggregates, child))

    def _numbered(
        self, plan: p.LogicalPlan, wanted: Mapping[int, e.Expression], most_rows: float, steps: int
    ) -> _Found:
        """The plan with a column of numbers added for those of the `wanted` strings that it can have them for."""
        wanted = {key: value for key, value in wanted.items() if _can_move(value)}
        if not wanted or not steps:
            return plan, {}
        if isinstance(plan, p.Filter):
            child, found = self._numbered(plan.child, wanted, most_rows, steps - 1)
            return plan.with_children([child]), found
        below = {p.Project: self._below_project, p.Expand: self._below_expand, p.Join: self._below_join}.get(type(plan))
        return (plan, {}) if below is None else below(plan, wanted, most_rows, steps - 1)  # type: ignore[operator]

    def _below_project(self, plan: p.Project, wanted: Mapping[int, e.Expression], *bounds: int) -> _Found:
        definitions = properties.definitions(plan.columns)
        values = {key: e.substitute(value, definitions) for key, value in wanted.items()}
        known = {
            key: _Numbered(value.args[0], _numbering_of(value))
            for key, value in values.items()
            if isinstance(value, e.Call) and value.function is string_of and isinstance(value.args[0], e.Attribute)
        }
        child, found = self._numbered(plan.child, {k: v for k, v in values.items() if k not in known}, *bounds)
        found |= known
        added = dict.fromkeys(each.column for each in found.values() if each.column.id not in plan.output_ids)
        return (p.Project((*plan.columns, *added), child) if found else plan), found

    def _below_expand(self, plan: p.Expand, wanted: Mapping[int, e.Expression], *bounds: int) -> _Found:
        by_id = dict(zip([column.id for column in plan.columns], zip(*plan.projections)))
        sets = {key: by_id[value.id] for key, value in wanted.items() if isinstance(value, e.Attribute)}
        kept = {key: {value for value in values if not is_null(value)} for key, values in sets.items()}
        child, found = self._numbered(plan.child, {k: v.pop() for k, v in kept.items() if len(v) == 1}, *bounds)
        if not found:
            return plan, {}
        added = [[e.Literal(None, t.INT) if is_null(v) else found[key].column for v in sets[key]] for key in found]
        found = {
            key: each._replace(column=e.Attribute("number", t.INT, True, e.new_id())) for key, each in found.items()
        }
        projections = tuple([(*old, *new) for old, new in zip(plan.projections, zip(*added))])
        return p.Expand(projections, (*plan.columns, *[each.column for each in found.values()]), child), found

    def _below_join(self, plan: p.Join, wanted: Mapping[int, e.Expression], most_rows: float, steps: int) -> _Found:
        sides, found = [], dict[int, _Numbered]()
        for side in plan.children:
            # For a row that an outer join makes up, a function of its NULLs need not be NULL.
            own = {
                key: value
                for key, value in wanted.items()
                if value.references <= side.output_ids and (plan.how is p.JoinType.INNER or value in plan.output)
            }
            changed, below = self._numbered(side, own, most_rows, steps)
            rest = {key: value for key, value in own.items() if key not in below}
            if rest and self._sides.takes(side, most_rows):
                numberings = {key: self._numbering(value, side) for key, value in rest.items()}
                added = {
                    key: e.alias(e.Call(number_of, (value,), t.INT, (("numbering", numberings[key]),)), "number")
                    for key, value in rest.items()
                }
                changed = p.Project((*changed.output, *added.values()), changed)
                below |= {key: _Numbered(added[key].attribute, numberings[key]) for key in rest}
            sides.append(changed)
            found |= below
        joined = plan.with_children(sides)
        columns = {column.id: column for column in joined.output}
        return joined, {key: each._replace(column=columns[each.column.id]) for key, each in found.items()}

    def _numbering(self, value: e.Expression, side: p.LogicalPlan) -> Numbering:
        return self._numberings.setdefault(canonical(p.Project((e.alias(value, ""),), side)), Numbering())


def _can_move(value: e.Expression) -> bool:
    return value.data_type == t.STRING and bool(value.references) and value.deterministic and not value.can_fail
