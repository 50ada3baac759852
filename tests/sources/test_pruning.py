"""No source may skip a chunk that holds a wanted row, and each must skip the plain cases."""

import io
import math
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sparksql.catalyst import expressions as e
from sparksql.catalyst import types as t
from sparksql.catalyst.function import CallSite
from sparksql.columnar.compression import ColumnEncoder
from sparksql.columnar.sketch import DistinctSketch
from sparksql.columnar.values import from_internal_values, is_true
from sparksql.functions.evaluator import evaluate
from sparksql.functions.registry import BUILT_IN
from sparksql.settings import Settings
from sparksql.sources.cached import survey_column
from sparksql.sources.parquet import statistics
from sparksql.sources.parquet.footer import Footer
from sparksql.sources.pruning import Bounds, chunks_to_read

VALUES = {
    t.INT: [-(2**31), -1, 0, 1, 2**31 - 1],
    t.DOUBLE: [-math.inf, -0.0, 0.0, 0.1, math.inf, math.nan],
    t.FLOAT: [-1.5, 0.0, 0.5, math.nan],
    t.STRING: ["", "a", "a" * 5000, "ab", "b", "é", "\uffff", "😀"],
    t.BINARY: [b"", b"\x00", b"\x7f", b"\x80", b"\xff"],
    t.BOOLEAN: [False, True],
    t.DecimalType(9, 2): list(map(Decimal, ["-2.56", "-0.01", "0.00", "1.28"])),
    t.DecimalType(38, 1): list(map(Decimal, ["-" + "9" * 30 + ".0", "-0.1", "12.8", "9" * 30 + ".1"])),
    t.TIMESTAMP: [-1001, -1, 0, 999],
    t.DATE: [-1, 0, 20_000],
}


def starts_with(column, prefix):
    return BUILT_IN.resolve("startswith", [column, prefix], CallSite(Settings()))


def conditions(column):
    literals = st.sampled_from([None, *VALUES[column.data_type]]).map(lambda value: e.Literal(value, column.data_type))
    operators = st.sampled_from(["=", "<=>", "<", "<=", ">", ">="])
    leaves = (
        st.builds(e.Comparison, operators, st.just(column), literals)
        | st.builds(e.Comparison, operators, literals, st.just(column))
        | st.builds(e.In, st.just(column), st.tuples(literals, literals))
        | st.just(e.IsNull(column))
    )
    if column.data_type == t.STRING:
        leaves |= st.builds(starts_with, st.just(column), literals)
    return st.recursive(
        leaves,
        lambda inner: (
            st.builds(e.Not, inner)
            | st.builds(e.And, st.tuples(inner, inner))
            | st.builds(e.Or, st.tuples(inner, inner))
        ),
        max_leaves=3,
    )


def parquet_bounds(chunks, **options):
    sink = io.BytesIO()
    with pq.ParquetWriter(sink, pa.schema([("c", chunks[0].type)]), **options) as writer:
        for chunk in chunks:
            writer.write_table(pa.table({"c": chunk}))
    data = sink.getvalue()
    return statistics.bounds(Footer("file", data[-8 - int.from_bytes(data[-8:-4], "little") : -8], len(data)), 0)


@pytest.mark.parametrize("data_type", VALUES, ids=t.DataType.simpleString)
@settings(derandomize=True, max_examples=30, deadline=None)
@given(data=st.data())
def test_no_wanted_row_is_skipped(data_type, data):
    column, values = e.Attribute("c", data_type, True, 1), [None, *VALUES[data_type]]
    chunks = [from_internal_values([one, other], data_type) for n, one in enumerate(values) for other in values[n:]]
    condition = data.draw(conditions(column))
    passes = is_true(evaluate([condition], {1: pa.concat_arrays(chunks)}, 2 * len(chunks))[0])
    cached = [survey_column(ColumnEncoder(data_type).encode(chunk), data_type, DistinctSketch()) for chunk in chunks]
    for bounds in (cached, parquet_bounds(chunks, store_decimal_as_integer=data.draw(st.booleans()))):
        assert set(chunks_to_read([condition], len(chunks), {1: bounds}.get)) >= set(passes.nonzero()[0] // 2)


NUMBER, TEXT = e.Attribute("n", t.INT, True, 1), e.Attribute("s", t.STRING, True, 2)
BOUNDS = {
    1: [Bounds(5, 0, 0, 9), Bounds(5, 1, 10, 10), Bounds(5, 5), Bounds(5)],
    2: [Bounds(5, 0, b"a", b"b"), Bounds(5, 0, b"bc", b"c"), Bounds(5, 0, b"c", b"d"), Bounds(5, 0, b"", b"a")],
}
WIDE = t.DecimalType(12, 1)


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        (e.Comparison("=", NUMBER, e.int_literal(10)), [1, 3]),
        (e.Not(e.Comparison("=", NUMBER, e.int_literal(10))), [0, 3]),
        (e.Comparison(">", e.int_literal(10), NUMBER), [0, 3]),
        (e.In(NUMBER, (e.int_literal(-1), e.int_literal(11))), [3]),
        (e.IsNull(NUMBER), [1, 2, 3]),
        (e.is_not_null(NUMBER), [0, 1, 3]),
        (e.Comparison(">=", e.Cast(NUMBER, WIDE), e.Literal(Decimal("9.5"), WIDE)), [1, 3]),
        (e.Comparison("=", e.Cast(NUMBER, t.BYTE, e.Mode.LEGACY), e.Literal(-1, t.BYTE)), [0, 1, 2, 3]),
        (starts_with(TEXT, e.Literal("b", t.STRING)), [0, 1]),
        (
            e.Or((e.Comparison("<", NUMBER, e.int_literal(0)), e.Comparison(">", TEXT, e.Literal("c", t.STRING)))),
            [2, 3],
        ),
    ],
)
def test_what_is_skipped(condition, expected):
    assert chunks_to_read([condition], 4, BOUNDS.get) == expected


@pytest.mark.parametrize(
    ("array", "low", "high"),
    [
        (pa.array([1, 2**32 - 1], pa.uint32()), 1, 2**32 - 1),
        (pa.array([1, 2**64 - 1], pa.uint64()), 1, 2**64 - 1),
        (pa.array([-1, 1999], pa.timestamp("ns")), -1, 1),
        (pa.array([-1, 2], pa.timestamp("ms")), -1000, 2000),
    ],
    ids=lambda value: str(getattr(value, "type", "")),
)
def test_bounds_are_those_of_the_converted_values(array, low, high):
    assert parquet_bounds([array]) == [Bounds(2, 0, low, high)]


def test_int96_has_no_bounds():
    (bounds,) = parquet_bounds([pa.array([1, 2], pa.timestamp("us"))], use_deprecated_int96_timestamps=True)
    assert bounds.low is None
