"""The partitions that the options choose, and places in them."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from typing import Any, NamedTuple, TypeAlias

from sparksql.errors import error
from sparksql.settings.base import BOOLEAN, INTEGER, Kind
from sparksql.sources.kafka.client import Brokers, library
from sparksql.sources.options import Options

_STRATEGIES = ("subscribe", "subscribePattern", "assign")
_EDGES = {"latest": -1, "earliest": -2}


class Place(NamedTuple):
    topic: str
    partition: int

    def __str__(self) -> str:
        return f"partition {self.partition} of {self.topic}"


Offsets: TypeAlias = dict[Place, int]


def as_json(offsets: Offsets) -> dict[str, dict[str, int]]:
    nested: dict[str, dict[str, int]] = {}
    for place, offset in sorted(offsets.items()):
        nested.setdefault(place.topic, {})[str(place.partition)] = offset
    return nested


def from_json(nested: Mapping[str, Mapping[str, int]]) -> Offsets:
    return {Place(topic, int(number)): int(offset) for topic in nested for number, offset in nested[topic].items()}


def _json_kind(example: str, read: Any) -> Kind[Any]:
    def parse(text: str) -> Any:
        try:
            return _EDGES.get(text.strip().lower()) or read(json.loads(text))
        except (TypeError, AttributeError):
            raise ValueError(text) from None

    return Kind(example, parse)


def _pattern(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text)
    except re.error:
        raise ValueError(text) from None


_OFFSETS = _json_kind('earliest, latest, or JSON such as {"topic": {"0": 23, "1": -2}}', from_json)
_ASSIGNED = _json_kind(
    'JSON such as {"topic": [0, 1]}', lambda given: [Place(name, int(n)) for name, all in given.items() for n in all]
)


class Topics:
    def __init__(self, options: Options) -> None:
        self.brokers, self._options = Brokers.of(options), options
        self.fails_on_loss = options.parsed("failOnDataLoss", BOOLEAN, True)
        options.refuse(["startingOffsetsByTimestamp", "endingOffsetsByTimestamp"])
        if len(given := [name for name in _STRATEGIES if options.text(name)]) != 1:
            raise error("INVALID_STREAM", problem=f"Kafka needs exactly one of the options {', '.join(_STRATEGIES)}")
        self._names = sorted({name.strip() for name in (options.text("subscribe") or "").split(",")} - {""})
        self._pattern = options.parsed("subscribePattern", Kind[Any]("a regular expression", _pattern), None)
        self._assigned: list[Place] = options.parsed("assign", _ASSIGNED, [])
        self._choice = ",".join(self._names) or options.text(given[0])
        for name in ("startingOffsets", "endingOffsets"):
            options.parsed(name, _OFFSETS, None)

    def describe(self) -> str:
        return f"kafka {self._choice}"

    def lost(self, what: str) -> None:
        if self.fails_on_loss:
            raise error("KAFKA_DATA_LOSS", what=what)

    def _places(self, consumer: Any) -> list[Place]:
        if self._assigned:
            return self._assigned
        seconds, topics = self.brokers.seconds, []
        if self._pattern:
            everything = consumer.list_topics(timeout=seconds).topics.values()
            topics = [topic for topic in everything if self._pattern.fullmatch(topic.topic) and not topic.error]
        for name in self._names:
            topics.append(consumer.list_topics(name, seconds).topics[name])
            if topics[-1].error:
                raise self.brokers.failure(f"find the topic {name}", topics[-1].error.str())
        return [Place(topic.topic, number) for topic in topics for number in sorted(topic.partitions)]

    def _at(self, wanted: int) -> Offsets:
        """`wanted` is a time in milliseconds, or one of the edges. A partition with no record so late gives -1."""
        with self.brokers.consumer("list its offsets") as consumer:
            asked = [library().TopicPartition(*place, wanted) for place in self._places(consumer)]
            answers = consumer.offsets_for_times(asked, self.brokers.seconds) if asked else []
        for answer in answers:
            if answer.error:
                raise self.brokers.failure(f"find {Place(answer.topic, answer.partition)}", answer.error.str())
        return {Place(answer.topic, answer.partition): answer.offset for answer in answers}

    def edges(self, which: str) -> Offsets:
        return self._at(_EDGES[which])

    def chosen(self, option: str, default: str) -> Offsets:
        """For startingOffsets or endingOffsets. The option for a timestamp comes first."""
        if (time := self._options.parsed(option.replace("Offsets", "Timestamp"), INTEGER, -1)) >= 0:
            ends = self.edges("latest")
            return {place: ends.get(place, 0) if found < 0 else found for place, found in self._at(time).items()}
        given = self._options.parsed(option, _OFFSETS, _EDGES[default])
        if isinstance(given, int):
            return self._at(given)
        edges = {number: self._at(number) for number in _EDGES.values()}
        if given.keys() != edges[-1].keys() or min(given.values(), default=0) < -2:
            expected = "an offset for each partition, as in " + json.dumps(as_json(dict.fromkeys(edges[-1], -2)))
            raise error("INVALID_FILE_OPTION", option=option, value=self._options.text(option), expected=expected)
        return {place: edges[offset][place] if offset < 0 else offset for place, offset in given.items()}
