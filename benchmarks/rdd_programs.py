"""The RDD programs, and the engines that run them. Both engines run the same code."""

from __future__ import annotations

import math
from collections.abc import Callable
from importlib import metadata
from operator import add
from pathlib import Path
from typing import Any

MASTER, PARTITIONS = "local[2]", 2
ROUNDS, TINY_JOBS, FEATURES = 10, 100, 10


def word_count(sc: Any, data: Path) -> Any:
    words = sc.textFile(str(data / "words.txt"), PARTITIONS).flatMap(lambda line: line.split())
    return words.map(lambda word: (word, 1)).reduceByKey(add).takeOrdered(20, lambda pair: (-pair[1], pair[0]))


def _pairs(sc: Any, path: Path) -> Any:
    def parse(line: str) -> tuple[int, int]:
        key, value = line.split()
        return int(key), int(value)

    return sc.textFile(str(path), PARTITIONS).map(parse)


def page_rank(sc: Any, data: Path) -> Any:
    """Every shuffle names its partitions, so that neither engine shuffles the links again."""

    def shares(page: tuple[int, tuple[Any, float]]) -> list[tuple[int, float]]:
        targets, rank = page[1]
        share = rank / len(targets)
        return [(target, share) for target in targets]

    links = _pairs(sc, data / "edges.txt").groupByKey(PARTITIONS).mapValues(list).cache()
    ranks = links.mapValues(lambda _: 1.0)
    for _ in range(ROUNDS):
        received = links.join(ranks, PARTITIONS).flatMap(shares).reduceByKey(add, PARTITIONS)
        ranks = received.mapValues(lambda total: 0.15 + 0.85 * total)
    best = ranks.top(10, lambda page: page[1])
    links.unpersist()
    return best


def sort(sc: Any, data: Path) -> Any:
    """Gives the number of pairs, the sum of their keys, and how often a key is below the one before it."""

    def survey(pairs: Any) -> list[tuple[int, int, int, int, int]]:
        keys = [key for key, _ in pairs]
        return [(len(keys), sum(keys), sum(map(int.__gt__, keys, keys[1:])), keys[0], keys[-1])] if keys else []

    parts = _pairs(sc, data / "random.txt").sortByKey(numPartitions=PARTITIONS).mapPartitions(survey).collect()
    counts, sums, descents, firsts, lasts = zip(*parts)
    return [(sum(counts), sum(sums), sum(descents) + sum(map(int.__gt__, lasts, firsts[1:])))]


def join(sc: Any, data: Path) -> Any:
    joined = _pairs(sc, data / "edges.txt").join(_pairs(sc, data / "owners.txt"), PARTITIONS)
    return [(joined.map(lambda row: row[1][0] ^ row[1][1]).sum(),)]


def logistic_regression(sc: Any, data: Path) -> Any:
    """Gradient descent with one NumPy vector for each point, as in the paper that introduced RDDs."""
    import numpy as np

    def parse(line: str) -> tuple[Any, float]:
        label, *features = map(float, line.split())
        return np.array(features), label

    points = sc.textFile(str(data / "points.txt"), PARTITIONS).map(parse).cache()
    count, weights = points.count(), np.zeros(FEATURES)
    for _ in range(ROUNDS):
        gradients = points.map(lambda p, w=weights: p[0] * (-p[1] / (1 + math.exp(p[1] * w.dot(p[0])))))
        weights = weights - gradients.reduce(add) / count
    points.unpersist()
    return [tuple(weights.tolist())]


def tiny_jobs(sc: Any, data: Path) -> Any:
    return [(sc.parallelize([1, 2, 3, n], PARTITIONS).map(lambda x: x + 1).sum(),) for n in range(TINY_JOBS)]


PROGRAMS: dict[str, Callable[[Any, Path], Any]] = {
    "wordcount": word_count,
    "pagerank": page_rank,
    "sort": sort,
    "join": join,
    "regression": logistic_regression,
    "tiny": tiny_jobs,
}


class RddEngine:
    """Its set-up includes a first job, which starts the workers."""

    def __init__(self, distribution: str, data: Path) -> None:
        self.version, self._data = metadata.version(distribution), data
        package = __import__(distribution)
        settings = {"spark.driver.host": "127.0.0.1", "spark.driver.memory": "4g", "spark.ui.enabled": "false"}
        conf = package.SparkConf().setAll([*settings.items(), ("spark.ui.showConsoleProgress", "false")])
        self._context = package.SparkContext(MASTER, "benchmark", conf=conf)
        self._context.range(PARTITIONS).count()

    def run(self, case: str) -> Any:
        return PROGRAMS[case](self._context, self._data)

    def answer(self, result: Any) -> Any:
        return result

    def spilled_bytes(self) -> None:
        return None
