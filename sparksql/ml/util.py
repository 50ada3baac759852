"""Saving and loading. A stage is a folder with `stage.json` and `arrays.npz`, and neither can hold code."""

from __future__ import annotations

import importlib
import io
import json
import sys
import zipfile
from typing import Any, Generic, Self, TypeVar

import numpy as np

from sparksql.errors import error, unsupported
from sparksql.ml.linalg import Matrix, Vector
from sparksql.ml.linalg.vectors import Array
from sparksql.ml.param import Param, Params
from sparksql.storage import files, paths
from sparksql.storage.commit import Placement, Staging, stage_file

T = TypeVar("T")

FORMAT_VERSION = 1
_STAGE, _ARRAYS = "stage.json", "arrays.npz"


def _encoded(value: Any, arrays: dict[str, Array]) -> Any:
    """JSON in which each object says its kind. Arrays are put aside."""

    def each(values: Any) -> list[Any]:
        return [_encoded(item, arrays) for item in values]

    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, list | tuple):
        return each(value)
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        arrays[name := f"a{len(arrays)}"] = value
        return {"array": name}
    if isinstance(value, dict):
        return {"dict": each(value.items())}
    if isinstance(value, Vector):
        return {"vector": value.__UDT__.serialize(value)}
    if isinstance(value, Matrix):
        return {"matrix": value.__UDT__.serialize(value)}
    if isinstance(value, Param):
        return {"param": [value.parent, value.name, value.doc]}
    if isinstance(value, Params):
        maps = [{key.name: item for key, item in found.items()} for found in (value._defaultParamMap, value._paramMap)]
        learned = {name: vars(value)[name] for name in vars(value).get("_learned", ())}
        return {"stage": [type(value).__module__, type(value).__name__, value.uid, *each([*maps, learned])]}
    raise TypeError(f"a {type(value).__name__} cannot be saved")


def _stage_class(module: str, name: str) -> type[Params]:
    """A file makes us import only our own stages."""
    if module.startswith("sparksql.ml."):
        importlib.import_module(module)
    found = vars(sys.modules[module]).get(name) if module in sys.modules else None
    if not (isinstance(found, type) and issubclass(found, Params)):
        raise ValueError(f"the stage {module}.{name} must be imported first")
    return found


def _decoded(value: Any, arrays: Any) -> Any:
    match value:
        case list():
            return [_decoded(item, arrays) for item in value]
        case {"array": name}:
            return arrays[name]
        case {"dict": pairs}:
            return dict(_decoded(pairs, arrays))
        case {"vector": datum}:
            return Vector.__UDT__.deserialize(datum)
        case {"matrix": datum}:
            return Matrix.__UDT__.deserialize(datum)
        case {"param": [parent, name, doc]}:
            key = Param(Params._dummy(), name, doc)
            key.parent = parent
            return key
        case {"stage": [module, name, uid, *parts]}:
            defaults, given, learned = _decoded(parts, arrays)
            stage = _stage_class(module, name)()._resetUid(uid)._setDefault(**defaults)._set(**given)
            return stage._having(**learned) if learned else stage
    return value


class MLWriter:
    def __init__(self, instance: Any) -> None:
        self._instance, self._placement = instance, Placement.CREATE

    def overwrite(self) -> Self:
        self._placement = Placement.REPLACE
        return self

    def session(self, sparkSession: Any) -> Self:
        return self

    def format(self, source: str) -> Self:
        if source != "internal":
            raise unsupported(f"saving a model as {source}")
        return self

    def save(self, path: str) -> None:
        """What was there stays until the new folder is whole."""
        arrays: dict[str, Any] = {}
        try:
            text = json.dumps({"version": FORMAT_VERSION, "stage": _encoded(self._instance, arrays)})
            np.savez(packed := io.BytesIO(), **arrays)
            with Staging(paths.resolve(str(path)), self._placement) as staging:
                staged = [stage_file(staging.folder, name) for name in (_STAGE, _ARRAYS)]
                for file, data in zip(staged, (text.encode(), packed.getvalue())):
                    files.write_whole(file.path, data)
                staging.commit(staged)
        except FileExistsError:
            raise error("CANNOT_SAVE_MODEL", path=path, problem="it exists. Use `write().overwrite().save`") from None
        except (OSError, TypeError) as problem:
            raise error("CANNOT_SAVE_MODEL", path=path, problem=problem) from None


class MLReader(Generic[T]):
    def __init__(self, kind: type[T]) -> None:
        self._kind = kind

    def session(self, sparkSession: Any) -> Self:
        return self

    def load(self, path: str) -> T:
        try:
            return self._read(paths.resolve(str(path)))
        except (OSError, ValueError, LookupError, TypeError, EOFError, zipfile.BadZipFile) as problem:
            raise error("CANNOT_LOAD_MODEL", path=path, problem=problem) from None

    def _read(self, folder: str) -> T:
        text, packed = (files.read_whole(f"{folder}/{name}") for name in (_STAGE, _ARRAYS))
        if text is None and files.entry_at(f"{folder}/metadata"):
            raise unsupported("loading a model that Spark saved")
        if text is None or packed is None:
            raise ValueError(f"it lacks {_STAGE if text is None else _ARRAYS}")
        saved = json.loads(text)
        if saved["version"] != FORMAT_VERSION:
            raise ValueError(f"its format has version {saved['version']}, and this sparksql reads {FORMAT_VERSION}")
        with np.load(io.BytesIO(packed), allow_pickle=False) as arrays:
            stage = _decoded(saved["stage"], arrays)
        if not isinstance(stage, self._kind):
            raise ValueError(f"it holds a {type(stage).__name__}, not a {self._kind.__name__}")
        return stage


class _Persistent:
    def write(self) -> MLWriter:
        return MLWriter(self)

    def save(self, path: str) -> None:
        self.write().save(path)

    @classmethod
    def read(cls) -> MLReader[Self]:
        return MLReader(cls)

    @classmethod
    def load(cls, path: str) -> Self:
        return cls.read().load(path)


class MLWritable(_Persistent):
    """Custom stages name this class and the next three among their bases, though every stage can be saved."""


class MLReadable(_Persistent):
    pass


class DefaultParamsWritable(MLWritable):
    pass


class DefaultParamsReadable(MLReadable):
    pass


class Stage(Params, _Persistent):
    """What has params, and can be saved."""
