"""A partition's records through another program."""

from __future__ import annotations

import contextlib
import os
import shlex
import subprocess
import threading
from collections.abc import Iterator, Mapping
from typing import Any

from sparksql.errors import error


def pipe(
    command: str, variables: Mapping[str, str], checks_status: bool, records: Iterator[Any], *_: object
) -> Iterator[str]:
    process = subprocess.Popen(
        shlex.split(command), stdin=subprocess.PIPE, stdout=subprocess.PIPE, env={**os.environ, **variables}
    )
    assert process.stdin is not None and process.stdout is not None
    stdin, failures = process.stdin, list[BaseException]()

    def feed() -> None:
        try:
            with contextlib.suppress(BrokenPipeError), stdin:  # the program need not read everything
                for record in records:
                    stdin.write(str(record).rstrip("\n").encode() + b"\n")
        except BaseException as failure:
            failures.append(failure)

    feeder = threading.Thread(target=feed, daemon=True)
    feeder.start()
    try:
        with process.stdout:
            yield from (line.removesuffix(b"\n").decode() for line in process.stdout)
        status = process.wait()
    finally:
        process.kill()
        process.wait()
        feeder.join()
    if failures:
        raise failures[0]
    if status and checks_status:
        raise error("PIPE_FUNCTION_EXITED", command=command, status=status)
