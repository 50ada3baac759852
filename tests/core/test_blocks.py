"""The memory budget and the block store."""

import gc
import os
import pickle

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sparksql.core.blocks import BlockStore
from sparksql.core.codecs import ARROW
from sparksql.core.memory import MemoryBudget
from sparksql.errors import SparkException


class BytesCodec:
    size = staticmethod(len)
    encode = decode = staticmethod(bytes)


@pytest.fixture
def store(tmp_path):
    return BlockStore(MemoryBudget(100), str(tmp_path))


def stored(store, key, size):
    block = store.new_block(BytesCodec)
    block.add(key.encode() * size)
    store.put(key, block)
    return block


def test_a_refused_reservation_keeps_its_size():
    budget = MemoryBudget(100)
    with budget.reservation() as first, budget.reservation() as second:
        assert first.resize(70)
        assert second.grow(30)
        assert not second.grow(1)
        assert (second.size, budget.used) == (30, 100)
        assert second.grow(50, force=True)
        assert first.resize(60)  # shrinking is granted even over the limit
    assert (budget.used, budget.peak) == (0, 150)


def test_a_reservation_that_is_dropped_gives_its_bytes_back():
    budget = MemoryBudget(100)
    assert budget.reservation().grow(60)
    assert (budget.used, budget.peak) == (0, 60)


def test_the_least_recently_used_block_gives_way_to_an_operator(store):
    blocks = [stored(store, key, 30) for key in "abc"]
    store.get("a")
    with store.budget.reservation() as operator:
        assert operator.resize(40)
        assert [(block.memory_bytes, block.disk_bytes) for block in blocks] == [(30, 0), (0, 30), (30, 0)]
    assert list(store.get("b").read()) == [b"b" * 30]
    assert store.spilled_bytes == 30


def test_a_request_that_can_never_fit_evicts_nothing(store):
    stored(store, "a", 30)
    assert not store.budget.reservation().resize(101)
    assert store.spilled_bytes == 0


def test_a_reader_goes_on_after_its_block_is_evicted_and_removed(store, tmp_path):
    block = store.new_block(BytesCodec)
    for item in (b"one", b"two", b"three"):
        block.add(item)
    store.put("key", block)
    reader = block.read()
    del block
    assert next(reader) == b"one"
    assert store.budget.reservation().resize(100)
    store.remove("key")
    assert list(reader) == [b"two", b"three"]
    assert (len(store), store.budget.used, list(tmp_path.iterdir())) == (0, 0, [])


def test_replacing_and_clearing_give_memory_back(store):
    stored(store, "a", 30)
    stored(store, "a", 20)
    assert store.budget.used == 20
    store.clear()
    assert (store.get("a"), store.budget.used) == (None, 0)


def test_the_first_block_for_a_key_wins(store):
    first = stored(store, "a", 1)
    assert store.put_first("a", store.new_block(BytesCodec)) is first


def test_a_spill_that_fails_loses_no_item(tmp_path):
    store = BlockStore(MemoryBudget(100), str(tmp_path / "missing"))
    block = stored(store, "a", 60)
    with pytest.raises(SparkException, match="missing"):
        store.budget.reservation().resize(60)
    assert list(block.read()) == [b"a" * 60]


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(items=st.lists(st.tuples(st.integers(0, 3), st.binary(max_size=40))), limit=st.integers(0, 200))
def test_buckets_keep_their_order_under_any_budget(tmp_path_factory, items, limit):
    store = BlockStore(MemoryBudget(limit), str(tmp_path_factory.getbasetemp()))
    block = store.new_block(BytesCodec)
    for bucket, item in items:
        block.add(item, bucket)
    assert store.budget.peak <= limit
    assert block.memory_bytes + block.disk_bytes == sum(len(item) for _, item in items)
    for wanted in range(5):
        assert list(block.read(wanted)) == [item for bucket, item in items if bucket == wanted]


def test_a_slice_of_a_batch_is_written_without_its_parent():
    numbers = pa.array(range(10_000))
    piece = pa.record_batch({"n": numbers, "word": pa.array(["a", None] * 5_000).dictionary_encode()}).slice(5_001, 3)
    data = ARROW.encode(piece)
    assert ARROW.decode(data.to_pybytes()).equals(piece)
    assert len(data) < len(pickle.dumps(piece)) / 20


def test_spilled_blocks_share_a_file_that_closes_with_the_last(store):
    gc.collect()
    before = len(os.listdir("/dev/fd"))
    for number in range(300):
        stored(store, str(number), 200)
    assert len(os.listdir("/dev/fd")) == before + 1
    assert list(store.get("7").read()) == [b"7" * 200]
    store.clear()
    assert len(os.listdir("/dev/fd")) == before
