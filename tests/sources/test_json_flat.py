"""The quick way through flat JSON records gives what the general way gives, also for damaged text."""

import ctypes
import json
import mmap
import random

import numpy as np
import pytest

from sparksql.catalyst import types as t
from sparksql.errors import PySparkException
from sparksql.settings import Settings
from sparksql.sources.json import flat
from sparksql.sources.json.format import JsonFormat
from sparksql.sources.options import Options
from sparksql.sources.text.blocks import Block

VALUES = {
    "a": ["0", "7", "-12", "12345678", "123456789012345", "null"],
    "b": ["0.5", "-0.0", "-0", "1e3", "2.5E-1", "0.1234567890123456789", "85189.82", "9007199254740993", "3"],
    "a key of over sixteen bytes": ['""', '"é"', '"x\\n\\u00e9"', f'"{"long " * 12}"', "1.50", "true", "null"],
    "": ['"2024-01-31"', "null"],
    "ab": ["true", "false"],
}
SCHEMA = t.StructType([t.StructField(*pair) for pair in zip(VALUES, (t.LONG, t.DOUBLE, t.STRING, t.DATE, t.BOOLEAN))])
DAMAGE = ["", *"{}[]\",:\\0.e-/' \t\n\r\ufeff", '"a":1,', '"\\u0061":1,', '"n":{},', "NaN", "}{", "/**/"]


def lines(chance):
    comma, colon, end = chance.choice([(",", ":", "\n"), (", ", ": ", "\r\n"), (" ,\t", " : ", " \n\n")])
    records = []
    for _ in range(6):
        names = [name for name in VALUES if chance.random() < 0.9]
        names = names[:: chance.choice([1, 1, 1, -1])]
        records.append("{" + comma.join(f'"{name}"{colon}{chance.choice(VALUES[name])}' for name in names) + "}")
    return end.join(records) + chance.choice(["", end])


def damaged(text, chance):
    place = chance.randrange(len(text))
    return text[:place] + chance.choice(DAMAGE) + text[place + chance.randint(0, 1) :]


def block_of(data):
    return Block(data, "rows.json", None, True, int)


def outcome(text, options, wanted):
    """The findings of inference and the rows, each up to its error."""
    reader, found = JsonFormat(Options(options, Settings()), SCHEMA, is_decoded=False), []
    for step in (
        lambda blocks: [reader.survey(blocks)],
        lambda blocks: ((len(batch), repr(batch.to_pylist())) for batch in reader.batches(wanted, SCHEMA, blocks)),
    ):
        try:
            found.extend(step([block_of(text.encode())]))
        except PySparkException as failure:
            found.append(str(failure))
    return found


@pytest.fixture
def any_size(monkeypatch):
    monkeypatch.setattr(flat, "LEAST_BYTES", 0)


def test_both_ways_agree(monkeypatch):
    chance, taken = random.Random(7), 0
    for number in range(250):
        text = damaged(lines(chance), chance) if number % 4 else lines(chance)
        options = chance.choice([{}, {"mode": "PERMISSIVE"}, {"mode": "DROPMALFORMED"}, {"prefersDecimal": "true"}])
        wanted = t.StructType([field for field in SCHEMA if chance.random() < 0.7])
        monkeypatch.setattr(flat, "LEAST_BYTES", 1 << 30)
        expected = outcome(text, options, wanted)
        monkeypatch.setattr(flat, "LEAST_BYTES", 0)
        assert outcome(text, options, wanted) == expected, text
        is_flat = flat.flat_records(block_of(text.encode())) is not None
        assert is_flat or number % 4
        taken += is_flat
    assert 80 < taken < 200


def test_lines_may_be_shorter_than_the_first_ones(any_size):
    text = json.dumps({"a": "x" * 100_000}) + '\n{"b":1}' * 500
    found = flat.flat_records(block_of(text.encode()), ["b"])
    assert found.members[0].texts().to_pylist() == [None] + ["1"] * 500


def test_too_many_keys_are_left_to_the_general_way(any_size):
    assert flat.flat_records(block_of(json.dumps({f"k{n}": n for n in range(5000)}).encode())) is None


def test_nothing_is_read_past_the_text(any_size):
    """The page after the text may not be touched, so a stray read would end the process."""

    class Text(np.ndarray):
        def count(self, part):
            return bytes(self).count(part)

    memory = np.frombuffer(mmap.mmap(-1, 2 * mmap.PAGESIZE), np.uint8)
    assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(memory.ctypes.data + mmap.PAGESIZE), mmap.PAGESIZE, 0) == 0
    line, whole = b'{"a":-123456789012345.123456789012345,"a key of over sixteen bytes":"some more than sixteen"}\n', []
    for size in range(1, len(line)):
        data = memory[mmap.PAGESIZE - 2 * len(line) - size : mmap.PAGESIZE]
        data[:] = np.frombuffer(2 * line + line[:size], np.uint8)
        whole += [size] * (flat.flat_records(block_of(data.view(Text)), ["a"]) is not None)
    assert whole == [len(line) - 1]


def test_a_large_file(spark, tmp_path):
    """It has more records in a block than a batch holds."""
    path = tmp_path / "rows.json"
    path.write_text("".join(f'{{"n":{n}}}\n' for n in range(300_000)) + '{"n":0.5,"late":true}')
    frame = spark.read.json(str(path))
    assert frame.schema.simpleString() == "struct<late:boolean,n:double>"
    assert tuple(frame.selectExpr("count(late)", "sum(n)").first()) == (1, sum(range(300_000)) + 0.5)
    assert frame.count() == 300_001
