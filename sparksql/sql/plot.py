"""`df.plot`: plotly figures. The engine summarises or samples the rows, so only what is drawn leaves it."""

from __future__ import annotations

import functools
import importlib
import itertools
import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from sparksql.catalyst import types as t
from sparksql.errors import error
from sparksql.settings import frames
from sparksql.sql.arguments import expect, illegal, names_in
from sparksql.sql.column import Column, call

_KINDS = ("area", "bar", "barh", "box", "density", "hist", "kde", "line", "pie", "scatter")
_KDE_POINTS = 1000

Names = str | Sequence[str] | None


def _plotly(module: str) -> Any:
    try:
        return importlib.import_module(f"plotly.{module}")
    except ImportError:
        raise error("PACKAGE_NOT_INSTALLED", what="plot", extra="plot") from None


class PySparkPlotAccessor:
    """Each method gives a plotly `Figure`, and hands further keywords to plotly."""

    def __init__(self, data: Any) -> None:
        self.data = data
        self._most = data._session._settings[frames.PLOTTED_ROWS]

    def __call__(self, kind: str = "line", backend: str | None = None, **kwargs: Any) -> Any:
        if backend not in (None, "plotly"):
            raise error("UNSUPPORTED_PLOT_BACKEND", backend=backend)
        if kind not in _KINDS:
            raise error("UNSUPPORTED_PLOT_KIND", kind=kind, known=", ".join(_KINDS))
        return getattr(self, kind)(**kwargs)

    def _first(self) -> Any:
        return self.data.limit(self._most).toPandas()

    def _spread(self) -> Any:
        """Rows at even steps, in their order."""
        numbered = self.data.zipWithIndex("plotted row")
        step = max(1, math.ceil(self.data.count() / self._most))
        return numbered.filter(numbered[-1] % step == 0).drop(numbered[-1]).toPandas()

    def line(self, x: str, y: Names, **kwargs: Any) -> Any:
        return _plotly("express").line(self._spread(), x=x, y=y, **kwargs)

    def area(self, x: str, y: Names, **kwargs: Any) -> Any:
        return _plotly("express").area(self._spread(), x=x, y=y, **kwargs)

    def scatter(self, x: str, y: Names, **kwargs: Any) -> Any:
        return _plotly("express").scatter(self._first(), x=x, y=y, **kwargs)

    def bar(self, x: str, y: Names, **kwargs: Any) -> Any:
        return _plotly("express").bar(self._first(), x=x, y=y, **kwargs)

    def barh(self, x: Names, y: Names, **kwargs: Any) -> Any:
        return _plotly("express").bar(self._first(), x=x, y=y, orientation="h", **kwargs)

    def pie(self, x: str, y: str | None = None, subplots: bool = False, **kwargs: Any) -> Any:
        """With `subplots`, `y` may be left out for one pie per numeric column."""
        if y is None and not subplots:
            raise error("ARGUMENT_REQUIRED", name="y", when="unless `subplots` is set")
        rows = self._first()
        pies = [_plotly("express").pie(rows, names=x, values=name, **kwargs) for name in self._numbers(y)]
        if not subplots:
            return pies[0]
        figure = _plotly("subplots").make_subplots(cols=len(pies), specs=[[{"type": "domain"}] * len(pies)])
        for place, pie in enumerate(pies, 1):
            figure.add_trace(pie.data[0], row=1, col=place)
        return figure

    def _numbers(self, column: Names) -> dict[str, Column]:
        """The named columns, or all numeric ones, with NULL for what is not finite."""
        numeric = [field.name for field in self.data.schema if isinstance(field.dataType, t.NumericType)]
        found = {}
        for name in numeric if column is None else names_in("column", column):
            if name not in numeric:
                raise error("PLOT_INVALID_TYPE_COLUMN", name=name)
            value = self.data[self.data.columns.index(name)].cast(t.DOUBLE)
            found[name] = call("when", call("abs", value) < math.inf, value)
        if not found:
            raise error("CANNOT_BE_EMPTY", method="plot", item="numeric column")
        return found

    def _extent(self, columns: dict[str, Column]) -> tuple[float, float]:
        ends = self.data.agg(*[call(end, value) for value in columns.values() for end in ("min", "max")]).first()
        known = [end for end in ends if end is not None] or [0.0]
        return (min(known), max(known)) if min(known) < max(known) else (known[0] - 0.5, known[0] + 0.5)

    def hist(self, column: Names = None, bins: int = 10, **kwargs: Any) -> Any:
        expect("bins", bins, int)
        if bins < 1:
            raise error("VALUE_NOT_POSITIVE", name="bins", value=bins)
        objects, columns = _plotly("graph_objects"), self._numbers(column)
        low, high = self._extent(columns)
        spans = list(itertools.pairwise(np.linspace(low, high, bins + 1).tolist()))
        labels = [f"[{round(start, 9)}, {round(stop, 9)}{']' if stop == high else ')'}" for start, stop in spans]
        figure = objects.Figure(layout={"barmode": "stack", "xaxis_title": "value", "yaxis_title": "count"})
        for name, value in columns.items():
            place = call("least", call("width_bucket", value, low, high, bins), bins)
            counts = dict(self.data.filter(value.isNotNull()).groupBy(place).count().collect())
            heights = [counts.get(number, 0) for number in range(1, bins + 1)]
            figure.add_trace(objects.Bar(x=[sum(span) / 2 for span in spans], y=heights, name=name, text=labels))
        return figure.update_layout(**kwargs)

    def box(
        self, column: Names = None, whis: float = 1.5, precision: float = 0.01, boxpoints: Any = "suspectedoutliers"
    ) -> Any:
        """The quartiles are exact, whatever `precision` allows."""
        objects = _plotly("graph_objects")
        figure = objects.Figure(layout={"yaxis_title": "value"})
        for place, (name, value) in enumerate(self._numbers(column).items()):
            quartiles, mean = self.data.agg(
                call("percentile_approx", value, [0.25, 0.5, 0.75]), call("avg", value)
            ).first()
            if quartiles is None:
                continue
            q1, median, q3 = quartiles
            is_inside = value.between(q1 - whis * (q3 - q1), q3 + whis * (q3 - q1))
            low, high = self.data.filter(is_inside).agg(call("min", value), call("max", value)).first()
            farthest = self.data.filter(~is_inside).sort(call("abs", value - median).desc()).limit(self._most)
            outliers = [row[0] for row in farthest.select(value).collect()] if boxpoints else []
            marks = {"q1": q1, "median": median, "q3": q3, "mean": mean, "lowerfence": low, "upperfence": high}
            shape = {mark: [number] for mark, number in marks.items()}
            points = [outliers] if outliers else None
            figure.add_trace(objects.Box(x=[place], name=name, y=points, boxpoints=boxpoints, **shape))
        return figure

    def kde(
        self, bw_method: float, column: Names = None, ind: Sequence[float] | int | None = None, **kwargs: Any
    ) -> Any:
        """A Gaussian kernel density, with `bw_method` as the bandwidth, at the points `ind` or at that many."""
        expect("bw_method", bw_method, int, float)
        if bw_method <= 0:
            raise illegal("bw_method", bw_method, "a number above zero")
        columns = self._numbers(column)
        if ind is None or isinstance(ind, int):
            low, high = self._extent(columns)
            ind = np.linspace(low - (high - low) / 2, high + (high - low) / 2, ind or _KDE_POINTS).tolist()
        points = list(map(float, ind))
        curves = [{"index": points, "Density": self._density(value, points, bw_method)} for value in columns.values()]
        table = {key: functools.reduce(operator.add, [curve[key] for curve in curves]) for key in curves[0]}
        names = [name for name in columns for _ in points]
        figure = _plotly("express").line(
            table | {"names": names}, x="index", y="Density", **{"color": "names"} | kwargs
        )
        return figure.update_layout(xaxis_title=None)

    density = kde

    def _density(self, value: Column, points: list[float], width: float) -> list[float]:
        pairs = self.data.select(value.alias("value"), call("explode", points).alias("point"))
        distance = (pairs.value - pairs.point) / width
        means = dict(pairs.groupBy("point").agg(call("avg", call("exp", -distance * distance / 2))).collect())
        return [(means.get(point) or 0.0) / (width * math.sqrt(2 * math.pi)) for point in points]
