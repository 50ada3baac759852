"""How a DataFrame shows itself: as text, in a notebook and as a plot."""

from __future__ import annotations

import html
from typing import TYPE_CHECKING

import pyarrow as pa

from sparksql.catalyst.plans import Limit
from sparksql.settings import frames
from sparksql.sql.arguments import expect
from sparksql.sql.conversion import to_text
from sparksql.sql.dataframe.actions import Actions

if TYPE_CHECKING:
    from sparksql.sql.plot import PySparkPlotAccessor

_SHOWN_CHARACTERS = 20


class DisplayMethods(Actions):
    def _first_rows(self, count: int) -> tuple[pa.Table, str]:
        """With a remark if there are more."""
        count = max(count, 0)
        table = self._table(Limit(count + 1, self._plan))
        remark = f"only showing top {count} {'row' if count == 1 else 'rows'}" if table.num_rows > count else ""
        return table.slice(0, min(count, table.num_rows)), remark

    def show(self, n: int = 20, truncate: bool | int = True, vertical: bool = False) -> None:
        """Prints the first `n` rows. `truncate` cuts values to 20 characters, or to as many as it says."""
        expect("n", n, int)
        expect("vertical", vertical, bool)
        if not (isinstance(truncate, str) and truncate.isdecimal()):
            expect("truncate", truncate, bool, int, float)
        table, remark = self._first_rows(n)
        width = _SHOWN_CHARACTERS if truncate is True else int(truncate)
        text = to_text.table_text(table, self._plan.schema, self._session._settings, width, vertical)
        print("(0 rows)" if vertical and not table.num_rows else text + remark)

    def _displayed(self, count: int) -> dict[str, str]:
        """The first rows, by media type."""
        schema, settings = self._plan.schema, self._session._settings
        (table, remark), width = self._first_rows(count), settings[frames.DISPLAYED_CHARACTERS]

        def line(tag: str, texts: tuple[str, ...] | list[str], most: int) -> str:
            cells = [html.escape(to_text._cut(text.translate(to_text._ESCAPES), most)) for text in texts]
            return f"<tr>{''.join(f'<{tag}>{cell}</{tag}>' for cell in cells)}</tr>\n"

        rows = "".join(line("td", row, width) for row in zip(*to_text.column_texts(table, schema, settings)))
        ending = remark and f"{remark}\n"
        return {
            "text/plain": to_text.table_text(table, schema, settings, width) + remark,
            "text/html": f"<table border='1'>\n{line('th', schema.names, 0)}{rows}</table>\n{ending}",
        }

    def _shown_eagerly(self) -> dict[str, str]:
        settings = self._session._settings
        return self._displayed(settings[frames.DISPLAYED_ROWS]) if settings[frames.EAGER_DISPLAY] else {}

    def _repr_html_(self) -> str | None:
        return self._shown_eagerly().get("text/html")

    def _ipython_display_(self) -> None:
        """Runs the query once, where IPython would ask for the text and then for the HTML."""
        from IPython.display import display

        display(self._shown_eagerly() or {"text/plain": super().__repr__()}, raw=True)

    def __repr__(self) -> str:
        return self._shown_eagerly().get("text/plain") or super().__repr__()

    @property
    def plot(self) -> PySparkPlotAccessor:
        from sparksql.sql.plot import PySparkPlotAccessor

        return PySparkPlotAccessor(self)
