"""Errors that a query raises on purpose."""

from __future__ import annotations

from collections.abc import Sequence

import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.catalyst.display import expression_text
from sparksql.catalyst.expressions import CaseWhen, Expression, Literal
from sparksql.catalyst.function import CallSite
from sparksql.columnar.values import internal_values
from sparksql.errors import error
from sparksql.functions.entries import rewrite, scalar
from sparksql.functions.signature import TRUE_OR_FALSE, optional


@scalar(
    "raise_error",
    args={"errMsg": t.STRING},
    returns=t.NULL,
    examples={"if(1 < 2, 'fine', raise_error('out of order'))": "fine"},
    strict=False,
    gives_null=True,
    fails=True,
)
def raise_error(messages: pa.Array) -> pa.Array:
    """Fails the query with this message."""
    for message in internal_values(messages.slice(0, 1), t.STRING):
        raise error("USER_RAISED_EXCEPTION", errorMessage="null" if message is None else message)
    return pa.nulls(0)


def _title(args: Sequence[str]) -> str:
    message = args[1] if len(args) > 1 else f"'{args[0]}' is not true!"
    return f"assert_true({args[0]}, {message})"


@rewrite(
    "assert_true",
    args={"col": TRUE_OR_FALSE, "errMsg": optional(t.STRING)},
    examples={"assert_true(1 < 2)": None},
    display=_title,
)
def assert_true(site: CallSite, col: Expression, message: Expression | None = None) -> Expression:
    """NULL if the condition is true. Otherwise it fails the query."""
    if message is None:
        message = Literal(f"The condition {expression_text(col, ids=False)} does not hold.", t.STRING)
    return CaseWhen((col,), (Literal(None, t.NULL),), raise_error.call(site, [message], t.NULL))
