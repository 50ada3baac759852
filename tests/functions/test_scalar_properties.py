"""The vectorised kernels agree with plain Python, on sliced columns with NULLs."""

import datetime
import decimal
import re

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Attribute, Literal
from sparksql.catalyst.function import CallSite
from sparksql.columnar.values import from_internal_values, internal_values
from sparksql.errors import PySparkException
from sparksql.functions.evaluator import evaluate
from sparksql.functions.families.datetimes import calendar
from sparksql.functions.families.patterns.matching import regex
from sparksql.functions.registry import BUILT_IN
from sparksql.settings import Settings

quick = settings(derandomize=True, max_examples=40, deadline=None)
texts = st.text("ab é😀", max_size=7)
small = st.integers(-9, 9)
INTS = t.ArrayType(t.INT)
arrays = st.lists(st.none() | st.integers(0, 3), max_size=5).map(tuple)


def rows_of(*values):
    return st.lists(st.tuples(*[st.none() | value for value in values]), min_size=1, max_size=12)


def call(name, rows, *args, conf=None):
    """A type among `args` stands for the next column of `rows`, and a string or an int for a constant."""
    columns, bound = {}, []
    for arg in args:
        if isinstance(arg, t.DataType):
            values = [row[len(columns)] for row in rows]
            bound.append(Attribute("c", arg, True, len(columns)))
            columns[len(columns)] = from_internal_values([values[-1], *values], arg).slice(1)
        else:
            bound.append(Literal(arg, t.STRING if isinstance(arg, str) else t.INT))
    expression = BUILT_IN.resolve(name, bound, CallSite(Settings(conf)))
    (result,) = evaluate([expression], columns, len(rows))
    result.validate(full=True)
    return internal_values(result, expression.data_type)


def check(name, model, rows, *args):
    assert call(name, rows, *args) == [None if None in row else model(*row) for row in rows]


@quick
@given(rows_of(texts, small, small))
def test_substring_counts_characters(rows):
    def model(text, position, count):
        start = len(text) + position if position < 0 else max(position - 1, 0)
        return text[max(start, 0) : max(start + count, 0)]

    check("substring", model, rows, t.STRING, t.INT, t.INT)


@quick
@given(rows_of(texts, st.text("aé", min_size=1, max_size=2), small))
def test_searches_find_overlapping_needles(rows):
    def places(text, needle):
        return [place for place in range(len(text)) if text.startswith(needle, place)]

    def instr(text, needle, start):
        found = places(text, needle)
        forwards, backwards = [p for p in found if p >= start - 1], [p for p in found if p <= len(text) + start]
        return next(iter(forwards if start > 0 else backwards[::-1]), -1) + 1 if start else 0

    def substring_index(text, needle, count):
        found = places(text, needle)
        if not count or abs(count) > len(found):
            return text if count else ""
        return text[: found[count - 1]] if count > 0 else text[found[count] + len(needle) :]

    check("instr", instr, rows, t.STRING, t.STRING, t.INT)
    check("substring_index", substring_index, rows, t.STRING, t.STRING, t.INT)


@quick
@given(rows_of(texts, texts))
def test_levenshtein_matches_the_textbook_table(rows):
    def model(left, right):
        row = list(range(len(right) + 1))
        for letter in left:
            above, row = row, [row[0] + 1]
            for place, other in enumerate(right):
                row.append(min(above[place] + (letter != other), above[place + 1] + 1, row[-1] + 1))
        return row[-1]

    check("levenshtein", model, rows, t.STRING, t.STRING)


@pytest.mark.parametrize("case", ["upper", "lower"])
def test_case_mapping_is_unicodes_full_one(case):
    exactly = getattr(str, case)
    letters = [letter for letter in map(chr, range(0x1F000)) if exactly(letter) != letter]
    check(case, exactly, [(f"A{letter}",) for letter in letters], t.STRING)


def test_case_mapping_keeps_malformed_bytes():
    attribute = Attribute("c", t.STRING, True, 0)
    expression = BUILT_IN.resolve("upper", [attribute], CallSite(Settings()))
    (result,) = evaluate([expression], {0: pa.array([b"a\xff", b"\xc3\xa9"]).view(pa.string())}, 2)
    assert result.view(pa.binary()).to_pylist() == [b"A\xff", "É".encode()]


@quick
@given(rows_of(st.text("a%_.\né", max_size=4), st.lists(st.sampled_from(["a", "é", ".", "%", "_", "\\%"]), max_size=4)))
def test_like(rows):
    def model(text, pattern):
        parts = [{"%": ".*", "_": "."}.get(part, re.escape(part[-1])) for part in re.findall(r"\\.|.", pattern)]
        return re.fullmatch("".join(parts), text, re.DOTALL) is not None

    check(
        "like", model, [(text, None if parts is None else "".join(parts)) for text, parts in rows], t.STRING, t.STRING
    )


atoms = st.sampled_from(["a", "b", "é", ".", r"\w", r"\s", "[^a]", "^", "$", r"\b", r"\B"])
patterns = st.recursive(
    atoms,
    lambda inner: (
        st.builds("{}{}".format, inner, inner)
        | st.builds("({}|{})".format, inner, inner)
        | st.builds("({}){}".format, inner, st.sampled_from(["?", "*", "+", "+?", "{2}"]))
    ),
    max_leaves=5,
)


@settings(quick, max_examples=120)
@given(rows_of(st.text("ab é\n", max_size=6)), patterns)
def test_both_regex_engines_agree(rows, pattern):
    slow = f"(?=){pattern}"
    assert regex(slow).re2 is None
    for name, *rest in [
        ("rlike",),
        ("regexp_extract", min(regex(pattern).groups, 1)),
        ("regexp_replace", "<$0>"),
        ("regexp_count",),
        ("split", -1),
    ]:
        assert call(name, rows, t.STRING, pattern, *rest) == call(name, rows, t.STRING, slow, *rest), name


@pytest.mark.parametrize("pattern", [r"\Ga", "(?x)a b", "(?<=a+)b", r"\p{InGreek}", "(" * 200 + ")" * 200])
def test_untranslated_constructs_are_refused(pattern):
    with pytest.raises(PySparkException) as caught:
        call("rlike", [("a",)], t.STRING, pattern)
    assert caught.value.getCondition() == "NOT_SUPPORTED_BY_SPARKSQL"


ties = st.builds(lambda units, scale: float(f"{units}5e-{scale}"), st.integers(-(10**15), 10**15), st.integers(0, 6))


@settings(quick, max_examples=150)
@given(rows_of(ties | st.floats(-1e18, 1e18)), st.integers(-3, 6))
def test_doubles_round_as_their_decimal_text(rows, digits):
    for name, rounding in (("round", decimal.ROUND_HALF_UP), ("bround", decimal.ROUND_HALF_EVEN)):
        step = decimal.Decimal(1).scaleb(-digits)
        expected = [None if x is None else float(decimal.Decimal(repr(x)).quantize(step, rounding)) for (x,) in rows]
        assert call(name, rows, t.DOUBLE, digits) == expected


def test_calendar_matches_numpy_over_all_dates():
    days = np.concatenate([np.arange(-150_000, 150_000), np.linspace(-(2**31), 2**31 - 1, 50_000, dtype=np.int64)])
    months = days.astype("M8[D]").astype("M8[M]")
    year, month, day = calendar.civil(days)
    assert (12 * (year - 1970) + month - 1 == months.astype(np.int64)).all()
    assert (day - 1 == days - months.astype("M8[D]").astype(np.int64)).all()
    assert (calendar.first_day(year, month) + day - 1 == days).all()


@quick
@given(
    rows_of(st.datetimes(datetime.datetime(1900, 1, 1))),
    st.sampled_from(["yyyy-MM-dd'T'HH:mm:ss.SSSSSSXXX", "MMMM d y G h:m:s a SSSSSS O", "yyyyDDDkkmmss[.SSSSSS]Z"]),
)
def test_timestamps_are_read_back_as_written(rows, pattern):
    epoch, conf = datetime.datetime(1970, 1, 1), {"spark.sql.session.timeZone": "America/Los_Angeles"}
    micros = [None if moment is None else (moment - epoch) // datetime.timedelta.resolution for (moment,) in rows]
    written = call("date_format", [(one,) for one in micros], t.TIMESTAMP, pattern, conf=conf)
    assert call("to_timestamp", [(text,) for text in written], t.STRING, pattern) == micros


def test_lenient_parsing_is_refused_rather_than_null():
    conf = {"spark.sql.legacy.timeParserPolicy": "LEGACY", "spark.sql.ansi.enabled": "false"}
    assert call("to_date", [("1970-01-03",)], t.STRING, "yyyy-MM-dd", conf=conf) == [2]
    with pytest.raises(PySparkException, match="leniently"):
        call("to_date", [("1970-1-3",)], t.STRING, "yyyy-MM-dd", conf=conf)


@quick
@given(rows_of(arrays, arrays))
def test_arrays_as_sets(rows):
    def distinct(values):
        return tuple(dict.fromkeys(values))

    check("concat", lambda a, b: a + b, rows, INTS, INTS)
    check("array_union", lambda a, b: distinct(a + b), rows, INTS, INTS)
    check("array_intersect", lambda a, b: distinct(x for x in a if x in b), rows, INTS, INTS)
    check("array_except", lambda a, b: distinct(x for x in a if x not in b), rows, INTS, INTS)


@quick
@given(rows_of(arrays))
def test_array_order(rows):
    check("sort_array", lambda a: tuple(sorted(a, key=lambda x: -1 if x is None else x)), rows, INTS)
    check("reverse", lambda a: a[::-1], rows, INTS)
    check("array_max", lambda a: max((x for x in a if x is not None), default=None), rows, INTS)


@quick
@given(rows_of(st.text(max_size=40), arrays))
def test_a_hash_does_not_depend_on_other_rows(rows):
    for name in ("hash", "xxhash64"):
        assert call(name, rows, t.STRING, INTS) == [call(name, [row], t.STRING, INTS)[0] for row in rows]
