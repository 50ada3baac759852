"""Binary values as text for people, in the styles of `spark.sql.binaryOutputStyle`."""

from __future__ import annotations

import base64
from collections.abc import Callable

from sparksql.functions.families.strings.utf8 import repaired_text

BINARY_STYLES: dict[str, Callable[[bytes], str]] = {
    "HEX_DISCRETE": lambda data: f"[{data.hex(' ').upper()}]",
    "HEX": lambda data: data.hex().upper(),
    "BASE64": lambda data: base64.b64encode(data).decode().rstrip("="),
    "BASIC": lambda data: str(memoryview(data).cast("b").tolist()),
    "UTF-8": lambda data: repaired_text(data.decode(errors="surrogateescape")),
}
