"""The parts of a URL, by the grammar of RFC 2396 as Java reads it."""

from __future__ import annotations

import pyarrow as pa
import pyarrow.compute as pc

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import CaseWhen, Expression, Literal, Mode, int_literal
from sparksql.catalyst.function import CallSite
from sparksql.columnar.values import internal_values, is_true, only_where
from sparksql.errors import error
from sparksql.functions.arguments import Args, call_entry
from sparksql.functions.entries import primitive, rewrite
from sparksql.functions.signature import TEXT, optional

_ARGS: Args = {"url": TEXT, "partToExtract": TEXT, "key": optional(TEXT)}


def _character(marks: str) -> str:
    return rf"(?:[\w!.~'()*$,;&=+{marks}-]|%[[:xdigit:]]{{2}}|[^\x00-\x9f\p{{Z}}])"


_ANY, _IN_PATH, _USER = _character(r":@/?\[\]"), _character(":@/"), f"{_character(':')}*@"
_SCHEME = "[A-Za-z][A-Za-z0-9+.-]*:"
_LABEL_END = "(?:[[:alnum:]-]*[[:alnum:]])?"
_BYTE = r"0*(?:25[0-5]|2[0-4]\d|1?\d?\d)"
_IPV4 = rf"{_BYTE}(?:\.{_BYTE}){{3}}"
_IPV6 = rf"\[(?:[[:xdigit:]]{{0,4}}:){{2,8}}(?:[[:xdigit:]]{{0,4}}|{_IPV4})(?:%[\w.]+)?\]"
_HOST = rf"{_IPV6}|{_IPV4}|(?:(?:[[:alnum:]]{_LABEL_END}\.)+[A-Za-z]|[[:alnum:]]){_LABEL_END}\.?"
_PORT = r"(?::0*(?:1?\d{1,9})?)?"
_AUTHORITY = f"(?:{_character(':@')}*|(?:{_USER})?{_IPV6}{_PORT})"
_ROOTED = f"//{_AUTHORITY}(?:/{_IN_PATH}*)?|/{_IN_PATH}*"
_RELATIVE = f"{_character('@')}*(?:/{_IN_PATH}*)?"
_OPAQUE = _SCHEME + _character(r":@?\[\]") + f"{_ANY}*"
_URL = rf"^(?:{_OPAQUE}|(?:(?:{_SCHEME})?(?:{_ROOTED})|{_RELATIVE})(?:\?{_ANY}*)?)(?:#{_ANY}*)?$"
_NO_AUTHORITY = f"^(?:{_SCHEME})?//$"
_IS_OPAQUE = f"^{_SCHEME}[^/]"
_START, _END = f"^(?:{_SCHEME})?", "(?:[/?#]|$)"
_PARTS = {
    "PROTOCOL": f"^(?P<part>{_SCHEME[:-1]}):",
    "AUTHORITY": f"{_START}//(?P<part>[^/?#]+)",
    "USERINFO": f"{_START}//(?P<part>[^/?#@]*)@(?:{_HOST}){_PORT}{_END}",
    "HOST": f"{_START}//(?:[^/?#@]*@)?(?P<part>{_HOST}){_PORT}{_END}",
    "PATH": f"{_START}(?://[^/?#]*)?(?P<part>[^?#]*)",
    "FILE": f"{_START}(?://[^/?#]*)?(?P<part>[^#]*)",
    "QUERY": r"^[^?#]*\?(?P<part>[^#]*)",
    "REF": "#(?P<part>.*)",
}


@primitive("url_part", uniform=frozenset({1}), gives_null=True)
def _url_part(url: pa.Array, part: str, *, mode: Mode) -> pa.Array:
    valid = is_true(pc.and_not(pc.match_substring_regex(url, _URL), pc.match_substring_regex(url, _NO_AUTHORITY)))
    if mode is Mode.ANSI and not valid.all():
        raise error("INVALID_URL", url=internal_values(url.slice(int(valid.argmin()), 1), t.STRING)[0])
    if part not in _PARTS:
        return pa.nulls(len(url), pa.string())
    if part in ("PATH", "FILE", "QUERY"):
        valid = valid & ~is_true(pc.match_substring_regex(url, _IS_OPAQUE))
    return only_where(pc.extract_regex(url, _PARTS[part]).flatten()[0], valid)


def _parse(site: CallSite, mode: Mode, url: Expression, part: Expression, key: Expression | None = None) -> Expression:
    if key is None:
        return _url_part.call(site, [url, part], t.STRING, mode=mode)
    query = Literal("QUERY", t.STRING)
    # As in Spark, the key is a regular expression.
    pattern = call_entry("concat", site, Literal("(&|^)", t.STRING), key, Literal("=([^&]*)", t.STRING))
    pair = call_entry("regexp_substr", site, _parse(site, mode, url, query), pattern)
    value = call_entry("regexp_extract", site, pair, pattern, int_literal(2))
    return CaseWhen((call_entry("=", site, part, query),), (value,), Literal(None, t.STRING))


@rewrite("parse_url", args=_ARGS, examples={"parse_url('https://example.com/a?b=1&c=2', 'QUERY', 'c')": "2"})
def parse_url(site: CallSite, *args: Expression) -> Expression:
    """The PROTOCOL, AUTHORITY, USERINFO, HOST, PATH, FILE, QUERY or REF of a URL, or one `key` of its QUERY."""
    return _parse(site, site.mode, *args)


@rewrite("try_parse_url", args=_ARGS, examples={"try_parse_url('not a URL', 'HOST')": None})
def try_parse_url(site: CallSite, *args: Expression) -> Expression:
    """Like `parse_url`, but text that is not a URL gives NULL."""
    return _parse(site, Mode.TRY, *args)
