"""Models against the numbers that Spark gave for the same rows."""

import json
import runpy
from pathlib import Path

import pytest

cases = runpy.run_path(str(Path(__file__).with_name("cases.py")))
BENCH = cases["Bench"]("sparksql")
RECORDED = json.loads(cases["RECORDED"].read_text())


@pytest.fixture
def run(spark):
    return lambda name: cases["CASES"][name](BENCH.on(spark))


@pytest.mark.parametrize("name", cases["EXACT"])
def test_closed_forms_and_trees_give_sparks_numbers(run, name):
    assert run(name) == pytest.approx(RECORDED[name], rel=1e-8, abs=1e-10)


@pytest.mark.parametrize("name", cases["ITERATED"])
def test_optimisers_reach_sparks_optimum(run, name):
    assert run(name) == pytest.approx(RECORDED[name], rel=1e-3, abs=1e-4)


@pytest.mark.parametrize("name", cases["RANDOM"])
def test_random_models_have_sparks_quality(run, name):
    assert run(name) == pytest.approx(RECORDED[name], rel=0.05)


@pytest.mark.parametrize("name", cases["TEXTUAL"])
def test_rows_print_as_sparks(run, name):
    assert run(name) == RECORDED[name]
