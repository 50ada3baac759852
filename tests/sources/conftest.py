from collections import Counter
from types import SimpleNamespace

import pytest

from sparksql.catalyst.plans import Scan
from sparksql.columnar.values import internal_values
from sparksql.core.runtime import Runtime
from sparksql.settings import Settings
from sparksql.sources.base import ScanContext
from sparksql.sources.formats import open_source
from sparksql.storage import files


@pytest.fixture(scope="session")
def runtime():
    running = Runtime(Settings({"spark.master": "local[2]"}))
    yield running
    running.stop()


@pytest.fixture(scope="session")
def parquet():
    def open_parquet(*paths, schema=None, settings=None, **options):
        return open_source("parquet", list(map(str, paths)), options, schema, Settings(settings))

    return open_parquet


@pytest.fixture(scope="session")
def scan(runtime):
    """Runs a scan with nothing above it. `where` makes its filters from the columns, which it gets by name."""

    def run(source, columns=None, where=None, settings=None, limit=None, on=runtime):
        plan, metrics = Scan.of(source), Counter()
        by_name = {column.name: column for column in plan.columns}
        ordinals = tuple(map(list(by_name).index, by_name if columns is None else columns))
        filters = tuple(where(SimpleNamespace(**by_name))) if where else ()
        plan = Scan(source, tuple(plan.columns[ordinal] for ordinal in ordinals), ordinals, filters, limit)
        source.statistics(plan)
        rdd = source.read(plan, ScanContext(on, Settings(settings), 0, metrics))
        partitions = on.run_job(rdd, lambda batches, _: list(batches), metrics=metrics)
        batches = [batch for partition in partitions for batch in partition]
        types, statistics = [column.data_type for column in plan.columns], source.statistics(plan)
        return SimpleNamespace(
            rows=[row for batch in batches for row in zip(*map(internal_values, batch.columns, types))],
            batches=batches,
            partition_rows=[sum(map(len, partition)) for partition in partitions],
            metrics=Counter({name: count for (_, name), count in metrics.items()}),
            estimated_rows=statistics.rows,
            statistics={column.name: statistics.columns.get(column.id) for column in plan.columns},
        )

    return run


@pytest.fixture
def touched(monkeypatch):
    """The paths that reach storage, by the function that gets them."""
    calls = {"list_folder": [], "InputFile": [], "version_of": [], "entry_at": []}

    def recording(real, paths):
        return lambda path, *rest: paths.append(path) or real(path, *rest)

    for name, paths in calls.items():
        monkeypatch.setattr(files, name, recording(getattr(files, name), paths))
    return calls
