"""PySpark's serializers, for code that names one. `SparkContext` accepts any, and pickles its records anyway."""

from __future__ import annotations

import marshal
import pickle
from typing import Any

import cloudpickle


class Serializer:
    def __eq__(self, other: object) -> bool:
        return type(self) is type(other) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash(type(self))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(map(repr, vars(self).values()))})"


class PickleSerializer(Serializer):
    def dumps(self, obj: Any) -> bytes:
        return pickle.dumps(obj, pickle.HIGHEST_PROTOCOL)

    def loads(self, obj: bytes, encoding: str = "bytes") -> Any:
        return pickle.loads(obj, encoding=encoding)


class CloudPickleSerializer(PickleSerializer):
    def dumps(self, obj: Any) -> bytes:
        return cloudpickle.dumps(obj)


class MarshalSerializer(Serializer):
    def dumps(self, obj: Any) -> bytes:
        return marshal.dumps(obj)

    def loads(self, obj: bytes) -> Any:
        return marshal.loads(obj)


class BatchedSerializer(Serializer):
    def __init__(self, serializer: Serializer, batchSize: int = -1) -> None:
        self.serializer, self.batchSize = serializer, batchSize


class AutoBatchedSerializer(BatchedSerializer):
    def __init__(self, serializer: Serializer, bestSize: int = 1 << 16) -> None:
        super().__init__(serializer, 0)
        self.bestSize = bestSize


CPickleSerializer = CloudPickleSerializer
