"""The entry point to RDDs."""

from __future__ import annotations

import getpass
import importlib
import os
import shutil
import sys
import threading
import time
import uuid
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NoReturn, Self, TypeVar

from sparksql import ui
from sparksql.core import worker
from sparksql.core.jobs import DESCRIPTION
from sparksql.core.lineage import ancestry
from sparksql.core.masters import master_text
from sparksql.core.progress import ProgressBar
from sparksql.core.rdd import BaseRDD
from sparksql.core.runtime import Runtime
from sparksql.core.workspace import ADDED_FILES
from sparksql.errors import IllegalArgumentException, error, unsupported
from sparksql.errors.jvm import jvm_attribute
from sparksql.rdd import arguments
from sparksql.rdd.api import RDD
from sparksql.rdd.conf import SparkConf
from sparksql.rdd.nodes import Node
from sparksql.rdd.persistence import Checkpoint
from sparksql.rdd.shared import Accumulator, AccumulatorParam, AddingAccumulatorParam, Broadcast
from sparksql.rdd.sources import SourceMethods
from sparksql.rdd.status import StatusTracker
from sparksql.rdd.tasks import SparkFiles
from sparksql.settings import Settings, core
from sparksql.storage import files
from sparksql.storage.configuration import JavaContext
from sparksql.storage.paths import is_remote, resolve
from sparksql.version import SPARK_VERSION

T = TypeVar("T")
U = TypeVar("U")

_TAGS = "spark.job.tags"
_LOG_LEVELS = ("ALL", "DEBUG", "ERROR", "FATAL", "INFO", "OFF", "TRACE", "WARN")
_IMPORTABLE_ARCHIVES = (".zip", ".egg", ".whl", ".jar")


class SparkContext(SourceMethods):
    """Makes RDDs and shared variables. A process has one at a time, and its sessions run on the same runtime."""

    version = SPARK_VERSION

    def __init__(
        self,
        master: object = None,
        appName: str | None = None,
        sparkHome: str | None = None,
        pyFiles: Sequence[str] | None = None,
        environment: Mapping[str, str] | None = None,
        batchSize: int = 0,
        serializer: object = None,
        conf: SparkConf | None = None,
    ) -> None:
        _check_in_driver()
        given = SparkConf().setAll(conf.getAll() if conf else ()).setExecutorEnv(pairs=(environment or {}).items())
        given.setAll(pair for pair in [(core.MASTER.key, master_text(master)), (core.APP_NAME.key, appName)] if pair[1])
        with Runtime.starting:
            if running := Runtime.shared():
                raise error("CONTEXT_ALREADY_RUNNING", name=running.settings[core.APP_NAME])
            self._attach(Runtime.start_shared(Settings(dict(given.getAll()))))
        for path in pyFiles or ():
            self.addPyFile(path)

    def _attach(self, runtime: Runtime) -> None:
        _check_in_driver()
        self._runtime, runtime.spark_context = runtime, self
        self.master, self.appName = runtime.settings[core.MASTER], runtime.settings[core.APP_NAME]
        self.pythonExec, self.pythonVer = sys.executable, "{}.{}".format(*sys.version_info)
        self.startTime = int(time.time() * 1000)
        self.applicationId = f"local-{self.startTime}"
        self._added: dict[str, str] = {}  # each file's path, by its name
        self._archives: list[str] = []
        self._checkpoint_folder: str | None = None
        self._unwritten_checkpoints: weakref.WeakKeyDictionary[BaseRDD[Any], Checkpoint] = weakref.WeakKeyDictionary()
        self._checkpointing = threading.RLock()
        self._tracker = StatusTracker(runtime.tracker)
        ui.start_if_enabled(runtime)
        if runtime.settings[core.CONSOLE_PROGRESS] and sys.stderr is not None and sys.stderr.isatty():
            runtime.add_listener(ProgressBar(runtime.tracker, sys.stderr))
        for key, add in (("spark.files", self.addFile), ("spark.submit.pyFiles", self.addPyFile)):
            for path in filter(None, runtime.settings.texts.get(key, "").split(",")):
                add(path)

    @classmethod
    def _of(cls, runtime: Runtime) -> SparkContext:
        with Runtime.starting:
            if runtime.spark_context is None:
                cls.__new__(cls)._attach(runtime)
            return runtime.spark_context

    @classmethod
    def getOrCreate(cls, conf: SparkConf | None = None) -> SparkContext:
        with Runtime.starting:
            running = Runtime.shared()
            return cls._of(running) if running else cls(conf=conf)

    @classmethod
    def setSystemProperty(cls, key: str, value: str) -> None:
        """A setting for contexts and sessions that start later."""
        Runtime.submitted[key] = value

    @classmethod
    def getSystemProperty(cls, key: str) -> str | None:
        return Runtime.submitted.get(key)

    def stop(self) -> None:
        """Cancels running jobs, ends the workers and removes all temporary files."""
        self._runtime.stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self.stop()

    def __repr__(self) -> str:
        return f"<SparkContext master={self.master} appName={self.appName}>"

    def __reduce__(self) -> NoReturn:
        raise error("CONTEXT_ONLY_VALID_ON_DRIVER")

    def getConf(self) -> SparkConf:
        own = {core.MASTER.key: self.master, core.APP_NAME.key: self.appName, "spark.app.id": self.applicationId}
        return SparkConf(loadDefaults=False).setAll({**self._runtime.settings.texts, **own}.items())

    @property
    def uiWebUrl(self) -> str | None:
        """Starts the web UI, unless `spark.ui.enabled` was set to false. The URL holds its token."""
        return None if ui.is_forbidden(self._runtime) else ui.start(self._runtime)

    @property
    def _jsc(self) -> JavaContext:
        return JavaContext()

    def sparkUser(self) -> str:
        return getpass.getuser()

    @property
    def resources(self) -> dict[str, Any]:
        return {}

    def setLogLevel(self, logLevel: str) -> None:
        """sparksql writes no log, so the level is only checked."""
        if logLevel.upper() not in _LOG_LEVELS:
            allowed = ", ".join(_LOG_LEVELS)
            raise error(
                "VALUE_NOT_ALLOWED", raises=IllegalArgumentException, name="logLevel", value=logLevel, allowed=allowed
            )

    def broadcast(self, value: T) -> Broadcast[T]:
        return Broadcast(self._runtime.workers, value)

    def accumulator(self, value: T, accum_param: AccumulatorParam[T] | None = None) -> Accumulator[T]:
        """Anything but a number needs an `accum_param`."""
        kind = next((kind for kind in (int, float, complex) if isinstance(value, kind)), None)
        if accum_param is not None:
            return Accumulator(value, accum_param)
        if kind is None:
            raise error("ARGUMENT_REQUIRED", name="accum_param", when=f"for a value of type {type(value).__name__}")
        return Accumulator(value, AddingAccumulatorParam(kind()))

    def runJob(
        self,
        rdd: RDD[T],
        partitionFunc: Callable[[Iterator[T]], Iterable[U]],
        partitions: Sequence[int] | None = None,
        allowLocal: bool = False,
    ) -> list[U]:
        """All that the function gives for the partitions, in one list."""
        for partition in partitions or ():
            if partition not in range(rdd.getNumPartitions()):
                allowed = f"numbers below {rdd.getNumPartitions()}"
                raise error("VALUE_NOT_ALLOWED", name="partitions", value=partition, allowed=allowed)
        return rdd._gather(rdd.mapPartitions(partitionFunc)._node, partitions)

    def _add(self, path: str, name: str | None, place: Callable[[str, str], object]) -> str:
        """Puts a file among the `SparkFiles`, unless it is there already, and gives its path there."""
        source = _local_path("path", path)
        name = os.path.basename(name or source)
        target = os.path.join(self._runtime.workers.folder, ADDED_FILES, name)
        if not files.entry_at(source):
            raise error("PATH_NOT_FOUND", path=source)
        if name not in self._added:
            files.create_folder(os.path.dirname(target))
            place(source, target)
            self._added[name] = source
            self._runtime.workers.added_files += (name,)
        elif self._added[name] != source:
            raise error("ADDED_FILE_CONFLICT", path=source, name=name, other=self._added[name])
        return target

    def addFile(self, path: str, recursive: bool = False) -> None:
        """Copies a file, or with `recursive` a folder, to where `SparkFiles.get(name)` finds it."""
        is_folder = os.path.isdir(_local_path("path", path))
        if is_folder and not recursive:
            raise error("INVALID_PATH", path=path, problem="it is a folder; pass recursive=True")
        self._add(path, None, shutil.copytree if is_folder else shutil.copy)

    def addPyFile(self, path: str) -> None:
        """Lets the driver and tasks import a module, or the packages in a zip file."""
        target = self._add(path, None, shutil.copy)
        entry = target if target.lower().endswith(_IMPORTABLE_ARCHIVES) else SparkFiles.getRootDirectory()
        if entry not in sys.path:
            sys.path.insert(1, entry)
        importlib.invalidate_caches()

    def addArchive(self, path: str) -> None:
        """Unpacks a zip or tar file to `SparkFiles.get(name)`. A path that ends in `#name` chooses the name."""
        path, _, name = arguments.path_text("path", path).partition("#")
        self._add(path, name, _unpack)
        if resolve(path) not in self._archives:
            self._archives.append(resolve(path))

    @property
    def listFiles(self) -> list[str]:
        return [f"file:{path}" for path in self._added.values() if path not in self._archives]

    @property
    def listArchives(self) -> list[str]:
        return [f"file:{path}" for path in self._archives]

    def setCheckpointDir(self, dirName: str) -> None:
        folder = os.path.join(_local_path("dirName", dirName), str(uuid.uuid4()))
        files.create_folder(folder)
        self._checkpoint_folder = folder

    def getCheckpointDir(self) -> str | None:
        return self._checkpoint_folder and f"file:{self._checkpoint_folder}"

    def _prepare(self, last: Node) -> None:
        """For a job on `last`. The checkpoints on its way come first, so that their records are computed only once."""
        _ = self._runtime.workers
        if self._unwritten_checkpoints:
            with self._checkpointing:
                for node in ancestry(last):
                    if isinstance(node, Node) and (checkpoint := self._unwritten_checkpoints.get(node)):
                        checkpoint.write(node, self._runtime)
                        del self._unwritten_checkpoints[node]

    def statusTracker(self) -> StatusTracker:
        return self._tracker

    def setLocalProperty(self, key: str, value: str | None) -> None:
        """For the jobs that this thread starts. Tasks can read it; None removes it."""
        self._runtime.set_properties({key: value})

    def getLocalProperty(self, key: str) -> str | None:
        return self._runtime.properties.get(key)

    def setJobGroup(self, groupId: str, description: str, interruptOnCancel: bool = False) -> None:
        """For the jobs that this thread starts. Cancelling always interrupts their tasks."""
        self._runtime.set_job_group(groupId, description)

    def setJobDescription(self, value: str | None) -> None:
        self.setLocalProperty(DESCRIPTION, value)

    def setInterruptOnCancel(self, interruptOnCancel: bool) -> None:
        self.setLocalProperty("spark.job.interruptOnCancel", str(interruptOnCancel).lower())

    _jvm = _gateway = jvm_attribute("_jvm", "Use the Python API, and pyarrow.fs in place of Hadoop's FileSystem.")

    def getJobTags(self) -> set[str]:
        return _tags(self._runtime.properties)

    def addJobTag(self, tag: str) -> None:
        if not tag or "," in tag:
            allowed = "text that is not empty and has no comma"
            raise error(
                "VALUE_NOT_ALLOWED", raises=IllegalArgumentException, name="tag", value=repr(tag), allowed=allowed
            )
        self.setLocalProperty(_TAGS, ",".join(sorted(self.getJobTags() | {tag})))

    def removeJobTag(self, tag: str) -> None:
        self.setLocalProperty(_TAGS, ",".join(sorted(self.getJobTags() - {tag})) or None)

    def clearJobTags(self) -> None:
        self.setLocalProperty(_TAGS, None)

    def cancelJobGroup(self, groupId: str) -> None:
        self._runtime.cancel_group(groupId, f"its group '{groupId}' was cancelled")

    def cancelJobsWithTag(self, tag: str) -> None:
        self._runtime.cancel_all(f"the jobs tagged '{tag}' were cancelled", lambda job: tag in _tags(job.properties))

    def cancelAllJobs(self) -> None:
        self._runtime.cancel_all("all jobs were cancelled")


def _check_in_driver() -> None:
    if worker.this_worker is not None:
        raise error("CONTEXT_ONLY_VALID_ON_DRIVER")


def _local_path(name: str, path: str) -> str:
    if is_remote(resolved := resolve(arguments.path_text(name, path))):
        raise unsupported(f"{resolved} for added files or checkpoints; use a local path")
    return resolved


def _tags(properties: Mapping[str, str]) -> set[str]:
    return set(filter(None, properties.get(_TAGS, "").split(",")))


def _unpack(archive: str, folder: str) -> None:
    if archive.lower().endswith(_IMPORTABLE_ARCHIVES):
        shutil.unpack_archive(archive, folder, "zip")
    else:
        shutil.unpack_archive(archive, folder, filter="data")  # no member may land outside the folder
