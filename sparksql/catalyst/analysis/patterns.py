"""Regular expressions that stand for columns."""

from __future__ import annotations

import re
from collections.abc import Sequence

from sparksql.catalyst import unresolved as u
from sparksql.catalyst.analysis.context import Analysis
from sparksql.catalyst.analysis.scope import is_qualified_by
from sparksql.catalyst.expressions import Attribute, Expression
from sparksql.errors import IllegalArgumentException, error
from sparksql.settings import language


def matching_columns(analysis: Analysis, star: u.Star, columns: Sequence[Attribute]) -> list[Attribute]:
    try:
        pattern = re.compile(star.pattern or "", 0 if analysis.settings[language.CASE_SENSITIVE] else re.IGNORECASE)
    except re.error as problem:
        raise error(
            "VALUE_NOT_ALLOWED",
            at=star.origin,
            raises=IllegalArgumentException,
            name="colName",
            value=repr(star.pattern),
            allowed=f"a regular expression ({problem})",
        ) from None
    named = [column for column in columns if pattern.fullmatch(column.name)]
    return [column for column in named if not star.target or is_qualified_by(column, star.target, analysis.key)]


def with_patterns(analysis: Analysis, item: Expression, columns: Sequence[Attribute], quoted: bool) -> Expression:
    """A select item in which a pattern that matches one column is that column, so that operators take it.

    With `quoted`, SQL's names in backticks are patterns too.
    """

    def replaced(node: Expression) -> Expression:
        if quoted and isinstance(node, u.UnresolvedAttribute) and _ends_in_pattern(node):
            node = u.Star(node.parts[:-1], pattern=node.parts[-1], origin=node.origin)
        if isinstance(node, u.Star) and node.pattern is not None:
            found = matching_columns(analysis, node, columns)
            return found[0] if len(found) == 1 else node
        return node

    return item.rewrite(up=replaced, needs=u.Star.kind | u.UnresolvedAttribute.kind)


def _ends_in_pattern(name: u.UnresolvedAttribute) -> bool:
    text = name.origin.fragment if name.origin else ""
    return text.endswith("`") and (len(name.parts) == 1 or not text.startswith("`"))
