"""Kafka's clients, made from the options that start with `kafka.`."""

from __future__ import annotations

import atexit
import contextlib
import re
import threading
import uuid
from collections.abc import Iterator
from typing import Any, NamedTuple

from sparksql.errors import PySparkException, error, unsupported
from sparksql.settings.base import COUNT
from sparksql.sources.options import Options
from sparksql.storage.access import is_confined

_PREFIX = "kafka."
_MOST_IDLE = 16
_JAVA_NAMES = {"max.request.size": "message.max.bytes", "fetch.max.wait.ms": "fetch.wait.max.ms"}
_LOGIN = re.compile(r"""\b(username|password)\s*=\s*(["'])(.*?)\2""")
_RESERVED = ("auto.offset.reset", "enable.auto.commit")

_idle: list[tuple[Brokers, Any]] = []  # consumers, which take long to make
_lock = threading.Lock()


def library() -> Any:
    try:
        import confluent_kafka
    except ImportError:
        raise error("PACKAGE_NOT_INSTALLED", what="Kafka", extra="kafka") from None
    return confluent_kafka


class Brokers(NamedTuple):
    servers: str
    settings: tuple[tuple[str, str], ...]
    seconds: float  # to wait for an answer

    def __repr__(self) -> str:
        """The settings may hold a password."""
        return self.servers

    @staticmethod
    def of(options: Options) -> Brokers:
        if is_confined():
            raise error("STREAMING_NOT_ALLOWED", action="use Kafka")
        given = {key.removeprefix(_PREFIX): text for key, text in options.texts.items() if key.startswith(_PREFIX)}
        options.refuse(_PREFIX + name for name in _RESERVED)
        if (login := given.pop("sasl.jaas.config", None)) is not None:
            if not (found := {f"sasl.{name}": text for name, _, text in _LOGIN.findall(login)}):
                raise unsupported("a kafka.sasl.jaas.config without a username and a password")
            given |= found
        if not given.get("bootstrap.servers"):
            raise error("INVALID_FILE_OPTION", option="kafka.bootstrap.servers", value="", expected="host:port")
        settings = tuple(sorted((_JAVA_NAMES.get(name, name), text) for name, text in given.items()))
        waited = options.parsed("kafkaConsumer.pollTimeoutMs", COUNT, 60_000)
        return Brokers(given["bootstrap.servers"], settings, waited / 1000)

    def failure(self, action: str, cause: object) -> PySparkException:
        return error("KAFKA_FAILED", servers=self.servers, action=action, cause=cause)

    @contextlib.contextmanager
    def asking(self, action: str) -> Iterator[Any]:
        """The library, whose errors become ours."""
        kafka = library()
        try:
            yield kafka
        except kafka.KafkaException as failure:
            problem = failure.args[0]
            raise self.failure(action, problem.str() if hasattr(problem, "str") else problem) from None

    @contextlib.contextmanager
    def consumer(self, action: str) -> Iterator[Any]:
        """It joins no group and commits nothing: the checkpoint has the offsets."""
        with _lock:
            found = next((each for each in _idle if each[0] == self), None)
            if found:
                _idle.remove(found)
        with self.asking(action) as kafka:
            defaults = {"group.id": f"sparksql-{uuid.uuid4()}", "fetch.wait.max.ms": 10, "log_level": 0}
            defaults |= {"isolation.level": "read_uncommitted", "fetch.queue.backoff.ms": 10}
            fixed = {"enable.auto.commit": False, "auto.offset.reset": "error", "enable.partition.eof": True}
            client = found[1] if found else kafka.Consumer({**defaults, **dict(self.settings), **fixed})
            try:
                yield client
                client.unassign()
            except BaseException:
                client.close()
                raise
        with _lock:
            _idle.append((self, client))
            spare = _idle.pop(0) if len(_idle) > _MOST_IDLE else None
        if spare:
            spare[1].close()


@atexit.register
def close_idle() -> None:
    with _lock:
        while _idle:
            _idle.pop()[1].close()
