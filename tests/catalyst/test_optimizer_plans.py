"""Each rule against the golden plans in `optimizer_plans/`. Run with `UPDATE_PLANS=1` to rewrite them.

A case starts with `== RULE fires` or `== RULE stays`, then comments and SQL. "Before" is the optimized plan with that
rule excluded, or the analyzed plan if the rule is required.
"""

import os
import re
from pathlib import Path

import pytest

from sparksql.catalyst import plans as p
from sparksql.catalyst.analysis import AnalysisContext, analyze
from sparksql.catalyst.display import plan_text
from sparksql.catalyst.optimizer import Estimator, optimize
from sparksql.catalyst.optimizer.batches import BATCHES
from sparksql.catalyst.parser import parse_schema, parse_statement
from sparksql.catalyst.relation import ColumnStatistics, Statistics
from sparksql.functions.registry import BUILT_IN
from sparksql.settings import Settings, language
from sparksql.sql.udf import ArrowUDFType, UserDefinedFunction

FILES = sorted((Path(__file__).parent / "optimizer_plans").glob("*.plans"))
REQUIRED = {rule.name for batch in BATCHES for rule in batch.rules if rule.required}


class Table:
    """A column that is given a number holds the integers from 1 to that."""

    is_columnar = True

    def __init__(self, name, schema, rows, **ranges):
        self.name, self.schema, self._rows, self._ranges = name, parse_schema(schema), rows, ranges

    def describe(self):
        return self.name

    def statistics(self, scan):
        known = {c.id: ColumnStatistics(1, self._ranges[c.name]) for c in scan.columns if c.name in self._ranges}
        return Statistics(self._rows, known)


class Files(Table):
    hidden_fields = ()

    def can_narrow(self, ordinal):
        return True

    def narrowed(self, types):
        return Files(f"{self.name} as {', '.join(kind.simpleString() for kind in types.values())}", "a INT", self._rows)


class Tables:
    _all = (
        Files("visits", "who STRUCT<name: STRING, age: INT, town: STRING>", 100),
        Table("t", "a INT, b INT, s STRING, big BIGINT, id INT NOT NULL", 100),
        Table("u", "x INT, y INT, f DOUBLE", 100),
        Table(
            "sales",
            "item INT, shop INT, day INT, units INT, note STRING",
            10**7,
            item=10**5,
            shop=1000,
            day=1000,
            units=100,
        ),
        Table("items", "item_id INT, size INT", 10**5, item_id=10**5, size=500),
        Table("shops", "shop_id INT, town INT", 1000, shop_id=1000, town=50),
        Table("stock", "stocked INT, stocker INT", 4 * 10**5, stocked=10**5, stocker=1000),
        Table("days", "day_id INT, month INT", 10**5, day_id=10**5, month=4000),
    )

    def lookup(self, parts, settings):
        return next((p.Scan.of(table) for table in self._all if (table.name,) == parts), None)

    def names(self):
        return [table.name for table in self._all]


class PythonFunctions:
    """Any name is a function. `batched` takes an iterator."""

    def __init__(self):
        self._made = {}

    def variable(self, parts, settings):
        return None

    def routine(self, name):
        kind = ArrowUDFType.SCALAR_ITER if name == "batched" else ArrowUDFType.SCALAR
        return self._made.setdefault(name, UserDefinedFunction(lambda values: values, "int", name, kind))


def analyzed(sql):
    context = AnalysisContext(Settings(), BUILT_IN, Tables(), definitions=PythonFunctions())
    return analyze(parse_statement(sql, Settings()), context)


def optimized(sql, excluded=""):
    settings = Settings({language.CHECK_PLANS.key: "true", language.EXCLUDED_RULES.key: excluded})
    return optimize(analyzed(sql), settings, BUILT_IN, Estimator())


def text_of(plan):
    """Only the second and later columns of one name get a number."""
    ids = {}

    def renumbered(match):
        namesakes = ids.setdefault(match[1], {})
        number = namesakes.setdefault(match[2], len(namesakes) + 1)
        return match[1] if number == 1 else f"{match[1]}#{number}"

    return re.sub(r"(\w*\)?)#(\d+)", renumbered, plan_text(plan))


def cases_in(path):
    """The rule, whether it fires, and the case's text up to its plans."""
    for block in re.split(r"(?m)^(?=== )", path.read_text())[1:]:
        _, rule, outcome = block.split(maxsplit=3)[:3]
        yield rule, outcome == "fires", block.partition("\n--")[0].strip()


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_golden_plans(path):
    blocks = []
    for rule, fires, head in cases_in(path):
        sql = "\n".join(line for line in head.splitlines()[1:] if not line.startswith("#"))
        before = text_of(analyzed(sql) if rule in REQUIRED else optimized(sql, excluded=rule))
        after = text_of(optimized(sql))
        assert (before != after) == fires, f"{head}\n{before}\n{after}"
        blocks.append(f"{head}\n-- before\n{before}\n-- after\n{after}\n" if fires else f"{head}\n-- plan\n{after}\n")
    if os.environ.get("UPDATE_PLANS"):
        path.write_text("\n".join(blocks))
    assert "\n".join(blocks) == path.read_text()


def test_every_rule_has_golden_plans():
    rules = {rule.name for batch in BATCHES for rule in batch.rules} | {"infer_predicates", "simplify_outer_joins"}
    cases = {(rule, fires) for path in FILES for rule, fires, _ in cases_in(path)}
    assert cases == {(rule, True) for rule in rules} | {(rule, False) for rule in rules - REQUIRED}


@pytest.mark.parametrize(
    ("sql", "rows"),
    [
        ("SELECT * FROM sales WHERE day > 100 AND day <= 200", 10**6),
        ("SELECT * FROM sales WHERE shop IN (1, 2) AND units <> 5", 19_800),
        ("SELECT * FROM sales JOIN items ON item = item_id WHERE size = 1", 20_000),
        ("SELECT * FROM sales JOIN items ON item = item_id WHERE size = 1 AND units = 1", 200),
        ("SELECT * FROM sales JOIN items ON item = item_id WHERE item <= 1000", 10**5),
        ("SELECT * FROM sales JOIN stock ON item = stocked AND shop = stocker", 10**7),
        ("SELECT * FROM sales JOIN days ON day = day_id WHERE month = 7", 250_000),
        ("SELECT * FROM sales WHERE shop IN (SELECT shop_id FROM shops WHERE town = 1)", 200_000),
        ("SELECT * FROM items LEFT JOIN (SELECT * FROM shops WHERE town = 1) ON size = shop_id", 10**5),
        ("SELECT shop, units, count(*) FROM sales GROUP BY shop, units", 10**5),
        ("SELECT DISTINCT item_id, size FROM sales JOIN items ON item = item_id", 10**5),
        ("SELECT * FROM range(10, 1000, 10) UNION ALL (SELECT a FROM t LIMIT 50 OFFSET 80)", 119),
    ],
)
def test_estimated_rows(sql, rows):
    assert Estimator().rows(optimized(sql)) == pytest.approx(rows, rel=0.05)


def test_estimated_columns():
    plan, estimator = optimized("SELECT day, units FROM sales WHERE day <= 10"), Estimator()
    assert estimator.column(plan, plan.output[0].id)[:3] == (1, 10, pytest.approx(10))
    assert estimator.bytes(plan) == pytest.approx(8 * 10**5)
