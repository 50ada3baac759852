"""Linear and logistic regression. Features are centered and scaled through the coefficients, never in the rows."""

from __future__ import annotations

import functools
from collections.abc import Callable
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np

from sparksql.ml.linalg.vectors import Array
from sparksql.ml.training.blocks import Blocks, Examples, Moments, inverse, scatter_matrix

_MOST_NORMAL_FEATURES = 4096


class Solution(NamedTuple):
    coefficients: Array  # a row for each output
    intercepts: Array
    history: list[float]
    variances: Array | None = None  # of the coefficients and then the intercept, for errors of unit variance


def _penalties(p: SimpleNamespace, strength: float, scale: Array) -> tuple[Array, Array]:
    """The L1 and L2 weight of each scaled coefficient."""
    unit = np.ones(len(scale)) if p.standardization else scale
    return strength * p.elasticNetParam * unit, strength * (1 - p.elasticNetParam) * unit**2


def _minimized(
    loss: Callable[[Array], tuple[float, Array]], start: Array, l1: Array, l2: Array, iterations: int, tolerance: float
) -> tuple[Array, list[float]]:
    """L-BFGS-B. A value under an L1 penalty is a difference of two that are at least 0, which makes that smooth."""
    from scipy import optimize

    split, size, history = np.flatnonzero(l1), len(start), list[float]()

    def joined(parts: Array) -> Array:
        values = parts[:size].copy()
        values[split] -= parts[size:]
        return values

    def objective(parts: Array) -> tuple[float, Array]:
        value, gradient = loss(values := joined(parts))
        value += l2 @ values**2 / 2 + l1[split] @ (parts[split] + parts[size:])
        gradient = gradient + l2 * values
        if not history:
            history.append(float(value))
        return value, np.concatenate([gradient + l1, (l1 - gradient)[split]])

    def note(intermediate_result: optimize.OptimizeResult) -> None:
        history.append(float(intermediate_result.fun))

    first = np.concatenate([start, np.zeros(len(split))])
    if not iterations:
        return start, [float(objective(first)[0])]
    bounds = optimize.Bounds(np.concatenate([np.where(l1 > 0, 0, -np.inf), first[size:]])) if len(split) else None
    options = {"maxiter": iterations, "gtol": tolerance / 10, "ftol": tolerance**2}
    found = optimize.minimize(
        objective, first, method="L-BFGS-B", jac=True, bounds=bounds, options=options, callback=note
    )
    return joined(found.x), history


def _block_loss(
    pointwise: Callable[[Array, Examples], tuple[float, Array]], coefficients: Array, intercepts: Array, block: Examples
) -> tuple[float, Array, Array]:
    """`pointwise` turns the margins, a row for each output, into the loss and its slope at each."""
    if len(coefficients) == 1:
        loss, slopes = pointwise(block.x @ coefficients[0] + intercepts[0], block)
        return loss, (slopes @ block.x)[None], slopes.sum(keepdims=True)
    loss, slopes = pointwise(coefficients @ block.x.T + intercepts[:, None], block)
    return loss, slopes @ block.x, slopes.sum(axis=1)


def _descended(
    blocks: Blocks[Examples],
    pointwise: Callable[[Array, Examples], tuple[float, Array]],
    moments: Moments,
    intercepts: Array,
    strength: float,
    p: SimpleNamespace,
) -> Solution:
    scale, center, outputs = inverse(moments.deviation()), moments.mean * p.fitIntercept, len(intercepts)
    varying = np.flatnonzero(scale)  # hashed features are mostly constant, and the optimiser need not carry those

    def unscaled(values: Array) -> tuple[Array, Array]:
        coefficients = np.zeros((outputs, len(scale)))
        coefficients[:, varying] = values[outputs:].reshape(outputs, -1) * scale[varying]
        return coefficients, values[:outputs] - coefficients @ center

    def loss(values: Array) -> tuple[float, Array]:
        total, by_feature, by_output = blocks.sum(functools.partial(_block_loss, pointwise, *unscaled(values)))
        by_feature = (by_feature[:, varying] - np.outer(by_output, center[varying])) * scale[varying]
        return total / moments.weight, np.append(by_output * p.fitIntercept, by_feature) / moments.weight

    l1, l2 = (np.append(np.zeros(outputs), np.tile(each, outputs)) for each in _penalties(p, strength, scale[varying]))
    start = np.append(intercepts if p.fitIntercept else np.zeros(outputs), np.zeros(outputs * len(varying)))
    values, history = _minimized(loss, start, l1, l2, p.maxIter, p.tol)
    return Solution(*unscaled(values), history)


def _binomial(margins: Array, block: Examples) -> tuple[float, Array]:
    small = np.exp(-np.abs(margins))
    losses = np.log1p(small) + np.maximum(margins, 0) - block.y * margins
    probabilities = 0.5 + np.copysign(1 / (1 + small) - 0.5, margins)
    return float(np.einsum("i,i", block.w, losses)), block.w * (probabilities - block.y)


def _multinomial(margins: Array, block: Examples) -> tuple[float, Array]:
    own = block.y.astype(np.intp), np.arange(len(block.y))
    margins = margins - margins.max(axis=0)
    slopes = np.exp(margins)
    totals = slopes.sum(axis=0)
    slopes *= block.w / totals
    slopes[own] -= block.w
    return float(np.einsum("i,i", block.w, np.log(totals) - margins[own])), slopes


def logistic(
    blocks: Blocks[Examples], moments: Moments, classes: Array, multinomial: bool, p: SimpleNamespace
) -> Solution:
    """`classes` holds the weight of each."""
    if p.fitIntercept and np.count_nonzero(classes) == 1:
        certain = np.where(classes > 0, np.inf, 0) if multinomial else np.array([-np.inf if classes[0] else np.inf])
        return Solution(np.zeros((len(certain), len(moments.mean))), certain, [0.0])
    if not multinomial:
        odds = np.log([classes[1] / classes[0]]) if p.fitIntercept else np.zeros(1)
        return _descended(blocks, _binomial, moments, odds, p.regParam, p)
    found = _descended(blocks, _multinomial, moments, np.log1p(classes) - np.log1p(classes).mean(), p.regParam, p)
    # Adding the same to every class changes no probability, so Spark picks the solution that sums to zero.
    coefficients = found.coefficients - (p.regParam == 0) * found.coefficients.mean(axis=0)
    return Solution(coefficients, found.intercepts - found.intercepts.mean(), found.history)


def least_squares(blocks: Blocks[Examples], p: SimpleNamespace) -> Solution:
    """As in Spark, the label is scaled too, and the two solvers differ in whether deviations are those of a sample."""
    moments, labels = blocks.sum(lambda b: (Moments.of(b.x, b.w), Moments.of(b.y[:, None], b.w)))
    size, mean = len(moments.mean), labels.mean[0]
    is_normal = p.solver != "l-bfgs" and size <= _MOST_NORMAL_FEATURES
    unit = labels.deviation(not is_normal)[0]
    if not unit and (p.fitIntercept or not mean):
        return Solution(np.zeros((1, size)), labels.mean, [0.0])
    unit = unit or abs(mean)
    if is_normal:
        found = _by_normal_equations(blocks, moments, mean, unit, p)
    else:

        def squared(margins: Array, block: Examples) -> tuple[float, Array]:
            errors = margins - block.y / unit
            return float(np.einsum("i,i,i", block.w, errors, errors)) / 2, block.w * errors

        found = _descended(blocks, squared, moments, labels.mean / unit, p.regParam / unit, p)
    return found._replace(coefficients=found.coefficients * unit, intercepts=found.intercepts * unit)


def _by_normal_equations(
    blocks: Blocks[Examples], moments: Moments, mean: float, unit: float, p: SimpleNamespace
) -> Solution:
    scale, center, mean = inverse(moments.deviation(False)), moments.mean * p.fitIntercept, mean * p.fitIntercept
    squares, products = scatter_matrix(blocks, center, mean)
    squares, products = squares * np.outer(scale, scale) / moments.weight, products * scale / (unit * moments.weight)
    l1, l2 = _penalties(p, p.regParam / unit, scale)
    history, variances = [0.0], None
    if l1.any():

        def loss(values: Array) -> tuple[float, Array]:
            return 0.5 + values @ squares @ values / 2 - products @ values, squares @ values - products

        values, history = _minimized(loss, np.zeros(len(scale)), l1, l2, p.maxIter, p.tol / 100)
    else:
        inverted = np.linalg.pinv(squares + np.diag(l2), 1e-13, hermitian=True)
        values, inverted = inverted @ products, inverted * np.outer(scale, scale) / moments.weight
        variances = np.append(inverted.diagonal(), [1 / moments.weight + center @ inverted @ center] * p.fitIntercept)
    return Solution((values * scale)[None], np.array([mean / unit - values * scale @ center]), history, variances)
