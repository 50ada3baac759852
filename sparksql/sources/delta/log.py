"""A table's log. It is listed through the gate before `deltalake`, which has its own way to files, is let at it."""

from __future__ import annotations

import contextlib
import datetime
import functools
import json
import os
import re
import urllib.parse
from collections.abc import Iterator, Mapping
from typing import Any

from sparksql.errors import PySparkException, error, unsupported
from sparksql.sources.delta.snapshot import Snapshot
from sparksql.sources.options import Options
from sparksql.storage import access, configuration, files, paths

OPERATION_KEY = "sparksqlOperation"  # `deltalake` calls each of our commits WRITE

_COMMIT = re.compile(r"\d{20}\.json")
_S3_OPTIONS = {
    "access_key": "AWS_ACCESS_KEY_ID",
    "secret_key": "AWS_SECRET_ACCESS_KEY",
    "session_token": "AWS_SESSION_TOKEN",
    "region": "AWS_REGION",
}
_KEPT_SNAPSHOTS = 8


class Log:
    def __init__(self, location: str, options: Options) -> None:
        self.location, self.options = access.checked(paths.resolve(location)), options
        self._scheme = paths.STORE_KINDS.get(self.location.partition("://")[0], "file")
        if self._scheme not in ("file", "s3"):
            raise unsupported(f"Delta tables on {self._scheme}://")
        configuration.use_for(self.location, options.settings.texts, options.texts)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Log) and other.location == self.location

    def __hash__(self) -> int:
        return hash(self.location)

    @property
    def uri(self) -> str:
        root, path = paths.split_root(self.location)
        return f"{self._scheme}://{root.partition('://')[2]}{urllib.parse.quote(path)}"

    def storage_options(self) -> dict[str, str] | None:
        if self._scheme == "file":
            return None
        from sparksql.storage.clouds import s3_arguments

        bucket = paths.split_root(self.location)[0].partition("://")[2]
        arguments = s3_arguments(bucket, configuration.settings_for(self.location))
        if "role_arn" in arguments or "proxy_options" in arguments:
            raise unsupported("Delta tables behind an assumed role or a proxy in fs.s3a.*")
        own = {key: arguments[name] for name, key in _S3_OPTIONS.items() if name in arguments}
        if host := arguments.get("endpoint_override"):
            own |= {"AWS_ENDPOINT_URL": f"{arguments['scheme']}://{host}", "AWS_ALLOW_HTTP": "true"}
        return own | ({"AWS_SKIP_SIGNATURE": "true"} if arguments.get("anonymous") else {})

    @contextlib.contextmanager
    def library(self, verb: str = "read") -> Iterator[Any]:
        """The module `deltalake`, whose errors become ours."""
        try:
            import deltalake
        except ImportError:
            raise error("PACKAGE_NOT_INSTALLED", what="Delta Lake", extra="delta") from None
        try:
            yield deltalake
            return
        except (PySparkException, MemoryError):
            raise
        except Exception as failure:  # it raises plain ones too
            cause = " ".join(re.sub(r"\x1b\[\d+m", "", str(failure)).split())
        for name, secret in (self.storage_options() or {}).items():
            cause = cause.replace(secret, "***") if name.endswith(("KEY", "TOKEN")) else cause
        raise error("DELTA_LOG_FAILED", path=self.location, verb=verb, cause=cause)

    def table(self, deltalake: Any, version: int) -> Any:
        return deltalake.DeltaTable(self.uri, version, self.storage_options())

    def commits(self) -> dict[int, files.Entry]:
        """By version. There are none if it is no Delta table."""
        folder = os.path.join(self.location, "_delta_log")
        with self.library():
            found = files.entry_at(folder)
            entries = files.list_folder(folder) if found and found.is_folder else []
            if access.is_confined():
                _check_stays_inside(entries)
        return {int(entry.name[:-5]): entry for entry in entries if _COMMIT.fullmatch(entry.name)}

    def _existing_commits(self) -> dict[int, files.Entry]:
        if not (commits := self.commits()):
            is_there = files.entry_at(self.location) is not None
            raise error("DELTA_MISSING_DELTA_TABLE" if is_there else "PATH_NOT_FOUND", path=self.location)
        return commits

    def snapshot(self, version: int | None = None) -> Snapshot:
        """The latest, by default."""
        commits = self._existing_commits()
        version = max(commits) if version is None else version
        if version not in commits:
            raise error("DELTA_VERSION_NOT_FOUND", version=version, first=min(commits), last=max(commits))
        if access.is_confined():
            return _loaded.__wrapped__(self, version, None)
        return _loaded(self, version, (commits[version], files.version_of(commits[version].path)))

    def history(self, after: int = -1) -> list[dict[str, Any]]:
        """What each commit says of itself, the latest first, with its `version` and its `timestamp` in milliseconds."""
        described, latest = [], -1
        for version, entry in self._existing_commits().items():
            if version > after:
                with self.library():
                    info = _commit_info(entry.path)
                latest = info.get("inCommitTimestamp") or max(latest + 1, entry.modified_ns // 1_000_000)
                described.append({**info, "version": version, "timestamp": latest})
        return described[::-1]

    def version_at(self, micros: int) -> int:
        history = self.history()
        if micros // 1000 > history[0]["timestamp"]:
            raise error("DELTA_TIMESTAMP_GREATER_THAN_COMMIT", known=_shown(history[0]))
        for commit in history:
            if commit["timestamp"] * 1000 <= micros:
                return commit["version"]
        raise error("DELTA_TIMESTAMP_EARLIER_THAN_COMMIT_RETENTION", known=_shown(history[-1]))


@functools.lru_cache(_KEPT_SNAPSHOTS)
def _loaded(log: Log, version: int, identity: object) -> Snapshot:
    with log.library() as deltalake:
        return Snapshot(log.location, log.table(deltalake, version))


def _commit_info(path: str) -> Mapping[str, Any]:
    lines = [line for line in (files.read_whole(path) or b"").splitlines() if b'"commitInfo"' in line]
    return next((action["commitInfo"] for action in map(json.loads, lines) if action.get("commitInfo")), {})


def _shown(commit: Mapping[str, Any]) -> str:
    moment = datetime.datetime(1970, 1, 1) + datetime.timedelta(milliseconds=commit["timestamp"])
    return moment.isoformat(" ", "milliseconds")


def _check_stays_inside(entries: list[files.Entry]) -> None:
    """The library would follow links, and the paths of a checkpoint's sidecars."""
    import pyarrow.parquet as pq

    for entry in entries:
        access.checked(entry.path)
        if "checkpoint" not in entry.name or entry.is_folder:
            continue
        if entry.name.endswith(".parquet"):
            with files.InputFile(entry.path) as file:
                columns = pq.ParquetFile(file.stream()).read(["sidecar"]).columns
            has_sidecars = any(column.null_count < len(column) for column in columns)
        else:
            has_sidecars = entry.name != "_last_checkpoint" or "v2Checkpoint" in _json_in(entry.path)
        if has_sidecars:
            raise unsupported("a Delta table with V2 checkpoints, for a client that is confined to some folders")


def _json_in(path: str) -> Mapping[str, Any]:
    return json.loads(files.read_whole(path) or b"{}")
