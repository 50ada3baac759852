"""AES, by the `cryptography` package. A ciphertext starts with its initialization vector and ends with GCM's tag."""

from __future__ import annotations

import functools
import importlib.util
import os
from typing import Any

import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Expression, Literal
from sparksql.catalyst.function import CallSite
from sparksql.errors import PySparkException, error
from sparksql.functions.arguments import Args
from sparksql.functions.entries import Primitive, rewrite
from sparksql.functions.signature import optional
from sparksql.functions.vectors import per_row

_BLOCK = 16
_MODES = {"GCM": ("NONE", 12), "CBC": ("PKCS", _BLOCK), "ECB": ("PKCS", 0)}  # the padding, and the vector's bytes
_NO_BYTES = optional(t.BINARY, Literal(b"", t.BINARY))
_ARGS: Args = {
    "input": t.BINARY,
    "key": t.BINARY,
    "mode": optional(t.STRING, Literal("GCM", t.STRING)),
    "padding": optional(t.STRING, Literal("DEFAULT", t.STRING)),
}


class _Aes:
    """Errors never show the key or the input."""

    def __init__(self, key: bytes, mode: str, padding: str) -> None:
        from cryptography.exceptions import InvalidTag
        from cryptography.hazmat.primitives import ciphers
        from cryptography.hazmat.primitives.ciphers.aead import AESGCM

        if len(key) not in (16, 24, 32):
            raise error("INVALID_PARAMETER_VALUE.AES_KEY_LENGTH", actual=len(key))
        self._mode = mode.upper()
        if self._mode not in _MODES or padding.upper() not in ("DEFAULT", _MODES[self._mode][0]):
            raise error("UNSUPPORTED_FEATURE.AES_MODE", mode=mode, padding=padding)
        self._vector_bytes = _MODES[self._mode][1]
        self._ciphers, self._key, self._gcm, self._invalid_tag = ciphers, key, AESGCM(key), InvalidTag

    def _blocks(self, vector: bytes, aad: bytes) -> Any:
        if aad:
            raise error("UNSUPPORTED_FEATURE.AES_MODE_AAD", mode=self._mode)
        modes = self._ciphers.modes
        return self._ciphers.Cipher(
            self._ciphers.algorithms.AES(self._key), modes.CBC(vector) if vector else modes.ECB()
        )

    def encrypt(self, data: bytes, vector: bytes, aad: bytes) -> bytes:
        if vector and not self._vector_bytes:
            raise error("UNSUPPORTED_FEATURE.AES_MODE_IV")
        vector = vector or os.urandom(self._vector_bytes)
        if len(vector) != self._vector_bytes:
            condition = "INVALID_PARAMETER_VALUE.AES_IV_LENGTH"
            raise error(condition, mode=self._mode, expected=self._vector_bytes, actual=len(vector))
        if self._mode == "GCM":
            return vector + self._gcm.encrypt(vector, data, aad)
        missing = _BLOCK - len(data) % _BLOCK
        return vector + self._blocks(vector, aad).encryptor().update(data + bytes([missing]) * missing)

    def decrypt(self, data: bytes, aad: bytes) -> bytes:
        vector, body = data[: self._vector_bytes], data[self._vector_bytes :]
        if len(vector) == self._vector_bytes and self._mode == "GCM":
            try:
                return self._gcm.decrypt(vector, body, aad)
            except self._invalid_tag:
                pass
        elif len(vector) == self._vector_bytes:
            padded: bytes = self._blocks(vector, aad).decryptor().update(body)
            added = padded[-1] if padded else 0
            if not body or (len(padded) == len(body) and 0 < added <= _BLOCK and padded.endswith(padded[-1:] * added)):
                return padded[: len(padded) - added]
        raise error("INVALID_PARAMETER_VALUE.AES_CRYPTO_ERROR")


def _kernel(*args: pa.Array, encrypts: bool, tries: bool) -> pa.Array:
    cipher = functools.lru_cache(16)(_Aes)

    def one(data: bytes, key: bytes, mode: str, padding: str, *rest: bytes) -> bytes | None:
        try:
            aes = cipher(key, mode, padding)
            return aes.encrypt(data, *rest) if encrypts else aes.decrypt(data, *rest)
        except PySparkException:
            if tries:
                return None
            raise

    return per_row(one, t.BINARY, *args)


# Two rows must not get one random vector, which would show that their inputs are equal.
_AES = Primitive("aes", _kernel, gives_null=True, fails=True, shares_results=False)


def _declare(name: str, doc: str, examples: dict[str, object]) -> None:
    encrypts = name == "aes_encrypt"
    args: Args = {**_ARGS, **({"iv": _NO_BYTES} if encrypts else {}), "aad": _NO_BYTES}

    def build(site: CallSite, *bound: Expression) -> Expression:
        if importlib.util.find_spec("cryptography") is None:
            raise error("PACKAGE_NOT_INSTALLED", what=name, extra="aes")
        return _AES.call(site, bound, t.BINARY, encrypts=encrypts, tries=name.startswith("try"))

    def title(given: Any) -> str:
        return f"{name}({', '.join([*given, *['GCM', 'DEFAULT', '', ''][len(given) - 2 : len(args) - 2]])})"

    build.__doc__ = doc
    rewrite(name, args=args, examples=examples, display=title)(build)


_declare(
    "aes_encrypt",
    "Encrypts with a key of 16, 24 or 32 bytes, in the mode GCM, CBC or ECB. Without `iv`, each row gets a random one.",
    {"length(aes_encrypt('sea', '0123456789abcdef'))": 31},
)
_declare(
    "aes_decrypt",
    "The reverse of `aes_encrypt`.",
    {"string(aes_decrypt(aes_encrypt('sea', '0123456789abcdef'), '0123456789abcdef'))": "sea"},
)
_declare(
    "try_aes_decrypt",
    "Like `aes_decrypt`, but NULL where that fails.",
    {"try_aes_decrypt('sea', '0123456789abcdef')": None},
)
