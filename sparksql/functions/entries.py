"""How a function is declared. One entry gives its SQL name, casts, `functions.` form, description and tests.

An *entry* is what users call. It resolves to an expression made of *primitives*, which are what runs: each has a
vectorised kernel, an emitter of machine code, or both. `scalar` declares an entry and its primitive at once.
"""

from __future__ import annotations

import importlib
import inspect
import sys
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias, TypeVar

from sparksql.catalyst.expressions import AggregateCall, Call, Expression, Mode
from sparksql.catalyst.function import CallSite
from sparksql.catalyst.types import DataType
from sparksql.functions.signature import ParameterLike, Signature


@dataclass(frozen=True)
class TypedTitle:
    """A column's title as a function of the arguments' titles and their types."""

    of: Callable[[Sequence[str], Sequence[DataType]], str]


F = TypeVar("F", bound=Callable[..., Any])
Display: TypeAlias = str | Callable[[Sequence[str]], str] | TypedTitle | None

ENTRIES: dict[str, Entry] = {}
PRIMITIVES: dict[str, Primitive] = {}


@dataclass(eq=False)
class Primitive:
    """The function of a `Call` or an `AggregateCall`.

    A kernel takes one plain Arrow array per argument, all of one length, and gives an array of the call's type. Its
    keyword-only parameters receive the call's options; `mode`, `zone`, `data_type` and `rows` are supplied for it.
    """

    name: str
    kernel: Callable[..., Any] | None = None
    uniform: frozenset[int] = frozenset()  # positions of the arguments that the kernel takes as Python values
    takes_scalars: bool = False  # the kernel also takes Arrow scalars, beside at least one array
    takes_views: bool = False  # its first argument may be a list view, in which rows share their elements
    strict: bool = True
    gives_null: bool | Callable[[Call], bool] = False  # for arguments that are not NULL
    fails: bool | Callable[[Call], bool] | None = None  # None: only in ANSI mode, and only if it has a mode
    deterministic: bool = True
    shares_results: bool = True  # rows with equal arguments may share one result
    right_first: bool = False  # the order in which a strict one evaluates its arguments, up to the first NULL
    compiled_form: Any = None  # set by sparksql.functions.compiled

    def __post_init__(self) -> None:
        assert self.name not in PRIMITIVES, f"the primitive {self.name} is declared twice"
        PRIMITIVES[self.name] = self
        frame = sys._getframe()
        while frame.f_code.co_name != "<module>" and frame.f_back is not None:
            frame = frame.f_back
        self._module: str = frame.f_globals["__name__"]  # whose import declares it; some are imported only on use

    def __repr__(self) -> str:
        return self.name

    def __reduce__(self) -> tuple[Any, ...]:
        return _declared_in, (self._module, self.name)

    @cached_property
    def keywords(self) -> frozenset[str]:
        parameters = inspect.signature(self.kernel).parameters.values() if self.kernel else ()
        return frozenset(parameter.name for parameter in parameters if parameter.kind is parameter.KEYWORD_ONLY)

    def call(self, site: CallSite, args: Sequence[Expression], data_type: DataType, **options: Hashable) -> Call:
        supplied = {name: getattr(site, name) for name in ("mode", "zone") if name in self.keywords}
        return Call(self, tuple(args), data_type, tuple(sorted((supplied | options).items())), origin=site.origin)

    def aggregate(
        self, site: CallSite, args: Sequence[Expression], data_type: DataType, **options: Hashable
    ) -> AggregateCall:
        chosen = tuple(sorted(options.items()))
        return AggregateCall(self, tuple(args), data_type, chosen, site.distinct, site.filter, origin=site.origin)

    def is_nullable(self, call: Call) -> bool:
        own = self.gives_null(call) if callable(self.gives_null) else self.gives_null
        return own or ("mode", Mode.TRY) in call.options or (self.strict and any(arg.nullable for arg in call.args))

    def can_fail(self, call: Call) -> bool:
        if self.fails is None:
            return ("mode", Mode.ANSI) in call.options
        return self.fails(call) if callable(self.fails) else self.fails

    @property
    def emitter(self) -> Any:
        """Its compiled form, or None. Emitters load on first use, which keeps LLVM out of start-up."""
        importlib.import_module("sparksql.functions.compiled")
        return self.compiled_form


@dataclass(frozen=True, eq=False)
class Entry:
    """A function that users call. `examples` maps SQL expressions to their values, and runs as tests."""

    name: str
    signature: Signature
    build: Callable[..., Expression]  # from a CallSite and the bound arguments
    doc: str
    family: str
    examples: Mapping[str, object]
    display: Display = None  # another name for the column's title, or a function of the arguments' titles
    is_aggregate: bool = False
    is_generator: bool = False  # `build` gives a `GeneratorCall`
    treats_nulls: bool = False  # IGNORE NULLS and RESPECT NULLS, for an aggregate
    takes_order: bool = False  # WITHIN GROUP
    takes_names: bool = False  # as in `name => value`


def _declared_in(module: str, name: str) -> Primitive:
    importlib.import_module("sparksql.functions.registry")
    importlib.import_module(module)
    return PRIMITIVES[name]


def primitive_named(name: str) -> Primitive:
    importlib.import_module("sparksql.functions.registry")
    importlib.import_module("sparksql.functions.numbering")
    return PRIMITIVES[name]


def primitive(name: str, **traits: Any) -> Callable[[Callable[..., Any]], Primitive]:
    """Declares a kernel that only rewrites call. `traits` are fields of `Primitive`."""
    return lambda kernel: Primitive(name, kernel, **traits)


def _register(
    names: str, args: Mapping[str, ParameterLike], build: Callable[..., Expression], source: Any, **rest: Any
) -> None:
    family = source.__module__.removeprefix("sparksql.functions.families.").partition(".")[0]
    for name in names.split():
        assert name not in ENTRIES, f"the function {name} is declared twice"
        ENTRIES[name] = Entry(name, Signature(name, args), build, source.__doc__, family, **rest)


def rewrite(
    names: str,
    *,
    args: Mapping[str, ParameterLike],
    examples: Mapping[str, object],
    display: Display = None,
    is_aggregate: bool = False,
    **flags: bool,
) -> Callable[[F], F]:
    """Declares a function, under names separated by spaces, as `build(site, *args)` giving a simpler expression."""

    def declare(build: F) -> F:
        _register(names, args, build, build, examples=examples, display=display, is_aggregate=is_aggregate, **flags)
        return build

    return declare


def scalar(
    names: str,
    *,
    args: Mapping[str, ParameterLike],
    returns: DataType | Callable[..., DataType],
    examples: Mapping[str, object],
    display: Display = None,
    **traits: Any,
) -> Callable[[Callable[..., Any]], Primitive]:
    """Declares a function by its kernel. `returns` may be a function of the arguments' types."""

    def declare(kernel: Callable[..., Any]) -> Primitive:
        parameters = Signature(names, args).parameters
        uniform = frozenset(position for position, parameter in enumerate(parameters) if parameter.uniform)
        declared = Primitive(names.split()[0], kernel, uniform, **traits)

        def build(site: CallSite, *bound: Expression) -> Expression:
            data_type = returns if isinstance(returns, DataType) else returns(*[arg.data_type for arg in bound])
            return declared.call(site, bound, data_type)

        _register(names, args, build, kernel, examples=examples, display=display)
        return declared

    return declare
