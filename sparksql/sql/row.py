"""The rows that `collect` gives and `createDataFrame` takes."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Sequence
from itertools import repeat
from typing import Any, Self

from sparksql.errors import PySparkValueError, error


class Row(tuple[Any, ...]):
    """A tuple whose values can also be read by name: `row.age` or `row["age"]`.

    `Row(name="Ada", age=36)` makes a row. `Row("name", "age")` makes a maker of rows, to be called with the values.
    """

    __fields__: list[str]

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        if args and kwargs:
            raise error("CANNOT_SET_TOGETHER", one="values by position", other="values by name")
        row = super().__new__(cls, args or kwargs.values())
        if kwargs:
            row.__fields__ = list(kwargs)
        return row

    def __call__(self, *args: Any) -> Row:
        if len(args) > len(self):
            raise error("TOO_MANY_VALUES", expected=len(self), actual=len(args))
        return named_row(self, args)

    def asDict(self, recursive: bool = False) -> dict[str, Any]:
        """With `recursive`, the rows inside it become dicts too."""
        if "__fields__" not in self.__dict__:
            raise error("CANNOT_CONVERT_TYPE")
        return dict(zip(self.__fields__, map(_without_rows, self) if recursive else self))

    def __contains__(self, item: object) -> bool:
        return item in self.__fields__ if "__fields__" in self.__dict__ else super().__contains__(item)

    def __getitem__(self, item: Any) -> Any:
        if not isinstance(item, str):
            return tuple.__getitem__(self, item)
        try:
            return tuple.__getitem__(self, self.__dict__.get("__fields__", ()).index(item))
        except ValueError:
            raise error("KEY_NOT_EXISTS", raises=PySparkValueError, name=item) from None
        except IndexError:
            raise error("KEY_NOT_EXISTS", name=item) from None

    def __getattr__(self, name: str) -> Any:
        try:
            return tuple.__getitem__(self, self.__dict__.get("__fields__", ()).index(name))
        except (ValueError, IndexError):
            if name.startswith("__"):
                raise AttributeError(name) from None
            raise error("ATTRIBUTE_NOT_SUPPORTED", owner="The Row", kind="field", name=name) from None

    def __setattr__(self, name: str, value: Any) -> None:
        if name != "__fields__":
            raise error("READ_ONLY")
        _set_attributes(self, {name: value})  # a new dict, since the rows of one result share theirs

    def __reduce__(self) -> tuple[Any, ...]:
        return (named_row, (self.__fields__, tuple(self))) if "__fields__" in self.__dict__ else (Row, tuple(self))

    def __repr__(self) -> str:
        if "__fields__" not in self.__dict__:
            return f"<Row({', '.join(map(repr, self))})>"
        return f"Row({', '.join(f'{name}={value!r}' for name, value in zip(self.__fields__, self))})"


_set_attributes = Row.__dict__["__dict__"].__set__


def _without_rows(value: Any) -> Any:
    if isinstance(value, Row):
        return value.asDict(recursive=True)
    if isinstance(value, dict):
        return {key: _without_rows(item) for key, item in value.items()}
    return list(map(_without_rows, value)) if isinstance(value, list) else value


def named_rows(names: Sequence[str], rows: Iterable[Iterable[Any]]) -> list[Row]:
    """Makes many rows without running any Python code for each."""
    made = list(map(tuple.__new__, repeat(Row), rows))
    deque(map(_set_attributes, made, repeat({"__fields__": list(names)})), maxlen=0)
    return made


def named_row(names: Sequence[str], values: Iterable[Any]) -> Row:
    return named_rows(names, [values])[0]
