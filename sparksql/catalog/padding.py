"""A CHAR column reads with spaces at its end, so what it is compared with gets them too."""

from __future__ import annotations

from sparksql.catalog.table_source import TableSource
from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Alias, Attribute, Comparison, Expression, In, OuterReference
from sparksql.catalyst.function import CallSite
from sparksql.catalyst.plans import LogicalPlan, Scan, Union
from sparksql.catalyst.subqueries import Subquery
from sparksql.functions.families.storing import padded
from sparksql.functions.registry import BUILT_IN


class Padder:
    """One pass from the leaves up, in which a column stays a CHAR for as long as it is only renamed."""

    def __init__(self, site: CallSite) -> None:
        self._site = site
        self._lengths: dict[int, int] = {}  # by column id

    def plan(self, plan: LogicalPlan) -> LogicalPlan:
        return plan.rewrite(up=self._operator)

    def _operator(self, node: LogicalPlan) -> LogicalPlan:
        lengths = self._lengths
        if isinstance(node, Scan) and isinstance(node.relation, TableSource):
            for column, ordinal in zip(node.columns, node.ordinals):
                if isinstance(declared := node.relation.table.schema.fields[ordinal].dataType, t.CharType):
                    lengths[column.id] = declared.length
        elif isinstance(node, Union):
            lengths |= {
                c.id: lengths[first.id] for c, first in zip(node.columns, node.inputs[0].output) if first.id in lengths
            }
        changed = [expression.rewrite(up=self._expression) for expression in node.expressions]
        return node if all(new is old for new, old in zip(changed, node.expressions)) else node.with_foreign(changed)

    def _length(self, value: Expression) -> int | None:
        return self._lengths.get(value.id) if isinstance(value, Attribute | OuterReference) else None

    def _expression(self, node: Expression) -> Expression:
        if isinstance(node, Subquery) and (inner := self.plan(node.plan)) is not node.plan:
            return node.replace(plan=inner)
        if isinstance(node, Alias) and (length := self._length(node.child)) is not None:
            self._lengths[node.id] = length
        operands = node.children if isinstance(node, Comparison | In) else ()
        if all(self._length(operand) is None for operand in operands):
            return node
        lengths = [self._length(operand) or self._constant_length(operand) for operand in operands]
        if None in lengths or len(set(lengths)) == 1:
            return node
        longest = t.CharType(max(filter(None, lengths)))
        return node.with_children(
            [
                each if own == longest.length else padded(each, longest, self._site)
                for each, own in zip(operands, lengths)
            ]
        )

    def _constant_length(self, value: Expression) -> int | None:
        return len(BUILT_IN.evaluate(value).value or "") if value.foldable else None
