"""Keeps BLAS to one thread during a pass. The engine's tasks fill the cores, and its own threads would only spin."""

from __future__ import annotations

import threading
from contextlib import ExitStack

from sparksql.ml.batches import threadpoolctl


class _OneThread:
    """The limit is the whole process's, so the last of several passes at once lifts it."""

    def __init__(self) -> None:
        self._lock, self._passes, self._limit = threading.Lock(), 0, ExitStack()
        self._libraries = threadpoolctl.ThreadpoolController()

    def __enter__(self) -> None:
        with self._lock:
            if not self._passes:
                self._limit.enter_context(self._libraries.limit(limits=1, user_api="blas"))
            self._passes += 1

    def __exit__(self, *failure: object) -> None:
        with self._lock:
            self._passes -= 1
            if not self._passes:
                self._limit.close()


ONE_BLAS_THREAD = _OneThread()
