"""Generated code reads and writes variants exactly as Python does, and never trusts their bytes."""

import json

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sparksql.catalyst import types as t
from sparksql.columnar.values import from_internal_values
from sparksql.errors import PySparkException
from sparksql.functions.families.variant.casts import converted
from sparksql.functions.families.variant.encoding import decode, encode
from sparksql.functions.families.variant.nodes import Nodes
from sparksql.functions.families.variant.parsing import parse_compiled, parse_each
from sparksql.functions.families.variant.printing import print_compiled, print_each
from sparksql.functions.families.variant.schemas import _type_of

QUICK = settings(derandomize=True, deadline=None, max_examples=60, database=None)
LEAVES = st.none() | st.booleans() | st.integers(-(10**39), 10**39) | st.floats(allow_nan=False) | st.text(max_size=70)
TREES = st.recursive(
    LEAVES, lambda inner: st.lists(inner) | st.dictionaries(st.text("abé\n", max_size=2), inner), max_leaves=8
)
USUAL = [
    "0",
    " -128 ",
    "[127, 128, -32769, 2147483648, 9223372036854775807, 9223372036854775808]",
    "[0.0, -0.0, 1.50, 0.000000001, 0.0000000001, 1234567890.123456789]",
    "[0.0, -100.0, 1.50, 0.005, 10.01, -7]",
    "[1e2, -1.5E-3, 0e0, 9e+22]",
    json.dumps(["", "x" * 63, "y" * 64, "z" * 65, 'é€😀\x00\x1f"\\/']),
    json.dumps({f"key {n * 7919 % 400}": [n, {"key 1": None}] for n in range(400)}),
    json.dumps(list(range(14_000))),
    "[" * 200 + "]" * 200,
]


def assert_agree(texts):
    texts = pa.array(texts, pa.string())
    quick, slow = parse_compiled(texts), parse_each(texts, strict=False)
    assert quick.drop_null().equals(slow.filter(quick.is_valid()))
    variants = slow.drop_null()
    printed = print_compiled(variants)
    assert printed.drop_null().equals(print_each(variants, "UTC").filter(printed.is_valid()))
    shapes = print_compiled(variants, masks=True)
    stand_ins = parse_each(shapes.drop_null(), strict=True)
    for one, other in zip(stand_ins.to_pylist(), variants.filter(shapes.is_valid()).to_pylist(), strict=True):
        assert _type_of(decode(*one.values())) == _type_of(decode(*other.values()))
    return quick, printed


def test_usual_documents_need_no_python():
    quick, printed = assert_agree(USUAL)
    assert not quick.null_count
    assert printed.is_null().to_pylist() == [place in (2, 3, 5) for place in range(len(USUAL))]


@QUICK
@given(st.lists(TREES, max_size=4), st.booleans(), st.integers(0, 60), st.sampled_from('{}[]",:\\0-.eu '))
def test_both_ways_agree(trees, escapes, place, stray):
    texts = [json.dumps(tree, ensure_ascii=escapes) for tree in trees]
    cut = [text[:place] for text in texts]
    assert_agree([*texts, None, *cut, *[text[:place] + stray + text[place + 1 :] for text in texts]])


@QUICK
@given(st.dictionaries(st.sampled_from("abc"), TREES))
def test_a_field_is_the_variant_of_its_value(tree):
    variants = parse_each(pa.array(["1", json.dumps(tree, allow_nan=True), None]), strict=False)[1:]
    whole = variants[0].as_py()
    fields = {} if whole is None else decode(*whole.values())
    for key in "abc":
        found, missing = Nodes.of(variants).step(key).variants().to_pylist()
        assert missing is None and (found is not None) == (key in fields)
        assert found is None or decode(*found.values()) == fields[key]


def test_the_bytes_are_sparks(spark):
    variant = spark.sql("""SELECT parse_json('{"b":1.50,"a":[300,"x",{}]}')""").first()[0]
    assert variant.value.hex() == "02020100060014200296000000030300030508102c010578020000"
    assert variant.metadata == b"\x01\x02\x00\x01\x02ba"


def test_damaged_bytes_give_a_value_or_a_named_error():
    value, metadata = encode({"a": [1, "x" * 70, {"b": None}], "b": 2.5})
    damaged = [(value[:size], metadata) for size in range(0, 30, 2)] + [(value, metadata[:size]) for size in range(7)]
    damaged += [(value[:at] + b"\xff" + value[at + 1 :], metadata) for at in range(16)]
    damaged += [(value, metadata[:at] + b"\xff" + metadata[at + 1 :]) for at in range(7)]
    readers = (
        print_compiled,
        lambda column: print_each(column, "UTC"),
        lambda column: converted(Nodes.of(column).step("a").step(1), t.STRING, False, "UTC"),
        lambda column: converted(Nodes.of(column), t.MapType(t.STRING, t.ArrayType(t.VARIANT)), False, "UTC"),
    )
    conditions = set()
    for pair in damaged:
        for read in readers:
            try:
                read(from_internal_values([pair], t.VARIANT)).validate()
            except PySparkException as failure:
                conditions.add(failure.getCondition())
    assert {"MALFORMED_VARIANT"} <= conditions <= {"MALFORMED_VARIANT", "UNKNOWN_PRIMITIVE_TYPE_IN_VARIANT"}


def test_exploding_a_wide_object_does_not_copy_its_keys_for_each_field():
    column = parse_each(pa.array([json.dumps({f"key {n}": [n] for n in range(2000)})]), strict=True)
    nodes = Nodes.of(column)
    _, keys, parts = nodes.parts(nodes.kinds > 0)
    assert len(keys) == 2000 and parts.variants().nbytes < 2 * column.nbytes


def test_deep_nesting_is_refused_by_name(spark):
    with pytest.raises(PySparkException, match="more than 200 levels"):
        spark.sql("SELECT try_parse_json(repeat('[', 201) || repeat(']', 201))").collect()


def test_many_rows_mix_both_ways(spark):
    text = """CASE id % 4 WHEN 0 THEN NULL WHEN 1 THEN '{' WHEN 2 THEN '{"a": 1e300}' ELSE '{"a": ' || id || '}' END"""
    frame = spark.range(4000).selectExpr(f"try_parse_json({text}) AS v").selectExpr("v:a::double", "string(v)")
    expected = [[(None, None), (None, None), (1e300, '{"a":1.0E300}'), (n, f'{{"a":{n}}}')][n % 4] for n in range(4000)]
    assert frame.collect() == expected
    parsed = spark.range(4000).selectExpr(f"try_parse_json({text}) AS v")
    assert parsed.selectExpr("schema_of_variant_agg(v)").first() == ("OBJECT<a: DOUBLE>",)


@QUICK
@given(
    st.lists(st.sampled_from(['"', "\\", "u", "d800", r"\ud83d", r"\ude00", r"\n", "é", "x" * 17, "\t"]), max_size=6)
)
def test_escapes_are_read_alike(pieces):
    assert_agree([form % "".join(pieces) for form in ('"%s"', '{"%s": 1}', '["%s')])
