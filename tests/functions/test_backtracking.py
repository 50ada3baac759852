"""The compiled matchers give what Python's `re` gives for the same pattern."""

import os
from random import Random

import numpy as np
import pyarrow as pa
import pytest

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Attribute, Literal
from sparksql.catalyst.function import CallSite
from sparksql.codegen.match_codes import Answer
from sparksql.columnar.values import from_internal_values, internal_values
from sparksql.functions.compiled.automata import answers_of
from sparksql.functions.compiled.backtracking import search
from sparksql.functions.evaluator import evaluate
from sparksql.functions.families.patterns import pieces, screening
from sparksql.functions.families.patterns.automaton import automaton_of
from sparksql.functions.families.patterns.matching import Regex, regex
from sparksql.functions.families.strings.text import Text
from sparksql.functions.families.strings.utf8 import repaired_text
from sparksql.functions.registry import BUILT_IN
from sparksql.settings import Settings

ATOMS = ["a", "b", "ab", "/", ".", "[ab]", "[^/]", r"\w", r"\s", "é", "(?i:A)"]
WIDE_ATOMS = [*ATOMS, "(?s:.)", r"\n", "[а-я]", "€", "[^€]", "😀", "\ufffd", r"\p{Lu}", "(?iu:É)"]
ASSERTIONS = ["^", "$", r"\b", r"\B", r"\z"]
COUNTS = ["", "", "", "?", "*", "+", "??", "*?", "+?", "{2}", "{1,2}", "{0,2}?", "{2,}"]
COLUMN = Attribute("x", t.STRING, True, 0)


def random_pattern(random, depth=2, atoms=ATOMS):
    parts = []
    for _ in range(random.randint(1, 3)):
        if random.random() < 0.12:
            parts.append(random.choice(ASSERTIONS))
        elif depth and random.random() < 0.4:
            branches = "|".join(random_pattern(random, depth - 1, atoms) for _ in range(random.randint(1, 2)))
            parts.append(f"({random.choice(['', '', '?:'])}{branches}){random.choice(COUNTS)}")
        else:
            parts.append(random.choice(atoms) + random.choice(COUNTS))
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
            ("regexp_count", pattern),
            ("regexp_instr", pattern),
            ("rlike", pattern),
        ]
        with monkeypatch.context() as patch:
            patch.setattr(found, "re2", None)
            expected = [results(name, texts, *constants) for name, *constants in calls]
        with monkeypatch.context() as patch:
            patch.setattr(screening, "LEAST_COMPILED_ROWS", 1)
            assert [results(name, texts, *constants) for name, *constants in calls] == expected, pattern


@pytest.mark.parametrize(
    ("pattern", "hard"), [("(a+)+b", "a" * 60), ("(?:a|x)*b", "a" * 5000 + "b"), ("[^/]+b", "éb"), ("b$", "b\n")]
)
def test_hard_rows_are_left_undecided(pattern, hard):
    found, text = Regex(pattern), Text(from_internal_values(["aab", hard, "c"], t.STRING))
    matches = search(found.machine, found.groups, text.data, text.offsets, True, np.ones(3, np.bool_))
    assert matches.undecided.tolist() == [False, True, False]


def test_a_large_batch_with_many_matches_and_hard_rows():
    texts = ["1,2;" * 10, "a" * 60, "é,b"] * 1000
    assert results("regexp_replace", texts, "(a+)+b|[,;]", "") == ["12" * 10, "a" * 60, "éb"] * 1000
    assert results("regexp_extract", ["a" * 60, "a" * 60, "aab"] * 1000, "(a+)+b", 1) == ["", "", "aa"] * 1000


def random_texts(random, count):
    """Some are not UTF-8."""
    rare = [*"\n\r\x85\u2028éÉ©яЯ€—😀😁\0", "\udcff", "\udcc3", "\udc80"]
    alphabets = ["aaabb/ A", [*"aaabb/ A" * 2, *rare], rare]
    return [
        "".join(random.choices(random.choice(alphabets), k=random.choice([0, 1, 2, 3, 8, 17]))) for _ in range(count)
    ]


def test_the_automaton_answers_as_python_does():
    random, decided, asked = Random(1), 0, 0
    texts = [text for text in random_texts(random, 400) if repaired_text(text) == text]
    array = pa.array(["cut off", *texts, "cut off"])[1:-1]
    for _ in range(int(os.environ.get("RANDOM_PATTERNS", 50))):
        pattern = random.choice(["{}", "{}", "^{}", "(?:{})$", r"{}\z", "^{}$"]).format(
            random_pattern(random, 1, WIDE_ATOMS)
        )
        if (found := Regex(pattern)).steps is None or (automaton := automaton_of(found.steps)) is None:
            continue
        for text, answer in zip(texts, answers_of(automaton, array).tolist()):
            assert answer in (Answer.UNKNOWN, bool(found.python.search(text))), (pattern, text)
            decided, asked = decided + (answer != Answer.UNKNOWN), asked + 1
    assert decided > 0.7 * asked > 0


def test_large_batches_answer_as_small_ones_do(monkeypatch):
    random = Random(2)
    texts = [None, *random_texts(random, 300), None]
    for _ in range(int(os.environ.get("RANDOM_PATTERNS", 30))):
        like = "".join(
            random.choices(["%", "%", "_", "_", "a", "b", "é", "\n", "\ufffd", "\\_"], k=random.randint(0, 5))
        )
        calls = [("like", like), ("rlike", random_pattern(random, 1, WIDE_ATOMS))]
        expected = [results(name, texts, pattern) for name, pattern in calls]
        with monkeypatch.context() as patch:
            patch.setattr(screening, "LEAST_COMPILED_ROWS", 1)
            assert [results(name, texts, pattern) for name, pattern in calls] == expected, calls


@pytest.mark.parametrize("pattern", ["a[ab]{14}c", "(?:a{200}){200}", "(?=a)a[ab]{14}c"])
def test_a_pattern_with_no_automaton(pattern):
    steps = regex(pattern).steps
    assert steps is None or automaton_of(steps) is None
    assert results("rlike", ["a" * 15 + "c", "c"] * 1100, pattern) == ["200" not in pattern, False] * 1100


def test_rare_text_that_spans_rows_is_no_match():
    texts = ["some words"] * 50 + ["a ze", "", "bra 1", "zebra", "zebra 2", "x" * 300 + "zebra 3"]
    assert results("rlike", texts * 40, r"zebra \d") == ([False] * 54 + [True] * 2) * 40
