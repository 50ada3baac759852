"""Groups by the fields of a struct, which loops can hash where they lie, and builds it again for each group."""

from __future__ import annotations

from sparksql.catalyst import expressions as e
from sparksql.catalyst import plans as p
from sparksql.catalyst import types as t
from sparksql.catalyst.function import CallSite
from sparksql.catalyst.optimizer.building import defining, null_like
from sparksql.catalyst.optimizer.rules import Context, rule

_MOST_PARTS = 32


@rule(p.Aggregate)
def group_by_fields(plan: p.Aggregate, context: Context) -> p.LogicalPlan:
    """Whether a struct is NULL is a key too, since its fields would not tell it from a struct of NULLs."""
    if not any(map(_has_fields, plan.keys)):
        return plan
    site, keys = CallSite(context.settings), list[e.NamedExpression]()

    def grouped(value: e.Expression) -> e.Expression:
        if not _has_fields(value):
            keys.append(e.alias(value, "field"))
            return keys[-1].attribute
        struct = value.data_type
        assert isinstance(struct, t.StructType)
        fields = [grouped(context.functions.extract(value, e.Literal(name, t.STRING), site)) for name in struct.names]
        built = context.functions.resolve("struct", fields, site).replace(data_type=struct)
        return e.CaseWhen((grouped(e.IsNull(value)),), (null_like(value),), built) if value.nullable else built

    columns: list[e.NamedExpression] = []
    for key in plan.keys:
        if _has_fields(key):
            columns.append(defining(key, grouped(e.unalias(key))))
        else:
            keys.append(key)
            columns.append(key.attribute)
    return p.Project((*columns, *[each.attribute for each in plan.aggregates]), plan.replace(keys=tuple(keys)))


def _has_fields(value: e.Expression) -> bool:
    """Whether it is a small struct whose fields can be told apart by name."""
    struct = value.data_type
    if not (isinstance(struct, t.StructType) and value.deterministic):
        return False
    return 0 < len(struct) == len({name.lower() for name in struct.names}) and len([*t.parts_of(struct)]) <= _MOST_PARTS
