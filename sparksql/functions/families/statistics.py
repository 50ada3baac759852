"""Variances, correlation, regression and higher moments, all from sums of products of deviations."""

from __future__ import annotations

from sparksql.catalyst import expressions as e
from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Expression, Literal
from sparksql.catalyst.function import CallSite
from sparksql.functions.entries import rewrite
from sparksql.functions.families.aggregates import COMOMENT, MOMENT, SUM, apply, average, count, only_rows, unless
from sparksql.functions.signature import NUMERIC

_ONE = {"col": t.DOUBLE}
_TWO = {"col1": t.DOUBLE, "col2": t.DOUBLE}
_POINTS = {"y": t.DOUBLE, "x": t.DOUBLE}
_NUMBERS = {"y": NUMERIC, "x": NUMERIC}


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
    spreads = _spread(site, x, y), _spread(site, y, x)
    scale = apply(site, "sqrt", apply(site, "*", *spreads))
    ratio = apply(site, "try_divide", COMOMENT.aggregate(site, [x, y], t.DOUBLE), scale)
    is_flat = [e.Comparison("=", spread, Literal(0.0, t.DOUBLE)) for spread in spreads]
    return unless(e.Or((e.Comparison("<=", count(site, x, y), Literal(1, t.LONG)), *is_flat)), ratio)


def _spread(site: CallSite, value: Expression, partner: Expression) -> Expression:
    """It counts only complete pairs, and has both arguments so that DISTINCT sees the same pairs."""
    return COMOMENT.aggregate(site, [value, value, partner], t.DOUBLE)


@rewrite("skewness", args=_ONE, examples={"skewness(1)": None}, is_aggregate=True)
def skewness(site: CallSite, x: Expression) -> Expression:
    """The skewness of a whole population. It is NULL if all values are equal."""
    squares, cubes = COMOMENT.aggregate(site, [x, x], t.DOUBLE), MOMENT.aggregate(site, [x], t.DOUBLE, power=3)
    scale = apply(site, "sqrt", apply(site, "*", apply(site, "*", squares, squares), squares))
    return apply(site, "try_divide", apply(site, "*", apply(site, "sqrt", count(site, x)), cubes), scale)


@rewrite("kurtosis", args=_ONE, examples={"kurtosis(1)": None}, is_aggregate=True)
def kurtosis(site: CallSite, x: Expression) -> Expression:
    """The kurtosis of a whole population, less that of a normal distribution. It is NULL if all values are equal."""
    squares, fourths = COMOMENT.aggregate(site, [x, x], t.DOUBLE), MOMENT.aggregate(site, [x], t.DOUBLE, power=4)
    ratio = apply(site, "try_divide", apply(site, "*", count(site, x), fourths), apply(site, "*", squares, squares))
    return apply(site, "-", ratio, Literal(3.0, t.DOUBLE))


@rewrite("regr_count", args=_NUMBERS, examples={"regr_count(1, NULL)": 0}, is_aggregate=True)
def regression_count(site: CallSite, y: Expression, x: Expression) -> Expression:
    """The number of points, which are the rows where neither argument is NULL."""
    return count(site, y, x)


@rewrite("regr_avgx", args=_NUMBERS, examples={"regr_avgx(1, 2)": 2.0}, is_aggregate=True)
def regression_mean_x(site: CallSite, y: Expression, x: Expression) -> Expression:
    """The mean of `x` where `y` is not NULL."""
    return average(only_rows(site, e.is_not_null(y)), x)


@rewrite("regr_avgy", args=_NUMBERS, examples={"regr_avgy(1, 2)": 1.0}, is_aggregate=True)
def regression_mean_y(site: CallSite, y: Expression, x: Expression) -> Expression:
    """The mean of `y` where `x` is not NULL."""
    return regression_mean_x(site, x, y)


@rewrite("regr_sxx", args=_POINTS, examples={"regr_sxx(1, 2)": 0.0}, is_aggregate=True)
def regression_sxx(site: CallSite, y: Expression, x: Expression) -> Expression:
    """The sum of the squared deviations of `x`, where `y` is not NULL."""
    return COMOMENT.aggregate(only_rows(site, e.is_not_null(y)), [x, x], t.DOUBLE)


@rewrite("regr_syy", args=_POINTS, examples={"regr_syy(1, 2)": 0.0}, is_aggregate=True)
def regression_syy(site: CallSite, y: Expression, x: Expression) -> Expression:
    """The sum of the squared deviations of `y`, where `x` is not NULL."""
    return regression_sxx(site, x, y)


@rewrite("regr_sxy", args=_POINTS, examples={"regr_sxy(1, 2)": 0.0}, is_aggregate=True)
def regression_sxy(site: CallSite, y: Expression, x: Expression) -> Expression:
    """The sum of the products of the deviations of `y` and `x`."""
    return COMOMENT.aggregate(site, [y, x], t.DOUBLE)


@rewrite("regr_slope", args=_POINTS, examples={"regr_slope(1, 2)": None}, is_aggregate=True)
def regression_slope(site: CallSite, y: Expression, x: Expression) -> Expression:
    """The slope of the least-squares line. It is NULL if all `x` are equal."""
    return apply(site, "try_divide", regression_sxy(site, y, x), _spread(site, x, y))


@rewrite("regr_intercept", args=_POINTS, examples={"regr_intercept(1, 2)": None}, is_aggregate=True)
def regression_intercept(site: CallSite, y: Expression, x: Expression) -> Expression:
    """The least-squares line's `y` where `x` is 0. It is NULL if all `x` are equal."""
    points = count(site, y, x)
    # The sum reads only its first argument. The other makes DISTINCT see pairs.
    mean_y, mean_x = (
        apply(
            site,
            "try_divide",
            SUM.aggregate(only_rows(site, e.is_not_null(pair[1])), pair, t.DOUBLE, mode=site.mode),
            points,
        )
        for pair in ((y, x), (x, y))
    )
    return apply(site, "-", mean_y, apply(site, "*", regression_slope(site, y, x), mean_x))


@rewrite("regr_r2", args=_POINTS, examples={"regr_r2(1, 2)": None}, is_aggregate=True)
def regression_fit(site: CallSite, y: Expression, x: Expression) -> Expression:
    """The share of the variance of `y` that the least-squares line explains. It is NULL if all `x` are equal."""
    xx, yy, xy = _spread(site, x, y), _spread(site, y, x), regression_sxy(site, y, x)
    share = apply(site, "try_divide", apply(site, "*", xy, xy), apply(site, "*", xx, yy))
    is_flat = [e.Comparison("=", spread, Literal(0.0, t.DOUBLE)) for spread in (xx, yy)]
    return e.CaseWhen(tuple(is_flat), (Literal(None, t.DOUBLE), Literal(1.0, t.DOUBLE)), share)
