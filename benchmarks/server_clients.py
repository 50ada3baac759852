"""Other people's clients as subjects of the harness. A case is a list of statements, run one after the other."""

from __future__ import annotations

import gc
import hashlib
import itertools
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from benchmarks import servers

FETCH_SIZE = 10_000  # for both servers


class _Client:
    version = ""

    def spilled_bytes(self) -> None:
        return None


class Jdbc(_Client):
    fetched_rows = 100_000  # this driver calls the server once for every row

    def __init__(self, server: servers.Running, spark_home: Path) -> None:
        source = Path(__file__).with_name("JdbcClient.java")
        command = servers.java_command(spark_home, source, server.url, str(FETCH_SIZE))
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self._next_answer()

    def _next_answer(self) -> str:
        for line in self._process.stdout:
            if line.startswith("> "):
                return line[2:].strip()
        raise RuntimeError("The JDBC client has ended.")

    def run(self, case: Sequence[str]) -> list[str]:
        answers = []
        for statement in case:
            print(statement, file=self._process.stdin, flush=True)
            answers.append(self._next_answer())
        return answers

    def answer(self, result: list[str]) -> list[str]:
        return result


class Impyla(_Client):
    fetched_rows = 1_000_000
    converts_types = True

    def __init__(self, server: servers.Running, spark_home: Path | None = None) -> None:
        from impala.dbapi import connect

        self._cursor = connect(servers.HOST, server.port, auth_mechanism="PLAIN").cursor(
            convert_types=self.converts_types
        )
        self._cursor.arraysize = FETCH_SIZE

    def fetch(self, statement: str) -> tuple[list[Any], list[Any]]:
        """The rows, and the DB-API's description of their columns."""
        self._cursor.execute(statement)
        result = (self._cursor.fetchall(), self._cursor.description) if self._cursor.has_result_set else ([], [])
        self._cursor.close_operation()
        return result

    def run(self, case: Sequence[str]) -> list[Any]:
        return [self.fetch(statement)[0] for statement in case]

    def answer(self, result: list[Any]) -> list[str]:
        gc.collect()  # or the client would collect a large fetch's garbage during the next case
        return [f"{len(rows)} rows, digest {hashlib.sha256(repr(rows).encode()).hexdigest()}" for rows in result]


class ImpylaColumns(Impyla):
    """Takes pages as lists of column values. Making tuples, decimals and dates of them is most of `fetchall`'s time."""

    converts_types = False

    def run(self, case: Sequence[str]) -> list[Any]:
        results = []
        for statement in case:
            self._cursor.execute(statement)
            results.append(self._cursor.fetchcolumnar())
            self._cursor.close_operation()
        return results

    def answer(self, result: list[Any]) -> list[str]:
        pages = [[zip(*(column.values for column in page.columns)) for page in pages] for pages in result]
        return super().answer([list(itertools.chain.from_iterable(rows)) for rows in pages])


CLIENTS = {"jdbc": Jdbc, "impyla": Impyla, "impyla-columns": ImpylaColumns}
