"""Selecting ranks gives what sorting gives."""

import numpy as np
import pytest

from sparksql.execution import payloads
from sparksql.functions.compiled.selection import values_at_ranks
from sparksql.functions.families.summaries import percentiles

RANDOM = np.random.default_rng(0)
SIZES = [0, 1, 2, 3, 0, *RANDOM.integers(1, 200, 40), 3000]
COUNT = sum(SIZES)


@pytest.mark.parametrize(
    "values",
    [
        RANDOM.normal(size=COUNT),
        RANDOM.choice([np.nan, -np.nan, np.inf, -np.inf, 0.0, -1.5, 2.0], COUNT),
        RANDOM.normal(size=COUNT).astype(np.float32),
        RANDOM.integers(-(2**63), 2**63 - 1, COUNT),
        RANDOM.integers(-2, 2, COUNT).astype(np.int8),
        np.arange(COUNT),
        np.zeros(COUNT),
    ],
)
def test_any_ranks_in_any_order(values):
    offsets = np.cumsum([0, *SIZES])
    ranks = (np.random.default_rng(1).random((len(SIZES), 6)) * np.array(SIZES)[:, None]).astype(np.int64)
    found = values_at_ranks(values, offsets, ranks)
    for start, size, own, row in zip(offsets, SIZES, ranks, found):
        if size:
            np.testing.assert_array_equal(row, np.sort(values[start : start + size])[own])


def test_percentiles_of_many_rows(spark, monkeypatch):
    query = """
        SELECT id % 7, median(x), percentile(x, array(0.9, 0, 0.31)), percentile_approx(x, array(0.5, 1)),
          percentile_disc(0.2) WITHIN GROUP (ORDER BY x DESC), percentile_approx(date_from_unix_date(x), 0.4),
          median(make_dt_interval(x)), median(id)
        FROM (SELECT id, if(id % 7 = 3 OR id % 11 = 0, NULL, hash(id) % 1000) AS x FROM range(30000))
        GROUP BY 1 ORDER BY 1
    """
    selected = spark.sql(query).collect()
    assert [row[-1] for row in selected] == [np.median(np.arange(group, 30000, 7)) for group in range(7)]
    monkeypatch.setattr(percentiles, "_MOST_SELECTED_RANKS", 0)
    assert selected == spark.sql(query).collect()


def test_many_groups_collect_their_values_in_order(spark, monkeypatch):
    monkeypatch.setattr(payloads, "_MANY_VALUES", 0)
    query = "SELECT id % 2047, collect_list(nullif(id, 5)) FROM range(0, 30000, 1, 1) GROUP BY 1"
    expected = {group: [value for value in range(group, 30000, 2047) if value != 5] for group in range(2047)}
    assert dict(spark.sql(query).collect()) == expected
