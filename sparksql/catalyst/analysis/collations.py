"""The table function `collations`."""

from __future__ import annotations

from sparksql.catalyst import types as t
from sparksql.catalyst import unresolved as u
from sparksql.catalyst.analysis.scope import Resolved, sealed
from sparksql.catalyst.expressions import Literal, column_for
from sparksql.catalyst.plans import Values
from sparksql.errors import error


def _facts(text: t.StringType) -> dict[str, str | None]:
    return {
        "CATALOG": "SYSTEM",
        "SCHEMA": "BUILTIN",
        "NAME": text.collation,
        "LANGUAGE": None,
        "COUNTRY": None,
        "ACCENT_SENSITIVITY": "ACCENT_SENSITIVE",
        "CASE_SENSITIVITY": "CASE_INSENSITIVE" if text.ignores_case else "CASE_SENSITIVE",
        "PAD_ATTRIBUTE": "RTRIM" if text.ignores_trailing_spaces else "NO_PAD",
        "ICU_VERSION": None,
    }


def resolve_collations(node: u.TableFunction) -> Resolved:
    if node.args:
        condition = "WRONG_NUM_ARGS.WITHOUT_SUGGESTION"
        raise error(condition, at=node.origin, function="collations", expected=0, actual=len(node.args))
    rows = [_facts(t.StringType(name)) for name in t.COLLATIONS]
    columns = [column_for(t.StructField(name, t.STRING, value is None)) for name, value in rows[0].items()]
    return sealed(Values(tuple(columns), tuple(tuple(Literal(v, t.STRING) for v in row.values()) for row in rows)))
