"""Makes the Python function of a registry entry.

An argument that is a string names a column, and any other plain value is a literal. `_PARAMETERS` lists the functions
for which PySpark has it otherwise, or has names for the parameters that callers like to spell out.
"""

from __future__ import annotations

import functools
import inspect
import itertools
import keyword
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from typing import Any

from sparksql.catalyst.expressions import Expression
from sparksql.catalyst.types import DataType
from sparksql.catalyst.unresolved import UnresolvedFunction
from sparksql.functions.entries import ENTRIES
from sparksql.functions.families.refused import PARTITION_TRANSFORMS, REFUSED
from sparksql.sql.arguments import unpacked
from sparksql.sql.column import Column, call, expanded, named, value_of
from sparksql.sql.functions.lambdas import lambda_from

# A quote marks a parameter that takes a string as its value. The last parameter stands for any further arguments.
_PARAMETERS = {
    name: tuple(parameters.split())
    for names, parameters in {
        "aes_decrypt try_aes_decrypt": "input key mode padding aad",
        "aes_encrypt": "input key mode padding iv aad",
        "any_value first_value last_value": "col ignoreNulls",
        "array_append array_contains array_position array_prepend map_contains_key": "col 'value",
        "array_insert": "arr pos 'value",
        "array_join": "col 'delimiter 'null_replacement",
        "array_remove": "col 'element",
        "assert_true": "col 'errMsg",
        "bround ceil ceiling floor round": "col scale",
        "char explode explode_outer inline inline_outer posexplode posexplode_outer": "col",
        "char_length character_length lcase ucase": "str",
        "collate": "col 'collation",
        "concat_ws": "'sep cols",
        "cume_dist dense_rank percent_rank rank": "",
        "date_add date_sub dateadd": "start days",
        "date_diff datediff": "end start",
        "date_format trunc": "date 'format",
        "date_trunc": "'format timestamp",
        "decode encode": "col 'charset",
        "element_at": "col 'extraction",
        "elt": "inputs",
        "equal_null": "col1 col2",
        "format_string": "'format cols",
        "from_csv from_json from_xml": "col 'schema options",
        "from_unixtime unix_timestamp": "timestamp 'format",
        "from_utc_timestamp to_utc_timestamp": "timestamp 'tz",
        "get_json_object": "col 'path",
        "greatest least stack": "cols",
        "instr": "str 'substr start occurrence",
        "json_tuple": "col 'fields",
        "lag lead": "col offset 'default",
        "listagg string_agg": "col 'delimiter",
        "locate": "'substr str pos",
        "lpad rpad": "col len 'pad",
        "make_interval try_make_interval": "years months weeks days hours mins secs",
        "mask": "col upperChar lowerChar digitChar otherChar",
        "months_between": "date1 date2 roundOff",
        "next_day": "date 'dayOfWeek",
        "nth_value": "col offset ignoreNulls",
        "position": "substr str start",
        "raise_error": "'errMsg",
        "regexp_extract": "str 'pattern idx",
        "regexp_replace": "string 'pattern 'replacement position",
        "schema_of_csv": "'csv options",
        "schema_of_json": "'json options",
        "schema_of_xml": "'xml options",
        "sentences": "string language country",
        "session_window": "timeColumn 'gapDuration",
        "sort_array": "col asc",
        "split": "str 'pattern limit",
        "substring": "str pos len",
        "substring_index": "str 'delim count",
        "timestamp_add": "'unit quantity ts",
        "timestamp_diff": "'unit start end",
        "to_date to_timestamp try_to_date": "col 'format",
        "to_time try_to_time": "str format",
        "to_timestamp_ltz to_timestamp_ntz": "timestamp format",
        "translate": "srcCol 'matching 'replace",
        "variant_delete": "v 'paths",
        "variant_get try_variant_get": "v 'path 'targetType",
        "variant_insert try_variant_insert variant_array_append try_variant_array_append": "v 'path value",
        "variant_set try_variant_set": "v 'path value create_if_missing",
        "window": "timeColumn 'windowDuration 'slideDuration 'startTime",
    }.items()
    for name in names.split()
}
_SQL_NAMES = {
    "approxCountDistinct": "approx_count_distinct",
    "bitwiseNOT": "~",
    "bitwise_not": "~",
    "create_map": "map",
    "mean": "avg",
    "negate": "negative",
    "pow": "power",
    "shiftLeft": "shiftleft",
    "shiftRight": "shiftright",
    "shiftRightUnsigned": "shiftrightunsigned",
    "timestamp_add": "timestampadd",
    "timestamp_diff": "timestampdiff",
    "toDegrees": "degrees",
    "toRadians": "radians",
}
# PySpark passes these for the arguments that were left out, which shows in the column's name.
_FILLERS = {
    "make_dt_interval": (0, 0, 0, Decimal(0)),
    **dict.fromkeys(("make_interval", "try_make_interval"), (0, 0, 0, 0, 0, 0, Decimal(0))),
}
# PySpark leaves these to SQL, and `import *` must not hide Python's own `int`, `len` or `map` behind them.
_SQL_ONLY = """
    and any between bigint binary boolean case date decimal div double float if in int len luhn_check map mod not or
    range smallint space string time timestamp timestampadd timestampdiff tinyint drop_fields with_field sql_keywords
"""


@functools.cache
def names() -> frozenset[str]:
    own = {name for name in ENTRIES if name.isidentifier()}.difference(_SQL_ONLY.split())
    own |= {*REFUSED, *PARTITION_TRANSFORMS}
    return frozenset(own | {name for name, sql_name in _SQL_NAMES.items() if sql_name in ENTRIES})


def argument(given: Any) -> Expression:
    if callable(given) and not isinstance(given, Column):
        return lambda_from(given)
    return named(given) if isinstance(given, str) else value_of(given)


def _as_constant(parameter: str, given: Any) -> Any:
    """The schema or options of a function such as `from_json`, in the form that SQL takes."""
    if parameter == "'schema" and isinstance(given, DataType):
        return given.json()
    if parameter == "options" and isinstance(given, Mapping):
        pairs = [(name, str(value).lower() if isinstance(value, bool) else value) for name, value in given.items()]
        return call("map", *[str(part) for pair in pairs if pair[1] is not None for part in pair])
    return given


def _by_position(
    name: str, parameters: Sequence[str], required: int, args: Sequence[Any], kwargs: dict[str, Any]
) -> list[Any]:
    """None stands for each parameter that was left out."""
    later = [parameter.lstrip("'") for parameter in parameters[len(args) :]]
    for word in kwargs.keys() - later:
        raise TypeError(f"{name}() got an unexpected or repeated argument '{word}'")
    for word in later[: max(0, required - len(args))]:
        if word not in kwargs:
            raise TypeError(f"{name}() needs the argument '{word}'")
    return [*args, *map(kwargs.get, later)]


def _signature(parameters: Sequence[str], required: int, takes_many: bool) -> inspect.Signature:
    listed = []
    for position, written in enumerate(parameters):
        name = written.lstrip("'")
        name += "_" * keyword.iskeyword(name)
        if takes_many and position == len(parameters) - 1:
            listed.append(inspect.Parameter(name, inspect.Parameter.VAR_POSITIONAL))
        else:
            default = inspect.Parameter.empty if position < required else None
            listed.append(inspect.Parameter(name, inspect.Parameter.POSITIONAL_OR_KEYWORD, default=default))
    return inspect.Signature(listed)


def _plain_call(name: str, *args: Any, **kwargs: Any) -> Column:
    return Column(UnresolvedFunction(name, tuple(map(argument, (*args, *kwargs.values())))))


def function_named(name: str) -> Callable[..., Column]:
    if name in REFUSED or name in PARTITION_TRANSFORMS:  # it can be imported, and the analyzer says why it fails
        return functools.partial(_plain_call, name)
    entry = ENTRIES[_SQL_NAMES.get(name, name)]
    declared = entry.signature.parameters
    parameters = _PARAMETERS.get(name, entry.signature.names)
    required = sum(parameter.required for parameter in declared)
    takes_many = bool(declared) and declared[-1].repeats

    def function(*args: Any, **kwargs: Any) -> Column:
        values = list(unpacked(args) if takes_many else args)
        if takes_many and name != "count":
            values = expanded(values)
        if kwargs:
            values = _by_position(name, parameters, required, values, kwargs)
        if name in _FILLERS:
            values = [
                filler if value is None else value for value, filler in itertools.zip_longest(values, _FILLERS[name])
            ]
        while len(values) > required and values[-1] is None and (kwargs or not takes_many):
            values.pop()
        expressions = []
        for position, value in enumerate(values):
            parameter = parameters[min(position, len(parameters) - 1)] if parameters else ""
            is_value, value = parameter.startswith("'"), _as_constant(parameter, value)
            if value is None and declared and (default := entry.signature.parameter(position).default) is not None:
                value = Column(default)
            expressions.append(value_of(value) if is_value else argument(value))
        return Column(UnresolvedFunction(entry.name, tuple(expressions)))

    function.__name__ = function.__qualname__ = name
    function.__signature__ = _signature(parameters, required, takes_many)  # type: ignore[attr-defined]
    function.__module__ = "sparksql.sql.functions"
    function.__doc__ = inspect.cleandoc(entry.doc or "")
    return function
