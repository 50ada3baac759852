"""Ranks pages by their links: `sparksql submit examples/page_rank.py [FILE]`.

Each line of the file holds a source and a target.
"""

import sys
from operator import add

from pyspark import SparkContext

LINKS = ["home docs", "home blog", "docs home", "blog home", "blog docs", "about home"]
ROUNDS, DAMPING = 30, 0.85


def shares(page):
    name, (targets, rank) = page
    return [(name, 0.0)] + [(target, rank / len(targets)) for target in targets]


with SparkContext(appName="PageRank") as sc:
    lines = sc.textFile(sys.argv[1]) if sys.argv[1:] else sc.parallelize(LINKS)
    links = lines.map(lambda line: tuple(line.split())).distinct().groupByKey().cache()
    ranks = links.mapValues(lambda _: 1.0)
    for _ in range(ROUNDS):
        # Both sides are partitioned alike, so the join shuffles nothing.
        received = links.join(ranks).flatMap(shares).reduceByKey(add)
        ranks = received.mapValues(lambda total: 1 - DAMPING + DAMPING * total)
    for name, rank in ranks.top(10, key=lambda page: page[1]):
        print(f"{rank:.3f} {name}")
