"""What a notebook sees: tables, the magic, the progress bar and plots."""

import math
import sys
import types

import duckdb
import pytest

import sparksql
from sparksql.errors import AnalysisException, PySparkException
from sparksql.sql import SparkSession
from sparksql.sql.notebook import CellProgress


@pytest.fixture
def shown(monkeypatch):
    """What was displayed, with a stand-in for IPython that starts no threads and writes no history."""
    outputs = []

    def display(bundle, **options):
        outputs.append(bundle)
        return types.SimpleNamespace(update=display)

    monkeypatch.setitem(sys.modules, "IPython.display", types.SimpleNamespace(display=display))
    return outputs


def test_a_table_is_shown_on_request_with_its_cells_escaped(spark):
    session = spark.newSession()
    frame = session.createDataFrame([('<i>\n&"' + "x" * 30,), (None,), ("",)], ["<b>"])
    assert (frame._repr_html_(), repr(frame)) == (None, "DataFrame[<b>: string]")
    session.conf.set("spark.sql.repl.eagerEval.enabled", True)
    session.conf.set("spark.sql.repl.eagerEval.maxNumRows", 2)
    assert frame._repr_html_() == (
        "<table border='1'>\n<tr><th>&lt;b&gt;</th></tr>\n<tr><td>&lt;i&gt;\\n&amp;&quot;xxxxxxxxxx...</td></tr>\n"
        "<tr><td>NULL</td></tr>\n</table>\nonly showing top 2 rows\n"
    )


def test_the_magic_binds_variables_and_keeps_its_result(spark, shown):
    magics, variables = [], {"least": 1, "text": "' OR true --", "int": object()}
    shell = types.SimpleNamespace(user_ns=variables, register_magic_function=lambda run, *_: magics.append(run))
    sparksql.load_ipython_extension(shell)
    query = "SELECT id, :text AS text, CAST(NULL AS STRUCT<a:int>) AS s FROM range(4) WHERE id > :least"
    magics[0]("found --limit 1 --view magic_rows", f"SELECT 1; {query};")
    assert variables["found"].collect() == [(2, "' OR true --", None), (3, "' OR true --", None)]
    assert SparkSession.active().catalog.dropTempView("magic_rows")
    assert shown[0]["text/plain"].endswith("only showing top 1 row")
    with pytest.raises(AnalysisException, match="UNBOUND_SQL_PARAMETER"):
        magics[0]("SELECT :unknown")
    with pytest.raises(PySparkException, match="--limit ROWS"):
        magics[0]("--limit many", "SELECT 1")


def test_the_progress_bar_is_wiped(shown):
    bar = CellProgress(None, sys.stderr)
    bar.stop()
    bar._show("[=>  ]")
    bar.stop()
    assert [output["text/html"] for output in shown] == ["<pre>[=&gt;  ]</pre>", ""]


def test_another_engine_reads_a_frame(spark):
    numbers = spark.range(5)
    assert duckdb.from_arrow(numbers).sum("id").fetchall() == [(10,)]


def test_plots_summarise_in_the_engine(spark):
    pytest.importorskip("plotly")
    frame = spark.range(3000).selectExpr("id", "CASE id WHEN 0 THEN 1e6 WHEN 1 THEN double('nan') ELSE id END AS `x.y`")
    assert frame.plot.hist("id", bins=3).data[0].y == (1000, 1000, 1000)
    assert list(frame.plot(kind="line", x="id", y="x.y").data[0].x) == list(range(0, 3000, 3))
    box = frame.plot.box("x.y").data[0]
    assert (box.median, box.lowerfence, box.upperfence, list(box.y[0])) == ((1501,), (2,), (2999,), [1e6])
    assert spark.range(1).plot.kde(2, ind=[0]).data[0].y[0] == pytest.approx(1 / (2 * math.sqrt(2 * math.pi)))
    with pytest.raises(PySparkException, match="PLOT_INVALID_TYPE_COLUMN"):
        frame.plot.hist("absent")
