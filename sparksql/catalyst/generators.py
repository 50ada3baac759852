"""Functions that give rows, and the plan node that runs them all."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence

from sparksql.catalyst.expressions import Attribute, Expression, Literal, Unfoldable, alias, new_id
from sparksql.catalyst.plans import LogicalPlan, Project
from sparksql.catalyst.tree import derived
from sparksql.catalyst.types import STRING, DataType, StructField

# The parts of an element that a column can hold, beside its fields, which count from 0.
POSITION, ELEMENT = -2, -1


class GeneratorCall(Unfoldable):
    """A call that gives one row per element of an array or map. The analyzer turns each into a `Generate`."""

    collection: Expression
    fields: tuple[StructField, ...]
    parts: tuple[int, ...]
    outer: bool = False

    @derived
    def data_type(self) -> DataType:
        return self.collection.data_type


class Generate(LogicalPlan):
    """Gives each input row once per element of its `source`, with the `parts` of that element as `columns`.

    `source` is not passed on. It is an array, a map, whose elements are structs, or a number of times to repeat the
    row. If `outer`, a row with no elements is given once, with NULLs.
    """

    source: Attribute
    columns: tuple[Attribute, ...]
    parts: tuple[int, ...]
    child: LogicalPlan
    outer: bool = False

    @derived
    def output(self) -> tuple[Attribute, ...]:
        return (*[column for column in self.child.output if column.id != self.source.id], *self.columns)


def generated(call: GeneratorCall, child: LogicalPlan) -> Generate:
    """The collection is computed by a projection, so that whatever works there works in a generator's arguments."""
    source = alias(call.collection, "elements")
    columns = [Attribute(field.name, field.dataType, field.nullable or call.outer, new_id()) for field in call.fields]
    below = Project((*child.output, source), child)
    return Generate(source.attribute, tuple(columns), call.parts, below, call.outer, origin=call.origin)


def repeated(times: Expression, child: LogicalPlan) -> Generate:
    """Each row as often as a BIGINT says. NULL and negative numbers count as 0."""
    return generated(GeneratorCall(times, (), ()), child)


def rows_of(
    rows: Sequence[Sequence[Expression]], fields: Sequence[StructField], call: Callable[..., Expression]
) -> GeneratorCall:
    """A generator of these very rows, whose values have the fields' types. `call` resolves a function by name."""
    names = [Literal(f"col{place}", STRING) for place in range(len(fields))]
    structs = [call("named_struct", *itertools.chain(*zip(names, row))) for row in rows]
    return GeneratorCall(call("array", *structs), tuple(fields), tuple(range(len(fields))))
