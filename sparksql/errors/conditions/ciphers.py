"""Conditions of the AES functions."""

from sparksql.errors import exceptions as e
from sparksql.errors.catalog import Condition

_INVALID = {
    "AES_CRYPTO_ERROR": "The input was not encrypted with this key, mode and associated data.",
    "AES_IV_LENGTH": "AES in the mode {mode} needs an initialization vector of {expected} bytes, not {actual}.",
    "AES_KEY_LENGTH": "An AES key has 16, 24 or 32 bytes, not {actual}.",
}
_UNSUPPORTED = {
    "AES_MODE": "AES has no mode {mode} with the padding {padding}. Use GCM with NONE, or CBC or ECB with PKCS.",
    "AES_MODE_AAD": "AES takes associated data only in the mode GCM, not in {mode}.",
    "AES_MODE_IV": "AES takes no initialization vector in the mode ECB.",
}

CONDITIONS = {
    **{f"INVALID_PARAMETER_VALUE.{n}": Condition(e.SparkRuntimeException, "22023", t) for n, t in _INVALID.items()},
    **{f"UNSUPPORTED_FEATURE.{n}": Condition(e.SparkRuntimeException, "0A000", t) for n, t in _UNSUPPORTED.items()},
}
