"""What runs as machine code or as array operations for many rows equals what Python gives value by value."""

import base64
import random

import pyarrow as pa
import pytest

from sparksql.functions.families.strings import bulk, fixed_point

_PIECES = [*"aZ09fF+/=% *~-_é", "%41", "%c3%A9", "QUJD", "\n", "0123456789abcdef" * 3]


def _texts():
    chance = random.Random(7)
    mixed = ["".join(chance.choices(_PIECES, k=chance.randrange(6))) for _ in range(700)]
    return [None, *mixed, *("e" * length for length in range(bulk.LEAST_COMPILED_ROWS - 700))]


def _bytes():
    chance = random.Random(7)
    return [chance.randbytes(row % 140) for row in range(len(_texts()))]


@pytest.mark.parametrize(
    "call",
    [
        "md5(b), sha1(b), sha2(b, 224), sha2(s, 256), sha2(b, 384), sha2(b, 512), hash(s, b)",
        "base64(b), unbase64(based), to_base32(b), unhex(s), unhex(hex(b)), try_to_binary(s)",
        "url_encode(s), try_url_decode(s), levenshtein(left(s, 20), left(based, 9))",
    ],
)
def test_a_large_batch_equals_small_ones(spark, call):
    based = [base64.b64encode(data).decode() for data in _bytes()]
    table = pa.table({"s": _texts(), "b": _bytes(), "based": based})

    def results(part):
        return spark.sql(f"SELECT {call} FROM {{part}}", part=spark.createDataFrame(part).coalesce(1)).collect()

    half = len(table) // 2
    assert results(table) == results(table[:half]) + results(table[half:])


def test_fixed_point_text_equals_exact_formatting(spark, monkeypatch):
    chance = random.Random(7)
    doubles = [round(chance.uniform(-1, 1) * 10 ** chance.randrange(17), chance.randrange(5)) for _ in range(300)]
    doubles += [None, -0.0, -0.001, 0.5, 2.675, 999.9995, float("nan"), float("-inf")]
    frame = spark.createDataFrame([(x,) for x in doubles], "x double").selectExpr(
        "x", "try_cast(x AS BIGINT) AS n", "try_cast(x AS DECIMAL(20, 3)) AS d"
    )
    calls = [f"format_number({column}, {decimals})" for column in "xnd" for decimals in (0, 2)]
    calls += ["format_string('%f|%,.2f|%09.1f|%-9.0f', x, x, x, x)", "format_string('%,d|%0,12d|%5d|%5s', n, n, n, d)"]
    quick = frame.selectExpr(*calls).collect()

    scaled = fixed_point._scaled
    monkeypatch.setattr(fixed_point, "_scaled", lambda *args: (*scaled(*args)[:2], scaled(*args)[2] | True))
    assert quick == frame.selectExpr(*calls).collect()
