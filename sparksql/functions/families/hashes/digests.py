"""Standard digests and checksums of bytes."""

from __future__ import annotations

import binascii
import re

import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Literal
from sparksql.errors import error
from sparksql.functions.entries import scalar
from sparksql.functions.families.strings.bulk import transcoded
from sparksql.functions.signature import optional, uniform
from sparksql.functions.vectors import per_row


def _digests(algorithm: str, col: pa.Array) -> pa.Array:
    import hashlib

    digest = getattr(hashlib, algorithm)

    def each(data: bytes) -> str:
        return digest(data, usedforsecurity=False).hexdigest()

    return transcoded(algorithm, each, t.STRING, col, per_byte=0, per_value=len(each(b"")))


@scalar("md5", args={"col": t.BINARY}, returns=t.STRING, examples={"md5('')": "d41d8cd98f00b204e9800998ecf8427e"})
def md5(col: pa.Array) -> pa.Array:
    """The MD5 digest, in hexadecimal."""
    return _digests("md5", col)


@scalar("sha1 sha", args={"col": t.BINARY}, returns=t.STRING, examples={"left(sha1('abc'), 8)": "a9993e36"})
def sha1(col: pa.Array) -> pa.Array:
    """The SHA-1 digest, in hexadecimal."""
    return _digests("sha1", col)


@scalar(
    "sha2",
    args={"col": t.BINARY, "numBits": uniform(t.INT)},
    returns=t.STRING,
    examples={"left(sha2('abc', 256), 8)": "ba7816bf", "sha2('abc', 100)": None},
    gives_null=True,
)
def sha2(col: pa.Array, bits: int) -> pa.Array:
    """The SHA-2 digest of 224, 256, 384 or 512 bits, in hexadecimal. 0 stands for 256; other sizes give NULL."""
    return _digests(f"sha{bits or 256}", col) if bits in (0, 224, 256, 384, 512) else pa.nulls(len(col), pa.string())


@scalar("crc32", args={"col": t.BINARY}, returns=t.LONG, examples={"crc32('123456789')": 0xCBF43926})
def crc32(col: pa.Array) -> pa.Array:
    """The CRC-32 checksum."""
    return per_row(binascii.crc32, t.LONG, col)


@scalar(
    "hmac",
    args={"key": t.BINARY, "message": t.BINARY, "algorithm": optional(uniform(t.STRING), Literal("SHA-256", t.STRING))},
    returns=t.BINARY,
    examples={"left(hex(hmac('key', 'text')), 8)": "6AFA9046"},
    gives_null=True,
    fails=True,
)
def keyed_digest(keys: pa.Array, messages: pa.Array, algorithm: str) -> pa.Array:
    """The HMAC of a message, by MD5, SHA-1, SHA-224, SHA-256, SHA-384 or SHA-512."""
    import hmac

    if not re.fullmatch("md5|sha-?(1|224|256|384|512)", algorithm.lower()):
        raise error("INVALID_PARAMETER_VALUE.HMAC_ALGORITHM", algorithm=algorithm)

    def digest(key: bytes, message: bytes) -> bytes:
        if not key:
            raise error("INVALID_PARAMETER_VALUE.HMAC_CRYPTO_ERROR")
        return hmac.digest(key, message, algorithm.lower().replace("-", ""))

    return per_row(digest, t.BINARY, keys, messages)
