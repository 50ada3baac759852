"""The 99 queries derived from TPC-DS: `python -m benchmarks.tpcds`."""

import re
import string
import sys

from benchmarks import sql_suite
from benchmarks.workspace import query_folder


def load_queries() -> dict[str, str]:
    """Four of the queries have two statements, which are named as q14a and q14b are."""
    folder, queries = query_folder("tpcds"), {}
    for number in range(1, 100):
        text = re.sub(r"(?m)^--.*", "", (folder / f"q{number}.sql").read_text())
        statements = [statement.strip() for statement in text.split(";") if statement.strip()]
        for letter, statement in zip(string.ascii_lowercase if len(statements) > 1 else [""], statements):
            queries[f"q{number}{letter}"] = statement
    return queries


if __name__ == "__main__":
    sys.exit(sql_suite.main("tpcds", load_queries, ("sparksql", "duckdb", "sail", "pyspark")))
