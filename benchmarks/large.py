"""Queries that hold all of TPC-H's largest table: `python -m benchmarks.large --modes parquet limited`."""

import sys

from benchmarks import sql_suite

QUERIES = {
    "q1": """
        SELECT count(*) AS groups, max(n) AS most, sum(quantity) AS quantity
        FROM (SELECT l_comment, count(*) AS n, sum(l_quantity) AS quantity FROM lineitem GROUP BY l_comment)""",
    "q2": """
        SELECT count(*) AS pairs, max(a.l_comment) AS comment, sum(b.l_extendedprice) AS price
        FROM lineitem a JOIN lineitem b ON a.l_orderkey = b.l_orderkey AND a.l_linenumber = b.l_linenumber""",
    # With an offset, the sort cannot be left out.
    "q3": """
        SELECT last(l_orderkey) AS last_order, last(l_comment) AS comment, last(l_extendedprice) AS price
        FROM (SELECT * FROM lineitem ORDER BY l_shipdate, l_orderkey, l_linenumber OFFSET 1)""",
    "q4": """
        SELECT max(place) AS place, max(total) AS total
        FROM (SELECT rank() OVER w AS place, sum(l_quantity) OVER w AS total FROM lineitem
              WINDOW w AS (ORDER BY l_extendedprice))""",
}

if __name__ == "__main__":
    sys.exit(sql_suite.main("tpch", lambda: QUERIES, ("sparksql", "duckdb")))
