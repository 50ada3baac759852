"""The 22 queries derived from TPC-H: `python -m benchmarks.tpch`."""

import re
import sys

from benchmarks import sql_suite
from benchmarks.workspace import query_folder


def load_queries() -> dict[str, str]:
    folder = query_folder("tpch")
    return {f"q{number}": one_statement((folder / f"q{number}.sql").read_text()) for number in range(1, 23)}


def one_statement(text: str) -> str:
    """Query 15 creates a view, reads it and drops it. With WITH in its place, every engine can take the same text."""
    text = re.sub(r"(?m)^--.*", "", text).strip().removesuffix(";")
    return re.sub(r"(?s)^create view (.*?) as\b(.*?);(.*?);\s*drop view \w+$", r"with \1 as (\2\n)\3", text)


if __name__ == "__main__":
    sys.exit(sql_suite.main("tpch", load_queries))
