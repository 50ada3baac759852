from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sparksql.catalyst import types as t
from sparksql.columnar.compression import ColumnEncoder
from sparksql.columnar.sketch import DistinctSketch, fingerprints
from sparksql.columnar.values import EXACT, from_internal_values, internal_values


def near_powers(*bits):
    return st.sampled_from([0, *[sign * (1 << b) + step for b in bits for sign in (1, -1) for step in (-1, 0)]])


VALUES = {
    t.LONG: near_powers(7, 15, 31, 62),
    t.DATE: near_powers(7, 15, 20),
    t.TIMESTAMP: near_powers(7, 31, 50),
    t.DecimalType(38, 2): near_powers(7, 31, 63, 64, 100).map(lambda unscaled: EXACT.scaleb(unscaled, -2)),
    t.STRING: st.sampled_from(["", "a", "é"]),
    t.BOOLEAN: st.booleans(),
    t.ArrayType(t.INT): st.sampled_from([(), (1, None)]),
}


@pytest.mark.parametrize("data_type", VALUES, ids=t.DataType.simpleString)
@settings(derandomize=True, max_examples=25, deadline=None)
@given(data=st.data())
def test_encoding_keeps_the_values(data_type, data):
    encoder = ColumnEncoder(data_type)
    for values in data.draw(st.lists(st.lists(st.none() | VALUES[data_type], min_size=2, max_size=20), max_size=3)):
        encoded = encoder.encode(from_internal_values(values, data_type).slice(1))
        for result in (encoded, ColumnEncoder(data_type).encode(encoded)):
            result.validate(full=True)
            assert internal_values(result, data_type) == values[1:]
            assert (result.buffers()[0] is None) == (None not in values[1:])


def test_numbers_take_the_smallest_width_and_never_narrow_again():
    money = t.DecimalType(15, 2)
    encoder = ColumnEncoder(money)
    batches = [from_internal_values([Decimal(text)], money) for text in ("-1.28", "1.28", "0.01", "30000000.00")]
    assert [encoder.encode(batch).type for batch in batches] == [pa.int8(), pa.int16(), pa.int16(), pa.int64()]


def test_strings_are_coded_until_they_prove_many():
    encoder = ColumnEncoder(t.STRING)
    batches = [[str(row % few) for row in range(rows)] for few, rows in ((128, 2000), (129, 2000), (3, 3))]
    assert [encoder.encode(pa.array(batch)).indices.type for batch in batches] == [pa.int8(), pa.int16(), pa.int16()]
    assert encoder.encode(pa.array(map(str, range(2000)))).type == pa.string()
    assert encoder.encode(pa.array(["a"] * 2000)).type == pa.string()


def test_unused_entries_are_dropped():
    coded = pa.DictionaryArray.from_arrays(pa.array([2, None, 2, 2, 2]), ["a", "b", "c"])
    result = ColumnEncoder(t.STRING).encode(coded)
    assert (result.dictionary.to_pylist(), result.to_pylist()) == (["c"], coded.to_pylist())


def test_a_slice_does_not_keep_its_parent():
    assert ColumnEncoder(t.DOUBLE).encode(pa.array(np.zeros(100_000)).slice(0, 10)).get_total_buffer_size() < 200


@pytest.mark.parametrize("distinct", [1, 50, 1500, 200_000])
@pytest.mark.parametrize("step", [1, 100, 1 << 32])
def test_distinct_estimates(distinct, step):
    values = np.random.default_rng(1).permutation(400_000) % distinct * step
    sketch, other = DistinctSketch(), DistinctSketch()
    for number, batch in enumerate(np.split(values, 4)):
        (other if number else sketch).add(batch if number % 2 or step > 100 else batch.astype(np.int32))
    sketch.merge(other)
    assert sketch.estimate == pytest.approx(distinct, rel=0.1)


def test_fingerprints_tell_strings_apart_whatever_follows_them():
    strings = ["", "a", *[f"Customer#{number:09}" for number in range(1000)], "a", "b", ""]
    assert len(set(fingerprints(pa.array(["x", *strings]).slice(1)))) == len(set(strings))
