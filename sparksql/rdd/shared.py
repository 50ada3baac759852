"""Variables that the driver and its tasks share: broadcasts and accumulators."""

from __future__ import annotations

import pickle
import weakref
from typing import IO, TYPE_CHECKING, Any, Generic, Self, TypeVar

from sparksql.core import worker
from sparksql.core.accumulators import Tally
from sparksql.core.pickling import dumps
from sparksql.core.rdd import new_rdd_id
from sparksql.core.transport import Transport
from sparksql.errors import error
from sparksql.rdd.closures import Pickled, keep_alive

if TYPE_CHECKING:
    from sparksql.core.workspace import Workspace

T = TypeVar("T")


class Broadcast(Generic[T]):
    """A value that each worker reads once, when a task first asks for it, and then shares among its tasks."""

    def __init__(self, workers: Workspace, value: T) -> None:
        self._id, self._transport = new_rdd_id(), workers.broadcasts
        self._workers: Workspace | None = workers
        pickled = Pickled(value, "the broadcast value")
        self._needed = pickled.needed
        self._transport.put(f"broadcast-{self._id}", 0, [(0, pickled.data)])
        self._release = weakref.finalize(self, _release, workers, self._id)
        self._release.atexit = False

    @property
    def value(self) -> T:
        try:
            return self._value
        except AttributeError:
            loaded = worker.this_worker.broadcasts if worker.this_worker else {}
        if self._id not in loaded:
            try:
                loaded[self._id] = pickle.loads(*self._transport.get(f"broadcast-{self._id}", 0))
            except FileNotFoundError:
                raise error("BROADCAST_VARIABLE_DESTROYED", id=self._id) from None
        self._value: T = loaded[self._id]
        return self._value

    def unpersist(self, blocking: bool = False) -> None:
        """Frees the workers' copies. They read the value again if they need it."""
        if self._workers is not None:
            self._workers.drop(self._id)

    def destroy(self, blocking: bool = False) -> None:
        """Frees it for good."""
        if self._workers is not None:
            self._release()
            self.__dict__.pop("_value", None)

    def dump(self, value: T, f: IO[bytes]) -> None:
        with f:
            f.write(dumps(value))

    def load(self, file: IO[bytes]) -> T:
        return pickle.load(file)

    def load_from_path(self, path: str) -> T:
        with open(path, "rb") as file:
            return self.load(file)

    def __reduce__(self) -> tuple[Any, ...]:
        if self._workers is not None and not self._release.alive:
            raise error("BROADCAST_VARIABLE_DESTROYED", id=self._id)
        keep_alive(self)
        return _handle, (self._id, self._transport)


def _handle(broadcast_id: int, transport: Transport) -> Broadcast[Any]:
    handle: Broadcast[Any] = Broadcast.__new__(Broadcast)
    handle._id, handle._transport, handle._workers = broadcast_id, transport, None
    return handle


def _release(workers: Workspace, broadcast_id: int) -> None:
    workers.drop(broadcast_id)
    workers.broadcasts.drop(f"broadcast-{broadcast_id}", 1)


class AccumulatorParam(Generic[T]):
    """Says how values of some type are summed."""

    def zero(self, value: T) -> T:
        """The value that adds nothing, in the shape of `value`."""
        raise NotImplementedError

    def addInPlace(self, value1: T, value2: T) -> T:
        """The sum. It may be made by changing `value1`."""
        raise NotImplementedError


class AddingAccumulatorParam(AccumulatorParam[Any]):
    def __init__(self, zero_value: Any) -> None:
        self.zero_value = zero_value

    def zero(self, value: Any) -> Any:
        return self.zero_value

    def addInPlace(self, value1: Any, value2: Any) -> Any:
        value1 += value2
        return value1


class Accumulator(Tally, Generic[T]):
    """Tasks add to it and the driver reads it. A task counts once, however many attempts it took."""

    @property
    def value(self) -> T:
        self._check_in_driver()
        return self._value

    @value.setter
    def value(self, value: T) -> None:
        self._check_in_driver()
        self._value = value

    def _check_in_driver(self) -> None:
        if self._is_copy:
            raise error("VALUE_NOT_ACCESSIBLE")

    def __iadd__(self, term: T) -> Self:
        self.add(term)
        return self

    def __str__(self) -> str:
        return str(self._value)

    def __repr__(self) -> str:
        return f"Accumulator<id={self.aid}, value={self._value}>"
