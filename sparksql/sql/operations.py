"""The members of `SparkSession` that tag and interrupt queries, start streams, or concern what runs them."""

from __future__ import annotations

import html
import itertools
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NoReturn, cast

from sparksql.core.jobs import Job
from sparksql.errors import error
from sparksql.errors.jvm import jvm_attribute
from sparksql.lazy import cached_property
from sparksql.settings import core
from sparksql.sql.arguments import expect, illegal
from sparksql.version import SPARK_VERSION, __version__

if TYPE_CHECKING:
    from sparksql.rdd.context import SparkContext
    from sparksql.sql.application import Application
    from sparksql.sql.session import SparkSession
    from sparksql.sql.streaming import DataStreamReader, StreamingQueryManager

_SESSION, _TAGS = "sparksql.session", "sparksql.session.tags"
_next_number = itertools.count(1).__next__


class _ThreadTags(threading.local):
    tags: frozenset[str] = frozenset()


def _checked(tag: str) -> str:
    expect("tag", tag, str)
    if not tag or "," in tag:
        raise illegal("tag", tag, "text that is not empty and has no comma")
    return tag


def _only_with_connect(name: str) -> Callable[..., NoReturn]:
    def refuse(*args: Any, **kwargs: Any) -> NoReturn:
        raise error("ONLY_SUPPORTED_WITH_SPARK_CONNECT", name=name)

    return refuse


class Operations:
    _application: Application

    if TYPE_CHECKING:

        @property
        def sparkContext(self) -> SparkContext: ...

    _jvm = jvm_attribute("_jvm", "Use the Python API, and pyarrow.fs in place of Hadoop's FileSystem.")
    _jsc = property(lambda self: self.sparkContext._jsc)
    _jsparkSession = jvm_attribute("_jsparkSession", "Use spark.catalog, spark.conf and spark.sql.")
    client = property(_only_with_connect("client"))
    copyFromLocalToFs = _only_with_connect("copyFromLocalToFs")
    registerProgressHandler = _only_with_connect("registerProgressHandler")
    removeProgressHandler = _only_with_connect("removeProgressHandler")
    clearProgressHandlers = _only_with_connect("clearProgressHandlers")

    @property
    def _sc(self) -> SparkContext:
        return self.sparkContext

    @property
    def readStream(self) -> DataStreamReader:
        from sparksql.sql.streaming import DataStreamReader

        return DataStreamReader(cast("SparkSession", self))

    @cached_property
    def streams(self) -> StreamingQueryManager:
        from sparksql.sql.streaming import StreamingQueryManager

        return StreamingQueryManager(cast("SparkSession", self))

    @cached_property
    def _identity(self) -> str:
        return str(_next_number())

    @cached_property
    def _thread(self) -> _ThreadTags:
        return _ThreadTags()

    def _job_properties(self) -> dict[str, str]:
        """What the jobs of a query that this thread starts now will carry."""
        return {_SESSION: self._identity, _TAGS: ",".join(self._thread.tags)}

    def addTag(self, tag: str) -> None:
        """Marks the queries that this thread starts in this session from now on."""
        self._thread.tags |= {_checked(tag)}

    def removeTag(self, tag: str) -> None:
        self._thread.tags -= {_checked(tag)}

    def getTags(self) -> set[str]:
        return set(self._thread.tags)

    def clearTags(self) -> None:
        self._thread.tags = frozenset()

    def _interrupt(self, is_chosen: Callable[[Job], bool]) -> list[str]:
        jobs = self._application.runtime.cancel_all(
            "it was interrupted", lambda job: job.properties.get(_SESSION) == self._identity and is_chosen(job)
        )
        return [str(job.id) for job in jobs]

    def interruptAll(self) -> list[str]:
        """Cancels this session's running queries, in every thread, and gives the ids of their jobs."""
        return self._interrupt(lambda job: True)

    def interruptTag(self, tag: str) -> list[str]:
        _checked(tag)
        return self._interrupt(lambda job: tag in job.properties[_TAGS].split(","))

    def interruptOperation(self, op_id: str) -> list[str]:
        expect("op_id", op_id, str)
        if not op_id.isdecimal():
            raise illegal("op_id", op_id, "a job's number")
        return self._interrupt(lambda job: job.id == int(op_id))

    def addArtifacts(self, *path: str, pyfile: bool = False, archive: bool = False, file: bool = False) -> None:
        """Gives the workers Python modules, archives or plain files."""
        if pyfile + archive + file != 1:
            raise illegal("path", path, "one of pyfile, archive and file set to True. Jars need a JVM")
        context = self.sparkContext
        add: Callable[[str], None] = context.addPyFile if pyfile else context.addArchive if archive else context.addFile
        for each in path:
            add(each)

    addArtifact = addArtifacts

    def _repr_html_(self) -> str:
        settings = self._application.runtime.settings
        facts = {
            "Version": f"sparksql {__version__}, following Spark {SPARK_VERSION}",
            "Master": settings[core.MASTER],
            "Application": settings[core.APP_NAME],
        }
        rows = "".join(f"<dt>{name}</dt><dd>{html.escape(text)}</dd>" for name, text in facts.items())
        return f"<p><b>SparkSession</b></p><dl>{rows}</dl>"
