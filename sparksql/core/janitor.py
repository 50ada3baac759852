"""A process that waits for the driver's end, however it comes, and then removes its workers and temporary folders.

It runs as a script, with only the standard library. Each line on its input is JSON: whether to watch something or to
stop watching it, and then a worker's process id or a folder's path.
"""

import contextlib
import json
import os
import select
import shutil
import signal
import sys
import time

_SECONDS_BETWEEN_LOOKS = 0.5
_REMOVAL_TRIES = 50


def _watch(driver: int) -> set[int | str]:
    watched: set[int | str] = set()
    unread = b""
    while True:
        if not select.select([0], [], [], _SECONDS_BETWEEN_LOOKS)[0]:
            if os.getppid() != driver:  # a fork of the driver may be keeping the pipe open
                return watched
            continue
        data = os.read(0, 1 << 16)
        *lines, unread = (unread + data).split(b"\n")
        for is_added, thing in map(json.loads, lines):
            if thing is None:
                return watched
            (watched.add if is_added else watched.discard)(thing)
        if not data:
            return watched


def _clean(watched: set[int | str]) -> None:
    for worker in (thing for thing in watched if isinstance(thing, int)):
        with contextlib.suppress(OSError):
            os.killpg(worker, signal.SIGKILL)
    for folder in (thing for thing in watched if isinstance(thing, str)):
        for _ in range(_REMOVAL_TRIES):  # a dying worker may still add a file
            shutil.rmtree(folder, ignore_errors=True)
            if not os.path.exists(folder):
                break
            time.sleep(0.01)


if __name__ == "__main__":
    for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
        signal.signal(number, signal.SIG_IGN)
    _clean(_watch(int(sys.argv[1])))
