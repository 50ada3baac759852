"""The built-in functions, as the analyzer and the optimizer see them."""

from __future__ import annotations

import difflib
import importlib
import pkgutil
from collections.abc import Sequence

from sparksql.catalyst.collations.precedence import is_tagged, minds_collations
from sparksql.catalyst.collations.tags import tagged
from sparksql.catalyst.expressions import Expression, Literal, SortOrder
from sparksql.catalyst.function import CallSite
from sparksql.catalyst.types import DataType
from sparksql.errors import error
from sparksql.functions import families
from sparksql.functions.collations.keys import key_of
from sparksql.functions.entries import ENTRIES, Entry, TypedTitle
from sparksql.functions.evaluator import evaluate_constant
from sparksql.functions.families.arithmetic.temporal import temporal_title
from sparksql.functions.families.casts import resolve_cast
from sparksql.functions.families.extraction import resolve_extract
from sparksql.functions.families.predicates import INEQUALITIES, bounded_titles
from sparksql.functions.families.refused import refusal
from sparksql.functions.ordering import rank_of
from sparksql.functions.slots import in_slots

for _module in pkgutil.walk_packages(families.__path__, f"{families.__name__}."):
    importlib.import_module(_module.name)


def _unsupported_syntax(entry: Entry, site: CallSite) -> str | None:
    if not entry.is_aggregate:
        return "DISTINCT" if site.distinct else None if site.filter is None else "FILTER"
    if site.ignore_nulls and not entry.treats_nulls:
        return "IGNORE NULLS"
    return "WITHIN GROUP" if site.order and not entry.takes_order else None


class Registry:
    """Implements `sparksql.catalyst.function.Functions`."""

    def entry(self, name: str, site: CallSite) -> Entry:
        if name not in ENTRIES:
            if refused := refusal(name, site.origin):
                raise refused
            near = ", ".join(difflib.get_close_matches(name, ENTRIES, n=3))
            raise error("UNRESOLVED_ROUTINE", at=site.origin, name=name, near=near or "none")
        return ENTRIES[name]

    def resolve(self, name: str, args: Sequence[Expression], site: CallSite) -> Expression:
        entry = self.entry(name, site)
        if syntax := _unsupported_syntax(entry, site):
            raise error("INVALID_SQL_SYNTAX.FUNCTION_WITH_UNSUPPORTED_SYNTAX", at=site.origin, name=name, syntax=syntax)
        if minds_collations(args, site.settings):
            from sparksql.functions.collations.calls import resolve_collated

            return resolve_collated(entry, args, site)
        return tagged(entry.build(site, *entry.signature.bind(args, site)))

    def cast(self, child: Expression, target: DataType, site: CallSite, is_try: bool = False) -> Expression:
        if is_tagged(child) or target.is_collated:
            from sparksql.functions.collations.calls import cast_collated

            return cast_collated(child, target, site, is_try)
        return resolve_cast(child, target, site, is_try)

    def extract(self, child: Expression, key: Expression, site: CallSite) -> Expression:
        if is_tagged(child) or is_tagged(key):
            from sparksql.functions.collations.calls import extract_collated

            return extract_collated(child, key, site)
        return resolve_extract(child, key, site)

    def collation_key(self, value: Expression) -> Expression:
        return key_of(value)

    def rank(self, orders: Sequence[SortOrder]) -> Expression:
        return rank_of(orders)

    def in_slots(self, entries: Expression, count: int) -> Expression:
        return in_slots(entries, count)

    def display(self, name: str, args: Sequence[str], distinct: bool = False, types: Sequence[DataType] = ()) -> str:
        if name in ("+", "-", "*") and len(types) == 2 and (title := temporal_title(name, args, types)):
            return title
        if name in INEQUALITIES and types:
            args = bounded_titles(name, args, types)
        entry = ENTRIES[name]
        if isinstance(entry.display, TypedTitle):
            return entry.display.of(args, types)
        if callable(entry.display) and distinct:
            return entry.display(args).replace("(", "(DISTINCT ", 1)
        if callable(entry.display):
            return entry.display(args)
        defaults = [p.default.value for p in entry.signature.parameters[len(args) :] if p.default is not None]
        shown = [*args, *(str(value).lower() if isinstance(value, bool) else str(value) for value in defaults)]
        return f"{entry.display or name}({'DISTINCT ' * distinct}{', '.join(shown)})"

    def is_aggregate(self, name: str) -> bool:
        return name in ENTRIES and ENTRIES[name].is_aggregate

    def is_generator(self, name: str) -> bool:
        return name in ENTRIES and ENTRIES[name].is_generator

    def has(self, name: str) -> bool:
        return name in ENTRIES

    def named_parameters(self, name: str, site: CallSite) -> Sequence[tuple[str, Literal | None]] | None:
        entry = self.entry(name, site)
        defaults = [parameter.default for parameter in entry.signature.parameters]
        return list(zip(entry.signature.names, defaults)) if entry.takes_names else None

    def evaluate(self, expression: Expression) -> Literal:
        return evaluate_constant(expression)


BUILT_IN = Registry()
