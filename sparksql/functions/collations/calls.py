"""Resolves calls that have a collated argument, around the entries, which know only plain strings.

Functions of whole values take collated types like any other; `catalyst.collations.lowering` sees to their comparisons.
The others get plain strings. Their primitives are rewritten if the collation matters, and the result is tagged.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from sparksql.catalyst import types as t
from sparksql.catalyst.collations import precedence
from sparksql.catalyst.collations.precedence import holds_text, require_comparable, strength_of
from sparksql.catalyst.collations.tags import Collate, Strength, default_text, uncollated
from sparksql.catalyst.expressions import AggregateCall, Call, Expression, Literal
from sparksql.catalyst.function import CallSite
from sparksql.catalyst.generators import GeneratorCall
from sparksql.catalyst.lambdas import OpenLambda
from sparksql.catalyst.tree import Done
from sparksql.catalyst.windows import WindowCall
from sparksql.errors import error, unsupported
from sparksql.functions.arguments import call_entry
from sparksql.functions.collations.keys import key_of
from sparksql.functions.collations.texts import REWRITES
from sparksql.functions.entries import Entry
from sparksql.functions.families.casts import resolve_cast
from sparksql.functions.families.extraction import resolve_extract
from sparksql.functions.signature import unexpected_type


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


_FAMILIES_OF_VALUES = _names("predicates conditionals collections aggregates generators ranking structs collations")
_OF_VALUES = _names("mode approx_top_k shuffle")
_OF_ARRAYS_TOO = _names("concat reverse")
_COMPARING = _names(
    "= == <=> equal_null != <> < <= > >= between in nullif greatest least array_contains array_position array_remove "
    "array_distinct array_union array_intersect array_except arrays_overlap sort_array array_min array_max"
)
_TAKE_NO_COLLATION = _names("collect_set collect_union")
_SEARCHING = _names(
    "contains startswith endswith instr locate position substring_index split_part replace translate initcap "
    "trim ltrim rtrim btrim find_in_set"
)
_MATCHING = _names(
    "like ilike rlike regexp regexp_like regexp_extract regexp_extract_all regexp_substr regexp_count regexp_instr "
    "regexp_replace split str_to_map"
)
_CHANGING_CASE = _names("upper ucase lower lcase")
# The strings of their results have the collation of their arguments.
_KEEPING = (_SEARCHING | _MATCHING | _CHANGING_CASE) | _names(
    "substring substr left right overlay concat concat_ws array_join reverse elt lpad rpad repeat mask hex conv quote "
    "format_string printf make_valid_utf8 validate_utf8 try_validate_utf8 json_tuple sentences listagg string_agg"
)


def resolve_collated(entry: Entry, args: Sequence[Expression], site: CallSite) -> Expression:
    name = entry.name
    args = precedence.coerced(name, args, site.origin)
    if name in _OF_ARRAYS_TOO:
        takes_values = any(isinstance(arg.data_type, t.ArrayType) for arg in args)
    else:
        takes_values = name in _OF_VALUES or entry.family in _FAMILIES_OF_VALUES
    if name == "decode" and len(args) > 2:
        return _decoded(args, site)
    result = (_of_values if takes_values else _of_texts)(entry, args, site)
    return result if name == "collate" else _tagged(result, name, args, site)


def _built(entry: Entry, args: Sequence[Expression], site: CallSite) -> Expression:
    return entry.build(site, *entry.signature.bind(args, site))


def _of_values(entry: Entry, args: Sequence[Expression], site: CallSite) -> Expression:
    name = entry.name
    if name in _COMPARING:
        for arg in args:
            require_comparable(f"`{name}`", arg.data_type, site.origin)
    if name in _TAKE_NO_COLLATION and args and (found := args[0].data_type).is_collated:
        raise error("DATATYPE_MISMATCH.UNSUPPORTED_INPUT_TYPE", at=site.origin, function=name, type=found.sql)
    if name == "named_struct":
        args = [arg if place % 2 else uncollated(arg) for place, arg in enumerate(args)]

    def without_repeats(node: Expression) -> Expression:
        is_set = isinstance(node, AggregateCall) and node.distinct and node.function.name == "collect_list"
        return call_entry("array_distinct", site, node) if is_set and node.data_type.is_collated else node

    result = _built(entry, args, site)
    return result.rewrite(up=without_repeats, needs=AggregateCall.kind) if site.distinct else result


def _decoded(args: Sequence[Expression], site: CallSite) -> Expression:
    """The long form of `decode` is a CASE."""
    from sparksql.functions.registry import BUILT_IN

    value, *rest = args
    for place in range(0, len(rest) - 1, 2):
        rest[place] = BUILT_IN.resolve("<=>", [value, rest[place]], site)
    return BUILT_IN.resolve("when", rest, site)


def _deciding(name: str, args: Sequence[Expression]) -> t.StringType | None:
    """The collation in which a function of strings works."""
    for arg in precedence.meeting_arguments(name, args) or args[:1]:
        for part in t.parts_of(arg.data_type):
            if isinstance(part, t.StringType):
                return part
    return None


def _of_texts(entry: Entry, args: Sequence[Expression], site: CallSite) -> Expression:
    name, text = entry.name, _deciding(entry.name, args) or t.STRING
    if name in _SEARCHING or name in _MATCHING or name in _CHANGING_CASE:
        require_comparable(f"`{name}`", text, site.origin)
    for place, arg in enumerate(args if name in _MATCHING else ()):
        if isinstance(arg.data_type, t.StringType) and arg.data_type.ignores_trailing_spaces:
            raise unexpected_type(name, place, arg, "a string whose collation has no RTRIM", site)
    if name == "approx_count_distinct":
        args = list(map(key_of, args))
    elif name in ("listagg", "string_agg") and text.is_collated:
        return _listed(entry, args, site)
    elif site.distinct and any(arg.data_type.is_collated for arg in args):
        raise unsupported(f"DISTINCT in `{name}` on collated strings", site.origin)
    plain = [arg if isinstance(arg, OpenLambda) else uncollated(arg) for arg in args]
    result = _built(entry, plain, site)
    if not text.is_collated or name == "ilike" or not (name in _SEARCHING or name in _MATCHING):
        return result
    given, rewritten = {id(arg) for arg in plain}, []

    def rewrite(node: Expression) -> Expression | Done:
        if id(node) in given:
            return Done(node)
        if isinstance(node, Call) and node.function.name in REWRITES:
            rewritten.append(node)
            return Done(REWRITES[node.function.name](node, text, site))
        return node

    result = result.rewrite(down=rewrite)
    if not rewritten and not isinstance(result, Literal):
        raise unsupported(f"this call of `{name}` on collated strings", site.origin)
    return result


def _listed(entry: Entry, args: Sequence[Expression], site: CallSite) -> Expression:
    """`listagg`, where DISTINCT keeps the first of each value's spellings."""
    plain = list(map(uncollated, args))
    result = _built(entry, plain, replace(site, distinct=False))
    if not site.distinct:
        return result
    if site.order and {order.child for order in site.order} != {args[0]}:
        raise error("INVALID_WITHIN_GROUP_EXPRESSION.MISMATCH_WITH_DISTINCT_INPUT", at=site.origin)
    assert isinstance(result, Call)
    (values,) = result.args
    spellings = Collate(values, t.with_collation(values.data_type, _deciding(entry.name, args) or t.STRING))
    return result.replace(args=(uncollated(call_entry("array_distinct", site, spellings)),))


def _tagged(result: Expression, name: str, args: Sequence[Expression], site: CallSite) -> Expression:
    """Gives the result its collation, if it has none yet, and its strength."""
    text = _deciding(name, args) if name in _KEEPING else None
    if text is None and not any(map(holds_text, args)):
        text = default_text(site.settings)

    def collated(data_type: t.DataType) -> t.DataType:
        return data_type if text is None or data_type.is_collated else t.with_collation(data_type, text)

    if isinstance(result, GeneratorCall):
        fields = [t.StructField(field.name, collated(field.dataType), field.nullable) for field in result.fields]
        return result.replace(fields=tuple(fields))
    if isinstance(result, WindowCall) or not holds_text(result):
        return result
    meeting = precedence.meeting_arguments(name, args) if name != "map" else ()
    strengths = {strength_of(arg) for arg in meeting or args if holds_text(arg)}
    if any(isinstance(arg, OpenLambda) for arg in args):
        strength = Strength.IMPLICIT
    elif meeting or name in _KEEPING or len(strengths) < 2:
        strength = max(strengths, default=Strength.DEFAULT)
    else:  # its parts differ, and no part may overrule a column unseen
        strength = Strength.IMPLICIT
    return Collate(result, collated(result.data_type), strength, origin=site.origin)


def cast_collated(child: Expression, target: t.DataType, site: CallSite, is_try: bool) -> Expression:
    target = t.without_lengths(target)
    cast = resolve_cast(uncollated(child), t.without_collations(target), site, is_try)
    if not t.holds(target, t.StringType):
        return cast
    target = target.toNullable() if child.data_type == t.VARIANT else target
    return Collate(cast, target, Strength.IMPLICIT if holds_text(child) else Strength.DEFAULT, origin=site.origin)


def extract_collated(child: Expression, key: Expression, site: CallSite) -> Expression:
    found = child.data_type
    insists = key.data_type.is_collated and strength_of(key) > Strength.DEFAULT
    if insists and isinstance(found, t.MapType) and _are_other_texts(found.keyType, key.data_type):
        raise unexpected_type("[]", 1, key, found.keyType.sql, site)
    part = resolve_extract(child, uncollated(key), site)
    return Collate(part, part.data_type, strength_of(child), origin=site.origin) if holds_text(part) else part


def _are_other_texts(one: t.DataType, other: t.DataType) -> bool:
    return one != other and t.without_collations(one) == t.without_collations(other)
