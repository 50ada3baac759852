"""The compiled matcher gives what Python's `re` gives for the same pattern."""

import os
from random import Random

import pytest

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Attribute, Literal
from sparksql.catalyst.function import CallSite
from sparksql.columnar.values import from_internal_values, internal_values
from sparksql.functions.compiled.backtracking import search
from sparksql.functions.evaluator import evaluate
from sparksql.functions.families.patterns import pieces
from sparksql.functions.families.patterns.matching import Regex, regex
from sparksql.functions.families.strings.text import Text
from sparksql.functions.registry import BUILT_IN
from sparksql.settings import Settings

ATOMS = ["a", "b", "ab", "/", ".", "[ab]", "[^/]", r"\w", r"\s", "é", "(?i:A)"]
ASSERTIONS = ["^", "$", r"\b", r"\B", r"\z"]
COUNTS = ["", "", "", "?", "*", "+", "??", "*?", "+?", "{2}", "{1,2}", "{0,2}?", "{2,}"]
COLUMN = Attribute("x", t.STRING, True, 0)


def random_pattern(random, depth=2):
    parts = []
    for _ in range(random.randint(1, 3)):
        if random.random() < 0.12:
            parts.append(random.choice(ASSERTIONS))
        elif depth and random.random() < 0.4:
            branches = "|".join(random_pattern(random, depth - 1) for _ in range(random.randint(1, 2)))
            parts.append(f"({random.choice(['', '', '?:'])}{branches}){random.choice(COUNTS)}")
        else:
            parts.append(random.choice(ATOMS) + random.choice(COUNTS))
    return "".join(parts)


def results(name, texts, *constants):
    arguments = [Literal(value, t.INT if isinstance(value, int) else t.STRING) for value in constants]
    call = BUILT_IN.resolve(name, [COLUMN, *arguments], CallSite(Settings({})))
    array = from_internal_values(["cut off", *texts], t.STRING)[1:]
    return internal_values(evaluate([call], {0: array}, len(texts))[0], call.data_type)


def test_random_patterns(monkeypatch):
    random = Random(0)
    texts = ["".join(random.choices("aaabb/ A", k=random.randint(0, 7))) for _ in range(40)]
    texts += [None, "ab\n", "a\r\n", "aé", "éab/", "a\u2028", "b\x85"]
    monkeypatch.setattr(pieces, "_PART_BYTES", 128)
    for _ in range(int(os.environ.get("RANDOM_PATTERNS", 80))):
        found = regex(pattern := random_pattern(random))
        group = random.randint(0, found.groups)
        calls = [
            ("regexp_extract", pattern, group),
            ("regexp_extract_all", pattern, group),
            ("regexp_replace", pattern, f"<${group}é>"),
            ("split", pattern),
            ("rlike", pattern),
        ]
        with monkeypatch.context() as patch:
            patch.setattr(found, "re2", None)
            expected = [results(name, texts, *constants) for name, *constants in calls]
        with monkeypatch.context() as patch:
            patch.setattr(pieces, "LEAST_COMPILED_ROWS", 1)
            assert [results(name, texts, *constants) for name, *constants in calls] == expected, pattern


@pytest.mark.parametrize(
    ("pattern", "hard"), [("(a+)+b", "a" * 60), ("(?:a|x)*b", "a" * 5000 + "b"), ("[^/]+b", "éb"), ("b$", "b\n")]
)
def test_hard_rows_are_left_undecided(pattern, hard):
    found, text = Regex(pattern), Text(from_internal_values(["aab", hard, "c"], t.STRING))
    assert search(found.machine, found.groups, text.data, text.offsets, True).undecided.tolist() == [False, True, False]


def test_a_large_batch_with_many_matches_and_hard_rows():
    texts = ["1,2;" * 10, "a" * 60, "é,b"] * 1000
    assert results("regexp_replace", texts, "(a+)+b|[,;]", "") == ["12" * 10, "a" * 60, "éb"] * 1000
    assert results("regexp_extract", ["a" * 60, "a" * 60, "aab"] * 1000, "(a+)+b", 1) == ["", "", "aa"] * 1000
