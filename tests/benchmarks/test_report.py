from pathlib import Path
from xml.etree import ElementTree

import pytest

pytest.importorskip("psutil")

from benchmarks import chart, report
from benchmarks.processes import Run
from benchmarks.worker import Sample

CASES = ["q1", "q2", "q3"]


def run(engine, *seconds, mode="parquet", wrong=()):
    """The first pass takes twice as long. None leaves a query out."""
    times = dict(zip(CASES, seconds))
    return Run(
        engine,
        mode,
        Path("log"),
        samples={case: [Sample(case, 2 * s, [], None), Sample(case, s, [], None)] for case, s in times.items() if s},
        problems=dict.fromkeys(wrong, "gave other rows"),
        left_out={case for case, s in times.items() if s is None},
    )


OURS = run("sparksql", 0.5, 1.0, 0.5)


def test_the_faster_peer_in_total_and_query_by_query():
    total, behind = report.peer_lines([OURS, run("duckdb", 0.2, 2.0, 0.8), run("polars", 3.0, 0.75, 0.05)], CASES)
    assert total.endswith("in total duckdb, 3,000 ms, 1.50x; query by query 1,000 ms, 0.50x")
    assert behind.endswith(": q1 2.5 times (500 to 200 ms)")


@pytest.mark.parametrize("polars", [run("polars", 0.2, None, 1.0), run("polars", 0.2, 0.2, 1.0, wrong=["q2"])])
def test_a_peer_gains_nothing_by_a_missing_or_wrong_answer(polars):
    total, _ = report.peer_lines([OURS, run("duckdb", 1.0, 2.0, 1.0), polars], CASES)
    assert total.endswith("in total duckdb, 4,000 ms, 2.00x; query by query 3,200 ms, 1.60x")


def test_totals_cover_the_same_queries_for_every_engine():
    table = report.timing_table([OURS, run("polars", 1.0, None, 2.0)], CASES, {"held-out": ["q3"]})
    lines = [" ".join(line.split()) for line in table.splitlines()]
    assert "total, warm 2,000 n/a" in lines
    assert "total, held-out 500 2,000 4.00x" in lines
    assert "total, the 2 that all run 1,000 3,000 3.00x" in lines
    assert "right answers 3/3 2/2" in lines


def test_the_chart_joins_files_and_draws_no_bar_for_wrong_answers():
    def summary(*runs):
        return {
            "benchmark": "a<b",
            "scale": 1,
            "machine": {"cores": 2},
            "runs": [report.as_json(r, CASES) for r in runs],
        }

    peers = summary(run("duckdb", 1.0, 2.0, 1.0), run("polars", 0.1, 0.1, 0.1, wrong=["q1"]))
    svg = ElementTree.fromstring(chart.draw([peers, summary(OURS, run("sparksql", 0.5, 0.25, 0.25, mode="scancache"))]))
    assert [float(bar.get("width")) for bar in svg.findall("{*}rect")] == [100, 200, 0, 50, 100, 0, 25, 100, 0]
    assert svg.find("{*}text").text == "a<b at scale 1: 3 queries on 2 cores"
