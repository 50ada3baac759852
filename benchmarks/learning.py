"""Logistic regression and k-means on sparksql and PySpark: `python -m benchmarks.learning`."""

from __future__ import annotations

import argparse
import functools
import importlib
import sys
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import report
from benchmarks.processes import run_engine
from benchmarks.rdd_programs import MASTER
from benchmarks.workspace import made_once

_ENGINES = ("sparksql", "pyspark")
_CASES = ("logistic_regression", "k_means")
_FEATURES = [f"x{number}" for number in range(20)]
_CLUSTERS, _ITERATIONS, _FILES = 10, 10, 8


def _write_inputs(folder: Path, rows: int) -> None:
    """Overlapping clusters, with labels drawn from a logistic model."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    random, size = np.random.default_rng(0), len(_FEATURES)
    centers, coefficients = random.normal(size=(_CLUSTERS, size)) / 4, random.normal(size=size) / 2
    for number in range(_FILES):
        points = centers[random.integers(_CLUSTERS, size=rows // _FILES)] + random.normal(size=(rows // _FILES, size))
        labels = (points @ coefficients > random.logistic(size=len(points))).astype(float)
        pq.write_table(pa.table([*points.T, labels], [*_FEATURES, "label"]), folder / f"{number}.parquet")


class LearningEngine:
    """Its set-up assembles and caches the vectors, so that only training is timed."""

    def __init__(self, distribution: str, data: Path) -> None:
        self.version = metadata.version(distribution)
        names = ("sql", "ml.feature", "ml.classification", "ml.clustering")
        sql, feature, self._classification, self._clustering = (
            importlib.import_module(f"{distribution}.{name}") for name in names
        )
        settings = {"spark.driver.host": "127.0.0.1", "spark.driver.memory": "4g", "spark.ui.enabled": "false"}
        spark = sql.SparkSession.builder.master(MASTER).config(map=settings).getOrCreate()
        assembler = feature.VectorAssembler(inputCols=_FEATURES, outputCol="features")
        self._rows = (
            assembler.transform(spark.read.parquet(*map(str, sorted(data.glob("*.parquet")))))
            .select("features", "label")
            .cache()
        )
        self._count = self._rows.count()

    def run(self, case: str) -> float:
        """The model's loss for each row, as precisely as the engines should agree on it."""
        if case == "logistic_regression":
            model = self._classification.LogisticRegression(regParam=0.01).fit(self._rows)
            return round(model.summary.objectiveHistory[-1], 4)
        model = self._clustering.KMeans(k=_CLUSTERS, maxIter=_ITERATIONS, tol=0, seed=1).fit(self._rows)
        return float(round(model.summary.trainingCost / self._count))

    def answer(self, result: float) -> list[tuple[float]]:
        return [(result,)]

    def spilled_bytes(self) -> None:
        return None


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.learning", description=__doc__)
    parser.add_argument("--rows", type=int, default=5_000_000, help=f"of {len(_FEATURES)} features each")
    parser.add_argument("--engines", nargs="+", choices=_ENGINES, default=_ENGINES)
    parser.add_argument("--repeats", type=int, default=1, help="warm passes")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write each pass's times")
    options = parser.parse_args()

    data = made_once(f"learning-{options.rows}", functools.partial(_write_inputs, rows=options.rows))
    cases, passes = {name: name for name in _CASES}, 1 + options.repeats
    # A worker cannot unpickle a class of `__main__`.
    subject: Any = importlib.import_module("benchmarks.learning").LearningEngine
    runs = [
        run_engine(engine, "learning", functools.partial(subject, engine, data), cases, passes)
        for engine in _ENGINES
        if engine in options.engines
    ]
    facts = {"benchmark": "learning", "rows": options.rows}
    return report.conclude(f"Training on {options.rows:,} rows on {MASTER}", runs, list(cases), facts, options.json)


if __name__ == "__main__":
    sys.exit(main())
