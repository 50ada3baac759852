"""Makes DStreams, and at each tick runs what has been asked of them."""

from __future__ import annotations

import atexit
import contextlib
import contextvars
import os
import threading
import uuid
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

from sparksql.catalog.table_source import literal_pattern
from sparksql.core.ticker import now_ms, tick_after, wait_until
from sparksql.errors import PySparkValueError, error, unsupported
from sparksql.rdd import RDD
from sparksql.rdd.context import SparkContext
from sparksql.storage import access, files, paths
from sparksql.storage.sockets import LineSocket
from sparksql.storagelevel import StorageLevel
from sparksql.streaming.dstream import DStream, with_time
from sparksql.streaming.state import RunningState


def _wrong_state(problem: str, raises: Any = None) -> Exception:
    return error("INVALID_STREAMING_CONTEXT_STATE", raises=raises, problem=problem)


class StreamingContext:
    """Ticks every `batchDuration` seconds. A tick that comes while another runs waits for it."""

    _active: ClassVar[StreamingContext | None] = None

    def __init__(self, sparkContext: SparkContext, batchDuration: float) -> None:
        self.sparkContext, self._interval = sparkContext, round(batchDuration * 1000)
        if self._interval <= 0:
            raise _wrong_state("batchDuration must be at least a millisecond", PySparkValueError)
        self._zero = self._remembered = 0
        self._streams: list[DStream[Any]] = []  # each after those that it reads
        self._outputs: list[tuple[DStream[Any], Callable[..., Any]]] = []
        self._states: list[RunningState] = []
        self._openers: list[Callable[[], None]] = []
        self._opened = contextlib.ExitStack()
        self._checkpoint: str | None = None
        self._thread: threading.Thread | None = None
        self._stopping, self._ended, self._group = threading.Event(), threading.Event(), str(uuid.uuid4())
        self._is_graceful = False
        self._failure: BaseException | None = None

    @classmethod
    def getOrCreate(cls, checkpointPath: str, setupFunc: Callable[[], StreamingContext]) -> StreamingContext:
        """Calls `setupFunc`, and gives each `updateStateByKey` the state that the folder has for it."""
        ssc = setupFunc()
        ssc.checkpoint(checkpointPath)
        for state in ssc._states:
            state.restore(paths.resolve(checkpointPath))
        return ssc

    @classmethod
    def getActive(cls) -> StreamingContext | None:
        return cls._active

    @classmethod
    def getActiveOrCreate(
        cls, checkpointPath: str | None, setupFunc: Callable[[], StreamingContext]
    ) -> StreamingContext:
        return cls._active or (setupFunc() if checkpointPath is None else cls.getOrCreate(checkpointPath, setupFunc))

    def checkpoint(self, directory: str) -> None:
        """Saves each state there after every tick."""
        self._checkpoint = paths.resolve(os.fspath(directory))

    def remember(self, duration: float) -> None:
        self._remembered = round(duration * 1000)

    def addStreamingListener(self, streamingListener: object) -> None:
        raise unsupported("listeners of DStreams; use foreachRDD")

    def _check_new(self) -> None:
        if self._thread is not None or self._stopping.is_set():
            raise _wrong_state("A StreamingContext cannot be changed or started once it has started or stopped")

    def _add(self, stream: DStream[Any]) -> None:
        self._check_new()
        self._streams.append(stream)

    def _add_output(self, stream: DStream[Any], action: Callable[..., Any]) -> None:
        self._check_new()
        self._outputs.append((stream, action))

    def _combined(self, streams: Sequence[DStream[Any]], combine: Callable[..., RDD[Any]]) -> DStream[Any]:
        if len({(stream._ssc, stream._slide) for stream in streams}) != 1:
            raise _wrong_state("It takes DStreams of one context that slide at the same pace", PySparkValueError)

        def compute(time: int) -> RDD[Any]:
            rdd = combine(time, [stream._at(time) for stream in streams])
            return self.sparkContext.emptyRDD() if rdd is None else rdd

        return DStream(self, streams[0]._slide, compute)

    def transform(self, dstreams: Sequence[DStream[Any]], transformFunc: Callable[..., RDD[Any]]) -> DStream[Any]:
        """The function takes the list of each tick's RDDs."""
        return self._combined(dstreams, with_time(transformFunc, 1))

    def union(self, *dstreams: DStream[Any]) -> DStream[Any]:
        return self._combined(dstreams, lambda time, rdds: self.sparkContext.union(rdds))

    def _input(self, take: Callable[[], RDD[Any]]) -> DStream[Any]:
        return DStream(self, self._interval, lambda time: take(), is_eager=True)

    def queueStream(self, rdds: Sequence[Any], oneAtATime: bool = True, default: Any = None) -> DStream[Any]:
        """Takes RDDs or lists. When they have run out, each batch is `default`, or empty."""
        context = self.sparkContext
        *queue, rest = (
            each if isinstance(each, RDD) else context.parallelize(each or [], 1) for each in (*rdds, default)
        )
        waiting = iter(queue if oneAtATime or not queue else [context.union(queue)])
        return self._input(lambda: next(waiting, rest))

    def socketTextStream(
        self, hostname: str, port: int, storageLevel: StorageLevel = StorageLevel.MEMORY_AND_DISK_2
    ) -> DStream[str]:
        """The lines from a TCP server, to which it connects at `start`."""
        sockets: list[LineSocket] = []

        def connect() -> None:
            sockets[:] = [self._opened.enter_context(contextlib.closing(LineSocket(hostname, port)))]

        self._openers.append(connect)
        return self._input(lambda: self.sparkContext.parallelize(sockets[0].lines()))

    def _file_stream(self, directory: str, read: Callable[[str], RDD[Any]]) -> DStream[Any]:
        folder, seen = paths.resolve(os.fspath(directory)), set[str]()

        def new_files() -> list[str]:
            entries = files.list_folder(folder) if files.entry_at(folder) else []
            present = {entry.path for entry in entries if not entry.is_folder and not paths.is_hidden(entry.name)}
            new = sorted(present - seen)
            seen.clear()
            seen.update(present)
            return new

        def take() -> RDD[Any]:
            rdds = [read(literal_pattern(path)) for path in new_files()]
            return self.sparkContext.union(rdds) if rdds else self.sparkContext.parallelize([], 1)

        self._openers.append(new_files)  # type: ignore[arg-type]
        return self._input(take)

    def textFileStream(self, directory: str) -> DStream[str]:
        """The lines of the files that are moved into the folder after `start`."""
        return self._file_stream(directory, self.sparkContext.textFile)

    def binaryRecordsStream(self, directory: str, recordLength: int) -> DStream[bytes]:
        return self._file_stream(directory, lambda path: self.sparkContext.binaryRecords(path, recordLength))

    def start(self) -> None:
        self._check_new()
        if access.is_confined():
            raise error("STREAMING_NOT_ALLOWED", action="start a stream")
        if not self._outputs:
            raise _wrong_state("Nothing would run. Call pprint, foreachRDD or saveAsTextFiles on a DStream first")
        if StreamingContext._active is not None:
            raise _wrong_state("Another StreamingContext is running")
        try:
            for opener in self._openers:
                opener()
        except BaseException:
            self._opened.close()
            raise
        self._zero = tick_after(now_ms(), self._interval) - self._interval
        run = contextvars.copy_context().run
        self._thread = threading.Thread(target=run, args=(self._run,), name="sparksql-dstream", daemon=True)
        StreamingContext._active = self
        atexit.register(self.stop, False)
        self._thread.start()

    def _run(self) -> None:
        runtime, time = self.sparkContext._runtime, self._zero + self._interval
        try:
            with self._opened, runtime.job_group(self._group):
                while wait_until(time, self._stopping) and not runtime.stopped:
                    self._tick(time)
                    time += self._interval
                if self._is_graceful:
                    self._tick(time)
        except BaseException as failure:
            if not runtime.stopped and (self._is_graceful or not self._stopping.is_set()):
                self._failure = failure
        finally:
            StreamingContext._active = None
            atexit.unregister(self.stop)
            self._ended.set()

    def _tick(self, time: int) -> None:
        for stream in self._streams:
            if stream._is_eager and stream._has_tick(time):
                stream._at(time)
        for stream, action in self._outputs:
            if stream._has_tick(time):
                action(time, stream._at(time))
        if self._checkpoint is not None:
            for state in self._states:
                state.save(self._checkpoint)
        for stream in self._streams:
            stream._forget(time)

    def awaitTerminationOrTimeout(self, timeout: float | None) -> bool:
        """Whether it has ended. It raises what a batch raised."""
        has_ended = self._ended.wait(timeout)
        if self._failure is not None:
            raise self._failure
        return has_ended

    def awaitTermination(self, timeout: float | None = None) -> None:
        self.awaitTerminationOrTimeout(timeout)

    def stop(self, stopSparkContext: bool = True, stopGraceFully: bool = False) -> None:
        """A graceful stop finishes the running batch, and runs one more for what has arrived."""
        if not self._stopping.is_set():
            self._is_graceful = stopGraceFully
            self._stopping.set()
            if not stopGraceFully:
                self.sparkContext._runtime.cancel_group(self._group, "its stream was stopped", future_jobs=True)
        if self._thread is None:
            self._ended.set()
        elif self._thread is not threading.current_thread():
            self._thread.join()
        if stopSparkContext:
            self.sparkContext.stop()
