"""Gradient descent over cached points: `sparksql submit examples/logistic_regression.py`."""

from operator import add

import numpy as np
from pyspark import SparkContext

TRUE_WEIGHTS = np.array([2.0, -1.0, 0.5])
BLOCKS, BLOCK_POINTS, ROUNDS, STEP = 8, 5000, 40, 4.0


def made_up_block(seed):
    """NumPy is far faster on a matrix of points than on each point alone."""
    random = np.random.default_rng(seed)
    features = random.normal(size=(BLOCK_POINTS, len(TRUE_WEIGHTS)))
    return features, random.random(BLOCK_POINTS) < chance(features, TRUE_WEIGHTS)


def chance(features, weights):
    return 1 / (1 + np.exp(-features @ weights))


with SparkContext(appName="logistic regression") as sc:
    blocks = sc.range(BLOCKS).map(made_up_block).cache()
    weights = np.zeros(len(TRUE_WEIGHTS))
    for _ in range(ROUNDS):
        gradient = blocks.map(lambda block, w=weights: (chance(block[0], w) - block[1]) @ block[0]).reduce(add)
        weights = weights - STEP * gradient / (BLOCKS * BLOCK_POINTS)
    print("weights:", weights.round(1).tolist())
