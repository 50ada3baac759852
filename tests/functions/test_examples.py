"""Every function's examples give the values that they claim."""

import pytest

from sparksql.functions import registry


@pytest.mark.parametrize("name", sorted(registry.ENTRIES))
def test_examples(spark, name):
    spark.conf.set("spark.sql.timeType.enabled", "true")
    entry = registry.ENTRIES[name]
    assert entry.doc and entry.examples
    for text, expected in entry.examples.items():
        (row,) = spark.sql(f"SELECT {text}").collect()
        assert row[0] == (pytest.approx(expected, nan_ok=True) if isinstance(expected, float) else expected), text
