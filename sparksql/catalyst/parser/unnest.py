"""`UNNEST(array, ...) [WITH ORDINALITY]`, which lays arrays side by side."""

from __future__ import annotations

from collections.abc import Sequence

from sparksql.catalyst import types as t
from sparksql.catalyst import unresolved as u
from sparksql.catalyst.expressions import Expression, Literal, alias
from sparksql.catalyst.plans import LogicalPlan
from sparksql.errors import Origin


def unnested(arrays: Sequence[Expression], numbered: bool, at: Origin) -> LogicalPlan:
    """A shorter array is padded with NULLs, and a NULL one counts as empty."""

    def call(name: str, *args: Expression) -> Expression:
        return u.UnresolvedFunction(name, args, origin=at)

    zipped = call("arrays_zip", *[call("coalesce", array, call("array")) for array in arrays])
    columns = [
        alias(u.UnresolvedAttribute(("col", str(place))), f"col{place}" if len(arrays) > 1 else "col")
        for place in range(len(arrays))
    ]
    if numbered:
        columns.append(alias(call("+", u.UnresolvedAttribute(("pos",)), Literal(1, t.LONG)), "ordinality"))
    return u.Select(tuple(columns), u.TableFunction("posexplode", (zipped,), origin=at), origin=at)
