"""Empty and extreme values of each type, as SQL. A typical value comes first.

Neighbours also serve as the two operands of a call, so each least integer stands before -1.
"""

from __future__ import annotations


def _integers(bits: int, suffix: str) -> list[str]:
    return [f"{value}{suffix}" for value in (3, 0, -(2 ** (bits - 1)), -1, 2 ** (bits - 1) - 1)]


def _cast(kind: str, *values: str) -> list[str]:
    return [f"CAST({value} AS {kind})" for value in values]


def _typed(kind: str, *texts: str) -> list[str]:
    return [f"{kind} '{text}'" for text in texts]


_MOMENTS = (
    "2024-02-29 13:05:42.5",
    "0001-01-01 00:00:00",
    "1969-12-31 23:59:59.999999",
    "9999-12-31 23:59:59.999999",
)

VALUES: dict[str, list[str]] = {
    "boolean": ["true", "false"],
    "tinyint": _integers(8, "Y"),
    "int": [*_integers(32, ""), "1", "64"],
    "bigint": _integers(64, "L"),
    "float": ["1.1F", *_cast("FLOAT", "'NaN'", "'-0.0'", "'3.4028235E38'")],
    "double": [
        "2.5D",
        *_cast("DOUBLE", "0", "'-0.0'", "'NaN'", "'Inf'", "'-Inf'"),
        "-1.7976931348623157E308D",
        "4.9E-324D",
    ],
    "decimal(5,2)": _cast("DECIMAL(5,2)", "2.5", "0", "-999.99"),
    "decimal(38,0)": _cast("DECIMAL(38,0)", "3", "9" * 38, "-" + "9" * 38),
    "string": ["'2'", "''", "' '", "'Ǆß İé😀'", r"'a\\%_.\n\u0000\"'", "'-99999999999999999999'"],
    "binary": ["X'3261'", "X''", "X'00FF80'"],
    "date": _typed("DATE", "2024-02-29", "0001-01-01", "1582-10-10", "9999-12-31"),
    "timestamp": _typed("TIMESTAMP", *_MOMENTS),
    "timestamp_ntz": _typed("TIMESTAMP_NTZ", *_MOMENTS[:2]),
    "time(6)": _typed("TIME", "13:05:42.5", "00:00:00", "23:59:59.999999"),
    "interval year to month": [f"INTERVAL '{text}' YEAR TO MONTH" for text in ("1-2", "0-0", "-178956970-8")],
    "interval day to second": [
        f"INTERVAL '{text}' DAY TO SECOND" for text in ("1 02:03:04.5", "0 00:00:00", "-106751991 04:00:54.775808")
    ],
    "array<int>": ["array(2, 1, 2)", *_cast("ARRAY<INT>", "array()", "array(NULL)"), "array(2147483647, NULL, -1)"],
    "array<double>": ["array(2.5D)", "array(double('NaN'), double('-0.0'), NULL, 0D, double('NaN'), double('Inf'))"],
    "array<float>": [
        "array(1F, 2F)",
        "CAST(array() AS ARRAY<FLOAT>)",
        "array(0F, 0F)",
        "array(float('NaN'), 3E38F)",
        "array(1F, NULL)",
    ],
    "array<string>": ["array('b', 'a')", "array('', NULL, '😀', '')"],
    "array<array<int>>": ["array(array(2), array(1))", "array(array(), array(1, NULL))", "array(array(1), NULL)"],
    "array<struct<k:string,v:int>>": [
        "array(named_struct('k', 'a', 'v', 1))",
        *_cast("ARRAY<STRUCT<k: STRING, v: INT>>", "array()", "array(NULL)", "array(struct(NULL, NULL))"),
    ],
    "map<string,int>": ["map('a', 1)", "CAST(map() AS MAP<STRING, INT>)", "map('', NULL, 'a', -2147483648)"],
    "struct<k:string,v:int>": ["named_struct('k', 'a', 'v', 1)", "named_struct('k', '', 'v', int(NULL))"],
    "variant": [f"parse_json('{text}')" for text in ('{"a": [1]}', "null", "[]", '""', "1e300")],
}

# For an argument that sets the size of the result, which an extreme value would make larger than memory.
SIZES = ["3", "0", "-1", "1", "-400", "400"]

# Every parameter meets a typical value of these, which shows the implicit casts that it allows.
PROBED = ("boolean", "bigint", "double", "string", "binary", "date", "array<int>")
