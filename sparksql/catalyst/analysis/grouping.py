"""Splits expressions over groups into an `Aggregate` and what is computed from its output."""

from __future__ import annotations

import copy
from collections.abc import Container, Sequence

from sparksql.catalyst import types as t
from sparksql.catalyst.analysis.context import Analysis
from sparksql.catalyst.analysis.fingerprints import Fingerprints
from sparksql.catalyst.analysis.scope import Resolved, expose
from sparksql.catalyst.display import expression_text
from sparksql.catalyst.expressions import (
    AggregateCall,
    Alias,
    Attribute,
    CaseWhen,
    Comparison,
    Expression,
    Literal,
    NamedExpression,
    Unfoldable,
    alias,
    new_id,
    references_of,
    unalias,
)
from sparksql.catalyst.ids import rebound
from sparksql.catalyst.plans import Aggregate, Expand, LogicalPlan, Project
from sparksql.catalyst.subqueries import Subquery
from sparksql.catalyst.tree import Done, derived
from sparksql.errors import error

_MOST_KEYS_IN_SETS = 64


class GroupingBits(Unfoldable):
    """`grouping(key)` or `grouping_id(keys)`, until the keys are known."""

    keys: tuple[Expression, ...]
    data_type: t.DataType

    @derived
    def nullable(self) -> bool:
        return False


class Grouping:
    """The keys of one aggregation, and the aggregates that have been asked of it. `sets` lists places in `keys`."""

    def __init__(
        self, source: Resolved, keys: Sequence[Expression], sets: Sequence[Sequence[int]] | None = None
    ) -> None:
        self.source = source
        self._fingerprints = Fingerprints()
        self._keys: list[NamedExpression] = []
        self._places: dict[int, int] = {}  # by the id of a key that is a column, or the negated number of another
        places = [self._add_key(key) for key in keys]
        self._has_computed_keys = any(isinstance(key, Alias) for key in self._keys)
        self._aggregates: dict[Expression, Alias] = {}
        self.columns = [key.attribute for key in self._keys]
        self._sets = None if sets is None else [{places[place] for place in chosen} for chosen in sets]
        if self._sets is not None:
            if len(self._keys) > _MOST_KEYS_IN_SETS:
                raise error("GROUPING_SIZE_LIMIT_EXCEEDED", limit=_MOST_KEYS_IN_SETS)
            self.columns = [column.replace(id=new_id(), declared_nullable=True) for column in self.columns]
            self._grouping_id = Attribute("spark_grouping_id", t.LONG, False, new_id())

    def _add_key(self, key: Expression) -> int:
        if t.holds(key.data_type, t.VariantType):
            raise error("GROUP_EXPRESSION_TYPE_IS_NOT_ORDERABLE", at=key.origin, type=key.data_type.sql)
        place = self._places.setdefault(self._identity(key), len(self._keys))
        if place == len(self._keys):
            self._keys.append(key if isinstance(key, Attribute) else alias(key, f"key_{place + 1}"))
        return place

    def _identity(self, key: Expression) -> int:
        return key.id if isinstance(key, Attribute) else ~self._fingerprints.of(key)

    @property
    def key_references(self) -> frozenset[int]:
        return references_of(self._keys)

    @property
    def aggregate_count(self) -> int:
        return len(self._aggregates)

    def extended(self) -> Grouping:
        """A copy to ask more of, while the DataFrame that has this one stays as it is."""
        other = copy.copy(self)
        other._aggregates = dict(self._aggregates)
        return other

    def lift(
        self, analysis: Analysis, expression: Expression, ready: Container[int] = ()
    ) -> tuple[Expression, list[Expression]]:
        """The expression over the aggregation's output, and those parts of it that have no one value in a group.

        Columns whose ids are in `ready` are computed above the aggregation already.
        """
        strays: list[Expression] = []
        numbers = self._fingerprints.of_parts(expression) if self._has_computed_keys else {}

        def lift_node(node: Expression) -> Expression | Done:
            if isinstance(node, Attribute):
                place = self._places.get(node.id)
                if place is None and node.id not in ready:
                    strays.append(node)
                return node if place is None else self.columns[place]
            if isinstance(node, AggregateCall):
                if node not in self._aggregates:
                    self._aggregates[node] = alias(node, node.function.name)
                return self._aggregates[node].attribute
            if isinstance(node, GroupingBits):
                return Done(self._bits(analysis, node))
            # A constant stays one, since a function may need it to be. Grouping sets turn it into NULL at times.
            if numbers and (not node.foldable or (self._sets is not None and node is expression)):
                place = self._places.get(~numbers[id(node)])
                if place is not None:
                    return self.columns[place]
            return node

        def lift_subquery(node: Expression) -> Expression:
            if not isinstance(node, Subquery):
                return node
            read = node.references - references_of(node.children)
            lent = {column.id for column in self._aggregates.values()}
            if any(column not in self._places and column not in ready and column not in lent for column in read):
                strays.append(node)
            return rebound(node, {column: self.columns[self._places[column]] for column in read & self._places.keys()})

        has_subquery = expression.kinds & Subquery.kind
        return expression.rewrite(down=lift_node, up=lift_subquery if has_subquery else None), strays

    def _bits(self, analysis: Analysis, node: GroupingBits) -> Expression:
        if self._sets is None:
            raise error("UNSUPPORTED_GROUPING_EXPRESSION", at=node.origin)
        places = [self._places.get(self._identity(key)) for key in node.keys]
        if node.data_type == t.LONG and places in ([], list(range(len(self._keys)))):
            return self._grouping_id if self._keys else Literal(0, t.LONG)
        if node.data_type == t.LONG or places[0] is None:
            condition = "GROUPING_ID_COLUMN_MISMATCH" if node.data_type == t.LONG else "GROUPING_COLUMN_MISMATCH"
            keys = ", ".join(expression_text(unalias(key), ids=False) for key in self._keys)
            raise error(condition, at=node.origin, keys=keys)
        bit = analysis.call("&", self._grouping_id, self._mask([places[0]]))
        return CaseWhen((Comparison("=", bit, Literal(0, t.LONG)),), (Literal(0, t.BYTE),), Literal(1, t.BYTE))

    def _mask(self, places: Sequence[int]) -> Literal:
        bits = sum(1 << (len(self._keys) - 1 - place) for place in places)
        return Literal(bits - (bits >> 63 << 64), t.LONG)

    def plan(self) -> Aggregate:
        keys, aggregates, child = tuple(self._keys), tuple(self._aggregates.values()), self.source.plan
        if self.source.scope.hidden:
            child = expose(child, (*keys, *aggregates))
        if self._sets is None:
            return Aggregate(keys, aggregates, child)
        return self._plan_sets(self._sets, aggregates, child)

    def _plan_sets(self, sets: list[set[int]], aggregates: tuple[Alias, ...], child: LogicalPlan) -> Aggregate:
        """Repeats each row once per set, with NULL for the keys that the set lacks."""
        if sets == [set()] and not self._keys:
            return Aggregate((), aggregates, child)
        read = references_of(aggregates)
        inputs = list({column.id: column for column in child.output if column.id in read}.values())
        if self._has_computed_keys:
            child = Project((*inputs, *[key for key in self._keys if key.id not in read]), child)
        copies = {column.id: column.replace(id=new_id()) for column in inputs}
        keys = [*self.columns, self._grouping_id]
        repeats = len(set(map(frozenset, sets))) < len(sets)
        if repeats:
            keys.append(Attribute("grouping_set", t.INT, False, new_id()))
        projections = []
        for number, chosen in enumerate(sets):
            row = [key.attribute if at in chosen else Literal(None, key.data_type) for at, key in enumerate(self._keys)]
            row.append(self._mask([place for place in range(len(self._keys)) if place not in chosen]))
            projections.append((*row, *[Literal(number, t.INT)] * repeats, *inputs))
        expanded = Expand(tuple(projections), (*keys, *copies.values()), child)
        return Aggregate(tuple(keys), tuple(rebound(column, copies) for column in aggregates), expanded)
