"""Joins over columns of which nothing is known must not pair rows that the written query keeps apart."""

import itertools

import pytest

from sparksql.catalyst import plans as p
from sparksql.graph import GraphFrame

VERTICES, EDGES = 200, 1000


@pytest.fixture(params=["list", "csv", "checkpoint", "cache to come"])
def graph(request, spark, tmp_path):
    def kept(rows, schema):
        frame = spark.createDataFrame(rows, schema)
        if request.param == "csv":
            frame.write.csv(path := str(tmp_path / frame.columns[0]))
            return spark.read.csv(path, schema)
        if request.param == "cache to come":
            request.addfinalizer(frame.unpersist)
            return frame.cache()
        return frame.localCheckpoint() if request.param == "checkpoint" else frame

    vertices = kept([(n, str(n % 2)) for n in range(VERTICES)], "id INT, c STRING")
    edges = kept([(n % VERTICES, n // 5) for n in range(EDGES)], "src INT, dst INT")
    vertices.createOrReplaceTempView("v")
    edges.createOrReplaceTempView("e")
    return GraphFrame(vertices, edges)


def nodes_of(plan):
    return [plan, *[node for child in plan.children for node in nodes_of(child)]]


def has_edge_in_each_join(frame):
    joins = [node for node in nodes_of(frame._query().optimized) if isinstance(node, p.Join) and node.condition]
    names = [{column.name for node in nodes_of(join) for column in node.output} for join in joins]
    return len(joins) > 1 and all("src" in own for own in names)


def test_a_part_of_a_written_key_is_not_joined_on_alone(spark, graph):
    for sql in [
        "e JOIN v a ON src = a.id JOIN v b ON dst = b.id WHERE a.c = b.c",
        "e JOIN v a ON src = a.id JOIN v b ON a.c = b.c AND dst = b.id",
        "e JOIN v a ON src = a.id JOIN v b ON dst = b.id WHERE upper(a.c) = upper(b.c)",
        "e JOIN v a ON src = a.id JOIN v b ON dst = b.id WHERE a.c <=> b.c",
        "v b JOIN (e JOIN v a ON src = a.id) ON a.c = b.c AND dst = b.id",
    ]:
        assert has_edge_in_each_join(spark.sql(f"SELECT count(*) FROM {sql}")), sql


def test_a_list_of_tables_vouches_for_the_joins_that_spark_makes(spark, graph):
    for terms in itertools.permutations(["src = a.id", "dst = b.id", "a.c = b.c"]):
        for tables in ["e, v a, v b", "v a, e, v b"]:
            assert has_edge_in_each_join(spark.sql(f"SELECT 1 FROM {tables} WHERE {' AND '.join(terms)}"))
    waiting = "SELECT 1 FROM e x, v a, v b, e WHERE x.dst = e.src AND e.src = a.id AND e.dst = b.id AND a.c = b.c"
    assert has_edge_in_each_join(spark.sql(waiting))


def test_an_implied_key_is_not_joined_on(spark, graph):
    assert has_edge_in_each_join(spark.sql("SELECT 1 FROM v a JOIN e ON a.id = src JOIN v b ON src = b.id"))


def test_a_motif_filtered_on_equal_attributes(graph):
    motif = graph.find("(a)-[]->(b)").filter("a.c = b.c")
    assert has_edge_in_each_join(motif)
    assert has_edge_in_each_join(graph.find("(a); (b)-[]->(c); (a)-[]->(b)").filter("a.c = b.c AND b.c = c.c"))
    assert motif.count() == sum(n % 2 == n // 5 % 2 for n in range(EDGES))
