"""A CHAR column reads with spaces at its end, so what it is compared with gets them too."""

from __future__ import annotations

from sparksql.catalog.table_source import TableSource
from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Alias, Attribute, Comparison, Expression, In, OuterReference
from sparksql.catalyst.function import CallSite
from sparksql.catalyst.plans import LogicalPlan, Scan, Union
from sparksql.catalyst.subqueries import Subquery
from sparksql.catalyst.tree import Done
from sparksql.functions.families.storing import padded
from sparksql.functions.registry import BUILT_IN

_NOTE = "declared_lengths"


class DeclaredLengths:
    """One pass from the leaves up, in which a column keeps its declared type for as long as it is only renamed."""

    def __init__(self, site: CallSite) -> None:
        self._site = site
        self.types: dict[int, t.DataType] = {}  # by column id, of those with a CHAR or a VARCHAR in them

    def padded(self, plan: LogicalPlan) -> LogicalPlan:
        """The result notes its columns' types, so that a DataFrame call walks only the nodes that it adds."""
        plan = self._padded(plan)
        plan.__dict__[_NOTE] = {column.id: self.types[column.id] for column in plan.output if column.id in self.types}
        return plan

    def _padded(self, plan: LogicalPlan) -> LogicalPlan:
        return plan.rewrite(down=self._unless_noted, up=self._operator)

    def _unless_noted(self, node: LogicalPlan) -> LogicalPlan | Done:
        if _NOTE not in node.__dict__:
            return node
        self.types |= node.__dict__[_NOTE]
        return Done(node)

    def _operator(self, node: LogicalPlan) -> LogicalPlan:
        if isinstance(node, Scan) and isinstance(node.relation, TableSource):
            for column, field in zip(node.columns, node.relation.table.schema):
                if t.without_lengths(field.dataType) != field.dataType:
                    self.types[column.id] = field.dataType
        elif isinstance(node, Union):
            for column, *sources in zip(node.columns, *[each.output for each in node.inputs]):
                if len({self.types.get(source.id) for source in sources}) == 1 and sources[0].id in self.types:
                    self.types[column.id] = self.types[sources[0].id]
        changed = [expression.rewrite(up=self._expression) for expression in node.expressions]
        return node if all(new is old for new, old in zip(changed, node.expressions)) else node.with_foreign(changed)

    def _length(self, value: Expression) -> int | None:
        declared = self.types.get(value.id) if isinstance(value, Attribute | OuterReference) else None
        return declared.length if isinstance(declared, t.CharType) else None

    def _expression(self, node: Expression) -> Expression:
        if isinstance(node, Subquery) and (inner := self._padded(node.plan)) is not node.plan:
            return node.replace(plan=inner)
        if isinstance(node, Alias) and isinstance(node.child, Attribute) and node.child.id in self.types:
            self.types[node.id] = self.types[node.child.id]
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
