"""Which collation strings take where they meet as the arguments of a call."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import TypeAlias

from sparksql.catalyst import types as t
from sparksql.catalyst.collations.tags import DEFAULT_KEY, Collate, Strength
from sparksql.catalyst.expressions import Attribute, Cast, Expression, Literal, OuterReference
from sparksql.catalyst.lambdas import LambdaVariable, OpenLambda
from sparksql.catalyst.subqueries import Subquery
from sparksql.errors import Origin, error, unsupported
from sparksql.settings import Settings

_Path: TypeAlias = tuple[int, ...]
_Claim: TypeAlias = tuple[Strength, t.StringType]

_ALL = slice(None)
# Spark's column titles show the collation that a literal takes in these calls.
_MEETING_OPENLY = {
    **dict.fromkeys(("=", "==", "<=>", "!=", "<>", "<", "<=", ">", ">=", "in", "if", "coalesce"), (_ALL,)),
    **dict.fromkeys(("greatest", "least", "array", "array_contains", "array_position", "array_remove"), (_ALL,)),
    **dict.fromkeys(("array_append", "array_union", "array_intersect", "array_except", "arrays_overlap"), (_ALL,)),
    **dict.fromkeys(("array_join", "concat", "concat_ws", "mask", "translate", "replace", "str_to_map"), (_ALL,)),
    **dict.fromkeys(("startswith", "endswith", "contains", "find_in_set", "to_number", "try_to_number"), (_ALL,)),
    **dict.fromkeys(("trim", "ltrim", "rtrim"), (_ALL,)),
    **dict.fromkeys(("instr", "locate", "position", "substring_index", "split_part"), (slice(2),)),
    **dict.fromkeys(("overlay", "levenshtein"), (slice(2),)),
    **dict.fromkeys(("lpad", "rpad", "lag", "lead"), (slice(0, 3, 2),)),
    "regexp_replace": (slice(3),),
    "elt": (slice(1, None),),
    "map": (slice(0, None, 2), slice(1, None, 2)),
    "when": (_ALL,),
}
# For each function, the groups of arguments that must come to one collation.
_MEETING = {
    **_MEETING_OPENLY,
    **dict.fromkeys(("equal_null", "between", "nvl", "ifnull", "nullif", "btrim", "array_prepend"), (_ALL,)),
    "nvl2": (slice(1, None),),
}


def is_tagged(value: Expression) -> bool:
    """Whether a call with this argument has to mind collations."""
    kind = value.__class__
    return kind is Collate or (kind is not OpenLambda and value.data_type.is_collated)


def minds_collations(args: Sequence[Expression], settings: Settings) -> bool:
    return any(map(is_tagged, args)) or DEFAULT_KEY in settings.texts


def holds_text(value: Expression) -> bool:
    return not isinstance(value, OpenLambda) and t.holds(value.data_type, t.StringType)


def strength_of(value: Expression) -> Strength:
    """A computed string is as strong as the strongest that it is made of."""
    found, pending, seen = Strength.DEFAULT, [value], set()
    while pending:
        node = pending.pop()
        if id(node) in seen or not holds_text(node):
            continue
        seen.add(id(node))
        if isinstance(node, Collate):
            found = max(found, node.strength)
        elif isinstance(node, Attribute | OuterReference | LambdaVariable | Subquery) or (
            isinstance(node, Cast) and node.data_type == node.child.data_type
        ):
            found = max(found, Strength.IMPLICIT)
        else:
            pending += node.children
    return found


def _with_texts(data_type: t.DataType, change: Callable[[_Path, t.StringType], t.DataType], path: _Path) -> t.DataType:
    """Arrays add nothing to a path, so that a string meets the elements of one."""
    if isinstance(data_type, t.ArrayType):
        return t.ArrayType(_with_texts(data_type.elementType, change, path), data_type.containsNull)
    if isinstance(data_type, t.MapType):
        key = _with_texts(data_type.keyType, change, (*path, 0))
        return t.MapType(key, _with_texts(data_type.valueType, change, (*path, 1)), data_type.valueContainsNull)
    if isinstance(data_type, t.StructType):
        parts = [_with_texts(field.dataType, change, (*path, place)) for place, field in enumerate(data_type)]
        return t.StructType([t.StructField(f.name, part, f.nullable, f.metadata) for f, part in zip(data_type, parts)])
    return change(path, data_type) if isinstance(data_type, t.StringType) else data_type


def _winner(function: str, claims: Sequence[_Claim], at: Origin | None) -> t.StringType:
    strongest = max(strength for strength, _ in claims)
    rivals = list(dict.fromkeys(text for strength, text in claims if strength == strongest))
    if strongest is Strength.DEFAULT and len(rivals) > 1 and t.STRING in rivals:
        rivals.remove(t.STRING)
    if len(rivals) > 1 and strongest is Strength.EXPLICIT:
        names = ", ".join(text.collation for text in rivals)
        raise error("COLLATION_MISMATCH.EXPLICIT", at=at, function=function, names=names)
    return rivals[0] if len(rivals) == 1 else t.INDETERMINATE


def meeting(function: str, values: Sequence[Expression], at: Origin | None) -> list[Expression]:
    """The values, with the winning collation in each place where they have strings."""
    strengths = list(map(strength_of, values))
    claims: defaultdict[_Path, list[_Claim]] = defaultdict(list)

    def claim(path: _Path, text: t.StringType) -> t.DataType:
        claims[path].append((strength, text))
        return text

    for value, strength in zip(values, strengths):  # noqa: B007
        _with_texts(value.data_type, claim, ())
    winners = {path: _winner(function, rivals, at) for path, rivals in claims.items()}
    types = [_with_texts(value.data_type, lambda path, _: winners[path], ()) for value in values]
    return [
        value if data_type == value.data_type else Collate(value, data_type, strength, origin=value.origin)
        for value, data_type, strength in zip(values, types, strengths)
    ]


def meeting_arguments(function: str, args: Sequence[Expression]) -> Sequence[Expression]:
    """Those that have the one collation of the call."""
    return args[_MEETING[function][0]] if function in _MEETING else ()


def coerced(function: str, args: Sequence[Expression], at: Origin | None) -> list[Expression]:
    result = list(args)
    for group in _MEETING.get(function, ()):
        result[group] = meeting(function, args[group], at)
    return result


def collated_title(text: str, data_type: t.DataType) -> str:
    return f"'{text}' collate {data_type.collation}" if isinstance(data_type, t.StringType) else text


def coerced_titles(function: str, args: Sequence[Expression], titles: list[str]) -> list[str]:
    """The titles of a call's arguments, where a literal that took another's collation says so."""
    if function not in _MEETING_OPENLY or not any(map(is_tagged, args)):
        return titles
    return [
        collated_title(title, new.data_type) if new is not old and isinstance(old, Literal) else title
        for old, new, title in zip(args, coerced(function, args, None), titles)
    ]


def require_comparable(use: str, data_type: t.DataType, at: Origin | None) -> None:
    """A string of an ICU collation, or of several, can only be passed on."""
    for part in t.parts_of(data_type) if data_type.is_collated else ():
        if part == t.INDETERMINATE:
            raise error("INDETERMINATE_COLLATION_IN_EXPRESSION", at=at, use=use)
        if isinstance(part, t.StringType) and part.collation not in t.COLLATIONS:
            raise unsupported(f"{use} under the ICU collation {part.collation}; choose another with COLLATE", at)
