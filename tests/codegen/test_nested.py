"""Loops read structs, arrays and maps as kernels do, however they are sliced and whatever lies under their NULLs."""

import math
from random import Random

import numpy as np
import pyarrow as pa
import pytest

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Attribute
from sparksql.catalyst.lambdas import Lambda
from sparksql.catalyst.parser import parse_schema
from sparksql.codegen import taking
from sparksql.codegen.loop import LoopBuilder
from sparksql.codegen.output import OutputLoop, OutputRun
from sparksql.codegen.program import is_compilable
from sparksql.columnar.arrays import arrow_type, make_batch
from sparksql.columnar.values import from_internal_values, internal_values
from sparksql.errors import PySparkException
from sparksql.functions.evaluator import evaluate, evaluate_constant
from sparksql.functions.families.collections import spans

SCHEMA = """
    i int, w string, ints array<int>, reals array<double>, words array<string>, flags array<boolean>,
    grid array<array<int>>, lines array<struct<name: string, price: decimal(30, 2), tags: array<string>>>,
    named map<string, string>, by_real map<double, struct<n: int>>, lists map<int, array<int>>,
    s struct<n: int, inner: struct<w: string, ok: boolean, ints: array<int>>, nothing: void>
"""
LEAVES = {
    t.INT: [0, 1, 2, -1, -2, 3, 2**31 - 1],
    t.DOUBLE: [0.0, -0.0, 1.5, -2.0, math.nan, math.inf],
    t.STRING: ["", "a", "b", "é", "a longer text"],
    t.BOOLEAN: [True, False],
    t.DecimalType(30, 2): [0, 5, -(10**25)],
    t.NULL: [None],
}
EXPRESSIONS = [
    *("s.n", "s.inner", "s.inner.w", "s.inner.ok", "s.nothing", "s.n IS NULL", "s.inner IS NULL", "size(s.inner.ints)"),
    *("size(named)", "ints IS NULL", "ints[i]", "get(words, i)", "element_at(flags, i)", "try_element_at(reals, -1)"),
    *("try_element_at(ints, i)", "grid[0][1]", "get(get(grid, i), 0)", "get(lines, 1).price", "get(lines, 0) IS NULL"),
    *("get(lines.name, 1)", "size(get(lines, 0).tags)", "ints[i + 1]", "CASE WHEN size(ints) > 1 THEN ints[1] END"),
    *("named[w]", "by_real[0d].n", "by_real[double('nan')].n", "get(lists[i], 0)", "map(1, 'x', 2, NULL)[i]"),
    *("map_contains_key(named, w)", "array_contains(map_values(named), 'a')", "array_max(map_keys(lists))"),
    *(
        "array_contains(ints, i)",
        "array_contains(reals, 0d)",
        "array_position(words, w)",
        "array_contains(flags, true)",
    ),
    *("array_position(reals, double('nan'))", "arrays_overlap(ints, array(1, 3))", "array_max(lines.price)"),
    *("arrays_overlap(array('a', NULL), words)", "array_max(reals)", "array_min(reals)", "array_min(words)"),
    *("array_max(flags)", "array_max(slice(ints, i, 2))", "get(slice(words, -2, i), 0)", "size(array_compact(words))"),
    *(
        "exists(ints, x -> x > i)",
        "forall(words, x -> x < w)",
        "exists(ints, x -> 6 / x > 2)",
        "exists(ints, x -> true)",
    ),
    *("exists(lines, x -> array_contains(x.tags, x.name))", "forall(grid, x -> exists(x, y -> y = size(x) + i))"),
    *("size(filter(ints, (x, n) -> x > n))", "size(transform(ints, x -> x + 1))", "exists(words, x -> w LIKE 'a%')"),
    *("array_contains(transform(ints, x -> 6 div x), 6)", "size(filter(ints, x -> x < array_max(ints)))"),
    "array_position(transform(filter(lines, x -> x.price >= 0), (x, n) -> n + length(x.name)), 1)",
    *("ints = s.inner.ints", "words <=> array('a')", "get(grid, 0) = array(i)", "grid <=> array(ints, NULL)"),
    *("slice(reals, 1, 1) = array(0d)", "get(lines, 0) <=> get(lines, 1)", "by_real[0d].n = struct(i).i"),
    *(
        "array_max(array(i, s.n, 1))",
        "get(array(w, 'b', NULL), i)",
        "size(array(6 div i))",
        "array(ints, NULL)[i] IS NULL",
    ),
    *("array_min(coalesce(ints, s.inner.ints, array(7, i)))", "get(IF(6 div i > 2, words, NULL), 1)"),
    *("CASE WHEN i = 0 THEN get(lines, 0) WHEN i > 0 THEN get(lines, 1) END.name", "coalesce(named, named)[w]"),
    *("size(coalesce(s.inner, named_struct('w', w, 'ok', s.inner.ok, 'ints', ints)).ints)", "s.inner = s.inner"),
    "exists(get(array(named_struct('a', ints), NULL), i).a, x -> x = 1)",
    "aggregate(ints, 0, (total, x) -> total + x)",
    "size(filter(ints, x -> x > 0 AND x > aggregate(s.inner.ints, 0L, (total, y) -> total + 6 div y)))",
    "exists(grid, x -> exists(ints, y -> y > array_max(transform(x, z -> 6 div z)) + size(filter(ints, z -> z > i))))",
    "forall(words, x -> exists(words, y -> x < y AND y < array_max(filter(words, z -> 6 div length(z) > 0))))",
    "aggregate(reals, 0d, (total, x) -> total + coalesce(x, 1), total -> total / i)",
    "aggregate(filter(words, x -> x > ''), w, (best, x) -> IF(length(x) > length(best), x, best))",
]


def random_array(random, data_type, rows, may_be_null=True):
    """A slice at every level. NULL structs have fields, and NULL arrays have elements."""
    skipped = random.randrange(10)
    count = rows + skipped
    share = random.choice([0, 0.2]) * may_be_null
    is_null = [random.random() < share for _ in range(count)]
    if not isinstance(data_type, t.NESTED_TYPES):
        values = [None if null else random.choice(LEAVES[data_type]) for null in is_null]
        return from_internal_values(values, data_type)[skipped:]
    form, buffers = arrow_type(data_type), [pa.py_buffer(np.packbits(np.logical_not(is_null), bitorder="little"))]
    if isinstance(data_type, t.StructType):
        children = [random_array(random, field.dataType, count) for field in data_type]
    else:
        most = random.choice([0, 4, 4, 4])
        offsets = np.cumsum([0, *(random.randint(0, most) for _ in range(count))], dtype=np.int32)
        buffers.append(pa.py_buffer(offsets))
        if isinstance(data_type, t.ArrayType):
            children = [random_array(random, data_type.elementType, offsets[-1])]
        else:
            keys = random_array(random, data_type.keyType, offsets[-1], may_be_null=False)
            values = random_array(random, data_type.valueType, offsets[-1])
            children = [pa.StructArray.from_arrays([keys, values], fields=list(form.field(0).type))]
    return pa.Array.from_buffers(form, count, buffers, children=children)[skipped:]


def resolved(spark, sql):
    def folded(node):
        return evaluate_constant(node) if node.foldable and not isinstance(node, Lambda) else node

    return spark.createDataFrame([], SCHEMA).selectExpr(sql)._plan.columns[0].child.rewrite(down=folded)


def outcome(compute, arrays, data_type):
    try:
        return repr([value for part in compute(arrays) for value in internal_values(part, data_type)])
    except PySparkException as failure:
        return failure.getCondition(), failure.getMessageParameters()


@pytest.mark.parametrize("sql", EXPRESSIONS)
def test_emitters_agree_with_kernels(spark, sql):
    expression, random = resolved(spark, sql), Random(sql)
    assert is_compilable(expression)
    inputs = list(dict.fromkeys(expression.find_all(Attribute)))
    run = OutputRun(OutputLoop(LoopBuilder(inputs), [expression]))

    def by_kernel(arrays):
        return evaluate([expression], {column.id: array for column, array in zip(inputs, arrays)}, len(arrays[0]))

    def by_emitter(arrays):
        return [batch.column(0) for batch in run.process(make_batch(arrays, len(arrays[0])))]

    for _ in range(4):
        whole = [random_array(random, column.data_type, 24) for column in inputs]
        # One row's error would hide the other rows.
        for arrays in (
            [[array[row : row + 1] for array in whole] for row in range(12)] if expression.can_fail else [whole]
        ):
            expected = outcome(by_kernel, arrays, expression.data_type)
            assert outcome(by_emitter, arrays, expression.data_type) == expected, arrays
            if isinstance(expected, tuple):
                run = OutputRun(OutputLoop(LoopBuilder(inputs), [expression]))


@pytest.mark.parametrize(
    ("part", "kept"),
    [
        ("aggregate(a, 0L, (total, y) -> total + y) / size(a)", 100_000),
        ("size(filter(a, y -> y > 10))", 10),
        ("array_max(transform(array(1, 2), y -> x * 0 + array_max(a) - y))", 1),
    ],
)
def test_what_all_elements_share_is_computed_once(spark, part, kept):
    """Once for each element would take minutes."""
    spark.conf.set("sparksql.codegen.mode", "always")
    arrays = spark.range(1, 2).selectExpr("sequence(id, 200000) AS a").cache()
    assert arrays.selectExpr(f"size(filter(a, x -> x > {part}))").first()[0] == kept


@pytest.mark.parametrize("key", ["array(x, NULL)", "struct(x, 'a')", "map(1, float(x))", "array(struct(array(x), 1))"])
def test_a_nested_key_has_no_negative_zero(spark, key):
    rows = f"SELECT IF(x IS NULL, NULL, {key}) AS k FROM VALUES (NULL), ({{}}), (0D) AS t(x)"
    mixed, positive = (
        spark.sql(f"SELECT k, count(*) AS n FROM ({rows.format(zero)}) GROUP BY k ORDER BY n").collect()
        for zero in ("-0D", "0D")
    )
    assert repr(mixed) == repr(positive)
    assert [row.n for row in mixed] == [1, 2]


def test_lookups_in_what_a_python_function_gives(spark):
    spark.conf.set("sparksql.codegen.mode", "always")
    spark.udf.register("pair", lambda n: ([n, 1], n), "a array<long>, n long")
    spark.udf.register("both", lambda n: [n, 1], "array<long>")
    found = spark.range(3).selectExpr("pair(id).n", "array_max(pair(id).a)", "size(both(id))", "both(id) IS NULL")
    assert found.collect() == [(0, 1, 2, False), (1, 1, 2, False), (2, 2, 2, False)]


@pytest.mark.parametrize("field", [*parse_schema(SCHEMA), t.StructField("e", t.StructType())], ids=lambda f: f.name)
def test_taking_agrees_with_arrow(field, monkeypatch):
    monkeypatch.setattr(taking, "LEAST_COMPILED_ROWS", 1)
    random = Random(field.name)
    for _ in range(6):
        array, rows = random_array(random, field.dataType, 30), np.array(random.choices(range(30), k=70), np.int32)
        taken = taking.take_values(array, rows)
        taken.validate(full=True)
        assert repr(taken.to_pylist()) == repr(array.take(rows).to_pylist())


@pytest.mark.parametrize(
    "sql",
    [
        *("array_distinct(reals)", "array_except(words, lines.name)", "array_intersect(ints, array(1, NULL, 3))"),
        *("arrays_overlap(ints, s.inner.ints)", "filter(ints, (x, n) -> x > n - i)", "slice(words, -2, 3)"),
        "concat(ints, sequence(1, 20), ints)",
    ],
)
def test_compiled_spans_agree_with_numpy(spark, sql, monkeypatch):
    expression, random = resolved(spark, sql), Random(sql)
    for _ in range(6):
        columns = {column.id: random_array(random, column.data_type, 40) for column in expression.find_all(Attribute)}
        results = []
        for least in (0, 1 << 30):
            monkeypatch.setattr(spans, "_LEAST_COMPILED", least)
            results.append(repr(evaluate([expression], columns, 40)[0].to_pylist()))
        assert results[0] == results[1]


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT s.inner.n, size(a), m['1'], x, count(*) FROM t LATERAL VIEW OUTER explode(a) AS x GROUP BY ALL",
        "SELECT s.inner, rank() OVER (PARTITION BY s.inner.n ORDER BY id) FROM (SELECT * FROM t SORT BY k) LIMIT 9000",
        "SELECT /*+ BROADCAST(l) */ count(l.s.inner), count(r.m['0']) FROM t l FULL JOIN t r ON l.id = r.s.inner.n - 2 "
        "WHERE size(r.a) > 1 OR l.s.inner.n = 1 UNION ALL SELECT 1, 2",
        "SELECT s, struct(k, struct(id % 2, a)), count(DISTINCT s.inner), max(s.inner.n) FROM t GROUP BY 1, 2",
        "SELECT m[k] AS v, count(*), sum(size(a)) FROM t WHERE m[k] IS NOT NULL GROUP BY 1",
        "SELECT top, count(*) FROM (SELECT a, array_max(a) AS top FROM t) WHERE exists(a, x -> x < top) GROUP BY 1",
        "SELECT upper(m['1']), s.inner, array_max(array_distinct(a)) FROM t WHERE s.inner.n = 3 AND id < 200",
        "SELECT count(*) FROM t WHERE exists(split(k, ''), x -> x = m['0']) OR k RLIKE '2$'",
        "SELECT r.s.inner.n, array_max(r.a), r.m[l.k], r.s IS NULL, count(*) "
        "FROM t l LEFT JOIN (SELECT * FROM t WHERE id < 40) r ON l.id % 50 = r.id GROUP BY ALL",
    ],
)
def test_pipelines_agree_with_kernels(spark, sql):
    spark.range(0, 9000, 1, 1).selectExpr(
        "id",
        "string(id % 3) AS k",
        "IF(id % 7 = 0, NULL, slice(array(id % 5, NULL, id % 11), 1, int(id % 4))) AS a",
        "map(string(id % 2), string(id % 13)) AS m",
        "IF(id % 9 = 0, NULL, named_struct('inner', named_struct('n', nullif(id % 4, 0)))) AS s",
    ).cache().createOrReplaceTempView("t")
    results = []
    for mode, excluded in (("never", "push_down_lookups,group_by_fields"), ("always", "")):
        spark.conf.set("spark.sql.optimizer.excludedRules", excluded)
        spark.conf.set("sparksql.codegen.mode", mode)
        results.append(sorted(map(repr, spark.sql(sql).collect())))
    assert results[0] == results[1] != []
