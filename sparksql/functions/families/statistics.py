"""Variances, covariances and correlation, all from one primitive: the sum of products of deviations."""

from __future__ import annotations

from sparksql.catalyst import expressions as e
from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Expression, Literal
from sparksql.catalyst.function import CallSite
from sparksql.functions.entries import rewrite
from sparksql.functions.families.aggregates import COMOMENT, apply, count, unless

_ONE = {"col": t.DOUBLE}
_TWO = {"col1": t.DOUBLE, "col2": t.DOUBLE}


def _covariance(site: CallSite, x: Expression, y: Expression, is_sample: bool) -> Expression:
    rows = apply(site, "-", count(site, *dict.fromkeys((x, y))), Literal(int(is_sample), t.LONG))
    return apply(site, "try_divide", COMOMENT.aggregate(site, [x, y], t.DOUBLE), rows)


@rewrite("var_samp variance", args=_ONE, examples={"var_samp(1)": None}, is_aggregate=True)
def sample_variance(site: CallSite, x: Expression) -> Expression:
    """The variance of a sample. It is NULL for fewer than two values."""
    return _covariance(site, x, x, is_sample=True)


@rewrite("var_pop", args=_ONE, examples={"var_pop(1)": 0.0}, is_aggregate=True)
def population_variance(site: CallSite, x: Expression) -> Expression:
    """The variance of a whole population."""
    return _covariance(site, x, x, is_sample=False)


@rewrite("stddev_samp stddev std", args=_ONE, examples={"stddev_samp(1)": None}, is_aggregate=True)
def sample_deviation(site: CallSite, x: Expression) -> Expression:
    """The standard deviation of a sample. It is NULL for fewer than two values."""
    return apply(site, "sqrt", sample_variance(site, x))


@rewrite("stddev_pop", args=_ONE, examples={"stddev_pop(1)": 0.0}, is_aggregate=True)
def population_deviation(site: CallSite, x: Expression) -> Expression:
    """The standard deviation of a whole population."""
    return apply(site, "sqrt", population_variance(site, x))


@rewrite("covar_samp", args=_TWO, examples={"covar_samp(1, 2)": None}, is_aggregate=True)
def sample_covariance(site: CallSite, x: Expression, y: Expression) -> Expression:
    """The covariance of a sample of pairs."""
    return _covariance(site, x, y, is_sample=True)


@rewrite("covar_pop", args=_TWO, examples={"covar_pop(1, 2)": 0.0}, is_aggregate=True)
def population_covariance(site: CallSite, x: Expression, y: Expression) -> Expression:
    """The covariance of a whole population of pairs."""
    return _covariance(site, x, y, is_sample=False)


@rewrite("corr", args=_TWO, examples={"corr(1, 2)": None}, is_aggregate=True)
def correlation(site: CallSite, x: Expression, y: Expression) -> Expression:
    """Pearson's correlation of the pairs in which neither value is NULL."""
    # Each spread counts only complete pairs, and has both arguments so that DISTINCT sees the same pairs.
    xx, yy, xy = (COMOMENT.aggregate(site, args, t.DOUBLE) for args in ([x, x, y], [y, y, x], [x, y]))
    ratio = apply(site, "/", xy, apply(site, "sqrt", apply(site, "*", xx, yy)))
    return unless(e.Comparison("<=", count(site, x, y), Literal(1, t.LONG)), ratio)
