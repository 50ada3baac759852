import numpy as np
import pyarrow as pa
import pytest

from sparksql.catalyst.optimizer import Estimator

ROWS = 120_000


def statistics(frame):
    plan, estimator = frame._query().optimized, Estimator()
    return {column.name: estimator.column(plan, column.id) for column in plan.output}


@pytest.fixture(params=["arrow", "checkpoint"])
def kept(request, spark):
    def keep(rows):
        ids = np.arange(rows)
        columns = {"id": ids, "sorted": ids // 10, "periodic": ids % 16, "half": ids / 2}
        columns["mode"] = pa.array(["AIR", "SHIP", None]).take(ids % 3).dictionary_encode()
        columns["price"] = pa.array(ids % 100, pa.int32()).cast(pa.decimal128(12, 2))
        columns |= {"flag": ids % 2 == 0, "empty": pa.nulls(rows, pa.date32()), "list": pa.repeat([1], rows)}
        frame = spark.createDataFrame(pa.table(columns))
        return frame.repartition(3).localCheckpoint() if request.param == "checkpoint" else frame

    return keep


def test_a_large_table_is_sampled(kept):
    found = statistics(kept(ROWS))
    counts = {"id": ROWS, "sorted": ROWS / 10, "periodic": 16, "half": ROWS, "mode": 2, "price": 100, "flag": 2}
    assert {name: found[name].distinct for name in counts} == pytest.approx(counts, rel=0.2)
    assert found["price"][:2] == (0, 99)
    assert found["id"].maximum == pytest.approx(ROWS, rel=0.01)
    assert [name for name, column in found.items() if column.is_guessed] == ["empty", "list"]


def test_a_small_table_is_not(kept):
    assert statistics(kept(1000))["periodic"].is_guessed


def test_a_value_outside_the_sampled_range_is_found(spark):
    values = np.zeros(ROWS, np.int64)
    values[1] = 7
    frame = spark.createDataFrame(pa.table({"n": values}))
    assert statistics(frame)["n"].maximum == 0
    assert frame.filter("n > 0").collect() == [(7,)]
