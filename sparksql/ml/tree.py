"""What the classifiers and regressors made of trees share."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any

import numpy as np

from sparksql.errors import error
from sparksql.ml import columns
from sparksql.ml.batches import Rows
from sparksql.ml.linalg import SparseVector
from sparksql.ml.linalg.vectors import Array
from sparksql.ml.param import Rule, at_least, between, fixed, hint, param
from sparksql.ml.param.shared import HasSeed, PredictorParams
from sparksql.ml.prediction import ClassifierParams, PredictionModel
from sparksql.ml.training.blocks import Blocks, class_weights, training_examples
from sparksql.ml.training.trees import LEAF, Binned, Binning, Grower, Tree, pruned, residuals
from sparksql.sql import DataFrame

_SHARE = Rule("above 0 and at most 1", lambda value: 0 < value <= 1)
_STRATEGY = Rule(
    "auto, all, sqrt, log2, onethird, a count or a share",
    lambda value: bool(re.fullmatch(r"auto|all|sqrt|log2|onethird|[1-9]\d*|1\.0+|0?\.0*[1-9]\d*", value.lower())),
)
_ONE_PLAIN_TREE = {"numTrees": 1, "bootstrap": False, "subsamplingRate": 1.0, "featureSubsetStrategy": "all"}


class TreeParams(PredictorParams, HasSeed):
    maxDepth = param(int, "the most splits from the root to a leaf", 5, between(0, 30))
    maxBins = param(int, "the most bins of a feature", 32, at_least(2))
    minInstancesPerNode = param(int, "the fewest rows on each side of a split", 1, at_least(1))
    minWeightFractionPerNode = param(
        float, "the least share of the weight on each side of a split", 0.0, between(0, 0.5)
    )
    minInfoGain = param(float, "the least gain of a split", 0.0, at_least(0))
    maxMemoryInMB = param(int, "the room for the histograms of one pass", 256, at_least(0))
    cacheNodeIds = hint(bool, False)
    checkpointInterval = hint(int, 10)
    leafCol = fixed("")


class ForestParams(TreeParams):
    numTrees = param(int, "the number of trees", 20, at_least(1))
    bootstrap = param(bool, "whether each tree draws its rows with replacement", True)
    subsamplingRate = param(float, "the share of the rows that each tree draws", 1.0, _SHARE)
    featureSubsetStrategy = param(str, "how many features each node tries", "auto", _STRATEGY)


class BoostingParams(TreeParams):
    maxIter = param(int, "the number of trees", 20, at_least(1))
    stepSize = param(float, "the weight of each tree after the first", 0.1, _SHARE)
    subsamplingRate = ForestParams.subsamplingRate
    featureSubsetStrategy = param(str, "how many features each node tries", "all", _STRATEGY)
    validationIndicatorCol = fixed()
    validationTol = fixed(0.01)


class TreeModel(PredictionModel):
    treeWeights: list[float]
    _nodes: list[Any]  # the arrays of each tree

    @property
    def _trees(self) -> list[Tree]:
        return [Tree(*arrays) for arrays in self._nodes]

    def _votes(self, rows: Rows) -> Array:
        votes = (weight * tree.values[tree.leaves(rows)] for tree, weight in zip(self._trees, self.treeWeights))
        return functools.reduce(np.add, votes)

    @property
    def featureImportances(self) -> SparseVector:
        """Each feature's share of the gains. Each tree of a forest counts alike."""
        total = np.zeros(self.numFeatures)
        for tree in self._trees:
            splits = np.array([node for node, _ in tree.walk() if tree.features[node] != LEAF], np.intp)
            gains = np.bincount(tree.features[splits], (tree.gains * tree.weights)[splits], self.numFeatures)
            total += gains if isinstance(self, BoostedModel) else gains / (gains.sum() or 1)
        return SparseVector(self.numFeatures, np.flatnonzero(total), total[total != 0] / total.sum())

    @property
    def toDebugString(self) -> str:
        lines = [repr(self)]
        for number, (tree, weight) in enumerate(zip(self._trees, self.treeWeights)):
            if isinstance(self, SingleTreeModel):
                lines += _described(tree, 0, "  ")
            else:
                lines += [f"  Tree {number} (weight {weight}):", *_described(tree, 0, "    ")]
        return "\n".join(lines) + "\n"


def _described(tree: Tree, node: int, indent: str) -> Iterator[str]:
    if tree.features[node] == LEAF:
        values = tree.values[node]
        yield f"{indent}Predict: {float(values.argmax() if len(values) > 1 else values[0])}"
        return
    tests = [f"<= {tree.thresholds[node]}", f"> {tree.thresholds[node]}"]
    if np.isnan(tree.thresholds[node]):
        categories = ",".join(f"{category}.0" for category in np.flatnonzero(tree.goes_left[node]))
        tests = [f"in {{{categories}}}", f"not in {{{categories}}}"]
    for side, (word, test) in enumerate(zip(("If", "Else"), tests)):
        yield f"{indent}{word} (feature {tree.features[node]} {test})"
        yield from _described(tree, tree.lefts[node] + side, indent + " ")


class SingleTreeModel(TreeModel):
    @property
    def numNodes(self) -> int:
        return len(list(self._trees[0].walk()))

    @property
    def depth(self) -> int:
        return max(depth for _, depth in self._trees[0].walk())


class _EnsembleModel(TreeModel):
    _tree_kind: type[SingleTreeModel]

    @property
    def trees(self) -> list[SingleTreeModel]:
        shared = {name: vars(self)[name] for name in ("numFeatures", "numClasses") if name in vars(self)}
        return [
            self._copyValues(self._tree_kind())._having(_nodes=[nodes], treeWeights=[1.0], **shared)
            for nodes in self._nodes
        ]

    @property
    def getNumTrees(self) -> int:
        """A property, as in PySpark."""
        return len(self._nodes)

    @property
    def totalNumNodes(self) -> int:
        return sum(len(list(tree.walk())) for tree in self._trees)


class ForestModel(_EnsembleModel, ForestParams):
    """Its trees count alike."""


class BoostedModel(_EnsembleModel, BoostingParams):
    """Each of its trees corrects those before it."""


@contextmanager
def _prepared(stage: Any, dataset: DataFrame) -> Iterator[tuple[Blocks[Binned], Binning, int, SimpleNamespace]]:
    """The binned rows, their bins, the number of classes or else 0, and the params."""
    p, classes = SimpleNamespace(**_ONE_PLAIN_TREE | vars(stage._values)), 0
    slots = [
        (slot["idx"], columns.category_count(slot, kind)) for kind, slot in columns.slots_of(dataset, p.featuresCol)
    ]
    with training_examples(stage, dataset) as blocks:
        if isinstance(stage, ClassifierParams):
            classes = max(
                2, len(stage._all_classes(dataset, blocks.sum(functools.partial(class_weights, name=p.labelCol))))
            )
        binning = Binning(blocks, {index: count for index, count in slots if count and count > 1}, classes, p)
        with blocks.flat_map(binning.binned) as binned:
            yield binned, binning, classes, p


def forest(stage: Any, dataset: DataFrame) -> dict[str, Any]:
    """What the model of one tree, or of a forest, has learned."""
    with _prepared(stage, dataset) as (blocks, binning, classes, p):
        trees = Grower(binning, classes, p).grow(blocks, range(p.numTrees), lambda block: block.y)
    nodes = [binning.finished(pruned(tree) if classes and p.pruneTree else tree) for tree in trees]
    learned = {"_nodes": nodes, "treeWeights": [1.0] * len(trees), "numFeatures": binning.size}
    return learned | {"numClasses": classes} if classes else learned


def boosted(stage: Any, dataset: DataFrame) -> dict[str, Any]:
    with _prepared(stage, dataset) as (blocks, binning, classes, p):
        if classes > 2:
            raise error("INVALID_ML_DATA", problem=f"boosted trees tell two classes apart, not {classes}")
        grower, trees, weights = Grower(binning, 0, p), list[Tree](), [1.0, *[p.stepSize] * (p.maxIter - 1)]
        for number in range(p.maxIter):
            trees += grower.grow(
                blocks, range(number, number + 1), functools.partial(residuals, p.lossType, tuple(trees), weights)
            )
    return {"_nodes": list(map(binning.finished, trees)), "treeWeights": weights, "numFeatures": binning.size}
