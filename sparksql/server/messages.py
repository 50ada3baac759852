"""The messages of HiveServer2's protocol, as far as we use them. A field's id is its place, counted from 1.

The codec passes over the fields that a peer sends after those declared here.
"""

import enum
import types
import typing
from dataclasses import dataclass, fields
from typing import Annotated, Any, ClassVar, TypeVar, dataclass_transform

from thrift.protocol.TBase import TBase
from thrift.Thrift import TType

# Versions count from 0. The sixth brought results by column, and the ninth the state TIMED_OUT.
OLDEST_VERSION, TIMEOUT_VERSION, NEWEST_VERSION = 5, 8, 9

# What our own client adds to the protocol: results as Arrow with Spark's types, and bound parameters.
RESULT_FORMAT, ARROW_FORMAT = "sparksql.results", "arrow"
SPARK_TYPE, TIME_ZONE = "sparksql.type", "sparksql.timeZone"
PARAMETERS, MAX_ROWS = "sparksql.parameters", "sparksql.maxRows"

I16 = Annotated[int, TType.I16]
I64 = Annotated[int, TType.I64]

_ATOMS = {
    bool: (TType.BOOL, None),
    int: (TType.I32, None),
    str: (TType.STRING, "UTF8"),
    bytes: (TType.STRING, "BINARY"),
}

M = TypeVar("M", bound="Message")


class StatusCode(enum.IntEnum):
    SUCCESS = 0
    ERROR = 3


class State(enum.IntEnum):
    RUNNING = 1
    FINISHED = 2
    CANCELLED = 3
    ERROR = 5
    TIMED_OUT = 8


class Orientation(enum.IntEnum):
    NEXT = 0
    PRIOR = 1
    FIRST = 4


class Message(TBase):  # type: ignore[misc]
    thrift_spec: ClassVar[tuple[Any, ...]] = (None,)


def _wire_type(hint: Any) -> tuple[int, Any]:
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin in (types.UnionType, typing.Union):
        return _wire_type(arguments[0])
    if origin is Annotated:
        return arguments[1], None
    if origin is list:
        return TType.LIST, (*_wire_type(arguments[0]), False)
    if origin is dict:
        return TType.MAP, (*_wire_type(arguments[0]), *_wire_type(arguments[1]), False)
    return _ATOMS.get(hint) or (TType.STRUCT, [hint, hint.thrift_spec])


@dataclass_transform()
def message(cls: type[M]) -> type[M]:
    """Gives the class the description that Thrift's codec reads."""
    declared = fields(dataclass(cls))
    wire_types = [(field.name, *_wire_type(field.type)) for field in declared]
    cls.thrift_spec = (None, *((id, kind, name, more, None) for id, (name, kind, more) in enumerate(wire_types, 1)))
    return cls


@message
class Status(Message):
    code: int = StatusCode.SUCCESS
    notes: list[str] | None = None
    sql_state: str | None = None
    error_code: int | None = None
    text: str | None = None


OK = Status()


@message
class Identifier(Message):
    guid: bytes = b""
    secret: bytes = b""


@message
class SessionHandle(Message):
    id: Identifier | None = None


@message
class OperationHandle(Message):
    id: Identifier | None = None
    kind: int = 0
    has_result: bool = True


@message
class OpenSession(Message):
    version: int = NEWEST_VERSION
    user: str | None = None
    password: str | None = None
    configuration: dict[str, str] | None = None


@message
class OnSession(Message):
    session: SessionHandle | None = None


@message
class GetInfo(OnSession):
    kind: int = 0


@message
class Execute(OnSession):
    statement: str = ""
    overlay: dict[str, str] | None = None
    run_async: bool = False
    timeout: I64 = 0


@message
class GetSchemas(OnSession):
    catalog: str | None = None
    schema: str | None = None


@message
class GetNamed(GetSchemas):
    name: str | None = None


@message
class GetTables(GetNamed):
    table_types: list[str] | None = None


@message
class GetColumns(GetNamed):
    column: str | None = None


@message
class OnOperation(Message):
    operation: OperationHandle | None = None


@message
class Fetch(OnOperation):
    orientation: int = Orientation.NEXT
    most_rows: I64 = 0
    wants_log: I16 = 0


@message
class Reply(Message):
    status: Status | None = None


@message
class SessionOpened(Reply):
    version: int = NEWEST_VERSION
    session: SessionHandle | None = None
    configuration: dict[str, str] | None = None


@message
class InfoValue(Message):
    text: str | None = None
    small: I16 | None = None
    mask: int | None = None
    flag: int | None = None
    binary: int | None = None
    length: I64 | None = None


@message
class Info(Reply):
    value: InfoValue | None = None


@message
class Started(Reply):
    operation: OperationHandle | None = None


@message
class QueryId(Message):
    id: str = ""


@message
class Progress(Reply):
    state: int | None = None
    sql_state: str | None = None
    error_code: int | None = None
    text: str | None = None
    tasks: str | None = None
    started: I64 | None = None
    completed: I64 | None = None
    has_result: bool | None = None


@message
class Qualifier(Message):
    number: int | None = None
    text: str | None = None


@message
class Qualifiers(Message):
    by_name: dict[str, Qualifier] | None = None


@message
class PrimitiveType(Message):
    id: int = 0
    qualifiers: Qualifiers | None = None


@message
class TypeEntry(Message):
    primitive: PrimitiveType | None = None


@message
class TypeEntries(Message):
    entries: list[TypeEntry] | None = None


@message
class ColumnDescription(Message):
    name: str = ""
    type: TypeEntries | None = None
    position: int = 0
    comment: str = ""


@message
class Schema(Message):
    columns: list[ColumnDescription] | None = None


@message
class Described(Reply):
    schema: Schema | None = None


@message
class RowSet(Message):
    """The server writes the columns itself, in `pages`. An Arrow result has none, and uses the field after them."""

    start: I64 = 0
    rows: list[Message] | None = None
    columns: list[Message] | None = None
    arrow: bytes | None = None


@message
class Fetched(Reply):
    has_more: bool | None = None
    rows: RowSet | None = None


def envelope(content: type[Message], field_id: int) -> type[Message]:
    """A call's argument is field 1 of a struct, and its result is field 0 of another."""
    field = (field_id, TType.STRUCT, "content", [content, content.thrift_spec], None)
    return type("Envelope", (Message,), {"content": None, "thrift_spec": (*[None] * field_id, field)})


def encodable(text: str) -> str:
    """A name or a message may quote bytes that are not UTF-8."""
    return text if text.isascii() else text.encode(errors="replace").decode()
