"""Decision trees, grown a level at a time from histograms over binned features."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterator, Sequence
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from sparksql.errors import error
from sparksql.ml.batches import Rows, densified, sparse, stacked
from sparksql.ml.linalg.vectors import Array
from sparksql.ml.training.blocks import Blocks, Examples, inverse

_LEAST_SAMPLE = 10_000
_MOST_FEATURES = 50_000
_BINNED_CELLS = 1 << 20
_NO_IMPURITY = 1e-15
LEAF = -1


class Tree(NamedTuple):
    """Each array has an entry for each node. A node's right child follows its left one."""

    features: Array  # LEAF in a leaf
    thresholds: Array  # NaN where the split is by category
    goes_left: Array  # for each bin or category
    lefts: Array
    values: Array  # the share of each class, or the mean alone
    weights: Array
    gains: Array

    def descend(self, count: int, turns_left: Callable[[Array, Array], Array]) -> Array:
        """The leaf of each row. `turns_left` gets the rows that are still on their way, and their nodes."""
        nodes, rows = np.zeros(count, np.intp), np.arange(count)
        while len(rows := rows[self.features[nodes[rows]] != LEAF]):
            here = nodes[rows]
            nodes[rows] = self.lefts[here] + ~turns_left(rows, here)
        return nodes

    def leaves_of_bins(self, bins: Array) -> Array:
        flat, width, sides = bins.ravel(), bins.shape[1], self.goes_left.ravel()
        count = self.goes_left.shape[1]
        return self.descend(len(bins), lambda rows, at: sides[at * count + flat[rows * width + self.features[at]]])

    def leaves(self, x: Rows) -> Array:
        def turns_left(rows: Array, nodes: Array) -> Array:
            values, thresholds = x[rows, self.features[nodes]], self.thresholds[nodes]
            left = values <= thresholds
            known = np.flatnonzero(np.isnan(thresholds) & (values >= 0) & (values < self.goes_left.shape[1]))
            left[known] = self.goes_left[nodes[known], values[known].astype(np.intp)]
            return left

        return self.descend(x.shape[0], turns_left)

    def walk(self) -> Iterator[tuple[int, int]]:
        """Each node and its depth, parents first and left before right."""
        pending = [(0, 0)]
        while pending:
            node, depth = pending.pop()
            yield node, depth
            if self.features[node] != LEAF:
                pending += [(self.lefts[node] + 1, depth + 1), (self.lefts[node], depth + 1)]


class Binned(NamedTuple):
    x: Array
    y: Array
    w: Array
    place: tuple[int, ...]
    memo: dict[str, Any]  # saves work between passes, and may be lost at any time


def _thresholds(values: Array, weights: Array, most: int) -> Array:
    """Midpoints between distinct values, which cut the weight into equal parts as far as ties allow."""
    distinct, places = np.unique(values, return_inverse=True)
    middles = (distinct[1:] + distinct[:-1]) / 2
    if len(middles) <= most:
        return middles
    totals, steps = np.cumsum(np.bincount(places, weights)), np.arange(most + 1)
    targets = np.cumsum(np.full(most + 1, totals[-1] / (most + 1)))
    cuts = np.maximum.accumulate(np.searchsorted((totals[1:] + totals[:-1]) / 2, targets, "right") - steps) + steps
    return middles[cuts[cuts < len(middles)]]


def _subsets(numbers: Array, bins: int) -> Array:
    """Which categories are in the subset of each number."""
    return (numbers[:, None] + 1) >> np.arange(bins).clip(max=62) & 1 == 1


class Binning:
    """The bins of the features that vary, found from a sample. `arities` holds those that are categories."""

    def __init__(self, blocks: Blocks[Examples], arities: dict[int, int], classes: int, p: SimpleNamespace) -> None:
        rows, self.weight, [self.size, *_] = blocks.sum(lambda b: (len(b.w), b.w.sum(), [b.x.shape[1]]))
        if (most := max(arities.values(), default=0)) > p.maxBins:
            raise error(
                "INVALID_ML_PARAM", name="maxBins", problem=f"must be at least {most}, the categories of a feature"
            )
        share, seed = max(p.maxBins**2, _LEAST_SAMPLE) / rows, p.seed

        def sample(block: Examples) -> tuple[list[Rows], list[Array]]:
            chosen = block.random(seed).random(len(block.w)) < share
            return [block.x[chosen]], [block.w[chosen]]

        x, weights = map(stacked, blocks.sum(sample))
        self.features = np.union1d(np.flatnonzero((x != 0).sum(axis=0)), [0, *arities]).astype(np.intp)
        if len(self.features) > _MOST_FEATURES:
            raise error(
                "INVALID_ML_DATA", problem=f"trees take up to {_MOST_FEATURES:,} features that are not all zero"
            )
        x = sparse.csc_array(x)
        self.arities = np.array([arities.get(feature, 0) for feature in self.features])
        self.cuts = [
            np.arange(arity - 1) + 0.5
            if arity
            else _thresholds(x[:, [at]].toarray()[:, 0], weights, min(p.maxBins, rows) - 1)
            for at, arity in zip(self.features, self.arities)
        ]
        # With several classes no order of categories is sure to hold the best split, so all subsets of a few are tried.
        few = int(math.log2(min(p.maxBins, rows) // 2 + 1)) + 1 if classes > 2 else 0
        self.subsets = np.where(self.arities <= few, (2.0 ** (self.arities.clip(max=few) - 1)).astype(int) - 1, 0).clip(
            0
        )
        self.bins = max(2, 1 + max(map(len, self.cuts)), self.subsets.max())

    def binned(self, block: Examples) -> Iterator[Binned]:
        step = max(_BINNED_CELLS // len(self.features), 256)
        for start in range(0, len(block.y), step):
            rows = slice(start, start + step)
            x = densified(block.x[rows][:, self.features])
            bins = np.empty(x.shape, np.min_scalar_type(self.bins - 1))
            for place, (cuts, arity) in enumerate(zip(self.cuts, self.arities)):
                if arity and not 0 <= x[:, place].min() <= x[:, place].max() < arity:
                    raise error(
                        "INVALID_ML_DATA",
                        problem=f"feature {self.features[place]} must be a category from 0 to {arity - 1}",
                    )
                bins[:, place] = np.searchsorted(cuts, x[:, place])
            yield Binned(bins, block.y[rows].copy(), block.w[rows].copy(), (*block.place, start), {})

    def finished(self, tree: Tree) -> Tree:
        """With the features numbered as in the vectors."""
        return tree._replace(features=np.where(tree.features == LEAF, LEAF, self.features[tree.features]))


class Grower:
    """Grows trees. A histogram holds the count of rows, and then each class's weight, or the sums of w, wy and wy²."""

    def __init__(self, binning: Binning, classes: int, p: SimpleNamespace) -> None:
        self._binning, self._classes, self._p = binning, classes, p
        self._width = 1 + (classes or 3)

    def _weight(self, sums: Array) -> Array:
        return sums[..., 1:].sum(axis=-1) if self._classes else sums[..., 1]

    def _values(self, sums: Array) -> Array:
        return (sums[..., 1:] if self._classes else sums[..., 2:3]) * inverse(self._weight(sums))[..., None]

    def _impurity(self, sums: Array) -> Array:
        values = self._values(sums)
        if not self._classes:
            return sums[..., 3] * inverse(sums[..., 1]) - values[..., 0] ** 2
        if self._p.impurity == "gini":
            return 1 - (values**2).sum(axis=-1)
        return -(values * np.log2(np.where(values > 0, values, 1))).sum(axis=-1)

    def _histograms(self, tree: Tree, nodes: Array, features: Array, block: Binned, y: Array, counts: Array) -> Array:
        slots = np.full(len(tree.features), -1)
        slots[nodes] = np.arange(len(nodes))
        slots = slots[tree.leaves_of_bins(block.x)]
        rows = np.flatnonzero((slots >= 0) & (counts > 0))
        slots, y, counts, w = slots[rows], y[rows], counts[rows], (block.w * counts)[rows]
        if self._classes:
            terms = np.zeros((len(rows), self._width))
            terms[:, 0], terms[np.arange(len(rows)), 1 + y.astype(np.intp)] = counts, w
        else:
            terms = np.column_stack([counts, w, w * y, w * y * y])
        tried, bins = features.shape[1], self._binning.bins
        chosen = block.x[rows] if tried == block.x.shape[1] else block.x[rows[:, None], features[slots]]
        cells = ((slots * (tried * bins))[:, None] + np.arange(tried) * bins + chosen).ravel()
        hits = sparse.csc_array(
            (np.ones(len(cells)), cells, np.arange(len(rows) + 1) * tried), (features.size * bins, len(rows))
        )
        return (hits @ terms).reshape(*features.shape, bins, self._width)

    def _leaves(self, sums: Array) -> Tree:
        count = len(sums)
        sides, leaves = np.zeros((count, self._binning.bins), bool), np.full(count, LEAF)
        return Tree(
            leaves, np.zeros(count), sides, leaves.copy(), self._values(sums), self._weight(sums), np.zeros(count)
        )

    def _split(self, tree: Tree, nodes: Array, features: Array, sums: Array) -> tuple[Tree, Array]:
        """Gives each node its best split, if any gains. Also gives the new nodes that are not pure."""
        binning, p, each = self._binning, self._p, np.arange(len(nodes))
        totals, is_category = sums[:, 0].sum(axis=1), binning.arities[features] > 0
        order = np.broadcast_to(np.arange(binning.bins), sums.shape[:-1])
        if is_category.any():  # categories are cut in the order of their mean label
            centers = self._impurity(sums) if self._classes > 2 else self._values(sums)[..., -1]
            order = np.where(
                is_category[..., None], np.argsort(np.where(sums[..., 0] > 0, centers, np.inf), kind="stable"), order
            )
        left = np.cumsum(np.take_along_axis(sums, order[..., None], axis=2) if is_category.any() else sums, axis=2)
        whole, by_subset = left[:, :, -1:].copy(), binning.subsets[features] > 0
        if by_subset.any():
            left[by_subset] = _subsets(np.arange(binning.bins), binning.bins) @ sums[by_subset]
        right = whole - left
        remaining, is_allowed = 0, True
        for side in (left, right):
            weight = self._weight(side)
            remaining = remaining + weight * self._impurity(side)
            is_allowed &= (side[..., 0] >= p.minInstancesPerNode) & (
                weight >= p.minWeightFractionPerNode * binning.weight
            )
        gains = self._impurity(totals)[:, None, None] - remaining * inverse(self._weight(totals))[:, None, None]
        gains = np.where(is_allowed, gains, -np.inf).reshape(len(nodes), -1)
        # Of splits that differ only by rounding, the first wins.
        best = (gains >= (most := gains.max(axis=1, keepdims=True)) - 1e-12 * np.abs(most)).argmax(axis=1)
        gain, (tried, cut) = gains[each, best], np.divmod(best, binning.bins)
        tree.values[nodes], tree.weights[nodes] = self._values(totals), self._weight(totals)
        splits = (gain > 1e-12 * self._impurity(totals)) & (gain > 0) & (gain >= p.minInfoGain) & (p.maxDepth > 0)
        each, nodes, tried, cut = each[splits], nodes[splits], tried[splits], cut[splits]
        tree.features[nodes], tree.gains[nodes] = features[each, tried], gain[splits]
        in_order = np.argsort(order[each, tried]) <= cut[:, None]
        tree.goes_left[nodes] = np.where(by_subset[each, tried, None], _subsets(cut, binning.bins), in_order)
        tree.thresholds[nodes] = [
            np.nan if binning.arities[f] else binning.cuts[f][at] for f, at in zip(features[each, tried], cut)
        ]
        tree.lefts[nodes] = len(tree.features) + 2 * np.arange(len(nodes))
        children = np.stack([left[each, tried, cut], right[each, tried, cut]], axis=1).reshape(-1, self._width)
        impure = len(tree.features) + np.flatnonzero(self._impurity(children) > _NO_IMPURITY)
        return Tree(*map(np.concatenate, zip(tree, self._leaves(children)))), impure

    def _tried(self, count: int, random: np.random.Generator) -> Array:
        """The features that each of `count` nodes may split on."""
        size, strategy = len(self._binning.features), self._p.featureSubsetStrategy.lower()
        if strategy == "auto":
            strategy = "all" if self._p.numTrees == 1 else "sqrt" if self._classes else "onethird"
        named = {"all": size, "sqrt": math.sqrt(size), "log2": math.log2(size), "onethird": size / 3}
        wanted = (
            named[strategy] if strategy in named else int(strategy) if strategy.isdigit() else float(strategy) * size
        )
        every = np.tile(np.arange(size), (count, 1))
        return every if wanted >= size else np.sort(random.permuted(every, axis=1)[:, : max(math.ceil(wanted), 1)])

    def _counts(self, block: Binned, number: int) -> Array:
        """How often the tree of this number sees each row."""
        p, rows = self._p, len(block.y)
        if not p.bootstrap and p.subsamplingRate == 1:
            return np.ones(rows)
        random = np.random.default_rng([p.seed % 2**63, number + 1, *block.place])
        return (
            random.poisson(p.subsamplingRate, rows) if p.bootstrap else random.random(rows) < p.subsamplingRate
        ) * 1.0

    def _pass(
        self, work: Sequence[tuple[int, Tree, Array, Array]], target: Callable[[Binned], Array], block: Binned
    ) -> tuple[Array, ...]:
        y = target(block)
        return tuple(
            self._histograms(tree, nodes, tried, block, y, self._counts(block, number))
            for number, tree, nodes, tried in work
        )

    def grow(self, blocks: Blocks[Binned], numbers: range, target: Callable[[Binned], Array]) -> list[Tree]:
        """A pass serves as many nodes of all the trees as `maxMemoryInMB` has room for."""
        random = np.random.default_rng([self._p.seed % 2**63, numbers.start])
        trees = {number: self._leaves(np.zeros((1, self._width))) for number in numbers}
        open_nodes = {number: np.zeros(1, np.intp) for number in numbers}
        node_bytes = self._tried(1, random).size * self._binning.bins * self._width * 8
        room = max((self._p.maxMemoryInMB << 20) // (8 * node_bytes), 1)  # choosing a split makes several copies
        for _ in range(max(self._p.maxDepth, 1)):
            groups: list[list[tuple[int, Array]]] = []
            used = room
            for number, nodes in open_nodes.items():
                for start in range(0, len(nodes), room):
                    if (used := used + len(part := nodes[start : start + room])) > room:
                        groups.append([])
                        used = len(part)
                    groups[-1].append((number, part))
                open_nodes[number] = nodes[:0]
            for group in groups:
                work = [(number, trees[number], nodes, self._tried(len(nodes), random)) for number, nodes in group]
                for (number, _, nodes, features), sums in zip(
                    work, blocks.sum(functools.partial(self._pass, work, target))
                ):
                    trees[number], impure = self._split(trees[number], nodes, features, sums)
                    open_nodes[number] = np.append(open_nodes[number], impure)
        return list(trees.values())


def pruned(tree: Tree) -> Tree:
    """Without the splits whose two leaves predict the same class."""
    classes, features = tree.values.argmax(axis=1), tree.features.copy()
    for node in np.flatnonzero(features != LEAF)[::-1]:
        left = tree.lefts[node]
        if features[left] == features[left + 1] == LEAF and classes[left] == classes[left + 1]:
            features[node] = LEAF
    return tree._replace(features=features)


def residuals(loss: str, trees: Sequence[Tree], weights: Sequence[float], block: Binned) -> Array:
    """What the next boosted tree learns: the label at first, and then the loss's downward slope."""
    y = 2 * block.y - 1 if loss == "logistic" else block.y
    if not trees:
        return y
    done, margins = block.memo.get("margins", (0, 0))
    if done > len(trees):
        done, margins = 0, 0
    for tree, weight in zip(trees[done:], weights[done:]):
        margins = margins + weight * tree.values[tree.leaves_of_bins(block.x), 0]
    block.memo["margins"] = len(trees), margins
    if loss == "logistic":
        return 2 * y * (1 - np.tanh(y * margins))
    return 2 * (y - margins) if loss == "squared" else np.where(y < margins, -1.0, 1.0)
