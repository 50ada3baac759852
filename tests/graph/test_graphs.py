"""Graph algorithms against NetworkX."""

import itertools
import random

import networkx as nx
import pytest

from sparksql.errors import PySparkException, PySparkValueError
from sparksql.graph import GraphFrame
from sparksql.graph.lib import AggregateMessages as AM
from sparksql.graph.lib import Pregel
from sparksql.sql import functions as F


def framed(spark, graph, kind):
    vertices = spark.createDataFrame([(node, len(str(node))) for node in graph], f"id {kind}, size INT")
    return GraphFrame(vertices, spark.createDataFrame(list(graph.edges()), f"src {kind}, dst {kind}"))


@pytest.fixture(params=[(1, "BIGINT"), (2, "STRING")], ids=["numbers", "strings"])
def pair(request, spark):
    seed, kind = request.param
    graph = nx.gnm_random_graph(24, 34, seed, directed=True)
    graph.add_edges_from([(3, 3), (0, 1), (1, 2), (0, 2), (1, 0), (30, 31), (31, 30)])
    graph.add_node(40)
    graph = nx.relabel_nodes(graph, (lambda n: 7 * n - 20) if kind == "BIGINT" else "v{}".format)
    return graph, framed(spark, graph, kind)


def by_id(frame, column):
    return {row.id: row[column] for row in frame.collect()}


def groups(labels):
    return {frozenset(node for node in labels if labels[node] == label) for label in labels.values()}


def test_degrees_and_triangles(pair):
    graph, frame = pair
    assert by_id(frame.inDegrees, "inDegree") == {node: count for node, count in graph.in_degree if count}
    assert by_id(frame.outDegrees, "outDegree") == {node: count for node, count in graph.out_degree if count}
    assert by_id(frame.degrees, "degree") == {node: count for node, count in graph.degree if count}
    assert by_id(frame.triangleCount(), "count") == nx.triangles(graph.to_undirected())


@pytest.mark.parametrize("is_personal", [False, True])
def test_page_rank(pair, is_personal):
    graph, frame = pair
    source = next(iter(graph)) if is_personal else None
    expected = nx.pagerank(graph, 0.4, {source: 1} if is_personal else None, tol=1e-12)
    ranked, scale = frame.pageRank(0.6, source, tol=1e-5), 1 if is_personal else len(graph)
    assert by_id(ranked.vertices, "pagerank") == pytest.approx({n: scale * expected[n] for n in graph}, abs=1e-4)
    assert all(edge.weight == 1 / graph.out_degree[edge.src] for edge in ranked.edges.collect())


def test_page_rank_counts_each_of_parallel_edges(spark):
    graph = nx.MultiDiGraph([(1, 2), (1, 2), (1, 3), (3, 1), (2, 2), (3, 4)])
    ranks = by_id(framed(spark, graph, "INT").pageRank(0.6, maxIter=12).vertices, "pagerank")
    assert ranks == pytest.approx({n: 4 * rank for n, rank in nx.pagerank(graph, 0.4, tol=1e-12).items()}, abs=1e-4)


def test_components(pair):
    graph, frame = pair
    found = by_id(frame.connectedComponents(), "component")
    assert groups(found) == set(map(frozenset, nx.weakly_connected_components(graph)))
    assert all(label == min(n for n in found if found[n] == label) for label in found.values() if label in graph)
    found = by_id(frame.stronglyConnectedComponents(10), "component")
    assert groups(found) == set(map(frozenset, nx.strongly_connected_components(graph)))


def test_a_long_path_takes_few_rounds(spark, monkeypatch):
    nodes = random.Random(0).sample(range(2000), 2000)
    frame, rounds = framed(spark, nx.path_graph(nodes), "INT"), itertools.count()
    real = type(frame.vertices).isEmpty
    monkeypatch.setattr(type(frame.vertices), "isEmpty", lambda self: (next(rounds), real(self))[1])
    assert set(by_id(frame.connectedComponents(), "component").values()) == {0}
    assert next(rounds) < 30


def test_labels_spread_within_cliques(spark):
    found = framed(spark, nx.barbell_graph(5, 0), "INT").labelPropagation(4)
    assert groups(by_id(found, "label")) == {frozenset(range(5)), frozenset(range(5, 10))}


def test_shortest_paths(pair):
    graph, frame = pair
    landmarks, lengths = list(graph)[:2], dict(nx.shortest_path_length(graph))
    expected = {node: {mark: lengths[node][mark] for mark in landmarks if mark in lengths[node]} for node in graph}
    assert by_id(frame.shortestPaths(landmarks), "distances") == expected
    start, end = landmarks[0], max(lengths[landmarks[0]], key=lengths[landmarks[0]].get)
    found = frame.bfs(F.col("id") == start, F.col("id") == end).collect()
    assert sorted([vertex.id for vertex in row[::2]] for row in found) == sorted(
        nx.all_shortest_paths(graph, start, end)
    )
    assert frame.bfs(F.col("id") == start, F.col("id") == end, maxPathLength=1).isEmpty()


def test_motifs_and_subgraphs(pair):
    graph, frame = pair
    found = frame.find("(a)-[e]->(b); (b)-[]->(c); !(a)-[]->(c)")
    expected = [(a, b, c) for a, b in graph.edges for c in graph[b] if c not in graph[a]]
    assert found.columns == ["a", "e", "b", "c"]
    assert sorted(map(tuple, found.select("a.id", "e.dst", "c.id").collect())) == sorted(expected)
    part = frame.filterVertices("size = 2").dropIsolatedVertices()
    edges = graph.subgraph(node for node in graph if len(str(node)) == 2).edges
    assert sorted(map(tuple, part.edges.collect())) == sorted(edges)
    assert set(by_id(part.vertices, "size")) == set(itertools.chain(*edges))


def test_messages(pair):
    graph, frame = pair
    heard = frame.aggregateMessages(F.sum(AM.msg).alias("total"), sendToDst=AM.src["size"])
    assert by_id(heard, "total") == {n: sum(len(str(m)) for m in graph.pred[n]) for n in graph if graph.pred[n]}
    start = next(iter(graph))
    reached = (
        frame.pregel.setMaxIter(99)
        .setEarlyStopping(True)
        .withVertexColumn("steps", F.when(F.col("id") == start, 0), F.coalesce("steps", Pregel.msg()))
        .sendMsgToDst(F.when(Pregel.dst("steps").isNull(), Pregel.src("steps") + 1))
        .aggMsgs(F.min(Pregel.msg()))
        .run()
    )
    assert by_id(reached.dropna(), "steps") == nx.shortest_path_length(graph, start)


@pytest.mark.parametrize(
    ("ids", "edges", "problem"),
    [([1], [(1, 2)], "from 1 to 2"), ([1, 1], [], "more than one vertex"), ([None], [], "no id")],
)
def test_a_broken_graph_is_named(spark, ids, edges, problem):
    frame = GraphFrame(spark.createDataFrame(zip(ids), "id INT"), spark.createDataFrame(edges, "src INT, dst INT"))
    with pytest.raises(PySparkValueError, match=problem):
        frame.pageRank(maxIter=1)


@pytest.mark.parametrize("pattern", ["(a)->(b)", "!(a)-[e]->(b)", "()-[]->()", "(a)-[a]->(b)"])
def test_a_bad_motif_is_named(spark, pattern):
    with pytest.raises(PySparkValueError, match="INVALID_MOTIF"):
        framed(spark, nx.path_graph(2), "INT").find(pattern)


@pytest.mark.parametrize(
    ("act", "problem"),
    [
        (lambda graph: graph.pageRank(), "`maxIter` is needed unless `tol`"),
        (lambda graph: graph.pageRank(maxIter=1, tol=0.1), "not both"),
        (lambda graph: graph.pageRank(maxIter=-1), "`maxIter` cannot be -1"),
        (lambda graph: graph.pageRank(tol=float("nan")), "`tol` cannot be nan"),
        (lambda graph: graph.labelPropagation(2.5), "`maxIter` must be int"),
        (lambda graph: graph.pregel.setMaxIter(-1), "`maxIter` cannot be -1"),
        (lambda graph: graph.bfs("id = 0", "id = 1", maxPathLength=-1), "`maxPathLength` cannot be -1"),
        (lambda graph: graph.shortestPaths("01"), "a list of ids"),
        (lambda graph: graph.svdPlusPlus(rank=2), "svdPlusPlus"),
    ],
)
def test_a_bad_argument_is_named(spark, act, problem):
    with pytest.raises(PySparkException, match=problem):
        act(framed(spark, nx.path_graph(2), "INT"))


def test_a_subgraph_keeps_the_columns_of_its_edges(spark):
    edges = spark.range(2).selectExpr("id + 5 AS `a.b`", "id AS src", "id + 1 AS dst")
    kept = GraphFrame(spark.range(3), edges).filterVertices("id < 2").edges
    assert (kept.columns, kept.collect()) == (edges.columns, [(5, 0, 1)])


def test_a_checkpoint_joins_the_frame_that_it_came_from(spark):
    doubled = spark.range(4).selectExpr("id * 2 AS n")
    kept = doubled.localCheckpoint()
    assert [doubled.join(kept, "n").count(), kept.where(doubled.n > 2).join(doubled, "n").count()] == [4, 2]
