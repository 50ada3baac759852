"""Params. A stage declares each once with `param`, which gives it a keyword, a getter, a setter and its checks."""

from __future__ import annotations

import copy
import numbers
import uuid
from collections.abc import Callable, Iterable
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypeAlias

import numpy as np

from sparksql.errors import error, unsupported
from sparksql.ml.linalg import Matrix, Vector
from sparksql.ml.linalg.vectors import as_vector

Converter: TypeAlias = Callable[[Any], Any]
ParamMap: TypeAlias = "dict[Param, Any]"
_UNSET: Any = object()


def _converter(wanted: str, fits: Callable[[Any], bool], convert: Converter = lambda value: value) -> Converter:
    def converted(value: Any) -> Any:
        if not fits(value):
            raise TypeError(f"takes {wanted}, not {value!r}")
        return convert(value)

    return converted


def _is_number(value: Any) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool)


def _is_list(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | dict)


def _list_of(convert: Converter) -> Converter:
    return _converter("a list", _is_list, lambda values: list(map(convert, values)))


class TypeConverters:
    identity = _converter("anything", lambda value: True)
    toInt = _converter("an integer", lambda value: _is_number(value) and value % 1 == 0, int)
    toFloat = _converter("a number", _is_number, float)
    toString = _converter("a string", lambda value: isinstance(value, str), str)
    toBoolean = _converter("True or False", lambda value: isinstance(value, bool | np.bool_), bool)
    toVector = _converter("a vector", lambda value: isinstance(value, Vector) or _is_list(value), as_vector)
    toMatrix = _converter("a matrix", lambda value: isinstance(value, Matrix))
    toList, toListInt, toListFloat, toListString = map(_list_of, (identity, toInt, toFloat, toString))
    toListListFloat = _list_of(toListFloat)


_CONVERTERS: dict[Any, Converter] = {
    object: TypeConverters.identity,
    int: TypeConverters.toInt,
    float: TypeConverters.toFloat,
    str: TypeConverters.toString,
    bool: TypeConverters.toBoolean,
    Vector: TypeConverters.toVector,
    list[object]: TypeConverters.toList,
    list[int]: TypeConverters.toListInt,
    list[float]: TypeConverters.toListFloat,
    list[str]: TypeConverters.toListString,
    list[list[float]]: TypeConverters.toListListFloat,
}


class Rule(NamedTuple):
    wanted: str
    holds: Callable[[Any], bool]


def at_least(least: float) -> Rule:
    return Rule(f"at least {least}", lambda value: value >= least)


def between(least: float, most: float) -> Rule:
    return Rule(f"from {least} to {most}", lambda value: least <= value <= most)


POSITIVE = Rule("above 0", lambda value: value > 0)


class Param:
    """A setting of one stage. Those of a class are templates, which each instance copies."""

    default: Any = _UNSET
    rule: Rule | None = None
    choices: tuple[str, ...] = ()
    is_fixed = False

    def __init__(self, parent: Any, name: str, doc: str, typeConverter: Converter | None = None) -> None:
        self.parent, self.name, self.doc = parent.uid, name, doc
        self.typeConverter = typeConverter or TypeConverters.identity

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = self.name or name

    def _checked(self, value: Any) -> Any:
        if value is None:
            return None
        try:
            value = self.typeConverter(value)
        except TypeError as problem:
            raise error("INVALID_ML_PARAM_TYPE", name=self.name, problem=problem) from None
        if self.is_fixed and (self.default is _UNSET or value != self.default):
            raise unsupported(f"the param {self.name}={value!r}")
        if self.choices:
            for choice in self.choices:
                if choice.lower() == value.lower():
                    return choice
            raise error("INVALID_ML_PARAM", name=self.name, problem=f"must be one of {self.choices}, not {value!r}")
        if self.rule and not self.rule.holds(value):
            raise error("INVALID_ML_PARAM", name=self.name, problem=f"must be {self.rule.wanted}, not {value!r}")
        return value

    def __str__(self) -> str:
        return f"{self.parent}__{self.name}"

    def __repr__(self) -> str:
        return f"Param(parent={self.parent!r}, name={self.name!r}, doc={self.doc!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Param) and str(self) == str(other)

    def __hash__(self) -> int:
        return hash(str(self))


def param(kind: Any, doc: str, default: Any = _UNSET, rule: Rule | None = None) -> Param:
    declared = Param(Params._dummy(), "", doc, _CONVERTERS[kind])
    declared.default, declared.rule = default, rule
    return declared


def choice(doc: str, choices: str) -> Param:
    """One of the names, which spaces separate. The first is the default."""
    declared = param(str, f"{doc}: {', '.join(choices.split())}", choices.split()[0])
    declared.choices = tuple(choices.split())
    return declared


def fixed(default: Any = _UNSET) -> Param:
    """One of Spark's params that we refuse, unless it is left at its default."""
    declared = param(object, "cannot be changed in sparksql", default)
    declared.is_fixed = True
    return declared


def hint(kind: Any, default: Any) -> Param:
    return param(kind, "tunes how Spark runs, changes no result, and is not needed here", default)


def _accessors(name: str) -> dict[str, Callable[..., Any]]:
    title = name[0].upper() + name[1:]
    return {
        f"get{title}": lambda self: self.getOrDefault(name),
        f"set{title}": lambda self, value: self._set(**{name: value}),
    }


class Params:
    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        for declared in [value for value in vars(cls).values() if isinstance(value, Param)]:
            for name, accessor in _accessors(declared.name).items():
                if not hasattr(cls, name):
                    setattr(cls, name, accessor)

    def __init__(self, **values: Any) -> None:
        self.uid = f"{type(self).__name__}_{uuid.uuid4().hex[-12:]}"
        self._paramMap: ParamMap = {}
        self._defaultParamMap: ParamMap = {}
        for name in dir(type(self)):
            if isinstance(declared := getattr(type(self), name, None), Param):
                vars(self)[name] = own = copy.copy(declared)
                own.parent = self.uid
                if declared.default is not _UNSET:
                    self._defaultParamMap[own] = declared.default
        self._set(**values)

    @staticmethod
    def _dummy() -> Any:
        """The parent of a param that is declared in a class."""
        return SimpleNamespace(uid="undefined")

    @property
    def params(self) -> list[Param]:
        return sorted((value for value in vars(self).values() if isinstance(value, Param)), key=lambda p: p.name)

    @property
    def _values(self) -> SimpleNamespace:
        """Each param's value under its name, or None."""
        values = self.extractParamMap()
        return SimpleNamespace(**{own.name: values.get(own) for own in self.params})

    def hasParam(self, paramName: str) -> bool:
        return isinstance(vars(self).get(paramName), Param)

    def getParam(self, paramName: str) -> Param:
        if not self.hasParam(paramName):
            raise error("INVALID_ML_PARAM_TYPE", name=paramName, problem=f"is not one of {type(self).__name__}'s")
        return vars(self)[paramName]

    def _resolveParam(self, param: str | Param) -> Param:
        if isinstance(param, Param) and param.parent != self.uid:
            raise error("INVALID_ML_PARAM", name=param, problem=f"does not belong to {self.uid}")
        return self.getParam(param if isinstance(param, str) else param.name)

    def isSet(self, param: str | Param) -> bool:
        return self._resolveParam(param) in self._paramMap

    def hasDefault(self, param: str | Param) -> bool:
        return self._resolveParam(param) in self._defaultParamMap

    def isDefined(self, param: str | Param) -> bool:
        return self.isSet(param) or self.hasDefault(param)

    def getOrDefault(self, param: str | Param) -> Any:
        if not self.isDefined(own := self._resolveParam(param)):
            raise error("INVALID_ML_PARAM", name=own.name, problem=f"of {type(self).__name__} must be set")
        return (self._paramMap if own in self._paramMap else self._defaultParamMap)[own]

    def extractParamMap(self, extra: ParamMap | None = None) -> ParamMap:
        return self._defaultParamMap | self._paramMap | (extra or {})

    def explainParam(self, param: str | Param) -> str:
        own = self._resolveParam(param)
        maps = {"default": self._defaultParamMap, "current": self._paramMap}
        values = ", ".join(f"{title}: {found[own]}" for title, found in maps.items() if own in found)
        return f"{own.name}: {own.doc} ({values or 'undefined'})"

    def explainParams(self) -> str:
        return "\n".join(map(self.explainParam, self.params))

    def set(self, param: Param, value: Any) -> Self:
        return self._set(**{self._resolveParam(param).name: value})

    def setParams(self, **values: Any) -> Self:
        return self._set(**values)

    def clear(self, param: Param) -> None:
        self._paramMap.pop(self._resolveParam(param), None)

    def _set(self, **values: Any) -> Self:
        for name, value in values.items():
            own = self.getParam(name)
            if value is None and own.default is not _UNSET:
                self.clear(own)
            else:
                self._paramMap[own] = own._checked(value)
        return self

    def _setDefault(self, **values: Any) -> Self:
        self._defaultParamMap |= {self.getParam(name): value for name, value in values.items()}
        return self

    def _resetUid(self, newUid: str) -> Self:
        self.uid, renamed = newUid, {}
        for name, old in list(vars(self).items()):
            if isinstance(old, Param):
                vars(self)[name] = renamed[old] = copy.copy(old)
                renamed[old].parent = newUid
        self._paramMap = {renamed[old]: value for old, value in self._paramMap.items()}
        self._defaultParamMap = {renamed[old]: value for old, value in self._defaultParamMap.items()}
        return self

    def _copyValues(self, to: Any, extra: ParamMap | None = None) -> Any:
        """Gives another stage the values of the params that both have."""

        def shared(values: ParamMap) -> dict[str, Any]:
            return {
                key.name: value for key, value in values.items() if key.parent == self.uid and to.hasParam(key.name)
            }

        return to._setDefault(**shared(self._defaultParamMap))._set(**shared(self._paramMap | (extra or {})))

    def copy(self, extra: ParamMap | None = None) -> Self:
        """It keeps the uid. Those of `extra` that belong to other stages are passed over."""
        for key in extra or ():
            if not isinstance(key, Param):
                raise error("INVALID_ML_PARAM_TYPE", name=key, problem="must be given as a Param, like `lr.maxIter`")
        other = copy.copy(self)
        other._paramMap, other._defaultParamMap = {}, {}
        return self._copyValues(other, extra)

    def __repr__(self) -> str:
        return self.uid
