"""Functions that give a changed copy of a variant. They work value by value."""

from __future__ import annotations

import contextlib
from collections.abc import Callable

import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import TRUE, Expression, Literal
from sparksql.catalyst.function import CallSite
from sparksql.columnar.values import from_internal_values, internal_values
from sparksql.errors import PySparkException, error
from sparksql.functions.arguments import Args, constant
from sparksql.functions.entries import primitive, rewrite
from sparksql.functions.families.casts.rules import resolve_cast
from sparksql.functions.families.variant import encoding
from sparksql.functions.families.variant.access import VARIANT, Path, read_path
from sparksql.functions.families.variant.encoding import Tree, decode, encode
from sparksql.functions.families.variant.nodes import from_trees
from sparksql.functions.signature import ANY, TEXT, TRUE_OR_FALSE, optional, repeated

_BYTES_OF_A_NULL = 5  # with its offset


class _Conflict(Exception):
    """The variant does not allow the change. The try_ forms give NULL."""

    def __init__(self, describe: Callable[[str], PySparkException]) -> None:
        self.describe = describe


def _require(tree: Tree, kind: type) -> None:
    if not isinstance(tree, kind):
        expected = "an object" if kind is dict else "an array"
        raise _Conflict(lambda path: error("VARIANT_PATH_TYPE_MISMATCH", path=path, expected=expected))


def _has(holder: Tree, step: str | int) -> bool:
    _require(holder, dict if isinstance(step, str) else list)
    return step in holder if isinstance(step, str) else step < len(holder)


def _walk(tree: Tree, steps: Path) -> tuple[Tree, Path]:
    """The last value on the path that exists, and the steps that remain."""
    for done, step in enumerate(steps):
        if not _has(tree, step):
            return tree, steps[done:]
        tree = tree[step]
    return tree, ()


def _create(holder: Tree, steps: Path, value: Tree) -> None:
    """The first step is missing. An array is padded with nulls up to a new place."""
    if sum(step for step in steps if isinstance(step, int)) * _BYTES_OF_A_NULL > encoding.MOST_BYTES:
        raise encoding.too_large()
    for step in reversed(steps[1:]):
        value = {step: value} if isinstance(step, str) else [*[None] * step, value]
    if isinstance(steps[0], str):
        holder[steps[0]] = value
    else:
        holder += [*[None] * (steps[0] - len(holder)), value]


def _put(tree: Tree, steps: Path, value: Tree, replaces: bool, creates: bool) -> None:
    holder, missing = _walk(tree, steps[:-1])
    last = steps[-1]
    if missing or not _has(holder, last):
        if creates:
            _create(holder, (*missing, last), value)
    elif replaces:
        holder[last] = value
    elif isinstance(last, int):
        holder.insert(last, value)
    else:
        raise _Conflict(lambda _: error("VARIANT_DUPLICATE_KEY", key=last))


def _append(tree: Tree, steps: Path, value: Tree) -> None:
    target, missing = _walk(tree, steps)
    if not missing:
        _require(target, list)
        target.append(value)


def _steps(function: str, path: str) -> Path:
    steps = read_path(path)
    if steps is None or not (steps or function.endswith("append")):
        raise error("INVALID_VARIANT_PATH", function=function, path=path)
    return steps


def _is_try(options: tuple[tuple[str, object], ...]) -> bool:
    return str(dict(options)["function"]).startswith("try_")


@primitive("variant_edit", fails=True, gives_null=lambda call: _is_try(call.options))
def _edited(variants: pa.Array, paths: pa.Array, values: pa.Array, *, function: str, creates: bool) -> pa.Array:
    def edit(pair: tuple[bytes, bytes], path: str, new: tuple[bytes, bytes]) -> tuple[bytes, bytes] | None:
        tree, steps, value = decode(*pair), _steps(function, path), decode(*new)
        try:
            if function.endswith("append"):
                _append(tree, steps, value)
            else:
                _put(tree, steps, value, function.endswith("set"), creates)
        except _Conflict as conflict:
            if function.startswith("try_"):
                return None
            raise conflict.describe(path) from None
        return encode(tree)

    columns = map(internal_values, (variants, paths, values), (t.VARIANT, t.STRING, t.VARIANT))
    return from_internal_values(list(map(edit, *columns)), t.VARIANT)


def _declare(name: str, doc: str, arguments: str, expected: str) -> None:
    def build(
        site: CallSite, v: Expression, path: Expression, value: Expression, creates: Expression = TRUE
    ) -> Expression:
        option = constant(name, "create_if_missing", creates, site)
        if option is None:
            return Literal(None, t.VARIANT)
        return _edited.call(
            site, [v, path, resolve_cast(value, t.VARIANT, site)], t.VARIANT, function=name, creates=option
        )

    args: Args = {"v": VARIANT, "path": TEXT, "value": ANY}
    if name.endswith("set"):
        args["create_if_missing"] = optional(TRUE_OR_FALSE, TRUE)
    plain_name = name.removeprefix("try_")
    build.__doc__ = (
        doc if name == plain_name else f"Like `{plain_name}`, but gives NULL if the variant does not allow it."
    )
    rewrite(name, args=args, examples={f"string({name}(parse_json('[1]'), {arguments}))": expected})(build)


for _prefix in ("", "try_"):
    _declare(f"{_prefix}variant_set", "The variant with a value put at a path.", "'$[2]', 3", "[1,null,3]")
    _declare(f"{_prefix}variant_insert", "The variant with a new field or element at a path.", "'$[0]', 0", "[0,1]")
    _declare(
        f"{_prefix}variant_array_append", "The variant with a value added to the array at a path.", "'$', 2", "[1,2]"
    )


@primitive("variant_delete", strict=False, fails=True, gives_null=lambda call: call.args[0].nullable)
def _deleted(variants: pa.Array, *paths: pa.Array) -> pa.Array:
    def delete(pair: tuple[bytes, bytes] | None, *given: str | None) -> tuple[bytes, bytes] | None:
        if pair is None:
            return None
        tree = decode(*pair)
        for steps in [_steps("variant_delete", path) for path in given if path is not None]:
            with contextlib.suppress(_Conflict):
                holder, missing = _walk(tree, steps[:-1])
                if not missing and _has(holder, steps[-1]):
                    del holder[steps[-1]]
        return encode(tree)

    texts = [internal_values(path, t.STRING) for path in paths]
    return from_internal_values(list(map(delete, internal_values(variants, t.VARIANT), *texts)), t.VARIANT)


@rewrite(
    "variant_delete",
    args={"v": VARIANT, "paths": repeated(TEXT)},
    examples={"string(variant_delete(parse_json('[1, 2, 3]'), '$[0]', '$[0]'))": "[3]"},
)
def variant_delete(site: CallSite, v: Expression, *paths: Expression) -> Expression:
    """The variant without the fields or elements at the paths, which are applied in turn."""
    return _deleted.call(site, [v, *paths], t.VARIANT)


def _without_nulls(tree: Tree, in_arrays: bool) -> Tree:
    if isinstance(tree, dict):
        return {key: _without_nulls(item, in_arrays) for key, item in tree.items() if item is not None}
    if isinstance(tree, list):
        return [_without_nulls(item, in_arrays) for item in tree if item is not None or not in_arrays]
    return tree


@primitive("variant_strip_nulls", uniform=frozenset({1}), fails=True)
def _stripped(variants: pa.Array, in_arrays: bool) -> pa.Array:
    return from_trees([_without_nulls(decode(*pair), in_arrays) for pair in internal_values(variants, t.VARIANT)])


@rewrite(
    "variant_strip_nulls",
    args={"v": VARIANT, "include_arrays": optional(TRUE_OR_FALSE, TRUE)},
    examples={"""string(variant_strip_nulls(parse_json('[{"a": null}, null]')))""": "[{}]"},
)
def variant_strip_nulls(site: CallSite, v: Expression, in_arrays: Expression) -> Expression:
    """The variant without its null fields and, unless `include_arrays` is false, its null elements."""
    constant("variant_strip_nulls", "include_arrays", in_arrays, site)
    return _stripped.call(site, [v, in_arrays], t.VARIANT)
