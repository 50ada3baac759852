"""From Hadoop's settings to the arguments of Arrow's clients for S3, Google Cloud Storage and Azure."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from typing import Any

from pyarrow import fs

from sparksql.errors import PySparkException, error
from sparksql.storage.store import ArrowStore

_SECRET_ARGUMENTS = ("access_key", "secret_key", "session_token", "account_key", "sas_token", "client_secret")
_SHORTEST_SECRET = 4  # hiding a shorter one would garble the message
_AMAZON_HOST = re.compile(r"s3(?:[.-]([a-z]{2}(?:-[a-z]+)+-\d))?\.amazonaws\.com")
_DURATION = re.compile(r"(\d+)\s*(ms|s|m|h|)")
_SECONDS = {"": 0.001, "ms": 0.001, "s": 1, "m": 60, "h": 3600}


def open_store(kind: str, root: str, settings: Mapping[str, str]) -> ArrowStore:
    authority, refusal = root.partition("://")[2], ""
    if kind == "s3":
        client, arguments = fs.S3FileSystem, s3_arguments(authority, settings)
        refusal = _s3_refusal(_of_bucket(authority, settings))
        if "region" not in arguments:
            arguments["region"] = _region_of(authority)
    elif kind == "gs":
        client, arguments = fs.GcsFileSystem, gcs_arguments(settings)
    else:
        client, arguments = fs.AzureFileSystem, azure_arguments(root, settings)
    secrets = [arguments.get(name, "") for name in _SECRET_ARGUMENTS]
    secrets.append(arguments.get("proxy_options", {}).get("password", ""))
    try:
        system = client(**arguments)
    except ValueError:  # its text may quote a key
        raise _invalid(f"The settings for {root}", "do not fit together") from None
    hidden = [secret for secret in secrets if len(secret) >= _SHORTEST_SECRET]
    return ArrowStore(system, root, authority.partition("@")[0], hidden, refusal)


def _region_of(bucket: str) -> str:
    try:
        return fs.resolve_s3_region(bucket)
    except (OSError, ValueError) as failure:
        if region := _usual_region():
            return region
        raise OSError(f"its region is unknown, so set fs.s3a.endpoint.region ({failure})") from None


def _usual_region() -> str | None:
    return os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION")


def _invalid(setting: str, problem: str) -> PySparkException:
    return error("INVALID_STORE_SETTING", setting=setting, problem=problem)


def _given(arguments: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in arguments.items() if value}


def _under(prefix: str, settings: Mapping[str, str]) -> dict[str, str]:
    return {key.removeprefix(prefix): text.strip() for key, text in settings.items() if key.startswith(prefix)}


def _endpoint(setting: str, text: str, scheme: str) -> tuple[str, str]:
    """The scheme, and the host with its port."""
    match = re.fullmatch(r"(?:(https?)://)?([\w.\[\]:-]+)/?", text)
    if not match:
        raise _invalid(setting, "must have the form https://host:port")
    return match[1] or scheme, match[2]


def _number(setting: str, text: str) -> int:
    if not text.isdecimal():
        raise _invalid(setting, "must be a whole number")
    return int(text)


def _seconds(setting: str, text: str) -> float:
    if not (match := _DURATION.fullmatch(text)):
        raise _invalid(setting, "must be a time such as 5000 or 5s")
    return int(match[1]) * _SECONDS[match[2]]


def _of_bucket(bucket: str, settings: Mapping[str, str]) -> dict[str, str]:
    return _under("fs.s3a.", settings) | _under(f"fs.s3a.bucket.{bucket}.", settings)


def s3_arguments(bucket: str, settings: Mapping[str, str]) -> dict[str, Any]:
    own = _of_bucket(bucket, settings)
    patience = own.get("connection.establish.timeout", "30s"), own.get("connection.timeout", "200s")
    attempts = _number("fs.s3a.attempts.maximum", own.get("attempts.maximum", "5"))
    acl = re.sub(r"(?<=[a-z])(?=[A-Z])", "-", own.get("acl.default", "")).lower()
    arguments = {
        "connect_timeout": _seconds("fs.s3a.connection.establish.timeout", patience[0]),
        "request_timeout": _seconds("fs.s3a.connection.timeout", patience[1]),
        "retry_strategy": fs.AwsStandardS3RetryStrategy(max_attempts=max(1, attempts)),
        "default_metadata": acl and {"ACL": acl},
        "proxy_options": _s3_proxy(own),
        "allow_delayed_open": True,  # so that a small file takes one request
        "check_directory_existence_before_creation": True,
    }
    return _given(arguments | _s3_place(own) | _s3_login(own))


def _s3_place(own: Mapping[str, str]) -> dict[str, Any]:
    variables = os.environ
    endpoint = own.get("endpoint") or variables.get("AWS_ENDPOINT_URL_S3") or variables.get("AWS_ENDPOINT_URL")
    scheme = "http" if own.get("connection.ssl.enabled", "").lower() == "false" else "https"
    region = own.get("endpoint.region")
    if not endpoint:
        return {"scheme": scheme, "region": region}
    scheme, host = _endpoint("fs.s3a.endpoint", endpoint, scheme)
    if amazon := _AMAZON_HOST.fullmatch(host):
        return {"scheme": scheme, "region": region or amazon[1]}
    is_address = re.fullmatch(r"[\d.:]+|\[.*", host)
    return {
        "scheme": scheme,
        "endpoint_override": host,
        "region": region or _usual_region() or "us-east-1",
        "force_virtual_addressing": own.get("path.style.access", "").lower() == "false" and not is_address,
    }


def _s3_login(own: Mapping[str, str]) -> dict[str, Any]:
    """With no keys, the client looks where all of Amazon's do."""
    providers = own.get("aws.credentials.provider", "")
    keys = {name: own.get(name.replace("_", ".")) for name in ("access_key", "secret_key", "session_token")}
    if "Anonymous" in providers.partition(",")[0] or ("Anonymous" in providers and not any(keys.values())):
        return {"anonymous": True}
    if "AssumedRole" in providers:
        if any(keys.values()) or not own.get("assumed.role.arn"):
            raise _invalid("AssumedRoleCredentialProvider", "needs fs.s3a.assumed.role.arn, and keys only in AWS_*")
        return {
            "role_arn": own["assumed.role.arn"],
            "session_name": own.get("assumed.role.session.name"),
            "external_id": own.get("assumed.role.external.id"),
        }
    if any(keys.values()) and not (keys["access_key"] and keys["secret_key"]):
        raise _invalid("fs.s3a.access.key and fs.s3a.secret.key", "must be set together")
    return keys


def _s3_proxy(own: Mapping[str, str]) -> dict[str, Any]:
    if not own.get("proxy.host"):
        return {}
    is_secure = own.get("proxy.ssl.enabled", "").lower() == "true"
    port = _number("fs.s3a.proxy.port", own.get("proxy.port", "443" if is_secure else "80"))
    login = _given({name: own.get(f"proxy.{name}") for name in ("username", "password")})
    return {"scheme": "https" if is_secure else "http", "host": own["proxy.host"], "port": port} | login


def _s3_refusal(own: Mapping[str, str]) -> str:
    """Arrow cannot ask for a key, and the data must not be stored with less protection than was asked for."""
    for name in ("encryption.algorithm", "server-side-encryption-algorithm"):
        if own.get(name, "").upper() not in ("", "AES256", "SSE-S3"):
            return f"fs.s3a.{name} is not supported; unset it, and make the key the bucket's default"
    return ""


def gcs_arguments(settings: Mapping[str, str]) -> dict[str, Any]:
    own = _under("google.cloud.", settings) | _under("fs.gs.", settings)
    variable = "GOOGLE_APPLICATION_CREDENTIALS"
    if (key_file := own.get("auth.service.account.json.keyfile")) and key_file != os.environ.get(variable):
        raise _invalid("auth.service.account.json.keyfile", f"must also be the value of the variable {variable}")
    if own.get("auth.service.account.private.key") or own.get("encryption.key"):
        raise _invalid("A key in the fs.gs settings", f"is not supported; set the variable {variable}")
    arguments = {
        "anonymous": own.get("auth.type", "").upper() == "UNAUTHENTICATED"
        or own.get("auth.null.enable", "").lower() == "true",
        "project_id": own.get("project.id"),
        "target_service_account": own.get("auth.impersonation.service.account"),
    }
    if url := own.get("storage.root.url"):
        arguments["scheme"], arguments["endpoint_override"] = _endpoint("fs.gs.storage.root.url", url, "https")
    return _given(arguments)


def azure_arguments(root: str, settings: Mapping[str, str]) -> dict[str, Any]:
    host = root.partition("@")[2]
    account, _, domain = host.partition(".")
    if not account or not domain.startswith("dfs."):
        raise error(
            "INVALID_PATH", path=root, problem="it must start as abfss://container@account.dfs.core.windows.net"
        )
    own = {key.lower(): text for key, text in _under("fs.azure.", settings).items()}

    def setting(name: str) -> str:
        return own.get(f"{name}.{host}") or own.get(name, "")

    arguments = {
        "account_name": account,
        "dfs_storage_authority": f".{domain}",
        "blob_storage_authority": f".blob{domain.removeprefix('dfs')}",
    }
    match setting("account.auth.type").lower():
        case "" | "sharedkey":
            arguments["account_key"] = setting("account.key")
        case "sas" if token := setting("sas.fixed.token"):
            arguments["sas_token"] = "?" + token.removeprefix("?")
        case "oauth":
            arguments["client_id"] = setting("account.oauth2.client.id")
            if secret := setting("account.oauth2.client.secret"):
                tenant = re.match(r"https://[^/]+/([^/]+)/", setting("account.oauth2.client.endpoint"))
                if not tenant:
                    raise _invalid("fs.azure.account.oauth2.client.endpoint", "must be a URL that names the tenant")
                arguments |= {"client_secret": secret, "tenant_id": tenant[1]}
        case _:
            raise _invalid("fs.azure.account.auth.type", "must be SharedKey, OAuth, or SAS with a fixed token")
    return _given(arguments)
