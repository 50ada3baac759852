"""Pickling for other processes, of functions and classes that may exist only in the user's script."""

from __future__ import annotations

import io
import marshal
import pickle
from types import CodeType
from typing import Any

import cloudpickle


class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        if type(value) is CodeType:  # cloudpickle would drop the file's name, which tracebacks need
            return marshal.loads, (marshal.dumps(value),)
        return super().reducer_override(value)


def dumps(value: Any) -> bytes:
    file = io.BytesIO()
    Pickler(file, pickle.HIGHEST_PROTOCOL).dump(value)
    return file.getvalue()
