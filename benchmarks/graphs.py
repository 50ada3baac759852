"""PageRank with `sparksql.graph`, beside PySpark's RDD program: `python -m benchmarks.graphs`."""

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
from benchmarks.rdd_programs import MASTER, ROUNDS, page_rank
from benchmarks.workspace import made_once

_ENGINES = ("sparksql", "pyspark")
_EDGES_PER_VERTEX = 10


def _write_edges(folder: Path, edges: int) -> None:
    """Skewed links and a ring, so that every vertex has a way in and out, which the RDD program needs."""
    import pyarrow as pa
    import pyarrow.csv

    random, vertices = np.random.default_rng(0), edges // _EDGES_PER_VERTEX
    ring, others = np.arange(vertices), edges - vertices
    sources = np.concatenate([ring, random.integers(vertices, size=others)])
    targets = np.concatenate([np.roll(ring, 1), (vertices * random.random(others) ** 2).astype(np.int64)])
    options = pyarrow.csv.WriteOptions(include_header=False, delimiter=" ")
    pyarrow.csv.write_csv(pa.table([sources, targets], ["src", "dst"]), folder / "edges.txt", options)


class GraphEngine:
    """Both start from the text file, and give the ten best vertices."""

    def __init__(self, distribution: str, data: Path) -> None:
        self.version, self._is_ours, self._data = metadata.version(distribution), distribution == report.OURS, data
        settings = {"spark.driver.host": "127.0.0.1", "spark.driver.memory": "4g", "spark.ui.enabled": "false"}
        builder = importlib.import_module(f"{distribution}.sql").SparkSession.builder
        self._spark = builder.master(MASTER).config(map=settings).getOrCreate()

    def run(self, case: str) -> Any:
        if not self._is_ours:
            return page_rank(self._spark.sparkContext, self._data)
        from sparksql.graph import GraphFrame

        edges = self._spark.read.csv(str(self._data / "edges.txt"), "src LONG, dst LONG", sep=" ")
        ranked = GraphFrame(edges.selectExpr("src AS id").distinct(), edges).pageRank(maxIter=ROUNDS).vertices
        return ranked.orderBy("pagerank", ascending=False).take(10)

    def answer(self, result: Any) -> list[tuple[int, float]]:
        return [(vertex, round(rank, 4)) for vertex, rank in result]

    def spilled_bytes(self) -> None:
        return None


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.graphs", description=__doc__)
    parser.add_argument("--edges", type=int, default=10_000_000)
    parser.add_argument("--engines", nargs="+", choices=_ENGINES, default=_ENGINES)
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the times")
    options = parser.parse_args()

    data = made_once(f"graphs-{options.edges}", functools.partial(_write_edges, edges=options.edges))
    # A worker cannot unpickle a class of `__main__`.
    subject: Any = importlib.import_module("benchmarks.graphs").GraphEngine
    runs = [
        run_engine(engine, "graphs", functools.partial(subject, engine, data), {"page_rank": "page_rank"}, passes=1)
        for engine in options.engines
    ]
    facts = {"benchmark": "graphs", "edges": options.edges}
    return report.conclude(f"{ROUNDS} rounds on {options.edges:,} edges", runs, ["page_rank"], facts, options.json)


if __name__ == "__main__":
    sys.exit(main())
