"""Ranks the accounts of a made-up network: `sparksql submit examples/follows.py`."""

from sparksql.graph import GraphFrame
from sparksql.sql import SparkSession

spark = SparkSession.builder.appName("follows").getOrCreate()
accounts = spark.range(1000)
follows = spark.range(20_000).selectExpr("id % 1000 AS src", "pmod(hash(id), 1 + id % 997) AS dst").distinct()

graph = GraphFrame(accounts, follows)
graph.pageRank(maxIter=10).vertices.orderBy("pagerank", ascending=False).show(3)
print(graph.find("(a)-[]->(b); (b)-[]->(a)").where("a.id < b.id").count(), "pairs follow each other")
